"""ONNX's own test runner, through tenon.backend."""

import unittest

import numpy as np
import onnx.backend.test
import pytest

import tenon.backend
from conformance.test_onnx_backend_tests import CASE_COUNTS, EXPECTED_FAILURES

# The runner's other classes download their models or have no stored data.
CLASSES = [
    "OnnxBackendNodeModelTest",
    "OnnxBackendPyTorchConvertedModelTest",
    "OnnxBackendPyTorchOperatorModelTest",
]


class SeededBackend(tenon.backend.Backend):
    """With fresh seeds, ten Bernoulli draws now and then equal the stored ones."""

    @classmethod
    def prepare(cls, model, device="CPU", **kwargs):
        return super().prepare(model, device, {"runtime.seed": 1})


@pytest.mark.full
def test_only_the_listed_cases_fail():
    classes = onnx.backend.test.BackendTest(SeededBackend, __name__).test_cases
    suite = unittest.TestSuite(
        classes[name](case)
        for name in CLASSES
        for case in dir(classes[name])
        if case.endswith("_cpu")
    )
    result = suite.run(unittest.TestResult())
    assert (result.testsRun, result.skipped) == (sum(CASE_COUNTS.values()), [])
    failed = {
        case.id().rpartition(".")[2].removesuffix("_cpu"): trace.splitlines()[-1]
        for case, trace in result.errors + result.failures
    }
    # The runner itself fails on a sequence that holds a scalar: it takes the length of each item.
    assert "Unable to compare" in failed.pop("test_loop16_seq_none")
    listed = {folder.name for folder in EXPECTED_FAILURES}
    assert {name: why for name, why in failed.items() if name not in listed} == {}
    assert listed - failed.keys() == set()


def test_runs_one_node():
    node = onnx.helper.make_node("Clip", ["x", "", "high"], ["y"])
    outputs = tenon.backend.run_node(node, [np.float32([1, 5]), np.float32(2)])
    assert outputs["y"].tolist() == [1, 2]
    assert not tenon.backend.supports_device("TPU")
