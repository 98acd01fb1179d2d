#!/usr/bin/env bash
# Installs what is missing, builds Tenon and runs the tests. Usage: tools/test.sh [--full]
#
# --full adds the benchmark suite and the real models, which are exported or downloaded once, the
# wheel, ThreadSanitizer, and the NEON kernels and the Windows build under emulators.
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

status=0
summary=()
# step NAME COMMAND...
step() {
  if "${@:2}"; then
    summary+=("$1: passed")
  else
    summary+=("$1: FAILED")
    status=1
  fi
}

step "C++ tests (ctest)" ctest --preset release
step "Python tests (pytest)" \
  env TENON_BUILD_DIR="$root/build" "$TENON_DEV_CACHE/venv-test/bin/python" -m pytest -q "$@"
if [[ $* == --full ]]; then
  step "The wheel" tools/test-wheel.sh
  step "Races under ThreadSanitizer" tools/test-races.sh
  step "NEON kernels" tools/test-neon.sh
  step "Windows under Wine" tools/test-windows.sh
else
  summary+=("The wheel, races, NEON and Windows: left out without --full")
fi

echo
printf '%s\n' "${summary[@]}"
exit "$status"
