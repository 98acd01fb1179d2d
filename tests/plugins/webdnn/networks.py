"""Networks that are built twice over: as graphs for WebDNN's converter, and as NumPy arrays.

Axes are letters in memory order, as in "NHWC"; a kernel's height and width are "h" and "w".
"""

import contextlib
import functools
import io
import math
import re
import warnings
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from support.webdnn_modules import webdnn_module
from tenon_ctypes import Session


def webdnn_class(package, name):
    module = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=Pooling)(?=2)", "_", name).lower()
    return getattr(webdnn_module(f"{package}.{module}"), name)


Axis = webdnn_class("graph", "Axis")
KNOWN_AXES = {"N": Axis.N, "H": Axis.H, "W": Axis.W, "C": Axis.C, "h": Axis.KH, "w": Axis.KW}
LEVELS = np.array([0, *webdnn_module("encoder.constant_encoder_eightbit").tbl_floats, 1])


@functools.cache
def axis(letter):
    return KNOWN_AXES.get(letter) or Axis(letter)


def order(axes):
    return webdnn_class("graph", "Order")([axis(letter) for letter in axes])


def operator(name, **parameters):
    return webdnn_class("graph.operators", name)(None, **parameters)


def pair(value):
    return value if isinstance(value, tuple) else (value, value)


@dataclass
class Tensor:
    variable: object
    array: np.ndarray
    axes: str

    def seen_as(self, axes):
        """The array with these axes, of size 1 where it has none."""
        own = "".join(letter for letter in axes if letter in self.axes)
        index = tuple(slice(None) if letter in own else None for letter in axes)
        return np.einsum(f"{self.axes}->{own}", self.array)[index]

    def stored_as(self, axes):
        """Has the step that makes it write another layout."""
        return Tensor(self.variable.change_order(order(axes)), self.seen_as(axes), axes)


def result(variable, array, axes):
    """In the order of axes that the converter chose."""
    chosen = "".join(sorted(axes, key=lambda letter: variable.order.axes.index(axis(letter))))
    return Tensor(variable, Tensor(None, array, axes).seen_as(chosen), chosen)


def elementwise(name, formula, *xs, **parameters):
    (y,) = operator(name, **parameters)(*(x.variable for x in xs))
    axes = "".join(dict.fromkeys("".join(x.axes for x in xs)))
    return result(y, formula(*(x.seen_as(axes) for x in xs)).astype(np.float64), axes)


def add(a, b):
    return elementwise("ElementwiseAdd", np.add, a, b)


def relu(x):
    return elementwise("Relu", lambda x: np.maximum(x, 0), x)


def windows(image, ksize, stride, padding, fill, *, dilation=1, cover_all=False):
    """NCHWhw, from NCHW."""
    (sh, sw), (ph, pw), (dh, dw) = pair(stride), pair(padding), pair(dilation)
    pads = [(0, 0), (0, 0), (ph, ph + cover_all * (sh - 1)), (pw, pw + cover_all * (sw - 1))]
    spans = [(k - 1) * d + 1 for k, d in zip(pair(ksize), (dh, dw), strict=True)]
    padded = np.pad(image, pads, constant_values=fill)
    return sliding_window_view(padded, spans, (2, 3))[:, :, ::sh, ::sw, ::dh, ::dw]


def convolution(x, w, stride=1, padding=0, dilation=1):
    kernel = w.seen_as("NChw")
    window = {"ksize": kernel.shape[2:], "stride": stride, "padding": padding}
    (y,) = operator("Convolution2D", **window, dilation_rate=dilation)(x.variable, w.variable)
    taps = windows(x.seen_as("NCHW"), **window, fill=0, dilation=dilation)
    return result(y, np.einsum("NCHWhw,OChw->NOHW", taps, kernel, optimize=True), "NCHW")


def max_pool(x, ksize, stride, padding=0, cover_all=True):
    window = {"ksize": ksize, "stride": stride, "padding": padding, "cover_all": cover_all}
    (y,) = operator("MaxPooling2D", **window)(x.variable)
    return result(y, windows(x.seen_as("NCHW"), **window, fill=-np.inf).max((4, 5)), "NCHW")


def average_pool(x, ksize, stride, padding=0, *, cover_all=True, inside_only=False):
    window = {"ksize": ksize, "stride": stride, "padding": padding, "cover_all": cover_all}
    (y,) = operator("AveragePooling2D", **window, divide_without_padding=inside_only)(x.variable)
    image = x.seen_as("NCHW")
    area = windows(np.ones_like(image), **window, fill=0 if inside_only else 1).sum((4, 5))
    return result(y, windows(image, **window, fill=0).sum((4, 5)) / (area + 1e-8), "NCHW")


def response_normalization(x, n, k, alpha, beta):
    (y,) = operator("LocalResponseNormalization", n=n, k=k, alpha=alpha, beta=beta)(x.variable)
    image = x.seen_as("NHWC")
    squares = np.pad(image**2, [(0, 0)] * 3 + [(n // 2, n // 2)])
    sums = sliding_window_view(squares, n // 2 * 2 + 1, 3).sum(-1)
    return result(y, image / (k + alpha * sums) ** beta, "NHWC")


def linear(x, w):
    (y,) = operator("Linear")(x.variable, w.variable)
    return result(y, np.einsum(f"{x.axes},{w.axes.replace('N', 'O')}->NO", x.array, w.array), "NC")


def tensordot(a, b, a_terms, b_terms):
    terms = [[axis(letter) for letter in each] for each in (a_terms, b_terms)]
    (y,) = operator("Tensordot", axes=terms)(a.variable, b.variable)
    indices = [[x.axes.index(each) for each in own] for x, own in ((a, a_terms), (b, b_terms))]
    axes = re.sub(f"[{a_terms}]", "", a.axes) + re.sub(f"[{b_terms}]", "", b.axes)
    return result(y, np.tensordot(a.array, b.array, indices), axes)


def softmax(x):
    (y,) = operator("Softmax", axis=axis(x.axes[-1]))(x.variable)
    powers = np.exp(x.array)
    return result(y, powers / powers.sum(-1, keepdims=True), x.axes)


def normalize(x, eps):
    (y,) = operator("Normalize", axis=axis(x.axes[-1]), eps=eps)(x.variable)
    return result(y, x.array / (np.linalg.norm(x.array, axis=-1, keepdims=True) + eps), x.axes)


def concat(letter, *xs):
    (y,) = operator("Concat", axis=axis(letter))(*(x.variable for x in xs))
    axes = xs[0].axes
    return result(y, np.concatenate([x.seen_as(axes) for x in xs], axes.index(letter)), axes)


def split(x, letter, sections):
    ys = operator("SplitAxis", sections=sections, axis=axis(letter))(x.variable)
    parts = np.split(x.array, sections, x.axes.index(letter))
    return [result(y, part, x.axes) for y, part in zip(ys, parts, strict=True)]


def flatten(x):
    """To NC, keeping the first axis."""
    first, *others = x.variable.shape
    y = x.variable.reshape([first, math.prod(others)], order("NC"))
    return Tensor(y, x.array.reshape(len(x.array), -1), "NC")


def renamed(x, axes):
    return Tensor(x.variable.reinterpret_axes(order(axes)), x.array, axes)


def broadcast(x, like):
    shape, axes = like.variable.shape, like.axes
    (y,) = operator("Broadcast", out_shape=shape, out_order=order(axes))(x.variable)
    return Tensor(y, np.broadcast_to(x.seen_as(axes), like.array.shape), axes)


class Network:
    """`build` makes its outputs from the network. `sizes` has the values of the placeholders."""

    def __init__(self, build, **sizes):
        self.sizes = sizes
        self.placeholders = {
            label: webdnn_class("graph", "Placeholder")(label=label) for label in sizes
        }
        self.inputs = []
        self._weights = np.random.default_rng(1)
        self._inputs = np.random.default_rng(2)
        with warnings.catch_warnings(action="ignore"):
            outputs = build(self)
        self.outputs = outputs if isinstance(outputs, list) else [outputs]

    def input(self, axes, *shape, low=-1.0, high=1.0):
        """A size in `shape` is a placeholder if the network has one named for its axis."""
        named = list(zip(axes, shape, strict=True))
        symbolic = [self.placeholders.get(letter, size) for letter, size in named]
        array = self._inputs.uniform(low, high, [self.sizes.get(*each) for each in named])
        variable = webdnn_class("graph", "Variable")(symbolic, order(axes))
        self.inputs.append(Tensor(variable, array.astype(np.float32).astype(np.float64), axes))
        return self.inputs[-1]

    def weight(self, axes, *shape, scale=0.5):
        """Of values that `eightbit` holds exactly, so that one oracle serves both encodings."""
        levels = self._weights.choice(LEVELS, shape) * self._weights.choice([-1, 1], shape)
        levels.flat[0] = 1
        array = (levels * np.float32(scale)).astype(np.float32)
        variable = webdnn_class("graph.variables", "ConstantVariable")(array, order(axes))
        return Tensor(variable, array.astype(np.float64), axes)

    def convert(self, folder, backend="fallback", encoding="raw"):
        ports = ([each.variable for each in side] for side in (self.inputs, self.outputs))
        graph = webdnn_class("graph", "Graph")(*ports)
        generate = webdnn_module("backend").generate_descriptor
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
            generate(backend, graph, constant_encoder_name=encoding).save(str(folder))
        return folder

    def check(self, model, *, flat=False):
        """Runs it. Unless `flat`, its inputs and outputs must have their variables' shapes."""
        arrays = (each.array.astype(np.float32) for each in self.inputs)
        feeds = zip(model.inputs, (each.ravel() if flat else each for each in arrays), strict=True)
        outputs = Session(model).run(dict(feeds))
        for name, expected in zip(model.outputs, self.outputs, strict=True):
            if not flat:
                assert outputs[name].shape == expected.array.shape
            np.testing.assert_allclose(
                outputs[name].ravel(), expected.array.ravel(), rtol=1e-4, atol=1e-5
            )


def classifier(net):
    """A small residual CNN."""

    def layer(x, channels, **window):
        y = convolution(x, net.weight("NhwC", channels, 3, 3, x.array.shape[-1]), **window)
        return add(y, net.weight("C", channels))

    x = max_pool(relu(layer(net.input("NHWC", 1, 32, 36, 3), 8, padding=1)), 3, 2)
    x = relu(add(x, layer(x, 8, padding=1)))
    x = average_pool(relu(layer(x, 12, stride=2, padding=1)), 2, 2)
    logits = linear(x, net.weight("NHWC", 10, *x.array.shape[1:], scale=0.125))
    return softmax(add(logits, net.weight("C", 10)))
