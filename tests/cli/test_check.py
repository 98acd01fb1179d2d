"""tenon check: above all, that it notices wrong answers."""

import json
import shutil

import numpy as np
import onnx
import pytest

from cli.helpers import assert_refused, identity, succeeded
from support.onnx_models import parse_model, write_test_dir

NAN, INF = np.nan, np.inf


def write_case(folder, *pairs):
    """A model that returns its input, with a data set for each (actual, expected) pair."""
    model = identity(dtype=pairs[0][0].dtype)
    return write_test_dir(folder, model, [{"x": x} for x, _ in pairs], [{"y": y} for _, y in pairs])


def good_case(folder):
    return write_case(folder, (np.float32([1]), np.float32([1])))


def only_case(process):
    (case,) = json.loads(process.stdout)["cases"]
    assert process.returncode == (0 if case["passed"] else 1)
    return case


@pytest.mark.parametrize(
    ("actual", "expected", "options", "complaint"),
    [
        (np.float32([1000.9, 9e-6]), np.float32([1000, 0]), "", None),
        (
            np.float32([[1, 1001.5]]),
            np.float32([[1, 1000]]),
            "",
            "[0, 1]: expected 1000, got 1001.5",
        ),
        (np.float32([1001.5]), np.float32([1000]), "--rtol 2e-3", None),
        (np.float32([9e-6]), np.float32([0]), "--atol 1e-7", "1 of 1 element wrong"),
        (np.float32([NAN, INF, -INF]), np.float32([NAN, INF, -INF]), "", None),
        (np.float32([NAN, 1, 1, -INF]), np.float32([1, NAN, INF, INF]), "", "4 of 4"),
        (np.float16([1.5]), np.float16([1.25]), "", "expected 1.25, got 1.5"),
        (np.int64([2**60 + 1]), np.int64([2**60]), "--atol 9", f"got {2**60 + 1}"),
        (np.bool_([True]), np.bool_([False]), "", "expected false, got true"),
        (np.float32([1]), np.float64([1]), "", "expected float64[1], got float32[1]"),
        (np.float32([1]), np.float32([[1]]), "", "expected float32[1, 1], got float32[1]"),
        (np.float32([100, 1]), np.float32([100, 0]), "--l2 0.011", None),
        (np.float32([100, 1]), np.float32([100, 0]), "--l2 0.009", "error 0.01 is over 0.009"),
        (np.float32([0, 0]), np.float32([0, 0]), "--l2 0", None),
        (np.float32([1, NAN]), np.float32([1, 1]), "--l2 9", "error inf"),
        (np.float64([2e300, 0]), np.float64([1e300, 0]), "--l2 0.5", "error 1 is"),
        (np.int32([1000, 1]), np.int32([1000, 0]), "--l2 0.5", "expected 0, got 1"),
    ],
)
def test_comparison(tenon, tmp_path, actual, expected, options, complaint):
    folder = write_case(tmp_path, (actual, expected))
    case = only_case(tenon("check", folder, "--json", *options.split()))
    assert case["passed"] == (complaint is None), case["message"]
    assert (complaint or "") in case["message"]


def test_a_folder_of_cases_goes_on_after_failures(tenon, tmp_path):
    (good_case(tmp_path / "damaged") / "model.onnx").write_bytes(b"\xff" * 9)
    (good_case(tmp_path / "no_model") / "model.onnx").unlink()
    (good_case(tmp_path / "no_output") / "test_data_set_0" / "output_0.pb").unlink()
    shutil.rmtree(good_case(tmp_path / "no_data") / "test_data_set_0")
    good_case(tmp_path / "sub" / "right")

    process = tenon("check", tmp_path)

    assert process.returncode == 1
    assert [line.split(":")[0] for line in process.stdout.splitlines()] == [
        "FAIL  damaged",
        "FAIL  no_data",
        "FAIL  no_model",
        "FAIL  no_output",
        "ok    sub/right",
        "1 passed, 4 failed",
    ]


def test_several_directories(tenon, tmp_path):
    first, second = good_case(tmp_path / "first"), good_case(tmp_path / "second")
    process = tenon("check", f"{second}/", ".", cwd=first)
    assert succeeded(process) == "ok    second\nok    first\n2 passed, 0 failed\n"


def test_data_sets_run_in_numeric_order(tenon, tmp_path):
    pairs = [(np.zeros(n + 1, "f"), np.full(n + 1, n in (2, 10), "f")) for n in range(11)]
    case = only_case(tenon("check", write_case(tmp_path, *pairs), "--json"))
    assert case["message"].startswith("test_data_set_2: output 'y': 3 of 3")
    assert case["max_abs_error"] == 1


@pytest.mark.parametrize(
    ("items", "complaint"),
    [
        ([1, 1], ""),
        ([1, 2], "item 1: "),
        ([1], "expected a sequence of 1 tensor, got"),
        (None, "nothing"),
    ],
)
def test_optional_sequences(tenon, tmp_path, items, complaint):
    model = """g (float[1] x) => (optional(seq(float[1])) y) {
        both = SequenceConstruct(x, x)
        y = Optional(both)
    }"""
    folder = write_test_dir(tmp_path, parse_model(model), [{"x": np.float32([1])}], [{}])
    expected = onnx.numpy_helper.from_optional(items and [np.float32([item]) for item in items])
    (folder / "test_data_set_0" / "output_0.pb").write_bytes(expected.SerializeToString())

    case = only_case(tenon("check", folder, "--json"))

    assert case["passed"] == (not complaint), case["message"]
    assert complaint in case["message"]


def test_nothing_to_check_is_no_success(tenon, tmp_path):
    assert_refused(tenon("check", tmp_path), "no test directory")
    assert_refused(tenon("check", tmp_path / "absent"), "absent", "No such file")


def test_a_misspelt_backend_is_bad_usage(tenon, tmp_path):
    assert_refused(tenon("check", good_case(tmp_path), "--backend", "cpo"), "cpo")


def test_a_fault_in_constants_fails_only_its_case(tenon, tmp_path):
    model = """g (float[1] x) => (float[1] y) <float[1] table = {1}, int64[1] at = {7}> {
        entry = Gather(table, at)
        y = Add(x, entry)
    }"""
    one = np.float32([1])
    folder = write_test_dir(tmp_path, parse_model(model), [{"x": one}], [{"y": one}])
    assert "7" in only_case(tenon("check", folder, "--json"))["message"]
