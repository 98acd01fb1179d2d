"""Measures how the cost of loading a model grows with its nodes and with its weights."""

import time
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from large_graphs import GRAPHS, write_heavy_model
from new_process import call_in_new_process
from process_memory import MB, forget_peak, peak_resident_mb, resident_mb
from tables import print_header, print_row
from tenon_ctypes import Model, Runtime, Session, Settings
from testdir import MODEL_FILE, Tensors

NODE_COUNTS = (10_000, 100_000)
LAYER_COUNTS = (4, 40)  # of 64 MiB each


@dataclass(frozen=True)
class Cost:
    load_ms: float
    first_run_ms: float
    describe_ms: float
    peak_mb: float  # beyond the started runtime, until the first run has ended


def _measure(path: Path, settings: Settings, inputs: Tensors, expected: Tensors) -> Cost:
    runtime = Runtime(settings)
    Model(GRAPHS["chain"](2).serialise(), runtime=runtime)  # starts the plugins
    forget_peak()
    before_mb = resident_mb()

    start = time.perf_counter()
    model = Model(path, runtime=runtime)
    loaded = time.perf_counter()
    outputs = Session(model).run(inputs)
    ran = time.perf_counter()
    peak_mb = peak_resident_mb() - before_mb
    model.describe_as_text()
    described = time.perf_counter()

    actual = np.stack([outputs[name] for name in expected])
    np.testing.assert_allclose(actual, np.stack(list(expected.values())), rtol=1e-3, atol=1e-3)
    return Cost(1000 * (loaded - start), 1000 * (ran - loaded), 1000 * (described - ran), peak_mb)


def measure(path: Path, settings: Settings, inputs: Tensors, expected: Tensors) -> Cost:
    """In a new process. Raises if the outputs are wrong."""
    return call_in_new_process(_measure, path, settings, inputs, expected)


def graph_cost(name: str, nodes: int, settings: Settings) -> Cost:
    graph = GRAPHS[name](nodes)
    with TemporaryDirectory() as folder:
        path = Path(folder) / MODEL_FILE
        path.write_bytes(graph.serialise())
        return measure(path, settings, graph.inputs, graph.expected)


def weight_costs(layers: int, settings: Settings) -> Iterator[tuple[str, float, Cost]]:
    """The form, the megabytes of weights and the cost: as ONNX, and as a package made from it."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        inputs, expected = write_heavy_model(folder, layers)
        weights_mb = (folder / "weights.bin").stat().st_size / MB
        yield "ONNX", weights_mb, measure(folder / MODEL_FILE, settings, inputs, expected)
        package = Runtime().convert(folder / MODEL_FILE, folder / "package")
        yield "package", weights_mb, measure(package, settings, inputs, expected)


def report(threads: int) -> None:
    settings = {"runtime.backends": "cpu", "cpu.threads": threads}
    titles = ["load, ms", "first run, ms", "describe, ms", "peak, MB"]
    print_header(["{:,} / {:,} nodes".format(*NODE_COUNTS), *titles])
    for name in GRAPHS:
        costs = [graph_cost(name, nodes, settings) for nodes in NODE_COUNTS]
        pairs = zip(*map(astuple, costs), strict=True)
        print_row([name, *(f"{few:.0f} / {many:.0f} ({many / few:.1f}x)" for few, many in pairs)])

    print_header(["Form", "weights, MB", "load, ms", "first run, ms", "peak, MB"])
    for layers in LAYER_COUNTS:
        for form, weights_mb, cost in weight_costs(layers, settings):
            figures = [weights_mb, cost.load_ms, cost.first_run_ms, cost.peak_mb]
            print_row([form, *(f"{figure:.0f}" for figure in figures)])
