#!/usr/bin/env bash
# Installs what is missing, builds Tenon and runs the tests. Usage: tools/test.sh [--full]
#
# --full adds the benchmark suite and the real models, which are exported or downloaded once, the
# wheel, and the NEON kernels and the Windows build under emulators.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

if [[ $* != "" && $* != --full ]]; then
  echo "usage: tools/test.sh [--full]" >&2
  exit 2
fi

cd "$root"
set_up test
build_release
if [[ $* == --full ]]; then
  set_up full
  "$TENON_DEV_CACHE/venv-full/bin/python" tools/bench/make_models.py
fi

ctest_result=passed
pytest_result=passed
ctest --preset release || ctest_result=FAILED
TENON_BUILD_DIR=$root/build "$TENON_DEV_CACHE/venv-test/bin/python" -m pytest -q "$@" ||
  pytest_result=FAILED
neon_result="left out without --full"
windows_result=$neon_result
wheel_result=$neon_result
if [[ $* == --full ]]; then
  tools/test-wheel.sh && wheel_result=passed || wheel_result=FAILED
  tools/test-neon.sh && neon_result=passed || neon_result=FAILED
  tools/test-windows.sh && windows_result=passed || windows_result=FAILED
fi

echo
echo "C++ tests (ctest): $ctest_result"
echo "Python tests (pytest): $pytest_result"
echo "The wheel: $wheel_result"
echo "NEON kernels: $neon_result"
echo "Windows under Wine: $windows_result"
[[ $ctest_result == passed && $pytest_result == passed && $neon_result != FAILED &&
  $windows_result != FAILED && $wheel_result != FAILED ]]
