"""Races the engines on each model of a collection, and prints the times and their ratios."""

import statistics
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from engines import tenon_session
from new_process import call_in_new_process
from race import Conditions, Result, race
from tables import print_header, print_row
from testdir import MODEL_FILE, Tensors
from workload import Workload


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


def rivals_among(engines: list[str]) -> dict[str, list[str]]:
    """For each column of ratios, the peers that Tenon is set against."""
    if "tenon" not in engines:
        return {}
    peers = [engine for engine in engines if engine != "tenon"]
    rivals = {peer: [peer] for peer in peers}
    if len(peers) > 1:
        rivals["the faster"] = peers
    return rivals


def report(
    folders: list[Path],
    engines: list[str],
    conditions: Conditions,
    seconds: float,
    *,
    with_share: bool,
) -> bool:
    """Returns whether Tenon was always right. `with_share` adds a column of `reference_share`."""
    rivals = rivals_among(engines)
    titles = [f"Model (threads: {conditions.threads})", *(f"{engine}, ms" for engine in engines)]
    titles += [f"speed vs {rival}" for rival in rivals]
    print_header([*titles, "in reference kernels"] if with_share else titles)

    all_right = True
    ratio_rows = []
    for folder in folders:
        results = race(folder, engines, conditions, seconds)
        failures = {name: result.failure for name, result in results.items() if result.failure}
        ratios = [
            speedup(results["tenon"], (results[peer] for peer in peers))
            for peers in rivals.values()
        ]
        ratio_rows.append(ratios)
        row = [folder.name, *map(format_time, results.values()), *map(format_speedup, ratios)]
        if "tenon" in failures:
            all_right = False
        elif with_share:
            row.append(call_in_new_process(reference_share, folder, conditions.threads))
        print_row(row)
        for engine, failure in failures.items():
            print(f"{folder.name} on {engine}: {failure}", file=sys.stderr)
    if rivals and not with_share:
        means = [geometric_mean(column) for column in zip(*ratio_rows, strict=True)]
        print_row(["geometric mean", *[""] * len(engines), *map(format_speedup, means)])
    return all_right
