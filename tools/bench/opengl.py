"""Races the opengl backend, in both kinds of context, against the vulkan backend. Needs a GPU.

    python tools/bench/opengl.py [--models resnet50 ...] [--batches 1 32] [--seconds 0.5]

All go from inputs on the host to outputs on the host, in fp32 and strictly, and take turns. The
inputs lie in ordinary memory, and then in the session's own input views.
"""

import argparse
import statistics
import sys
import time

import numpy as np

from catalog import SUITE
from make_models import make
from tenon_ctypes import Model, Runtime, Session, Settings
from testdir import FP32_TOLERANCE, MODEL_FILE, Tensors, read_data_sets, worst_error

RIVALS: list[Settings] = [
    {"runtime.backends": "vulkan"},
    {"runtime.backends": "opengl", "opengl.context": "gl"},
    {"runtime.backends": "opengl", "opengl.context": "gles"},
]
WARM_UPS = 2
ROUNDS = 3


def repeated(tensors: Tensors, batch: int) -> Tensors:
    return {name: np.repeat(array[:1], batch, axis=0) for name, array in tensors.items()}


def median_milliseconds(sessions: list[Session], inputs: Tensors, seconds: float) -> list[float]:
    samples: list[list[float]] = [[] for _ in sessions]
    for _ in range(ROUNDS):
        for session, own in zip(sessions, samples, strict=True):
            for _ in range(WARM_UPS):
                session.run(inputs, copy=False)
            deadline = time.perf_counter() + seconds / ROUNDS / len(sessions)
            while (start := time.perf_counter()) < deadline:
                session.run(inputs, copy=False)
                own.append(1000 * (time.perf_counter() - start))
    return [statistics.median(own) for own in samples]


def race(
    label: str, sessions: list[Session], inputs: Tensors, expected: Tensors, seconds: float
) -> None:
    error = max(worst_error(session.run(inputs), expected) for session in sessions)
    if error > FP32_TOLERANCE:
        sys.exit(f"{label}: the outputs differ by {error:.2g}")
    vulkan, *others = median_milliseconds(sessions, inputs, seconds)
    cells = " | ".join(f"{own:.2f} | {vulkan / own:.2f}x" for own in others)
    print(f"| {label} | {vulkan:.2f} | {cells} | {error:.0e} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    names = list(SUITE)
    parser.add_argument("--models", nargs="+", default=names, choices=names)
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 32])
    parser.add_argument("--seconds", type=float, default=0.5, help="of timing for each row")
    parser.add_argument("--device", default="gpu")
    options = parser.parse_args()
    devices = dict.fromkeys(["vulkan.device", "opengl.device"], options.device)
    runtimes = [Runtime({"runtime.fallback": False, **devices, **rival}) for rival in RIVALS]

    print("| model | batch | inputs | vulkan, ms | gl, ms | speed | gles, ms | speed | error |")
    print("|---" * 9 + "|")
    for name in options.models:
        folder = make("suite", name)
        data = read_data_sets(folder)[0]
        sessions = [Session(Model(folder / MODEL_FILE, runtime=each)) for each in runtimes]
        for batch in options.batches:
            inputs, expected = repeated(data.inputs, batch), repeated(data.outputs, batch)
            race(f"{name} | {batch} | ordinary", sessions, inputs, expected, options.seconds)
            for session in sessions:
                for key, array in inputs.items():
                    session.input_view(key, array.shape)[...] = array
            race(f"{name} | {batch} | views", sessions, {}, expected, options.seconds)


if __name__ == "__main__":
    main()
