"""Measures what a call from Python costs, and how one session serves many callers."""

import ctypes
import importlib
import random
import statistics
import sys
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from make_models import make
from new_process import call_in_new_process
from shapes import TOKEN_COUNTS, sentences
from tables import print_header, print_row
from tenon_ctypes import Model, Session, build_dir
from testdir import MODEL_FILE

ENGINES = ("tenon", "onnxruntime")
CALLERS = 8
ROUNDS = 3
TRIVIAL_MODEL = """<ir_version: 10, opset_import: ["": 21]>
    g (float[4] x) => (float[4] y) { y = Relu(x) }"""

# For each caller, the seconds that each of its calls took.
Latencies = list[list[float]]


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


def median_us(call: Callable[[], object]) -> float:
    calls = 2000
    return statistics.median(timeit.repeat(call, number=calls, repeat=15)) / calls * 1e6


def trivial_run_in_c_us() -> float:
    """tenon_session_run alone: the time of a ctypes call that does nothing is taken off."""
    file = onnx.parser.parse_model(TRIVIAL_MODEL).SerializeToString()
    session = Session(Model(file, {"runtime.backends": "cpu", "cpu.threads": 1}))
    session.run({"x": np.ones(4, np.float32)})
    library = ctypes.CDLL(str(build_dir() / "lib" / "libtenon.so"))
    run, idle = library.tenon_session_run, library.tenon_session_set_profiling
    handle, none = session.handle, ctypes.c_size_t(0)
    return median_us(lambda: run(handle, None, none)) - median_us(lambda: idle(handle, 0))


def trivial_call_us(engine: str) -> float:
    """It includes the run itself, so it bounds what Python adds."""
    session = open_session(engine, onnx.parser.parse_model(TRIVIAL_MODEL).SerializeToString(), 1)
    inputs = {"x": np.ones(4, np.float32)}
    return median_us(lambda: session.run(None, inputs))


def serve(engine: str, folder: Path, threads: int, seconds: float) -> Latencies:
    """Callers send sentences of random lengths, back to back."""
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


def summarise(rounds: list[Latencies]) -> Service:
    rates = [sum(len(caller) / sum(caller) for caller in callers) for callers in rounds]
    latencies = [latency for callers in rounds for caller in callers for latency in caller]
    median, p99 = np.percentile(latencies, [50, 99]) * 1000
    return Service(statistics.mean(rates), median, p99)


def report_trivial_calls() -> None:
    print_header(["Engine", "a trivial call, us"])
    print_row(["tenon, from C", f"{call_in_new_process(trivial_run_in_c_us):.1f}"])
    for engine in ENGINES:
        print_row([engine, f"{call_in_new_process(trivial_call_us, engine):.1f}"])


def report_service(thread_counts: list[int], seconds: float) -> None:
    minilm = make("suite", "minilm_l6")
    print_header([f"{CALLERS} callers", "threads", "calls/s", "median, ms", "p99, ms"])
    for threads in thread_counts:
        rounds: dict[str, list[Latencies]] = {engine: [] for engine in ENGINES}
        for engine in ENGINES * ROUNDS:
            rounds[engine].append(call_in_new_process(serve, engine, minilm, threads, seconds))
        for engine, measured in rounds.items():
            service = summarise(measured)
            figures = [service.calls_per_second, service.median_ms, service.p99_ms]
            print_row([engine, threads, *(f"{figure:.0f}" for figure in figures)])


def report(thread_counts: list[int], seconds: float) -> None:
    report_trivial_calls()
    report_service(thread_counts, seconds)
