"""An application with a context, and a driver that is watched and goes wrong on request."""

import os
import shutil
import subprocess

import pytest

from new_process import call_in_new_process
from plugins.gpu.backends import OPENGL
from plugins.opengl import application
from plugins.vulkan.conftest import driver  # noqa: F401


@pytest.fixture(autouse=True)
def _needs_opengl():
    OPENGL.runtime()


@pytest.fixture(scope="session")
def x_display():
    """A private X server's."""
    if shutil.which("Xvfb") is None:
        pytest.skip("GLX needs Xvfb")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield ":" + server.stdout.readline().strip()
        server.terminate()


@pytest.fixture(params=["egl", "egl-es", "glx"])
def gl(request):
    if request.param == "glx":
        manager = application.glx_application(request.getfixturevalue("x_display"))
    elif request.param == "egl":
        manager = application.egl_application(application.EGL_OPENGL_API)
    else:
        manager = application.egl_application(application.EGL_OPENGL_ES_API)
    with manager as functions:
        yield functions


@pytest.fixture
def faulty_egl(build_dir, tmp_path, monkeypatch):
    """Puts faulty_egl.cpp in EGL's place, for the processes that the test starts."""
    folders = [str(build_dir / "test-plugins" / "opengl"), os.environ.get("LD_LIBRARY_PATH")]
    monkeypatch.setenv("LD_LIBRARY_PATH", ":".join(filter(None, folders)))
    monkeypatch.setenv("FAULTY_EGL_TRACE", str(tmp_path / "trace"))


@pytest.fixture
def in_new_process(pytestconfig, monkeypatch):
    """Calls a function there: a process keeps the first EGL that it loads, and Mesa's settings."""
    monkeypatch.syspath_prepend(pytestconfig.rootpath)  # from which pytest names the test modules
    return call_in_new_process
