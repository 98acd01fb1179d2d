"""A bad node is refused however late its sizes become known, with an error that names the cause."""

import numpy as np
import pytest

from ops.nn.agreement import floats, noise
from support.single_node import MODES, Node, ints
from tenon_ctypes import TenonError

X = noise(1, 4, 5, 5)
W = noise(2, 4, 3, 3)
MATRIX = noise(2, 3)
BYTES = noise(2, 3, dtype=np.uint8)
HEADS = noise(1, 4, 3, 8)
CELL = [noise(3, 1, 2), noise(1, 4, 2), noise(1, 4, 4)]
SIGNAL = noise(1, 8, 1)

BAD_NODES = [
    (Node("Conv", X, noise(2, 3, 3, 3)), "channels of the input"),
    (Node("Conv", X, W, noise(3)), r"bias .* must have shape \[2\]"),
    (Node("Conv", X, noise(2, 4, 3)), "must have rank 3"),
    (Node("Conv", X, W, strides=[1, 0]), "'strides' holds 0"),
    (Node("Conv", X, W, pads=[1, 1]), "'pads' has 2 values, but must have 4"),
    (Node("Conv", X, W, pads=[0, 0, -1, 0]), "'pads' holds -1"),
    (Node("Conv", X, W, group=0), "'group' is 0"),
    (Node("Conv", X, noise(3, 2, 1, 1), group=2), r"output channels \(3\)"),
    (Node("Conv", X, W, kernel_shape=[3, 2]), "kernel_shape and the weights"),
    (Node("Conv", X, W, dilations=[3, 1]), "kernel spans 7 elements, but the padded input has"),
    (Node("Conv", X, W, auto_pad="SAME"), "SAME_UPPER"),
    (Node("Conv", X, W.astype(np.float64)), "same type"),
    (Node("ConvTranspose", X, W), "channels of the input and of the weights"),
    (Node("ConvTranspose", X, noise(4, 1, 1, 1), pads=[3, 0, 3, 0]), "would have size -1"),
    (Node("DeformConv", X, W, noise(1, 9, 3, 3)), r"offsets .* \[1, 18, 3, 3\]"),
    (Node("Col2Im", noise(1, 4, 5), [3, 3], [2, 2]), "columns and of blocks"),
    (Node("Col2Im", noise(1, 4, 4), [3, 3], [0, 2]), "kernel is empty"),
    (Node("MaxPool", X, kernel_shape=[2]), "must have rank 3"),
    (Node("AveragePool", X, kernel_shape=[2, 0]), "'kernel_shape' holds 0"),
    (Node("LpPool", X, kernel_shape=[2, 2], p=0), "'p' is 0"),
    (Node("MaxUnpool", floats([[1]]), ints([[2]]), kernel_shape=[2]), "index 2 is outside"),
    (Node("MaxUnpool", floats([[1]]), ints([[0]]), [1, 1, 1], kernel_shape=[2]), "too small"),
    (Node("RoiAlign", X, noise(1, 4), [1]), "in image 1, but the batch has 1"),
    (Node("RoiAlign", X, floats([0, 0, 1, np.inf]), [0]), "coordinate inf"),
    (Node("MaxRoiPool", X, floats([-1, 0, 0, 1, 1]), pooled_shape=[1, 1]), "in image -1"),
    (Node("NonMaxSuppression", noise(1, 3, 4), noise(1, 1, 2)), "tensor of boxes"),
    (Node("MatMul", MATRIX, MATRIX), "inner sizes"),
    (Node("MatMul", noise(), MATRIX), "rank 1 or more"),
    (Node("Gemm", MATRIX, MATRIX, noise(3), transB=1), "must broadcast to"),
    (Node("Det", MATRIX), "rows and the columns"),
    (Node("Einsum", MATRIX, equation="ij,jk"), "2 terms for 1 inputs"),
    (Node("Einsum", MATRIX, equation="ijk"), "'ijk' does not fit an input of rank 2"),
    (Node("Einsum", MATRIX, equation="i.j"), "'.' in place of a letter"),
    (Node("Einsum", MATRIX, equation="ij->k"), "'k'"),
    (Node("Einsum", MATRIX, equation="ii"), "diagonal"),
    (Node("Softmax", MATRIX, axis=2), "axis 2 is out of range"),
    (Node("SoftmaxCrossEntropyLoss", MATRIX, [0, 3]), "index 3"),
    (Node("BatchNormalization", X, *[noise(4)] * 3, noise(3)), "for each channel"),
    (Node("GroupNormalization", X, noise(4), noise(4), num_groups=3), "into 3 equal parts"),
    (Node("LayerNormalization", X, noise(4)), "must broadcast to"),
    (Node("LpNormalization", X, p=3), "must be 1 or 2"),
    (Node("Resize", X), "exactly one of"),
    (Node("Resize", MATRIX, None, floats(1, 2), [2, 6]), "exactly one of"),
    (Node("Resize", X, None, floats(2, 2)), r"scales .* must have shape \[4\]"),
    (Node("Resize", MATRIX, None, floats(1, -1)), "must be positive"),
    (Node("Resize", MATRIX, None, floats(1, np.inf)), "would have size inf"),
    (Node("Resize", MATRIX, None, None, [2, -1]), "cannot be negative"),
    (Node("Resize", noise(0), None, None, [2]), "cannot be enlarged"),
    (Node("GridSample", X, noise(1, 2, 2, 3)), "coordinates of a point"),
    (Node("AffineGrid", noise(2, 2, 3), [1, 1, 4, 4]), "theta"),
    (Node("GRU", *CELL), r"W .* must have shape \[1, 12, 2\]"),
    (Node("RNN", *CELL, None, np.int32([4])), "length 4, but the input has 3 steps"),
    (Node("RNN", *CELL, activations=["Swish"]), "'Swish' is no activation"),
    (Node("Attention", HEADS, *[noise(1, 3, 3, 8)] * 2), "query heads"),
    (Node("Attention", HEADS, HEADS, HEADS, noise(3, 4)), "must broadcast to"),
    (Node("Attention", HEADS, HEADS, HEADS, None, HEADS), "given together"),
    (Node("Attention", *[noise(1, 3, 8)] * 3), "q_num_heads"),
    (Node("RotaryEmbedding", HEADS, *[noise(1, 3, 3)] * 2), "width of the caches"),
    (Node("QuantizeLinear", MATRIX, noise(2)), r"scale .* must have shape \[3\]"),
    (Node("DequantizeLinear", BYTES, noise(2, 3), block_size=2), r"must have shape \[2, 2\]"),
    (Node("DequantizeLinear", BYTES, noise(), np.int8(0)), "same type"),
    (Node("MatMulInteger", BYTES, BYTES.T, BYTES[0]), "must broadcast to"),
    (Node("DFT", noise(1, 8, 3)), "last axis must have size 1"),
    (Node("DFT", SIGNAL, None, -1), "real and imaginary parts"),
    (Node("STFT", SIGNAL, 0, None, 4), "frame_step is 0"),
    (Node("STFT", SIGNAL, 1, noise(9)), "shorter than one frame"),
    (Node("MelWeightMatrix", 4, 16, 100, np.float32(0), np.float32(99)), "half the sample rate"),
    (Node("Dropout", X, np.float32(1), True), "ratio is 1"),
    (Node("Multinomial", floats([-np.inf, -np.inf])), "no distribution"),
    (Node("RandomNormalLike", BYTES), "floating-point"),
]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("node", "message"), BAD_NODES, ids=[node.op for node, _ in BAD_NODES])
def test_error_names_the_cause(node, message, mode):
    # Sizes that come late may first clash in a piece of the node's decomposition.
    with pytest.raises(TenonError, match=message if mode == "constant" else "node 'y0'"):
        node.run(mode)
