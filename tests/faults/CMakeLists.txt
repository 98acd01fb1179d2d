# test_stress.py runs these programs. Each also stands alone: see main.cpp.
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp)
if(NOT TARGET tenon_onnx OR NOT UNIX)
  return()
endif()

add_library(stress_harness OBJECT main.cpp subject.cpp)
target_include_directories(stress_harness PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(stress_harness SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(stress_harness PUBLIC Tenon::tenon Threads::Threads)

add_executable(test_stress concurrency.cpp exits.cpp release_order.cpp)
target_link_libraries(test_stress PRIVATE stress_harness)
add_dependencies(test_stress tenon_onnx tenon_raw)

include(CheckCXXSymbolExists)
check_cxx_symbol_exists(_dl_find_object dlfcn.h TENON_HAS_DL_FIND_OBJECT)
if(TENON_HAS_DL_FIND_OBJECT)
  add_executable(test_scarcity ration.cpp scarcity.cpp)
  target_link_libraries(test_scarcity PRIVATE stress_harness ${CMAKE_DL_LIBS})
  add_dependencies(test_scarcity tenon_onnx tenon_raw)
endif()
