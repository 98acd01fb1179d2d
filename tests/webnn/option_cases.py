"""Cases for the options of all but the recurrent operators, with ONNX Runtime's results."""

import numpy as np
import onnx

from webnn.peer import RANDOM, in_layout, ort, positive, rand
from webnn.vectors import Nibbles, call

REDUCTIONS = [
    "L1",
    "L2",
    "LogSum",
    "LogSumExp",
    "Max",
    "Mean",
    "Min",
    "Product",
    "Sum",
    "SumSquare",
]


def activations():
    x = 3 * rand(3, 5)
    low, high = np.float32(-1), np.float32(1.5)
    yield call("clamp", x, minValue=-1, maxValue=1.5).gives(ort("Clip", x, low, high))
    yield call("clamp", x, minValue=np.nan, maxValue=1.5).gives(ort("Clip", x, None, high))
    big = np.array([2**62, 2**62 + 3, -5])
    yield call("clamp", big, maxValue=2**62 + 1).gives(ort("Clip", big, None, 2**62 + 1))
    small = np.array([0, 7, 255], np.uint8)
    yield call("clamp", small, minValue=-3, maxValue=1000).gives(small)
    yield call("elu", x, alpha=0.3).gives(ort("Elu", x, alpha=0.3))
    yield call("leakyRelu", x, alpha=0.3).gives(ort("LeakyRelu", x, alpha=0.3))
    line = {"alpha": 0.4, "beta": 0.1}
    yield call("hardSigmoid", x, **line).gives(ort("HardSigmoid", x, **line))
    yield call("linear", x, **line).gives(ort("Add", x * np.float32(0.4), np.float32(0.1)))
    yield call("softmax", x, 0).gives(ort("Softmax", x, axis=0))


def newer_operators():
    x = np.array([np.nan, np.inf, -np.inf, 0.5, 1.5, -2.5, 2.6], np.float32)
    for array in (x, x.astype(np.float16)):
        yield call("isNaN", array).gives(ort("IsNaN", array).astype(np.uint8))
        yield call("isInfinite", array).gives(ort("IsInf", array).astype(np.uint8))
        yield call("roundEven", array).gives(ort("Round", array))


def products():
    a, b, c = rand(3, 3), rand(3, 3), rand(3)
    options = {"c": c, "alpha": 0.5, "beta": 2.0, "aTranspose": True, "bTranspose": True}
    expected = ort("Gemm", a, b, c, alpha=0.5, beta=2.0, transA=1, transB=1)
    yield call("gemm", a, b, **options).gives(expected)


def convolutions():
    x, bias = rand(2, 4, 7, 6), rand(6)
    window = {"strides": [3, 2], "dilations": [1, 2]}
    options = {"padding": [1, 2, 0, 1], "groups": 2, "bias": bias, **window}
    attributes = {"pads": [1, 0, 2, 1], "group": 2, **window}

    def in_layouts(op, weights, y, layouts, **extra):
        for image, layout in zip(["nchw", "nhwc", "nchw", "nhwc"], layouts, strict=False):
            operands = in_layout(x, "nchw", image), in_layout(weights, layouts[0], layout)
            case = call(op, *operands, inputLayout=image, filterLayout=layout, **options, **extra)
            yield case.gives(in_layout(y, "nchw", image))

    weights = rand(6, 2, 3, 2)
    y = ort("Conv", x, weights, bias, **attributes)
    yield from in_layouts("conv2d", weights, y, ["oihw", "hwio", "ohwi", "ihwo"])

    weights = rand(4, 3, 3, 2)
    y = ort("ConvTranspose", x, weights, bias, output_padding=[2, 1], **attributes)
    layouts = ["iohw", "hwoi", "ohwi"]
    yield from in_layouts("convTranspose2d", weights, y, layouts, outputPadding=[2, 1])
    sizes = {"outputPadding": [1, 0], "outputSizes": list(y.shape[2:])}
    yield from in_layouts("convTranspose2d", weights, y, ["iohw"], **sizes)


def pools():
    x = rand(2, 3, 9, 10)
    window = {"strides": [2, 3], "dilations": [2, 1]}
    options = {"windowDimensions": [2, 3], "padding": [1, 0, 0, 1], **window}
    attributes = {"kernel_shape": [2, 3], "pads": [1, 0, 0, 1], **window}
    for op, peer in [("averagePool2d", "Average"), ("l2Pool2d", "Lp"), ("maxPool2d", "Max")]:
        floor, ceil = (ort(f"{peer}Pool", x, ceil_mode=mode, **attributes) for mode in (0, 1))
        yield call(op, x).gives(ort(f"{peer}Pool", x, kernel_shape=[9, 10]))
        yield call(op, x, layout="nchw", roundingType="floor", **options).gives(floor)
        image = in_layout(x, "nchw", "nhwc")
        case = call(op, image, layout="nhwc", roundingType="ceil", **options)
        yield case.gives(in_layout(ceil, "nchw", "nhwc"))
        sizes = [ceil.shape[2], floor.shape[3]]
        yield call(op, x, outputSizes=sizes, **options).gives(ceil[..., : sizes[1]])
    # The last window starts in the padding, where ONNX has none.
    x = x[..., :9]
    options = {"windowDimensions": [3, 3], "padding": [1] * 4, "strides": [5, 5]}
    y = ort("AveragePool", x, kernel_shape=[3, 3], pads=[1] * 4, strides=[5, 5])
    with_zeros = np.pad(y, [(0, 0), (0, 0), (0, 1), (0, 1)])
    yield call("averagePool2d", x, roundingType="ceil", **options).gives(with_zeros)


def resampling():
    x = rand(2, 3, 4, 5)
    for mode, peer in [("nearest-neighbor", "nearest"), ("linear", "linear")]:
        y = ort("Resize", x, None, None, [2, 3, 7, 3], mode=peer)
        yield call("resample2d", x, mode=mode, scales=[1.8, 0.75]).gives(y)
        moved, order = x.transpose(3, 0, 2, 1), (3, 0, 2, 1)
        case = call("resample2d", moved, mode=mode, scales=[9, 9], sizes=[7, 3], axes=[2, 0])
        yield case.gives(y.transpose(order))
    # In float32 these scales are a little less than they read.
    x = rand(1, 1, 10, 10)
    y = ort("Resize", x, None, np.float32([1, 1, 0.7, 1.3]), mode="linear")
    yield call("resample2d", x, mode="linear", scales=[0.7, 1.3]).gives(y)
    pixels = np.array([[[[0, 100], [200, 254]]]], np.uint8)
    y = ort("Resize", pixels.astype(np.float32), None, None, [1, 1, 2, 3], mode="linear")
    yield call("resample2d", pixels, mode="linear", sizes=[2, 3]).gives(y.astype(np.uint8))


def normalisations():
    x = rand(2, 3, 4, 5)
    for axis in (0, 2, 3):
        mean, scale, bias = rand(3, x.shape[axis])
        variance = positive(x.shape[axis])
        options = {"scale": scale, "bias": bias, "axis": axis, "epsilon": 0.1}
        y = ort("BatchNormalization", x.swapaxes(1, axis), scale, bias, mean, variance, epsilon=0.1)
        yield call("batchNormalization", x, mean, variance, **options).gives(y.swapaxes(1, axis))

    scale, bias = rand(2, 3)
    y = ort("InstanceNormalization", x, scale, bias, epsilon=0.1)
    for layout in ("nchw", "nhwc"):
        options = {"scale": scale, "bias": bias, "epsilon": 0.1, "layout": layout}
        case = call("instanceNormalization", in_layout(x, "nchw", layout), **options)
        yield case.gives(in_layout(y, "nchw", layout))

    scale, bias = rand(2, 4, 5)
    y = ort("LayerNormalization", x, scale, bias, axis=2, epsilon=0.1)
    options = {"scale": scale, "bias": bias, "axes": [3, 0], "epsilon": 0.1}
    order = (3, 0, 1, 2)
    yield call("layerNormalization", x.transpose(order), **options).gives(y.transpose(order))


def reductions():
    x = positive(2, 3, 4)
    for name in REDUCTIONS:
        op, peer = f"reduce{name}", f"Reduce{name}".replace("Product", "Prod")
        yield call(op, x, axes=[2, 0], keepDimensions=True).gives(ort(peer, x, [0, 2]))
        yield call(op, x, axes=[]).gives(ort(peer, x[..., None], [3], keepdims=0))
    for exclusive, reverse in [(True, False), (False, True), (True, True)]:
        y = ort("CumSum", x, np.int64(1), exclusive=int(exclusive), reverse=int(reverse))
        yield call("cumulativeSum", x, 1, exclusive=exclusive, reversed=reverse).gives(y)


def extremes():
    x = RANDOM.integers(0, 3, (3, 2, 4)).astype(np.float32)
    rows = x.transpose(1, 0, 2).reshape(2, 12)
    for op, peer in [("argMin", "ArgMin"), ("argMax", "ArgMax")]:
        y = ort(peer, x, axis=2)
        yield call(op, x, 2, keepDimensions=True, outputDataType="int64").gives(y)
        y = ort(peer, rows, axis=1, select_last_index=1).reshape(1, 2, 1)
        yield call(op, x, axes=[2, 0], keepDimensions=True, selectLastIndex=True).gives(y)
        yield call(op, x).gives(ort(peer, x.ravel(), keepdims=0))
        yield call(op, x, axes=[]).gives(np.zeros(x.shape, np.int64))


def movement():
    x = rand(3, 4, 5)
    before, after = [1, 0, 4], [2, 3, 1]
    y = ort("Pad", x, before + after, np.float32(7))
    yield call("pad", x, before, after, mode="constant", value=7).gives(y)
    for mode, peer in [("edge", "edge"), ("reflection", "reflect")]:
        y = ort("Pad", x, before + after, mode=peer)
        yield call("pad", x, before, after, mode=mode).gives(y)
    # ONNX has no such mode.
    y = np.pad(x, [(3, 1), (0, 4), (2, 0)], "symmetric")
    yield call("pad", x, [3, 0, 2], [1, 4, 0], mode="symmetric").gives(y)
    y = ort("Slice", x, [-1, -1], [-9, -9], [0, 2], [-1, -1])
    yield call("reverse", x, axes=[2, 0]).gives(y)
    y = ort("Slice", x, [0, 1, 0], [3, 4, 5], [0, 1, 2], [2, 1, 3])
    yield call("slice", x, [0, 1, 0], [3, 3, 5], strides=[2, 1, 3]).gives(y)
    halves = [ort("Slice", x, [start], [start + 2], [1]) for start in (0, 2)]
    yield call("split", x, 2, axis=1).gives(*halves)
    yield call("transpose", x, permutation=[1, 2, 0]).gives(ort("Transpose", x, perm=[1, 2, 0]))
    yield call("triangular", x, upper=False, diagonal=1).gives(ort("Trilu", x, 1, upper=0))


def indexing():
    """Each has indices out of range, which the peer is given clamped."""
    x, updates = rand(2, 4), rand(2, 2)
    wild, tame = np.array([[9, -3], [-9, 2]], np.int32), np.array([[3, 1], [0, 2]])
    yield call("gather", x, wild, axis=1).gives(ort("Gather", x, tame, axis=1))
    yield call("gather", x, np.array([2**32 - 1], np.uint32)).gives(ort("Gather", x, [1]))
    yield call("gatherElements", x, wild, axis=1).gives(ort("GatherElements", x, tame, axis=1))
    y = ort("ScatterElements", x, tame, updates, axis=1)
    yield call("scatterElements", x, wild, updates, axis=1).gives(y)
    tuples = np.array([[1, 1], [0, 2]])
    yield call("gatherND", x, wild).gives(ort("GatherND", x, tuples))
    yield call("scatterND", x, wild, updates[0]).gives(ort("ScatterND", x, tuples, updates[0]))


def quantisation():
    """The peer is given a scale for each element."""
    x = 40 * rand(4, 6)
    for shape in [(), (6,), (4, 1), (4, 2), (2, 3), (2, 1), (4, 6)]:
        scale = positive(*shape)
        zero = RANDOM.integers(-5, 5, shape).astype(np.int8)
        blocks = np.ones(np.array(x.shape) // np.atleast_2d(scale).shape, np.int8)
        each = [np.kron(parameter, blocks).ravel() for parameter in (scale, zero)]
        y = ort("QuantizeLinear", x.ravel(), *each, axis=0).reshape(x.shape)
        yield call("quantizeLinear", x, scale, zero).gives(y)
        back = ort("DequantizeLinear", y.ravel(), *each, axis=0).reshape(x.shape)
        yield call("dequantizeLinear", y, scale, zero).gives(back)
        yield call("quantizeLinear", x, scale, zero.astype(np.int32)).gives(_unsaturated(x, *each))
        nibbles = Nibbles(y.clip(-8, 7), "int4")
        yield call("quantizeLinear", x, scale, Nibbles(zero, "int4")).gives(nibbles)
    x, one = np.array([-1e20, 1, 1e20], np.float32), np.float32(1)
    y = np.array([0, 2**31 + 2, 2**32 - 1], np.uint32)
    yield call("quantizeLinear", x, one, np.uint32(2**31 + 1)).gives(y)


def _unsaturated(x, scales, zeros):
    wide = ort("QuantizeLinear", x.ravel(), scales, zeros.astype(np.int16), axis=0)
    return ort("Cast", wide, to=onnx.TensorProto.INT32).reshape(x.shape)


FAMILIES = [
    activations,
    newer_operators,
    products,
    convolutions,
    pools,
    resampling,
    normalisations,
    reductions,
    extremes,
    movement,
    indexing,
    quantisation,
]
