tenon_add_plugin(faulty DIRECTORY ${TENON_TEST_PLUGIN_DIRECTORY}/conform SOURCES faulty.cpp)
