"""A closed pipe and a full disk end the command with a status, and never with a signal."""

import os
import resource
import subprocess

import numpy as np
import pytest

from cli.helpers import identity, saved, saved_array

COMMANDS = ["--help", "inspect model.onnx --dot", "run model.onnx -i x.npy --top 9999 --json"]


@pytest.fixture
def run(build_dir, tmp_path):
    saved(identity(), tmp_path)
    saved_array(np.arange(9999, dtype=np.float32), tmp_path)

    def run(line, **options):
        command = [build_dir / "bin/tenon", *line.split()]
        options = {"stderr": subprocess.PIPE, "stdout": subprocess.DEVNULL} | options
        environment = os.environ | {"TENON_BACKENDS": "reference"}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, text=True, check=False, **options
        )

    return run


@pytest.fixture
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


def without_room():
    resource.setrlimit(resource.RLIMIT_FSIZE, (16, 16))


@pytest.mark.parametrize("line", COMMANDS)
def test_a_closed_pipe_ends_it_quietly(run, closed_pipe, line):
    process = run(line, stdout=closed_pipe)
    assert (process.returncode, process.stderr) == (1, "")


def test_messages_that_nobody_reads_change_no_status(run, closed_pipe):
    assert run("inspect model.onnx --verbose", stderr=closed_pipe).returncode == 0
    assert run("inspect absent.onnx", stderr=closed_pipe).returncode == 2


@pytest.mark.parametrize("line", COMMANDS)
def test_a_full_disk_behind_standard_output(run, tmp_path, line):
    with (tmp_path / "log").open("w") as log:
        process = run(line, stdout=log, preexec_fn=without_room)
    assert process.returncode == 1
    assert process.stderr == "tenon: error: cannot write to standard output: File too large\n"


@pytest.mark.parametrize(
    "line",
    ["run model.onnx -i x.npy -o out", "convert model.onnx out", "new-plugin decoder mine out"],
)
def test_a_full_disk_leaves_no_part_of_a_file(run, tmp_path, line):
    process = run(line, preexec_fn=without_room)
    assert process.returncode == 2
    assert "cannot write" in process.stderr
    assert list(tmp_path.glob("out/*")) == []
