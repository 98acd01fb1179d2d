"""Measures what a runtime costs beside speed: start-up, memory, idle threads and disk."""

import importlib.util
import os
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from engines import ENGINES, Runner, open_onnxruntime, tenon_session
from make_models import make
from new_process import call_in_new_process
from process_memory import MB, forget_peak, peak_resident_mb, resident_mb
from tables import print_header, print_row
from tenon_ctypes import build_dir
from testdir import MODEL_FILE
from workload import Workload

COMPARED_ENGINES = ["tenon", "onnxruntime"]
START_ROUNDS = 5
CALLS_PER_SECOND = 30
SMALL_MODELS = [
    ("models", "silero_vad"),
    ("models", "rapidocr_cls"),
    ("suite", "mobilenet_v2"),
    ("suite", "resnet18"),
]
TENON_LIBRARIES = ["libtenon.so", *(f"tenon/tenon_{name}.so" for name in ("onnx", "raw", "cpu"))]
NO_WINOGRAD = "tenon, no Winograd"
STARTERS = ["tenon", NO_WINOGRAD, "onnxruntime"]


@dataclass(frozen=True)
class Start:
    """One load and first result, in a new process."""

    ms: float
    peak_mb: float
    arena_mb: float  # Tenon's only


@dataclass(frozen=True)
class Idling:
    """Means over a series of calls with pauses between them."""

    call_ms: float
    cpu_in_call_ms: float
    cpu_in_pause_ms: float


def _start(engine: str, folder: Path, threads: int) -> Start:
    """Importing ONNX Runtime counts towards its memory, but not its time."""
    workload = Workload(folder)
    forget_peak()
    before_mb = resident_mb()
    session = None
    if engine == "onnxruntime":
        importlib.import_module(engine)

    start = time.perf_counter()
    if engine == "onnxruntime":
        run: Runner = open_onnxruntime(folder / MODEL_FILE, threads)
    else:
        session = tenon_session(folder / MODEL_FILE, threads, {"cpu.winograd": engine == "tenon"})
        run = session.run
    outputs = run(workload.data_sets[0].inputs)
    ms = (time.perf_counter() - start) * 1000

    peak_mb = peak_resident_mb() - before_mb
    workload.check_data_set(lambda _: outputs, 0)
    return Start(ms, peak_mb, session.counters().reserved_bytes / MB if session else 0)


def median_starts(folder: Path, threads: int) -> dict[str, Start]:
    """The engines take turns. The model's file is in the page cache."""
    starts: dict[str, list[Start]] = {engine: [] for engine in STARTERS}
    for _ in range(START_ROUNDS):
        for engine, results in starts.items():
            results.append(call_in_new_process(_start, engine, folder, threads))
    return {
        engine: Start(
            sorted(start.ms for start in results)[START_ROUNDS // 2],
            max(start.peak_mb for start in results),
            results[0].arena_mb,
        )
        for engine, results in starts.items()
    }


def packed_mb(folder: Path) -> float:
    """The sum of what the cpu backend logs for each partition."""
    tenon = build_dir() / "bin" / "tenon"
    command = [str(tenon), "inspect", str(folder), "--backend", "cpu", "--verbose"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return sum(map(int, re.findall(r"packed (\d+) bytes", log))) / MB


def _other_threads_cpu_s(threads: Iterable[int]) -> float:
    """By the clock that Linux keeps for each thread. That of the process lags a running thread."""
    return sum(time.clock_gettime(~thread << 3 | 6) for thread in threads)


def _idle(engine: str, folder: Path, threads: int, seconds: float) -> Idling:
    workload = Workload(folder)
    run = ENGINES[engine](folder / MODEL_FILE, threads, None)
    for _ in range(10):
        workload.check_data_set(run, 0)
    others = {int(task.name) for task in Path("/proc/self/task").iterdir()}
    others.remove(threading.get_native_id())

    calls = max(round(seconds * CALLS_PER_SECOND), 1)
    wall = in_calls = in_pauses = 0.0
    for _ in range(calls):
        others_before = _other_threads_cpu_s(others)
        own_before, start = time.thread_time(), time.perf_counter()
        workload.perform(run)
        elapsed, own = time.perf_counter() - start, time.thread_time() - own_before
        others_after = _other_threads_cpu_s(others)
        time.sleep(max(1 / CALLS_PER_SECOND - elapsed, 0))
        wall += elapsed
        in_calls += own + others_after - others_before
        in_pauses += _other_threads_cpu_s(others) - others_after
    return Idling(*(1000 * total / calls for total in (wall, in_calls, in_pauses)))


def _stripped_mb(library: Path) -> float:
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / library.name
        subprocess.run(["strip", "-o", copy, library], check=True)
        return copy.stat().st_size / MB


def library_sizes_mb() -> tuple[dict[str, float], float]:
    """Each of Tenon's libraries that an ONNX model on the cpu needs, and ONNX Runtime's one."""
    ours = {Path(name).name: _stripped_mb(build_dir() / "lib" / name) for name in TENON_LIBRARIES}
    package = importlib.util.find_spec("onnxruntime")
    assert package
    assert package.origin
    theirs = next(Path(package.origin).parent.glob("capi/libonnxruntime.so*"))
    return ours, _stripped_mb(theirs)


def report_starts(folders: list[Path], threads: int) -> None:
    times = ["start, ms", "onnxruntime's", "ratio"]
    memory = ["peak, MB", "weights", "arena", "limit", "no Winograd", "onnxruntime's"]
    print_header([f"Model (threads: {threads})", *times, *memory])
    for folder in folders:
        ours, direct, theirs = median_starts(folder, threads).values()
        weights_mb = packed_mb(folder)
        limit_mb = 1.15 * weights_mb + ours.arena_mb + 20
        sizes = [ours.peak_mb, weights_mb, ours.arena_mb, limit_mb, direct.peak_mb, theirs.peak_mb]
        times = [f"{ours.ms:.0f}", f"{theirs.ms:.0f}", f"{ours.ms / theirs.ms:.2f}"]
        print_row([folder.name, *times, *(f"{size:.0f}" for size in sizes)])


def report_idling(threads: int, seconds: float) -> None:
    title = f"{CALLS_PER_SECOND} calls a second (threads: {threads})"
    print_header([title, "call, ms", "CPU in a call, ms", "CPU between calls, ms", "extra"])
    for collection, name in SMALL_MODELS:
        for engine in COMPARED_ENGINES:
            idle = call_in_new_process(_idle, engine, make(collection, name), threads, seconds)
            times = [idle.call_ms, idle.cpu_in_call_ms, idle.cpu_in_pause_ms]
            extra = idle.cpu_in_pause_ms / idle.cpu_in_call_ms
            print_row([f"{name} on {engine}", *(f"{ms:.2f}" for ms in times), f"{extra:.0%}"])


def report_sizes() -> None:
    ours, theirs = library_sizes_mb()
    print_header(["Library", "stripped, MB"])
    for name, size in (ours | {"all of these": sum(ours.values()), "onnxruntime": theirs}).items():
        print_row([name, f"{size:.2f}"])


def report(folders: list[Path], thread_counts: list[int], seconds: float) -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # NumPy's own threads spin when a worker starts
    for threads in thread_counts:
        report_starts(folders, threads)
    report_idling(max(thread_counts), seconds)
    report_sizes()
