# One object library for each part, so that tests can reach what libtenon does not export.
function(tenon_add_part name)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  if(NOT sources)
    return()
  endif()
  add_library(tenon_${name} OBJECT ${sources})
  target_link_libraries(tenon_${name} PUBLIC tenon_internal)
  target_link_libraries(tenon PRIVATE tenon_${name})
endfunction()

add_library(tenon_internal INTERFACE)
target_include_directories(tenon_internal INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(tenon_internal SYSTEM INTERFACE ${XXHASH_INCLUDE_DIR})
target_compile_definitions(tenon_internal INTERFACE
  TENON_BUILDING_LIBRARY TENON_VERSION="${PROJECT_VERSION}")
target_link_libraries(tenon_internal INTERFACE
  tenon_sdk tenon_support Boost::headers fmt::fmt Threads::Threads)

add_library(tenon SHARED)
add_library(Tenon::tenon ALIAS tenon)
target_link_libraries(tenon PUBLIC tenon_sdk)
set_target_properties(tenon PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
if(APPLE)
  target_link_options(tenon PRIVATE LINKER:-exported_symbol,_tenon_*)
elseif(UNIX)
  target_link_options(tenon PRIVATE
    LINKER:--no-undefined LINKER:--version-script=${PROJECT_SOURCE_DIR}/sdk/cmake/exports.map)
else()
  set_target_properties(tenon PROPERTIES PREFIX lib) # or its .pdb and the command's would clash
endif()

tenon_add_part(graph base graph)
tenon_add_part(runtime runtime)
target_link_libraries(tenon_runtime PRIVATE tenon_os)
tenon_add_part(import import)
tenon_add_part(plan plan model)
tenon_add_part(api api)

# Boost.JSON's implementation: large, and never changed.
set_source_files_properties(runtime/json.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
