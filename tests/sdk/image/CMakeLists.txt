tenon_add_test(image SOURCES image_test.cpp LIBRARIES Tenon::image)
