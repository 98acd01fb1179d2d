add_executable(tenon_probe main.cpp)
target_include_directories(tenon_probe PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tenon_probe PRIVATE tenon)
tenon_speak_utf8(tenon_probe)
set_target_properties(tenon_probe PROPERTIES
  OUTPUT_NAME tenon-probe RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${TENON_PROBE_DESTINATION})
