"""Small ONNX files that ask for far more than their size."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from plugins.onnx.test_onnx_files import calling_chain, model_of_weight, sparse, with_functions
from support.onnx_models import make_model, tensor
from tenon_ctypes import Model, Runtime, TenonError

LIMITS = {"limits.nesting": 40, "limits.inflated_bytes": 1_000_000}
DEPTH = 35


@pytest.fixture(scope="module")
def runtime():
    return Runtime({"runtime.backends": "reference"} | LIMITS)


def nested(depth, op="If", names=("then_branch",), opset=21):
    """Subgraphs within subgraphs; any other branch is trivial."""
    result = [tensor("y")]
    leaf = helper.make_graph([helper.make_node("Abs", ["x"], ["y"])], "leaf", [], result)
    graph = leaf
    for _ in range(depth):
        bodies = ({"else_branch": leaf} if op == "If" else {}) | dict.fromkeys(names, graph)
        inputs = ["c"] if op == "If" else ["x", "x"]
        graph = helper.make_graph([helper.make_node(op, inputs, ["y"], **bodies)], "g", [], result)
    inputs = [tensor("x", [1]), tensor("c", [], np.bool_)]
    return make_model(graph.node, inputs, result, opset=opset)


def doubling(last, depth=DEPTH):
    links = [f"F{i} (a) => (b) {{ t = f.F{i + 1}(a) b = f.F{i + 1}(t) }}" for i in range(depth)]
    return with_functions("y = f.F0(x)", *links, f"F{depth} {last}")


def passing_a_long_attribute():
    uses = " ".join(f"b{i} = Constant<value_ints: ints = @v>()" for i in range(100))
    model = with_functions("y = f.F<v = [1]>(x)", f"F <v> (a) => (b0) {{ {uses} }}")
    model.graph.node[0].attribute[0].ints.extend(range(20_000))
    return model


def with_dense_sizes(*counts):
    model = model_of_weight(sparse([0, 1]))
    del model.graph.sparse_initializer[:]
    for count in counts:
        model.graph.sparse_initializer.append(sparse([0, 1]))
        model.graph.sparse_initializer[-1].dims[:] = [count]
    return model


def with_empty_nodes(count):
    model = model_of_weight(numpy_helper.from_array(np.float32(1), "w"))
    model.graph.node.extend([type(model.graph.node[0])()] * count)
    return model


CASES = {
    "functions": (lambda: calling_chain(40), "nested more than 40 deep.*limits.nesting"),
    "doubling calls": (lambda: doubling("(a) => (b) { b = Abs(a) }"), "its functions"),
    "calls that make no node": (lambda: doubling("(a) => (a) {}"), "its functions"),
    "an attribute, over and over": (passing_a_long_attribute, "its functions"),
    "a sparse tensor": (lambda: with_dense_sizes(2**40), "sparse tensor 'w'.*inflated_bytes"),
    "sparse tensors together": (lambda: with_dense_sizes(200_000, 200_000), "past 1000000 bytes"),
    "empty nodes": (lambda: with_empty_nodes(20_000), "its nodes"),
    "subgraphs that an upgrade copies": (
        lambda: nested(30, "Resize", ["body"], opset=10),
        "it takes no subgraph",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_refusals(runtime, name):
    build, cause = CASES[name]
    with pytest.raises(TenonError, match=cause):
        Model(build().SerializeToString(), runtime=runtime)


def test_models_within_the_limits_load(runtime):
    models = [
        calling_chain(39),
        doubling("(a) => (b) { b = Abs(a) }", 4),
        with_dense_sizes(200_000),
    ]
    for model in models:
        assert Model(model.SerializeToString(), runtime=runtime).outputs == ["y"]


def test_the_depth_of_subgraphs():
    runtime = Runtime({"runtime.backends": "reference", "limits.nesting": 3})
    assert Model(nested(3).SerializeToString(), runtime=runtime).outputs == ["y"]
    with pytest.raises(TenonError, match="subgraphs are nested more than 3 deep"):
        Model(nested(4).SerializeToString(), runtime=runtime)


def test_attributes_that_share_an_external_file(runtime, tmp_path):
    value = TensorProto(data_type=TensorProto.UINT8, dims=[600_000])
    value.data_location = TensorProto.EXTERNAL
    value.external_data.add(key="location", value="data")
    nodes = [helper.make_node("ConstantOfShape", ["x"], [name], value=value) for name in "yz"]
    model = make_model(nodes, [tensor("x", [1], np.int64)], [tensor("y")])
    (tmp_path / "data").write_bytes(bytes(600_000))
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(TenonError, match="unpacking its attributes"):
        Model(tmp_path, runtime=runtime)


def test_a_long_name_is_cut_before_it_is_copied(runtime):
    model = make_model(
        [helper.make_node("Abs", ["x"], ["y"], "n" * 100_000)], [tensor("x", [1])], [tensor("y")]
    )
    (node,) = Model(model.SerializeToString(), runtime=runtime).placement()
    assert node.node == "n" * 512
