if(CMAKE_SIZEOF_VOID_P EQUAL 8)
  add_library(test_abi_layout OBJECT abi_layout.c)
  target_link_libraries(test_abi_layout PRIVATE Tenon::plugin_sdk)
  set_target_properties(test_abi_layout PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
endif()

tenon_add_plugin(test_operators DIRECTORY ${TENON_TEST_PLUGIN_DIRECTORY}/operators
  SOURCES operators.cpp)
tenon_add_plugin(test_older DIRECTORY ${TENON_TEST_PLUGIN_DIRECTORY}/older SOURCES older.c)
