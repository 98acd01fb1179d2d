find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)

add_library(tenon_image STATIC decode.cpp jpeg.cpp png.cpp resize.cpp to_tensor.cpp)
add_library(Tenon::image ALIAS tenon_image)
target_include_directories(tenon_image PUBLIC include PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tenon_image PUBLIC tenon_sdk PRIVATE JPEG::JPEG PNG::PNG)
