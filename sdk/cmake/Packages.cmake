# `cpack` packs the installed tree: as a .deb and a .tar.gz on Linux, and as a .zip for Windows.
if(WIN32)
  set(CPACK_GENERATOR ZIP)
else()
  set(CPACK_GENERATOR TGZ)
  find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
  if(DPKG_SHLIBDEPS AND LINUX AND NOT CMAKE_CROSSCOMPILING)
    list(APPEND CPACK_GENERATOR DEB)
  endif()
endif()

set(CPACK_PACKAGE_NAME tenon)
set(CPACK_PACKAGE_VENDOR "The Tenon project")
set(CPACK_PACKAGE_CONTACT ${CPACK_PACKAGE_VENDOR} CACHE STRING "The maintainer of the .deb")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "runtime for trained neural networks")
set(CPACK_PACKAGE_DESCRIPTION "Tenon runs ONNX models on CPUs and GPUs. This package has the library,
the tenon command, the plugins, and the SDK's headers and CMake package.")
string(TOLOWER "${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}" CPACK_SYSTEM_NAME)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/TrimPackage.cmake)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SOURCE_GENERATOR "")
# Whatever the packager's umask.
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libegl1, libvulkan1") # the GPU backends open them at run time

include(CPack)
