#!/usr/bin/env bash
# Runs the tests under ASan and UBSan. Usage: tools/test-sanitizers.sh [PYTEST_ARGUMENT...]
set -euo pipefail
source "$(dirname "$0")/setup.sh"

cd "$root"
set_up test
build_sanitized asan

export UBSAN_OPTIONS=print_stacktrace=1
# Some tests ask for more memory than there is, and some look for the signal of a planted crash.
export ASAN_OPTIONS=allocator_may_return_null=1:handle_segv=0
status=0
ctest --preset asan || status=1
# OpenVINO and the drivers have no frame pointers, so each of their allocations seems to have a new
# stack. Keeping those takes gigabytes, and then minutes to search.
ASAN_OPTIONS+=:malloc_context_size=2
python_under_asan -m pytest -q "$@" || status=1
exit "$status"
