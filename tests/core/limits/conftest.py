import resource
import subprocess

import numpy as np
import pytest

from support.sanitizers import HAS_THE_SYSTEMS_HEAP

# Where the limits fail, the command runs out of address space, and the machine is unharmed.
MEMORY_CAP = 3 << 30
HANG_TIMEOUT_S = 300


@pytest.fixture
def capped(build_dir, tmp_path):
    """`capped("run", model, "--set", ...)` starts the command under a cap; x is [2.0]."""
    program = build_dir / "bin" / "tenon"
    if not HAS_THE_SYSTEMS_HEAP:
        pytest.skip("a sanitizer reserves more address space than the cap")

    def start(command, model, *arguments, caps=None):
        def apply_caps():
            for kind, cap in ({resource.RLIMIT_AS: MEMORY_CAP} | (caps or {})).items():
                resource.setrlimit(kind, (cap, cap))

        (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
        np.save(tmp_path / "x.npy", np.array([2], np.float32))
        inputs = ["--input", "x.npy", "--output-dir", "."] if command == "run" else []
        backend = [] if "--backend" in arguments else ["--backend", "cpu"]
        return subprocess.run(
            [program, command, "model.onnx", "--threads", "2", *inputs, *backend, *arguments],
            cwd=tmp_path,
            preexec_fn=apply_caps,
            timeout=HANG_TIMEOUT_S,
            capture_output=True,
            text=True,
            check=False,
        )

    return start
