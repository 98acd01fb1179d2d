"""The cpu backend's threads as a process sees them. Each case has a process of its own."""

import os
import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import ctypes, os, signal, threading, time, warnings
from pathlib import Path
import numpy as np
from plugins.cpu.operator_cases import fixed, one_node, real
from tenon_ctypes import Model, Runtime, Session

warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)  # from Python 3.12 on
x, w = real(256, 512), real(512, 512)
source = one_node("MatMul", x, fixed(w)).serialise()
expected = np.einsum("ij,jk", x, w)

def load(threads, scheduler="own"):
    settings = {"runtime.backends": "cpu", "cpu.threads": threads, "cpu.scheduler": scheduler}
    return Model(source, settings)

def check(session):
    assert np.allclose(session.run({"x0": x})["y0"], expected, atol=1e-3)

def helper_states():
    stats = [path.read_text().split() for path in Path("/proc/self/task").glob("*/stat")]
    return [fields[2] for fields in stats if fields[1] == "(tenon-cpu)"]

def run_until_helped(session, helpers):
    check(session)
    while len(helper_states()) < helpers:
        check(session)
"""

CASES = {
    "runtimes share their helpers, which then sleep": """
        sessions = [Session(load(3)) for _ in range(4)]
        for session in sessions:
            run_until_helped(session, 2)
        while helper_states() != ["S", "S"]:
            time.sleep(0.01)
    """,
    "a helper whose thread was refused starts in a later run": """
        libc, attributes = ctypes.CDLL(None), ctypes.create_string_buffer(256)
        def set_stack_size(size):
            libc.pthread_attr_init(attributes)
            libc.pthread_attr_setstacksize(attributes, ctypes.c_size_t(size))
            assert libc.pthread_setattr_default_np(attributes) == 0
        runtime = Runtime({"runtime.backends": "cpu", "cpu.threads": 2})
        Model(one_node("Neg", real(1)).serialise(), runtime=runtime)  # which starts the backend
        set_stack_size(1 << 60)
        session = Session(Model(source, runtime=runtime))
        check(session)
        assert helper_states() == []
        set_stack_size(8 << 20)
        run_until_helped(session, 1)
    """,
    "one thread means no helper": """
        check(Session(load(1)))
        assert helper_states() == []
    """,
    "the tbb scheduler starts no helper": """
        check(Session(load(2, "tbb")))
        assert helper_states() == []
    """,
    "the default follows the affinity": """
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        check(Session(load(0)))
        assert helper_states() == []
    """,
    "helpers do not inherit the affinity of a pinned caller": """
        def pinned():
            os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
            run_until_helped(Session(load(2)), 1)
            names = Path("/proc/self/task").glob("*/comm")
            [helper] = [int(n.parent.name) for n in names if n.read_text() == "tenon-cpu\\n"]
            assert os.sched_getaffinity(helper) == os.sched_getaffinity(os.getpid())
        caller = threading.Thread(target=pinned)
        caller.start()
        caller.join()
    """,
    "a forked child gets helpers of its own": """
        def in_child(action):
            if (child := os.fork()) == 0:
                signal.alarm(60)
                action()
                os._exit(0)
            assert os.waitpid(child, 0)[1] == 0

        def work_and_fork_again():
            run_until_helped(session, 1)
            in_child(lambda: run_until_helped(Session(load(2)), 1))

        model = load(2)
        session = Session(model)
        in_child(work_and_fork_again)
        run_until_helped(session, 1)
        in_child(work_and_fork_again)

        def keep_running(other=Session(model)):
            while not done.is_set():
                check(other)

        done = threading.Event()
        busy = threading.Thread(target=keep_running)
        busy.start()
        try:
            for _ in range(20):
                in_child(lambda: run_until_helped(session, 1))
        finally:
            done.set()
    """,
}


@pytest.mark.parametrize("case", CASES)
def test_threads(case):
    process = subprocess.run(
        [sys.executable, "-c", PRELUDE + textwrap.dedent(CASES[case])],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert (process.returncode, process.stderr) == (0, "")
