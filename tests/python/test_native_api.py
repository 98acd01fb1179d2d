"""tenon.load, Model, Tensor and Runtime."""

import gc
import logging
import mmap
import pickle
import shutil
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal

import tenon
from plugins.http.server import Server
from support.onnx_models import make_model, parse_model, tensor
from support.sanitizers import HAS_THE_SYSTEMS_HEAP

CPU = {"runtime.backends": "cpu"}
ADD = "g (float[n] x, float[n] y) => (float[n] sum, float[n] neg) { sum = Add(x, y) neg = Neg(x) }"
X = np.arange(4, dtype=np.float32)
TYPES = ["bool", "uint8", "int16", "uint64", "float16", "float64"]
TYPES += ["bfloat16", "float8_e5m2", "int4", "uint4", "float4_e2m1fn", "int2"]


def load(text, config=CPU, runtime=tenon):
    return runtime.load(parse_model(text).SerializeToString(), config)


def identity(dtype, shape):
    node = onnx.helper.make_node("Identity", ["x"], ["y"])
    model = make_model([node], [tensor("x", shape, dtype)], [tensor("y", shape, dtype)])
    return tenon.load(model.SerializeToString(), CPU)


def test_describes_and_runs_a_model():
    model = load(ADD)
    assert model.inputs[0] == tenon.Port("x", "float32", ("n",), False, False)
    assert {(node.op, node.backend) for node in model.placement()} == {
        ("Add", "cpu"),
        ("Neg", "cpu"),
    }
    assert_array_equal(model.run({"x": X, "y": X})["sum"], 2 * X)
    assert list(model.run({"x": X, "y": X}, ["neg"])) == ["neg"]
    assert {timing.op for timing in model.profile({"x": X, "y": X})} == {"Add", "Neg"}


def test_outputs_belong_to_the_caller():
    model = load("""g (float[n] x) => (float[n] neg, float[n] same, int64[1] size, float[1] one) {
        neg = Neg(x) same = Identity(x) size = Shape(x) one = Constant<value_floats = [1.0]>() }""")
    for array in model.run({"x": X}).values():
        array[:] = 99
    kept = [model.run({"x": X + step}) for step in range(5)]
    del model
    gc.collect()
    for step, outputs in enumerate(kept):
        expected = [-(X + step), X + step, [4], [1]]
        for array, wanted in zip(outputs.values(), expected, strict=True):
            assert_array_equal(array, wanted)


@pytest.mark.parametrize("second", ["Identity(y)", "Neg(x)"])
def test_equal_outputs_share_no_memory(second):
    model = load(f"g (float[4] x) => (float[4] y, float[4] z) {{ y = Neg(x) z = {second} }}")
    assert not np.shares_memory(*model.run({"x": X}).values())
    for bound, other in ("yz", "zy"):
        target = np.zeros_like(X)
        outputs = model.run_tensors({"x": X}, into={bound: tenon.Tensor(target)})
        assert_array_equal(target, -X)
        target[:] = 99
        assert_array_equal(outputs[other].numpy(), -X)


@pytest.mark.parametrize(
    "name",
    TYPES,
)
@pytest.mark.parametrize("shape", [(), (0, 2), (3, 3)])
def test_each_type_goes_in_and_out(name, shape):
    dtype = np.dtype(getattr(ml_dtypes, name, name))
    array = np.asarray((np.arange(np.prod(shape, dtype=int)) % 5 - 1).astype(dtype)).reshape(shape)
    result = identity(dtype, shape).run({"x": array})["y"]
    assert (result.dtype, result.shape) == (dtype, shape)
    assert_array_equal(result.astype(np.float64), array.astype(np.float64))


@pytest.mark.parametrize(
    "source",
    [
        np.repeat(X, 2)[::2],
        X[::-1].copy()[::-1],
        X.astype(">f4"),
        np.frombuffer(b"\0" + X.tobytes(), np.float32, offset=1),
        np.frombuffer(X.tobytes(), np.float32),
        [0, 1, 2, 3],
        tenon.Tensor(X),
    ],
    ids=["strided", "reversed", "swapped", "unaligned", "read-only", "list", "tensor"],
)
def test_takes_awkward_inputs(source):
    assert_array_equal(identity(np.float32, [4]).run({"x": source})["y"], X)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"x": X}, "input 'y' is missing"),
        ({"x": X, "z": X}, "no input 'z'; it has x, y"),
        ({"x": X, "y": X.astype(np.float64)}, r"expected float32\[n\], got float64\[4\]"),
        ({"x": X, "y": None}, "got nothing"),
        ({"x": X, "y": "text"}, "expected an array, got a str"),
        ({"x": X, "y": [[1], [1, 2]]}, "input 'y'"),
        ({"x": X, "y": X[:2]}, "n = 4"),
    ],
)
def test_names_a_bad_input_and_goes_on(inputs, message):
    model = load(ADD)
    model.run({"x": X, "y": X})
    with pytest.raises(tenon.InvalidArgumentError, match=message):
        model.run(inputs)
    assert_array_equal(model.run({"x": X, "y": X})["sum"], 2 * X)


@pytest.mark.parametrize(
    ("dtype", "number"),
    [
        *(("int8", number) for number in (0.5, 300, 300.0, "1", np.nan, np.inf)),
        *(("int4", number) for number in (0.5, 9.0)),
        ("uint64", -1.0),
        ("float16", 1e6),
    ],
)
def test_refuses_numbers_that_do_not_fit(dtype, number):
    with pytest.raises(tenon.InvalidArgumentError, match=f"do not fit in {dtype}"):
        identity(np.dtype(dtype), [1]).run({"x": [number]})


@pytest.mark.parametrize(
    ("dtype", "numbers"),
    [
        ("uint64", [2**63 + 1, 1]),
        ("int64", [2**53 + 1, 1.0]),
        ("int4", [-8.0, 7]),
        ("bool", [1.0, 0]),
        ("float16", [-np.inf, 65504]),
        ("bfloat16", [np.inf, 2]),
    ],
)
def test_numbers_that_fit_stay_exact(dtype, numbers):
    (result,) = identity(np.dtype(dtype), [2]).run({"x": numbers}).values()
    assert result.tolist() == numbers


def test_takes_a_strided_buffer():
    assert_array_equal(load(ADD).run({"x": memoryview(X)[::2], "y": X[:2]})["sum"], [0, 3])


def test_failed_loads_have_their_own_types(tmp_path):
    with pytest.raises(tenon.InvalidModelError, match=r"missing\.onnx"):
        tenon.load(tmp_path / "missing.onnx")
    with pytest.raises(tenon.UnsupportedError, match="Imagined"):
        load("g (float[1] x) => (float[1] y) { y = Imagined(x) }")
    with pytest.raises(tenon.LimitError, match=r"limits\.rank"):
        load("g (float[1, 1] x) => (float[1, 1] y) { y = Neg(x) }", {"limits.rank": 1})
    with pytest.raises(ValueError, match=r"cpu\.threads"):
        load(ADD, {"cpu.threads": "four"})


def test_shares_memory_both_ways():
    source, target = X.copy(), np.zeros(4, np.float32)
    shared = tenon.Tensor(source)
    assert np.shares_memory(np.from_dlpack(shared), source)
    copy = np.from_dlpack(shared, copy=True)
    assert_array_equal(copy, source)
    assert not np.shares_memory(copy, source)
    model = load(ADD)
    outputs = model.run_tensors({"x": shared, "y": X}, into={"sum": tenon.Tensor(target)})
    assert np.shares_memory(np.from_dlpack(outputs["neg"]), outputs["neg"].numpy())
    model.run({"x": X + 1, "y": X})
    assert_array_equal(target, 2 * X)


def test_state_stays_on_a_device():
    runtime = tenon.Runtime()
    if "vulkan" not in runtime.backends() or runtime.why_unavailable("vulkan"):
        pytest.skip("needs Vulkan")
    model = load(ADD, {"runtime.backends": "vulkan", "runtime.fallback": False}, runtime)
    state = runtime.tensor(X, "vulkan")
    before = state.numpy()
    model.run_tensors({"x": state, "y": X}, into={"sum": state})
    result = model.run_tensors({"x": state, "y": X})["sum"]
    assert (result.backend, result.shape, result.dtype) == ("vulkan", (4,), "float32")
    assert_array_equal([before, state.numpy(), result.numpy()], [X, 2 * X, 3 * X])
    assert_array_equal(model.run({"x": result, "y": X})["sum"], 4 * X)
    assert_array_equal(load(ADD).run({"x": result, "y": X})["sum"], 4 * X)  # in another runtime
    with pytest.raises(BufferError, match="vulkan"):
        np.from_dlpack(result)


def test_reports_backends_and_logs(caplog):
    runtime = tenon.Runtime({"cpu.disabled": True})
    assert "disabled" in runtime.why_unavailable("cpu")
    assert "cpu" in runtime.backends()
    with caplog.at_level(logging.WARNING, "tenon"):
        load(ADD, {"runtime.backends": ["cpu", "reference"]}, runtime)
    assert "cpu" in caplog.text


def test_progress_follows_and_cancels_a_download(tmp_path):
    onnx.save(parse_model(ADD), tmp_path / "model.onnx")
    size = (tmp_path / "model.onnx").stat().st_size
    config = CPU | {"http.proxy": "none"}
    seen = []
    with Server() as server:
        url = server.publish(tmp_path) + "/model.onnx"
        with pytest.raises(ZeroDivisionError):
            tenon.load(url, config, progress=lambda *_: 1 / 0)
        tenon.load(url, config, progress=lambda *report: seen.append(report))
    assert seen[-1] == (url, size, size)


def test_pickles_by_reference(tmp_path, monkeypatch):
    onnx.save(parse_model(ADD), tmp_path / "модель.onnx")
    monkeypatch.chdir(tmp_path)
    pickled = pickle.dumps(tenon.load("модель.onnx", CPU | {"dims.n": 4, "cpu.threads": 1}))
    monkeypatch.chdir("/")
    assert b"Neg" not in pickled
    assert pickle.loads(pickled).inputs[0].shape == (4,)


def test_an_entry_point_adds_a_plugin(python, build_dir, tmp_path):
    (tmp_path / "extra").mkdir()
    shutil.copy(build_dir / "lib/tenon/tenon_raw.so", tmp_path / "extra/tenon_copy.so")
    record = tmp_path / "extra-1.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: extra\nVersion: 1\n")
    (record / "entry_points.txt").write_text("[tenon.plugins]\ngood = extra\nbad = absent.part\n")
    assert "tenon_copy.so" in python("-m", "tenon", "plugins", path=[tmp_path])


def test_the_process_may_end_while_a_daemon_thread_runs_a_model(python, tmp_path):
    (tmp_path / "add.onnx").write_bytes(parse_model(ADD).SerializeToString())
    script = """
import threading, numpy, tenon
model, x, started = tenon.load("add.onnx"), numpy.ones(100_000, "f"), threading.Event()
def serve():
    while True:
        model.run({"x": x, "y": x})
        started.set()
threading.Thread(target=serve, daemon=True).start()
print(started.wait())
"""
    assert python("-c", script) == "True\n"


@pytest.mark.parametrize("backend", ["cpu", "vulkan", "opengl"])
def test_the_process_may_end_with_everything_alive(python, tmp_path, backend):
    runtime = tenon.Runtime()
    if backend not in runtime.backends() or runtime.why_unavailable(backend):
        pytest.skip(f"needs {backend}")
    (tmp_path / "add.onnx").write_bytes(parse_model(ADD).SerializeToString())
    script = """
import ctypes, sys, numpy, tenon
def use():
    runtime = tenon.Runtime({"runtime.backends": sys.argv[1]})
    model, x = runtime.load("add.onnx"), runtime.tensor(numpy.ones(4, "f"), sys.argv[1])
    return [runtime, model, model.run_tensors({"x": x, "y": x}), model.run({"x": x, "y": x})]
freed_at_exit, in_a_cycle, never_freed = use(), use(), use()
in_a_cycle.append(in_a_cycle)
ctypes.pythonapi.Py_IncRef(ctypes.py_object(never_freed))
print(never_freed[-1]["sum"])
"""
    assert python("-c", script, backend) == "[2. 2. 2. 2.]\n"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.skipif(not HAS_THE_SYSTEMS_HEAP, reason="ASan keeps freed memory")
def test_trim_gives_memory_back():
    def resident_mib():
        return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE >> 20

    model = load("""g (float[n, 1] x, float[1, n] y) => (float[n] z) <int64[1] axes = {0}> {
        table = MatMul(x, y) soft = Softmax(table) z = ReduceSum<keepdims = 0>(soft, axes) }""")
    inputs = {"x": np.ones((4096, 1), "f"), "y": np.ones((1, 4096), "f")}  # a table of 64 MiB
    first = model.run(inputs)["z"]
    before = resident_mib()
    model.trim()
    assert before - resident_mib() >= 60
    assert_array_equal([first, model.run(inputs)["z"]], np.ones((2, 4096)))
