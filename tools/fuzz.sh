#!/usr/bin/env bash
# Fuzzes under ASan and UBSan. Usage: tools/fuzz.sh SECONDS|--quick [TARGET...]
#
# Each target, by default all of them, runs for that long and keeps its corpus in the dev cache.
# --quick replays the regression inputs, and tries a fixed number of mutations of the seeds.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

if [[ ! ${1:-} =~ ^(--quick|[1-9][0-9]*)$ ]]; then
  echo "usage: tools/fuzz.sh SECONDS|--quick [TARGET...]" >&2
  exit 2
fi
length=$1
shift

cd "$root"
set_up test
programs=$root/build-asan/fuzz
work=$root/build-asan/fuzz-work
findings=$TENON_DEV_CACHE/fuzz/findings
if (($#)); then
  targets=("$@")
  build_sanitized asan fuzz_runtime "${targets[@]/#/fuzz_}"
else
  build_sanitized asan fuzzers
  mapfile -t targets < <(find "$programs" -maxdepth 1 -type f ! -name '*.so*' -printf '%f\n' | sort)
fi
rm -rf "$work"
mkdir -p "$work" "$findings"
PYTHONPATH=tests:tools/bench python_under_asan tests/fuzz/seeds.py "$work/seeds" "${targets[@]}"

export UBSAN_OPTIONS=print_stacktrace=1
status=0
for target in "${targets[@]}"; do
  [[ $target == graph ]] && bytes=65536 || bytes=8192 # a graph comes with its inputs
  # The entropic schedule takes time that is quadratic in the features, and a load has 100,000.
  options=(-entropic=0 -max_len="$bytes" -timeout=25 -malloc_limit_mb=512 -rss_limit_mb=3072
    -artifact_prefix="$findings/$target-")
  if [[ $length == --quick ]]; then
    corpus=$work/corpus/$target
    # Those that load a model take a hundred times as long as the others.
    [[ $target =~ ^(graph|onnx|onnx_value|package_format|webdnn)$ ]] && runs=200 || runs=2000
    options+=(-seed=1 -runs="$runs" -reload=0)
  else
    corpus=$TENON_DEV_CACHE/fuzz/$target
    options+=(-max_total_time="$length")
  fi
  mkdir -p "$corpus"
  inputs=("$corpus" "$work/seeds/$target")
  [[ ! -d tests/fuzz/regressions/$target ]] || inputs+=("tests/fuzz/regressions/$target")

  if "$programs/$target" "${options[@]}" "${inputs[@]}" 2>"$work/$target.log"; then
    printf '%-18s %s\n' "$target" "$(grep -w DONE "$work/$target.log")"
  else
    echo "$target FAILED:"
    grep -v '^#[0-9]' "$work/$target.log"
    status=1
  fi
done
exit "$status"
