tenon_add_plugin(testdev DIRECTORY ${TENON_TEST_PLUGIN_DIRECTORY}/testdev SOURCES testdev/testdev.cpp)

tenon_add_test(core
  SOURCES graph/dim_test.cpp api/session_test.cpp api/async_test.cpp api/c99_headers.c
  LIBRARIES tenon_graph Tenon::tenon)
set_target_properties(test_core PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF ENABLE_EXPORTS ON)
add_dependencies(test_core tenon_testdev)
