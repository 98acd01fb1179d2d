"""Small models of kinds that other runtimes have got wrong, from ../shared."""

import re

import pytest

from conformance.checking import BACKENDS, check_all

DEFAULT_TOLERANCE = (1e-3, 1e-5)
ROW_WITH_TOLERANCE = re.compile(r"^\| `(\w+)` .*Tolerance: rtol (\S+), atol (\S+)\. ", re.MULTILINE)


def edge_case_tolerances(shared_dir):
    root = shared_dir / "data" / "onnx-edge-cases"
    tolerances = {path.parent: DEFAULT_TOLERANCE for path in sorted(root.glob("*/model.onnx"))}
    assert tolerances
    for name, rtol, atol in ROW_WITH_TOLERANCE.findall((root / "README.md").read_text()):
        tolerances[root / name] = (float(rtol), float(atol))
    return tolerances


@pytest.mark.parametrize("backend", BACKENDS)
def test_every_edge_case_passes(tenon, shared_dir, backend):
    failures = check_all(tenon, backend, edge_case_tolerances(shared_dir))

    assert {folder.name: message for folder, message in failures.items()} == {}
