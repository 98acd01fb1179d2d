tenon_add_plugin(package SOURCES
  attributes.cpp channel_axes.cpp checksum.cpp folder.cpp plugin.cpp reader.cpp weights.cpp
  writer.cpp)
target_include_directories(tenon_package SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_compile_definitions(tenon_package PRIVATE TENON_PACKAGE_WRITER="Tenon ${PROJECT_VERSION}")
target_link_libraries(tenon_package PRIVATE tenon_format_json tenon_os)
