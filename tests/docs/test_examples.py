"""Runs the manual's examples in the shell, Python, INI and JSON, and checks that none is missed."""

import functools
import json
import re
import sys

import pytest

from docs.examples import (
    BLOCKS,
    UNTESTED,
    blocks_to_run,
    excuse_for,
    on_loopback,
    pieces_of,
    pieces_to_run,
    run,
    run_commands,
)
from support.paths import ROOT

TUTORIAL = "writing-plugins.md"  # its blocks depend on each other: see test_tutorial.py
# `text` is what a command prints. test_native_examples.py has C and C++.
LANGUAGES = {"text", "sh", "python", "ini", "json", "c", "cpp"}
PYTHON_PRELUDE = """
import numpy as np
import tenon
pixels = np.zeros((1, 3, 224, 224), np.float32)
zeros = np.zeros((1, 256), np.float32)
frames = [zeros + 1] * 3
"""


def each_block(*languages):
    blocks = [block for block in blocks_to_run(*languages) if block.page.name != TUTORIAL]
    return pytest.mark.parametrize("block", blocks, ids=str)


@pytest.fixture(scope="module")
def require_backends(tenon):
    """Skips an example that names a backend which cannot start here."""

    @functools.cache
    def is_available(name):
        libraries = json.loads(tenon("plugins", "--json", "--backend", name).stdout)["libraries"]
        offers = [backend for library in libraries for backend in library["backends"]]
        return any(backend["name"] == name and backend["available"] for backend in offers)

    def require(text):
        for name in re.findall(r"\b(?:vulkan|opengl|webnn)\b", text):
            if not is_available(name):
                pytest.skip(f"the {name} backend is unavailable")

    return require


def test_every_block_is_run_or_listed():
    unknown = [
        block for block in BLOCKS if block.language not in LANGUAGES and pieces_to_run(block)
    ]
    assert list(map(str, unknown)) == [], "mark output as `text`, or list it in untested.toml"


def test_everything_listed_is_in_the_manual():
    used = {excuse_for(block, piece) for block in BLOCKS for piece in pieces_of(block)}
    assert set(UNTESTED) - used == set()


@each_block("sh")
def test_shell(block, folder, environment, example_com, require_backends):
    require_backends(block.text)
    commands = [on_loopback(command, example_com) for command in pieces_to_run(block)]
    assert run_commands(commands, folder, environment).strip()


@each_block("python")
def test_python(block, folder, environment, example_com, require_backends, build_dir):
    code = on_loopback(block.text, example_com)
    if "def test_" in code:  # it shows how to write a test, so it is run as one
        (folder / "test_example.py").write_text(code)
        pytest_command = [sys.executable, "-m", "pytest", "-p", "conftest", "test_example.py"]
        search = {"PYTHONPATH": f"{ROOT / 'tests'}:{ROOT / 'tools/bench'}"}
        assert "1 passed" in run(pytest_command, folder, environment | search)
        return
    if not (build_dir / "python/tenon").is_dir():
        pytest.skip("the Python package is not built")
    require_backends(code)
    run([sys.executable, "-c", PYTHON_PRELUDE + code], folder, environment)


@each_block("ini", "json")
def test_configuration(block, folder, tenon):
    config = folder / f"tenon.{block.language}"
    config.write_text(block.text)
    (folder / "plugins").mkdir()
    process = tenon("inspect", folder / "model.onnx", "--config", config)
    assert (process.returncode, process.stderr) == (0, "")
