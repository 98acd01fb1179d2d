# tenon_add_plugin(<name> [DIRECTORY <folder>] SOURCES <file>...)
#
# Builds the target tenon_<name> as the library tenon_<name>.so (or .dll), which sees only the SDK's
# headers and exports only its entry function.
function(tenon_add_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" DIRECTORY SOURCES)
  set(target tenon_${name})
  if(NOT arg_DIRECTORY AND TENON_PLUGIN_DIRECTORY)
    # One of Tenon's own, to be installed with it.
    set(arg_DIRECTORY ${TENON_PLUGIN_DIRECTORY})
    set_property(GLOBAL APPEND PROPERTY TENON_PLUGINS ${target})
  elseif(NOT arg_DIRECTORY)
    set(arg_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  endif()

  add_library(${target} MODULE ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE Tenon::plugin_sdk)
  set_target_properties(${target} PROPERTIES
    PREFIX ""
    LIBRARY_OUTPUT_DIRECTORY ${arg_DIRECTORY}
    C_VISIBILITY_PRESET hidden
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)
  if(APPLE)
    target_link_options(${target} PRIVATE LINKER:-exported_symbol,_tenon_*)
  elseif(UNIX)
    target_link_options(${target} PRIVATE
      LINKER:--no-undefined
      LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map)
  elseif(MINGW)
    target_link_options(${target} PRIVATE -static) # so that it needs none of the compiler's DLLs
  endif()
endfunction()
