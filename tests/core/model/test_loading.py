"""What loading does with a file's constants and with the names of its sizes."""

import numpy as np
import onnx
import pytest
from onnx.helper import make_node

from support.onnx_models import make_model, parse_model, tensor
from tenon_ctypes import Model, Session, TenonError

TABLE = np.arange(4 * 2000, dtype=np.float32).reshape(4, 2000) % 7


def test_constants_that_meet_again_and_again_are_folded():
    """Each level reads the last one 32 times, so there are 32**8 paths to the weight."""
    nodes = [make_node("Max", [f"w{level}"] * 32, [f"w{level + 1}"]) for level in range(8)]
    nodes.append(make_node("Add", ["x", "w8"], ["y"]))
    proto = make_model(nodes, [tensor("x", [2000])], [tensor("y")], {"w0": TABLE[0]})
    model = Model(proto.SerializeToString())
    assert [placed.op for placed in model.placement()] == ["Add"]
    np.testing.assert_array_equal(Session(model).run({"x": TABLE[1]})["y"], TABLE[0] + TABLE[1])


def test_cuts_from_several_tables_are_folded_each_from_its_own():
    tables = {"a": TABLE, "b": TABLE + 10}
    cuts = [(name, column) for column in range(3) for name in tables]
    nodes = [make_node("Gather", [name, f"i{at}"], [f"{name}{at}"], axis=1) for name, at in cuts]
    outputs = [tensor(f"{name}{at}") for name, at in cuts]
    proto = make_model(nodes, [], outputs, tables | {f"i{at}": at for at in range(3)})
    results = Session(Model(proto.SerializeToString())).run({})
    for name, at in cuts:
        np.testing.assert_array_equal(results[f"{name}{at}"], tables[name][:, at])


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_no_run_reads_the_file(tmp_path, backend):
    proto = parse_model(
        """g (float[n, 4] x, int64[k] ids, bool flag) => (float[] y, float[] rows, float[] w) {
        columns = Transpose(w)
        rows = Gather(columns, ids)
        y = If(flag) <then_branch = t () => (float[] a) { a = MatMul(x, w) },
                      else_branch = e () => (float[] b) { b = Identity(w) }> }"""
    )
    proto.graph.initializer.append(onnx.numpy_helper.from_array(TABLE, "w"))
    onnx.save(proto, tmp_path / "model.onnx")
    model = Model(tmp_path / "model.onnx", {"runtime.backends": backend})
    (tmp_path / "model.onnx").write_bytes(b"")
    x = np.ones((2, 4), np.float32)
    for flag, y in ((True, x @ TABLE), (False, TABLE)):
        results = Session(model).run({"x": x, "ids": np.array([1999]), "flag": np.array(flag)})
        for name, expected in {"y": y, "rows": TABLE.T[1999:], "w": TABLE}.items():
            np.testing.assert_array_equal(results[name], expected)


def test_sizes_that_share_a_name_may_be_told_apart():
    data = parse_model("g (float[d, d] x) => (float[] y) { y = Transpose(x) }").SerializeToString()
    with pytest.raises(TenonError, match=r"d = 4 .*model\.dim_names = false"):
        Session(Model(data)).run({"x": TABLE})
    model = Model(data, {"model.dim_names": False})
    assert model.describe()["placeholders"] == ["x:0", "x:1"]
    np.testing.assert_array_equal(Session(model).run({"x": TABLE})["y"], TABLE.T)
