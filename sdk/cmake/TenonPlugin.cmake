# tenon_add_plugin(<name> [DIRECTORY <folder>] SOURCES <file>...)
#
# Builds the target tenon_<name> as a plugin library, which sees only the SDK's headers and exports
# only its entry function.
function(tenon_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" DIRECTORY SOURCES)
  if(NOT arg_DIRECTORY)
    set(arg_DIRECTORY ${TENON_PLUGIN_DIRECTORY})
  endif()

  set(target tenon_${name})
  add_library(${target} MODULE ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE Tenon::plugin_sdk)
  set_target_properties(${target} PROPERTIES
    PREFIX ""
    LIBRARY_OUTPUT_DIRECTORY ${arg_DIRECTORY}
    C_VISIBILITY_PRESET hidden
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
  if(UNIX AND NOT APPLE)
    target_link_options(${target} PRIVATE
      LINKER:--no-undefined
      LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map)
  endif()
endfunction()
