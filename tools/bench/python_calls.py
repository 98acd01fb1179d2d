"""Measures what a call from Python costs, and how one session serves many callers."""

import importlib
import random
import statistics
import sys
import time
import timeit
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from shapes import TOKEN_COUNTS, sentences
from tenon_ctypes import build_dir
from testdir import MODEL_FILE

ENGINES = ("tenon", "onnxruntime")
CALLERS = 8
ROUNDS = 3
TRIVIAL_MODEL = """<ir_version: 10, opset_import: ["": 21]>
    g (float[4] x) => (float[4] y) { y = Relu(x) }"""


@dataclass(frozen=True)
class Service:
    calls_per_second: float
    median_ms: float
    p99_ms: float


def open_session(engine: str, model: Path | bytes, threads: int) -> Any:
    """The same lines serve both engines."""
    sys.path.insert(0, str(build_dir() / "python"))
    module = importlib.import_module(engine)
    options = module.SessionOptions()
    options.intra_op_num_threads = threads
    return module.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def trivial_call_us(engine: str) -> float:
    """It includes the run itself, so it bounds what Python adds."""
    session = open_session(engine, onnx.parser.parse_model(TRIVIAL_MODEL).SerializeToString(), 1)
    inputs = {"x": np.ones(4, np.float32)}
    calls = 2000
    times = timeit.repeat(lambda: session.run(None, inputs), number=calls, repeat=15)
    return statistics.median(times) / calls * 1e6


def serve(engine: str, folder: Path, threads: int, seconds: float) -> list[list[float]]:
    """Callers send sentences of random lengths, back to back. Gives each one's latencies."""
    session = open_session(engine, folder / MODEL_FILE, threads)
    requests = [sentences(1, tokens) for tokens in TOKEN_COUNTS]

    def call_until(deadline: float, seed: int) -> list[float]:
        chooser = random.Random(seed)
        latencies = []
        while (start := time.perf_counter()) < deadline:
            session.run(None, chooser.choice(requests))
            latencies.append(time.perf_counter() - start)
        return latencies

    with ThreadPoolExecutor(CALLERS) as callers:
        for duration in (0.5, seconds):  # the first is to warm up
            deadlines = [time.perf_counter() + duration] * CALLERS
            latencies = list(callers.map(call_until, deadlines, range(CALLERS)))
    return latencies


def summarise(rounds: list[list[list[float]]]) -> Service:
    rates = [sum(len(caller) / sum(caller) for caller in callers) for callers in rounds]
    latencies = [latency for callers in rounds for caller in callers for latency in caller]
    median, p99 = np.percentile(latencies, [50, 99]) * 1000
    return Service(statistics.mean(rates), median, p99)
