"""Measures how the cost of loading a model grows with its nodes and with its weights."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from footprint import MB, status_mb
from large_graphs import GRAPHS, write_heavy_model
from race import worker_process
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
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    resident_mb = status_mb("VmRSS")

    start = time.perf_counter()
    model = Model(path, runtime=runtime)
    loaded = time.perf_counter()
    outputs = Session(model).run(inputs)
    ran = time.perf_counter()
    peak_mb = status_mb("VmHWM") - resident_mb
    model.describe_as_text()
    described = time.perf_counter()

    actual = np.stack([outputs[name] for name in expected])
    np.testing.assert_allclose(actual, np.stack(list(expected.values())), rtol=1e-3, atol=1e-3)
    return Cost(1000 * (loaded - start), 1000 * (ran - loaded), 1000 * (described - ran), peak_mb)


def measure(path: Path, settings: Settings, inputs: Tensors, expected: Tensors) -> Cost:
    """In a new process. Raises if the outputs are wrong."""
    with worker_process() as worker:
        return worker.submit(_measure, path, settings, inputs, expected).result()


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
