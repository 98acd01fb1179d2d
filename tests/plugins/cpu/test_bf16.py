"""Products in bfloat16, on the processor's instructions where it has them and on their models.

Operands are cut into squares of 32, and a matrix register holds 16 rows.
"""

import functools

import numpy as np
import pytest

from plugins.cpu import test_products
from plugins.cpu.operator_cases import Fixed, Graph, case, graph_case, one_node, real, run
from plugins.cpu.test_products import attention, conv, some_keys, weights
from tenon_ctypes import Model, Runtime, Session, TenonError
from testdir import relative_l2

LEVELS = ["amx", "avx512_bf16", "amx_emulated", "avx512_bf16_emulated"]


@functools.cache
def runtime(isa, threads):
    settings = {"runtime.backends": "cpu", "runtime.fallback": False, "cpu.precision": "bf16"}
    return Runtime(settings | {"cpu.isa": isa, "cpu.threads": threads})


def run_bf16(graph, isa, threads=2):
    return Session(Model(graph.serialise(), runtime=runtime(isa, threads))).run(graph.feeds())


@functools.cache
def usable_levels():
    usable = []
    for isa in LEVELS:
        try:
            run_bf16(one_node("Neg", real(1)), isa)
            usable.append(isa)
        except TenonError as error:
            if "lacks" not in str(error):
                raise
    return usable


@pytest.fixture
def levels():
    return usable_levels() or pytest.skip("even the models of the instructions need AVX-512")


def nearest_bf16(array):
    if array.dtype != np.float32:
        return array
    bits = array.view(np.uint32)
    return np.asarray((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000, np.uint32).view(np.float32)


def rounded(graph):
    values = {
        name: Fixed(nearest_bf16(value.array)) if isinstance(value, Fixed) else nearest_bf16(value)
        for name, value in graph.values.items()
    }
    return Graph(graph.nodes, values, graph.outputs)


def errors(graph, expected, levels):
    for isa in levels:
        for threads in (1, 3):
            [actual] = run_bf16(graph, isa, threads).values()
            yield f"{isa}, {threads} threads", relative_l2(actual, expected)


ROUNDED_PRODUCTS = [
    *[case("MatMul", real(rows, 64), weights(64, 96)) for rows in [1, 2, 5, 16, 17, 32, 33, 530]],
    *[case("MatMul", real(20, depth), weights(depth, 64)) for depth in [31, 33 + 16, 470, 1601]],
    *[case("MatMul", real(20, 64), weights(64, columns)) for columns in [17, 31, 33, 65, 129]],
    case("MatMul", real(70, 1100), weights(1100, 1000)),
    case("MatMul", real(600, 1100), weights(1100, 500)),
    case("MatMul", real(6, 50, 61), real(6, 61, 70)),
    case("MatMul", real(1, 90, 64), real(1, 64, 150)),
    case("Gemm", real(61, 40), weights(70, 61), transA=1, transB=1),
    case("Conv", real(2, 3, 17, 19), weights(20, 3, 7, 7), strides=[2, 2], pads=[3, 3, 3, 3]),
    case("Conv", real(1, 101, 7, 7), weights(70, 101, 3, 3), strides=[2, 2]),
    case("Conv", real(2, 24, 9, 7), weights(96, 8, 3, 2), group=3, dilations=[2, 1]),
    case("Conv", real(1, 80, 9, 7), weights(256, 10, 3, 3), group=8, pads=[1, 1, 1, 1]),
]


@pytest.mark.parametrize("graph", ROUNDED_PRODUCTS)
def test_factors_are_rounded_to_the_nearest_and_sums_are_not(graph, levels):
    [expected] = run(rounded(graph), isa="portable").values()
    for variant, error in errors(graph, expected, levels):
        assert error < test_products.TOLERANCE, variant


def layer(name, after, columns=45):
    values = {"x": real(37, 200), "w": weights(200, columns), "r": real(37, columns)}
    values |= {"s": weights(columns), "b": weights(columns)}
    return graph_case(name, f"p = MatMul(x, w); {after}", **values)


WITH_EPILOGUES = [
    layer("scale, bias and clamp", "q = Mul(p, s); t = Add(q, b); y = Relu(t)"),
    layer("residual", "q = Add(p, b); y = Add(q, r)"),
    layer("residual and gelu", "q = Add(p, r); y = Gelu(q)", columns=96),
    conv((2, 32, 30, 29), (33, 32, 3, 3), pads=[1, 0, 2, 3]),
    conv((1, 96, 7, 7), (700, 96, 3, 3), pads=[1, 1, 1, 1]),
    conv((1, 64, 40, 50), (64, 64, 2, 3), dilations=[3, 2], pads=[4, 1, 0, 2]),
    conv((2, 32, 700), (40, 32, 5), pads=[2, 2]),
    graph_case(
        "convolution, residual and swish",
        "p = Conv<pads = [1, 1]>(x, w); q = Add(p, r); y = Swish(q)",
        x=real(2, 32, 50),
        w=weights(48, 32, 3),
        r=real(2, 48, 50),
    ),
    conv((1, 32, 130, 70), (33, 32, 3, 3), strides=[1, 2], pads=[1, 2, 9, 1]),
]


@pytest.mark.parametrize(
    "graph", test_products.MATRICES + test_products.CONVOLUTIONS + WITH_EPILOGUES
)
def test_factors_that_need_no_rounding_give_the_fp32_result(graph, levels):
    exact = rounded(graph)
    [expected] = run(exact).values()
    for variant, error in errors(exact.after_convolutions() or exact, expected, levels):
        assert error < test_products.TOLERANCE, variant


SEVERAL_PRODUCTS = [
    *attention(70, 1100, heads=(2, 1), features=(64, 40)),
    *attention(130, 130, features=(32, 32), is_causal=1),
    *attention(33, 61, some_keys(33, 61), heads=(3, 3), features=(62, 64)),
    graph_case(
        "expand, depthwise and project",
        "wide = Conv(x, expand);"
        "blurred = Conv<group=192, pads=[1, 1, 1, 1]>(wide, blur);"
        "y = Conv(blurred, project)",
        x=real(1, 32, 70, 60),
        expand=weights(192, 32, 1, 1),
        blur=weights(192, 1, 3, 3),
        project=weights(24, 192, 1, 1),
    ),
]


@pytest.mark.parametrize("graph", SEVERAL_PRODUCTS)
def test_each_of_several_products_rounds_its_own_factors(graph, levels):
    [expected] = run(graph).values()
    for variant, error in errors(graph, expected, levels):
        assert 2**-11 < error < 2**-7, variant


def test_a_border_whose_size_wraps_is_an_error(levels):
    """The padded image is 2**32 pixels each way, and the output is one pixel."""
    window = {"dilations": [(2**32 - 1) // 3] * 2, "pads": [2**31 - 1] * 4}
    graph = one_node("Conv", real(1, 32, 2, 2), weights(32, 32, 4, 4), **window)
    for isa in levels:
        with pytest.raises(TenonError, match="too large"):
            run_bf16(graph, isa)


def test_a_processor_without_bf16_warns_and_computes_in_fp32(tenon, tmp_path):
    graph = one_node("MatMul", real(20, 64), weights(64, 64))
    (tmp_path / "model.onnx").write_bytes(graph.serialise())
    settings = ["--set", "cpu.precision=bf16", "--set", "cpu.isa=portable", "--backend", "cpu"]
    assert "computing in fp32" in tenon("inspect", tmp_path / "model.onnx", *settings).stderr
    np.testing.assert_array_equal(
        run_bf16(graph, "portable")["y0"], run(graph, isa="portable")["y0"]
    )
