"""Runs, loads and runtimes without end, to see whether anything grows. Linux with glibc only."""

import ctypes
import json
import os
import random
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from new_process import call_in_new_process
from process_memory import MB, resident_bytes
from tables import print_header, print_row
from tenon_ctypes import Model, Runtime, Session, TenonError, build_dir

BACKENDS = ("reference", "cpu", "vulkan", "opengl", "webnn")
WIDTH = 16
MOST_ROWS = 200
RECENT_SHAPES = 8
CHECKPOINTS = 4
UNAVAILABLE = 4  # TENON_ERROR_UNAVAILABLE
# Its index check, its weights and its free size each give a backend something to keep.
MODEL = f"""<ir_version: 10, opset_import: ["": 21]>
    g (int64[n] rows, float[n, {WIDTH}] x) => (float[n, {WIDTH}] y) {{
        product = MatMul(x, weights)
        chosen = Gather(weights, rows)
        total = Add(product, chosen)
        y = Relu(total)
    }}"""


@dataclass(frozen=True)
class Lengths:
    runs: int = 100_000
    loads: int = 1_000
    runtimes: int = 100


@dataclass(frozen=True)
class Census:
    resident_bytes: int
    heap_bytes: int
    descriptors: int
    threads: int
    mappings: int
    device_objects: int | None


# For each phase, the census after each number of steps.
History = dict[str, dict[int, Census]]
ObjectCounter = Callable[[], int | None]


class _Mallinfo(ctypes.Structure):
    _fields_ = tuple(
        (name, ctypes.c_size_t)
        for name in (
            *("arena", "ordblks", "smblks", "hblks", "hblkhd"),
            *("usmblks", "fsmblks", "uordblks", "fordblks", "keepcost"),
        )
    )


_mallinfo = ctypes.CDLL(None).mallinfo2
_mallinfo.restype = _Mallinfo


def take_census(count_objects: ObjectCounter) -> Census:
    process = Path("/proc/self")
    heap = _mallinfo()
    return Census(
        resident_bytes=resident_bytes(),
        heap_bytes=heap.uordblks + heap.hblkhd,
        descriptors=len(list((process / "fd").iterdir())),
        threads=len(list((process / "task").iterdir())),
        mappings=len((process / "maps").read_text().splitlines()),
        device_objects=count_objects(),
    )


def use_counting_driver(backend: str, folder: Path) -> ObjectCounter:
    """Puts the tests' driver, which counts objects, between the backend and Mesa."""
    drivers = build_dir() / "test-plugins"
    if backend == "vulkan":
        library = drivers / "vulkan" / "faulty_driver.so"
        icd = {"library_path": str(library), "api_version": "1.3.0"}
        manifest = folder / "driver.json"
        manifest.write_text(json.dumps({"file_format_version": "1.0.0", "ICD": icd}))
        os.environ["VK_DRIVER_FILES"] = os.environ["VK_ICD_FILENAMES"] = str(manifest)
        return ctypes.CDLL(str(library)).faulty_driver_objects
    if backend == "opengl":
        # Once loaded, it answers to its name.
        return ctypes.CDLL(str(drivers / "opengl" / "libEGL.so.1")).faulty_egl_objects
    return lambda: None


class Soak:
    """Each step checks its outputs. The numbers are small and whole, so they are exact."""

    def __init__(self, backend: str, folder: Path) -> None:
        self._settings = {
            "runtime.backends": backend,
            "runtime.fallback": False,
            "runtime.shape_cache": RECENT_SHAPES + 1,
        }
        # A delegate compiles for every new shape.
        self._runs_per_shape = 100 if backend == "webnn" else 4
        self._random = random.Random(0)
        numbers = np.random.default_rng(0)
        self._weights = numbers.integers(-4, 5, (WIDTH, WIDTH)).astype(np.float32)
        self._x = numbers.integers(-4, 5, (2 * MOST_ROWS, WIDTH)).astype(np.float32)
        self._rows = numbers.integers(0, WIDTH, 2 * MOST_ROWS)
        self._y = np.maximum(
            np.einsum("ij,jk", self._x, self._weights) + self._weights[self._rows], 0
        )

        model = onnx.parser.parse_model(MODEL)
        model.graph.initializer.append(onnx.numpy_helper.from_array(self._weights, "weights"))
        self._file = folder / "model.onnx"
        self._file.write_bytes(model.SerializeToString())
        self._runtime = Runtime(self._settings)
        self._session = Session(Model(self._file, runtime=self._runtime))

    def run(self, step: int) -> None:
        """At one of a few recent sizes, which move on through all that there are."""
        position = step // self._runs_per_shape + self._random.randrange(RECENT_SHAPES)
        self._check(self._session, 1 + position * 37 % MOST_ROWS)

    def load(self, _step: int) -> None:
        self._check(Session(Model(self._file, runtime=self._runtime)), WIDTH)

    def create_runtime(self, _step: int) -> None:
        self._check(Session(Model(self._file, self._settings)), WIDTH)

    def _check(self, session: Session, count: int) -> None:
        start = self._random.randrange(MOST_ROWS)
        part = slice(start, start + count)
        outputs = session.run({"rows": self._rows[part], "x": self._x[part]}, copy=False)
        if not np.array_equal(outputs["y"], self._y[part]):
            raise ValueError(f"a run of {count} rows gave a wrong answer")


def measure(backend: str, lengths: Lengths, own_drivers: bool = False) -> History:
    """In a process of its own. `own_drivers` uses the machine's GPU, and counts no objects."""
    return call_in_new_process(_measure_here, backend, lengths, own_drivers)


def _measure_here(backend: str, lengths: Lengths, own_drivers: bool) -> History:
    with tempfile.TemporaryDirectory() as name:
        count_objects = (lambda: None) if own_drivers else use_counting_driver(backend, Path(name))
        soak = Soak(backend, Path(name))
        phases = {
            "runs": (soak.run, lengths.runs),
            "loads": (soak.load, lengths.loads),
            "runtimes": (soak.create_runtime, lengths.runtimes),
        }
        history: History = {phase: {} for phase in phases}
        for phase, (take_step, length) in phases.items():
            for step in range(1, length + 1):
                take_step(step)
                if step % (length // CHECKPOINTS) == 0:
                    history[phase][step] = take_census(count_objects)
        return history


def report(backends: list[str], own_drivers: bool) -> None:
    titles = ["resident, MB", "heap, MB", "descriptors", "threads", "mappings", "device objects"]
    for backend in backends:
        try:
            history = measure(backend, Lengths(), own_drivers)
        except TenonError as error:
            if error.code != UNAVAILABLE:
                raise
            print(f"\n{error}")
            continue
        print_header([f"{backend}, after", *titles])
        for phase, censuses in history.items():
            for steps, census in censuses.items():
                sizes = [f"{size / MB:.2f}" for size in (census.resident_bytes, census.heap_bytes)]
                objects = "-" if census.device_objects is None else census.device_objects
                counts = [census.descriptors, census.threads, census.mappings, objects]
                print_row([f"{steps:,} {phase}", *sizes, *counts])
