"""ONNX's own backend tests, from the installed onnx package."""

import json
import re
import tomllib
from pathlib import Path

import onnx
import pytest

from conformance.checking import BACKENDS, check_all

DATA = Path(onnx.__file__).parent / "backend" / "test" / "data"
CASE_COUNTS = {"node": 1678, "pytorch-converted": 82, "pytorch-operator": 35}
ONNX_TOLERANCE = {"rtol": 1e-3, "atol": 1e-7}

GROUPS = tomllib.loads(Path(__file__).with_name("expected_failures.toml").read_text())["group"]
EXPECTED_FAILURES = {DATA / case: group for group in GROUPS for case in group["cases"]}


def tolerance_of(folder):
    settings = folder / "data.json"
    chosen = ONNX_TOLERANCE | (json.loads(settings.read_text()) if settings.exists() else {})
    return chosen["rtol"], chosen["atol"]


def surprise(folder, message):
    """What is wrong with a case's result, if anything. A case that passed has no message."""
    group = EXPECTED_FAILURES.get(folder)
    if group is None:
        return message
    if message is None:
        return "passes, so take it off expected_failures.toml"
    if not re.search(group["message"], message):
        return f"is listed ({group['reason']}) but fails differently: {message}"
    return None


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("test_set", CASE_COUNTS)
def test_only_the_listed_cases_fail(tenon, test_set, backend):
    folders = sorted(path.parent for path in (DATA / test_set).glob("*/model.onnx"))
    assert len(folders) == CASE_COUNTS[test_set]

    failures = check_all(tenon, backend, {folder: tolerance_of(folder) for folder in folders})

    surprises = {folder.name: surprise(folder, failures.get(folder)) for folder in folders}
    lines = [f"{name}: {text}" for name, text in surprises.items() if text is not None]
    if lines:
        pytest.fail("\n".join([f"{len(lines)} of {len(folders)} cases", *lines]), pytrace=False)


def test_each_listed_case_exists_once():
    assert [folder for folder in EXPECTED_FAILURES if not folder.is_dir()] == []
    assert len(EXPECTED_FAILURES) == sum(len(group["cases"]) for group in GROUPS)
