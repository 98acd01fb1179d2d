#!/usr/bin/env bash
# Cross-compiles the cpu backend for 64-bit ARM, and tests its NEON kernels under qemu-user.
# Usage: tools/test-neon.sh [STEP [ARGUMENT...]]; with no step, it does them all.
#
#   setup     installs the tools, and unpacks arm64 libraries and Python into the dev cache
#   build     builds in build-neon/; arguments are targets
#   conform   runs the conformance kit; arguments go to `tenon conform`
#   kernels   runs the backend's own cases against the host's build/; arguments go to pytest
set -euo pipefail
source "$(dirname "$0")/cross.sh"

export TENON_SYSROOT=$TENON_DEV_CACHE/arm64
emulator=(qemu-aarch64 -cpu cortex-a72 -L "$TENON_SYSROOT")
arm64_packages=(
  libc6-dev libstdc++6 libboost1.81-dev libcli11-dev libfmt-dev libhwy-dev libjpeg62-turbo-dev
  libpng-dev libprotozero-dev libxxhash-dev zlib1g-dev python3.11
)
mapfile -t arm64_wheels < <(grep -E '^(numpy|onnx)==' "$root/tools/requirements-test.txt")

unpack_arm64_packages() {
  local package link arm64=(-o APT::Architecture=arm64 -o APT::Architectures=arm64)
  private_apt "${arm64[@]}" update
  private_apt "${arm64[@]}" install -y --download-only --no-install-recommends "${arm64_packages[@]}"
  for package in "$TENON_SYSROOT"/apt/archives/*.deb; do
    dpkg-deb --extract "$package" "$TENON_SYSROOT"
  done
  find "$TENON_SYSROOT" -type l -lname '/*' | while read -r link; do
    ln -sfnr "$TENON_SYSROOT$(readlink "$link")" "$link"
  done
  "$TENON_DEV_CACHE/venv-test/bin/python" -m pip install --quiet --no-warn-conflicts --only-binary :all: \
    --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 --python-version 3.11 \
    --target "$TENON_SYSROOT/wheels" "${arm64_wheels[@]}"
}

step_setup() {
  set_up test
  install_packages g++-aarch64-linux-gnu qemu-user
  fill_sysroot "${arm64_packages[*]} ${arm64_wheels[*]}" unpack_arm64_packages
}

step_build() {
  cmake --preset neon --log-level=NOTICE ${CI:+-DTENON_WERROR=ON}
  cmake --build --preset neon ${1:+--target "$@"}
}

# The emulator cannot start a second ARM program, so there is no probe and no worker process.
step_conform() {
  "${emulator[@]}" build-neon/bin/tenon conform build-neon/lib/tenon/tenon_cpu.so --in-process \
    --set runtime.probe=false --set cpu.isa=neon "$@"
}

step_kernels() {
  local python=(env TENON_BUILD_DIR=build-neon PYTHONHOME="$TENON_SYSROOT/usr"
    PYTHONPATH="$TENON_SYSROOT/wheels:$root/tools/bench"
    "${emulator[@]}" "$TENON_SYSROOT/usr/bin/python3.11")
  TENON_EMULATED_PYTHON=${python[*]@Q} \
    "$TENON_DEV_CACHE/venv-test/bin/python" -m pytest -q "${@:-tests/plugins/cpu}"
}

cd "$root"
case ${1:-} in
  "")
    step_setup
    build_release
    step_build
    step_conform
    step_kernels
    ;;
  setup | build | conform | kernels)
    "step_$1" "${@:2}"
    ;;
  *)
    echo "usage: tools/test-neon.sh [setup|build|conform|kernels [ARGUMENT...]]" >&2
    exit 2
    ;;
esac
