if(NOT UNIX)
  message(STATUS "Leaving out the webnn backend: its drivers are not ported to this system")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp ops/*.cpp)
tenon_add_plugin(webnn SOURCES ${sources})
target_include_directories(tenon_webnn PRIVATE ..)
target_link_libraries(tenon_webnn PRIVATE fmt::fmt tenon_os)
target_compile_definitions(tenon_webnn PRIVATE TENON_WEBNN_VERSION="${PROJECT_VERSION}")
set_target_properties(tenon_webnn PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

# tenon_add_webnn_driver(<name> DIRECTORY <folder> SOURCES <file>...)
#
# Builds the target tenon_webnn_<name> as the library <name>.so.
function(tenon_add_webnn_driver name)
  tenon_add_plugin(webnn_${name} ${ARGN})
  set_target_properties(tenon_webnn_${name} PROPERTIES OUTPUT_NAME ${name})
  target_include_directories(tenon_webnn_${name} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/..)
endfunction()

add_subdirectory(openvino)

# This code only describes graphs, so more optimisation would buy nothing but compile time.
target_compile_options(tenon_webnn PRIVATE $<$<CONFIG:Release>:-O1>)
