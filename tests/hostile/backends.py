"""Sessions on each backend, which leaves to `reference` what it declines."""

import functools

import pytest

from plugins.gpu.backends import MSL_CPU, OPENGL, VULKAN
from plugins.webnn.delegate import OPENVINO_DRIVER
from tenon_ctypes import Model, Runtime, Session

# Guard bytes surround what backends are given, and even single nodes stay on a device.
GUARDED = {"runtime.fallback": True, "runtime.min_island_nodes": 0, "runtime.check_buffers": True}
GPUS = {gpu.name: gpu for gpu in [VULKAN, OPENGL, MSL_CPU]}
BACKENDS = ["reference", "cpu", "webnn", "vulkan", "opengl", "msl_cpu"]


@functools.cache
def runtime_of(backend):
    if backend in GPUS:
        GPUS[backend].runtime()
        return GPUS[backend].create_runtime(GUARDED)
    if backend == "webnn" and not OPENVINO_DRIVER.exists():
        pytest.skip("the openvino driver is not built")
    return Runtime({"runtime.backends": backend} | GUARDED)


def session_on(backend, source):
    return Session(Model(source, runtime=runtime_of(backend)))
