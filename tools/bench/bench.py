"""Races Tenon against ONNX Runtime and OpenVINO, and prints Markdown tables.

  suite      the eight suite models (the default)
  others     common architectures outside the suite
  real       published and pretrained models, with the share of time in reference kernels
  shapes     the time and memory that changing input shapes costs
  footprint  start-up, peak memory, idle threads and size on disk, against ONNX Runtime
  python     the cost of a call from Python, and 8 callers of one session, likewise
  scaling    loading graphs of 10,000 and 100,000 nodes, and 2.5 GiB of weights
  soak       memory and handles over 100,000 runs, 1,000 loads and 100 runtimes, on each backend

Exits with status 1 if Tenon fails or gives a wrong answer.
"""

import argparse
import importlib.metadata
import os
import re
import statistics
import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import astuple
from pathlib import Path

import footprint
import python_calls
import scaling
import shapes
import soak
from catalog import COLLECTIONS
from engines import BF16_ENGINES, ENGINES, tenon_session
from large_graphs import GRAPHS
from make_models import make
from race import Conditions, Result, race, worker_process
from tenon_ctypes import TenonError
from testdir import MODEL_FILE, Tensors
from workload import Workload

COLLECTION_OF_MODE = {"suite": "suite", "others": "others", "real": "models", "footprint": "suite"}
DEFAULT_ENGINES = {
    "suite": list(ENGINES),
    "others": list(ENGINES),
    "real": ["tenon", "onnxruntime"],
    "shapes": ["tenon"],
    "footprint": ["tenon", "onnxruntime"],
    "python": list(python_calls.ENGINES),
    "scaling": ["tenon"],
    "soak": ["tenon"],
}
UNAVAILABLE = 4


def print_row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(titles: list[str]) -> None:
    print()
    print_row(titles)
    print_row(["---"] + ["---:"] * (len(titles) - 1))


def describe_machine(peers: Iterable[str]) -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    parts = [processor[1] if processor else "unknown processor"]
    parts += [f"{peer} {importlib.metadata.version(peer)}" for peer in peers]
    return "; ".join(parts)


def reference_share(folder: Path, threads: int) -> str:
    """The share of kernel time that `reference` takes, and its costliest operator."""
    workload = Workload(folder)
    session = tenon_session(folder / MODEL_FILE, threads)
    workload.perform(session.run)
    session.set_profiling(True)
    total_ns = 0
    reference_ns: Counter[str] = Counter()

    def profiled_run(inputs: Tensors) -> Tensors:
        nonlocal total_ns
        outputs = session.run(inputs)
        for timing in session.timings():
            total_ns += timing.duration_ns
            if timing.backend == "reference":
                reference_ns[timing.op] += timing.duration_ns
        return outputs

    workload.perform(profiled_run)
    costliest = "".join(f" ({op})" for op, _ in reference_ns.most_common(1))
    return f"{reference_ns.total() / total_ns:.1%}{costliest}"


def format_time(result: Result) -> str:
    return "failed" if result.median_ms is None else f"{result.median_ms:.2f}"


def speedup(tenon: Result, peers: Iterable[Result]) -> float | None:
    """Against the fastest of the peers that gave the right answer."""
    times = [peer.median_ms for peer in peers if peer.median_ms is not None]
    return min(times) / tenon.median_ms if times and tenon.median_ms is not None else None


def format_speedup(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:.2f}x"


def geometric_mean(ratios: Iterable[float | None]) -> float | None:
    known = [ratio for ratio in ratios if ratio is not None]
    return statistics.geometric_mean(known) if known else None


def race_models(arguments: argparse.Namespace) -> bool:
    """Prints a table for each thread count. Returns whether Tenon was always right."""
    collection = COLLECTION_OF_MODE[arguments.mode]
    folders = [make(collection, name) for name in arguments.models or COLLECTIONS[collection]]
    engines: list[str] = arguments.engines
    peers = [engine for engine in engines if engine != "tenon" and "tenon" in engines]
    with_share = arguments.mode == "real" and "tenon" in engines
    rivals = {peer: [peer] for peer in peers}
    if len(peers) > 1:
        rivals["the faster"] = peers
    all_right = True
    for threads in arguments.threads:
        conditions = Conditions(threads, arguments.batch, arguments.precision == "bf16")
        titles = [f"Model (threads: {threads})", *(f"{engine}, ms" for engine in engines)]
        titles += [f"speed vs {rival}" for rival in rivals]
        print_header([*titles, "in reference kernels"] if with_share else titles)
        ratios: list[list[float | None]] = []
        for folder in folders:
            results = race(folder, engines, conditions, arguments.seconds)
            failures = {name: result.failure for name, result in results.items() if result.failure}
            ratios.append(
                [
                    speedup(results["tenon"], map(results.__getitem__, names))
                    for names in rivals.values()
                ]
            )
            row = [
                folder.name,
                *map(format_time, results.values()),
                *map(format_speedup, ratios[-1]),
            ]
            if "tenon" in failures:
                all_right = False
            elif with_share:
                with worker_process() as worker:
                    row.append(worker.submit(reference_share, folder, threads).result())
            print_row(row)
            for engine, failure in failures.items():
                print(f"{folder.name} on {engine}: {failure}", file=sys.stderr)
        if rivals and not with_share:
            means = [geometric_mean(column) for column in zip(*ratios, strict=True)]
            print_row(["geometric mean", *[""] * len(engines), *map(format_speedup, means)])
    return all_right


def measure_shapes(thread_counts: list[int]) -> None:
    minilm, thin_minilm = make("suite", "minilm_l6"), make("extras", "minilm_l6_thin")
    print_header(["Threads", "new shapes, ms", "seen shapes, ms", "slower by", "binds per call"])
    for threads in thread_counts:
        with worker_process() as worker:
            new, seen = worker.submit(shapes.time_new_and_seen, minilm, threads).result()
        times = [f"{new.total_ms:.0f}", f"{seen.total_ms:.0f}"]
        binds = f"{new.binds_per_call:.1f} / {seen.binds_per_call:.1f}"
        print_row([threads, *times, f"{new.total_ms / seen.total_ms - 1:.1%}", binds])

    print_header(["Distinct shapes run", "resident memory, MiB"])
    with worker_process() as worker:
        for count, resident in worker.submit(shapes.memory_over_shapes, thin_minilm).result():
            print_row([count, f"{resident:.1f}"])


def measure_starts(folders: list[Path], threads: int) -> None:
    times = ["start, ms", "onnxruntime's", "ratio"]
    memory = ["peak, MB", "weights", "arena", "limit", "no Winograd", "onnxruntime's"]
    print_header([f"Model (threads: {threads})", *times, *memory])
    for folder in folders:
        ours, direct, theirs = footprint.median_starts(folder, threads).values()
        weights_mb = footprint.packed_mb(folder)
        limit_mb = 1.15 * weights_mb + ours.arena_mb + 20
        sizes = [ours.peak_mb, weights_mb, ours.arena_mb, limit_mb, direct.peak_mb, theirs.peak_mb]
        times = [f"{ours.ms:.0f}", f"{theirs.ms:.0f}", f"{ours.ms / theirs.ms:.2f}"]
        print_row([folder.name, *times, *(f"{size:.0f}" for size in sizes)])


def measure_idling(threads: int, seconds: float) -> None:
    title = f"{footprint.CALLS_PER_SECOND} calls a second (threads: {threads})"
    print_header([title, "call, ms", "CPU in a call, ms", "CPU between calls, ms", "extra"])
    for collection, name in footprint.SMALL_MODELS:
        for engine in DEFAULT_ENGINES["footprint"]:
            idle = footprint.idling(engine, make(collection, name), threads, seconds)
            times = [idle.call_ms, idle.cpu_in_call_ms, idle.cpu_in_pause_ms]
            extra = idle.cpu_in_pause_ms / idle.cpu_in_call_ms
            print_row([f"{name} on {engine}", *(f"{ms:.2f}" for ms in times), f"{extra:.0%}"])


def measure_footprint(arguments: argparse.Namespace) -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # NumPy's own threads spin when a worker starts
    folders = [make("suite", name) for name in arguments.models or COLLECTIONS["suite"]]
    for threads in arguments.threads:
        measure_starts(folders, threads)
    measure_idling(max(arguments.threads), arguments.seconds)

    ours, theirs = footprint.library_sizes_mb()
    print_header(["Library", "stripped, MB"])
    for name, size in (ours | {"all of these": sum(ours.values()), "onnxruntime": theirs}).items():
        print_row([name, f"{size:.2f}"])


def measure_python(thread_counts: list[int], seconds: float) -> None:
    print_header(["Engine", "a trivial call, us"])
    with worker_process() as worker:
        in_c = worker.submit(python_calls.trivial_run_in_c_us).result()
    print_row(["tenon, from C", f"{in_c:.1f}"])
    for engine in python_calls.ENGINES:
        with worker_process() as worker:
            print_row(
                [engine, f"{worker.submit(python_calls.trivial_call_us, engine).result():.1f}"]
            )

    minilm = make("suite", "minilm_l6")
    print_header([f"{python_calls.CALLERS} callers", "threads", "calls/s", "median, ms", "p99, ms"])
    for threads in thread_counts:
        rounds: dict[str, list[list[list[float]]]] = {name: [] for name in python_calls.ENGINES}
        for engine in python_calls.ENGINES * python_calls.ROUNDS:
            with worker_process() as worker:
                serving = worker.submit(python_calls.serve, engine, minilm, threads, seconds)
                rounds[engine].append(serving.result())
        for engine, measured in rounds.items():
            service = python_calls.summarise(measured)
            figures = [service.calls_per_second, service.median_ms, service.p99_ms]
            print_row([engine, threads, *(f"{figure:.0f}" for figure in figures)])


def measure_scaling(threads: int) -> None:
    settings = {"runtime.backends": "cpu", "cpu.threads": threads}
    titles = ["load, ms", "first run, ms", "describe, ms", "peak, MB"]
    print_header(["{:,} / {:,} nodes".format(*scaling.NODE_COUNTS), *titles])
    for name in GRAPHS:
        costs = [scaling.graph_cost(name, nodes, settings) for nodes in scaling.NODE_COUNTS]
        pairs = zip(*map(astuple, costs), strict=True)
        print_row([name, *(f"{few:.0f} / {many:.0f} ({many / few:.1f}x)" for few, many in pairs)])

    print_header(["Form", "weights, MB", "load, ms", "first run, ms", "peak, MB"])
    for layers in scaling.LAYER_COUNTS:
        for form, weights_mb, cost in scaling.weight_costs(layers, settings):
            figures = [weights_mb, cost.load_ms, cost.first_run_ms, cost.peak_mb]
            print_row([form, *(f"{figure:.0f}" for figure in figures)])


def measure_soak(backends: list[str], own_drivers: bool) -> None:
    titles = ["resident, MB", "heap, MB", "descriptors", "threads", "mappings", "device objects"]
    for backend in backends:
        try:
            history = soak.measure(backend, soak.Lengths(), own_drivers)
        except TenonError as error:
            if error.code != UNAVAILABLE:
                raise
            print(f"\n{error}")
            continue
        print_header([f"{backend}, after", *titles])
        for phase, censuses in history.items():
            for steps, census in censuses.items():
                sizes = [f"{size / 1e6:.2f}" for size in (census.resident_bytes, census.heap_bytes)]
                objects = "-" if census.device_objects is None else census.device_objects
                counts = [census.descriptors, census.threads, census.mappings, objects]
                print_row([f"{steps:,} {phase}", *sizes, *counts])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "tools/bench.sh", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("mode", nargs="?", choices=DEFAULT_ENGINES, default="suite")
    parser.add_argument("--models", nargs="+", metavar="NAME", help="default: all")
    parser.add_argument("--engines", nargs="+", choices=ENGINES)
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2], metavar="N")
    parser.add_argument(
        "--seconds", type=float, default=2, help="for each model, engine and thread count"
    )
    parser.add_argument("--batch", type=int, default=1, help="for suite and others")
    parser.add_argument("--precision", choices=["fp32", "bf16"], default="fp32", help="likewise")
    parser.add_argument(
        "--backends", nargs="+", choices=soak.BACKENDS, default=soak.BACKENDS, help="for soak"
    )
    parser.add_argument(
        "--own-drivers",
        action="store_true",
        help="soak the machine's GPU, in place of Mesa's software ones under a count of objects",
    )
    arguments = parser.parse_args()
    varies = arguments.batch != 1 or arguments.precision != "fp32"
    if varies and arguments.mode not in ("suite", "others"):
        parser.error("only suite and others take --batch and --precision")
    if arguments.precision == "bf16":
        arguments.engines = arguments.engines or list(BF16_ENGINES)
        if not set(arguments.engines) <= BF16_ENGINES.keys():
            parser.error(f"only {' and '.join(BF16_ENGINES)} compute in bf16")
    has_own_models = arguments.mode in ("shapes", "python", "scaling", "soak")
    if has_own_models and (arguments.models or arguments.engines):
        parser.error(f"{arguments.mode} takes neither --models nor --engines")
    if arguments.mode == "footprint" and arguments.engines:
        parser.error("footprint does not take --engines")
    for name in arguments.models or []:
        if name not in (known := COLLECTIONS[COLLECTION_OF_MODE[arguments.mode]]):
            parser.error(f"unknown model {name}; choose from {', '.join(known)}")
    arguments.engines = arguments.engines or DEFAULT_ENGINES[arguments.mode]
    return arguments


def main() -> int:
    arguments = parse_arguments()
    print(describe_machine(engine for engine in arguments.engines if engine != "tenon"))
    if arguments.mode == "shapes":
        measure_shapes(arguments.threads)
        return 0
    if arguments.mode == "footprint":
        measure_footprint(arguments)
        return 0
    if arguments.mode == "python":
        measure_python(arguments.threads, arguments.seconds)
        return 0
    if arguments.mode == "scaling":
        measure_scaling(max(arguments.threads))
        return 0
    if arguments.mode == "soak":
        measure_soak(arguments.backends, arguments.own_drivers)
        return 0
    return 0 if race_models(arguments) else 1


if __name__ == "__main__":
    sys.exit(main())
