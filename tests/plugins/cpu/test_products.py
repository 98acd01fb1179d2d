"""The cpu backend's matrix products, convolutions, pools and attention, against `reference`.

Register tiles are 6 rows by up to 64 columns, in vectors of 16, 8, 4 or 1; the depth is cut at 512.
"""

import functools

import numpy as np
import pytest

from plugins.cpu.operator_cases import case, fixed, flags, real, run, usable_isas
from tenon_ctypes import TenonError
from testdir import relative_l2

TOLERANCE = 1e-5


def weights(*shape):
    return fixed(real(*shape))


def conv(image, filters, op="Conv", **attributes):
    outputs = filters[0] if op == "Conv" else filters[1] * attributes.get("group", 1)
    return case(op, real(*image), weights(*filters), weights(outputs), **attributes)


transposed = functools.partial(conv, op="ConvTranspose")


def attention(queries, keys, *mask, heads=(2, 2), features=(16, 16), **attributes):
    """Both the form with an axis for the heads and the one without."""
    shapes = [
        (heads[0], queries, features[0]),
        (heads[1], keys, features[0]),
        (heads[1], keys, features[1]),
    ]
    apart = [real(2, *shape) for shape in shapes]
    joined = [real(2, tokens, count * size) for count, tokens, size in shapes]
    counts = {"q_num_heads": heads[0], "kv_num_heads": heads[1]}
    return [
        case("Attention", *apart, *mask, **attributes),
        case("Attention", *joined, *mask, **counts, **attributes),
    ]


def some_keys(*shape):
    mask = flags(*shape)
    mask[..., -1] = True
    return mask


def only_the_last_key(keys, hidden):
    return np.array([hidden] * (keys - 1) + [0], np.float32)


MATRICES = [
    *[case("MatMul", real(rows, 9), weights(9, 70)) for rows in [*range(1, 14), 47, 49, 300]],
    *[
        case("MatMul", real(7, 5), weights(5, columns))
        for columns in [1, 7, 8, 9, 15, 16, 17, 32, 33, 48, 49, 63, 64, 65, 129]
    ],
    case("MatMul", real(13, 5), weights(5, 32)),
    *[case("MatMul", real(8, depth), weights(depth, 130)) for depth in [0, 1, 2, 512, 513, 1601]],
    case("MatMul", real(270, 400), weights(400, 200)),
    case("MatMul", real(1, 500), weights(500, 700)),
    case("MatMul", real(0, 4), weights(4, 3)),
    *[
        case("MatMul", real(*left), make(*right))
        for make in (real, weights)
        for left, right in [
            ((5,), (5,)),
            ((5,), (5, 3)),
            ((4, 5), (5,)),
            ((5,), (2, 5, 3)),
            ((2, 4, 5), (5,)),
            ((2, 3, 4, 5), (5, 70)),
            ((4, 5), (3, 5, 6)),
            ((2, 1, 13, 5), (1, 3, 5, 17)),
            ((1, 90, 40), (1, 40, 150)),
            ((6, 50, 40), (6, 40, 70)),
            ((2, 3, 0), (2, 0, 4)),
        ]
    ],
    *[
        case("Gemm", real(*a), make(*b), transA=int(a[0] == 21), transB=int(b[1] == 21))
        for make in (real, weights)
        for a in [(7, 21), (21, 7)]
        for b in [(21, 70), (70, 21)]
    ],
    *[
        case("Gemm", real(7, 5), weights(5, 19), make(*c), alpha=0.5, beta=beta)
        for make, beta in [(real, 1.0), (weights, 1.0), (weights, -2.0)]
        for c in [(), (1,), (19,), (1, 19), (7, 1), (7, 19)]
    ],
]

CONVOLUTIONS = [
    conv((2, 3, 17, 19), (20, 3, 7, 7), strides=[2, 2], pads=[3, 3, 3, 3]),
    conv((1, 3, 16, 24), (70, 3, 8, 8), strides=[8, 8]),
    conv((2, 19, 5, 7), (65, 19, 1, 1)),
    conv((1, 19, 9, 8), (16, 19, 1, 1), strides=[2, 3]),
    conv((1, 5, 4, 4), (3, 5, 1, 1), pads=[1, 0, 2, 3]),
    conv((1, 6, 11, 12), (9, 6, 3, 2), dilations=[2, 3], pads=[0, 1, 2, 3]),
    conv((1, 100, 7, 7), (70, 100, 3, 3), strides=[2, 2]),
    conv((1, 300, 5, 5), (17, 300, 3, 3), strides=[2, 2]),
    conv((2, 12, 6, 7), (10, 6, 3, 3), group=2, pads=[1, 1, 1, 1]),
    conv((1, 32, 20, 20), (64, 4, 3, 3), group=8),
    conv((1, 4, 6, 6), (8, 1, 3, 3), group=4),
    conv((2, 64, 33, 35), (64, 2, 3, 3), group=32),
    conv((2, 10, 50), (21, 10, 5), strides=[2], dilations=[2], pads=[4, 1]),
    conv((1, 1, 600), (30, 1, 64), strides=[32]),
    # Large enough that only the borders are padded, once the channels are last.
    conv((2, 4, 260, 270), (2, 4, 3, 3), strides=[2, 3], pads=[1, 2, 9, 1]),
    conv((1, 4, 140000), (2, 2, 3), dilations=[3], pads=[11, 3], group=2),
    conv((0, 3, 5, 5), (4, 3, 3, 3)),
    *[
        make((1, 4, 8, 9), (4, 4, 4, 3), strides=[3, 2], auto_pad=mode)
        for make in (conv, transposed)
        for mode in ["SAME_UPPER", "SAME_LOWER", "VALID"]
    ],
    case("Conv", real(2, 5, 6, 7), real(18, 5, 3, 3), real(18), pads=[1, 1, 1, 1]),
    case("Conv", real(1, 18, 6, 7), real(18, 1, 3, 3), real(18), group=18),
    case("ConvTranspose", real(1, 5, 4, 3), real(5, 18, 3, 3), strides=[2, 2]),
    # Groups within a vector: 7 or 8 pixels at a time.
    *[
        conv((2, 32, 5, width), (32, size, 3, 3), group=32 // size, strides=[s, s], pads=pads)
        for size in [2, 4, 8, 16]
        for s in [1, 2]
        for width, pads in [(1, [1, 1, 1, 1]), (15, [0, 0, 0, 0]), (30, [2, 3, 0, 9])]
    ],
    conv((1, 48, 90, 70), (48, 4, 2, 3), group=12, dilations=[3, 1], strides=[3, 1]),
    conv((2, 16, 40), (16, 8, 3), group=2, pads=[1, 1]),
    # Depthwise: 8 pixels at a time, with kernels for the common widths and strides.
    *[
        conv((2, 19, 6, width), (19, 1, taps, taps), group=19, strides=[s, s], pads=[taps // 2] * 4)
        for taps, s in [(3, 1), (3, 2), (5, 1), (5, 2), (7, 1), (7, 2), (2, 1)]
        for width in [1, 8, 9, 17]
    ],
    conv((1, 32, 9, 20), (32, 1, 3, 3), group=32, dilations=[2, 3], pads=[5, 0, 0, 7]),
    conv((1, 16, 9, 20), (16, 1, 5, 3), group=16, strides=[2, 1]),
    conv((1, 70, 700), (70, 1, 3), group=70, pads=[1, 1]),
    # Winograd: tiles of 4 for the larger images, and of 2 for the smaller.
    *[
        conv((images, inputs, height, width), (outputs, inputs, 3, 3), pads=pads)
        for images, inputs, height, width, outputs, pads in [
            (1, 32, 28, 28, 64, [1, 1, 1, 1]),
            (2, 41, 21, 23, 70, [1, 1, 1, 1]),
            (1, 33, 30, 27, 35, [0, 0, 0, 0]),
            (1, 48, 24, 25, 17, [2, 0, 1, 4]),
            (1, 64, 13, 14, 130, [1, 1, 1, 1]),
            (1, 50, 11, 9, 60, [1, 0, 1, 2]),
        ]
    ],
    transposed((2, 5, 4, 6), (5, 18, 2, 2), strides=[2, 2]),
    transposed((1, 5, 4, 6), (5, 3, 3, 3)),
    transposed((1, 6, 4, 5), (6, 2, 3, 4), strides=[2, 3], pads=[1, 2, 0, 1], group=2),
    transposed((1, 3, 4, 5), (3, 4, 3, 3), strides=[2, 2], output_padding=[1, 1], pads=[1] * 4),
    transposed((1, 3, 4, 5), (3, 4, 1, 2), strides=[3, 4]),
    transposed((1, 3, 4, 5), (3, 4, 5, 4), strides=[4, 3], dilations=[2, 2]),
    transposed((1, 3, 4, 5), (3, 4, 3, 3), strides=[3, 2], output_shape=[10, 12]),
    transposed((1, 20, 30), (20, 10, 16), strides=[8], pads=[4, 4]),
    transposed((1, 6, 9), (6, 1, 3), strides=[2], pads=[1, 1], output_padding=[1], group=6),
]

POOLS = [
    *[
        case(op, real(*image), **attributes, **own)
        for op, own in [
            ("MaxPool", {}),
            ("AveragePool", {}),
            ("AveragePool", {"count_include_pad": 1}),
        ]
        for image, attributes in [
            ((2, 70, 20, 21), {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1]}),
            ((1, 5, 8, 9), {"kernel_shape": [3, 2], "strides": [2, 2], "ceil_mode": 1}),
            ((1, 16, 9, 9), {"kernel_shape": [2, 3], "dilations": [3, 2], "pads": [1, 2, 0, 1]}),
            ((1, 3, 7, 8), {"kernel_shape": [2, 3], "strides": [1, 2], "auto_pad": "SAME_LOWER"}),
            ((2, 17, 30), {"kernel_shape": [4], "strides": [3], "pads": [2, 1], "ceil_mode": 1}),
        ]
    ],
    *[
        case(op, real(*shape))
        for op in ["GlobalAveragePool", "GlobalMaxPool"]
        for shape in [(2, 70, 7, 7), (1, 3, 64), (1, 17, 65), (2, 90, 20, 21), (1, 4, 2, 3, 4)]
    ],
]

# Blocks are 48 queries by 512 keys, and up to 4 queries read the keys unpacked.
ATTENTION = [
    *attention(1, 37),
    *attention(4, 530, features=(20, 7)),
    *attention(5, 1),
    *attention(48, 64, features=(64, 64)),
    *attention(49, 513, features=(7, 70), scale=0.3),
    *attention(100, 33, heads=(6, 2)),
    *attention(3, 9, is_causal=1),
    *attention(530, 530, heads=(1, 1), features=(4, 70), is_causal=1),
    *attention(20, 30, some_keys(2, 1, 1, 30)),
    *attention(2, 600, some_keys(2, 600)),
    *attention(20, 30, real(2, 2, 20, 30), is_causal=1),
    *attention(20, 30, real(20, 1)),
    *attention(20, 30, real(20, 17)),
    *attention(7, 600, only_the_last_key(600, -np.inf)),
    *attention(7, 600, only_the_last_key(600, np.finfo(np.float32).min)),
    *attention(7, 20, softcap=2.0),
    case("Attention", real(1, 3, 100, 16), real(1, 1, 40, 16), real(1, 1, 40, 16)),
]


@pytest.mark.parametrize("graph", MATRICES + CONVOLUTIONS + POOLS + ATTENTION)
def test_matches_the_reference(graph):
    expected = run(graph, "reference")["y0"]
    for isa in usable_isas():
        for threads in (1, 2):
            actual = run(graph, isa=isa, threads=threads)["y0"]
            assert relative_l2(actual, expected) < TOLERANCE, f"{isa}, {threads} threads"
    if channels_last := graph.after_convolutions():
        assert relative_l2(run(channels_last)["y0"], expected) < TOLERANCE


@pytest.mark.parametrize(
    "graph",
    [
        case("MatMul", real(2, 3, 4), weights(4, 5)),
        case("MatMul", real(2, 3, 4), real(4)),
        conv((1, 4, 6, 6), (5, 4, 3, 3)),
        case("MaxPool", real(1, 2, 6, 6), kernel_shape=[2, 2]),
    ],
)
def test_ranks_may_be_unknown_until_bind(graph):
    actual = run(graph, known_ranks=False)["y0"]
    assert relative_l2(actual, run(graph, "reference")["y0"]) < TOLERANCE


def test_max_pool_spreads_nan():
    image = np.array([[[np.nan, 1, 2, np.nan, -np.inf, -np.inf]]], np.float32)
    (graph,) = case("MaxPool", image, kernel_shape=[2], strides=[2]).values
    for isa in usable_isas():
        np.testing.assert_array_equal(run(graph, isa=isa)["y0"], [[[np.nan, np.nan, -np.inf]]])


def test_padding_too_large_to_store_is_an_error():
    huge = 2**31 - 1
    (graph,) = conv((1, 4, 3, 3), (2, 4, 2, 2), pads=[huge] * 4, strides=[huge] * 2).values
    with pytest.raises(TenonError, match="too large"):
        run(graph)
