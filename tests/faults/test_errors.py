"""An error in the middle of a run, from a plugin or a device, spoils nothing that comes later."""

import ctypes
import itertools
import os
import re

import numpy as np
import pytest

from support.error_codes import DEVICE, OUT_OF_MEMORY
from support.onnx_models import parse_model
from tenon_ctypes import Model, Runtime, Session, TenonError

DISCRETE = 2
# With testdev taking only Mul, two backends have work queued, both outside the Loop and inside it.
MODEL = parse_model("""
    g (float[n] x, int64[n] places) => (float[n] y, float[n] z) <int64 trips = {3}> {
        square = Mul(x, x)
        z = Add(x, x)
        y = Loop(trips, , square) <body = b (int64 i, bool go, v) => (bool go, w) {
            picked = Gather(v, places)
            scaled = Mul(v, x)
            w = Add(picked, scaled)
        }>
    }""").SerializeToString()


def check(session, size):
    x = np.arange(size, dtype=np.float32) % 5
    places = np.arange(size)[::-1]
    expected = x * x
    for _ in range(3):
        expected = expected[places] + expected * x
    outputs = session.run({"x": x, "places": places})
    np.testing.assert_array_equal(outputs["y"], expected)
    np.testing.assert_array_equal(outputs["z"], x + x)


def use(session):
    check(session, 3)
    check(session, 40)


def error_of(action, *arguments):
    try:
        action(*arguments)
    except TenonError as error:
        return error.code, str(error)
    return None, ""


def strict(backends, settings=None):
    return {"runtime.backends": backends, "runtime.fallback": False} | (settings or {})


def test_a_bad_index_inside_a_loop_leaves_the_session_usable(backend):
    session = Session(Model(MODEL, strict(backend)))
    for _ in range(2):
        with pytest.raises(TenonError, match="9"):
            session.run({"x": np.ones(3, np.float32), "places": np.array([0, 9, 1])})
        check(session, 3)


@pytest.mark.parametrize("backend", ["cpu", "vulkan"], indirect=True)
def test_any_call_of_a_plugin_may_fail_in_a_run(backend, build_dir):
    calls = set()
    for number in itertools.count(1):
        settings = {"testdev.ops": "Mul", "testdev.failing_call": number}
        settings = strict(f"testdev,{backend}", settings | {"runtime.min_island_nodes": 0})
        model = Model(MODEL, runtime=Runtime(settings, [build_dir / "test-plugins" / "testdev"]))
        session = Session(model)
        code, message = error_of(use, session)
        if code is None:
            break
        assert code == DEVICE
        calls.update(re.findall("a gremlin got into (.*)", message))
        use(session)
    assert {node.backend for node in model.placement()} == {"host", "testdev", backend}
    assert calls == {
        "create_stream",
        "bind",
        "allocate",
        "upload",
        "run",
        "queued work",
        "download",
    }


def test_a_device_may_be_lost_inside_a_loop_and_its_session_still_trimmed_and_destroyed(driver):
    session = Session(Model(MODEL, strict("vulkan", {"runtime.probe": False})))
    driver.set(lose="vkQueueSubmit", after=2)
    assert error_of(check, session, 3)[0] == DEVICE
    session.trim()
    assert error_of(check, session, 3)[0] == DEVICE
    del session
    assert driver.objects() == 0


def test_a_driver_that_hangs_at_its_start_gives_way_and_the_process_ends(tenon, driver, tmp_path):
    (tmp_path / "model.onnx").write_bytes(MODEL)
    driver.set(type=DISCRETE, hang="vkCreateDevice")
    settings = ["--set", "runtime.probe=false", "--set", "vulkan.init_timeout_ms=300"]
    result = tenon("inspect", tmp_path / "model.onnx", "--backend", "vulkan,cpu", *settings)
    assert result.returncode == 0, result.stderr
    assert "it did not start within 300 ms" in result.stderr
    assert "going on with 'cpu'" in result.stderr


def refuse_each_buffer():
    """Returns how many refusals were errors, and how many objects are left."""
    runtime = Runtime(strict("opengl"))
    errors = 0
    for number in range(40):
        os.environ["FAULTY_EGL_FULL_AT"] = str(number)
        session = None
        try:
            session = Session(Model(MODEL, runtime=runtime))
            use(session)
        except TenonError as error:
            if error.code != OUT_OF_MEMORY:
                raise
            errors += 1
        use(session or Session(Model(MODEL, runtime=runtime)))
    del session
    runtime.trim()
    return errors, ctypes.CDLL("libEGL.so.1").faulty_egl_objects()


@pytest.mark.usefixtures("faulty_egl")
@pytest.mark.parametrize("backend", ["opengl"], indirect=True)
def test_opengl_may_refuse_any_buffer(backend, in_new_process):
    errors, objects = in_new_process(refuse_each_buffer)
    assert 10 < errors < 40
    assert objects == 0
