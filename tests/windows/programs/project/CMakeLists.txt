# The tests build these against the installed SDK.
cmake_minimum_required(VERSION 3.25)
project(WindowsTests LANGUAGES C)
find_package(Tenon REQUIRED)

add_executable(embedder embedder.c)
target_link_libraries(embedder PRIVATE Tenon::plugin_sdk)
target_link_options(embedder PRIVATE -municode)

tenon_add_plugin(crashing SOURCES faulty.c)
tenon_add_plugin(hanging SOURCES faulty.c)
target_compile_definitions(tenon_hanging PRIVATE HANGS)
