"""ONNX Runtime's options for a session and for a run."""

from __future__ import annotations

import enum
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from tenon import _native
from tenon._reports import LOG_LEVELS, CancelledError, InvalidArgumentError, logger

_OWN_PREFIX = "tenon."
_CANCEL_AGAIN_S = 0.01


class GraphOptimizationLevel(enum.IntEnum):
    """Tenon has two levels: the first, and all the others."""

    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


@dataclass(slots=True, kw_only=True)
class SessionOptions:
    intra_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL

    # These ask for a file that Tenon does not write, and cause a warning.
    enable_profiling: bool = False
    optimized_model_filepath: str = ""

    # These tune ONNX Runtime's own machinery, and have no effect.
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    inter_op_num_threads: int = 0
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    profile_file_prefix: str = ""
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True

    _entries: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        """Only Tenon's own keys have an effect, written as in "tenon.cpu.winograd"."""
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        if key not in self._entries:
            raise InvalidArgumentError(f"the session options have no entry '{key}'")
        return self._entries[key]

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self._entries[f"{_OWN_PREFIX}dims.{name}"] = str(size)

    def _config(self) -> dict[str, str]:
        config = {}
        if self.intra_op_num_threads > 0:  # programs also write -1 for the default
            config["cpu.threads"] = str(self.intra_op_num_threads)
        if self.graph_optimization_level == GraphOptimizationLevel.ORT_DISABLE_ALL:
            config["model.rewrites"] = "false"
        for key, value in self._entries.items():
            if key.startswith(_OWN_PREFIX):
                config[key.removeprefix(_OWN_PREFIX)] = value
        return config


class RunOptions:
    def __init__(self) -> None:
        self.log_severity_level = -1
        self.log_verbosity_level = 0
        self.logid = ""
        self.only_execute_path_to_fetches = False
        self._entries: dict[str, str] = {}
        self._terminate = False
        self._running: set[_native.Session] = set()
        self._lock = threading.RLock()  # a signal handler may set `terminate`

    @property
    def terminate(self) -> bool:
        """While it is true, runs with these options raise CancelledError, even those under way."""
        return self._terminate

    @terminate.setter
    def terminate(self, terminate: bool) -> None:
        self._terminate = terminate
        self._cancel_runs()

    def add_run_config_entry(self, key: str, value: str) -> None:
        """Only "memory.enable_memory_arena_shrinkage" has an effect: a `Model.trim` at the end."""
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        if key not in self._entries:
            raise InvalidArgumentError(f"the run options have no entry '{key}'")
        return self._entries[key]

    def _shrinks_memory(self) -> bool:
        return bool(self._entries.get("memory.enable_memory_arena_shrinkage"))

    def _cancel_runs(self) -> None:
        with self._lock:
            if not self._terminate or not self._running:
                return
            for session in self._running:
                session.cancel()
        # A run that had not quite begun has missed that.
        again = threading.Timer(_CANCEL_AGAIN_S, self._cancel_runs)
        again.daemon = True
        again.start()

    @contextmanager
    def _watching(self, session: _native.Session) -> Iterator[None]:
        with self._lock:
            if self._terminate:
                raise CancelledError("the run was cancelled: RunOptions.terminate is set")
            self._running.add(session)
        try:
            yield
        finally:
            with self._lock:
                self._running.remove(session)


def set_default_logger_severity(severity: int) -> None:
    """Sets the level of the logger "tenon", from 0 (verbose) to 4 (fatal)."""
    if severity not in range(len(LOG_LEVELS)):
        raise InvalidArgumentError(f"a severity is from 0 to 4, not {severity}")
    logger.setLevel(LOG_LEVELS[severity])


def set_default_logger_verbosity(verbosity: int) -> None:
    """Has no effect: Tenon has one level of verbose messages."""


def enable_telemetry_events() -> None:
    """Tenon has no telemetry."""


def disable_telemetry_events() -> None:
    """Tenon has no telemetry."""
