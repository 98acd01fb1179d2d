"""What the backend asks of the driver, and how it takes the driver's failures."""

import os

import numpy as np
import pytest

from plugins.cpu.operator_cases import fixed, graph_case, one_node, real, whole
from plugins.gpu.backends import OPENGL, OPENGL_ES
from plugins.opengl.egl_trace import take_calls, take_trace
from support.error_codes import DEVICE, OUT_OF_MEMORY
from tenon_ctypes import Model, Session, TenonError

SIDE = 96
CHAIN = graph_case("chain", "a = Softmax(x); b = Softmax(a); y = Softmax(b)", x=real(SIDE, SIDE))
FORK = graph_case("fork", "a = Softmax(x); b = LogSoftmax(x); y = Add(a, b)", x=real(4, 8))

pytestmark = pytest.mark.usefixtures("faulty_egl")


def session_with(graph, settings=None):
    return Session(Model(graph.serialise(), runtime=OPENGL.create_runtime(settings)))


def second_run(graph, settings=None):
    """Its result, and the calls that it makes."""
    session = session_with(graph, settings)
    session.run(graph.feeds())
    session.run(graph.feeds())
    take_trace()
    return next(iter(session.run(graph.feeds()).values())), take_trace()


def names_in(trace, *names):
    return [name for name, _, _ in trace if name in names]


def test_only_a_real_hazard_gets_a_barrier(in_new_process):
    _, trace = in_new_process(second_run, FORK.values[0])
    calls = names_in(trace, "dispatch", "barrier")
    assert calls == ["dispatch", "dispatch", "barrier", "dispatch", "barrier"]


def test_intermediate_tensors_are_kept_between_runs_only_in_a_full_cache(in_new_process):
    kept, trace = in_new_process(second_run, CHAIN.values[0], {"opengl.buffer_cache": "full"})
    assert names_in(trace, "allocate", "delete") == []

    lean = {"opengl.buffer_cache": "weights_only"}
    passing, trace = in_new_process(second_run, CHAIN.values[0], lean)
    [(name, size)] = [(name, size) for call, name, size in trace if call == "allocate"]
    assert size == 2 * 4 * SIDE * SIDE
    assert ("delete", name, 0) in trace
    np.testing.assert_array_equal(passing, kept)


def test_each_turn_of_a_long_product_is_submitted_by_itself(in_new_process):
    left, right = whole(5, 100, dtype=np.float32), whole(100, 8, dtype=np.float32)
    graph = one_node("MatMul", left, fixed(right))
    result, trace = in_new_process(second_run, graph, {"opengl.max_reduction": 32})
    # Four turns, and the kernel that applies a bias.
    assert names_in(trace, "dispatch", "flush")[:10] == ["dispatch", "flush"] * 5
    np.testing.assert_array_equal(result, left @ right)


def load_three_times(cache_dir):
    graph = one_node("Neg", real(5))
    calls = []
    for is_updated in [False, False, True]:
        if is_updated:
            os.environ["FAULTY_EGL_UPDATED"] = "1"
        outputs = session_with(graph, {"runtime.cache_dir": cache_dir}).run(graph.feeds())
        np.testing.assert_array_equal(outputs["y0"], -graph.feeds()["x0"])
        calls.append(set(take_calls("compile", "binary")))
    return calls


def test_program_binaries_are_reused_unless_the_driver_refuses_them(in_new_process, tmp_path):
    calls = in_new_process(load_three_times, tmp_path / "cache")
    assert calls == [{"compile"}, {"binary"}, {"binary", "compile"}]


def test_a_translation_is_kept_for_one_build_of_the_plugin(build_dir, in_new_process, tmp_path):
    in_new_process(load_three_times, tmp_path / "cache")
    plugin = build_dir / "lib/tenon/tenon_opengl.so"
    key = f"opengl-glsl-{plugin.name}-{plugin.stat().st_size}-".encode()
    entries = [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    assert any(key in entry.read_bytes() for entry in entries)


def outcomes_of_two_loads(device="auto"):
    runtime = OPENGL.create_runtime({"opengl.device": device})
    outcomes = []
    for _ in range(2):
        try:
            Model(one_node("Neg", real(5)).serialise(), runtime=runtime)
            outcomes.append("loaded")
        except TenonError as error:
            outcomes.append("short" if "out of memory" in str(error) else str(error))
    return outcomes


def test_a_gpu_that_lacks_memory_is_tried_again(in_new_process, monkeypatch):
    for variable in ("GPU", "SHORT_ONCE"):
        monkeypatch.setenv(f"FAULTY_EGL_{variable}", "1")
    assert in_new_process(outcomes_of_two_loads) == ["short", "loaded"]


@pytest.mark.parametrize(("device", "first"), [("auto", "loaded"), ("0", "short")])
def test_a_gpu_that_lacks_memory_gives_way_unless_it_is_chosen(
    in_new_process, monkeypatch, device, first
):
    for variable in ("GPU", "SHORT_ONCE", "TWINS"):
        monkeypatch.setenv(f"FAULTY_EGL_{variable}", "1")
    assert in_new_process(outcomes_of_two_loads, device) == [first, "loaded"]


def exhaust_memory():
    graph = one_node("Expand", np.ones(1, np.float32), np.array([2**20]))
    session = session_with(graph)
    os.environ["FAULTY_EGL_MEMORY"] = str(2**20)
    with pytest.raises(TenonError, match="allocate 4194304 bytes: out of device memory") as caught:
        session.run(graph.feeds())
    return caught.value.code, session.run(graph.feeds() | {"x1": np.array([2])})["y0"].tolist()


def test_a_session_survives_running_out_of_memory(in_new_process):
    assert in_new_process(exhaust_memory) == (OUT_OF_MEMORY, [1, 1])


def lose_the_context():
    graph = one_node("Neg", np.ones(1, np.float32))
    session = session_with(graph)
    os.environ["FAULTY_EGL_RESET"] = "1"
    codes = []
    for _ in range(2):
        with pytest.raises(TenonError, match="context was lost; create a new runtime") as caught:
            session.run(graph.feeds())
        codes.append(caught.value.code)
        os.environ.pop("FAULTY_EGL_RESET", None)
    return codes, session_with(graph).run(graph.feeds())["y0"].tolist()


def test_a_lost_context_stays_lost_and_a_new_runtime_works(in_new_process):
    assert in_new_process(lose_the_context) == ([DEVICE] * 2, [-1])


@pytest.mark.parametrize("backend", [OPENGL, OPENGL_ES], ids=lambda backend: backend.label)
def test_a_profile_times_each_kernel_in_order(backend):
    graph = CHAIN.values[0]
    timings = [t for t in backend.session(graph).profile(graph.feeds()) if t.kernel == "softmax"]
    assert len(timings) == 3
    assert all(timing.duration_ns > 0 for timing in timings)
    assert timings[0].start_ns < timings[1].start_ns < timings[2].start_ns
