# libFuzzer targets. The asan preset builds them; elsewhere they are here only for the linter.
if(NOT LINUX)
  return()
endif()

# This folder holds all that the fuzzers run, so a copy of it runs too. Its libtenon finds only the
# plugins beside it, among which there is no source: no input can reach the network.
set(folder ${PROJECT_BINARY_DIR}/fuzz)
string(COMPARE EQUAL "${TENON_SANITIZERS}" address,undefined is_fuzzing)
set(formats tenon_onnx tenon_package tenon_webdnn)
set(encodings eightbit fp16 q4 q8 raw)
list(TRANSFORM encodings PREPEND tenon_ OUTPUT_VARIABLE decoders)
get_target_property(core_parts tenon LINK_LIBRARIES) # for fuzzers of what libtenon does not export
list(FILTER core_parts INCLUDE REGEX ^tenon_)
list(REMOVE_ITEM core_parts tenon_sdk)

add_library(tenon_fuzz_support STATIC EXCLUDE_FROM_ALL
  support/harness.cpp support/json_mutator.cpp support/mutators.cpp support/protobuf_mutator.cpp)
target_include_directories(tenon_fuzz_support PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(tenon_fuzz_support SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(tenon_fuzz_support PUBLIC tenon_sdk)

# fuzz_copy(<target> <path in the folder>) makes the target fuzz_copy_<target>.
function(fuzz_copy target path)
  add_custom_command(OUTPUT ${folder}/${path} DEPENDS ${target}
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:${target}> ${folder}/${path})
  add_custom_target(fuzz_copy_${target} DEPENDS ${folder}/${path})
endfunction()

# tenon_add_fuzzer(<name> SOURCES <file>... [LIBRARIES <target>...]) builds fuzz/<name>, as the
# target fuzz_<name>. The target fuzz_runtime puts libtenon and the plugins beside it.
function(tenon_add_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  set(target fuzz_${name})
  if(NOT is_fuzzing)
    add_library(${target} OBJECT EXCLUDE_FROM_ALL ${arg_SOURCES})
  else()
    add_executable(${target} ${arg_SOURCES})
    target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
    # -fsanitize=fuzzer would put libstdc++ before the sanitizers' library, which must load first.
    target_link_libraries(${target} PRIVATE ${LIBFUZZER_ARCHIVE})
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${folder}
      ENABLE_EXPORTS ON BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
    add_dependencies(fuzzers ${target})
  endif()
  target_link_libraries(${target} PRIVATE tenon_fuzz_support ${arg_LIBRARIES})
endfunction()

if(is_fuzzing)
  find_library(LIBFUZZER_ARCHIVE clang_rt.fuzzer-${CMAKE_SYSTEM_PROCESSOR} REQUIRED
    HINTS ${sanitizer_runtime_folder})
  add_custom_target(fuzzers)
  add_custom_target(fuzz_runtime ALL)
  add_dependencies(fuzzers fuzz_runtime)
  fuzz_copy(tenon libtenon.so.${PROJECT_VERSION_MAJOR})
  add_dependencies(fuzz_runtime fuzz_copy_tenon)
  foreach(plugin IN LISTS formats decoders)
    fuzz_copy(${plugin} tenon/${plugin}.so)
    add_dependencies(fuzz_runtime fuzz_copy_${plugin})
  endforeach()
  fuzz_copy(tenon_cpu backends/tenon_cpu.so) # for those that ask, since it slows each input

  foreach(target IN LISTS core_parts formats decoders ITEMS
          tenon_cli_support tenon_cpu tenon_format_json tenon_image tenon_spec tenon_support)
    target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
  get_target_property(kernels tenon_cpu SOURCES)
  list(FILTER kernels INCLUDE REGEX "_simd\\.cpp$")
  set_property(SOURCE ${kernels} TARGET_DIRECTORY tenon_cpu
    APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=fuzzer-no-link)
endif()

foreach(name onnx onnx_value package_format webdnn)
  tenon_add_fuzzer(${name} SOURCES targets/${name}.cpp LIBRARIES tenon)
endforeach()
foreach(encoding IN LISTS encodings)
  tenon_add_fuzzer(decoder_${encoding} SOURCES targets/decoder.cpp LIBRARIES ${CMAKE_DL_LIBS})
endforeach()
tenon_add_fuzzer(config SOURCES targets/config.cpp LIBRARIES ${core_parts})
tenon_add_fuzzer(kernel_spec SOURCES targets/kernel_spec.cpp LIBRARIES tenon_spec)
tenon_add_fuzzer(spec_expression SOURCES targets/spec_expression.cpp LIBRARIES tenon_spec)
tenon_add_fuzzer(picture SOURCES targets/picture.cpp LIBRARIES tenon_image z)

# These parsers are compiled in, since no library has them alone.
set(cli ${PROJECT_SOURCE_DIR}/tools/cli)
set(plugins ${PROJECT_SOURCE_DIR}/plugins)
foreach(name labels npy)
  tenon_add_fuzzer(${name} SOURCES targets/${name}.cpp ${cli}/${name}.cpp LIBRARIES tenon_cli_support)
endforeach()
tenon_add_fuzzer(recipe
  SOURCES targets/recipe.cpp ${cli}/conform/recipe.cpp ${cli}/trial/array.cpp
  LIBRARIES tenon_cli_support)
tenon_add_fuzzer(cache_manifest
  SOURCES targets/cache_manifest.cpp ${plugins}/sources/http/disk.cpp
          ${plugins}/sources/http/manifest.cpp
  LIBRARIES tenon_os Boost::headers fmt::fmt)
tenon_add_fuzzer(webdnn_size
  SOURCES targets/webdnn_size.cpp ${plugins}/formats/webdnn/expression.cpp
          ${plugins}/formats/webdnn/size.cpp
  LIBRARIES tenon_format_json)
tenon_add_fuzzer(webgl_shader
  SOURCES targets/webgl_shader.cpp ${plugins}/backends/opengl/webgl_source.cpp LIBRARIES fmt::fmt)
target_include_directories(fuzz_webgl_shader PRIVATE ${plugins}/backends ${plugins}/formats)

tenon_add_fuzzer(graph SOURCES graph/case.cpp graph/fuzzer.cpp graph/mutator.cpp LIBRARIES tenon)
target_include_directories(fuzz_graph SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
if(is_fuzzing)
  add_dependencies(fuzz_graph fuzz_copy_tenon_cpu)
endif()
