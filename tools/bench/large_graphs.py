"""Graphs of any number of nodes, in the shapes that tempt a loader into quadratic work."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import onnx

from testdir import Array, Tensors

WIDTH = 8
X = np.linspace(-1, 1, 2 * WIDTH, dtype=np.float32).reshape(2, WIDTH)
FIXED = f"float[2, {WIDTH}]"
OPEN = f"float[rows, {WIDTH}]"


@dataclass
class LargeGraph:
    """In ONNX's text form, with the outputs that NumPy computes for its inputs."""

    nodes: list[str]
    expected: Tensors
    inputs: Tensors = field(default_factory=lambda: {"x": X})
    weights: Tensors = field(default_factory=dict)
    port_type: str = FIXED

    def serialise(self) -> bytes:
        inputs, outputs = self._declare(self.inputs), self._declare(self.expected)
        header = f'<ir_version: 10, opset_import: ["": 21]> g ({inputs}) => ({outputs})'
        model = onnx.parser.parse_model(header + "{" + "\n".join(self.nodes) + "}")
        model.graph.initializer.extend(
            onnx.numpy_helper.from_array(array, name) for name, array in self.weights.items()
        )
        return bytes(model.SerializeToString())

    def _declare(self, names: Iterable[str]) -> str:
        return ", ".join(f"{self.port_type} {name}" for name in names)


def _scalar(number: float) -> Array:
    return np.array(number, np.float32)


def chain(size: int) -> LargeGraph:
    """Each node reads the one before it, and half of them read the input too."""
    nodes, y = ["v0 = Abs(x)"], np.abs(X)
    for step in range(size // 2):
        nodes += [f"t{step} = Neg(v{step})", f"v{step + 1} = Sub(x, t{step})"]
        y = X + y
    return LargeGraph(nodes, {f"v{size // 2}": y})


def fan_out(size: int) -> LargeGraph:
    """The branches of one value are all alive when a single node joins them."""
    count = size // 2
    nodes = [f"m{index} = Mul(x, k{index})" for index in range(count)]
    nodes += [f"r{index} = Softmax(m{index})" for index in range(count)]
    nodes.append(f"y = Max({', '.join(f'r{index}' for index in range(count))})")
    factors = np.linspace(2, 3, count, dtype=np.float32)
    powers = np.exp(X * factors[:, None, None])
    y = (powers / powers.sum(-1, keepdims=True)).max(0)
    weights = {f"k{index}": _scalar(factor) for index, factor in enumerate(factors)}
    return LargeGraph(nodes, {"y": y}, weights=weights)


def ports(size: int) -> LargeGraph:
    """An input and an output for every two nodes."""
    inputs = {f"x{index}": X + index for index in range(size // 2)}
    nodes = [f"{name}n = Neg({name})\n{name}y = Abs({name}n)" for name in inputs]
    return LargeGraph(nodes, {f"{name}y": np.abs(x) for name, x in inputs.items()}, inputs)


def residual(size: int) -> LargeGraph:
    """Blocks of a product, a bias, an activation and a sum, each with weights of its own."""
    rng = np.random.default_rng(0)
    nodes, weights, y = ["v0 = Abs(x)"], {}, np.abs(X)
    for block in range(size // 4):
        matrix = weights[f"w{block}"] = rng.standard_normal((WIDTH, WIDTH), np.float32) / size
        bias = weights[f"b{block}"] = rng.standard_normal(WIDTH, np.float32) / size
        nodes += [
            f"p{block} = MatMul(v{block}, w{block})",
            f"s{block} = Add(p{block}, b{block})",
            f"r{block} = Relu(s{block})",
            f"v{block + 1} = Add(r{block}, v{block})",
        ]
        y = np.maximum(y @ matrix + bias, 0) + y
    return LargeGraph(nodes, {f"v{size // 4}": y}, weights=weights)


def alternating(size: int) -> LargeGraph:
    """The cpu backend leaves float64 to `reference`, so the two take turns."""
    nodes, y = ["v0 = Abs(x)"], np.abs(X)
    for step in range(size // 4):
        nodes += [
            f"d{step} = Cast<to = 11>(v{step})",
            f"h{step} = Hardmax(d{step})",
            f"f{step} = Cast<to = 1>(h{step})",
            f"v{step + 1} = Add(f{step}, v{step})",
        ]
        y = y + np.eye(WIDTH, dtype=np.float32)[y.argmax(-1)]
    return LargeGraph(nodes, {f"v{size // 4}": y})


def symbolic(size: int) -> LargeGraph:
    """An exporter's shape arithmetic on a placeholder, around each useful node."""
    nodes, y = ["v0 = Abs(x)"], np.abs(X)
    for step in range(size // 8):
        nodes += [
            f"s{step} = Shape(v{step})",
            f"n{step} = Gather(s{step}, first)",
            f"t{step} = Concat<axis = 0>(n{step}, halves)",
            f"h{step} = Reshape(v{step}, t{step})",
            f"m{step} = ReduceMin(h{step}, last)",
            f"c{step} = Sub(h{step}, m{step})",
            f"r{step} = Reshape(c{step}, s{step})",
            f"v{step + 1} = Add(r{step}, x)",
        ]
        halves = y.reshape(2, 2, -1)
        y = (halves - halves.min(-1, keepdims=True)).reshape(X.shape) + X
    weights = {"first": np.array([0]), "halves": np.array([2, -1]), "last": np.array([-1])}
    return LargeGraph(nodes, {f"v{size // 8}": y}, weights=weights, port_type=OPEN)


def branches(size: int) -> LargeGraph:
    """A chain of Ifs on the data, with two nodes in each branch."""
    nodes = ["v0 = Abs(x)", "top = ReduceMax<keepdims = 0>(x)", "c = Greater(top, zero)"]
    y = np.abs(X)
    for step in range(size // 5):
        nodes.append(
            f"""v{step + 1} = If(c) <
                then_branch = t () => ({FIXED} a) {{ n = Neg(v{step}) a = Sub(x, n) }},
                else_branch = e () => ({FIXED} b) {{ n = Abs(v{step}) b = Mul(x, n) }}>"""
        )
        y = X + y
    return LargeGraph(nodes, {f"v{size // 5}": y}, weights={"zero": _scalar(0)})


GRAPHS: dict[str, Callable[[int], LargeGraph]] = {
    make.__name__: make
    for make in (chain, fan_out, ports, residual, alternating, symbolic, branches)
}


def write_heavy_model(folder: Path, layers: int, width: int = 4096) -> tuple[Tensors, Tensors]:
    """Writes model.onnx, a stack of products with external weights. Returns inputs and outputs.

    Each layer's matrix is another rotation of one random one, so a misplaced weight shows.
    """
    rng = np.random.default_rng(0)
    matrix = rng.standard_normal((width, width), np.float32) / np.float32(width**0.5)
    y = x = rng.standard_normal((1, width), np.float32)
    nodes = [f"v{layer + 1} = MatMul(v{layer}, w{layer})" for layer in range(layers)]
    graph = LargeGraph(nodes, {f"v{layers}": y}, {"v0": x}, port_type=f"float[1, {width}]")
    model = onnx.load_from_string(graph.serialise())
    with (folder / "weights.bin").open("wb") as file:
        for layer in range(layers):
            weight = model.graph.initializer.add(name=f"w{layer}", dims=matrix.shape)
            weight.data_type, weight.data_location = weight.FLOAT, weight.EXTERNAL
            place = {"location": "weights.bin", "offset": file.tell(), "length": matrix.nbytes}
            for key, value in place.items():
                weight.external_data.add(key=key, value=str(value))
            matrix[layer:].tofile(file)
            matrix[:layer].tofile(file)
            y = np.roll(y, layer) @ matrix
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return {"v0": x}, {f"v{layers}": y}
