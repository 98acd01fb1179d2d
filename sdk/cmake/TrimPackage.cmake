# Run by `cpack` on the staged tree. Debian has no OpenVINO for the .deb to depend on.
if(CPACK_GENERATOR STREQUAL "DEB")
  file(REMOVE_RECURSE ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/lib/tenon/webnn)
endif()
