#!/usr/bin/env bash
# Installs what is missing, builds Tenon and races it against its peers. See tools/bench.sh --help.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

set_up full
# Someone who names a build of their own keeps it up to date themselves.
[[ -n ${TENON_BUILD_DIR:-} ]] || build_release >&2
exec "$TENON_DEV_CACHE/venv-full/bin/python" "$root/tools/bench/bench.py" "$@"
