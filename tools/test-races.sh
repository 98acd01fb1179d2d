#!/usr/bin/env bash
# Runs the concurrency tests under ThreadSanitizer. Usage: tools/test-races.sh
#
# The GPU backends and TBB are left out: their libraries are not instrumented, so their locks go
# unseen.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

cd "$root"
set_up test
build_sanitized tsan tenon_cpu test_core test_cpu_threads test_runtime test_stress

export TSAN_OPTIONS=halt_on_error=1
export XDG_CACHE_HOME=$root/build-tsan/cache
ctest --test-dir build-tsan --output-on-failure -R '^(core|runtime)$'
build-tsan/bin/test_cpu_threads '~[tbb]'
for backend in reference cpu testdev; do
  for scenario in threads/ release-order; do
    echo "== $backend"
    build-tsan/bin/test_stress "$backend" "$scenario" runtime.fallback=true \
      runtime.plugin_path="$root/build-tsan/test-plugins/testdev"
  done
done
