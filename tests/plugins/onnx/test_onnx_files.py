"""The ways that an ONNX file stores tensors and graphs, and the ways that it can be wrong."""

import random
import struct

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from support.error_codes import INVALID_MODEL, UNSUPPORTED
from support.onnx_models import make_model, parse_model, tensor
from support.text_models import text_model
from tenon_ctypes import TenonError

X = np.array([1, -2, 3], np.float32)
REFUSED_TYPES = [TensorProto.STRING, TensorProto.COMPLEX64, TensorProto.COMPLEX128]
NUMERIC_TYPES = [number for number in range(1, TensorProto.INT2 + 1) if number not in REFUSED_TYPES]


def refusal(load, source, code=INVALID_MODEL):
    with pytest.raises(TenonError) as raised:
        load(source)
    assert raised.value.code == code, raised.value
    return str(raised.value)


def model_of_weight(weight):
    """Gives the weight 'w' as float32."""
    cast = helper.make_node("Cast", ["w"], ["y"], to=TensorProto.FLOAT)
    model = make_model([cast], [], [tensor("y")], opset=25)
    is_sparse = isinstance(weight, onnx.SparseTensorProto)
    (model.graph.sparse_initializer if is_sparse else model.graph.initializer).append(weight)
    return model


def field(number, payload):
    """A short length-delimited protobuf field."""
    assert len(payload) < 128
    return bytes([number << 3 | 2, len(payload)]) + payload


@pytest.mark.parametrize("raw", [False, True], ids=["typed", "raw"])
@pytest.mark.parametrize("data_type", NUMERIC_TYPES, ids=TensorProto.DataType.Name)
def test_weights_of_every_type(run, data_type, raw):
    name = TensorProto.DataType.Name(data_type)
    unsigned = name.startswith(("UINT", "BOOL")) or name == "FLOAT8E8M0"
    values = np.array([1, 2, 1, 1, 2] if unsigned else [1, -2, 0, -1, 1], np.float32)
    array = values.astype(helper.tensor_dtype_to_np_dtype(data_type))
    weight = (
        numpy_helper.from_array(array, "w")
        if raw
        else helper.make_tensor("w", data_type, [5], array)
    )
    assert weight.HasField("raw_data") == raw
    np.testing.assert_array_equal(run(model_of_weight(weight))["y"], array.astype(np.float32))


def test_repeated_fields_packed_or_not(run):
    """ONNX's own writer packs float_data and not dims; other writers do the opposite."""
    floats = b"".join(b"\x25" + struct.pack("<f", value) for value in X)
    weight = field(1, b"\x03") + b"\x10\x01" + floats + field(8, b"w")
    model = model_of_weight(TensorProto())
    del model.graph.initializer[:]
    graph = model.graph.SerializeToString() + field(5, weight)
    model.ClearField("graph")
    np.testing.assert_array_equal(run(model.SerializeToString() + field(7, graph))["y"], X)


def test_any_nonzero_byte_is_true(run):
    weight = helper.make_tensor("w", TensorProto.BOOL, [3], b"\x00\x01\x80", raw=True)
    assert run(model_of_weight(weight))["y"].tolist() == [0, 1, 1]


def sparse(indices):
    parts = numpy_helper.from_array(X[:2], "w"), numpy_helper.from_array(np.array(indices))
    return helper.make_sparse_tensor(*parts, [2, 3])


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_weights(run, indices):
    assert run(model_of_weight(sparse(indices)))["y"].tolist() == [[0, 1, 0], [0, 0, -2]]


@pytest.mark.parametrize("indices", [[1, 6], [[0, 3], [1, 2]], [-1, 0], [1]])
def test_bad_sparse_indices(load, indices):
    assert "sparse tensor 'w'" in refusal(load, model_of_weight(sparse(indices)))


@pytest.mark.parametrize(
    ("attribute", "expected"),
    [
        ({"value": numpy_helper.from_array(X)}, X),
        ({"value_float": 1.5}, np.float32(1.5)),
        ({"value_floats": X.tolist()}, X),
        ({"value_int": -7}, np.int64(-7)),
        ({"value_ints": [4, 2**40]}, np.array([4, 2**40])),
        ({"sparse_value": sparse([0, 1])}, np.array([[1, -2, 0], [0, 0, 0]], np.float32)),
    ],
)
def test_constant_nodes(run, attribute, expected):
    model = make_model([helper.make_node("Constant", [], ["y"], **attribute)], [], [tensor("y")])
    np.testing.assert_array_equal(run(model)["y"], expected, strict=True)


def external_model(folder, **entries):
    weight = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[2000])
    weight.data_location = TensorProto.EXTERNAL
    for key, value in ({"location": "weights.bin", "offset": 3} | entries).items():
        weight.external_data.add(key=key, value=str(value))
    (folder / "weights.bin").write_bytes(b"odd" + np.arange(2001, dtype=np.float32).tobytes())
    (folder / "model.onnx").write_bytes(model_of_weight(weight).SerializeToString())
    return folder / "model.onnx"


@pytest.mark.parametrize("entries", [{}, {"length": 8000}])
def test_external_data_at_any_offset(run, tmp_path, entries):
    np.testing.assert_array_equal(run(external_model(tmp_path, **entries))["y"], np.arange(2000))


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"location": "absent.bin"}, "absent.bin"),
        ({"location": "../weights.bin"}, "../weights.bin"),
        ({"offset": 8}, "needs 8000 bytes at offset 8"),
        ({"offset": 2**64 - 1}, "needs 8000 bytes"),
        ({"offset": "-1"}, "external offset '-1'"),
        ({"length": 40}, "has 40 bytes of data"),
    ],
)
def test_bad_external_data(load, tmp_path, entries, cause):
    (tmp_path / "inner").mkdir()
    external_model(tmp_path)
    assert cause in refusal(load, external_model(tmp_path / "inner", **entries))


def test_external_data_needs_a_path(load, tmp_path):
    assert "loaded from a path" in refusal(load, external_model(tmp_path).read_bytes())


def test_an_initializer_listed_as_an_input_is_a_weight(load):
    add = helper.make_node("Add", ["x", "w"], ["y"])
    model = make_model([add], [tensor("w", [3]), tensor("x", [3])], [tensor("y")], {"w": X})
    assert load(model).inputs == ["x"]


@pytest.mark.parametrize("size", ["", "?", "None", "-1", "unk__3", -1, None])
def test_anonymous_sizes_may_differ(run, size):
    join = helper.make_node("Concat", ["a", "b"], ["y"], axis=0)
    model = make_model([join], [tensor("a", [size]), tensor("b", [size])], [tensor("y", [99])])
    assert run(model, a=X, b=X[:1])["y"].tolist() == [1, -2, 3, 1]


SCOPES = """
g (float[3] x, bool c) => (float[] y) {
  two = Constant<value_float = 2.0>()
  e = Neg(x)
  f = Abs(x)
  y = If(c) <
    then_branch = a () => (float[] r) {
      r = If(c) <
        then_branch = aa () => (float[] s) { t = Mul(e, two) s = Add(t, x) },
        else_branch = ab () => (float[] s) { s = Identity(x) }>
    },
    else_branch = b () => (float[] f) {}>
}"""


@pytest.mark.parametrize("reverse", [False, True], ids=["in order", "reversed"])
def test_subgraphs_see_outer_values(run, reverse):
    model = parse_model(SCOPES)
    if reverse:
        model.graph.node.reverse()
    np.testing.assert_array_equal(run(model, x=X, c=np.array(True))["y"], -X)
    np.testing.assert_array_equal(run(model, x=X, c=np.array(False))["y"], abs(X))


def test_a_long_chain_in_reverse_order(run):
    nodes = [helper.make_node("Identity", [f"v{i}"], [f"v{i + 1}"]) for i in range(20_000)]
    model = make_model(nodes[::-1], [tensor("v0", [3])], [tensor("v20000")])
    np.testing.assert_array_equal(run(model, v0=X)["v20000"], X)


def with_functions(body, *functions):
    header = '<domain: "f", opset_import: ["": 11, "f": 1]>'
    model = text_model("float[3] x", body)
    model.functions.extend(onnx.parser.parse_function(header + text) for text in functions)
    return model


LEAK = "Leak <slope: float = 0.5> (a) => (b) { b = LeakyRelu<alpha: float = @slope>(a) }"
TWICE = """Twice <rate> (a) => (b) {
  t = f.Leak<slope: float = @rate>(a)
  b = f.Leak<slope: float = @rate>(t)
}"""
BOUND = "Bound (a, low, high) => (b) { b = Clip(a, low, high) }"


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("y = f.Leak(x)", [1, -1, 3]),
        ("y = f.Twice<rate = 3.0>(x)", [1, -18, 3]),
        ("t = f.Twice(x) y = f.Twice(t)", [1, -0.125, 3]),
        ("low = Constant<value_float = 2.0>() y = f.Bound(x, low)", [2, 2, 3]),
        ("y = f.Column(x)", [[1], [-2], [3]]),
    ],
)
def test_local_functions(run, call, expected):
    older_opset = "Column (a) => (b) { b = Unsqueeze<axes = [1]>(a) }"
    model = with_functions(call, TWICE, LEAK, BOUND, older_opset)
    assert run(model, x=X)["y"].tolist() == expected


def test_function_overloads(run):
    forms = [f"F (a) => (b) {{ b = {op}(a) }}" for op in ("Abs", "Neg")]
    model = with_functions("y = f.F(x)", *forms)
    model.functions[0].overload = model.graph.node[0].overload = "absolute"
    np.testing.assert_array_equal(run(model, x=X)["y"], abs(X))


def calling_chain(length):
    links = [f"F{i} (a) => (b) {{ b = f.F{i + 1}(a) }}" for i in range(length)]
    return with_functions("y = f.F0(x)", *links, f"F{length} (a) => (b) {{ b = Abs(a) }}")


def with_weight(**fields):
    return model_of_weight(TensorProto(name="w", data_type=TensorProto.FLOAT, **fields))


def of_x(body):
    return text_model("float[3] x", body)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (of_x("y = Abs(z)"), "'z' is read, but nothing produces it"),
        (of_x("y = Abs(x) y = Neg(x)"), "'y' is defined twice"),
        (of_x("z = Add(x, y) y = Abs(z)"), "cycle"),
        (of_x("y = Abs<colour = 1>(x)"), "attribute 'colour' is unknown"),
        (of_x("y = If(x)"), "subgraph 'then_branch' is missing"),
        (text_model("float[3] x", "y = Clip<min = 1>(x)", opset=6), "(Clip): attribute 'min'"),
        (with_functions("y = f.F(x)", "F (a) => (b) { b = f.F(a) }"), "'F' calls itself"),
        (with_functions("y = f.Leak(x, x)", LEAK), "more inputs or outputs than function"),
        (with_weight(dims=[3], float_data=[1, 2]), "tensor 'w' has 8 bytes of data"),
        (with_weight(dims=[5000], raw_data=b"four"), "tensor 'w' has 4 bytes of data"),
        (with_weight(dims=[-1]), "impossible size"),
        (with_weight(dims=[2**40, 2**40]), "impossible size"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_inconsistent_models(load, model, cause):
    assert cause in refusal(load, model)


def test_unknown_operators_are_listed_together(load):
    body = """
      a = Frobnicate(x)
      b = Frobnicate(a)
      c = ai.onnx.ml.Scaler(b)
      d = Cast<to = 8>(c)
      e = tenon.Dims(d)
      y = If(e) <then_branch = t () => (float[] r) { r = Twiddle(x) },
                 else_branch = f () => (float[] x) {}>"""
    message = refusal(load, of_x(body), UNSUPPORTED)
    names = ["Frobnicate (2 nodes)", "ai.onnx.ml::Scaler (1", "Cast [", "string", "Dims", "Twiddle"]
    assert [name for name in names if name not in message] == []


@pytest.mark.parametrize(
    ("declaration", "cause"),
    [
        ("string[3] x", "string"),
        ("complex64[3] x", "complex"),
        ("map(int64, float[3]) x", "a map"),
        ("seq(seq(float[3])) x", "nested sequence"),
    ],
)
def test_types_are_refused_by_name(load, declaration, cause):
    message = refusal(load, text_model(declaration, "y = Identity(x)"), UNSUPPORTED)
    assert "input 'x'" in message
    assert cause in message


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("m.onnx", b"", "is empty"),
        ("m.onnx", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        ("m.onnx", b"\n<!DOCTYPE html><html>", "HTML"),
        ("m.pt", b"PK\3\4archive", "zip archive"),
        ("m.onnx", b"\xff" * 40, "damaged"),
        ("m.txt", b"just words", "none of the known formats (onnx"),
    ],
)
def test_files_that_are_no_models(load, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    message = refusal(load, tmp_path / name)
    assert cause in message
    assert name in message


def test_a_model_is_recognised_under_any_name(load, tmp_path):
    (tmp_path / "download").write_bytes(of_x("y = Abs(x)").SerializeToString())
    assert load(tmp_path / "download").outputs == ["y"]


def test_a_folder_stands_for_its_model(load, tmp_path):
    assert "no model in it" in refusal(load, tmp_path)
    onnx.save(of_x("y = Abs(x)"), tmp_path / "first.onnx")
    assert load(tmp_path).outputs == ["y"]
    onnx.save(of_x("y = Neg(x)"), tmp_path / "second.onnx")
    assert "2 models" in refusal(load, tmp_path)
    onnx.save(text_model("float[3] x", "z = Abs(x)", "z"), tmp_path / "model.onnx")
    assert load(tmp_path).outputs == ["z"]


def test_every_truncation_is_reported(load):
    model = parse_model(SCOPES)
    del model.opset_import[1:]
    data = model.SerializeToString()
    for length in range(1, len(data)):
        assert "truncated" in refusal(load, data[:length])


def test_damaged_bytes_load_or_are_refused(load):
    layers = "c = Conv<pads = [1, 1]>(x, W) s = Softmax(c) y = Pad<pads = [0, 0, 1, 0, 0, 1]>(s)"
    models = [
        parse_model(SCOPES),
        text_model("float[n, 2, 5] x, float[2, 2, 3] W", layers, opset=9),
    ]
    rng = random.Random(0)
    codes = set()
    for model in models * 500:
        data = bytearray(model.SerializeToString())
        data[rng.randrange(len(data))] = rng.randrange(128)
        try:
            load(bytes(data))
        except TenonError as error:
            codes.add(error.code)
    assert codes == {INVALID_MODEL, UNSUPPORTED}
