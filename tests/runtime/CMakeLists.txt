set(folder ${TENON_TEST_PLUGIN_DIRECTORY}/runtime)

tenon_add_plugin(sample DIRECTORY ${folder} SOURCES sample_plugin.c)
target_link_libraries(tenon_sample PRIVATE ${CMAKE_DL_LIBS})

# The same plugin, needing a library that it expects in a subfolder of its own.
add_library(sample_support SHARED sample_support.c)
set_target_properties(sample_support PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${folder}/private C_VISIBILITY_PRESET default)
tenon_add_plugin(dependent DIRECTORY ${folder} SOURCES sample_plugin.c)
target_compile_definitions(tenon_dependent PRIVATE SAMPLE_NEEDS_SUPPORT)
target_link_libraries(tenon_dependent PRIVATE sample_support ${CMAKE_DL_LIBS})

tenon_add_test(runtime SOURCES embedding_test.cpp LIBRARIES tenon)
add_dependencies(test_runtime tenon_probe tenon_sample)

tenon_add_test(platform SOURCES platform_test.cpp cgroups_test.cpp
  LIBRARIES tenon_support tenon_os)
