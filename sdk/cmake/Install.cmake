# The installed tree. Every path in it is relative, so it can be moved.
include(CMakePackageConfigHelpers)

set(package_directory lib/cmake/Tenon)

if(APPLE)
  set(origin @loader_path)
else()
  set(origin $ORIGIN)
endif()
set_target_properties(tenon_cli PROPERTIES EXPORT_NAME cli INSTALL_RPATH ${origin}/../lib)
set_target_properties(tenon_probe PROPERTIES INSTALL_RPATH ${origin}/..)
set_target_properties(tenon_sdk PROPERTIES EXPORT_NAME plugin_sdk)

install(TARGETS tenon tenon_sdk tenon_image tenon_webnn_api tenon_cli EXPORT TenonTargets
  RUNTIME DESTINATION bin LIBRARY DESTINATION lib ARCHIVE DESTINATION lib)
install(TARGETS tenon_probe DESTINATION ${TENON_PROBE_DESTINATION})
install(TARGETS ${plugins} DESTINATION ${TENON_PLUGIN_DESTINATION})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/sdk/include/ DESTINATION include)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/sdk/image/include/ DESTINATION include)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/sdk/webnn/include/ DESTINATION include)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/sdk/examples DESTINATION share/tenon)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/tools/demo DESTINATION share/tenon PATTERN *.py EXCLUDE
  PATTERN __pycache__ EXCLUDE)
install(CODE "set(source [[${PROJECT_SOURCE_DIR}]])"
  SCRIPT ${CMAKE_CURRENT_LIST_DIR}/InstallManual.cmake)

write_basic_package_version_file(TenonConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
configure_file(${CMAKE_CURRENT_LIST_DIR}/tenon.pc.in tenon.pc @ONLY)
install(EXPORT TenonTargets NAMESPACE Tenon:: DESTINATION ${package_directory})
install(FILES
  ${CMAKE_CURRENT_LIST_DIR}/TenonConfig.cmake
  ${CMAKE_CURRENT_LIST_DIR}/TenonPlugin.cmake
  ${CMAKE_CURRENT_LIST_DIR}/exports.map
  ${PROJECT_BINARY_DIR}/TenonConfigVersion.cmake
  DESTINATION ${package_directory})
install(FILES ${PROJECT_BINARY_DIR}/tenon.pc DESTINATION lib/pkgconfig)
