"""Quantisation and integer products on the cpu backend, in every instruction set.

All are exact. So that groups are too, their scales are powers of two: the reference backend then
does not round either.
"""

import contextlib
import functools

import numpy as np
import onnx
import pytest

from plugins.cpu.operator_cases import Graph, fixed, one_node, real, run, usable_isas, whole
from tenon_ctypes import Model, Session, TenonError

U8, I8 = BYTES = [np.uint8, np.int8]
EXTENDED_ISAS = ["avx512_vnni", "amx", "avx512_bf16_emulated", "amx_emulated"]


@functools.cache
def available_isas():
    available = list(usable_isas())
    for isa in EXTENDED_ISAS if "avx512" in available else []:
        with contextlib.suppress(TenonError):
            run(one_node("Neg", np.ones(1, np.float32)), isa=isa)
            available.append(isa)
    return available


def kernels_of(graph, options=None):
    settings = {"runtime.backends": "cpu", "runtime.fallback": False} | (options or {})
    timings = Session(Model(graph.serialise(), settings)).profile(graph.feeds())
    return [timing.kernel for timing in timings if timing.kernel not in ("copy", "transpose")]


def check(graph, kernels=None, atol=0.0):
    expected = run(graph, "reference")
    results = {isa: run(graph, isa=isa) for isa in available_isas()}
    results["strided"] = run(graph.after_views())
    results["one thread"] = run(graph, threads=1)
    results["five threads"] = run(graph, threads=5)
    for variant, actual in results.items():
        for name, wanted in expected.items():
            assert actual[name].dtype == wanted.dtype
            got, wanted = actual[name].astype(np.float64), wanted.astype(np.float64)
            np.testing.assert_allclose(got, wanted, 0, atol, err_msg=variant, strict=True)
    if kernels is not None:
        assert kernels_of(graph) == kernels


def codes(dtype, *shape):
    return whole(*shape, low=np.iinfo(dtype).min, high=np.iinfo(dtype).max, dtype=dtype)


def trained(*shape):
    """Like trained weights: a few pairs of them overflow the 16-bit sums of x86's byte product."""
    return np.clip(real(*shape, scale=29).round(), -128, 127).astype(I8)


def powers(*shape, near):
    return np.exp2(whole(*shape, low=near - 1, high=near + 1)).astype(np.float32)


def product(a, b, *zero_points):
    return one_node("MatMulInteger", a, fixed(b), *zero_points)


def one_large_pair(first, second):
    weights = np.ones((64, 40), I8)
    weights[6:8, 33] = first, second
    return product(np.full((7, 64), 255, U8), weights)


PRODUCTS = {
    **{
        f"{a.__name__} by {b.__name__}": product(
            codes(a, 2, 13, 37), codes(b, 37, 70), codes(a), fixed(codes(b, 70))
        )
        for a in BYTES
        for b in BYTES
    },
    **{f"no zero points, {t.__name__}": product(codes(t, 5, 8), codes(t, 8, 64)) for t in BYTES},
    "a vector": product(codes(U8, 9), codes(I8, 9, 3), None, codes(I8)),
    "a zero point for each row": product(codes(U8, 2, 7, 9), codes(I8, 9, 3), codes(U8, 7)),
    "zero points on both sides": product(
        codes(I8, 2, 40, 90), codes(U8, 90, 70), codes(I8, 2, 40, 1), codes(U8, 70)
    ),
    "no depth": product(codes(U8, 3, 0), codes(I8, 0, 5)),
    "dense large weights": product(codes(U8, 150, 384), codes(I8, 384, 200), codes(U8)),
    "many rows": product(codes(U8, 401, 130), trained(130, 97), codes(U8)),
    **{
        f"{rows} by {columns}": product(codes(U8, rows, 67), trained(67, columns), codes(U8))
        for rows, columns in [(1, 1), (5, 17), (16, 32), (17, 48), (33, 65), (47, 130)]
    },
    "all the lowest": product(np.full((7, 999), 255, U8), np.full((999, 35), -128, I8)),
    "all the highest": product(np.full((7, 999), 127, I8), np.full((999, 35), 255, U8)),
    **{
        f"one pair of {pair}": one_large_pair(*pair)
        for pair in [(64, 64), (64, 65), (-64, -64), (-128, -1), (-128, -128), (127, -128)]
    },
}


@pytest.mark.parametrize("name", PRODUCTS)
def test_product(name):
    check(PRODUCTS[name], ["integer_gemm"])


def test_product_with_no_columns():
    check(product(codes(U8, 3, 4), codes(I8, 4, 0)))


# The sizes of the input and of the weights, and the attributes.
WINDOWS = {
    "pointwise": ((2, 70, 9, 8), (80, 70, 1, 1), {}),
    "strided pointwise": ((1, 64, 9, 9), (40, 64, 1, 1), {"strides": [2, 2]}),
    "padded": ((2, 20, 7, 6), (66, 20, 3, 3), {"pads": [1, 1, 1, 1]}),
    "first layer": ((1, 3, 23, 21), (32, 3, 7, 7), {"pads": [3, 2, 1, 3], "strides": [2, 2]}),
    "dilated": ((1, 9, 11, 12), (5, 9, 3, 2), {"dilations": [2, 3], "auto_pad": "SAME_UPPER"}),
    "mostly padding": ((1, 4, 1, 2), (3, 4, 2, 2), {"pads": [3, 4, 3, 4]}),
    "signal": ((2, 6, 50), (20, 6, 5), {"pads": [2, 1], "strides": [3]}),
    "wide groups": ((1, 24, 6, 6), (140, 12, 3, 3), {"group": 2, "pads": [1, 1, 1, 1]}),
    "narrow groups": ((2, 24, 6, 5), (18, 4, 3, 3), {"group": 6, "pads": [1, 0, 1, 0]}),
    "multiplier": ((1, 10, 5, 5), (20, 1, 3, 3), {"group": 10}),
    "long depthwise": ((1, 3, 310), (3, 1, 300), {"group": 3}),
}
DEPTHWISE_WINDOWS = {
    "depthwise": ((2, 70, 9, 37), (70, 1, 3, 3), {"group": 70, "pads": [1, 1, 1, 1]}),
    "strided depthwise": (
        (1, 20, 11, 75),
        (20, 1, 5, 5),
        {"group": 20, "pads": [2, 2, 1, 1], "strides": [2, 2]},
    ),
    "dilated depthwise": (
        (1, 5, 6, 4),
        (5, 1, 2, 3),
        {"group": 5, "pads": [4, 40, 4, 40], "dilations": [3, 2]},
    ),
    "depthwise signal": ((2, 17, 100), (17, 1, 4), {"group": 17, "strides": [3]}),
}
ALL_WINDOWS = WINDOWS | DEPTHWISE_WINDOWS


def kernel_for(window):
    return "integer_conv" if window in WINDOWS else "integer_depthwise"


@pytest.mark.parametrize("window", ALL_WINDOWS)
def test_conv_integer(window):
    x, w, attributes = ALL_WINDOWS[window]
    inputs = codes(I8, *x), fixed(codes(U8, *w)), codes(I8), fixed(codes(U8, w[0]))
    check(one_node("ConvInteger", *inputs, **attributes), [kernel_for(window)])


def filters(x, w, *zero_points, pads=(1, 1, 1, 1)):
    return one_node("ConvInteger", x, fixed(w), *zero_points, pads=pads)


def alike(x, w, inputs, *zero_points):
    """All the products of a sum are equal, which makes it as large as the weights allow."""
    weights = np.full((32, inputs, 3, 3), w, U8 if w > 127 else I8)
    return filters(np.full((1, inputs, 20, 20), x, U8), weights, *zero_points)


def chequered(*shape):
    return np.indices(shape).sum(axis=0) % 2 * 255


# Each with the tile that it gets without VNNI.
WINOGRAD_CASES = {
    "odd sizes": (filters(codes(I8, 2, 35, 21, 18), trained(70, 35, 3, 3), codes(I8)), 4),
    "several blocks": (filters(codes(U8, 1, 32, 47, 41), codes(I8, 32, 32, 3, 3), codes(U8)), 4),
    "uneven padding": (
        filters(codes(U8, 1, 33, 30, 17), trained(33, 33, 3, 3), pads=(0, 3, 2, 0)),
        4,
    ),
    "a small image": (filters(codes(U8, 1, 40, 10, 9), trained(130, 40, 3, 3), codes(U8)), 2),
    "large points": (
        filters(chequered(1, 32, 20, 20).astype(U8), (chequered(32, 32, 3, 3) - 128).astype(I8)),
        4,
    ),
    "the largest sums that fit": (alike(255, -128, 114), 4),
    "sums that do not fit": (alike(255, -128, 115), 2),
    "the largest weights that fit": (alike(255, 227, 32), 4),
    "weights that do not fit": (alike(255, 255, 32, None, fixed(27, U8)), 2),
}


@pytest.mark.parametrize("name", WINOGRAD_CASES)
def test_winograd_is_exact(name):
    graph, tile = WINOGRAD_CASES[name]
    check(graph)
    for isa in {"avx2", "avx512"} & set(available_isas()):
        assert kernels_of(graph, {"cpu.isa": isa}) == [f"integer_winograd{tile}"]
        assert kernels_of(graph, {"cpu.isa": isa, "cpu.winograd": False}) == ["integer_conv"]


def parameters(dtype, scale, *shape):
    return fixed(np.float32(scale) * (1 + real(*shape) ** 2)), fixed(codes(dtype, *shape) // 8)


@pytest.mark.parametrize("window", ALL_WINDOWS)
def test_qlinear_conv(window):
    x, w, attributes = ALL_WINDOWS[window]
    graph = one_node(
        "QLinearConv",
        *(codes(U8, *x), *parameters(U8, 0.02)),
        *(fixed(trained(*w)), fixed(0.001 + real(w[0]) ** 2 / 999), fixed(0, I8)),
        *(fixed(0.03), fixed(131, U8), fixed(whole(w[0], low=-9999, high=9999, dtype=np.int32))),
        **attributes,
    )
    check(graph, [kernel_for(window)])


@pytest.mark.parametrize("dtype", BYTES)
def test_qlinear_matmul(dtype):
    graph = one_node(
        "QLinearMatMul",
        *(codes(dtype, 3, 11, 70), *parameters(dtype, 0.02)),
        *(fixed(codes(I8, 70, 75)), *parameters(I8, 0.002, 75)),
        *parameters(dtype, 0.1),
    )
    check(graph, ["integer_gemm"])


class Network:
    """Builds a graph in QDQ form. A quantised tensor is its name, its scale and its zero point."""

    def __init__(self, dtype):
        self.dtype, self.nodes, self.values = dtype, [], {}

    def value(self, array):
        name = f"v{len(self.values)}"
        self.values[name] = array
        return name

    def add(self, op, *inputs, **attributes):
        names = [self.real(each) if isinstance(each, tuple) else each for each in inputs]
        output = f"n{len(self.nodes)}"
        self.nodes.append(onnx.helper.make_node(op, names, [output], **attributes))
        return output

    def real(self, quantised):
        """Exporters share one DequantizeLinear among readers."""
        known = [node for node in self.nodes if tuple(node.input) == quantised]
        return known[0].output[0] if known else self.add("DequantizeLinear", *quantised)

    def parameters(self, scale, zero_point):
        middle = np.iinfo(self.dtype).min + 128
        return self.value(fixed(scale)), self.value(fixed(middle + zero_point, self.dtype))

    def input(self, *shape, scale=2**-5):
        return self.value(codes(self.dtype, *shape)), *self.parameters(scale, 3)

    def quantise(self, name, scale=2**-3, zero_point=-7):
        constants = self.parameters(scale, zero_point)
        return self.add("QuantizeLinear", name, *constants), *constants

    def constant(self, array, scale, axis=0):
        return self.add("DequantizeLinear", *map(self.value, map(fixed, [array, scale])), axis=axis)

    def conv(self, x, *shape, **attributes):
        weights = self.constant(trained(*shape), powers(shape[0], near=-8))
        bias = self.constant(whole(shape[0], low=-999, high=999, dtype=np.int32), 2**-10)
        return self.add("Conv", x, weights, bias, **attributes)

    def graph(self, *outputs):
        names = [each[0] if isinstance(each, tuple) else each for each in outputs]
        return Graph(self.nodes, self.values, names)


@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize("window", ALL_WINDOWS)
def test_conv_group(window, dtype):
    x, w, attributes = ALL_WINDOWS[window]
    net = Network(dtype)
    y = net.quantise(net.add("Relu", net.conv(net.input(*x), *w, **attributes)))
    check(net.graph(y), [kernel_for(window)])


@pytest.mark.parametrize("dtype", BYTES)
def test_residual_network_stays_in_bytes(dtype):
    net = Network(dtype)
    x = net.quantise(net.value(real(2, 3, 14, 13)), 2**-5)
    x = net.quantise(net.conv(x, 24, 3, 3, 3))
    pooled = net.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1])
    x = net.quantise(pooled)
    shortcut = net.quantise(net.conv(x, 72, 24, 1, 1), 2**-4, 20)
    x = net.quantise(net.conv(x, 72, 24, 3, 3, pads=[1, 1, 1, 1]))
    x = net.quantise(net.add("Relu", net.add("Add", x, shortcut)), 2**-2, -100)
    inner = net.quantise(net.conv(x, 72, 1, 3, 3, group=72, pads=[1, 1, 1, 1]))
    x = net.quantise(net.add("Add", x, net.quantise(net.conv(inner, 72, 72, 1, 1))))
    x = net.quantise(net.add("Add", net.quantise(net.conv(x, 72, 72, 1, 1)), x), 2**-1)
    convs = ["integer_conv"] * 2
    kernels = ["elementwise", "integer_conv", "byte_max_pool", *convs, "integer_depthwise", *convs]
    check(net.graph(x), kernels)


def test_residual_after_winograd():
    net = Network(I8)
    x = net.input(1, 40, 19, 22)
    y = net.quantise(net.conv(x, 40, 40, 3, 3, pads=[1, 1, 1, 1]))
    check(net.graph(net.quantise(net.add("Add", y, x))))


def test_a_value_with_another_reader_is_kept():
    net = Network(U8)
    x = net.input(1, 8, 5, 5)
    y = net.quantise(net.conv(x, 8, 8, 1, 1))
    check(net.graph(y, net.quantise(net.add("Add", x, y))), ["integer_conv", "byte_add"])


def test_bytes_read_with_other_parameters_than_they_were_written_with():
    net = Network(I8)
    x = net.input(1, 8, 5, 5)
    outputs = []
    for scale, zero_point in [(2**-4, -7), (2**-3, 9)]:
        y = net.quantise(net.conv(x, 8, 8, 1, 1))[0], *net.parameters(scale, zero_point)
        outputs.append(net.quantise(net.add("Add", x, y)))
    outputs.append(net.quantise(net.add("MaxPool", x, kernel_shape=[2, 2])))
    check(net.graph(*outputs))


@pytest.mark.parametrize("activation", ["Sigmoid", "HardSwish", "LeakyRelu"])
def test_activation_before_quantising(activation):
    net = Network(U8)
    x = net.input(1, 70, 7, 7, scale=0.013)
    y = net.quantise(net.add(activation, net.conv(x, 70, 70, 1, 1)), 0.021)
    check(net.graph(net.quantise(net.add("Add", y, x), 0.05)), ["integer_conv"], atol=1)


def test_groups_with_real_results():
    net = Network(I8)
    x = net.input(1, 20, 6, 6)
    y = net.add("Add", net.conv(x, 70, 20, 3, 3), net.value(real(1, 70, 4, 4)))
    check(net.graph(net.add("Relu", y)), ["integer_conv"])


@pytest.mark.parametrize("transposed", [0, 1])
def test_gemm_group(transposed):
    net = Network(U8)
    weights = trained(70, 90).T.copy() if transposed else trained(70, 90)
    b = net.constant(weights, powers(90, near=-8), axis=1 - transposed)
    c = net.value(fixed(whole(90, dtype=np.float32)))
    y = net.add("Gemm", net.input(9, 70), b, c, transB=transposed, alpha=0.5, beta=2.0)
    check(net.graph(net.quantise(y)), ["integer_gemm"])


def test_gemm_group_ignores_its_bias_when_beta_is_zero():
    net = Network(U8)
    b = net.constant(trained(70, 3), powers(3, near=-8), axis=1)
    c = net.value(fixed([np.inf, np.nan, 1]))
    check(net.graph(net.add("Gemm", net.input(9, 70), b, c, beta=0.0)), ["integer_gemm"])


@pytest.mark.parametrize("axis", [0, 1])
def test_only_scales_along_the_columns_can_follow_the_sum(axis):
    net = Network(U8)
    weights = net.constant(trained(40, 40), powers(40, near=-8), axis)
    graph = net.graph(net.quantise(net.add("MatMul", net.input(2, 9, 40), weights)))
    check(graph)
    assert ("integer_gemm" in kernels_of(graph)) == (axis == 1)


@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize("other", [(2, 5, 7, 3), (2, 5, 1, 1), (3,)])
@pytest.mark.parametrize("op", ["Add", "Mul"])
def test_pair_group(op, other, dtype):
    net = Network(dtype)
    y = net.add(op, net.input(*other), net.input(2, 5, 7, 3, scale=2**-4))
    check(net.graph(net.quantise(y, 2**-4)), [f"byte_{op.lower()}"])


@pytest.mark.parametrize(("scale", "result_scale"), [(0.3, 1e-5), (0.3, 1e-7), (1e30, 1e-30)])
@pytest.mark.parametrize(("op", "other_scale"), [("Add", 1e-7), ("Mul", 0.1)])
def test_zero_stays_zero_in_much_finer_steps(op, other_scale, scale, result_scale):
    net = Network(U8)
    zeros = net.value(np.full(256, 201, U8)), *net.parameters(scale, 201 - 128)
    y = net.add(op, zeros, net.input(256, scale=other_scale))
    check(net.graph(net.quantise(y, result_scale)))


@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize("shape", [(2, 70, 7, 8), (1, 3, 20)])
def test_max_pool_of_bytes(shape, dtype):
    axes = len(shape) - 2
    window = {"kernel_shape": [3] * axes, "pads": [1] * 2 * axes, "dilations": [2] * axes}
    check(one_node("MaxPool", codes(dtype, *shape), **window), ["byte_max_pool"])


@pytest.mark.parametrize("op", ["MatMulInteger", "ConvInteger"])
@pytest.mark.parametrize("per_channel", [False, True])
def test_dynamic_quantisation_fuses(op, per_channel):
    x, w, channels, y = {
        "MatMulInteger": ((2, 19, 70), (70, 90), (90,), (2, 19, 90)),
        "ConvInteger": ((1, 8, 6, 6), (20, 8, 3, 3), (20, 1, 1), (1, 20, 4, 4)),
    }[op]
    text = f"""q, step, zero = DynamicQuantizeLinear(x); scale = Mul(step, steps);
        sums = {op}(q, w, zero); reals = Cast<to=1>(sums); scaled = Mul(reals, scale);
        biased = Add(bias, scaled); total = Add(biased, residual); y = Gelu(total)"""
    values = {
        "x": real(*x),
        "w": fixed(trained(*w)),
        "steps": fixed(0.003 + real(*channels) ** 2 / 999 if per_channel else 0.003),
        "bias": fixed(real(*channels)),
        "residual": real(*y),
    }
    graph = Graph([onnx.parser.parse_node(line) for line in text.split(";")], values, ["y"])
    kernel = "integer_gemm" if op == "MatMulInteger" else "integer_conv"
    check(graph, ["dynamic_quantise", "elementwise", kernel], atol=1e-5)


TIES = np.concatenate([np.arange(-300, 300) / 2, [1e30, -1e30, np.inf, -np.inf]]).astype(np.float32)

CONVERSIONS = [
    *[one_node("QuantizeLinear", real(3, 77), fixed(0.01), fixed(5, t)) for t in BYTES],
    *[one_node("QuantizeLinear", TIES, fixed(1.0), fixed(5, t)) for t in BYTES],
    one_node("QuantizeLinear", TIES, fixed(-0.5)),
    one_node("QuantizeLinear", real(2, 5, 9), fixed(real(5) ** 2 + 0.01), codes(I8, 5)),
    *[one_node("DequantizeLinear", codes(t, 3, 77), fixed(0.03), fixed(9, t)) for t in BYTES],
    *[one_node("DequantizeLinear", codes(t, 2, 5, 9), real(5), codes(t, 5)) for t in BYTES],
    *[
        one_node("DynamicQuantizeLinear", x, outputs=3)
        for x in [real(2, 50, 384), real(7) ** 2, -(real(37) ** 2), np.zeros(9, np.float32)]
    ],
    one_node("DynamicQuantizeLinear", real(21)),
]


@pytest.mark.parametrize("graph", CONVERSIONS)
def test_conversion(graph):
    check(graph)


def test_a_nan_shows_in_the_dynamic_scale():
    x = real(40000)
    x[777] = np.nan
    for isa in available_isas():
        assert np.isnan(run(one_node("DynamicQuantizeLinear", x, outputs=3), isa=isa)["y1"])


@pytest.mark.parametrize("name", ["zero points on both sides", "a vector"])
def test_ranks_that_only_bind_reveals(name):
    graph = PRODUCTS[name]
    expected = run(graph, "reference")["y0"]
    np.testing.assert_array_equal(run(graph, known_ranks=False)["y0"], expected, strict=True)
