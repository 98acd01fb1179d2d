"""Users' kernels as nodes of models, on each GPU backend."""

import json
import re

import numpy as np
import onnx
import pytest

from support.error_codes import INVALID_MODEL
from support.kernel_specs import EXAMPLES, model_of, node, port, write_kernel
from tenon_ctypes import Model, Session, TenonError

standard = onnx.helper.make_node


def numbers(*shape, dtype=np.float32):
    """Small and whole, so that sums are exact."""
    return np.random.default_rng(len(shape)).integers(0, 256, shape).astype(dtype)


def same(result, expected):
    np.testing.assert_array_equal(result, expected, strict=True)


@pytest.fixture
def load(gpu, tmp_path):
    """Loads nodes that may use the examples, and the kernels in `tmp_path`."""

    def load(nodes, inputs, outputs=("y",), settings=None, **options):
        runtime = gpu.create_runtime({"runtime.plugin_path": f"{EXAMPLES},{tmp_path}"})
        return Model(model_of(nodes, inputs, outputs, **options), settings, runtime)

    return load


@pytest.fixture
def mine(load, tmp_path):
    """Writes a kernel, and runs it as the one node of a model."""

    def run(body, feeds, attributes=None, shapes="symbolic", **keys):
        write_kernel(tmp_path, body, **keys)
        outputs = [output["name"] for output in keys.get("outputs", [port("y")])]
        nodes = [node("Mine", list(feeds), outputs, **(attributes or {}))]
        results = Session(load(nodes, feeds, outputs, shapes=shapes)).run(feeds)
        return results["y"] if outputs == ["y"] else results

    return run


def test_inputs_of_any_rank_broadcast(load):
    nodes = [node("ScaledAdd", ["a", "b"], ["y"], alpha=-2.0)]
    session = Session(load(nodes, {"a": numbers(1), "b": numbers(1)}, shapes="unranked"))
    for a_shape, b_shape in [
        ((), ()),
        ((4099,), (4099,)),
        ((3, 5), (5,)),
        ((7, 1), (1, 9)),
        ((), (2, 3)),
        ((2, 1, 2, 1, 2, 1, 2, 1), (3, 1, 3, 1, 3, 1, 3)),
        ((0, 3), (3,)),
    ]:
        a, b = numbers(*a_shape), numbers(*b_shape) + 1
        same(session.run({"a": a, "b": np.asarray(b)})["y"], np.asarray(a - 2 * b))
    with pytest.raises(TenonError, match=r"ScaledAdd.*\[2\] and \[3\] do not broadcast"):
        session.run({"a": numbers(2), "b": numbers(3)})


def test_between_standard_operators_it_reads_views_in_one_partition_with_no_copy(load):
    nodes = [
        standard("Neg", ["x"], ["negated"]),
        standard("Transpose", ["negated"], ["a"]),
        standard("Slice", ["negated", "from", "to", "axes", "steps"], ["b"]),
        node("ScaledAdd", ["a", "b"], ["sum"], alpha=-3.0, ACTIVATION="relu"),
        standard("Slice", ["sum", "one", "nine"], ["rest"]),
        node("ScaledAdd", ["rest", "bias"], ["shifted"]),
        standard("Transpose", ["shifted"], ["turned"]),
        node("RowNorm", ["turned"], ["norms"], THREADS=3),
        standard("Neg", ["norms"], ["y"]),
    ]
    x, bias = numbers(7, 7), numbers(7)
    weights = {"from": [3, -1], "to": [4, -99], "axes": [0, 1], "steps": [1, -1]}
    weights |= {"one": [1], "nine": [9], "bias": bias}
    model = load(nodes, {"x": x}, shapes="fixed", weights=weights)
    session = Session(model)
    shifted = np.maximum(-x.T + 3 * x[3, ::-1], 0)[1:] + bias
    np.testing.assert_allclose(session.run({"x": x})["y"], -np.linalg.norm(shifted, axis=0), 1e-6)
    assert session.counters().transfers == 2
    (stage,) = model.describe()["plan"]["stages"]
    assert [step["kind"] for step in stage["steps"]].count("partition") == 1
    assert "copy" not in {timing.kernel for timing in session.profile({"x": x})}


def test_a_grid_beyond_the_devices_limit_is_run_in_pieces(mine):
    body = """void main() {
      y_set(output_index(), gl_GlobalInvocationID.y + gl_WorkGroupID.y + gl_NumWorkGroups.y);
    }"""
    y = mine(
        body,
        {},
        inputs=[],
        outputs=[port("y", "u32", shape=70000)],
        workgroup_size=1,
        workgroup_count=[1, "y.size"],
    )
    same(y, 2 * np.arange(70000, dtype=np.uint32) + 70000)


def test_atomic_outputs_start_afresh_and_a_parameter_may_be_an_input(load):
    inputs = {"x": numbers(5, 201, dtype=np.uint8), "bins": np.array(1)}
    session = Session(load([node("Histogram", ["x", "bins"], ["y"])], inputs))
    for x, bins in [(inputs["x"], 16), (inputs["x"], 16), (inputs["x"], 256), (inputs["x"][:0], 4)]:
        expected = np.bincount(x.ravel().astype(int) * bins // 256, minlength=bins)
        same(session.run({"x": x, "bins": np.array(bins)})["y"], expected.astype(np.uint32))
    with pytest.raises(TenonError, match="does not hold for bins = 257"):
        session.run({"bins": np.array(257)})


def test_every_atomic_operation(mine):
    body = """void main() {
      uint index = output_index();
      if (index >= x_size()) return;
      float value = x_get(index);
      sums_add(index % 4u, value);
      least_min(index % 3u, int(value) - 9);
      most_max(index % 3u, -1.0 - value);
      sums_add(3u, last_exchange(0u, 7u));
    }"""
    x = numbers(90)
    outputs = [
        port("sums", shape=3, atomic=True),
        port("least", "i32", shape=3, atomic=True, initial=1000),
        port("most", shape=3, atomic=True, initial="-1e30"),
        port("last", "u32", shape=[], atomic=True),
    ]
    results = mine(body, {"x": x}, outputs=outputs, workgroup_size=32, workgroup_count="x.size/32")
    same(results["sums"], np.array([x[start::4].sum() for start in range(3)]))
    same(results["least"], x.reshape(-1, 3).min(0).astype(np.int32) - 9)
    same(results["most"], -1 - x.reshape(-1, 3).min(0))
    same(results["last"], np.array(7, np.uint32))


@pytest.mark.parametrize("shapes", ["fixed", "unranked"])
def test_output_axes_map_to_the_grid_and_reads_outside_give_zero(mine, shapes):
    body = """void compute(uint index) {
      int batch = int(index / (y_dim(-1) * y_dim(-2)));
      int row = int(y_coordinate(index, -2));
      int column = int(y_coordinate(index, 3));
      y_set(index, x_get(x_index(batch, row - 1, column)) + x_get(x_index(batch, row, column + 1)));
      places_set(index, int(gl_WorkGroupID.z + 100u * gl_WorkGroupID.y + 10000u * x_rank()));
    }"""
    x = numbers(2, 3, 11, 13, dtype=np.int32)
    results = mine(
        body,
        {"x": x},
        shapes=shapes,
        inputs=[port("x", "i32")],
        outputs=[port("y", "i32", shape="x.shape"), port("places", "i32", shape="y.shape")],
        grid={"x": [-1], "y": [-2], "z": [0, 1]},
        workgroup_size=[4, 2],
        elements_per_thread=[2, 3],
    )
    padded = np.pad(x, [(0, 0), (0, 0), (1, 0), (0, 1)])
    same(results["y"], padded[..., :-1, :-1] + padded[..., 1:, 1:])
    first, second, row, _ = np.indices(x.shape, np.int32)
    same(results["places"], first * 3 + second + 100 * (row // 6) + 40000)


def test_bytes_wrap_around_in_vectors_along_an_axis(mine):
    keys = {
        "inputs": [port("x", "u8", vec4=True)],
        "outputs": [port("y", "u8", shape="x.shape", vec4=True)],
        "grid": {"x": [1], "y": [0]},
        "workgroup_size": [2, 2],
    }
    body = "void compute(uint index) { y_set4(index, x_get4(index + 1u) + 200u); }"
    x = numbers(3, 12, dtype=np.uint8)
    same(mine(body, {"x": x}, **keys), np.append(x.ravel()[1:], np.uint8(0)).reshape(3, 12) + 200)
    with pytest.raises(TenonError, match=r"multiple of 4, but it is \[3, 11\]"):
        mine(body, {"x": x[:, 1:]}, **keys)


def test_bytes_that_are_left_unwritten_spoil_no_others(mine):
    body = "void compute(uint index) { if (index % 2u == 1u) y_set(index, index); }"
    y = mine(body, {"x": numbers(8)}, outputs=[port("y", "u8", shape="x.shape")])
    assert y[1::2].tolist() == [1, 3, 5, 7]


def test_attributes_and_dimensions_feed_config_and_many_parameters(mine):
    many = [port(f"k{index}", "i32", default=f"-{index}") for index in range(25)]
    body = """shared float row[WIDTH];
    void main() {
      row[gl_LocalInvocationIndex] = x_at(output_index());
      barrier();
      float mirrored = row[WIDTH - 1 - gl_LocalInvocationIndex];
      y_set(output_index(), mirrored * GAIN + p.k24 + p.k1 + p.rows);
    }"""
    keys = {
        "config": [port("WIDTH", "u32", value="x.shape[1]"), port("GAIN")],
        "parameters": [*many, port("rows", default="x.size / WIDTH")],
        "workgroup_size": "WIDTH",
    }
    x = numbers(3, 10)
    attributes = {"GAIN": 0.5, "k1": 1000}
    same(mine(body, {"x": x}, attributes, "fixed", **keys), x[:, ::-1] / 2 + 979)
    with pytest.raises(TenonError, match=r"config 'WIDTH' is compiled in.*pin that size"):
        mine(body, {"x": x}, attributes, **keys)


def test_a_node_on_constants_or_on_a_shape_still_runs_on_the_device(load, tmp_path, gpu):
    body = "void compute(uint index) { y_set(index, 2 * x_at(index)); }"
    write_kernel(tmp_path, body, inputs=[port("x", "i32")], outputs=[port("y", "i32", shape=2)])
    nodes = [
        standard("Shape", ["x"], ["sizes"]),
        standard("Cast", ["sizes"], ["narrow"], to=onnx.TensorProto.INT32),
        node("Mine", ["narrow"], ["y"]),
        node("Mine", ["weight"], ["z"]),
    ]
    inputs = {"x": numbers(3, 4)}
    model = load(nodes, inputs, ["y", "z"], weights={"weight": np.array([5, 6], np.int32)})
    assert {each.backend for each in model.placement() if "Mine" in each.op} == {gpu.name}
    results = Session(model).run(inputs)
    assert (results["y"].tolist(), results["z"].tolist()) == ([6, 8], [10, 12])


BAD_BODIES = {
    "// Two\n// comments\nvoid compute(uint index) {\n  y_set(index, oops);\n}": (
        "FILE:4: error: 'oops' : undeclared identifier"
    ),
    "void compute(uint index) {\n  barrier();\n}": "FILE:2: error: 'barrier_needs_a_body",
    "void compute(int index) {}": "Check the signature of compute",
    "shared vec4 big[100000];\nvoid main() { big[x_size()].x = 1.0; y_set(0u, big[0].x); }": (
        "it needs 1600000 bytes of shared memory"
    ),
    "layout(binding = 9) buffer Own { float own; };\nvoid main() { y_set(0u, own); }": (
        "it declares a buffer"
    ),
    "void compute(uint index) { y_set(index, float(double(x_at(index)) / 3.0lf)); }": (
        "it uses what not every GPU has"
    ),
    "#extension GL_KHR_shader_subgroup_arithmetic : require\n"
    "void compute(uint index) { y_set(index, subgroupAdd(x_at(index))); }": (
        "it uses what not every GPU has"
    ),
}


def test_a_bad_shader_is_bad_input_with_the_line_in_the_users_file(load, tmp_path):
    for body, message in BAD_BODIES.items():
        write_kernel(tmp_path, body)
        expected = re.escape(message.replace("FILE", str(tmp_path / "mine.glsl")))
        with pytest.raises(TenonError, match=expected) as caught:
            load([node("Mine", ["x"], ["y"])], {"x": numbers(3)})
        assert caught.value.code == INVALID_MODEL


def test_a_long_loop_is_right_or_an_error_but_never_cut_short_in_silence(mine):
    body = """void compute(uint index) {
      float sum = 0.0;
      for (uint at = 0u; at < x_size(); ++at) sum += x_get(at);
      y_set(index, sum);
    }"""

    def total(count):
        try:
            return mine(body, {"x": np.ones(count, np.float32)}, outputs=[port("y", shape=[])])
        except TenonError as error:
            return str(error)

    assert total(60000) == 60000
    result = total(70000)
    assert "cut a kernel's loops short" in result if isinstance(result, str) else result == 70000


def test_diff_compares_the_nodes_around_a_users_kernel(gpu, tenon, tmp_path):
    nodes = [
        standard("Neg", ["x"], ["a"], "before"),
        node("ScaledAdd", ["a", "x"], ["b"], alpha=3.0),
        standard("Tanh", ["b"], ["y"], "after"),
    ]
    (tmp_path / "model.onnx").write_bytes(model_of(nodes, {"x": numbers(1, 2)}, ["y"], "fixed"))
    options = [*gpu.command_options(), "--plugin-dir", EXAMPLES, "--json"]
    process = tenon("diff", tmp_path, "--backend", gpu.name, *options)
    assert process.returncode == 0, process.stderr
    results = {each["node"]: each["result"] for each in json.loads(process.stdout)["nodes"]}
    assert results == {"before": "right", "scaledadd": "unchecked", "after": "right"}
