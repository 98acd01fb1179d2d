#!/usr/bin/env bash
# Installs the last commit with pip, makes a self-contained wheel of it in build-dist/, and uses
# both from outside the checkout. It needs the package index. Usage: tools/test-wheel.sh
set -euo pipefail
source "$(dirname "$0")/setup.sh"

tools=$TENON_DEV_CACHE/venv-full/bin
[[ -x $tools/auditwheel ]] || set_up full

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp "$root"/tools/demo/{shapes.onnx,sample.png,labels.txt} .
export PIP_CACHE_DIR=$work/pip PIP_DISABLE_PIP_VERSION_CHECK=1
# The compiler's name and its flags are those of the release build, so that ccache hits.
export CC=${CC:-cc} CXX=${CXX:-c++} CMAKE_ARGS=${CI:+-DTENON_WERROR=ON}
unset PYTHONPATH

# install_into ENVIRONMENT REQUIREMENT
install_into() {
  "$tools/python" -m venv --without-pip "$1"
  "$tools/python" -m pip --python "$1/bin/python" install --quiet --no-compile "$2"
}

# classify ENVIRONMENT
classify() {
  "$1/bin/tenon" run shapes.onnx --input sample.png --labels labels.txt --top 1 \
    --backend cpu --strict | grep star
  "$1/bin/python" - <<'PYTHON'
import numpy, tenon
model = tenon.load("shapes.onnx", {"runtime.backends": "cpu", "runtime.fallback": False})
outputs = model.run({"image": numpy.ones((2, 3, 48, 48), numpy.float32)})
numpy.testing.assert_allclose(outputs["probabilities"].sum(axis=1), [1, 1], rtol=1e-5)
PYTHON
}

echo "== pip install git+file://"
source_url="git+file://$root@$(git -C "$root" rev-parse HEAD)#egg=tenon"
install_into from-git "$source_url"
classify from-git

echo "== the wheel"
# For a URL that names a commit, pip reuses the wheel that it has just built.
"$tools/python" -m pip wheel --quiet --no-deps --wheel-dir plain "$source_url"
PATH=$tools:$PATH auditwheel repair --wheel-dir repaired plain/*.whl 2>&1 | tail -1
mkdir -p "$root/build-dist"
cp repaired/*.whl "$root/build-dist"
du -h repaired/*.whl
install_into from-wheel repaired/*.whl
classify from-wheel

cd "$root"
WHEEL_ENVIRONMENT=$work/from-wheel "$tools/python" -m pytest -q --full tests/python/test_wheel.py
