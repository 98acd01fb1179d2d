# What the asan and tsan presets add to the project. TENON_SANITIZERS is clang's list of them.

# The shared run-time library, which the plugins can link to and Python can preload.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} --print-runtime-dir
  OUTPUT_VARIABLE sanitizer_runtime_folder OUTPUT_STRIP_TRAILING_WHITESPACE)
set(sanitizer_options -fsanitize=${TENON_SANITIZERS} -fno-sanitize-recover=all)
if(TENON_SANITIZERS MATCHES undefined)
  # These two compare types by their addresses, which differ from one plugin to the next.
  list(APPEND sanitizer_options -fno-sanitize=function,vptr)
endif()
add_compile_options(${sanitizer_options} -fno-omit-frame-pointer -gline-tables-only
  -fdebug-prefix-map=${PROJECT_SOURCE_DIR}=.) # so that checkouts share ccache's entries
add_link_options(${sanitizer_options} -shared-libsan LINKER:-rpath,${sanitizer_runtime_folder})

# Instrumented code takes several times as long to optimise, so only the inner loops are. This runs
# last, to override the targets' own options.
function(tenon_optimise_inner_loops_only)
  foreach(target tenon_cpu tenon_webnn tenon_webnn_api)
    if(TARGET ${target})
      target_compile_options(${target} PRIVATE -O0)
    endif()
  endforeach()
  if(TARGET tenon_cpu)
    get_target_property(kernels tenon_cpu SOURCES)
    list(FILTER kernels INCLUDE REGEX "_simd\\.cpp$")
    set(options -O1)
    if(TENON_SANITIZERS STREQUAL address,undefined)
      # With a branch beside each load of an unrolled loop, one file takes five minutes to compile.
      list(APPEND options
        -fsanitize-address-outline-instrumentation -fno-sanitize-address-use-after-scope
        -fno-sanitize=alignment,nonnull-attribute,null,object-size,pointer-overflow)
    endif()
    set_property(SOURCE ${kernels} TARGET_DIRECTORY tenon_cpu
      APPEND PROPERTY COMPILE_OPTIONS ${options})
  endif()
endfunction()
cmake_language(DEFER CALL tenon_optimise_inner_loops_only)
