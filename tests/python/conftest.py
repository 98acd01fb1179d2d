"""These tests import the package from the build tree."""

import os
import subprocess
import sys

import pytest

from tenon_ctypes import build_dir
from testdir import dev_cache

PACKAGES = build_dir() / "python"
sys.path.insert(0, str(PACKAGES))


@pytest.fixture
def python(tmp_path):
    """Runs a new interpreter, by default this one, and returns what it printed."""

    def run(*arguments, environment=None, path=(), variables=None, launcher=()):
        program = dev_cache() / environment / "bin/python" if environment else sys.executable
        search = {"PYTHONPATH": os.pathsep.join(map(str, [PACKAGES, *path]))}
        process = subprocess.run(
            [*launcher, program, *map(str, arguments)],
            env=os.environ | search | (variables or {}),
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert process.returncode == 0, process.stderr
        return process.stdout

    return run
