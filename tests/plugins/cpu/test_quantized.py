"""Quantisation and integer products on the cpu backend, all of which must be exact."""

import numpy as np
import pytest

from plugins.cpu.operator_cases import assert_agrees, case, fixed, real, whole

BYTES = [np.uint8, np.int8]


def codes(dtype, *shape):
    return whole(*shape, low=np.iinfo(dtype).min, high=np.iinfo(dtype).max, dtype=dtype)


def product(a, b, *zero_points):
    return case("MatMulInteger", a, fixed(b), *zero_points)


PRODUCTS = [
    *[
        product(codes(a, 2, 13, 37), codes(b, 37, 70), codes(a), fixed(codes(b, 70)))
        for a in BYTES
        for b in BYTES
    ],
    *[product(codes(t, 5, 8), codes(t, 8, 64)) for t in BYTES],
    product(codes(np.uint8, 9), codes(np.int8, 9, 3), None, codes(np.int8)),
    product(codes(np.uint8, 2, 7, 9), codes(np.int8, 9, 3), codes(np.uint8, 7)),
    product(codes(np.uint8, 2, 7, 9), codes(np.int8, 9, 3), codes(np.uint8, 2, 7, 1)),
    product(codes(np.uint8, 150, 384), codes(np.int8, 384, 200), codes(np.uint8)),
    product(codes(np.uint8, 3, 0), codes(np.int8, 0, 5)),
    # Pairs of these overflow the 16-bit sums of the usual byte instructions.
    product(np.full((7, 999), 255, np.uint8), np.full((999, 5), -128, np.int8)),
]

CONVERSIONS = [
    *[case("QuantizeLinear", real(3, 77), fixed(0.01), fixed(5, t)) for t in BYTES],
    case("QuantizeLinear", real(2, 5, 9), fixed(real(5) ** 2 + 0.01), codes(np.int8, 5)),
    *[case("DequantizeLinear", codes(t, 2, 5, 9), real(5), codes(t, 5)) for t in BYTES],
    case("DynamicQuantizeLinear", real(2, 50, 384), outputs=3),
    case("DynamicQuantizeLinear", np.zeros(9, np.float32), outputs=3),
]


@pytest.mark.parametrize("graph", PRODUCTS)
def test_product(graph):
    assert_agrees(graph)


@pytest.mark.parametrize("graph", CONVERSIONS)
def test_conversion(graph):
    assert_agrees(graph, any_rank=False)  # they run as decompositions, which need ranks
