"""How the cpu backend fuses nodes, lays out and reuses memory, and shares its threads."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

from plugins.cpu.operator_cases import Graph, fixed, real, run, usable_isas
from support.onnx_models import make_model, tensor
from tenon_ctypes import Model, Session
from testdir import worst_error

TOLERANCE = 1e-5
STRICT = {"runtime.backends": "cpu", "runtime.fallback": False, "cpu.threads": 2}
LAYOUT_KERNELS = {"copy", "transpose", "pad"}

VALUES = {
    "matrix": real(20, 40),
    "rows": real(20, 40),
    "w": fixed(real(40, 40, scale=0.2)),
    "row": fixed(real(40)),
    "column": fixed(real(20, 1)),
    "low": fixed(-0.5),
    "high": fixed(1.0),
    "image": real(2, 40, 22, 21),
    "images": real(2, 40, 22, 21),
    "pointwise": fixed(real(40, 40, 1, 1, scale=0.2)),
    "square": fixed(real(40, 40, 3, 3, scale=0.1)),
    "depthwise": fixed(real(40, 1, 3, 3)),
    "grouped": fixed(real(48, 4, 3, 3)),
    "deep": real(1, 48, 9, 10),
    "spread": fixed(1 + real(40) ** 2),
    "channels": fixed(real(40, 1, 1)),
    "columns": fixed(real(21)),
    "large": real(2, 8, 75, 70),
    "widen": fixed(real(100, 8, 1, 1)),
    "stem": fixed(real(100, 8, 3, 3)),
    "wide3": fixed(real(100, 1, 3, 3)),
    "wide5": fixed(real(100, 1, 5, 5)),
    "narrow": fixed(real(8, 100, 1, 1)),
    "split": fixed([20, 4, 10]),
    "flat": fixed([2, 40, -1]),
}
PADS = "pads = [1, 1, 1, 1]"
PRODUCERS = {
    "gemm": "p = MatMul(matrix, w)",
    "conv_pointwise": "p = Conv(image, pointwise)",
    "conv_winograd4": f"p = Conv<{PADS}>(image, square)",
    "conv_depthwise": f"p = Conv<{PADS}, group = 40>(image, depthwise)",
    "conv_grouped": f"p = Conv<{PADS}, group = 12>(deep, grouped)",
}
ACTIVATIONS = [
    "Relu(p)",
    "Clip(p, low, high)",
    "LeakyRelu<alpha = 0.2>(p)",
    "Sigmoid(p)",
    "Tanh(p)",
    "Gelu(p)",
    'Gelu<approximate = "tanh">(p)',
    "Swish(p)",
    "HardSigmoid(p)",
    "HardSwish(p)",
]
GEMM = PRODUCERS["gemm"]
CONV = PRODUCERS["conv_pointwise"]


def graph_of(text, outputs="y"):
    nodes = [onnx.parser.parse_node(line) for line in text.split(";")]
    used = {name for node in nodes for name in node.input}
    return Graph(nodes, {name: v for name, v in VALUES.items() if name in used}, outputs.split())


def checked_kernels(graph, settings=None):
    """The kernels that one run uses, once its results have proved right."""
    expected = run(graph, "reference")
    for isa in usable_isas():
        assert worst_error(run(graph, isa=isa), expected) < TOLERANCE, isa
    session = Session(Model(graph.serialise(), STRICT | (settings or {})))
    return [timing.kernel for timing in session.profile(graph.feeds())]


def computing(kernels):
    return [kernel for kernel in kernels if kernel not in LAYOUT_KERNELS]


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("kernel", PRODUCERS)
def test_activations_fuse(kernel, activation):
    graph = graph_of(f"{PRODUCERS[kernel]}; y = {activation}")
    assert computing(checked_kernels(graph)) == [kernel]


@pytest.mark.parametrize("activation", ["Relu(p)", "Swish(p)"])
@pytest.mark.parametrize(
    "norm",
    ["BatchNormalization(image, row, row, row, spread)", "InstanceNormalization(image, row, row)"],
)
def test_activations_fuse_onto_normalisations(norm, activation):
    kernels = checked_kernels(graph_of(f"p = {norm}; y = {activation}"))
    assert computing(kernels)[-1] == "standardise"


@pytest.mark.parametrize(
    ("text", "count"),
    [
        (f"{GEMM}; a = Add(row, p); b = Add(a, rows); y = Gelu(b)", 1),
        (f"{GEMM}; a = Add(p, row); b = Mul(a, row); y = Add(b, high)", 1),
        (f"{CONV}; a = Mul(p, channels); b = Add(images, a); y = Relu(b)", 1),
        (f"{PRODUCERS['conv_winograd4']}; a = Add(p, images); y = Relu(a)", 1),
        (f"{PRODUCERS['conv_depthwise']}; a = Mul(p, channels); y = Add(a, channels)", 1),
        (f"{CONV}; a = HardSwish(p); b = Add(a, high); y = Mul(low, b)", 1),
        # The addend is computed after the product that takes it.
        (f"{GEMM}; q = MatMul(rows, w); y = Add(p, q)", 2),
        # The addend is the product's own input, which it must not overwrite.
        (f"{GEMM}; q = MatMul(p, w); y = Add(q, p)", 2),
        (f"{CONV}; q = Conv<{PADS}>(p, square); y = Add(q, p)", 2),
        # The addend is needed again.
        (f"{GEMM}; q = MatMul(rows, w); a = Add(q, p); b = MatMul(a, w); y = Add(b, p)", 3),
    ],
)
def test_sums_fuse(text, count):
    assert len(computing(checked_kernels(graph_of(text)))) == count


@pytest.mark.parametrize(
    ("text", "outputs"),
    [
        (f"{GEMM}; y = Relu(p)", "y p"),
        (f"{GEMM}; y = Relu(p); z = Neg(p)", "y z"),
        (f"{GEMM}; y = Add(p, p)", "y"),
        (f"{GEMM}; y = Add(p, column)", "y"),
        (f"{GEMM}; a = Relu(p); y = Add(a, rows)", "y"),
        (f"{GEMM}; a = Add(p, rows); y = Mul(a, row)", "y"),
        (f"{CONV}; y = Add(p, columns)", "y"),
        ("p = ConvTranspose<strides = [2, 2]>(image, square); y = Sigmoid(p)", "y"),
        (f"{CONV}; a = HardSwish(p); y = Mul(a, channels)", "y"),
        (f"{PRODUCERS['conv_depthwise']}; y = Add(p, images)", "y"),
    ],
)
def test_what_must_not_fuse(text, outputs):
    assert len(computing(checked_kernels(graph_of(text, outputs)))) > 1


WIDEN = "p = Conv(large, widen); q = Relu(p)"
DEPTHWISE = f"r = Conv<{PADS}, group = 100>(q, wide3)"


@pytest.mark.parametrize(
    ("text", "outputs", "expected"),
    [
        (f"{WIDEN}; {DEPTHWISE}; s = Conv(r, narrow); y = Add(s, large)", "y", ["chain"]),
        (f"{WIDEN}; {DEPTHWISE}; y = Swish(r)", "y", ["chain"]),
        (
            "q = Conv(large, stem);"
            "y = Conv<pads = [2, 1, 0, 2], strides = [2, 2], group = 100>(q, wide5)",
            "y",
            ["chain"],
        ),
        (
            f"{WIDEN}; y = Conv<dilations = [2, 2], strides = [3, 1], group = 100>(q, wide3)",
            "y",
            ["chain"],
        ),
        (f"{WIDEN}; {DEPTHWISE}; y = Conv(r, narrow)", "y q", ["pointwise", "chain"]),
        (f"{WIDEN}; {DEPTHWISE}; y = Conv(r, narrow)", "y r", ["chain", "pointwise"]),
        (
            f"{WIDEN}; {DEPTHWISE}; y = Conv<strides = [2, 2]>(r, narrow)",
            "y",
            ["chain", "pointwise"],
        ),
        (
            f"{CONV}; q = Conv<{PADS}, group = 40>(p, depthwise); y = Conv(q, pointwise)",
            "y",
            ["pointwise", "depthwise", "pointwise"],
        ),
    ],
)
def test_large_depthwise_layers_run_with_their_neighbours(text, outputs, expected):
    kernels = computing(checked_kernels(graph_of(text, outputs)))
    assert kernels == [f"conv_{name}" for name in expected]


def test_channels_stay_last_between_convolutions():
    pool = "q = MaxPool<kernel_shape = [2, 2]>(p)"
    kernels = checked_kernels(graph_of(f"{CONV}; {pool}; r = Neg(q); y = Conv(r, pointwise)"))
    assert kernels[0] == kernels[-1] == "transpose"
    assert computing(kernels) == kernels[1:-1]


@pytest.mark.parametrize(
    "text",
    [
        f"{GEMM}; y = Reshape(p, split)",
        f"{CONV}; a = Reshape(p, flat); b = Transpose<perm = [0, 2, 1]>(a); y = MatMul(b, w)",
    ],
)
def test_views_copy_nothing(text):
    kernels = checked_kernels(graph_of(text))
    assert computing(kernels) == kernels[kernels.index(computing(kernels)[0]) :]


@pytest.mark.parametrize(
    ("text", "outputs"),
    [
        ("y = Reshape(matrix, split)", "y"),
        (f"{GEMM}; y = Reshape(p, split); z = Flatten<axis = 0>(p)", "p y z"),
        (f"{GEMM}; a = Transpose(p); y = Reshape(a, split)", "y a"),
        (f"{CONV}; y = Flatten(p); z = Relu(p)", "y z p"),
        ("a = Transpose(matrix); p = MatMul(a, rows); b = Transpose(p); y = Add(p, b)", "y"),
    ],
)
def test_outputs_may_be_views_of_one_another(text, outputs):
    assert checked_kernels(graph_of(text, outputs))


def test_winograd_can_be_switched_off():
    kernels = checked_kernels(graph_of(PRODUCERS["conv_winograd4"], "p"), {"cpu.winograd": False})
    assert computing(kernels) == ["conv_direct"]


def flexible_model():
    graph = graph_of(
        f"p = Conv<{PADS}>(image, square); q = Conv<{PADS}, group = 40>(p, depthwise);"
        "r = Conv(q, pointwise); s = Add(r, p); t = Transpose<perm = [0, 2, 3, 1]>(s);"
        "u = MatMul(t, w); y = Attention(u, t, t)"
    )
    weights = {name: value.array for name, value in graph.values.items() if name != "image"}
    inputs = [tensor("image", ["n", 40, "h", "w"])]
    return make_model(graph.nodes, inputs, [tensor("y")], weights, opset=24).SerializeToString()


def test_sessions_with_changing_shapes_share_a_model_and_its_threads():
    source = flexible_model()
    sizes = [(1, 9, 30), (2, 1, 1), (0, 4, 4), (1, 25, 7), (1, 9, 30)]
    calls = [{"image": real(n, 40, h, w, scale=0.1)} for n, h, w in sizes]
    reference = Session(Model(source, {"runtime.backends": "reference"}))
    expected = [reference.run(call) for call in calls]
    model = Model(source, STRICT)

    def worst_of_many_runs(_):
        session = Session(model)
        pairs = list(zip(calls, expected, strict=True)) * 10
        return np.max([worst_error(session.run(call), wanted) for call, wanted in pairs])

    with ThreadPoolExecutor(3) as threads:
        assert max(threads.map(worst_of_many_runs, range(3))) < TOLERANCE
