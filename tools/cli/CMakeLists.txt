find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp conform/*.cpp diff/*.cpp trial/*.cpp)
add_executable(tenon_cli ${sources})
set_target_properties(tenon_cli PROPERTIES OUTPUT_NAME tenon)
target_include_directories(tenon_cli PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tenon_cli PRIVATE
  Tenon::tenon Tenon::image tenon_templates Boost::headers CLI11::CLI11 fmt::fmt
  Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(tenon_cli PRIVATE BOOST_DLL_USE_STD_FS)
add_dependencies(tenon_cli tenon_probe)

# CLI11 and Boost.JSON are slow to compile and do little work here, so each keeps to one file.
set_source_files_properties(arguments.cpp json_parser.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS $<$<NOT:$<CXX_COMPILER_ID:MSVC>>:-O0>)
