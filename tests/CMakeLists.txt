find_package(Catch2 2.13 REQUIRED)

# Catch2's main is slow to compile, so every test program shares this one.
add_library(tenon_test_main OBJECT main.cpp)
target_link_libraries(tenon_test_main PUBLIC Catch2::Catch2)
target_compile_definitions(tenon_test_main PUBLIC
  CATCH_CONFIG_FAST_COMPILE TENON_TEST_PLUGIN_ROOT="../test-plugins")
target_include_directories(tenon_test_main PUBLIC ${PROJECT_SOURCE_DIR})

# Plugins that only tests use go in folders below this one.
set(TENON_TEST_PLUGIN_DIRECTORY ${PROJECT_BINARY_DIR}/test-plugins)

# tenon_add_test(<name> SOURCES <file>... [LIBRARIES <target>...]); it runs in the build's bin/.
function(tenon_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(test_${name} ${arg_SOURCES})
  target_link_libraries(test_${name} PRIVATE tenon_test_main ${arg_LIBRARIES})
  add_test(NAME ${name} COMMAND test_${name} WORKING_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endfunction()

# Test code is compiled far more often than it is run.
if(NOT MSVC)
  add_compile_options(-O0)
  target_compile_options(tenon_test_main PRIVATE -O0)
endif()

tenon_add_subdirectories(*)
tenon_add_subdirectories(*/*)
