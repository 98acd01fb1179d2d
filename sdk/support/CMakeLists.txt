# Handling of text that libtenon and the command share.
add_library(tenon_support STATIC text.cpp unicode.cpp)
target_include_directories(tenon_support PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tenon_support PRIVATE Boost::headers fmt::fmt)
