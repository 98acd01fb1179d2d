add_library(tenon_sdk INTERFACE)
add_library(Tenon::plugin_sdk ALIAS tenon_sdk)
target_include_directories(tenon_sdk INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(tenon_sdk INTERFACE cxx_std_20)

include(cmake/TenonPlugin.cmake)
add_subdirectory(os)
add_subdirectory(support)
add_subdirectory(spec)
add_subdirectory(gpu)
add_subdirectory(image)
add_subdirectory(templates)
add_subdirectory(webnn)
# Only so that the linter sees them; the tests build them against the installed tree.
add_subdirectory(examples EXCLUDE_FROM_ALL)
