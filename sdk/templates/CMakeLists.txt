# The command carries the templates inside itself, so that it needs no files beside it.
set(TENON_TEMPLATE_TEXTS "")
foreach(file project.cmake backend/backend.cpp decoder/decoder.cpp operator/operator.cpp)
  file(READ ${file} text)
  cmake_path(GET file STEM name)
  string(APPEND TENON_TEMPLATE_TEXTS "{\"${name}\", R\"template(${text})template\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
endforeach()
file(CONFIGURE OUTPUT generated/template_texts.inc CONTENT "@TENON_TEMPLATE_TEXTS@" @ONLY)

add_library(tenon_templates INTERFACE)
target_include_directories(tenon_templates INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/generated)

# Only so that the linter sees them; the tests build them as their users would.
add_library(tenon_template_sources OBJECT EXCLUDE_FROM_ALL
  backend/backend.cpp decoder/decoder.cpp operator/operator.cpp)
target_link_libraries(tenon_template_sources PRIVATE tenon_sdk)
set_target_properties(tenon_template_sources PROPERTIES UNITY_BUILD OFF)
