#!/usr/bin/env bash
# Installs what is missing, builds Tenon and classifies a picture. Usage: tools/demo.sh [PICTURE]
set -euo pipefail
source "$(dirname "$0")/setup.sh"

demo=$root/tools/demo
picture=${1:-$demo/sample.png}

set_up build
build_release tenon_with_plugins >&2

echo "Which shape is in $picture?" >&2
"$root/build/bin/tenon" run "$demo/shapes.onnx" --input "$picture" --top 3 \
  --labels "$demo/labels.txt"
