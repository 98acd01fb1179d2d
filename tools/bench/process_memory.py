"""This process's resident memory, as Linux counts it."""

import os
import re
from pathlib import Path

MB = 1e6


def resident_bytes() -> int:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE")


def resident_mb() -> float:
    return resident_bytes() / MB


def peak_resident_mb() -> float:
    line = re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert line
    return int(line[1]) * 1024 / MB


def forget_peak() -> None:
    Path("/proc/self/clear_refs").write_text("5")
