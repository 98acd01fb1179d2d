#!/usr/bin/env bash
# Installs whatever is missing on Debian 12. Usage: tools/setup.sh [GROUP...]
#
#   build   the compiler and libraries (the default)
#   test    build, plus the Python environment for tests and a software GPU
#   lint    test, plus clang-format and clang-tidy
#   full    build, plus the Python environment that exports models and runs the peers
#
# The other scripts source this file for its variables and functions.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export TENON_DEV_CACHE=${TENON_DEV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tenon-dev}
export ORT_DISABLE_TELEMETRY=1 HF_HUB_DISABLE_TELEMETRY=1

build_packages=(
  g++ cmake ninja-build pkgconf ccache catch2 libboost1.81-dev libcli11-dev libfmt-dev libhwy-dev
  libjpeg62-turbo-dev libpng-dev libprotozero-dev libtbb-dev libxxhash-dev zlib1g-dev
  glslang-dev libshaderc-dev libvulkan-dev spirv-headers spirv-tools
  libcurl4-openssl-dev libegl-dev libgl-dev libspirv-cross-c-shared-dev python3-dev
)

install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "setup: this is not Debian; assuming that these are installed: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "setup: installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2
}

# install_requirements ENVIRONMENT FILE [PIP_OPTION...]
# Does nothing if the environment was last filled from the same requirements.
install_requirements() {
  local environment=$TENON_DEV_CACHE/$1 file=$2
  shift 2
  local stamp=$environment/$file.stamp wanted
  wanted=$(cat "$root"/tools/requirements-*.txt | sha256sum)
  [[ -x $environment/bin/python && -f $stamp && $(<"$stamp") == "$wanted" ]] && return
  install_packages python3-venv
  echo "setup: installing $file into $environment" >&2
  [[ -x $environment/bin/python ]] || python3 -m venv --clear "$environment"
  "$environment/bin/python" -m pip install --quiet "$@" -r "$root/tools/$file" >&2
  echo "$wanted" >"$stamp"
}

set_up() {
  local group
  for group in "$@"; do
    case $group in
      build)
        install_packages "${build_packages[@]}"
        ;;
      test)
        set_up build
        install_packages mesa-vulkan-drivers vulkan-validationlayers libegl-mesa0 libgl1-mesa-dri \
          libglx-mesa0 openssl xvfb dpkg-dev file
        install_packages clang-16 libboost-context1.81-dev # to run Metal's kernels on the CPU
        install_packages libclang-rt-16-dev llvm-16 # the sanitizers, libFuzzer and the symbolizer
        install_requirements venv-test requirements-test.txt
        install_requirements venv-test requirements-openvino.txt --no-deps
        ;;
      lint)
        set_up test
        install_packages git clang-format-16 clang-tidy-16
        ;;
      full)
        set_up build
        install_requirements venv-full requirements-full.txt
        install_requirements venv-full requirements-bare.txt --no-deps
        ;;
      *)
        echo "setup: unknown group '$group'; choose from build, test, lint, full" >&2
        return 2
        ;;
    esac
  done
}

configure_release() {
  # The Python package is built for the first environment that exists; both have nanobind.
  local environment python=
  for environment in "$TENON_DEV_CACHE"/venv-{test,full}; do
    [[ -n $python || ! -x $environment/bin/python ]] || python=$environment/bin/python
  done
  (cd "$root" && cmake --preset release --log-level=NOTICE ${CI:+-DTENON_WERROR=ON} \
    ${python:+"-DPython_EXECUTABLE=$python"})
}

# build_release [TARGET...]
build_release() {
  configure_release
  (cd "$root" && cmake --build --preset release ${1:+--target "$@"})
}

# build_sanitized PRESET [TARGET...]
build_sanitized() {
  local preset=$1
  shift
  (cd "$root" &&
    cmake --preset "$preset" --log-level=ERROR \
      -DPython_EXECUTABLE="$TENON_DEV_CACHE/venv-test/bin/python" >/dev/null &&
    cmake --build --preset "$preset" ${1:+--target "$@"})
}

# python_under_asan ARGUMENT...
# Python is not instrumented, so it needs the sanitizers' library first, and it leaks on purpose.
# Under OpenVINO, TBB loads a library in a way that ASan forbids. Debian's cannot be told not to.
python_under_asan() {
  local asan tbb=("$TENON_DEV_CACHE"/venv-test/lib/*/site-packages/openvino/libs/libtbb.so.12)
  asan=$(clang-16 --print-runtime-dir)/libclang_rt.asan-$(uname -m).so
  LD_PRELOAD="$asan libstdc++.so.6 ${tbb[0]}" TBB_ENABLE_SANITIZERS=1 \
    LDFLAGS="-Wl,--no-as-needed $asan" \
    ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0 TENON_BUILD_DIR=$root/build-asan \
    "$TENON_DEV_CACHE/venv-test/bin/python" "$@"
}

if [[ ${BASH_SOURCE[0]} == "$0" ]]; then
  set_up "${@:-build}"
fi
