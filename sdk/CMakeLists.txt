add_library(tenon_sdk INTERFACE)
add_library(Tenon::plugin_sdk ALIAS tenon_sdk)
target_include_directories(tenon_sdk INTERFACE include)

include(cmake/TenonPlugin.cmake)
tenon_add_subdirectories(*)
