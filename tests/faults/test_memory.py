"""Memory goes back on request, and nothing grows over many runs, loads and runtimes."""

import numpy as np
import pytest

import soak
from process_memory import resident_bytes
from support.onnx_models import parse_model
from support.sanitizers import HAS_THE_SYSTEMS_HEAP
from tenon_ctypes import Model, Runtime, Session

MEGABYTE = 1 << 20
# Small inputs and outputs, with a large tensor between two steps inside a branch.
WASTEFUL = parse_model("""
    g (bool go, float[n, 1] column, float[1, n] row) => (float[n] y) <int64[1] axis = {1}> {
        y = If(go) <
            then_branch = large () => (float[n] sums) {
                table = Add(column, row)
                same = If(go) <then_branch = a () => (float[n, n] p) { p = Relu(table) },
                               else_branch = b () => (float[n, n] q) { q = Neg(table) }>
                sums = ReduceSum<keepdims = 0>(same, axis)
            },
            else_branch = small () => (float[n] plain) { plain = Squeeze(column, axis) }>
    }""").SerializeToString()
SIDE = 1024
TABLE_BYTES = 4 * SIDE * SIDE


def run_wastefully(session):
    ones = np.ones((SIDE, 1), np.float32)
    outputs = session.run({"go": np.array(True), "column": ones, "row": ones.T})
    np.testing.assert_array_equal(outputs["y"], np.full(SIDE, 2 * SIDE))


def test_trimming_gives_memory_back_to_the_system(backend):
    runtime = Runtime({"runtime.backends": backend, "runtime.fallback": False})
    session = Session(Model(WASTEFUL, runtime=runtime))
    run_wastefully(session)
    runtime.trim()
    assert session.counters().reserved_bytes >= 2 * TABLE_BYTES
    before = resident_bytes()

    session.trim()
    assert session.counters().reserved_bytes == 0
    is_gpu = backend in ("vulkan", "opengl")  # whose own memory is not the process's
    if HAS_THE_SYSTEMS_HEAP and not is_gpu:
        assert before - resident_bytes() > 1.5 * TABLE_BYTES
    np.testing.assert_array_equal(session.output_view("y"), np.full(SIDE, 2 * SIDE))
    run_wastefully(session)


def test_trimming_gives_back_all_that_vulkan_kept_for_a_model(driver):
    runtime = Runtime({"runtime.backends": "vulkan", "runtime.probe": False})
    model = Model(WASTEFUL, runtime=runtime)
    loaded = driver.objects()
    session = Session(model)
    run_wastefully(session)
    session.output("y").numpy()
    session.trim()
    runtime.trim()
    tensor_objects = 2  # a buffer and its memory
    assert driver.objects() <= loaded + 2 * tensor_objects  # the output, and its copy for the host

    del session, model
    runtime.trim()
    assert driver.objects() == 2  # the instance and the device


@pytest.mark.parametrize("phase", ["runs", "loads", "runtimes"])
def test_nothing_grows(backend, history, phase):
    _, *censuses = history[phase].values()
    first, last = censuses[0], censuses[-1]
    assert last.descriptors == first.descriptors
    assert last.threads <= first.threads
    assert last.device_objects == first.device_objects != 0
    if not HAS_THE_SYSTEMS_HEAP:
        return
    # OpenVINO makes pages of the heap executable for a while, which splits its mappings for good.
    assert last.mappings <= first.mappings + 4 or backend == "webnn"
    assert last.heap_bytes < first.heap_bytes + 32 * 1024


@pytest.fixture(scope="module")
def history(backend):
    return soak.measure(backend, soak.Lengths(runs=1600, loads=24, runtimes=4))


def heap_growth_per_lone_runtime(backend):
    def heap_after(runtimes):
        for _ in range(runtimes):
            settings = {"runtime.backends": backend, "runtime.fallback": False}
            run_wastefully(Session(Model(WASTEFUL, settings)))
        return soak.take_census(lambda: None).heap_bytes

    settled = heap_after(4)
    return (heap_after(8) - settled) / 8


@pytest.mark.skipif(not HAS_THE_SYSTEMS_HEAP, reason="ASan has a heap of its own")
def test_nothing_grows_when_each_runtime_loads_the_drivers_anew(backend, in_new_process):
    """The soak keeps one runtime throughout, and so never unloads a driver."""
    assert in_new_process(heap_growth_per_lone_runtime, backend) < 12 * 1024
