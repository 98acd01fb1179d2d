"""`tenon diff` names the node in which tests/conform/faulty.cpp has its fault."""

import json
import shlex
import subprocess

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest

STRAIGHT = """
straight (float[n, 5] x) => (float[n, 5] y) {
  [first] a = Add(x, x)
  [aside] b = Tanh(x)
  [planted] c = Mul(a, x)
  [between] d = Sin(b)
  [sum] e = Add(c, d)
  [last] y = Add(e, a)
}
"""

# Sizes that depend on data, a shape that is computed, and a fault in the body of a loop.
NESTED = """
nested (float[n, 5] x) => (float[m] y) {
  twenty = Constant<value = int64 {20}>()
  flat_shape = Constant<value = int64[1] {-1}>()
  flat = Reshape(x, flat_shape)
  found = NonZero(flat)
  at = Reshape(found, flat_shape)
  start = Gather(flat, at)
  y = Loop(twenty, "", start) <body = body (int64 i, bool go, float[m] v)
                                        => (bool again, float[m] w) {
    again = Identity(go)
    [inner] u = Add(v, start)
    [planted] w = Mul(u, start)
  }>
}
"""


@pytest.fixture
def diff(tenon, build_dir, tmp_path):
    def run(text, *arguments, fault="none"):
        model = onnx.parser.parse_model('<ir_version: 10, opset_import: ["" : 21]>' + text)
        onnx.save(model, tmp_path / "model.onnx")
        plugins = build_dir / "test-plugins" / "conform"
        backend = ["--plugin-dir", plugins, "--backend", "faulty", "--set", f"faulty.fault={fault}"]
        return tenon("diff", tmp_path / "model.onnx", *backend, "--dim", "n=3", *arguments)

    return run


@pytest.mark.parametrize("mode", [[], ["--cumulative"]])
@pytest.mark.parametrize("model", [STRAIGHT, NESTED], ids=["straight", "nested"])
def test_a_right_backend_has_no_wrong_node(diff, model, mode):
    done = diff(model, "--json", *mode)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert report["first_wrong"] is None
    results = {node["op"]: node["result"] for node in report["nodes"]}
    assert {op for op, result in results.items() if result == "right"} == {"Add", "Mul"}
    assert "wrong" not in results.values()


@pytest.mark.parametrize("mode", [[], ["--cumulative"]])
@pytest.mark.parametrize("model", [STRAIGHT, NESTED], ids=["straight", "nested"])
def test_the_planted_node_is_named(diff, model, mode):
    done = diff(model, *mode, fault="off_by_one")
    assert done.returncode == 1
    assert "First wrong node: 'planted' (Mul)" in done.stdout
    assert "only together with" not in done.stdout


def test_later_nodes_are_wrong_only_when_errors_add_up(diff):
    def wrong(*mode):
        nodes = json.loads(diff(STRAIGHT, "--json", *mode, fault="off_by_one").stdout)["nodes"]
        return [node["node"] for node in nodes if node["result"] == "wrong"]

    assert wrong() == ["planted"]
    assert wrong("--cumulative") == ["planted", "sum", "last"]


def test_a_fault_of_fusion_takes_the_cumulative_mode(diff):
    fusable = STRAIGHT.replace("Tanh(x)", "Mul(x, a)").replace("Sin(b)", "Add(x, b)")
    alone = diff(fusable, fault="fused")
    assert alone.returncode == 1
    assert "Each node is right alone; --cumulative" in alone.stdout
    together = diff(fusable, "--cumulative", fault="fused")
    assert (
        "First wrong node: 'sum' (Add)\n  only together with: 'planted' (Mul)\n" in together.stdout
    )


@pytest.mark.parametrize(
    ("fault", "mode"),
    [
        ("off_by_one", []),
        ("overrun", []),
        ("unwritten", []),
        ("undeclared_half", []),
        ("fused", ["--cumulative"]),
    ],
)
def test_the_dump_fails_again_until_the_fault_is_gone(diff, tmp_path, fault, mode):
    done = diff(STRAIGHT, "--json", "--dump", tmp_path / "case", *mode, fault=fault)
    command = json.loads(done.stdout)["first_wrong"]["repeat"]
    for line, status in [(command, 1), (command.replace(f"fault={fault}", "fault=none"), 0)]:
        again = subprocess.run(shlex.split(line), capture_output=True, text=True, check=False)
        assert again.returncode == status, again.stdout + again.stderr


def test_other_tools_read_the_dump(diff, tmp_path):
    diff(STRAIGHT, "--dump", tmp_path / "case", fault="off_by_one")
    model = tmp_path / "case" / "model.onnx"
    onnx.checker.check_model(model, full_check=True)
    assert [node.op_type for node in onnx.load(model).graph.node] == ["Mul"]

    def read(pattern):
        files = sorted((tmp_path / "case" / "test_data_set_0").glob(pattern))
        return {t.name: onnx.numpy_helper.to_array(t) for t in map(onnx.load_tensor, files)}

    (actual,) = onnxruntime.InferenceSession(model).run(None, read("input_*"))
    np.testing.assert_array_equal(actual, read("output_*")["c"])


def test_tolerance_follows_the_precision_unless_it_is_given(diff):
    assert diff(STRAIGHT, fault="half").returncode == 0
    assert diff(STRAIGHT, "--tolerance", "1e-6", fault="half").returncode == 1
    assert diff(STRAIGHT, "--tolerance", "1e-2", fault="undeclared_half").returncode == 0


def test_there_must_be_something_to_compare(diff):
    assert "takes no node of this model" in diff(STRAIGHT, fault="takes_nothing").stderr
    assert "name the one backend" in diff(STRAIGHT, "--backend", "faulty,cpu").stderr
