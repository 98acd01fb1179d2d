if(NOT TARGET tenon_cpu)
  return()
endif()

find_package(hwy CONFIG REQUIRED)
set(cpu ${PROJECT_SOURCE_DIR}/plugins/backends/cpu)
file(GLOB thread_sources CONFIGURE_DEPENDS ${cpu}/threads/*.cpp)
tenon_add_test(cpu_threads
  SOURCES threads_test.cpp ${cpu}/engine/thread_pool.cpp ${thread_sources}
  LIBRARIES tenon_sdk tenon_os hwy::hwy Threads::Threads)
target_include_directories(test_cpu_threads PRIVATE ${cpu}/..)

find_package(TBB CONFIG QUIET)
if(TBB_FOUND)
  target_link_libraries(test_cpu_threads PRIVATE TBB::tbb)
  target_compile_definitions(test_cpu_threads PRIVATE TENON_CPU_HAS_TBB)
endif()
