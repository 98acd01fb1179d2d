"""Combinations of attributes and inputs that ONNX's own node tests leave out."""

from itertools import product

import numpy as np
import pytest

from ops.nn.agreement import assert_agrees, floats, noise
from support.single_node import Node, ints

IMAGE = noise(2, 4, 7, 9)
LINE = noise(2, 4, 11)
VOLUME = noise(1, 2, 4, 5, 6)
PADDINGS = ["SAME_UPPER", "SAME_LOWER", "VALID"]


def convolutions():
    yield Node("Conv", IMAGE, noise(6, 2, 3, 2), noise(6), group=2, dilations=[2, 3])
    yield Node("Conv", IMAGE, noise(4, 1, 3, 3), group=4, strides=[2, 3], pads=[4, 0, 1, 5])
    yield Node("Conv", LINE, noise(3, 4, 5), noise(3), strides=[2], pads=[3, 1])
    yield Node("Conv", VOLUME, noise(3, 2, 2, 3, 1), strides=[2, 1, 3], pads=[1, 0, 1, 0, 2, 1])
    yield Node("ConvTranspose", LINE, noise(4, 3, 4), noise(6), group=2, strides=[3], pads=[1, 2])
    yield Node("ConvTranspose", IMAGE, noise(4, 2, 3, 3), strides=[2, 2], output_shape=[14, 18])
    yield Node("ConvTranspose", VOLUME, noise(2, 3, 2, 2, 3), dilations=[2, 1, 1])
    for mode in PADDINGS:
        yield Node("Conv", IMAGE, noise(3, 4, 4, 2), auto_pad=mode, strides=[2, 3])
        yield Node("ConvTranspose", IMAGE, noise(4, 2, 3, 4), auto_pad=mode, strides=[2, 3])
    yield Node("Col2Im", noise(2, 12, 12), [5, 7], [2, 3], strides=[2, 2], pads=[1, 1, 1, 1])


def pools():
    window = {"kernel_shape": [3, 2], "strides": [2, 3]}
    for ceil, pads in product([0, 1], [[0, 0, 0, 0], [1, 0, 2, 1]]):
        padded = window | {"ceil_mode": ceil, "pads": pads}
        yield Node("MaxPool", IMAGE, outputs=2, dilations=[2, 1], **padded)
        yield Node("LpPool", IMAGE, p=3, **padded)
        for include in [0, 1]:
            yield Node("AveragePool", IMAGE, count_include_pad=include, **padded)
    for mode in PADDINGS:
        yield Node("MaxPool", IMAGE, auto_pad=mode, kernel_shape=[4, 3], strides=[2, 2])
        yield Node("AveragePool", LINE, auto_pad=mode, kernel_shape=[4], count_include_pad=1)
    yield Node("MaxPool", VOLUME, outputs=2, kernel_shape=[2, 3, 2], storage_order=1)
    yield Node("MaxPool", noise(1, 2, 5, 5, dtype=np.int8), kernel_shape=[2, 2], pads=[1, 1, 1, 1])
    yield Node("GlobalLpPool", VOLUME, p=3, opset=21)
    yield Node("GlobalMaxPool", LINE)
    yield Node("GlobalAveragePool", VOLUME)


def regions():
    boxes = floats([1, 0.4, 6.2, 5], [-3, -2, 4, 12], [5, 5, 5, 5], [20, 20, 30, 30])
    images = ints(1, 0, 1, 0)
    yield Node("MaxRoiPool", IMAGE, np.c_[images, boxes].astype("f"), pooled_shape=[2, 3], opset=21)
    for mode, half, ratio in product(["avg", "max"], ["half_pixel", "output_half_pixel"], [0, 2]):
        sampling = {"mode": mode, "coordinate_transformation_mode": half, "sampling_ratio": ratio}
        sizes = {"output_height": 2, "output_width": 3, "spatial_scale": 0.9}
        yield Node("RoiAlign", IMAGE, boxes, images, opset=21, **sampling, **sizes)
    for centred in [0, 1]:
        inputs = [np.abs(noise(2, 40, 4)), noise(2, 3, 40), [9], floats(0.2), floats(-0.5)]
        yield Node("NonMaxSuppression", *inputs, center_point_box=centred)
    yield Node("NonMaxSuppression", noise(1, 4, 4), noise(1, 1, 4))


def products():
    shapes = [((5,), (5,)), ((5,), (2, 5, 3)), ((2, 3, 5), (5,)), ((2, 1, 3, 5), (4, 5, 2))]
    for (left, right), dtype in product(shapes, [np.float32, np.float64, np.int32, np.uint64]):
        yield Node("MatMul", noise(*left, dtype=dtype), noise(*right, dtype=dtype, seed=1))
    for flip_a, flip_b, bias in product([0, 1], [0, 1], [(), (4, 1)]):
        inputs = [noise(4, 4), noise(4, 4, seed=1), noise(*bias)]
        yield Node("Gemm", *inputs, transA=flip_a, transB=flip_b, alpha=0.5, beta=-2.0)
    yield Node("Det", noise(2, 3, 5, 5))


def normalisations():
    scale, bias = noise(4), noise(4, seed=1)
    statistics = [noise(4, seed=2), np.abs(noise(4, seed=3))]
    yield Node("BatchNormalization", noise(3, 4), scale, bias, *statistics)
    yield Node("BatchNormalization", LINE, scale, bias, *statistics, training_mode=1, outputs=3)
    yield Node("InstanceNormalization", LINE, scale, bias, epsilon=0.1)
    yield Node("GroupNormalization", LINE, scale, bias, num_groups=2)
    yield Node("LayerNormalization", IMAGE, noise(7, 9), axis=2, outputs=3)
    yield Node("LayerNormalization", LINE + 1000, noise(11), outputs=2, epsilon=1e6)
    yield Node("RMSNormalization", LINE, noise(4, 11), axis=1)
    yield Node("LpNormalization", LINE, p=1, axis=1, opset=21)
    yield Node("LRN", IMAGE, size=3, alpha=0.5, beta=0.6, bias=2.0)
    for op in ["Softmax", "LogSoftmax", "Hardmax"]:
        yield Node(op, 100 * IMAGE, axis=1)


def resizes():
    transformations = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "asymmetric"]
    for mode, how in product(["nearest", "linear", "cubic"], [*transformations, "align_corners"]):
        settings = {"mode": mode, "coordinate_transformation_mode": how}
        yield Node("Resize", IMAGE, None, None, [2, 4, 12, 5], **settings)
        if how in transformations:
            yield Node("Resize", IMAGE, None, floats(1, 1, 0.7, 2.5), **settings)
    for rounding in ["floor", "ceil", "round_prefer_ceil"]:
        yield Node("Resize", LINE, None, floats(1, 0.5, 3), nearest_mode=rounding)
    yield Node("Resize", noise(1, 1, 10), None, floats(1, 1, 0.7))
    yield Node("Resize", IMAGE, None, None, [3, 20], axes=[2, 3], mode="linear", antialias=1)
    yield Node("Resize", VOLUME, None, floats(1, 1, 2, 0.5, 1.5), mode="linear")
    crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 9.0}
    region = floats(0, 0, -0.21, 0.3, 1, 1, 0.8, 1.4)
    for mode in ["nearest", "linear"]:
        yield Node("Resize", IMAGE, region, None, [2, 4, 8, 6], mode=mode, **crop)
    paddings = ["zeros", "border", "reflection"]
    for mode, padding, corners in product(["nearest", "linear", "cubic"], paddings, [0, 1]):
        settings = {"mode": mode, "padding_mode": padding, "align_corners": corners, "opset": 21}
        yield Node("GridSample", IMAGE, 1.5 * noise(2, 5, 6, 2), **settings)
    yield Node("GridSample", VOLUME, noise(1, 2, 3, 4, 3), padding_mode="reflection", opset=21)


def recurrent(op, direction, lengths=None, **attributes):
    gates = {"RNN": 1, "GRU": 3, "LSTM": 4}[op]
    ways = 2 if direction == "bidirectional" else 1
    weights = [noise(ways, 4 * gates, 2), noise(ways, 4 * gates, 4) / 2, noise(ways, 8 * gates)]
    inputs = [noise(5, 3, 2), *weights, lengths and np.int32(lengths), noise(ways, 3, 4)]
    if op == "LSTM":
        inputs += [noise(ways, 3, 4, seed=1), noise(ways, 12, seed=2)]
    outputs = 3 if op == "LSTM" else 2
    return Node(op, *inputs, outputs=outputs, direction=direction, hidden_size=4, **attributes)


def recurrences():
    for op, direction in product(["RNN", "GRU", "LSTM"], ["forward", "reverse", "bidirectional"]):
        yield recurrent(op, direction)
        yield recurrent(op, direction, [5, 1, 3], clip=0.7)
    yield recurrent("GRU", "bidirectional", linear_before_reset=1)
    yield recurrent("LSTM", "forward", input_forget=1)
    yield recurrent("RNN", "bidirectional", activations=["Relu", "Softsign"])
    parameters = {"activation_alpha": [0.3, 0.1, 0.7], "activation_beta": [0.4, 1.5]}
    functions = ["HardSigmoid", "LeakyRelu", "ScaledTanh"]
    yield recurrent("LSTM", "forward", activations=functions, **parameters)
    yield recurrent("GRU", "forward", activations=["Sigmoid", "Elu"], activation_alpha=[0.5])


def attentions():
    query, key, value = noise(2, 4, 3, 8), noise(2, 2, 5, 8), noise(2, 2, 5, 6)
    past = [noise(2, 2, 4, 8), noise(2, 2, 4, 6)]
    yield Node("Attention", query, key, value, noise(3, 5) > -1, scale=0.3)
    yield Node("Attention", query, key, value, noise(2, 1, 3, 9), *past, is_causal=1, outputs=3)
    merged = [noise(2, 3, 32), noise(2, 5, 8), noise(2, 5, 6)]
    yield Node("Attention", *merged, q_num_heads=4, kv_num_heads=1, is_causal=1)
    caches, positions = [noise(9, 2), noise(9, 2, seed=1)], ints([0, 8, 3], [1, 1, 2])
    for interleaved in [0, 1]:
        settings = {"interleaved": interleaved, "rotary_embedding_dim": 4}
        yield Node("RotaryEmbedding", query, *caches, positions, **settings)
        yield Node("RotaryEmbedding", merged[0], *caches, positions, num_heads=4, **settings)


def quantised():
    image, weights = noise(2, 4, 6, 5, dtype=np.uint8), noise(6, 2, 3, 3, dtype=np.uint8)
    window = {"group": 2, "pads": [1, 2, 0, 1], "strides": [2, 1]}
    yield Node("ConvInteger", image, weights, np.uint8(9), np.uint8(99), **window)
    scales = np.abs(noise(6)) / 50
    operands = [image, np.float32(0.1), np.uint8(120), weights, scales, np.full(6, 128, np.uint8)]
    result = [np.float32(0.4), np.uint8(100)]
    yield Node("QLinearConv", *operands, *result, noise(6, dtype=np.int32), **window)
    a, b = noise(2, 3, 7, dtype=np.uint8), noise(7, 6, dtype=np.uint8)
    yield Node("MatMulInteger", a, b, np.uint8(7), noise(6, dtype=np.uint8))
    operands = [a, np.float32(0.1), np.uint8(120), b, scales, noise(6, dtype=np.uint8)]
    yield Node("QLinearMatMul", *operands, *result)
    yield Node("QuantizeLinear", LINE, np.abs(noise(11)) / 50, noise(11, dtype=np.int8), axis=-1)
    blocks = [np.abs(noise(2, 4, 3)) / 50, noise(2, 4, 3, dtype=np.int8)]
    yield Node("QuantizeLinear", LINE, *blocks, axis=2, block_size=4)
    yield Node("DequantizeLinear", noise(2, 4, 11, dtype=np.int8), *blocks, axis=2, block_size=4)
    yield Node("DequantizeLinear", noise(6, 2, dtype=np.int32), scales, axis=0)
    for x in [IMAGE, np.abs(LINE), np.zeros(3, np.float32)]:
        yield Node("DynamicQuantizeLinear", x, outputs=3)


FAMILIES = [convolutions, pools, regions, products, normalisations, resizes, recurrences]
NODES = [node for family in [*FAMILIES, attentions, quantised] for node in family()]


@pytest.mark.parametrize("node", NODES, ids=repr)
def test_agrees_with_onnxruntime(node):
    assert_agrees(node)
