find_package(hwy CONFIG QUIET)
if(NOT hwy_FOUND)
  message(STATUS "Leaving out the cpu backend: it needs Highway")
  return()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
tenon_add_plugin(cpu SOURCES ${sources})
target_include_directories(tenon_cpu PRIVATE .. ${PROJECT_SOURCE_DIR}/sdk)
target_link_libraries(tenon_cpu PRIVATE tenon_os hwy::hwy Threads::Threads)
if(LINUX)
  target_link_options(tenon_cpu PRIVATE LINKER:--as-needed) # x86 uses only Highway's headers
endif()
target_compile_definitions(tenon_cpu PRIVATE
  TENON_CPU_VERSION="${PROJECT_VERSION}"
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")

if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # NEON is always there. Dispatching at run time, Highway would compile for the optional crypto
  # extension, and GCC would refuse to inline such code into implicit constructors.
  target_compile_definitions(tenon_cpu PRIVATE TOOLCHAIN_MISS_SYS_AUXV_H)
endif()

find_package(TBB CONFIG QUIET)
if(TBB_FOUND)
  target_link_libraries(tenon_cpu PRIVATE TBB::tbb)
  target_compile_definitions(tenon_cpu PRIVATE TENON_CPU_HAS_TBB)
else()
  message(STATUS "Leaving out cpu.scheduler = tbb: it needs TBB")
endif()

# These include themselves once for each instruction set.
file(GLOB_RECURSE simd_sources CONFIGURE_DEPENDS *_simd.cpp)
set_source_files_properties(${simd_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

if(NOT MSVC)
  target_compile_options(tenon_cpu PRIVATE -O2)
  set_source_files_properties(${simd_sources} PROPERTIES
    COMPILE_OPTIONS "-O3;-U_GLIBCXX_ASSERTIONS")
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # On x86, GCC interleaves independent chains of instructions only when asked.
  set_property(SOURCE kernels/activation_simd.cpp kernels/attention_simd.cpp APPEND PROPERTY
    COMPILE_OPTIONS -fschedule-insns -fsched-pressure)
endif()
if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # There GCC spills AVX registers with aligned moves, but aligns the stack to only 16 bytes.
  target_compile_options(tenon_cpu PRIVATE -Wa,-muse-unaligned-vector-move)
endif()
