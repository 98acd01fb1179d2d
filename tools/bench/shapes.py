"""Measures what a new input shape costs, in time and in memory."""

import itertools
import random
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engines import tenon_session
from make_models import make
from new_process import call_in_new_process
from process_memory import resident_bytes
from tables import print_header, print_row
from testdir import MODEL_FILE, Tensors

TOKEN_COUNTS = range(8, 129)  # far more than the session's cache of bound shapes holds
ROUNDS = 3
MEMORY_SHAPES = list(itertools.product(range(1, 51), range(1, 101)))
MEMORY_SAMPLE_EVERY = 1000


@dataclass(frozen=True)
class Passage:
    """The cost of calling the model once with each token count."""

    total_ms: float
    binds_per_call: float


def sentences(batch: int, tokens: int) -> Tensors:
    ids = np.random.default_rng(tokens).integers(1000, 30000, (batch, tokens))
    return {"input_ids": ids, "attention_mask": np.ones_like(ids)}


def time_new_and_seen(folder: Path, threads: int) -> tuple[Passage, Passage]:
    """Makes the same calls in turn on two sessions: one forgets each shape, one has kept them all.

    Each has its own model, so that neither gains from anything the other has cached.
    """
    calls = [sentences(1, tokens) for tokens in TOKEN_COUNTS]
    random.Random(0).shuffle(calls)
    new = tenon_session(folder / MODEL_FILE, threads)
    seen = tenon_session(folder / MODEL_FILE, threads, {"runtime.shape_cache": 2 * len(calls)})
    new.run(calls[-1])
    for call in calls:
        seen.run(call)

    sessions = [new, seen]
    binds_before = {session: session.counters().binds for session in sessions}
    times: dict[object, list[list[float]]] = {session: [[] for _ in calls] for session in sessions}
    for _, (index, call) in itertools.product(range(ROUNDS), enumerate(calls)):
        sessions.reverse()
        for session in sessions:
            start = time.perf_counter()
            session.run(call)
            times[session][index].append((time.perf_counter() - start) * 1000)

    new_cost, seen_cost = (
        Passage(
            total_ms=sum(map(statistics.median, times[session])),
            binds_per_call=(session.counters().binds - binds_before[session]) / ROUNDS / len(calls),
        )
        for session in (new, seen)
    )
    return new_cost, seen_cost


def memory_over_shapes(folder: Path) -> list[tuple[int, float]]:
    """Lists the number of distinct shapes run so far, and resident memory then, in MiB.

    The largest shape goes first: memory may grow with the size of a shape, not with their number.
    """
    *others, largest = MEMORY_SHAPES
    random.Random(0).shuffle(others)
    session = tenon_session(folder / MODEL_FILE, threads=1)
    samples = []
    for count, shape in enumerate([largest, *others], start=1):
        session.run(sentences(*shape))
        if count in (1, 100) or count % MEMORY_SAMPLE_EVERY == 0:
            samples.append((count, resident_bytes() / 2**20))
    return samples


def report(thread_counts: list[int]) -> None:
    minilm, thin_minilm = make("suite", "minilm_l6"), make("extras", "minilm_l6_thin")
    print_header(["Threads", "new shapes, ms", "seen shapes, ms", "slower by", "binds per call"])
    for threads in thread_counts:
        new, seen = call_in_new_process(time_new_and_seen, minilm, threads)
        times = [f"{new.total_ms:.0f}", f"{seen.total_ms:.0f}"]
        binds = f"{new.binds_per_call:.1f} / {seen.binds_per_call:.1f}"
        print_row([threads, *times, f"{new.total_ms / seen.total_ms - 1:.1%}", binds])

    print_header(["Distinct shapes run", "resident memory, MiB"])
    for count, resident in call_in_new_process(memory_over_shapes, thin_minilm):
        print_row([count, f"{resident:.1f}"])
