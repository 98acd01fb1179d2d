cmake_minimum_required(VERSION 3.25)
project(Tenon VERSION 1.0.0 LANGUAGES C CXX)

option(TENON_WERROR "Treat warnings as errors" OFF)
option(TENON_BUILD_TESTS "Build the tests" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${TENON_WERROR})

# libtenon finds its plugins in the `tenon` folder beside itself. Windows has no run paths, so there
# the library and the probe lie beside the command.
if(WIN32)
  set(TENON_PLUGIN_DESTINATION bin/tenon)
  set(TENON_PROBE_DESTINATION bin)
else()
  set(TENON_PLUGIN_DESTINATION lib/tenon)
  set(TENON_PROBE_DESTINATION lib/tenon)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(TENON_PLUGIN_DIRECTORY ${PROJECT_BINARY_DIR}/${TENON_PLUGIN_DESTINATION})
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

if(NOT MSVC)
  add_compile_options(-Wall -Wextra -Wpedantic -Wno-missing-field-initializers)
endif()
if(WIN32)
  include(sdk/cmake/Windows.cmake)
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Relative paths let a checkout in another folder hit the same cache entries.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

find_package(Boost 1.81 REQUIRED CONFIG)
find_package(fmt REQUIRED)
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  add_compile_definitions(FMT_DEPRECATED_HEAVY_CORE) # or <fmt/core.h> would lack fmt::format
endif()
find_package(Threads REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

# Adds every folder below the current one that has a CMakeLists.txt at the given depth.
function(tenon_add_subdirectories pattern)
  file(GLOB lists CONFIGURE_DEPENDS ${pattern}/CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

add_subdirectory(sdk)
add_subdirectory(core)
add_subdirectory(ops)
tenon_add_subdirectories(plugins/*/*)
tenon_add_subdirectories(tools/*)

# The command and all that it loads, without the tests or the Python package.
get_property(plugins GLOBAL PROPERTY TENON_PLUGINS)
add_custom_target(tenon_with_plugins DEPENDS tenon_cli ${plugins})

include(sdk/cmake/Install.cmake)
add_subdirectory(sdk/python)
include(sdk/cmake/Notices.cmake)
include(sdk/cmake/Packages.cmake)

if(TENON_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
