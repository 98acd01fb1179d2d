cmake_minimum_required(VERSION 3.25)
project(@NAME@ LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(Tenon REQUIRED)
tenon_add_plugin(@NAME@ SOURCES @KIND@.cpp)

# `ctest` runs the conformance kit on the plugin.
enable_testing()
add_test(NAME conform COMMAND Tenon::cli conform $<TARGET_FILE:tenon_@NAME@>)
