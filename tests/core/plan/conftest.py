import numpy as np
import pytest

from support.onnx_models import onnxruntime_outputs, parse_model
from tenon_ctypes import Model, Runtime, Session


class Loaded:
    """A model from ONNX's text form, with one session, that checks its runs against a peer."""

    def __init__(self, text, runtime):
        self.proto = parse_model(text)
        self.model = Model(self.proto.SerializeToString(), runtime=runtime)
        self.session = Session(self.model)

    def check(self, **inputs):
        expected = onnxruntime_outputs(self.proto, inputs)
        for name, actual in self.session.run(inputs).items():
            np.testing.assert_allclose(actual, expected[name], rtol=1e-5, atol=1e-6, strict=True)

    def sites(self):
        return [(node.op, node.backend) for node in self.model.placement()]

    def steps(self, kind):
        stages = self.model.describe()["plan"]["stages"]
        return [step for stage in stages for step in stage["steps"] if step["kind"] == kind]


@pytest.fixture
def load(build_dir):
    """`load(text, "testdev,cpu", {...})`; strict unless the settings say otherwise."""

    def load_text(text, backends, settings=None):
        defaults = {"runtime.backends": backends, "runtime.fallback": False}
        runtime = Runtime(defaults | (settings or {}), [build_dir / "test-plugins" / "testdev"])
        return Loaded(text, runtime)

    return load_text
