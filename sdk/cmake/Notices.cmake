# Whose code the installed files hold, besides Tenon's. InstallNotices.cmake gathers their notices,
# and tests/support/notices.py checks these lists against what the compiler and the linker read.

# By their Debian packages.
string(REGEX MATCH "^[0-9]+\\.[0-9]+" boost_series ${Boost_VERSION})
set(compiled_in libboost${boost_series}-dev libcli11-dev libfmt-dev libxxhash-dev)

macro(tenon_compiled_into target)
  if(TARGET ${target})
    list(APPEND compiled_in ${ARGN})
  endif()
endmacro()

tenon_compiled_into(tenon_cpu libhwy-dev)
tenon_compiled_into(tenon_onnx libprotozero-dev)
tenon_compiled_into(tenon_gpu libshaderc-dev)
tenon_compiled_into(tenon_vulkan libvulkan-dev)
tenon_compiled_into(tenon_opengl libegl-dev libgl-dev libspirv-cross-c-shared-dev)
tenon_compiled_into(tenon_metal libspirv-cross-c-shared-dev)
if(SHADERC_ARCHIVE)
  tenon_compiled_into(tenon_gpu glslang-dev spirv-headers spirv-tools)
endif()
if(TBB_DIR)
  tenon_compiled_into(tenon_cpu libtbb-dev)
endif()
if(MINGW)
  list(APPEND compiled_in g++-mingw-w64-x86-64-posix mingw-w64-x86-64-dev
    libjpeg62-turbo-dev libpng-dev libz-mingw-w64-dev)
endif()

# What comes from a wheel, by the files that hold its notice.
if(SKBUILD)
  file(GLOB nanobind_notices ${nanobind_DIR}/../../nanobind-*.dist-info/licenses/LICENSE)
  set(robin_map_notices ${nanobind_DIR}/../ext/robin_map/include/tsl/robin_map.h)
  list(APPEND from_files nanobind robin_map)
endif()
if(TARGET tenon_webnn_openvino)
  file(GLOB openvino_notices ${OpenVINO_DIR}/../../openvino-*.dist-info/licenses/LICENSE)
  list(APPEND from_files openvino)
endif()

foreach(name compiled_in from_files nanobind_notices robin_map_notices openvino_notices SKBUILD)
  install(CODE "set(${name} [[${${name}}]])")
endforeach()
install(SCRIPT ${CMAKE_CURRENT_LIST_DIR}/InstallNotices.cmake)
