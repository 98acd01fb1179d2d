"""Operators from plugins, in ONNX models, on their own kernel and on a backend's."""

import numpy as np
import onnx
import pytest

from support.onnx_models import parse_model
from tenon_ctypes import Model, Runtime, Session, TenonError

X = np.array([1, 0, 3], np.float32)


@pytest.fixture
def load(build_dir):
    def load_text(text, backends="cpu"):
        proto = parse_model(text)
        proto.opset_import.append(onnx.helper.make_opsetid("org.test", 1))
        folders = [build_dir / "test-plugins" / "operators"]
        runtime = Runtime({"runtime.backends": backends}, folders)
        return Model(proto.SerializeToString(), runtime=runtime)

    return load_text


@pytest.mark.parametrize(("backends", "site"), [("cpu", "reference"), ("repeater", "repeater")])
def test_a_shape_may_depend_on_an_input(load, backends, site):
    text = """g (float[n] x, int64 times, float offset) => (float[t, n] y, int64 count) {
        y, count = org.test.Repeat<scale = 2.0, signs = [1, -1]>(x, times, offset) }"""
    model = load(text, backends)
    assert [(node.op, node.backend) for node in model.placement()] == [("org.test::Repeat", site)]
    session = Session(model)
    for times in (3, 1, 0):
        outputs = session.run({"x": X, "times": np.array(times), "offset": np.float32(0.5)})
        expected = np.outer(np.resize([2, -2], times), X) + 0.5
        np.testing.assert_array_equal(outputs["y"], expected.astype(np.float32), strict=True)
        assert outputs["count"] == 3 * times


def test_placeholders_pass_through_the_shape_rule(load):
    text = """g (float[n] x) => (float[2, n] y, int64 count) <int64 two = {2}> {
        y, count = org.test.Repeat<scale = 1.0>(x, two) }"""
    model = load(text)
    (node,) = model.describe()["plan"]["stages"][0]["steps"][0]["nodes"]
    assert [output["type"] for output in node["outputs"]] == ["float32[2, n]", "int64[]"]
    np.testing.assert_array_equal(Session(model).run({"x": X})["y"], [X, X])


def test_constant_inputs_are_folded(load):
    text = """g () => (float[2, 1] y, int64 count) <float[1] x = {4}, int64 two = {2}> {
        y, count = org.test.Repeat<scale = 0.5>(x, two) }"""
    model = load(text)
    assert model.placement() == []
    np.testing.assert_array_equal(Session(model).run({})["y"], [[2], [2]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("Repeat(x, t)", "attribute 'scale' is missing"),
        ("Repeat<scale = 1>(x, t)", "'scale' must be a float, not an integer"),
        ("Repeat<scale = 1.0>(x)", "needs at least 2"),
        ("repeat<scale = 1.0>(x, t)", "unsupported operator: org.test::repeat"),
    ],
)
def test_a_wrong_node_is_named(load, call, message):
    text = f"g (float[n] x, int64 t) => (float[] y, int64 c) {{ y, c = org.test.{call} }}"
    with pytest.raises(TenonError, match=message):
        load(text)


def test_a_kernel_may_size_its_output_from_data(load):
    model = load("g (float[n] x) => (int64[1, k] y) { y = NonZero(x) }", "repeater")
    assert model.placement()[0].backend == "repeater"
    np.testing.assert_array_equal(Session(model).run({"x": X})["y"], [[0, 2]])


def test_one_value_may_be_both_data_and_a_size(load):
    session = Session(load("g (int64 n) => (int64[k] y) { y = org.test.Fill(n, n) }"))
    for size in (3, 2):
        np.testing.assert_array_equal(session.run({"n": np.array(size)})["y"], [size] * size)


@pytest.mark.parametrize("backends", ["cpu", "repeater, cpu"])
def test_an_operator_in_a_loop_takes_a_new_shape_each_time(load, backends):
    text = """g (float[n] x, int64 trips) => (float[n] total) {
        total = Loop(trips, "", x) <body = body (int64 i, bool go, float[n] sum)
            => (bool again, float[n] next) <int64[1] first = {0}> {
            again = Identity(go)
            rows, count = org.test.Repeat<scale = 2.0>(x, i)
            part = ReduceSum<keepdims = 0>(rows, first)
            next = Add(sum, part) }> }"""
    session = Session(load(text, backends))
    for trips in (4, 2):
        total = session.run({"x": X, "trips": np.array(trips)})["total"]
        np.testing.assert_array_equal(total, X * (1 + trips * (trips - 1)))


def test_a_dequantised_size_makes_no_group(load):
    text = """g (uint8 stored) => (float[k] y) <float zero = {0}, float half = {0.5}> {
        limit = DequantizeLinear(stored, half) y = Range(zero, limit, half) }"""
    outputs = Session(load(text, "repeater, cpu")).run({"stored": np.uint8(3)})
    np.testing.assert_array_equal(outputs["y"], [0, 0.5, 1])
