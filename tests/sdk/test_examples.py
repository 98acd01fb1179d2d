"""The SDK's examples, built against the installed tree."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

from plugins.gpu.backends import VULKAN
from support.onnx_models import make_model, onnxruntime_outputs, parse_model, tensor, write_test_dir
from support.paths import ROOT
from tenon_ctypes import Model, Runtime, Session
from testdir import dev_cache

DEMO = ROOT / "tools/demo/shapes.onnx"
RANDOM = np.random.default_rng(1)


@pytest.fixture
def on(installed, examples):
    """Runs the installed command with the example backends."""

    def run(backends, *arguments):
        plugins = examples / "plugins"
        return installed.tenon(*arguments, "--plugin-dir", plugins, "--backend", backends)

    return run


@pytest.mark.parametrize("program", ["app_c", "app_cpp"])
def test_an_application_agrees_with_a_peer(installed, examples, program):
    model = onnx.load(DEMO)
    (port,) = model.graph.input
    shape = [dim.dim_value or 1 for dim in port.type.tensor_type.shape.dim]
    ramp = (np.arange(np.prod(shape)) % 10 / 10).astype(np.float32).reshape(shape)
    (expected,) = onnxruntime_outputs(model, {port.name: ramp}).values()
    printed = np.array(installed.run(examples / program, DEMO).stdout.split(), float)
    np.testing.assert_allclose(printed, expected.ravel(), rtol=1e-3, atol=1e-5)
    assert "missing.onnx" in installed.run(examples / program, "missing.onnx", status=1).stderr


def test_frames_go_from_image_to_image_with_no_transfer(installed, examples, tmp_path):
    VULKAN.runtime()
    if not (examples / "app_vulkan").exists():
        pytest.skip("needs the Vulkan loader's development files")
    dilate = parse_model("""g (uint8[1, 48, 64, 4] frame) => (uint8[1, 48, 64, 4] result) {
        floats = Cast<to = 1>(frame)
        planes = Transpose<perm = [0, 3, 1, 2]>(floats)
        brightest = MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1]>(planes)
        pixels = Transpose<perm = [0, 2, 3, 1]>(brightest)
        result = Cast<to = 2>(pixels) }""")
    onnx.save(dilate, tmp_path / "dilate.onnx")
    printed = installed.run(examples / "app_vulkan", tmp_path / "dilate.onnx", "--validate").stdout
    *rows, last_line = printed.splitlines()
    assert (len(rows), last_line) == (3, "0 transfers")
    for step, row in enumerate(rows, 1):
        frame = (np.arange(48 * 64 * 4) * step % 251).astype(np.uint8).reshape(1, 48, 64, 4)
        expected = onnxruntime_outputs(dilate, {"frame": frame})["result"][0, 0]
        np.testing.assert_array_equal(np.array(row.split(), np.uint8), expected.ravel())


@pytest.mark.parametrize("backend", ["plain_c", "half_npu", "primitives"])
def test_a_backend_passes_the_kit(installed, examples, backend):
    report = installed.tenon("conform", examples / "plugins" / f"tenon_{backend}.so").stdout
    assert re.search(r"^[1-9]\d* passed, 0 failed$", report, re.MULTILINE)


def test_the_manual_lists_the_primitives_that_the_example_implements():
    source = (ROOT / "sdk/examples/backend_primitives/backend.cpp").read_text()
    manual = (ROOT / "docs/writing-plugins.md").read_text()
    manual = manual.partition("### The primitive operators")[2].partition("\n#")[0]
    table = "".join(line for line in manual.splitlines() if line.startswith("|"))
    listed = set(re.findall(r"`(\w+)`", table))
    assert listed == set(re.findall(r'add\("(\w+)"', source))
    assert f"these {len(listed)}." in manual


def test_primitives_run_a_classifier(on):
    picture = ROOT / "tools/demo/sample.png"
    results = [
        json.loads(on(backend, "run", DEMO, "-i", picture, "--top", 1, "--json", "--strict").stdout)
        for backend in ("primitives", "reference")
    ]
    actual, expected = (result["outputs"][0]["top"][0][0] for result in results)
    assert actual == expected | {"score": pytest.approx(expected["score"], rel=1e-4)}


def test_primitives_run_a_transformer_block(on, tmp_path):
    text = """g (float[b, t, 8] x, bool[t, t] mask, float[8] gain, float[8, 8] w)
        => (float[b, t, 8] y) {
        normal = LayerNormalization(x, gain, gain)
        mixed = Attention<q_num_heads = 2, kv_num_heads = 2>(normal, x, normal, mask)
        hidden = MatMul(mixed, w)
        active = Gelu(hidden)
        gated = Sigmoid(active)
        y = Softmax(gated) }"""
    inputs = {
        name: RANDOM.standard_normal(shape, np.float32)
        for name, shape in {"x": (2, 5, 8), "gain": 8, "w": (8, 8)}.items()
    }
    calls = [inputs | {"mask": np.tri(5, dtype=bool)}]
    on("primitives", "check", write_test_dir(tmp_path, parse_model(text, 23), calls), "--strict")


@pytest.mark.full
@pytest.mark.parametrize("model", ["resnet18", "minilm_l6"])
def test_primitives_run_suite_models(on, model):
    on("primitives", "check", dev_cache() / "suite" / model, "--strict", "--l2", "1e-3")


def test_fixed_shapes_compile_once_each_and_stay_in_the_cache(on, tmp_path):
    def compiles_and_reuses(first_weight):
        model = parse_model(f"""g (float[n, 2] x) => (float[n, 2] y)
            <float[2, 2] w = {{{first_weight}, 2, 3, 4}}> {{ p = MatMul(x, w) y = Relu(p) }}""")
        calls = [{"x": np.full((rows, 2), rows, np.float32)} for rows in (1, 3, 1, 3)]
        case = write_test_dir(tmp_path / f"case{first_weight}", model, calls)
        settings = ["--set", f"runtime.cache_dir={tmp_path / 'cache'}", "--strict", "--verbose"]
        log = on("half_npu", "check", case, *settings).stderr
        return log.count("compiled a partition"), log.count("reused a compiled")

    assert compiles_and_reuses(1) == (2, 0)
    assert compiles_and_reuses(1) == (0, 2)
    assert compiles_and_reuses(5) == (2, 0)


def test_a_session_keeps_a_program_that_others_have_pushed_out(examples):
    proto = parse_model("""g (float[n, 2] x) => (float[n, 2] y)
        <float[2, 2] w = {1, 2, 3, 4}> { y = MatMul(x, w) }""")
    settings = {"runtime.backends": "half_npu", "runtime.shape_cache": "1"}
    model = Model(proto.SerializeToString(), runtime=Runtime(settings, [examples / "plugins"]))
    assert [node.backend for node in model.placement()] == ["half_npu"]

    def serve(first):
        session = Session(model)
        for rows in [first, first, first + 1, first + 1] * 10:
            y = session.run({"x": np.full((rows, 2), rows, np.float32)})["y"]
            np.testing.assert_array_equal(y, [[4 * rows, 6 * rows]] * rows)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(serve, range(1, 5)))


def steps_on_npu(on, case):
    plan = json.loads(on("half_npu", "inspect", case, "--json").stdout)["plan"]
    steps = [step for stage in plan["stages"] for step in stage["steps"]]
    return [[n["op"] for n in s["nodes"]] for s in steps if s.get("backend") == "half_npu"]


def test_chained_products_may_share_their_conversions(on, tmp_path):
    model = parse_model("""g (uint8[n, 2] x) => (uint8[n, 2] y, uint8[n, 2] z)
        <float scale = {0.25}, uint8 zero = {100}, uint8[2, 2] stored = {104, 96, 108, 100}> {
        w = DequantizeLinear(stored, scale, zero)
        real = DequantizeLinear(x, scale, zero)
        first = MatMul(real, w)
        y = QuantizeLinear(first, scale, zero)
        again = DequantizeLinear(y, scale, zero)
        second = MatMul(again, w)
        z = QuantizeLinear(second, scale, zero) }""")
    calls = [{"x": RANDOM.integers(80, 120, (rows, 2), np.uint8)} for rows in (3, 5)]
    case = write_test_dir(tmp_path, model, calls)
    on("half_npu", "check", case, "--strict")
    (ops,) = steps_on_npu(on, case)
    assert ops == ["DequantizeLinear", "DequantizeLinear", "MatMul", "QuantizeLinear"] * 2


def test_fixed_shapes_follow_a_loop_that_grows(on, tmp_path):
    model = parse_model("""g (float[n, 2] x, int64 trips) => (float[m, 2] y)
        <float[2, 2] w = {1, -1, 0, 1}> {
        y = Loop(trips, "", x) <body = body (int64 i, bool go, float[a, 2] rows)
            => (bool again, float[b, 2] more) {
            again = Identity(go)
            product = MatMul(rows, w)
            more = Concat<axis = 0>(rows, product) }> }""")
    calls = [{"x": np.float32([[1, 2]]), "trips": np.array(trips)} for trips in (3, 4)]
    case = write_test_dir(tmp_path / "case", model, calls)
    cache = f"runtime.cache_dir={tmp_path / 'cache'}"
    log = on("half_npu", "check", case, "--set", cache, "--verbose").stderr
    assert log.count("compiled a partition") == 4


def test_a_quantised_product_reaches_its_backend_whole(on, tmp_path):
    """`real` has a second reader, and the other factor comes later, from another backend."""
    node = onnx.helper.make_node
    nodes = [
        node("DequantizeLinear", ["x", "scale", "zero"], ["real"]),
        node("Tanh", ["real"], ["other"]),
        node("QuantizeLinear", ["other", "scale", "zero"], ["w"]),
        node("DequantizeLinear", ["w", "scale", "zero"], ["factor"]),
        node("MatMul", ["real", "factor"], ["product"]),
        node("QuantizeLinear", ["product", "coarse", "zero"], ["y"]),
    ]
    weights = {"scale": np.float32(1 / 64), "coarse": np.float32(1 / 16), "zero": np.uint8(120)}
    ports = [tensor(name, ["n", "n"], np.uint8) for name in "xy"]
    model = make_model(nodes, ports[:1], ports[1:], weights)
    calls = [{"x": RANDOM.integers(0, 256, (size, size), np.uint8)} for size in (4, 7)]
    case = write_test_dir(tmp_path, model, calls)
    on("half_npu", "check", case)
    (ops,) = steps_on_npu(on, case)
    assert ops == ["DequantizeLinear", "DequantizeLinear", "MatMul", "QuantizeLinear"]


def test_the_webnn_example_runs_both_ways(installed, examples):
    assert installed.run(examples / "webnn_cpp").stdout == "on cpu: once 4, twice 16\n"
