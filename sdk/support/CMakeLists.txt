# Text, files and processes, for libtenon and the command. It knows nothing of the core, and its
# failures are tenon::Error.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(tenon_support STATIC ${sources})
target_include_directories(tenon_support PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tenon_support PRIVATE tenon_os tenon_sdk Boost::headers fmt::fmt)

# Boost.PropertyTree is large, and only libtenon needs it.
set_source_files_properties(config_file.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
