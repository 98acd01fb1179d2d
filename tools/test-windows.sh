#!/usr/bin/env bash
# Cross-compiles Tenon for Windows with mingw-w64, and tests it under Wine.
# Usage: tools/test-windows.sh [STEP [ARGUMENT...]]; with no step, it does them all.
#
#   setup   installs the tools, and puts the libraries for Windows into the dev cache
#   build   builds in build-mingw/; arguments are targets
#   test    runs tests/windows on the .zip that CPack makes; arguments go to pytest
set -euo pipefail
source "$(dirname "$0")/cross.sh"

export TENON_SYSROOT=$TENON_DEV_CACHE/windows
# Of these only the headers are used, which are the same on every platform.
host_headers=(boost CLI fmt hwy protozero shaderc vk_video vulkan xxh3.h xxhash.h)
source_packages=(libjpeg-turbo libpng1.6)

# header_package NAME VERSION DEFINITION TARGET...
# Writes the CMake package of a library that is used through its headers.
header_package() {
  local folder=$TENON_SYSROOT/lib/cmake/$1 target
  mkdir -p "$folder"
  printf 'set(PACKAGE_VERSION %s)\nset(PACKAGE_VERSION_COMPATIBLE TRUE)\n' "$2" \
    >"$folder/$1ConfigVersion.cmake"
  for target in "${@:4}"; do
    cat <<EOF
if(NOT TARGET $target)
  add_library($target INTERFACE IMPORTED)
  set_target_properties($target PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "$TENON_SYSROOT/include" INTERFACE_COMPILE_DEFINITIONS "$3")
endif()
EOF
  done >"$folder/$1Config.cmake"
}

version_of() {
  dpkg-query -W -f '${source:Upstream-Version}' "$1" | grep -oE '^[0-9.]*[0-9]'
}

share_host_headers() {
  local name
  mkdir -p "$TENON_SYSROOT/include"
  for name in "${host_headers[@]}"; do
    ln -s "/usr/include/$name" "$TENON_SYSROOT/include"
  done
  header_package Boost "$(version_of libboost1.81-dev)" "" Boost::headers
  header_package CLI11 "$(version_of libcli11-dev)" "" CLI11::CLI11
  header_package fmt "$(version_of libfmt-dev)" FMT_HEADER_ONLY fmt::fmt fmt::fmt-header-only
  header_package hwy "$(version_of libhwy-dev)" "" hwy::hwy
}

# They come from the mirror that the system already uses for Debian's main archive.
fetch_sources() {
  local folder=$TENON_SYSROOT/apt
  local sources=(-o Dir::Etc::SourceList="$folder/sources.list" -o Dir::Etc::SourceParts=/dev/null)
  private_apt update
  private_apt indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Label: Debian' |
    sort -u >"$folder/sources.list"
  private_apt "${sources[@]}" update
  (cd "$folder" && private_apt "${sources[@]}" source "${source_packages[@]}" >/dev/null)
}

# build_library SOURCE_FOLDER [CMAKE_OPTION...]
build_library() {
  cmake -S "$1" -B "$1/out" -G Ninja --toolchain "$root/tools/toolchains/mingw-w64.cmake" \
    -Wno-dev -DCMAKE_INSTALL_PREFIX="$TENON_SYSROOT" -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_C_FLAGS_RELEASE=-O1 "${@:2}" >/dev/null
  cmake --build "$1/out" --target install >/dev/null
}

gather_libraries() {
  share_host_headers
  fetch_sources
  build_library "$TENON_SYSROOT"/apt/libjpeg-turbo-*/ \
    -DENABLE_SHARED=OFF -DWITH_SIMD=OFF -DWITH_TURBOJPEG=OFF
  build_library "$TENON_SYSROOT"/apt/libpng1.6-*/ -DPNG_SHARED=OFF -DPNG_TESTS=OFF
}

step_setup() {
  set_up test
  install_packages g++-mingw-w64-x86-64-posix libz-mingw-w64-dev lld-16 wine wine64
  fill_sysroot "${host_headers[*]} ${source_packages[*]}" gather_libraries
}

step_build() {
  cmake --preset mingw --log-level=NOTICE ${CI:+-DTENON_WERROR=ON}
  cmake --build --preset mingw ${1:+--target "$@"}
}

step_test() {
  WINDOWS_BUILD_DIR=$root/build-mingw \
    "$TENON_DEV_CACHE/venv-test/bin/python" -m pytest -q --full "${@:-tests/windows}"
}

cd "$root"
case ${1:-} in
  "")
    step_setup
    step_build
    step_test
    ;;
  setup | build | test)
    "step_$1" "${@:2}"
    ;;
  *)
    echo "usage: tools/test-windows.sh [setup|build|test [ARGUMENT...]]" >&2
    exit 2
    ;;
esac
