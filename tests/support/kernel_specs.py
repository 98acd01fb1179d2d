"""Writes kernel specs into a plugin folder, and models that use them."""

import json

import onnx

from support.onnx_models import make_model, tensor
from support.paths import ROOT

EXAMPLES = ROOT / "sdk/examples/kernels"
DOMAIN = "com.example"
COPY = "void compute(uint index) { y_set(index, x_at(index)); }"


def port(name, kind="f32", **keys):
    return {"name": name, "type": kind, **keys}


def spec_of(**keys):
    """By default, an operator `Mine` from a float `x` to a `y` of its shape."""
    usual = {"inputs": [port("x")], "outputs": [port("y", shape="x.shape")]}
    return {"domain": DOMAIN, "name": "Mine"} | usual | keys


def write_kernel(folder, body=COPY, stem="mine", **keys):
    (folder / f"{stem}.glsl").write_text(body)
    (folder / f"{stem}.kernel.json").write_text(json.dumps(spec_of(**keys), indent=2))
    return folder


def node(op, inputs, outputs, **attributes):
    return onnx.helper.make_node(op, inputs, outputs, op.lower(), domain=DOMAIN, **attributes)


def model_of(nodes, inputs, outputs, shapes="symbolic", weights=None):
    """`inputs` maps names to arrays. Their `shapes` are "fixed", "symbolic" or "unranked"."""

    def declared(name, array):
        forms = {"fixed": array.shape, "symbolic": [None] * array.ndim, "unranked": None}
        return tensor(name, forms[shapes], array.dtype)

    ports = [declared(*pair) for pair in inputs.items()]
    results = [onnx.helper.make_empty_tensor_value_info(name) for name in outputs]
    return make_model(nodes, ports, results, weights, domains={DOMAIN: 1}).SerializeToString()
