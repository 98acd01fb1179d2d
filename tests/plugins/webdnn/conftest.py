import functools

import pytest

from plugins.gpu.backends import OPENGL, OPENGL_ES, VULKAN
from plugins.webdnn.networks import Network, classifier
from tenon_ctypes import Runtime

GPUS = {"vulkan": VULKAN, "opengl-gl": OPENGL, "opengl-es": OPENGL_ES}


@pytest.fixture(scope="session")
def runtime_for():
    """A runtime that may use just one backend."""

    @functools.cache
    def create(backend):
        if backend in GPUS:
            return GPUS[backend].runtime()
        return Runtime({"runtime.backends": backend, "runtime.fallback": False})

    return create


@pytest.fixture(scope="session")
def converted(tmp_path_factory):
    """The classifier's directory, which tests must not change."""

    @functools.cache
    def convert(backend, encoding="raw", **sizes):
        folder = tmp_path_factory.mktemp(backend)
        return Network(classifier, **sizes).convert(folder, backend, encoding)

    return convert
