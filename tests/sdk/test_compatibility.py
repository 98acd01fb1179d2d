"""A plugin that was built from an older header, with shorter structs."""

import numpy as np

from support.onnx_models import parse_model
from tenon_ctypes import Model, Runtime, Session


def test_an_older_backend_runs(build_dir):
    """The conversion would make the host look for `claim_group`, which lies past the end."""
    proto = parse_model("""g (int8[n] x) => (float[n] y) <float scale = {0.5}> {
        real = DequantizeLinear(x, scale) y = Neg(real) }""")
    runtime = Runtime({"runtime.backends": "plain_c"}, [build_dir / "test-plugins" / "older"])
    model = Model(proto.SerializeToString(), runtime=runtime)
    assert {node.op: node.backend for node in model.placement()}["Neg"] == "plain_c"
    session = Session(model)
    for x in (np.int8([-4, 6, 1]), np.int8([2])):
        np.testing.assert_array_equal(session.run({"x": x})["y"], x / -2)
