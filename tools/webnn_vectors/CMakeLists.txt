if(WIN32)
  message(STATUS "Leaving out webnn-vectors: it takes a path for plain text")
  return()
endif()

add_executable(webnn-vectors arguments.cpp call.cpp elements.cpp main.cpp operators.cpp
  options.cpp)
target_link_libraries(webnn-vectors PRIVATE Tenon::webnn tenon_cli_support)

# These two are slow to compile, and do little work.
set_source_files_properties(arguments.cpp operators.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS $<$<NOT:$<CXX_COMPILER_ID:MSVC>>:-O0>)
