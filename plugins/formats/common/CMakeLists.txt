add_library(tenon_format_json STATIC boost_json.cpp json.cpp)
target_include_directories(tenon_format_json PUBLIC . PRIVATE ${PROJECT_SOURCE_DIR}/sdk)
target_link_libraries(tenon_format_json PUBLIC Tenon::plugin_sdk Boost::headers fmt::fmt)
set_target_properties(tenon_format_json PROPERTIES
  POSITION_INDEPENDENT_CODE ON
  CXX_VISIBILITY_PRESET hidden
  VISIBILITY_INLINES_HIDDEN ON)

# Boost.JSON's implementation: large, and never changed.
set_source_files_properties(boost_json.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
