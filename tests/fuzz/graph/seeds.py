"""The graph fuzzer's seeds: ONNX's node tests, and the graphs of our own tests."""

import importlib
from pathlib import Path

import numpy as np
import onnx

from core.plan.random_programs import random_program
from ops.rewrites import test_rewrites
from ops.rewrites.random_graphs import RandomGraph
from ops.rewrites.sketch import Sketch
from plugins.cpu import test_engine, test_quantized, test_recurrent
from plugins.cpu.operator_cases import Graph, fixed, one_node, real
from support.text_models import random_inputs

ONNX_DATA = Path(onnx.__file__).parent / "backend" / "test" / "data"
CPU_TABLES = ["elementwise", "fourier", "movement", "products", "quantized", "reductions", "resize"]
MOST_BYTES = 48_000
MOST_NODES = 40
RANDOM_GRAPHS = 60


def as_case(model, inputs):
    """The model with its inputs' values as initializers, and with all tensors as raw bytes."""
    case = onnx.ModelProto()
    case.CopyFrom(model)
    for name, array in inputs.items():
        case.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), name))
    _use_raw_bytes(case.graph)
    return case.SerializeToString()


def _use_raw_bytes(graph):
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    for tensor in [*graph.initializer, *(each.t for each in attributes if each.HasField("t"))]:
        tensor.CopyFrom(
            onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(tensor), tensor.name)
        )
    for attribute in attributes:
        if attribute.HasField("g"):
            _use_raw_bytes(attribute.g)


def _onnx_test(folder):
    """A sequence that is an input becomes one that the graph constructs."""
    model = onnx.load(folder / "model.onnx")
    graph, inputs = model.graph, {}
    weights = {tensor.name for tensor in graph.initializer}
    declared = [value for value in graph.input if value.name not in weights]
    del graph.input[:]
    for index, value in enumerate(declared):
        data = (folder / "test_data_set_0" / f"input_{index}.pb").read_bytes()
        if value.type.HasField("tensor_type"):
            inputs[value.name] = onnx.numpy_helper.to_array(onnx.TensorProto.FromString(data))
            graph.input.append(value)
        elif value.type.HasField("sequence_type"):
            items = onnx.numpy_helper.to_list(onnx.SequenceProto.FromString(data))
            named = {f"{value.name}_{place}": item for place, item in enumerate(items)}
            graph.node.insert(0, onnx.helper.make_node("SequenceConstruct", named, [value.name]))
            inputs |= named
    return model, inputs


def _onnx_tests():
    for kind in ["node", "simple", "pytorch-converted", "pytorch-operator"]:
        for path in sorted((ONNX_DATA / kind).glob("*/model.onnx")):
            model, inputs = _onnx_test(path.parent)
            is_standard = model.opset_import[0].domain in ("", "ai.onnx")
            if is_standard and not any(array.dtype == object for array in inputs.values()):
                yield model, inputs


def _graphs_in(table):
    if isinstance(table, Graph):
        yield table
    elif isinstance(table, dict | list | tuple):
        for entry in table.values() if isinstance(table, dict) else table:
            yield from _graphs_in(entry)


def _quantised_graphs():
    for dtype in test_quantized.BYTES:
        for x, w, attributes in test_quantized.ALL_WINDOWS.values():
            net = test_quantized.Network(dtype)
            image = net.input(*x)
            y = net.quantise(net.add("Relu", net.conv(image, *w, **attributes)))
            y = net.quantise(net.add("Add", y, net.quantise(net.conv(image, *w, **attributes))))
            y = net.quantise(net.add("MaxPool", y, kernel_shape=[1] * (len(x) - 2)))
            yield net.graph(net.quantise(net.add("Mul", y, y)))
            data, weights = test_quantized.codes(dtype, *x), fixed(test_quantized.trained(*w))
            yield one_node("ConvInteger", data, weights, **attributes)
            steps = test_quantized.parameters
            operands = data, *steps(dtype, 0.1), weights, *steps(np.int8, 0.1, w[0])
            yield one_node("QLinearConv", *operands, *steps(dtype, 1), **attributes)
        for op in ["MatMul", "Gemm"]:
            net = test_quantized.Network(dtype)
            weights = net.constant(test_quantized.trained(7, 9), 1 + real(9) ** 2, axis=1)
            yield net.graph(net.quantise(net.add(op, net.input(5, 7), weights)))
    dynamic = """q, step, zero = DynamicQuantizeLinear(x); sums = MatMulInteger(q, w, zero);
        reals = Cast<to=1>(sums); scaled = Mul(reals, step); y = Gelu(scaled)"""
    values = {"x": real(2, 5, 7), "w": fixed(test_quantized.trained(7, 9))}
    yield Graph([onnx.parser.parse_node(line) for line in dynamic.split(";")], values, ["y"])


def _fused_graphs():
    """The engine's patterns, on images that are small enough for a seed."""
    small = {
        "image": real(1, 16, 6, 5),
        "images": real(1, 16, 6, 5),
        "channels": fixed(real(16, 1, 1)),
    }
    filters = {"pointwise": (16, 16, 1, 1), "square": (16, 16, 3, 3), "depthwise": (16, 1, 3, 3)}
    small |= {name: fixed(real(*shape)) for name, shape in filters.items()}
    producers = [
        text.replace("group = 40", "group = 16") for text in test_engine.PRODUCERS.values()
    ]
    chain = "a = Conv(image, pointwise); b = Conv<group = 16>(a, depthwise); p = Conv(b, pointwise)"
    readers = [*test_engine.ACTIVATIONS[:4], "Add(p, images)", "Mul(p, channels)", "Add(p, row)"]
    for producer in [*producers, chain]:
        for reader in readers:
            graph = test_engine.graph_of(f"{producer}; y = {reader}")
            values = {name: small.get(name, value) for name, value in graph.values.items()}
            yield Graph(graph.nodes, values, graph.outputs)


def _cpu_graphs():
    for name in CPU_TABLES:
        for key, table in vars(importlib.import_module(f"plugins.cpu.test_{name}")).items():
            yield from _graphs_in(table if key.isupper() else [])
    for op, cell in test_recurrent.CELLS:
        yield test_recurrent.recurrent(op, size=5, bare=True, **cell)
        yield test_recurrent.recurrent(
            op, size=5, lengths=[1, 5, 0], direction="bidirectional", **cell
        )
    yield from _quantised_graphs()
    yield from _fused_graphs()


def _rewritten_models():
    rng = np.random.default_rng(0)
    tables = [
        (test_rewrites.CLEAN_UP, ["n", "t", 4, 6]),
        (test_rewrites.WEIGHTS, ["n", 4, 5, 6]),
        (test_rewrites.FUSIONS, ["n", "t", 6]),
    ]
    for table, shape in tables:
        for build, _ in table.values():
            sketch = Sketch()
            model = sketch.model([build(sketch, sketch.input(*shape))])
            yield model, random_inputs(model, test_rewrites.SHAPES[0], rng)
    for seed in range(RANDOM_GRAPHS):
        graph = RandomGraph(seed)
        model = graph.model()
        yield model, random_inputs(model, graph.shapes()[0], rng)
        model, calls = random_program(seed)
        yield model, calls[0]


def _models():
    yield from _onnx_tests()
    yield from _rewritten_models()
    for graph in _cpu_graphs():
        yield onnx.ModelProto.FromString(graph.serialise()), graph.feeds()


def _kind_of(model, inputs):
    """Seeds that differ only in their sizes and numbers are left to the mutator."""
    nodes = tuple(
        (node.op_type, len(node.input), *sorted((each.name, each.s) for each in node.attribute))
        for node in model.graph.node
    )
    return nodes, len(inputs), tuple(np.ndim(array) for array in inputs.values())


def graph_seeds():
    kinds = set()
    for model, inputs in _models():
        kind = _kind_of(model, inputs)
        if kind not in kinds and len(model.graph.node) <= MOST_NODES:
            case = as_case(model, inputs)
            if len(case) <= MOST_BYTES:
                kinds.add(kind)
                yield case
