find_package(CURL 7.85 QUIET)
if(NOT CURL_FOUND)
  message(STATUS "Leaving out the http source: it needs libcurl 7.85 or later")
  return()
endif()

tenon_add_plugin(http SOURCES
  cache.cpp client.cpp disk.cpp download.cpp manifest.cpp partial_file.cpp plugin.cpp transfer.cpp)
target_link_libraries(tenon_http PRIVATE tenon_os Boost::headers CURL::libcurl fmt::fmt)
target_compile_definitions(tenon_http PRIVATE TENON_HTTP_VERSION="${PROJECT_VERSION}")
