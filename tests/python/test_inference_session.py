"""The part of ONNX Runtime's API that Tenon offers, checked against the original."""

import multiprocessing
import os
import pickle
import queue
import threading
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tenon
from support.onnx_models import parse_model

CPU = ["CPUExecutionProvider"]
TWO = "g (float[n, ?] x) => (float[n, ?] neg, int64[2] size) { neg = Neg(x) size = Shape(x) }"
PRODUCT = "g (float[n, 256] x, float[256, 256] w) => (float[n, 256] y) { y = MatMul(x, w) }"
JOIN = "g (float[b, n] x, float[b, n] y) => (float[b, ?] z) { z = Concat<axis = 1>(x, y) }"
X = np.arange(6, dtype=np.float32).reshape(2, 3)
either_engine = pytest.mark.parametrize("ort", [onnxruntime, tenon], ids=lambda m: m.__name__)


def open_session(text, ort=tenon, options=None, providers=CPU):
    return ort.InferenceSession(parse_model(text).SerializeToString(), options, providers)


def with_threads(count):
    options = tenon.SessionOptions()
    options.intra_op_num_threads = count
    return options


def test_an_authors_text_is_not_taken_for_the_version():
    model = parse_model(TWO)
    onnx.helper.set_model_props(model, {"onnx.model_version": "beta"})
    meta = tenon.InferenceSession(model.SerializeToString(), providers=CPU).get_modelmeta()
    assert (meta.version, meta.custom_metadata_map) == (0, {"onnx.model_version": "beta"})


@pytest.mark.parametrize("form", ["original", "onnx", "package"])
def test_describes_the_model(form, python, tmp_path):
    ort = onnxruntime if form == "original" else tenon
    model = parse_model(TWO)
    model.producer_name, model.domain, model.doc_string = "maker", "org.example", "About it"
    model.model_version, model.graph.doc_string = 7, "About the graph"
    onnx.helper.set_model_props(model, {"character": "一\n二", "empty": ""})
    onnx.save(model, path := tmp_path / "model.onnx")
    if form == "package":
        python("-m", "tenon", "convert", path, "package")
        path = tmp_path / "package"
    session = ort.InferenceSession(path, providers=CPU)

    meta = session.get_modelmeta()
    assert (meta.producer_name, meta.domain, meta.version) == ("maker", "org.example", 7)
    assert (meta.description, meta.graph_description) == ("About it", "About the graph")
    assert (meta.graph_name, meta.custom_metadata_map) == (
        "g",
        {"character": "一\n二", "empty": ""},
    )
    ports = [(p.name, p.type, p.shape) for p in session.get_inputs() + session.get_outputs()]
    assert ports == [
        ("x", "tensor(float)", ["n", None]),
        ("neg", "tensor(float)", ["n", None]),
        ("size", "tensor(int64)", [2]),
    ]
    assert session.get_providers() == CPU
    assert CPU[0] in ort.get_available_providers()


@either_engine
def test_a_size_that_follows_from_unnamed_ones_has_no_name(ort):
    session = open_session(
        "g (float[n, ?] x) => (float[?, ?] y) { y = Concat<axis = 1>(x, x) }", ort
    )
    assert session.get_outputs()[0].shape == ["n", None]


@either_engine
def test_takes_the_calls_that_only_tune_onnx_runtime(ort):
    ort.set_default_logger_verbosity(0)
    assert set(ort.get_available_providers()) <= set(ort.get_all_providers())
    options = ort.SessionOptions()
    options.intra_op_num_threads = -1
    options.execution_order = ort.ExecutionOrder.PRIORITY_BASED
    options.use_per_session_threads = True
    session = open_session(TWO, ort, options)
    session.disable_fallback()
    session.enable_fallback()
    assert session.get_provider_options() == {CPU[0]: {}}
    run_options = ort.RunOptions()
    run_options.add_run_config_entry("key", "value")
    assert run_options.get_run_config_entry("key") == "value"
    assert_array_equal(session.run(["neg"], {"x": X}, run_options)[0], -X)
    assert session.end_profiling() == ""


@either_engine
def test_an_asynchronous_run_reports_to_its_callback(ort):
    options = ort.SessionOptions()
    options.intra_op_num_threads = 2  # ONNX Runtime needs a thread to spare
    session = open_session(TWO, ort, options)
    reports = queue.Queue()
    session.run_async(["size"], {"x": X}, lambda *report: reports.put(report), "mine")
    (size,), user_data, error = reports.get(timeout=60)
    assert (size.tolist(), user_data, error) == ([2, 3], "mine", "")
    with pytest.raises(TypeError):
        session.run_async(None, {"x": X}, "no function", None)
    with pytest.raises(ValueError, match="missing"):
        session.run_async(None, {}, lambda *report: reports.put(report), None)
    session.run_async(None, {"x": X[0]}, lambda *report: reports.put(report), None)
    results, _, error = reports.get(timeout=60)
    assert results == []
    assert "x" in error


def test_asynchronous_runs_share_a_few_threads_and_outlast_a_failing_callback(caplog, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 400)  # most of which the process may not use
    session = open_session(TWO)
    reports, gate = queue.Queue(), threading.Event()

    def callback(results, number, error):
        gate.wait(60)
        reports.put((number, results[0].item(), threading.current_thread()))
        if number % 2:
            raise SystemExit

    for number in range(500):
        session.run_async(["neg"], {"x": np.float32([[number]])}, callback, number)
    del session
    gate.set()
    numbers, values, threads = zip(*(reports.get(timeout=60) for _ in range(500)), strict=True)
    assert sorted(numbers) == list(range(500))
    assert_array_equal(values, np.negative(numbers))
    assert len(set(threads)) <= max(len(os.sched_getaffinity(0)), 2)
    for thread in set(threads):
        thread.join(60)
    assert caplog.text.count("a callback of run_async has failed") == 250


def test_the_interpreter_waits_for_asynchronous_runs(python, tmp_path):
    onnx.save(parse_model(TWO), tmp_path / "two.onnx")
    script = """
import threading, tenon
session = tenon.InferenceSession("two.onnx", providers=["CPUExecutionProvider"])
def count_down(results, left, error):
    threading.main_thread().join()
    if left:
        session.run_async(["neg"], {"x": results[0]}, count_down, left - 1)
    else:
        print(results[0].item())
session.run_async(["neg"], {"x": [[3]]}, count_down, 10)
"""
    assert python("-c", script) == "-3.0\n"


@either_engine
def test_a_run_may_ask_to_shrink_the_memory(ort):
    session, options = open_session(TWO, ort), ort.RunOptions()
    options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    for _ in range(2):
        assert_array_equal(session.run(["neg"], {"x": X}, options)[0], -X)


@either_engine
def test_runs_the_chosen_outputs(ort):
    session = open_session(TWO, ort)
    for everything in (None, []):
        assert [a.tolist() for a in session.run(everything, {"x": X})] == [(-X).tolist(), [2, 3]]
    size, neg = session.run(["size", "neg"], {"x": [[1, 2]]})
    assert (size.tolist(), neg.tolist()) == ([1, 2], [[-1, -2]])


@either_engine
def test_sizes_of_one_name_may_differ(ort):
    session = open_session(
        "g (float[n] a, float[n] b) => (float[?] c) { c = Concat<axis = 0>(a, b) }", ort
    )
    for b in ([3, 4], [3], [3, 4]):
        assert_array_equal(session.run(None, {"a": [1, 2], "b": b})[0], [1, 2, *b])


@either_engine
@pytest.mark.parametrize("names", [["b"], ["absent", "b", "other"]])
def test_overrides_of_sizes_do_not_stop_a_load(ort, names):
    options = ort.SessionOptions()
    for name in names:
        options.add_free_dimension_override_by_name(name, 1)
    session = open_session(JOIN, ort, options)
    assert session.get_inputs()[0].shape == [1, "n"]
    assert session.run(None, {"x": [[1]], "y": [[2, 3]]})[0].tolist() == [[1, 2, 3]]


@pytest.mark.parametrize("source", ["model.onnx", "."])
def test_a_session_does_not_take_up_a_replaced_file(tmp_path, source):
    onnx.save(parse_model(JOIN), tmp_path / "model.onnx")
    early, late = (tenon.InferenceSession(tmp_path / source, providers=CPU) for _ in range(2))
    onnx.save(parse_model(JOIN.replace("(x, y)", "(y, x, x)")), tmp_path / "new")
    assert early.run(None, {"x": [[1]], "y": [[2, 3]]})[0].tolist() == [[1, 2, 3]]
    (tmp_path / "new").replace(tmp_path / "model.onnx")
    with pytest.raises(tenon.InvalidModelError, match="has changed"):
        late.run(None, {"x": [[1]], "y": [[2, 3]]})
    assert late.run(None, {"x": [[1]], "y": [[2]]})[0].tolist() == [[1, 2]]


@either_engine
def test_binds_values_and_addresses(ort):
    session = open_session(TWO, ort)
    source, target = X.copy(), np.zeros_like(X)
    value = ort.OrtValue.ortvalue_from_numpy(source)
    assert (value.data_ptr(), value.shape()) == (source.ctypes.data, [2, 3])
    assert (value.data_type(), value.device_name()) == ("tensor(float)", "cpu")
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, np.float32, [2, 3], value.data_ptr())
    binding.bind_output("size")
    binding.bind_output("neg", "cpu", 0, np.float32, [2, 3], target.ctypes.data)
    value.update_inplace(X + 1)
    session.run_with_iobinding(binding)
    assert_array_equal(target, -X - 1)
    assert_array_equal(binding.copy_outputs_to_cpu()[0], [2, 3])

    result = ort.OrtValue.ortvalue_from_shape_and_type([2, 3], np.float32)
    binding.bind_ortvalue_input("x", binding.get_outputs()[1])
    binding.bind_ortvalue_output("neg", result)
    session.run_with_iobinding(binding)
    assert_array_equal(result.numpy(), X + 1)
    assert_array_equal(session.run_with_ort_values(["neg"], {"x": result})[0].numpy(), -X - 1)


@either_engine
def test_a_binding_gives_the_outputs_that_are_bound_now(ort):
    session = open_session(TWO, ort)
    binding = session.io_binding()
    binding.bind_cpu_input("x", X)
    for fill in (1, 2):
        value = ort.OrtValue.ortvalue_from_numpy(np.full_like(X, fill))
        assert (value.tensor_size_in_bytes(), value.is_sparse_tensor()) == (X.nbytes, False)
        binding.bind_ortvalue_output("neg", value)
        assert [output.data_ptr() for output in binding.get_outputs()] == [value.data_ptr()]
        session.run_with_iobinding(binding)
        assert_array_equal(binding.copy_outputs_to_cpu(), [-X])


def test_an_output_with_no_buffer_needs_a_run():
    binding = open_session(TWO).io_binding()
    binding.bind_output("neg")
    with pytest.raises(tenon.InvalidArgumentError, match="'neg' has not been computed"):
        binding.get_outputs()


def test_binds_values_on_a_device():
    runtime = tenon.Runtime()
    if "vulkan" not in runtime.backends() or runtime.why_unavailable("vulkan"):
        pytest.skip("needs Vulkan")
    for threads in (0, 1):  # the second has a runtime of its own, which the values are not from
        session = open_session(TWO, tenon, with_threads(threads), ["VulkanExecutionProvider"])
        assert session.get_providers() == ["VulkanExecutionProvider", *CPU]
        target = tenon.OrtValue.ortvalue_from_shape_and_type([2, 3], np.float32, "vulkan")
        binding = session.io_binding()
        binding.bind_ortvalue_input("x", tenon.OrtValue.ortvalue_from_numpy(X, "vulkan"))
        binding.bind_ortvalue_output("neg", target)
        session.run_with_iobinding(binding)
        assert_array_equal(target.numpy(), -X)


@pytest.mark.parametrize(
    ("order", "message"),
    [(["cpu", "vulkan"], "uses the CPU"), (["vulkan", "cpu"], "uses its vulkan backend")],
)
def test_cuda_means_the_best_gpu(monkeypatch, order, message):
    monkeypatch.setattr(tenon.Runtime, "default_order", lambda _: order)
    providers = [("CUDAExecutionProvider", {"device_id": 0, "gpu_mem_limit": 1}), *CPU]
    with pytest.warns(UserWarning, match=message) as caught:
        session = open_session(TWO, providers=providers)
    assert caught[0].filename == __file__
    assert_array_equal(session.run(["neg"], {"x": X})[0], -X)


def test_options_reach_the_configuration():
    with pytest.raises(tenon.InvalidArgumentError, match=r"cpu\.isa"):
        open_session(TWO, providers=[("cpu", {"isa": "imagined"})])
    session = open_session(TWO, options=with_threads(3))
    assert session.get_provider_options() == {CPU[0]: {"threads": "3"}}
    with pytest.warns(UserWarning, match="leaves it out"):
        assert open_session(TWO, providers=["ImaginedExecutionProvider"]).get_providers() == CPU
    options = with_threads(1)
    options.add_free_dimension_override_by_name("n", 2)
    options.graph_optimization_level = tenon.GraphOptimizationLevel.ORT_DISABLE_ALL
    copy = pickle.loads(pickle.dumps(open_session(TWO, options=options)))
    assert copy.get_inputs()[0].shape == [2, None]
    assert copy.get_session_options() == options


class LabelledSession(tenon.InferenceSession):
    def __init__(self, label):
        super().__init__(parse_model(TWO).SerializeToString(), providers=CPU)
        self.label = label


def test_a_copy_keeps_a_subclass_and_its_attributes():
    twin = deepcopy(LabelledSession("negator"))  # by pickle's protocol
    assert (type(twin), twin.label) == (LabelledSession, "negator")
    assert_array_equal(twin.run(["neg"], {"x": X})[0], -X)


def test_terminate_ends_a_run_that_has_released_the_gil():
    session = open_session("""g (int64 count, float x) => (float y) {
        y = Loop(count, "", x) <body = b (int64 i, bool go, float a) => (bool on, float n) {
            on = Identity(go) n = Neg(a) }> }""")
    options = tenon.RunOptions()
    threading.Timer(0.05, setattr, (options, "terminate", True)).start()
    for _ in range(2):  # the second is refused before it starts
        with pytest.raises(tenon.CancelledError):
            session.run(None, {"count": 2**62, "x": 1}, options)
    options.terminate = False
    assert session.run(None, {"count": 3, "x": 1}, options) == [-1]


def check_product(session, seed):
    random = np.random.default_rng(seed)
    x, w = (random.random((rows, 256), np.float32) for rows in (1 + seed * 37 % 200, 256))
    assert_allclose(session.run(None, {"x": x, "w": w})[0], x @ w, rtol=1e-4)


def test_threads_share_a_session():
    session = open_session(PRODUCT, options=with_threads(2))
    with ThreadPoolExecutor(8) as callers:
        list(callers.map(check_product, [session] * 100, range(100)))


def test_works_in_a_worker_forked_after_a_run():
    session = open_session(PRODUCT, options=with_threads(2))
    check_product(session, 5)
    worker = multiprocessing.get_context("fork").Process(target=check_product, args=(session, 4))
    worker.daemon = True
    worker.start()
    worker.join(60)
    assert worker.exitcode == 0
