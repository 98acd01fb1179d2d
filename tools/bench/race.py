"""Times engines against each other on one model: a process for each, in interleaved rounds."""

import statistics
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from engines import BF16_ENGINES, ENGINES, Runner
from new_process import worker_process
from testdir import FP32_TOLERANCE, MODEL_FILE
from workload import Workload, bf16_tolerance

ROUNDS = 12
FEWEST_ROUNDS = 5  # when single calls overrun the time
SETTLE_S = 0.1  # idle threads of the engine that ran last keep spinning for a while


@dataclass(frozen=True)
class Conditions:
    threads: int
    batch: int = 1
    bf16: bool = False


@dataclass
class Result:
    """An engine's times, or why it has none."""

    times_ms: list[float] = field(default_factory=list)
    failure: str = ""

    @property
    def median_ms(self) -> float | None:
        return statistics.median(self.times_ms) if self.times_ms else None


class _Contestant:
    """The state of one worker process."""

    workload: Workload
    run: Runner

    @classmethod
    def prepare(cls, engine: str, folder: Path, conditions: Conditions, tolerance: float) -> None:
        """Loads the model and checks its answer, which also warms it up."""
        cls.workload = Workload(folder, conditions.batch, tolerance)
        only_call = None if cls.workload.tokens else cls.workload.data_sets[0].inputs
        engines = BF16_ENGINES if conditions.bf16 else ENGINES
        cls.run = engines[engine](folder / MODEL_FILE, conditions.threads, only_call)
        cls.workload.check_data_set(cls.run, 0)
        cls.workload.check_generation(cls.run)

    @classmethod
    def time_ms(cls, seconds: float) -> list[float]:
        times: list[float] = []
        deadline = time.perf_counter() + seconds
        while not times or time.perf_counter() < deadline:
            start = time.perf_counter()
            cls.workload.perform(cls.run)
            times.append((time.perf_counter() - start) * 1000)
        return times


def race(
    folder: Path, engines: Sequence[str], conditions: Conditions, seconds: float
) -> dict[str, Result]:
    """Gives each engine about `seconds` in all, and at least one run in each round."""
    results = {engine: Result() for engine in engines}
    tolerance = bf16_tolerance(folder) if conditions.bf16 else FP32_TOLERANCE
    with ExitStack() as stack:
        workers = {engine: stack.enter_context(worker_process()) for engine in engines}
        loading = {
            engine: worker.submit(_Contestant.prepare, engine, folder, conditions, tolerance)
            for engine, worker in workers.items()
        }
        for engine, loaded in loading.items():
            if error := loaded.exception():
                results[engine].failure = f"{type(error).__name__}: {error}"
                del workers[engine]
        deadline = time.perf_counter() + 3 * seconds * len(workers)
        for turn in range(ROUNDS):
            if turn >= FEWEST_ROUNDS and time.perf_counter() > deadline:
                break
            for engine, worker in workers.items():
                time.sleep(SETTLE_S if conditions.threads > 1 else 0)
                times = worker.submit(_Contestant.time_ms, seconds / ROUNDS).result()
                results[engine].times_ms += times
    return results
