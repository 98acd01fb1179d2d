"""Moving data to and from a GPU, and sharing it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from plugins.cpu.operator_cases import fixed, one_node, real, whole
from tenon_ctypes import Model, Session, TenonError


def test_a_tensor_larger_than_the_staging_memory_travels_in_pieces(gpu):
    values = np.arange(9_000_001, dtype=np.int32)
    np.testing.assert_array_equal(gpu.run(one_node("Neg", values))["y0"], -values)


def test_sessions_on_eight_threads_share_a_model(gpu):
    graph = one_node("MatMul", real(9, 16), fixed(whole(16, 12), np.float32))
    model = Model(graph.serialise(), runtime=gpu.runtime())

    def work(seed):
        session = Session(model)
        for step in range(10):
            rows = np.full((9, 16), seed + step, np.float32)
            expected = rows @ graph.values["x1"].array
            np.testing.assert_array_equal(session.run({"x0": rows})["y0"], expected)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(0, 800, 100)))


def test_a_long_axis_cannot_fill_the_host_with_its_table(gpu):
    graph = one_node("Resize", real(2), None, None, np.array([2**24]), mode="cubic")
    with pytest.raises(TenonError, match="the axis or its filter is too long"):
        gpu.run(graph)


def test_resizing_stays_inside_an_axis_whose_length_a_float_rounds_up(gpu):
    values = np.ones(2**24 + 3, np.float32)
    values[-1] = 7
    mode = {"coordinate_transformation_mode": "align_corners"}
    graph = one_node("Resize", values, None, None, np.array([2]), **mode)
    assert gpu.run(graph)["y0"].tolist() == [1, 7]


def test_a_tensor_too_large_for_the_device_is_an_error_that_the_session_survives(gpu):
    graph = one_node("Expand", real(1), np.array([2**40]))
    gpu.runtime()  # skips where there is no device
    unlimited = gpu.create_runtime({"limits.tensor_bytes": 0, "limits.memory_bytes": 0})
    session = Session(Model(graph.serialise(), runtime=unlimited))
    with pytest.raises(TenonError, match=r"\d bytes|32 bits"):
        session.run(graph.feeds())
    assert session.run({"x0": np.ones(1, np.float32), "x1": np.array([2])})["y0"].tolist() == [1, 1]
