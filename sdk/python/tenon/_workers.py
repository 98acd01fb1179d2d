"""The threads of `run_async`."""

import os
import threading
from collections import deque
from collections.abc import Callable

from tenon._reports import logger


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Workers:
    """Does jobs in their order, a few at once, in threads that last only while there are jobs.

    The interpreter waits for them at its exit. Unlike a ThreadPoolExecutor, it still takes jobs
    when the main thread has ended, and works in a forked process.
    """

    def __init__(self) -> None:
        self._reset()

    def submit(self, job: Callable[[], object]) -> None:
        if self._process != os.getpid():  # the jobs and the threads are the parent's
            self._reset()
        with self._lock:
            # Each run under way has its own intermediate tensors, so no more than the cores.
            if self._count < max(_usable_cores(), 2):
                threading.Thread(target=self._work, name="tenon", daemon=False).start()
                self._count += 1
            self._jobs.append(job)

    def _reset(self) -> None:
        self._lock = threading.Lock()
        self._jobs: deque[Callable[[], object]] = deque()
        self._count = 0
        self._process = os.getpid()

    def _work(self) -> None:
        while job := self._next_job():
            try:
                job()
            except BaseException:  # even sys.exit() must not strand the other jobs
                logger.exception("a callback of run_async has failed")

    def _next_job(self) -> Callable[[], object] | None:
        with self._lock:
            if self._jobs:
                return self._jobs.popleft()
            self._count -= 1
            return None
