"""Runs the scenarios of this folder's programs on each backend, each in a process of its own."""

import pytest

from support.programs import run_program

EXITS = ["submitted-run", "static-session", "asynchronous-run", "working-threads", "from-a-thread"]
THOROUGH = pytest.param(["--thorough"], marks=pytest.mark.full, id="thorough")
both_depths = pytest.mark.parametrize("depth", [pytest.param([], id="sample"), THOROUGH])


@pytest.fixture
def play(build_dir, tmp_path):
    def run(program, *arguments):
        path = build_dir / "bin" / program
        if not path.exists():
            pytest.skip(f"{program} is not built on this system")
        run_program(path, *arguments, cwd=tmp_path)

    return run


def test_eight_threads_share_runtimes_models_and_values(play, backend):
    play("test_stress", backend, "threads/")


@both_depths
def test_handles_are_released_in_any_order(play, backend, depth):
    play("test_stress", backend, "release-order", *depth)


@pytest.mark.parametrize("way", EXITS)
def test_the_process_exits_with_sessions_alive(play, backend, way):
    play("test_stress", backend, f"exit/{way}")


@both_depths
@pytest.mark.parametrize("story", ["create", "configure", "files"])
def test_any_allocation_may_fail_before_a_backend_is_involved(play, story, depth):
    play("test_scarcity", "reference", story, *depth)


@both_depths
@pytest.mark.parametrize("story", ["start", "load", "build", "run"])
def test_any_allocation_may_fail(play, backend, story, depth):
    play("test_scarcity", backend, story, *depth)


@pytest.mark.parametrize("backend", ["vulkan"], indirect=True)
def test_the_shader_compiler_may_be_started_without_memory(play, backend, tmp_path, monkeypatch):
    """Once the kernels are cached, only a refused read of the cache starts the compiler."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    play("test_scarcity", backend, "build")
    play("test_scarcity", backend, "build", "--thorough")


@pytest.mark.parametrize("scenario", ["threads/", "release-order"])
def test_with_a_device_whose_buffers_the_core_must_keep_alive(play, build_dir, scenario):
    folder = build_dir / "test-plugins" / "testdev"
    settings = [f"runtime.plugin_path={folder}", "runtime.fallback=true"]
    play("test_stress", "testdev", scenario, *settings)
