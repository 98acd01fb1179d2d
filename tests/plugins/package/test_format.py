"""What a package holds, and that a model comes back from it unchanged."""

import copy
import datetime
import functools
import json
import operator

import numpy as np
import onnx
import pytest
from onnx.helper import make_node

from conformance.checking import check_all
from conformance.test_onnx_backend_tests import DATA, EXPECTED_FAILURES, tolerance_of
from plugins.package.packages import (
    checksum,
    normal,
    product_model,
    read_graph,
    record_of,
    with_weights,
    write_graph,
)
from support.error_codes import INTERNAL
from support.onnx_models import make_model, parse_model, tensor
from support.paths import ROOT
from tenon_ctypes import Model, Session, TenonError

NESTED = """g (float[n, 40] x, bool flag, int64 times) => (float[] y, float[] x, float[] w) {
    shifted = LeakyRelu<alpha = 0.1>(x)
    y = If(flag) <
        then_branch = t () => (float[] a) {
            a = Loop(times, , x) <body = b (int64 i, bool go, float[] sum)
                                        => (bool go, float[] next) {
                product = MatMul(sum, w)
                next = Add(product, shifted) }> },
        else_branch = e () => (float[] b) {
            shape = Shape(shifted)
            ones = ConstantOfShape<value = float[1] {1.5}>(shape)
            b = MatMul(ones, w) }> }"""


def refusal(runtime, package):
    with pytest.raises(TenonError) as caught:
        Model(package, runtime=runtime)
    return str(caught.value)


def test_the_description(convert):
    text = """g (float[batch, ?, 3] x, seq(int64) list, optional(float[2]) maybe, float[] any)
              => (float[] y) { scaled = Mul(x, odd) sum = Add(scaled, same) y = MatMul(sum, w) }"""
    weights = {"odd": np.float32([1, 2, 3]), "same": np.float32([1, 2, 3]), "w": normal(3, 500)}
    package = convert(with_weights(text, **weights))
    graph = read_graph(package)

    assert sorted(path.name for path in package.iterdir()) == ["graph.json", "weights.bin"]
    assert (graph["format"], graph["version"]) == ("tenon-package", 1)
    assert graph["opset"] == onnx.defs.onnx_opset_version()
    converted = datetime.datetime.fromisoformat(graph["converted_at"])
    assert converted.timestamp() == pytest.approx((package / "graph.json").stat().st_mtime, abs=600)
    assert graph["written_by"].startswith("Tenon ")
    assert graph["placeholders"] == ["batch"]
    assert graph["inputs"] == [
        {"id": 0, "name": "x", "type": "float32", "shape": ["batch", None, 3]},
        {"id": 1, "name": "list", "type": "int64", "sequence": True},
        {"id": 2, "name": "maybe", "type": "float32", "shape": [2], "optional": True},
        {"id": 3, "name": "any", "type": "float32"},
    ]
    assert [(out["name"], out["shape"]) for out in graph["outputs"]] == [
        ("y", ["batch", None, 500])
    ]
    assert [node["op"] for node in graph["nodes"]] == ["Mul", "Add", "MatMul"]

    data = (package / "weights.bin").read_bytes()
    assert graph["weights_file"]["checksum"] == checksum(data)
    assert len(data) == graph["weights_file"]["bytes"] == 64 + weights["w"].nbytes
    for name, array in weights.items():
        record = record_of(graph, name)
        assert record["offset"] % 64 == 0
        assert data[record["offset"] :][: record["bytes"]] == array.tobytes()
        assert record["checksum"] == checksum(array.tobytes())


def test_fusions_are_left_to_the_load(convert, runtime):
    text = """g (float[n, 4] x) => (float[] y) <float root = {1.4142135}, float one = {1},
                                                 float half = {0.5}> {
        a = Div(x, root) b = Erf(a) c = Add(b, one) d = Mul(x, c) y = Mul(d, half) }"""
    package = convert(parse_model(text))
    assert [node["op"] for node in read_graph(package)["nodes"]] == [
        "Div",
        "Erf",
        "Add",
        "Mul",
        "Mul",
    ]
    assert [node.op for node in Model(package, runtime=runtime).placement()] == ["Gelu"]


def test_subgraphs_share_a_weight_and_read_outer_values(convert, run, runtime, tmp_path):
    w, x = normal(40, 40) / 8, normal(2, 40)
    package = convert(with_weights(NESTED, w=w))
    assert [weight["name"] for weight in read_graph(package)["weights"]] == ["w"]
    again = runtime.convert(package, tmp_path / "again")
    assert read_graph(again) | {"converted_at": ""} == read_graph(package) | {"converted_at": ""}

    shifted = np.where(x > 0, x, x * np.float32(0.1))
    for flag, y in ((True, (x @ w + shifted) @ w + shifted), (False, np.full_like(x, 1.5) @ w)):
        outputs = run(again, x=x, flag=np.array(flag), times=np.array(2))
        np.testing.assert_allclose(outputs["y"], y, atol=1e-5)
        np.testing.assert_array_equal(outputs["x"], x)
        np.testing.assert_array_equal(outputs["w"], w)


def test_floats_in_attributes_keep_every_bit(convert, runtime, tmp_path):
    edges = [0, 1, 0x007FFFFF, 0x00800000, 0x7F7FFFFF, 0x7F800000, 0x7FC00000, 0x7FC12345]
    rounds_wrongly_through_a_double = 0x15AE43FD
    random = np.random.default_rng(0).integers(0x7F800000, size=200)
    bits = np.uint32([*edges, rounds_wrongly_through_a_double, *random])
    values = np.concatenate([bits, bits | 0x80000000]).view(np.float32)
    nodes = [
        make_node("LeakyRelu", ["x"], [f"y{index}"], alpha=float(value))
        for index, value in enumerate(values)
    ]
    outputs = [tensor(node.output[0]) for node in nodes]
    package = convert(make_model(nodes, [tensor("x")], outputs))

    def alphas(folder):
        return [node["attributes"]["alpha"]["float"] for node in read_graph(folder)["nodes"]]

    def bits_of(text):
        return int(text[4:], 16) if text.startswith("nan:") else np.float32(text).view(np.uint32)

    assert alphas(runtime.convert(package, tmp_path / "again")) == alphas(package)
    assert len(set(alphas(package))) == len(values)
    assert [bits_of(text) for text in alphas(package)[:8]] == edges
    results = Session(Model(package, runtime=runtime)).run({"x": np.float32([-1])})
    np.testing.assert_array_equal(np.concatenate(list(results.values())), -values)


def test_names_may_be_any_bytes(runtime, tmp_path):
    name = 'a"\\\n\x1bé'
    node = make_node("Relu", [name], ["y"], name="XXXX")
    data = make_model([node], [tensor(name, [name])], [tensor("y")]).SerializeToString()
    (tmp_path / "model.onnx").write_bytes(data.replace(b"XXXX", b"\xff\xfe\xc3("))
    model = Model(runtime.convert(tmp_path / "model.onnx", tmp_path / "out"), runtime=runtime)
    assert model.inputs == model.describe()["placeholders"] == [name]


def test_metadata_is_kept(convert, runtime, tmp_path):
    entries = {"character": '一\n"二"\r\n' * 4000, "": "no key", "empty": "", "format": "other"}
    model = product_model(normal(4, 4))
    model.producer_name = "maker"
    onnx.helper.set_model_props(model, entries)
    again = runtime.convert(convert(model), tmp_path / "again")
    assert read_graph(again)["metadata"].items() >= entries.items()
    assert read_graph(again)["metadata"]["onnx.producer_name"] == "maker"


def test_a_plugins_operator_needs_its_plugin(convert, run):
    model = parse_model("""g (float[n] x, int64 times) => (float[] y, int64 count) {
        y, count = org.test.Repeat<scale = 2.0, signs = [1, -1]>(x, times) }""")
    package = convert(model)
    outputs = run(package, x=np.float32([1, 3]), times=np.array(2))
    np.testing.assert_array_equal(outputs["y"], [[2, 6], [-2, -6]])
    with pytest.raises(TenonError, match=r"unsupported operator: org\.test::Repeat"):
        Model(package)


def has_structure(folder):
    words = ("if", "loop", "scan", "seq", "opt", "constant", "rnn", "einsum")
    return any(word in folder.name for word in words)


def unknown_to_onnx(graph):
    """The attributes that a package would freeze, though the standard does not define them."""
    for node in graph["nodes"]:
        standard = onnx.defs.get_schema(node["op"]).attributes
        known = ("dtype", "sequence") if node["op"] == "Optional" else standard
        for name, value in node["attributes"].items():
            if name not in known:
                yield node["op"], name
            if "graph" in value:
                yield from unknown_to_onnx(value["graph"])


@pytest.mark.parametrize("step", [6, pytest.param(1, marks=pytest.mark.full)])
def test_onnx_cases_pass_from_packages(tenon, runtime, tmp_path, step):
    folders = sorted(path.parent for path in DATA.glob("[np]*/*/model.onnx"))
    chosen = {*folders[::step], *filter(has_structure, folders)} - EXPECTED_FAILURES.keys()
    assert len(chosen) > 1700 // step
    tolerances = {}
    for folder in sorted(chosen):
        package = runtime.convert(folder, tmp_path / folder.relative_to(DATA))
        for data_set in folder.glob("test_data_set_*"):
            (package / data_set.name).symlink_to(data_set)
        tolerances[package] = tolerance_of(folder)
        assert list(unknown_to_onnx(read_graph(package))) == [], folder
    assert check_all(tenon, "cpu", tolerances) == {}


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (
            lambda g: g.update(version=2, nodes="new"),
            "format version 2, and this Tenon reads up to 1",
        ),
        (lambda g: g.update(version=2, written_by="Tenon 7.1"), "update to Tenon 7.1, which wrote"),
        (lambda g: g.update(version=2, written_by={}), "update to a newer Tenon"),
        (lambda g: g.update(metadata={"key": 1}), "metadata.key must be a string"),
        (lambda g: g.update(opset=99), "opset 99, and this Tenon reads up to"),
        (lambda g: g.update(format="other"), "not a Tenon package's"),
        (lambda g: g.pop("nodes"), "nodes is missing"),
        (lambda g: g["nodes"][0].update(inputs=[0, 77]), "nodes[0].inputs[1] must be the id of an"),
        (lambda g: g["nodes"][0].update(domain="tenon"), "unsupported operator: tenon::MatMul"),
        (lambda g: g["inputs"][0].update(type="text"), "inputs[0].type must be an element type"),
        (lambda g: g["weights"][0].update(id=0), "a number that no other value has"),
        (lambda g: g["weights"][0].update(offset=2**62), "weight 'w' needs 6400 bytes at offset"),
        (lambda g: g["weights"].append(g["weights"][0] | {"bytes": 64}), "overlap in weights.bin"),
        (lambda g: g["weights"][0].update(shape=[2**40] * 2), "a shape that a tensor can have"),
        (lambda g: g["weights"][0].update(shape=[41, 40]), "weight 'w': expected 6560 bytes"),
        (lambda g: g["weights"][0].update(encoding="q3"), "no plugin offers the decoder 'q3'"),
        (lambda g: g["weights_file"].update(path="../model.onnx"), "with '..'"),
    ],
)
def test_a_wrong_description_is_explained(convert, run, edit, message):
    package = convert(product_model(normal(40, 40)))
    graph = read_graph(package)
    edit(graph)
    write_graph(package, graph)
    with pytest.raises(TenonError) as caught:
        run(package, x=normal(1, 40))
    assert message in str(caught.value)


def test_damaged_files_are_explained(convert, runtime):
    package = convert(product_model(normal(40, 40)), "q8")
    weights, graph = package / "weights.bin", package / "graph.json"
    data = weights.read_bytes()
    weights.write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
    assert "weight 'w' fails its checksum" in refusal(runtime, package)
    weights.write_bytes(data[:-1])
    assert "cut short" in refusal(runtime, package)
    weights.unlink()
    assert "weights.bin': No such file" in refusal(runtime, package)
    graph.write_bytes(graph.read_bytes()[:200])
    assert "cut short or is not JSON" in refusal(runtime, package)
    graph.write_text('{"format": "tenon-package", "a": ' + "[" * 100_000)
    assert "nested more than 64 deep" in refusal(runtime, package)


def places(value, path=()):
    """The path of every part of a JSON document."""
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    for key, part in parts:
        yield (*path, key)
        if isinstance(part, dict | list):
            yield from places(part, (*path, key))


def test_a_reader_skips_what_later_writers_may_add(convert, run):
    w, inputs = normal(40, 40), {"x": normal(2, 40), "flag": np.array(False), "times": np.array(1)}
    package = convert(with_weights(NESTED, w=w))
    expected = run(package, **inputs)["y"]
    graph = read_graph(package)
    records = [graph]
    for path in places(graph):
        part = functools.reduce(operator.getitem, path, graph)
        if isinstance(part, dict) and path[-1] not in ("attributes", "metadata"):
            records.append(part)
    for record in records:
        record["added_later"] = {"any": [1, None]}
    for optional in ("written_by", "converted_at", "metadata", "placeholders"):
        del graph[optional]
    text = json.dumps(graph, indent=1, sort_keys=True)  # and as an editor may save it
    (package / "graph.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    np.testing.assert_array_equal(run(package, **inputs)["y"], expected)


def test_any_part_may_be_nonsense(convert, runtime):
    package = convert(with_weights(NESTED, w=normal(40, 40)), "q4")
    graph = read_graph(package)
    for *path, last in places(graph):
        for nonsense in (None, -1, 1, 5, 2**62, 0.5, "", "int4", [], [[]], {}):
            parent = edited = copy.deepcopy(graph)
            for key in path:
                parent = parent[key]
            parent[last] = nonsense
            write_graph(package, edited)
            try:
                Model(package, runtime=runtime)
            except TenonError as error:
                if error.code == INTERNAL:
                    pytest.fail(f"{path}, {last} = {nonsense}: {error}")


def test_the_manuals_example_is_what_convert_writes(convert):
    manual = (ROOT / "docs/packages.md").read_text()
    text = """g (float[batch, 64] x) => (float[] y) { h = MatMul(x, w)
                                                      y = LeakyRelu<alpha = 0.1>(h) }"""
    package = convert(with_weights(text, w=np.ones((64, 32), np.float32)), "q8")
    for line in (package / "graph.json").read_text().splitlines():
        assert "converted_at" in line or "written_by" in line or line in manual
