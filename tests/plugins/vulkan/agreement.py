"""Runs graphs on `vulkan`, under the validation layer, and compares them with `reference`."""

import functools

import numpy as np
import pytest

from plugins.cpu.operator_cases import one_node, run
from tenon_ctypes import Model, Runtime, Session, TenonError, build_dir

UNAVAILABLE = 4
COMMAND_OPTIONS = ["--set", "vulkan.validation=true"]


@functools.cache
def _runtime_or_excuse():
    if not any(build_dir().glob("lib/**/*vulkan*")):
        return "the vulkan backend is not built"
    settings = {"runtime.backends": "vulkan", "runtime.fallback": False, "vulkan.validation": True}
    try:
        runtime = Runtime(settings)
        Model(one_node("Neg", np.ones(1, np.float32)).serialise(), runtime=runtime)
    except TenonError as error:
        if error.code != UNAVAILABLE:
            raise
        return f"needs a Vulkan driver and the validation layer: {error}"
    return runtime


def vulkan_runtime():
    """Skips the test where there is no Vulkan."""
    runtime = _runtime_or_excuse()
    if isinstance(runtime, str):
        pytest.skip(runtime)
    return runtime


def session_for(graph, known_ranks=True):
    return Session(Model(graph.serialise(known_ranks), runtime=vulkan_runtime()))


def run_on_vulkan(graph, known_ranks=True):
    return session_for(graph, known_ranks).run(graph.feeds())


def assert_agrees(graph, rtol=0.0, atol=0.0):
    """From plain inputs, from views with gaps that run backwards, and from channels-last ones."""
    variants = {"plain": graph, "strided": graph.after_views()}
    if any(array.ndim == 4 and array.size > 0 for array in graph.feeds().values()):
        variants["channels last"] = graph.after_convolutions() or graph
    results = {label: run_on_vulkan(variant) for label, variant in variants.items()}
    for name, wanted in run(graph, "reference").items():
        exact = wanted.dtype != np.float32
        for label, outputs in results.items():
            message = f"{name} ({label})"
            if exact:
                np.testing.assert_array_equal(outputs[name], wanted, message, strict=True)
            else:
                np.testing.assert_allclose(
                    outputs[name], wanted, rtol, atol, err_msg=message, strict=True
                )
