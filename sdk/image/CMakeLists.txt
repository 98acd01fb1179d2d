find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(tenon_image STATIC ${sources})
add_library(Tenon::image ALIAS tenon_image)
set_target_properties(tenon_image PROPERTIES EXPORT_NAME image)
target_include_directories(tenon_image
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tenon_image PUBLIC tenon PRIVATE JPEG::JPEG PNG::PNG)

# GCC vectorises these loops over pixels only at -O3.
set_source_files_properties(pixels.cpp resampler.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-O3>)
