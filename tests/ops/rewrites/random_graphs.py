"""Random small graphs: odd sizes, broadcasts, fusable patterns and changes of layout.

Every step is continuous and keeps magnitudes moderate, so that rounding stays small and any large
difference is a fault.
"""

import math
import random
from dataclasses import dataclass

import numpy as np

from ops.rewrites import sketch as s

SIZES = [1, 2, 3, 4, 5, 7, 8, 12, 16, 17, 33]
MOST_ELEMENTS = 6000
# Placeholders, and the largest size that each gets.
PLACEHOLDERS = {"n": 3, "t": 9, "h": 11}


@dataclass(frozen=True)
class Tensor:
    name: str
    # Each size is a number, a placeholder's name, or None for one that follows from placeholders.
    shape: tuple
    # An upper bound on its number of elements.
    most: int


class UnsuitableError(Exception):
    """The step does not apply to this tensor."""


def need(condition):
    if not condition:
        raise UnsuitableError


def fixed(size):
    need(isinstance(size, int))
    return size


def replaced(shape, axis, *sizes):
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


class RandomGraph:
    """Each `step_*` checks that it suits a tensor before it adds a node, then returns the name and
    shape of its result and, if it may have more elements, by what factor."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.g = s.Sketch(seed)
        self.tensors = [self._input(self._first_shape())]
        steps = [getattr(self, name) for name in dir(self) if name.startswith("step_")]
        length = self.random.randint(3, 14)
        while len(self.tensors) < length:
            x = self.tensors[-1] if self._chance(0.8) else self.pick(self.tensors)
            try:
                name, shape, *growth = self.pick(steps)(x)
            except UnsuitableError:
                continue
            most = math.ceil(x.most * math.prod(growth))
            if most <= MOST_ELEMENTS or most <= x.most:
                self.tensors.append(Tensor(name, tuple(shape), most))

    def model(self):
        """Its outputs are the last tensor and a few others, also from inside patterns."""
        share = self.pick([0, 0, 0.05, 0.2])
        visible = [name for node in self.g.nodes for name in node.output if self._chance(share)]
        visible += [x.name for x in self.tensors[1:] if self._chance(0.15)]
        return self.g.model(list(dict.fromkeys([self.tensors[-1].name, *visible])))

    def shapes(self):
        """Placeholder values for successive runs; the last repeats the first."""
        runs = [
            {name: self.random.randint(1, most) for name, most in PLACEHOLDERS.items()}
            for _ in range(3)
        ]
        return [*runs, runs[0]]

    def _chance(self, probability=0.5):
        return self.random.random() < probability

    def _first_shape(self):
        batch, width = self.pick(["n", 1, 2]), self.pick(SIZES)
        image = (batch, width, self.pick(["h", 1, 6, 9]), self.pick(["t", 5, 8]))
        sequence = (batch, self.pick(["t", 1, 5]), width)
        return self.pick([image, image, sequence, sequence, (batch, width), (batch, width, "t")])

    def _input(self, shape):
        most = math.prod(PLACEHOLDERS.get(size, size) for size in shape)
        return Tensor(self.g.input(*shape), shape, most)

    def _axis(self, x):
        return self.random.randrange(len(x.shape))

    def _spelt(self, axis, x):
        return self.pick([axis, axis - len(x.shape)])

    def _broadcast_operand(self, x):
        shape = x.shape[self.random.randint(0, len(x.shape)) :]
        shape = [size if size is not None and self._chance() else 1 for size in shape]
        if self._chance(0.3) or not all(isinstance(size, int) for size in shape):
            return self.g.input(*shape)
        return self.g.weight(*shape)

    def step_unary(self, x):
        op = self.pick(["Relu", "Sigmoid", "Tanh", "Neg", "Abs", "LeakyRelu", "Erf", "Elu", "Sin"])
        return getattr(self.g, op)(x.name), x.shape

    def step_activation(self, x):
        gelus = [s.gelu_erf, s.gelu_erf_grouped, s.gelu_tanh, s.gelu_tanh_factored]
        others = [s.silu, s.quick_gelu, s.hard_swish, s.hard_swish_clipped]
        activation = self.pick([*gelus, *others, lambda g, y: g.Clip(y, 0.0, 1.5)])
        return activation(self.g, x.name), x.shape

    def step_broadcast(self, x):
        operands = [x.name, self._broadcast_operand(x)]
        self.random.shuffle(operands)
        return getattr(self.g, self.pick(["Add", "Sub", "Mul", "Max", "Min"]))(*operands), x.shape

    def step_residual(self, x):
        alike = [other for other in self.tensors if other.shape == x.shape and None not in x.shape]
        return self.g.Add(x.name, self.pick(alike or [x]).name), x.shape

    def step_choose(self, x):
        condition = self.g.Greater(self._broadcast_operand(x), 0.0)
        return self.g.Where(condition, x.name, self._broadcast_operand(x)), x.shape

    def step_nothing(self, x):
        g, y = self.g, x.name
        spellings = [
            lambda: g.Identity(y),
            lambda: g.Dropout(y),
            lambda: g.Mul(y, 1.0),
            lambda: g.Reshape(g.Flatten(y, axis=self._axis(x)), g.Shape(y)),
            lambda: g.Slice(y, [0], [2**63 - 1], [self._axis(x)]),
            lambda: g.Transpose(g.Transpose(y)),
        ]
        return self.pick(spellings)(), x.shape

    def step_transpose(self, x):
        order = self.random.sample(range(len(x.shape)), len(x.shape))
        return self.g.Transpose(x.name, perm=order), [x.shape[axis] for axis in order]

    def step_split_axis(self, x):
        axis = self._axis(x)
        size = fixed(x.shape[axis])
        need(len(x.shape) < 5)
        outer = self.pick([part for part in range(1, size + 1) if size % part == 0])
        sizes = [self.g.size(x.name, index) for index in range(len(x.shape))]
        target = self.g.join(*replaced(sizes, axis, outer, self.pick([-1, size // outer])))
        return self.g.Reshape(x.name, target), replaced(x.shape, axis, outer, size // outer)

    def step_merge_axes(self, x):
        need(len(x.shape) > 2)
        axis = self.random.randrange(len(x.shape) - 1)
        pair = x.shape[axis : axis + 2]
        size = math.prod(pair) if all(isinstance(size, int) for size in pair) else None
        target = self.g.join(*[0] * axis, -1, self.g.Shape(x.name, start=axis + 2))
        return self.g.Reshape(x.name, target), (*x.shape[:axis], size, *x.shape[axis + 2 :])

    def step_select(self, x):
        axis = self._axis(x)
        size = fixed(x.shape[axis])
        need(len(x.shape) > 2)
        index = self.random.randrange(-size, size)
        return self.g.Gather(x.name, index, axis=self._spelt(axis, x)), replaced(x.shape, axis)

    def step_slice(self, x):
        axis, step = self._axis(x), self.pick([1, 1, 2, -1])
        start = self.pick([0, -2]) if step > 0 else -1
        size = x.shape[axis]
        size = len(range(size)[start::step]) if isinstance(size, int) else None
        end = 2**63 - 1 if step > 0 else -(2**63)
        y = self.g.Slice(x.name, [start], [end], [self._spelt(axis, x)], [step])
        return y, replaced(x.shape, axis, size)

    def step_gate_halves(self, x):
        axis = self._axis(x)
        need(fixed(x.shape[axis]) % 2 == 0)
        first, second = self.g.Split(x.name, outputs=2, axis=axis, num_outputs=2)
        y = self.g.Mul(first, self.g.Sigmoid(second))
        return y, replaced(x.shape, axis, x.shape[axis] // 2)

    def step_concat(self, x):
        axis = self._axis(x)
        size = x.shape[axis] * 2 if isinstance(x.shape[axis], int) else None
        y = self.g.Concat(self.g.Tanh(x.name), x.name, axis=self._spelt(axis, x))
        return y, replaced(x.shape, axis, size), 2

    def step_reduce(self, x):
        axis = self._axis(x)
        y = getattr(self.g, self.pick(["ReduceMean", "ReduceMax"]))(x.name, [self._spelt(axis, x)])
        if self._chance():
            return self.g.Sub(x.name, y), x.shape
        return y, replaced(x.shape, axis, 1)

    def step_softmax(self, x):
        return self.g.Softmax(x.name, axis=self._spelt(self._axis(x), x)), x.shape

    def step_normalize(self, x):
        if not isinstance(x.shape[-1], int):
            return s.standardize(self.g, x.name), x.shape
        return self.pick([s.layer_norm, s.rms_norm])(self.g, x.name, x.shape[-1]), x.shape

    def step_linear(self, x):
        inputs, outputs = fixed(x.shape[-1]), self.pick(SIZES)
        g = self.g
        if self._chance():
            y = s.linear(g, x.name, inputs, outputs)
        else:
            transposes = self._chance()
            dims = (outputs, inputs) if transposes else (inputs, outputs)
            weights = g.weight(*dims, spread=inputs**-0.5)
            y = g.Gemm(
                g.Reshape(x.name, [-1, inputs]), weights, g.weight(outputs), transB=transposes
            )
            y = s.batch_norm(g, y, outputs) if self._chance(0.3) else y
            y = g.Reshape(y, g.join(g.Shape(x.name, end=-1), outputs))
        return y, (*x.shape[:-1], outputs), outputs / inputs

    def _mask(self, x):
        g = self.g
        batch, tokens = (size or 1 for size in x.shape[:2])
        shape = self.pick([(tokens, tokens), (batch, 1, 1, tokens), (batch, 1, tokens, 1)])
        kind = self.pick(["none", "added", "lowest", "guarded"])
        if kind == "none":
            return {}
        if kind == "added":
            return {"mask": lambda scores: g.Add(scores, g.input(*shape))}
        fill = s.LOWEST if kind == "lowest" else -math.inf
        return {
            "mask": lambda scores: g.Where(g.input(*shape, dtype=bool), scores, fill),
            "guard": kind == "guarded",
        }

    def step_attention(self, x):
        need(len(x.shape) == 3)
        width = fixed(x.shape[-1])
        need(x.most // width <= 100)
        heads, head_size = self.pick([1, 2, 3]), self.pick([1, 3, 8, 17])
        form = self.pick(["separate", "separate", "packed", "sequence first"])
        if form == "sequence first":
            heads = heads if width % heads == 0 else 1
            return s.sequence_first_attention(self.g, x.name, heads, width // heads), x.shape
        if form == "packed":
            y = s.packed_attention(self.g, x.name, width, heads, head_size, unbind=self._chance())
        else:
            scale = self.pick(["before", "after", "split"])
            y = s.self_attention(
                self.g, x.name, width, heads, head_size, scale=scale, **self._mask(x)
            )
        return y, (*x.shape[:2], heads * head_size), heads * head_size / width

    def _image(self, x):
        need(len(x.shape) in (3, 4))
        return fixed(x.shape[1]), len(x.shape) - 2

    @staticmethod
    def _scaled(x, channels, scale):
        """The shape after a layer that multiplies each spatial size, rounding up."""
        if scale == 1:
            return (x.shape[0], channels, *x.shape[2:])
        sizes = [math.ceil(size * scale) if isinstance(size, int) else None for size in x.shape[2:]]
        return (x.shape[0], channels, *sizes)

    def _after_layer(self, y, channels, rank):
        if self._chance(0.4):
            y = s.batch_norm(self.g, y, channels)
        if self._chance(0.2):
            y = self.g.Mul(y, self.g.weight(channels, *[1] * rank))
        return self.g.Relu(y) if self._chance(0.4) else y

    def step_conv(self, x):
        channels, rank = self._image(x)
        groups = self.pick([1, 1, channels, 2 if channels % 2 == 0 else 1])
        outputs = groups * self.pick(SIZES if groups == 1 else [1, 1, 2])
        taps, stride, dilation = self.pick([1, 3, 3, 5]), self.pick([1, 1, 2]), self.pick([1, 1, 2])
        y, pad = x.name, taps // 2 * dilation
        if pad > 0 and self._chance(0.3):
            y, pad = self.g.Pad(y, [0, 0, *[pad] * rank] * 2), 0
        fan_in = channels // groups * taps**rank
        weights = self.g.weight(outputs, channels // groups, *[taps] * rank, spread=fan_in**-0.5)
        bias = [self.g.weight(outputs)] if self._chance() else []
        window = {"strides": [stride] * rank, "dilations": [dilation] * rank}
        y = self.g.Conv(y, weights, *bias, group=groups, pads=[pad] * 2 * rank, **window)
        shape = self._scaled(x, outputs, 1 / stride)
        return self._after_layer(y, outputs, rank), shape, outputs / channels

    step_conv_again = step_conv  # so that it is picked twice as often

    def step_conv_transpose(self, x):
        channels, rank = self._image(x)
        groups = self.pick([1, channels])
        outputs = groups * self.pick([1, 3])
        taps = self.pick([2, 4])
        weights = self.g.weight(channels, outputs // groups, *[taps] * rank, spread=channels**-0.5)
        pads = [taps // 2 - 1] * 2 * rank
        y = self.g.ConvTranspose(x.name, weights, group=groups, strides=[2] * rank, pads=pads)
        growth = 2**rank * outputs / channels
        return self._after_layer(y, outputs, rank), self._scaled(x, outputs, 2), growth

    def step_pool(self, x):
        channels, rank = self._image(x)
        if self._chance(0.3):
            return self.g.Mul(x.name, self.g.Sigmoid(self.g.GlobalAveragePool(x.name))), x.shape
        stride = self.pick([1, 2])
        pool = self.pick([self.g.MaxPool, self.g.AveragePool])
        y = pool(x.name, kernel_shape=[3] * rank, strides=[stride] * rank, pads=[1] * 2 * rank)
        return y, self._scaled(x, channels, 1 / stride)

    def step_resize(self, x):
        channels, rank = self._image(x)
        scales = np.array([1, 1, *[2] * rank], np.float32)
        y = self.g.Resize(x.name, "", scales, mode=self.pick(["nearest", "linear"]))
        return y, self._scaled(x, channels, 2), 2**rank
