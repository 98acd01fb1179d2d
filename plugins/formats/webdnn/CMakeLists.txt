find_package(ZLIB)
if(NOT ZLIB_FOUND)
  message(STATUS "Leaving out the webdnn format: zlib was not found")
  return()
endif()

tenon_add_plugin(webdnn SOURCES
  elementwise.cpp emitter.cpp expression.cpp fallback.cpp kernels.cpp layout.cpp plugin.cpp
  shader_text.cpp size.cpp webgl.cpp weights.cpp windows.cpp)
target_link_libraries(tenon_webdnn PRIVATE tenon_format_json ZLIB::ZLIB)
