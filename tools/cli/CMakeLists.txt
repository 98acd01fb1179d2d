find_package(CLI11 REQUIRED)

# What the other tools share with the command.
set(support files.cpp json.cpp json_parser.cpp program.cpp progress.cpp setup.cpp
  terminal.cpp text.cpp)
add_library(tenon_cli_support STATIC ${support})
target_include_directories(tenon_cli_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(tenon_cli_support PUBLIC
  Tenon::tenon tenon_os tenon_support Boost::headers CLI11::CLI11 fmt::fmt)

file(GLOB sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS
  *.cpp conform/*.cpp diff/*.cpp trial/*.cpp)
list(REMOVE_ITEM sources ${support})
add_executable(tenon_cli ${sources})
set_target_properties(tenon_cli PROPERTIES OUTPUT_NAME tenon)
target_link_libraries(tenon_cli PRIVATE
  tenon_cli_support Tenon::image tenon_templates Threads::Threads)
tenon_speak_utf8(tenon_cli)
add_dependencies(tenon_cli tenon_probe)

# CLI11 and Boost.JSON are slow to compile and do little work here, so each keeps to one file.
set_source_files_properties(arguments.cpp json_parser.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS $<$<NOT:$<CXX_COMPILER_ID:MSVC>>:-O0>)
