"""Measures what a runtime costs beside speed: start-up, memory, idle threads and disk."""

import importlib.util
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from engines import ENGINES, Runner, open_onnxruntime, tenon_session
from race import worker_process
from tenon_ctypes import build_dir
from testdir import MODEL_FILE
from workload import Workload

MB = 1e6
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


def status_mb(field: str) -> float:
    line = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert line
    return int(line[1]) * 1024 / MB


def _start(engine: str, folder: Path, threads: int) -> Start:
    """Importing ONNX Runtime counts towards its memory, but not its time."""
    workload = Workload(folder)
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    resident_mb = status_mb("VmRSS")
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

    peak_mb = status_mb("VmHWM") - resident_mb
    workload.check_data_set(lambda _: outputs, 0)
    return Start(ms, peak_mb, session.counters().reserved_bytes / MB if session else 0)


def median_starts(folder: Path, threads: int) -> dict[str, Start]:
    """The engines take turns. The model's file is in the page cache."""
    starts: dict[str, list[Start]] = {engine: [] for engine in STARTERS}
    for _ in range(START_ROUNDS):
        for engine, results in starts.items():
            with worker_process() as worker:
                results.append(worker.submit(_start, engine, folder, threads).result())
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


def idling(engine: str, folder: Path, threads: int, seconds: float) -> Idling:
    with worker_process() as worker:
        return worker.submit(_idle, engine, folder, threads, seconds).result()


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
