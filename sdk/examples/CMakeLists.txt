# Build these against an installed Tenon: cmake -S . -B build -DCMAKE_PREFIX_PATH=...
cmake_minimum_required(VERSION 3.25)
project(TenonExamples LANGUAGES C CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(Tenon REQUIRED)
endif()

add_executable(app_c app_c/main.c)
target_link_libraries(app_c PRIVATE Tenon::tenon)

add_executable(app_cpp app_cpp/main.cpp)
target_link_libraries(app_cpp PRIVATE Tenon::tenon)

find_package(Vulkan QUIET)
if(Vulkan_FOUND)
  add_executable(app_vulkan app_vulkan/main.cpp app_vulkan/renderer.cpp)
  target_link_libraries(app_vulkan PRIVATE Tenon::tenon Vulkan::Vulkan)
endif()

add_executable(app_kernels kernels/main.cpp)
target_link_libraries(app_kernels PRIVATE Tenon::tenon)

add_executable(app_pictures pictures/main.cpp)
target_link_libraries(app_pictures PRIVATE Tenon::image)

add_executable(webnn_cpp webnn_cpp/main.cpp)
target_link_libraries(webnn_cpp PRIVATE Tenon::webnn)

set(plugins ${PROJECT_BINARY_DIR}/plugins)
tenon_add_plugin(plain_c DIRECTORY ${plugins} SOURCES backend_c/backend.c)
tenon_add_plugin(half_npu DIRECTORY ${plugins} SOURCES backend_fp16/backend.cpp)
tenon_add_plugin(primitives DIRECTORY ${plugins} SOURCES backend_primitives/backend.cpp)

set_target_properties(app_c tenon_plain_c PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
