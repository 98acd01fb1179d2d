"""Builds ONNX graphs from Python expressions, and spells the patterns that exporters write."""

import math

import numpy as np
import onnx

from support.onnx_models import make_model, tensor
from support.text_models import random_inputs
from tenon_ctypes import Model, Session

LOWEST = float(np.finfo(np.float32).min)


class Sketch:
    """`g.Add(x, 1.0)` adds a node. Numbers are float32 constants, and lists are int64 ones."""

    def __init__(self, seed=0):
        self.rng = np.random.default_rng(seed)
        self.nodes = []
        self.inputs = []
        self.weights = {}

    def __getattr__(self, op):
        def add(*inputs, outputs=1, **attributes):
            names = [f"{op}{len(self.nodes)}_{index}" for index in range(outputs)]
            operands = [self._operand(value) for value in inputs]
            self.nodes.append(onnx.helper.make_node(op, operands, names, **attributes))
            return names[0] if outputs == 1 else names

        return add

    def _operand(self, value):
        if isinstance(value, str):
            return value
        if not isinstance(value, np.ndarray | np.generic):
            value = np.array(value, np.float32 if isinstance(value, float) else np.int64)
        name = f"c{len(self.weights)}"
        self.weights[name] = value
        return name

    def input(self, *shape, dtype=np.float32):
        self.inputs.append(tensor(f"x{len(self.inputs)}", shape, dtype))
        return self.inputs[-1].name

    def weight(self, *shape, spread=0.5):
        return self._operand(np.asarray(self.rng.normal(0, spread, shape), np.float32))

    def size(self, x, axis):
        """The size of one axis as a list, the way TorchScript's exporter asks for it."""
        return self.Unsqueeze(self.Gather(self.Shape(x), axis), [0])

    def join(self, *sizes):
        return self.Concat(*[[size] if isinstance(size, int) else size for size in sizes], axis=0)

    def last(self, op):
        """The output of the latest node of this operator."""
        return next(node.output[0] for node in reversed(self.nodes) if node.op_type == op)

    def model(self, outputs, opset=21):
        declared = [onnx.ValueInfoProto(name=name) for name in outputs]
        return make_model(self.nodes, self.inputs, declared, self.weights, opset)


def compare_with_untouched(model, runtime, shapes, rng, tolerance):
    """Runs the rewritten model on cpu and the untouched one on reference, at each set of sizes.

    Returns the operators of the rewritten one.
    """
    data = model.SerializeToString()
    rewritten = Model(data, {"runtime.backends": "cpu"}, runtime)
    untouched = Model(data, {"runtime.backends": "reference", "model.rewrites": False}, runtime)
    fast, plain = Session(rewritten), Session(untouched)
    for sizes in shapes:
        inputs = random_inputs(model, sizes, rng)
        results = fast.run(inputs)
        for name, expected in plain.run(inputs).items():
            magnitude = np.abs(expected[np.isfinite(expected)].astype(np.float64)).max(initial=1)
            np.testing.assert_allclose(
                results[name],
                expected,
                rtol=0,
                atol=tolerance * magnitude,
                err_msg=f"{name} at {sizes}",
                strict=True,
            )
    return [placed.op for placed in rewritten.placement()]


def gelu_erf(g, x, root=2**0.5):
    return g.Mul(g.Mul(x, g.Add(g.Erf(g.Div(x, root)), 1.0)), 0.5)


def gelu_erf_grouped(g, x):
    return g.Mul(x, g.Add(0.5, g.Mul(0.5, g.Erf(g.Mul(x, math.sqrt(0.5))))))


def gelu_tanh(g, x, cubic=0.044715):
    inner = g.Mul(g.Add(x, g.Mul(g.Pow(x, 3.0), cubic)), math.sqrt(2 / math.pi))
    return g.Mul(g.Mul(x, 0.5), g.Add(g.Tanh(inner), 1.0))


def gelu_tanh_factored(g, x):
    inner = g.Mul(g.Mul(x, 0.7978845608), g.Add(1.0, g.Mul(g.Mul(0.044715, x), x)))
    return g.Mul(g.Mul(0.5, x), g.Add(1.0, g.Tanh(inner)))


def silu(g, x):
    return g.Mul(x, g.Sigmoid(x))


def quick_gelu(g, x):
    return g.Mul(g.Sigmoid(g.Mul(x, 1.702)), x)


def hard_swish(g, x, alpha=1 / 6):
    return g.Mul(x, g.HardSigmoid(x, alpha=alpha))


def hard_swish_clipped(g, x):
    return g.Div(g.Mul(x, g.Clip(g.Add(x, 3.0), 0.0, 6.0)), 6.0)


def standardize(g, x, axes=(-1,), mean_axes=None):
    centered = g.Sub(x, g.ReduceMean(x, list(mean_axes or axes)))
    variance = g.ReduceMean(g.Pow(centered, 2.0), list(axes))
    return g.Div(centered, g.Sqrt(g.Add(variance, 0.01)))


def layer_norm(g, x, *sizes):
    normal = standardize(g, x, range(-len(sizes), 0))
    return g.Add(g.Mul(normal, g.weight(*sizes)), g.weight(*sizes))


def rms_norm(g, x, size):
    root = g.Sqrt(g.Add(g.ReduceMean(g.Mul(x, x), [-1]), 0.01))
    return g.Mul(g.weight(size), g.Mul(x, g.Div(1.0, root)))


def batch_norm(g, x, channels):
    lists = [g.weight(channels) for _ in range(3)]
    return g.BatchNormalization(x, *lists, g.rng.uniform(0.5, 2, channels).astype(np.float32))


def linear(g, x, inputs, outputs):
    return g.Add(g.weight(outputs), g.MatMul(x, g.weight(inputs, outputs, spread=inputs**-0.5)))


def split_heads(g, x, head_size, order=(0, 2, 1, 3)):
    return g.Transpose(g.Reshape(x, g.join(g.size(x, 0), g.size(x, 1), -1, head_size)), perm=order)


def merge_heads(g, x):
    by_tokens = g.Transpose(x, perm=[0, 2, 1, 3])
    return g.Reshape(by_tokens, g.join(g.size(by_tokens, 0), g.size(by_tokens, 1), -1))


def attend(g, query, columns, value, scale="after", mask=None, guard=False, axis=-1):
    """`columns` are the transposed keys, and `mask` is a function of the scores."""
    if scale == "before":
        query = g.Mul(query, 0.4)
    if scale == "split":
        size = g.Cast(g.Slice(g.Shape(query), [-1], [2**63 - 1]), to=onnx.TensorProto.FLOAT)
        root = g.Sqrt(g.Div(1.0, g.Sqrt(size)))
        query, columns = g.Mul(query, root), g.Mul(columns, root)
    scores = g.MatMul(query, columns)
    if scale == "after":
        scores = g.Div(scores, 2.5)
    weights = g.Softmax(mask(scores) if mask else scores, axis=axis)
    if guard:
        weights = g.Where(g.IsNaN(weights), 0.0, weights)
    return g.MatMul(weights, value)


def self_attention(g, x, width, heads, head_size, **options):
    """As in BERT: [batch, tokens, width] to [batch, tokens, heads * head_size]."""
    query, key, value = (linear(g, x, width, heads * head_size) for _ in range(3))
    query, value = split_heads(g, query, head_size), split_heads(g, value, head_size)
    columns = split_heads(g, key, head_size, (0, 2, 3, 1))
    return merge_heads(g, attend(g, query, columns, value, **options))


def packed_attention(g, x, width, heads, head_size, unbind=False):
    """As in timm: one product for queries, keys and values."""
    packed = linear(g, x, width, 3 * heads * head_size)
    packed = g.Transpose(g.Reshape(packed, [0, 0, 3, heads, head_size]), perm=[2, 0, 3, 1, 4])
    if unbind:
        parts = [g.Squeeze(part, [0]) for part in g.Split(packed, outputs=3, num_outputs=3)]
    else:
        parts = [g.Squeeze(g.Slice(packed, [i], [i + 1], [0]), [0]) for i in range(3)]
    return merge_heads(g, attend(g, parts[0], g.Transpose(parts[1], perm=[0, 1, 3, 2]), parts[2]))


def sequence_first_attention(g, x, heads, head_size):
    """As in torch.nn.MultiheadAttention, output projection included."""
    width = heads * head_size
    x = g.Transpose(x, perm=[1, 0, 2])
    tokens, batch = g.size(x, 0), g.size(x, 1)
    packed = g.Reshape(linear(g, x, width, 3 * width), g.join(tokens, batch, 3, width))
    packed = g.Squeeze(g.Transpose(g.Unsqueeze(packed, [0]), perm=[3, 1, 2, 0, 4]), [3])

    def part(index):
        rows = g.Reshape(g.Gather(packed, index), g.join(tokens, g.Mul(batch, [heads]), head_size))
        return g.Reshape(g.Transpose(rows, perm=[1, 0, 2]), g.join(batch, heads, tokens, head_size))

    y = attend(g, part(0), g.Transpose(part(1), perm=[0, 1, 3, 2]), part(2), scale="split")
    rows = g.Reshape(g.Transpose(y, perm=[2, 0, 1, 3]), g.join(g.Mul(batch, tokens), width))
    y = g.Gemm(rows, g.weight(width, width, spread=width**-0.5), g.weight(width), transB=1)
    return g.Transpose(g.Reshape(y, g.join(tokens, batch, width)), perm=[1, 0, 2])
