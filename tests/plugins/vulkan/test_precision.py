"""`vulkan.precision = fp16`, in each form that the device and the compiler offer."""

import functools

import numpy as np
import onnx
import pytest

from plugins.cpu import test_products as on_cpu
from plugins.cpu.operator_cases import OPSET, Fixed, Graph, fixed, graph_case, one_node, real, run
from plugins.cpu.test_products import TOLERANCE, attention, conv, weights
from plugins.gpu.backends import VULKAN
from plugins.gpu.test_products import HEAD_SIZES, JOINED_IN_A_NORM, SPLIT_OR_FUSED
from support.onnx_models import make_model, tensor
from tenon_ctypes import Model, Session, TenonError
from testdir import relative_l2

HALF_EPSILON = np.finfo(np.float16).eps


def rounded(array):
    return array.astype(np.float16).astype(np.float32) if array.dtype == np.float32 else array


def with_exact_halves(graph):
    """Rounds all the values, and has a kernel produce the inputs, so that they can be halved."""
    nodes, values = [], {}
    for name, value in graph.values.items():
        if isinstance(value, Fixed):
            values[name] = Fixed(rounded(value.array))
        elif value.dtype == np.float32:
            values[f"{name}_given"] = rounded(value)
            nodes.append(onnx.helper.make_node("LeakyRelu", [f"{name}_given"], [name], alpha=1.0))
        else:
            values[name] = value
    return Graph(nodes + graph.nodes, values, graph.outputs)


@functools.cache
def is_hardware():
    try:
        run_on(VULKAN.create_runtime({"vulkan.device": "gpu"}), one_node("Neg", real(1)))
    except TenonError:
        return False
    return True


def run_on(runtime, graph):
    return Session(Model(graph.serialise(), runtime=runtime)).run(graph.feeds())


def kernels_of(runtime, graph):
    session = Session(Model(graph.serialise(), runtime=runtime))
    return [each.kernel for each in session.profile(graph.feeds())]


@pytest.fixture(scope="module", params=["none", "nv", "khr", "coopmat2", "lanes_nv", "lanes_khr"])
def form(request):
    """How the name of the attention kernel ends."""
    return request.param


@pytest.fixture(scope="module")
def half_runtime(form):
    VULKAN.runtime()
    matrices = form.removeprefix("lanes_")
    runtime = VULKAN.create_runtime(
        {"vulkan.precision": "fp16", "vulkan.matrices": matrices, "vulkan.lanes": form != matrices}
    )
    if form == "none":
        return runtime
    if not is_hardware():
        pytest.skip("a software device has no matrix units")
    graph = with_exact_halves(one_node("Attention", *[real(1, 1, 16, 16) for _ in "qkv"]))
    if f"attention_{form}" not in kernels_of(runtime, graph):
        pytest.skip(f"the device or shaderc lacks the form '{form}'")
    return runtime


@pytest.mark.parametrize(
    "graph",
    [
        *on_cpu.MATRICES[::3],
        *on_cpu.CONVOLUTIONS[::3],
        *SPLIT_OR_FUSED,
        *JOINED_IN_A_NORM,
        conv((2, 24, 9, 9), (40, 24, 3, 3), strides=[2, 2]),
        conv((2, 12, 9, 9), (20, 12, 3, 3)),
    ],
)
def test_sums_of_exact_terms_are_as_good_as_float32(graph, half_runtime):
    graph = with_exact_halves(graph)
    assert relative_l2(run_on(half_runtime, graph)["y0"], run(graph)["y0"]) < TOLERANCE


def with_weights(name, text, **values):
    return graph_case(name, text, outputs=["y0"], **values)


@pytest.mark.parametrize(
    "graph",
    [
        with_weights("one row", "y0 = MatMul(x, w)", x=real(1, 128), w=weights(128, 1)),
        with_weights("a vector", "y0 = MatMul(x, w)", x=real(3, 5, 128), w=weights(128)),
        with_weights("odd columns", "y0 = MatMul(x, w)", x=real(2, 35, 384), w=weights(1, 384, 71)),
        with_weights("split", "y0 = MatMul(x, w)", x=real(3, 8192), w=weights(8192, 36)),
        with_weights(
            "transposed and scaled",
            "y0 = Gemm<transB=1, alpha=0.5, beta=2.0>(x, w, c)",
            x=real(70, 256),
            w=weights(100, 256),
            c=weights(70, 1),
        ),
        with_weights(
            "an epilogue",
            "m = MatMul(x, w); s = Add(m, b); t = Add(s, r); y0 = Relu(t)",
            x=real(130, 128),
            w=weights(128, 260),
            b=weights(260),
            r=real(130, 260),
        ),
        with_weights(
            "padded windows",
            "y0 = Conv<pads=[1,1,1,1], strides=[2,2]>(x, w, b)",
            x=real(2, 128, 9, 11),
            w=weights(40, 128, 3, 3),
            b=weights(40),
        ),
        with_weights(
            "transposed windows",
            "y0 = ConvTranspose<strides=[2,2]>(x, w)",
            x=real(1, 32, 5, 6),
            w=weights(32, 10, 2, 2),
        ),
    ],
)
def test_packed_weights(graph, form, half_runtime):
    graph = with_exact_halves(graph)
    assert relative_l2(run_on(half_runtime, graph)["y0"], run(graph)["y0"]) < TOLERANCE
    is_packed = any("packed" in kernel for kernel in kernels_of(half_runtime, graph))
    assert is_packed == form.startswith("lanes")


@pytest.mark.parametrize(("depth", "columns"), [(64, 52), (384, 37), (768, 520), (1536, 768)])
def test_packed_weights_serve_every_size(depth, columns, half_runtime):
    nodes = [onnx.parser.parse_node(line) for line in ["l = Relu(a)", "y = MatMul(l, w)"]]
    w = rounded(real(depth, columns))
    inputs, outputs = [tensor("a", ["rows", depth])], [tensor("y", ["rows", columns])]
    model = make_model(nodes, inputs, outputs, {"w": w}, OPSET)
    session = Session(Model(model.SerializeToString(), runtime=half_runtime))
    large = [250, 500, 1001, 2100, 4100, 6300, 20000] if is_hardware() else []
    for rows in [1, 17, 131, *large]:
        a = rounded(abs(real(rows, depth)))
        assert relative_l2(session.run({"a": a})["y"], a.astype(float) @ w) < TOLERANCE


def test_terms_are_rounded(half_runtime):
    graph = one_node("MatMul", np.ones((1, 1), np.float32), fixed([[1 + 2**-12]]))
    assert run_on(half_runtime, graph)["y0"] == 1


def test_one_program_serves_every_size(half_runtime):
    nodes = ["l = Relu(a)", "r = Relu(b)", "m = MatMul(l, r)", "y = Add(m, c)"]
    inputs = [tensor("a", ["n", "rows", 520]), tensor("b", ["n", 520, 264]), tensor("c", [264])]
    outputs = [tensor("y", ["n", "rows", 264])]
    model = make_model([onnx.parser.parse_node(line) for line in nodes], inputs, outputs, {}, OPSET)
    session = Session(Model(model.SerializeToString(), runtime=half_runtime))
    large = [(2, 1500), (3, 4100), (1, 40000)] if is_hardware() else []
    for batches, rows in [(1, 1), (2, 17), (1, 131), *large]:
        a, b = (rounded(abs(real(batches, *shape))) for shape in [(rows, 520), (520, 264)])
        feeds = {"a": a, "b": b, "c": real(264)}
        assert relative_l2(session.run(feeds)["y"], a.astype(float) @ b + feeds["c"]) < TOLERANCE


@pytest.mark.parametrize(
    "graph",
    [
        *on_cpu.ATTENTION[::3],
        *HEAD_SIZES,
        *attention(70, 129, features=(64, 64)),
        *attention(197, 64, features=(32, 16)),
        *attention(5, 3, features=(16, 80)),
        *attention(33, 70, features=(128, 128)),
    ],
)
def test_attention(graph, half_runtime):
    """Matrix units also round the softmax's weights."""
    graph = with_exact_halves(graph)
    assert relative_l2(run_on(half_runtime, graph)["y0"], run(graph)["y0"]) < HALF_EPSILON


@pytest.mark.parametrize("is_causal", [0, 1])
def test_attention_serves_every_size(is_causal, half_runtime):
    """The more heads there are, the fewer subgroups share out the keys."""
    for heads in [1, 8, 20] if is_hardware() else [1]:
        inputs = [real(2, heads, 150, 32) for _ in "qkv"]
        graph = with_exact_halves(one_node("Attention", *inputs, is_causal=is_causal))
        assert relative_l2(run_on(half_runtime, graph)["y0"], run(graph)["y0"]) < HALF_EPSILON


def between_products(name, text, **values):
    """`text` turns `h`, which is halved, into `g`, which is to be."""
    whole = f"h = MatMul(x, v); {text}; m = MatMul(g, w); y0 = Add(m, h)"
    terms = {"x": real(2, 16, 16, 24), "v": weights(24, 16), "w": weights(16, 16)}
    return graph_case(name, whole, outputs=["y0"], **terms, **values)


CHAINS = [
    between_products("view", "g = Transpose<perm=[0,3,2,1]>(h)"),
    between_products("reader of float32", "s = Softmax(h); n = MatMul(h, w); g = Add(s, n)"),
    between_products("elementwise", "t = Transpose<perm=[0,2,1,3]>(h); g = Mul(t, h)"),
    between_products("norm", "g = LayerNormalization(h, s, b)", s=weights(16), b=weights(16)),
    between_products("norm of planes", "g = InstanceNormalization(h, s, s)", s=weights(16)),
    between_products("pool", "g = MaxPool<kernel_shape=[3,3], pads=[1,1,1,1]>(h)"),
    between_products(
        "depthwise", "g = Conv<group=16, pads=[1,1,1,1]>(h, f)", f=weights(16, 1, 3, 3)
    ),
    between_products(
        "split and concat",
        "a, b = Split<axis=3>(h, sizes); g = Concat<axis=3>(b, e, a)",
        sizes=fixed([3, 13]),
        e=real(2, 16, 16, 0),
    ),
    between_products(
        "concat of both forms",
        "a = Slice(h, start, end, axis); g = Concat<axis=3>(e, a)",
        start=fixed([1]),
        end=fixed([12]),
        axis=fixed([3]),
        e=real(2, 16, 16, 5),
    ),
    graph_case(
        "partial sums of packed weights",
        "r = Relu(x); h = MatMul(r, v); y0 = MatMul(h, w)",
        outputs=["y0"],
        x=real(2, 8192),
        v=weights(8192, 128),
        w=weights(128, 8),
    ),
    graph_case(
        "partial sums",
        "h = MatMul(x, v); y0 = MatMul(h, w)",
        outputs=["y0"],
        x=real(2, 9000),
        v=weights(9000, 8),
        w=weights(8, 8),
    ),
]


@pytest.mark.parametrize("graph", CHAINS)
def test_halves_pass_between_kernels(graph, half_runtime):
    assert relative_l2(run_on(half_runtime, graph)["y0"], run(graph)["y0"]) < HALF_EPSILON


def test_a_residual_stream_keeps_its_range(half_runtime):
    text = ["r = Add(x, x)", "n = RMSNormalization(r, s)", "m = MatMul(n, w)", "y0 = Add(m, r)"]
    values = {"x": real(5, 16, scale=1e6), "s": weights(16), "w": weights(16, 16)}
    graph = Graph([onnx.parser.parse_node(line) for line in text], values, ["y0"])
    assert relative_l2(run_on(half_runtime, graph)["y0"], run(graph)["y0"]) < TOLERANCE


def beside_a_product(name, text, **values):
    """`text` makes `y0` from `h`, and `g` for a product."""
    whole = f"h = Add(x, x); {text}; y1 = MatMul(g, w)"
    terms = {"x": real(4, 16, scale=1e6), "w": weights(8, 8)}
    return graph_case(name, whole, outputs=["y0", "y1"], **terms, **values)


@pytest.mark.parametrize(
    "graph",
    [
        beside_a_product("an output", "g, y0 = Split<axis=1, num_outputs=2>(h)"),
        beside_a_product("an inner tensor", "g, b = Split<axis=1, num_outputs=2>(h); y0 = Neg(b)"),
        beside_a_product(
            "an output with the same elements",
            "g = Reshape(h, shape); t = Transpose(h); y0 = Unsqueeze(t, axes)",
            shape=fixed([8, 8]),
            axes=fixed([0]),
        ),
    ],
)
def test_a_view_that_no_product_reads_is_not_rounded(graph, half_runtime):
    np.testing.assert_array_equal(run_on(half_runtime, graph)["y0"], run(graph)["y0"])


def test_sums_pass_unrounded_between_the_pieces_of_a_weight(driver):
    """The sum rises far beyond float16's range, and comes back."""
    terms = np.repeat([1000, -1000], 64)[:, None] * np.ones(64)
    terms[-1] += 1
    [graph] = graph_case(
        "",
        "h = MatMul(x, v); y0 = MatMul(h, w)",
        outputs=["y0"],
        x=np.full((2, 128), 8, np.float32),
        v=fixed(terms),
        w=fixed(np.eye(64)),
    ).values
    driver.set(range=16 << 10)
    result = run_on(VULKAN.create_runtime({"vulkan.precision": "fp16"}), graph)["y0"]
    np.testing.assert_array_equal(result, np.full((2, 64), 8))


def test_a_missing_compiler_is_named():
    VULKAN.runtime()
    runtime = VULKAN.create_runtime({"vulkan.shaderc": "libnone.so"})
    with pytest.raises(TenonError, match=r"cannot load shaderc from 'libnone\.so'"):
        run_on(runtime, one_node("Neg", real(1)))
