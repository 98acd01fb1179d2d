"""Directories with a graph_fallback.json, from the real converter, against NumPy."""

import json
import pkgutil
import re

import numpy as np
import pytest

from plugins.webdnn import networks as nn
from plugins.webdnn.networks import Network, classifier
from support.webdnn_modules import webdnn_module
from tenon_ctypes import Model, Session

BACKENDS = ["reference", "cpu", "vulkan", "opengl-gl", "opengl-es"]
# Every kernel runs on the GPU backends too, but compiling them all takes long.
KERNEL_BACKENDS = [
    "reference",
    "cpu",
    pytest.param("vulkan", marks=pytest.mark.full),
    pytest.param("opengl-gl", marks=pytest.mark.full),
]

# The formula, and the parameters. Inputs lie between -1 and 1.
UNARY = {
    "Abs": (np.abs, {}),
    "Acos": (np.arccos, {}),
    "Asin": (np.arcsin, {}),
    "Asinh": (np.arcsinh, {}),
    "Atan": (np.arctan, {}),
    "Atanh": (np.arctanh, {}),
    "ClippedRelu": (lambda x: x.clip(0, 0.5), {"cap": 0.5}),
    "Cos": (np.cos, {}),
    "Cosh": (np.cosh, {}),
    "Elu": (lambda x: np.where(x < 0, np.expm1(x), x), {}),
    "Exp": (np.exp, {}),
    "LeakyRelu": (lambda x: np.maximum(x, 0.25 * x), {"slope": 0.25}),
    "Relu": (lambda x: np.maximum(x, 0), {}),
    "ScalarAdd": (lambda x: x + 3, {"value": 3}),
    "ScalarMul": (lambda x: x * -1.5, {"value": -1.5}),
    "ScalarPow": (lambda x: x**3, {"value": 3}),
    "Sigmoid": (lambda x: 1 / (1 + np.exp(-x)), {}),
    "Sin": (np.sin, {}),
    "Sinh": (np.sinh, {}),
    "Softplus": (lambda x: np.log1p(np.exp(2 * x)) / 2, {"beta": 2.0}),
    "Softsign": (lambda x: x / (1 + np.abs(x)), {}),
    "Tan": (np.tan, {}),
    "Tanh": (np.tanh, {}),
    "ThresholdRelu": (lambda x: np.where(x > 0.25, x, 0), {"threshold": 0.25}),
}
# Inputs lie between 1 and 4.
UNARY_OF_LARGE = {
    "Acosh": (np.arccosh, {}),
    "HardSigmoid": (lambda x: (0.2 * x + 0.5).clip(0, 1), {}),
    "Log": (np.log, {}),
    "Rsqrt": (lambda x: x**-0.5, {}),
    "Softplus": (lambda x: np.log1p(np.exp(x)), {"beta": 1.0}),
    "Sqrt": (np.sqrt, {}),
}
BINARY = {
    "ElementwiseAdd": np.add,
    "ElementwiseDiv": np.divide,
    "ElementwiseMul": np.multiply,
    "ElementwisePow": np.power,
    "Greater": np.greater,
    "GreaterEqual": np.greater_equal,
}


def image(net, axes="NHWC", channels=3, **bounds):
    shape = {"N": 2, "H": 32, "W": 35, "C": channels}
    return net.input(axes, *(shape[letter] for letter in axes), **bounds)


def features(net, channels=4, **window):
    """An image that a convolution has made, which is how later steps learn its shape."""
    return nn.convolution(image(net), net.weight("NhwC", channels, 3, 3, 3), **window)


def shaped(x):
    """A window of one element, which shows the importer the axes of `x`."""
    return nn.max_pool(x, 1, 1)


def unary(net):
    small, large = shaped(image(net)), shaped(image(net, low=1.0, high=4.0))
    return [
        nn.elementwise(name, formula, x, **parameters)
        for x, table in ((small, UNARY), (large, UNARY_OF_LARGE))
        for name, (formula, parameters) in table.items()
    ]


def binary(net):
    a, b = (shaped(image(net, axes, low=0.5, high=2.0)) for axes in ("NHWC", "NCHW"))
    operands = [(a, b), (b, a), (a, a)]
    return [nn.elementwise(name, BINARY[name], *each) for name in BINARY for each in operands]


def selection(net):
    def select(*xs):
        return nn.elementwise("Select", lambda c, a, b: np.where(c == 1, a, b), *xs)

    a, b = shaped(image(net)), shaped(image(net))
    mask = nn.elementwise("Greater", np.greater, a, b)
    return [select(mask, a, b), select(mask, mask, b), select(mask, b, mask), select(a, mask, b)]


def broadcasts(net):
    x = features(net, padding=1)
    channels, scalar = net.weight("C", 4), net.weight("C", 1)
    columns = net.input("CW", 4, 35)
    return [
        nn.add(x, channels),
        nn.add(channels, x).stored_as("CNWH"),
        nn.add(x, scalar),
        nn.add(x, columns),
        nn.add(x, nn.broadcast(nn.relu(channels), x)),
        shaped(nn.broadcast(columns, x)),
    ]


def convolutions(net):
    return [
        features(net, stride=(2, 3), padding=(1, 2), dilation=(2, 1)),
        nn.convolution(image(net, "NCHW"), net.weight("hwCN", 2, 5, 3, 4), stride=2),
        nn.convolution(image(net, "CHWN"), net.weight("CNwh", 3, 4, 1, 1)).stored_as("NHWC"),
        nn.convolution(image(net, channels=1), net.weight("NhwC", 1, 3, 3, 1)),
    ]


def pools(x, *window, cover_all):
    return [
        nn.max_pool(x, *window, cover_all),
        nn.average_pool(x, *window, cover_all=cover_all),
        nn.average_pool(x, *window, cover_all=cover_all, inside_only=True),
    ]


def overhanging_pools(net):
    return pools(features(net, stride=2, padding=1), 3, 2, 0, cover_all=True)


def padded_pools(net):
    return pools(image(net), (2, 3), (2, 3), (1, 0), cover_all=False)


def pools_with_empty_windows(net):
    return pools(image(net), (1, 2), (2, 3), (0, 2), cover_all=True)


def normalisations(net):
    x = features(net, channels=7)
    return [
        nn.response_normalization(x, n=5, k=2.0, alpha=0.3, beta=0.75),
        nn.response_normalization(x, n=2, k=1.0, alpha=0.1, beta=0.5).stored_as("NCHW"),
        nn.softmax(x),
        nn.normalize(x, eps=0.1),
        nn.softmax(shaped(image(net, "NCHW"))),
    ]


def products(net):
    x = net.input("NAB", 2, 32, 33)
    return [
        nn.linear(net.input("CN", 1024, 2), net.weight("CN", 1024, 5, scale=0.125)),
        nn.tensordot(x, net.weight("DEF", 33, 4, 32, scale=0.125), "AB", "FD"),
        nn.tensordot(net.weight("DEF", 3, 32, 1), x, "E", "A").stored_as("NDFB"),
    ]


def concatenations(net):
    a, b, c = features(net, padding=1), shaped(image(net, "NCHW", 1)), shaped(image(net))
    return [
        nn.concat("C", a, b, c),
        nn.concat("C", b, a).stored_as("HWCN"),
        nn.concat("N", a, nn.relu(a)),
        nn.max_pool(nn.concat("H", c, nn.relu(c)), 3, 2),
    ]


def splits(net):
    x = features(net, channels=6)
    first, *others = nn.split(x, "C", [1, 4])
    planes = nn.split(shaped(image(net, "NCHW")), "C", [2])
    return [first, others[0].stored_as("NCHW"), others[1], *planes]


def copies(net):
    x = features(net, channels=2, stride=4)
    return [nn.softmax(nn.flatten(x)), nn.max_pool(nn.renamed(x, "NCWH"), 2, 1)]


CASES = [
    unary,
    binary,
    selection,
    broadcasts,
    convolutions,
    overhanging_pools,
    padded_pools,
    pools_with_empty_windows,
    normalisations,
    products,
    concatenations,
    splits,
    copies,
]
# The placeholders of a case, at two sets of values.
SIZES = {
    "fixed": [{}],
    "batch": [{"N": 1}, {"N": 3}],
    "image": [{"N": 2, "H": 32, "W": 35}, {"N": 1, "H": 41, "W": 46}],
}


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("encoding", ["raw", "eightbit"])
def test_a_cnn_runs_in_each_encoding(converted, runtime_for, backend, encoding):
    Network(classifier).check(Model(converted("fallback", encoding), runtime=runtime_for(backend)))


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_cnn_runs_with_a_placeholder_batch(converted, runtime_for, backend):
    model = Model(converted("fallback", N=1), runtime=runtime_for(backend))
    for batch in (3, 1):
        Network(classifier, N=batch).check(model)


@pytest.mark.parametrize("backend", KERNEL_BACKENDS)
@pytest.mark.parametrize("sizes", SIZES.values(), ids=SIZES)
@pytest.mark.parametrize("case", CASES)
def test_each_kernel_agrees_with_numpy(runtime_for, tmp_path, case, sizes, backend):
    networks = [Network(case, **each) for each in sizes]
    # The cpu backend leaves a few rare functions, such as Acosh, to the reference.
    settings = {"runtime.fallback": case is unary and backend == "cpu"}
    model = Model(networks[0].convert(tmp_path), settings, runtime_for(backend))
    for network in networks:
        network.check(model)


def test_the_cases_use_every_kernel_of_the_converter(tmp_path):
    used = set()
    for case in CASES:
        file = Network(case, N=1).convert(tmp_path) / "graph_fallback.json"
        names = (step["entry_func_name"] for step in json.loads(file.read_text())["exec_infos"])
        used.update(re.sub("_[0-9a-f]{56}$|_", "", name) for name in names)
    modules = pkgutil.iter_modules(webdnn_module("backend.fallback.kernels").__path__)
    kernels = {module.name.replace("_", "") for module in modules}
    assert kernels - used == {"elementwise", "util", "splitaxis"}  # which calls itself concat


def test_a_cnn_has_no_movement_between_its_layers(converted, runtime_for):
    model = Model(converted("fallback", N=1), runtime=runtime_for("cpu"))
    operators = [node.op for node in model.placement()]
    assert operators.count("Transpose") <= 2
    assert operators.count("Reshape") <= 1
    assert operators.count("Add") <= 3  # the residual, a bias put after it, and the last bias


def test_an_input_has_the_shape_that_a_later_step_shows(tenon, runtime_for, tmp_path):
    def scaled_first(net):
        x = nn.elementwise("ScalarMul", lambda x: x / 2, image(net), value=0.5)
        return nn.max_pool(nn.add(x, net.weight("C", 3)), 2, 2)

    network = Network(scaled_first, N=2, H=32, W=40)
    network.check(Model(network.convert(tmp_path), runtime=runtime_for("cpu")))
    described = json.loads(tenon("inspect", tmp_path, "--json").stdout)
    assert described["inputs"][0]["shape"] == ["N", "H", "W", 3]


def test_an_input_that_no_step_shapes_has_an_axis_for_each_placeholder(runtime_for, tmp_path):
    network = Network(lambda net: nn.relu(image(net)), N=2, W=40)
    model = Model(network.convert(tmp_path), runtime=runtime_for("cpu"))
    x = network.inputs[0].array.astype(np.float32).reshape(2, 40, 96)
    (y,) = Session(model).run({model.inputs[0]: x}).values()
    np.testing.assert_array_equal(y, np.maximum(x, 0), strict=True)


def test_a_directory_becomes_a_package(converted, runtime_for, tmp_path):
    runtime = runtime_for("cpu")
    package = runtime.convert(converted("fallback", N=1), tmp_path / "package")
    Network(classifier, N=2).check(Model(package, runtime=runtime))


def test_the_command_runs_a_directory_by_its_fallback_descriptor(tenon, tmp_path):
    for backend in ("webgpu", "fallback"):
        network = Network(classifier)
        folder = network.convert(tmp_path / "model", backend)
    np.save(tmp_path / "x.npy", network.inputs[0].array.astype(np.float32))
    process = tenon("run", folder, "--input", tmp_path / "x.npy", "--output-dir", tmp_path)
    assert process.returncode == 0, process.stderr
    expected = network.outputs[0].array
    np.testing.assert_allclose(np.load(tmp_path / "output_0.npy"), expected, rtol=1e-4)


@pytest.mark.parametrize(
    "spelling",
    [
        "placeholders['N'];",
        "-1 * placeholders['N'] + 2 * (placeholders['N'] + 1) + -2",
        "Math.floor((4 * placeholders['N'] + 3) / 4)",
        "Math.floor((3 * placeholders['N'] + -1) / 3) + 1",
        "Math.floor((placeholders['N'] * placeholders['N']) / placeholders['N'])",
        "2 * Math.floor(placeholders['N'] / 2) + placeholders['N'] % 2",
        "placeholders['N'] + Math.floor(-7 / 2) + 4",
    ],
)
def test_spellings_of_a_size_are_equal(runtime_for, tmp_path, spelling):
    network = Network(features, N=3)
    path = network.convert(tmp_path) / "graph_fallback.json"
    descriptor = json.loads(path.read_text())
    descriptor["exec_infos"][0]["call_option"]["n"] = {"eval": spelling}
    path.write_text(json.dumps(descriptor))
    network.check(Model(path, runtime=runtime_for("cpu")))
