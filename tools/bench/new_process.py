"""Processes that share nothing with this one: no library, no threads and no peak of memory."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

Result = TypeVar("Result")


def worker_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def call_in_new_process(function: Callable[..., Result], *arguments: object) -> Result:
    with worker_process() as worker:
        return worker.submit(function, *arguments).result()
