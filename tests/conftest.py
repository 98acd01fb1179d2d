"""Fixtures for the tests that drive Tenon from outside, through its command or its C API."""

import os
import subprocess

import pytest

import tenon_ctypes
from support.paths import ROOT
from testdir import dev_cache

DEVELOPER_VARIABLES = {"TENON_BUILD_DIR", "TENON_DEV_CACHE", "TENON_EMULATED_PYTHON"}
COMMAND_TIMEOUT_S = 900


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests marked `full`")


def pytest_configure():
    # Settle this before XDG_CACHE_HOME, on which its default depends, is redirected.
    os.environ["TENON_DEV_CACHE"] = str(dev_cache())
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    # Mesa's software GPUs take far longer to compile a test's kernels than to run them. So they
    # do not optimise the machine code, and keep it for the next time.
    os.environ.setdefault("GALLIVM_PERF", "nopt")
    os.environ.setdefault("MESA_SHADER_CACHE_DIR", str(dev_cache() / "mesa"))


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("full")])
        items[:] = [item for item in items if not item.get_closest_marker("full")]


@pytest.fixture(scope="session", autouse=True)
def _isolated_from_the_user(tmp_path_factory):
    """Hides the user's configuration, cache and TENON_* variables from all that the tests start."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("TENON_") and name not in DEVELOPER_VARIABLES:
                patch.delenv(name)
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def build_dir():
    """The build under test: TENON_BUILD_DIR, by default build/ in the checkout."""
    return tenon_ctypes.build_dir()


@pytest.fixture(scope="session")
def tenon(build_dir):
    """Runs the command and returns the completed process, whatever its exit status.

    `tenon("run", model, "--input", file, env={"TENON_BACKENDS": "cpu"}, cwd=folder)`
    """
    program = build_dir / "bin" / "tenon"
    if not program.is_file():
        pytest.fail(f"{program} is not built; run tools/test.sh or set TENON_BUILD_DIR")

    def run(*arguments, env=None, cwd=None, timeout=COMMAND_TIMEOUT_S):
        overrides = {name: str(value) for name, value in (env or {}).items()}
        return subprocess.run(
            [program, *map(str, arguments)],
            env=os.environ | overrides,
            cwd=cwd,
            timeout=timeout,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )

    return run


@pytest.fixture(scope="session")
def shared_dir():
    """The folder of outside test data beside the checkout."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs the test data in ../shared")
    return folder
