"""What ONNX Runtime cannot run: rare types, layouts and shapes, with NumPy as the oracle."""

import numpy as np
import onnx
import pytest

from ops.nn.agreement import assert_agrees, floats, noise
from support.single_node import Node, ints

BFLOAT16 = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.BFLOAT16)
FLOAT8 = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.FLOAT8E4M3FN)


def zeros(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def as_parts(spectrum):
    return np.stack([spectrum.real, spectrum.imag], -1)


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("ij,jk", [(2, 3), (3, 4)]),
        ("Ba,aA", [(2, 3), (3, 4)]),
        ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("abcd,dcef->feba", [(2, 3, 4, 5), (5, 4, 2, 3)]),
        ("i,j->ji", [(3,), (4,)]),
        ("ij,ij->ij", [(3, 1), (1, 4)]),
        ("ij,ij->", [(3, 1), (1, 3)]),
        ("ij,jk,kl->li", [(2, 3), (3, 4), (4, 5)]),
        ("ij,kl->k", [(2, 3), (4, 5)]),
        ("ijii->ji", [(3, 2, 3, 3)]),
        ("ii", [(4, 4)]),
        ("...ij, ...jk -> ...ik", [(5, 1, 2, 3), (4, 3, 2)]),
        ("i...j,j", [(2, 5, 4, 3), (3,)]),
        (",i->i", [(), (3,)]),
        ("ij,jk->ik", [(2, 0), (0, 3)]),
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_einsum(equation, shapes, dtype):
    inputs = [noise(*shape, dtype=dtype, seed=i) for i, shape in enumerate(shapes)]
    assert_agrees(Node("Einsum", *inputs, equation=equation), [np.einsum(equation, *inputs)])


@pytest.mark.parametrize("length", [5, 8, 11, 12])
@pytest.mark.parametrize("axis", [0, -2])
def test_fourier_transforms_pad_or_cut_the_signal(length, axis):
    parts = noise(7, 2, 8, 2, dtype=np.float64)
    signal, along = parts[..., 0] + 1j * parts[..., 1], axis % 4
    for inverse, transform in enumerate([np.fft.fft, np.fft.ifft]):
        expected = as_parts(transform(signal, length, along))
        assert_agrees(Node("DFT", parts, length, axis, inverse=inverse), [expected])
    expected = as_parts(np.fft.rfft(signal.real, length, along))
    assert_agrees(Node("DFT", parts[..., :1], length, axis, onesided=1), [expected])
    expected = np.fft.irfft(signal, length, along)[..., None]
    assert_agrees(Node("DFT", parts, length, axis, onesided=1, inverse=1), [expected])


@pytest.mark.parametrize("shape", [(2, 23), (2, 23, 1)])
def test_stft(shape):
    signal, window = noise(*shape), noise(6)
    frames = np.lib.stride_tricks.sliding_window_view(signal.reshape(2, 23), 6, 1)[:, ::4]
    assert_agrees(Node("STFT", signal, 4, window), [as_parts(np.fft.rfft(frames * window))])
    assert_agrees(Node("STFT", signal, 4, None, 6, onesided=0), [as_parts(np.fft.fft(frames))])


@pytest.mark.parametrize("size", [0, 1, 6])
def test_symmetric_windows(size):
    for op, window in [("HannWindow", np.hanning), ("BlackmanWindow", np.blackman)]:
        assert_agrees(Node(op, size, periodic=0, output_datatype=11), [window(size)])


@pytest.mark.parametrize("dtype", [np.float64, np.float16, BFLOAT16])
@pytest.mark.parametrize(
    ("op", "shapes", "attributes"),
    [
        ("Conv", [(1, 2, 5, 5), (3, 2, 3, 3), (3,)], {}),
        ("ConvTranspose", [(1, 2, 5), (2, 3, 3)], {"strides": [2]}),
        ("AveragePool", [(1, 2, 5, 5)], {"kernel_shape": [2, 2]}),
        ("GlobalAveragePool", [(1, 2, 70, 70)], {}),
        ("Gemm", [(3, 300), (300, 2), (2,)], {"alpha": 0.5}),
        ("Einsum", [(3, 30), (2, 30)], {"equation": "ik,jk"}),
        ("LogSoftmax", [(2, 3000)], {}),
        ("InstanceNormalization", [(1, 2, 3000), (2,), (2,)], {}),
        ("Attention", [(1, 2, 3, 8)] * 3, {"is_causal": 1}),
        ("GRU", [(3, 1, 2), (1, 6, 2), (1, 6, 2)], {"hidden_size": 2}),
        ("GridSample", [(1, 1, 4, 4), (1, 3, 3, 2)], {"opset": 22}),
    ],
)
def test_other_float_types_match_float32(op, shapes, attributes, dtype):
    inputs = [noise(*shape, dtype=BFLOAT16, seed=i) for i, shape in enumerate(shapes)]
    (expected,) = Node(op, *(x.astype("f") for x in inputs), **attributes).run_onnxruntime()
    node = Node(op, *(x.astype(dtype) for x in inputs), **attributes)
    assert_agrees(node, [expected.astype(dtype)], 2e-5 if dtype is np.float64 else None)


def test_float16_statistics_do_not_overflow():
    x = noise(1, 2, 64) * 2000
    ones, nothing = np.ones(2, np.float16), zeros(2, dtype=np.float16)
    x16 = x.astype(np.float16)
    standard = ((x - x.mean(2, keepdims=True)) / x.std(2, keepdims=True)).astype(np.float16)
    assert_agrees(Node("InstanceNormalization", x16, ones, nothing), [standard])
    assert_agrees(Node("GroupNormalization", x16, ones, nothing, num_groups=2), [standard])
    unit = x / np.sqrt((x * x).mean(2, keepdims=True))
    assert_agrees(Node("RMSNormalization", x16, np.ones(64, np.float16)), [unit.astype(np.float16)])


@pytest.mark.parametrize(("op", "gates"), [("RNN", 1), ("GRU", 3), ("LSTM", 4)])
def test_batch_first_layout_is_a_transposition(op, gates):
    x, state, lengths = noise(5, 3, 2), noise(2, 3, 4), np.int32([2, 5, 4])
    middle = [noise(2, 4 * gates, 2), noise(2, 4 * gates, 4), None, lengths]
    settings = {"direction": "bidirectional", "outputs": 2}
    y, last = Node(op, x, *middle, state, hidden_size=4, **settings).run_onnxruntime()
    node = Node(op, x.swapaxes(0, 1), *middle, state.swapaxes(0, 1), layout=1, **settings)
    assert_agrees(node, [y.transpose(2, 0, 1, 3), last.swapaxes(0, 1)])


@pytest.mark.parametrize("length", [1, 3, 5])
def test_a_short_attention_mask_excludes_keys_unless_it_broadcasts(length):
    query, key, value, mask = noise(1, 2, 3, 4), noise(1, 2, 5, 4), noise(1, 2, 5, 6), noise(length)
    bias = mask if length == 1 else np.pad(mask, (0, 5 - length), constant_values=-np.inf)
    expected = softmax(query @ key.swapaxes(2, 3) / 2 + bias) @ value
    assert_agrees(Node("Attention", query, key, value, mask, opset=24), [expected])


def test_deform_conv_with_whole_offsets_is_a_shifted_conv():
    x, weights, bias = noise(2, 4, 6, 7), noise(6, 2, 2, 3), noise(6)
    window = {"group": 2, "strides": [2, 1], "dilations": [1, 2]}
    (expected,) = Node("Conv", x, weights, bias, pads=[0, 2, 2, 0], **window).run_onnxruntime()
    shifts = np.tile(floats(1, -1), 12).reshape(1, 24, 1, 1)
    offsets = shifts + zeros(2, 1, *expected.shape[2:])
    node = Node("DeformConv", x, weights, offsets, bias, pads=[1] * 4, offset_group=2, **window)
    assert_agrees(node, [expected])


def test_integer_products_take_a_zero_point_for_each_row_or_filter():
    a, b, zero = noise(3, 5, dtype=np.int8), noise(5, 3, dtype=np.uint8), noise(3, dtype=np.int8)
    expected = (a.astype(np.int32) - zero[:, None]) @ b
    assert_agrees(Node("MatMulInteger", a, b, zero), [expected])
    assert_agrees(Node("ConvInteger", b[None], a[..., None], None, zero), [expected[None]])


EXACT = [
    # Empty tensors.
    (Node("Conv", zeros(0, 2, 5), noise(3, 2, 2)), [zeros(0, 3, 4)]),
    (Node("Conv", zeros(1, 0, 3), zeros(1, 0, 2), floats(7)), [floats([[7, 7]])]),
    (Node("Conv", zeros(1, 1, 0), noise(1, 1, 1), floats(7), pads=[1, 1]), [floats([[7, 7]])]),
    (Node("MaxPool", zeros(0, 2, 4), kernel_shape=[2]), [zeros(0, 2, 3)]),
    (Node("MatMul", zeros(2, 0), zeros(0, 3)), [zeros(2, 3)]),
    (Node("Gemm", zeros(1, 0), zeros(0, 2), floats(1, 2)), [floats([1, 2])]),
    (Node("Det", zeros(0, 0)), [np.float32(1)]),
    (Node("Softmax", zeros(2, 0)), [zeros(2, 0)]),
    (
        Node("GroupNormalization", zeros(0, 2, 3), noise(2), noise(2), num_groups=2),
        [zeros(0, 2, 3)],
    ),
    (Node("Attention", noise(1, 1, 2, 3), *[zeros(1, 1, 0, 3)] * 2), [zeros(1, 1, 2, 3)]),
    (Node("Attention", *[zeros(1, 0, 4)] * 3, q_num_heads=2, kv_num_heads=2), [zeros(1, 0, 4)]),
    (Node("Resize", zeros(0, 3), None, floats(1, 2)), [zeros(0, 6)]),
    (Node("RoiAlign", noise(1, 2, 3, 3), zeros(0, 4), ints()), [zeros(0, 2, 1, 1)]),
    (Node("NonMaxSuppression", zeros(1, 0, 4), zeros(1, 2, 0), [5]), [zeros(0, 3, dtype=np.int64)]),
    (
        Node("RNN", zeros(0, 1, 1), *[noise(1, 1, 1)] * 2, None, None, floats([[3]]), outputs=2),
        [zeros(0, 1, 1, 1), floats([[3]])],
    ),
    (
        Node("DynamicQuantizeLinear", zeros(0), outputs=3),
        [zeros(0, dtype=np.uint8), np.float32(1), np.uint8(0)],
    ),
    # Integers that a double cannot hold, rounding and saturation.
    (Node("MatMul", ints(2**53 + 1, -1), ints(3, 1)), [np.int64(3 * 2**53 + 2)]),
    (Node("Gemm", ints([3]), ints([4]), ints(1), alpha=0.5, beta=2.0), [ints([8])]),
    (Node("Resize", ints(2**62 + 1), None, floats(2)), [ints(2**62 + 1, 2**62 + 1)]),
    (Node("Resize", np.array([True, False]), None, None, [4]), [np.array([1, 1, 0, 0], bool)]),
    (
        Node("Resize", np.uint8([0, 0, 255, 255]), None, floats(2), mode="cubic"),
        [np.uint8([0, 0, 0, 58, 197, 255, 255, 255])],
    ),
    (
        Node("QuantizeLinear", floats(0.5, 1.5, -2.5, 1e20, -np.inf), floats(1), np.int8([1])),
        [np.int8([1, 3, -1, 127, -128])],
    ),
    (
        Node(
            "QLinearMatMul",
            *[np.int8([[100], [-100]]), np.float32(1), np.int8(0)],
            *[np.int8([[1, 3]]), np.float32(1), np.int8(0)],
            *[np.float32(1), np.int8(5)],
        ),
        [np.int8([[105, 127], [-95, -128]])],
    ),
    (
        Node(
            "QLinearMatMul",
            *[floats([1.5, 2]).astype(FLOAT8), np.float32(2), zeros(dtype=FLOAT8)],
            *[floats([4], [0.5]).astype(FLOAT8), np.float32(1), zeros(dtype=FLOAT8)],
            *[np.float32(0.5), np.int8(1)],
        ),
        [np.int8([[29]])],
    ),
    # Values that must not leak into a result.
    (Node("Gemm", floats([2]), floats([3]), floats(np.nan), beta=0.0), [floats([6])]),
    (Node("LpNormalization", zeros(2)), [zeros(2)]),
    (Node("Resize", floats(1, np.inf, 3), None, None, [1], mode="linear"), [floats(np.inf)]),
    (Node("GridSample", floats([[1, 2]]), floats([[np.nan], [1e30]])), [floats([[0, 0]])]),
    (
        Node("NegativeLogLikelihoodLoss", floats([-np.inf, 0], [-1, -2]), [9, 1], ignore_index=9),
        [np.float32(2)],
    ),
]


@pytest.mark.parametrize(("node", "expected"), EXACT, ids=[node.op for node, _ in EXACT])
def test_known_result(node, expected):
    assert_agrees(node, expected)


def test_resize_crops_an_axis_that_keeps_its_size():
    crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": -1.0}
    node = Node("Resize", floats(0, 10, 20), floats(0.25, 1.25), None, [3], mode="linear", **crop)
    assert_agrees(node, [floats(5, 15, -1)])
