"""The GPU backends. Every test in this folder that takes the fixture `gpu` runs on each of them."""

import functools
import hashlib
from dataclasses import dataclass, field

import numpy as np
import pytest

from plugins.cpu.operator_cases import assert_variants_match, one_node, run
from support.error_codes import UNAVAILABLE
from support.paths import ROOT
from tenon_ctypes import Model, Runtime, Session, TenonError, build_dir
from testdir import dev_cache


@dataclass(frozen=True, eq=False)
class GpuBackend:
    name: str
    settings: dict = field(default_factory=dict)
    # Tells one backend's lines apart in the names of tests.
    variant: str = ""
    # Where its library lies in the build.
    folder: str = "lib/tenon"
    # The test functions and files that take too long on it to run without --full.
    slow: tuple = ()

    @property
    def label(self):
        return f"{self.name}-{self.variant}" if self.variant else self.name

    @property
    def library(self):
        return next((build_dir() / self.folder).glob(f"tenon_{self.name}.*"), None)

    def create_runtime(self, settings=None):
        """A new one with no other backend, unless the settings say otherwise."""
        strict = {"runtime.backends": self.name, "runtime.fallback": False}
        return Runtime(strict | self.settings | (settings or {}), [self.library.parent])

    @functools.cached_property
    def _runtime_or_excuse(self):
        if self.library is None:
            return f"the {self.name} backend is not built"
        try:
            runtime = self.create_runtime()
            Model(one_node("Neg", np.ones(1, np.float32)).serialise(), runtime=runtime)
        except TenonError as error:
            if error.code != UNAVAILABLE or "self-test" in str(error):
                raise
            return str(error)
        return runtime

    def runtime(self):
        """The one that tests share. Skips the test on a machine where the backend cannot start."""
        if isinstance(self._runtime_or_excuse, str):
            pytest.skip(self._runtime_or_excuse)
        return self._runtime_or_excuse

    def command_options(self):
        """Its folder and settings, for the `tenon` command."""
        options = ["--plugin-dir", self.library.parent]
        for key, value in self.settings.items():
            text = str(value).lower() if isinstance(value, bool) else value
            options += ["--set", f"{key}={text}"]
        return options

    def session(self, graph, known_ranks=True):
        return Session(Model(graph.serialise(known_ranks), runtime=self.runtime()))

    def run(self, graph, known_ranks=True):
        return self.session(graph, known_ranks).run(graph.feeds())

    def assert_agrees(self, graph, rtol=0.0, atol=0.0):
        """With `reference`: from plain inputs, backward views with gaps, and channels-last ones."""
        variants = {"plain": graph, "strided": graph.after_views()}
        if any(array.ndim == 4 and array.size > 0 for array in graph.feeds().values()):
            variants["channels last"] = graph.after_convolutions() or graph
        results = {label: self.run(variant) for label, variant in variants.items()}
        assert_variants_match(results, run(graph, "reference"), rtol, atol)


def _lasting_msl_cache():
    """Optimising SPIR-V takes most of the time, so it is redone only if the translator changes."""
    files = [
        "plugins/backends/metal/msl.cpp",
        "plugins/backends/metal/msl.hpp",
        "sdk/gpu/spirv.cpp",
    ]
    digest = hashlib.sha256(b"".join((ROOT / file).read_bytes() for file in files))
    return str(dev_cache() / "msl" / digest.hexdigest()[:16])


VULKAN = GpuBackend("vulkan", {"vulkan.validation": True})
# The metal backend, over a driver that runs its MSL on the CPU.
MSL_CPU = GpuBackend(
    "msl_cpu",
    {"runtime.cache_dir": _lasting_msl_cache(), "msl_cpu.init_timeout_ms": 60_000},
    folder="test-plugins/msl_cpu",
    slow=("test_the_node_cases_pass_and_most_need_no_other_backend", "test_the_edge_cases_pass"),
)
OPENGL = GpuBackend("opengl", {"opengl.context": "gl"}, variant="gl")
OPENGL_ES = GpuBackend("opengl", {"opengl.context": "gles"}, variant="es")

BACKENDS = [MSL_CPU, OPENGL, OPENGL_ES, VULKAN]
