# Only the headers: the loader is opened at run time, so the plugin loads on any machine.
find_path(VULKAN_INCLUDE_DIR vulkan/vulkan_core.h)
if(NOT TARGET tenon_gpu OR NOT VULKAN_INCLUDE_DIR)
  message(STATUS "Leaving out the vulkan backend: it needs shaderc and the Vulkan headers")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
tenon_add_plugin(vulkan SOURCES ${sources})
target_include_directories(tenon_vulkan PRIVATE ..)
target_include_directories(tenon_vulkan SYSTEM PRIVATE ${VULKAN_INCLUDE_DIR})
target_link_libraries(tenon_vulkan PRIVATE tenon_gpu)
target_compile_definitions(tenon_vulkan PRIVATE
  VK_NO_PROTOTYPES TENON_VULKAN_VERSION="${PROJECT_VERSION}")
