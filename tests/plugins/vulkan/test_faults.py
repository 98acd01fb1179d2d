"""A device that is absent, full or lost gives an error or the next backend, and leaks nothing."""

import gc
import re
from pathlib import Path

import numpy as np
import onnx
import pytest

from plugins.cpu.operator_cases import OPSET, fixed, one_node, real
from plugins.gpu.backends import VULKAN
from support.onnx_models import make_model, tensor
from tenon_ctypes import Model, Session, TenonError

UNAVAILABLE, OUT_OF_MEMORY, DEVICE = 4, 5, 6
DISCRETE = 2
DRIVER_SOURCE = Path(__file__).with_name("faulty_driver.cpp").read_text()
# How often a fence is polled is a matter of chance.
FALLIBLE = sorted(set(re.findall(r"X\((vk\w+)\)", DRIVER_SOURCE)) - {"vkGetFenceStatus"})
# The validation layer takes it for granted that these succeed.
BEYOND_VALIDATION = ["vkEnumeratePhysicalDevices", "vkBeginCommandBuffer", "vkQueueSubmit"]
TABLE = real(7, 16)
# It has a weight, an intermediate tensor and a check of indices.
MODEL = make_model(
    [
        onnx.helper.make_node("Gather", ["table", "rows"], ["chosen"]),
        onnx.helper.make_node("Neg", ["chosen"], ["y"]),
    ],
    [tensor("rows", ["n"], np.int64)],
    [tensor("y", ["n", 16])],
    {"table": TABLE},
    OPSET,
).SerializeToString()


def create_runtime(settings=None):
    """The probe's child process would meet the faults too."""
    return VULKAN.create_runtime({"runtime.probe": False} | (settings or {}))


def check(session, count):
    rows = np.arange(count) % len(TABLE)
    np.testing.assert_array_equal(session.run({"rows": rows})["y"], -TABLE[rows])


def use(session):
    """Binds, runs again, grows and profiles."""
    check(session, 3)
    check(session, 3)
    session.set_profiling(True)
    check(session, 20_000)


def error_of(action, *arguments):
    try:
        action(*arguments)
    except TenonError as error:
        return error.code, str(error)
    return None, ""


@pytest.fixture(autouse=True)
def _no_object_is_left(driver):
    yield
    gc.collect()
    assert driver.objects() == 0


def each_call(driver, action, functions=FALLIBLE):
    """Every call that the action makes: its function, and the number of earlier calls of that."""
    before = {function: driver.calls(function) for function in functions}
    action()
    calls = [(f, index) for f in functions for index in range(driver.calls(f) - before[f])]
    assert calls
    return calls


def runtime_for(function):
    return create_runtime({"vulkan.validation": function not in BEYOND_VALIDATION})


def load(runtime):
    return Model(MODEL, runtime=runtime)


def test_without_a_device_the_cpu_serves_and_naming_vulkan_says_why_not(driver):
    driver.set(devices=0)
    with pytest.raises(TenonError, match="no device offers Vulkan"):
        load(create_runtime())
    assert load(create_runtime({"runtime.backends": "vulkan,cpu"})).placement()[0].backend == "cpu"


def test_any_call_may_fail_while_a_model_loads(driver):
    driver.set(type=DISCRETE)
    for function, index in each_call(driver, lambda: load(create_runtime())):
        driver.set(type=DISCRETE, fail=function, after=index)
        runtime = runtime_for(function)
        code, message = error_of(load, runtime)
        driver.set(type=DISCRETE)
        if code != UNAVAILABLE:  # but for a lack of memory, a backend gets one chance to start
            assert code is None or "out of device memory" in message, (function, index)
            check(Session(load(runtime)), 3)


def test_any_call_may_fail_in_a_run_and_no_later_result_is_wrong(driver):
    driver.set(type=DISCRETE)
    validated, plain = (load(create_runtime({"vulkan.validation": on})) for on in [True, False])
    for function, index in each_call(driver, lambda: use(Session(plain))):
        model = plain if function in BEYOND_VALIDATION else validated
        session = Session(model)
        driver.set(type=DISCRETE, fail=function, after=index)
        code, message = error_of(use, session)
        assert code is None or "out of device memory" in message, (function, index)

        driver.set(type=DISCRETE)
        code, message = error_of(use, session)
        assert code is None or "create a new session" in message, (function, index)
        del session
        check(Session(model), 3)


def test_weights_that_do_not_fit_go_to_the_next_backend(driver):
    graph = one_node("Add", real(1 << 20), fixed(real(1 << 20)))
    driver.set(memory=1 << 20)
    code, message = error_of(Model, graph.serialise(), None, create_runtime())
    assert code == OUT_OF_MEMORY
    assert "out of device memory" in message

    model = Model(graph.serialise(), runtime=create_runtime({"runtime.fallback": True}))
    assert model.placement()[0].backend == "cpu"


def test_a_session_survives_a_shape_that_does_not_fit(driver):
    session = Session(load(create_runtime()))
    driver.set(memory=4 << 20)
    check(session, 3)
    code, message = error_of(check, session, 200_000)
    assert code == OUT_OF_MEMORY
    assert "out of device memory" in message
    check(session, 5)


@pytest.mark.parametrize("function", ["vkQueueSubmit", "vkWaitForFences"])
def test_the_device_may_be_lost_at_any_time(driver, function):
    def work(runtime):
        use(Session(load(runtime)))

    for _, index in each_call(driver, lambda: work(create_runtime()), [function]):
        runtime = create_runtime()
        driver.set(lose=function, after=index)
        error_of(work, runtime)  # the last wait is that of a destructor, which cannot tell
        code, message = error_of(work, runtime)
        assert code == DEVICE, index
        assert "the device was lost; create a new runtime" in message
    driver.set()
    work(create_runtime())


def test_a_loss_is_noticed_while_polling(driver):
    driver.set(type=DISCRETE)
    session = Session(load(create_runtime()))
    driver.set(type=DISCRETE, lose="vkGetFenceStatus")
    assert error_of(check, session, 3)[0] == DEVICE


def test_models_loaded_after_a_loss_go_to_the_next_backend(driver):
    runtime = create_runtime({"runtime.fallback": True})
    session = Session(load(runtime))
    driver.set(lose="vkQueueSubmit")
    assert error_of(check, session, 3)[0] == DEVICE

    for graph in [one_node("Neg", real(9)), one_node("Add", real(9), fixed(real(9)))]:
        assert Model(graph.serialise(), runtime=runtime).placement()[0].backend == "cpu"
