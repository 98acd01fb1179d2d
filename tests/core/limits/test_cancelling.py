"""A Loop that never ends can be stopped, whichever backend runs its body."""

import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from core.limits.hostile import endless, graph, integers, repeated
from plugins.gpu.backends import BACKENDS
from support.error_codes import CANCELLED, UNAVAILABLE
from tenon_ctypes import Model, Runtime, Session, TenonError

X = np.array([2], np.float32)
COUNTED = graph(
    """y = Loop(trips, , x) <body = b (int64 i, bool go, float[1] v) => (bool go, float[1] w) {
        w = Add(v, x) }>""",
    "float[1] x, int64 trips",
)


def assert_cancelled(session, inputs):
    ended = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        run = thread.submit(session.run, inputs)
        run.add_done_callback(lambda _: ended.set())
        while not ended.wait(0.2):
            session.cancel()
    assert run.exception().code == CANCELLED


def check_cancelling(runtime, backend):
    model = Model(COUNTED.SerializeToString(), runtime=runtime)
    assert {node.backend for node in model.placement()} == {"host", backend}
    session = Session(model)
    assert session.run({"x": X, "trips": np.array(3)})["y"] == [8]
    assert_cancelled(session, {"x": X, "trips": np.array(2**63 - 1)})
    assert session.run({"x": X, "trips": np.array(4)})["y"] == [10]


@pytest.mark.parametrize("backend", ["reference", "cpu", "testdev", "webnn"])
def test_an_endless_loop_can_be_cancelled(build_dir, backend):
    if backend == "webnn" and not any((build_dir / "lib" / "tenon").glob("tenon_webnn.*")):
        pytest.skip("the webnn backend is not built")
    runtime = Runtime({"runtime.backends": backend}, [build_dir / "test-plugins" / "testdev"])
    try:
        check_cancelling(runtime, backend)
    except TenonError as error:
        if error.code != UNAVAILABLE:
            raise
        pytest.skip(str(error))


@pytest.mark.parametrize("gpu", BACKENDS, ids=lambda backend: backend.label)
def test_an_endless_loop_can_be_cancelled_on_a_gpu(gpu):
    check_cancelling(gpu.runtime(), gpu.name)


def test_a_node_with_very_many_inputs_can_be_cancelled():
    wide = graph("y = Max(x)", "float[n] x")
    wide.graph.node[0].input.extend(["x"] * 50_000)
    model = Model(wide.SerializeToString(), {"runtime.backends": "reference"})
    assert_cancelled(Session(model), {"x": np.zeros(1 << 20, np.float32)})


def test_slow_shape_arithmetic_can_be_cancelled():
    """Small tensors that depend only on a shape are computed while the shape is bound."""
    align = "RoiAlign<sampling_ratio = 1024, output_height = 8, output_width = 8>"
    slow = graph(
        integers("image", 1, 1, 8, 8)
        + integers("box", 1, 4)
        + integers("first", 0)
        + "s = Shape(x) f = Cast<to = 1>(s) v0 = Expand(f, image) boxes = Expand(f, box)"
        + repeated(f" $out = {align}($in, boxes, first)", 20)
        + " y = Neg(v20)",
        "float[n] x",
    )
    model = Model(slow.SerializeToString(), {"runtime.backends": "reference"})
    assert {node.backend for node in model.placement() if node.op == "RoiAlign"} == {"host"}
    assert_cancelled(Session(model), {"x": X})


def test_ctrl_c_ends_the_command(build_dir, tmp_path):
    (tmp_path / "model.onnx").write_bytes(endless("next = Neg(last)").SerializeToString())
    np.save(tmp_path / "x.npy", X)
    arguments = ["run", "model.onnx", "--input", "x.npy", "--backend", "cpu", "--verbose"]
    with subprocess.Popen(
        [build_dir / "bin" / "tenon", *arguments],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as command:
        try:
            assert any("cpu: packed" in line for line in command.stderr)
            with pytest.raises(subprocess.TimeoutExpired):
                command.wait(0.5)
            command.send_signal(signal.SIGINT)
            assert command.wait(60) == -signal.SIGINT
        finally:
            command.kill()
