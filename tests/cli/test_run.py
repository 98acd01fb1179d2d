"""tenon run: binding files to inputs, and showing or saving the outputs."""

import numpy as np
import onnx
import pytest

from cli.helpers import (
    HOSTILE_NAME,
    assert_refused,
    assert_safe_for_a_terminal,
    first_output,
    hostile_model,
    identity,
    json_of,
    saved,
    saved_array,
    succeeded,
    words_of,
)

SUBTRACT = "g (float[n,3] a, float[n,3] b) => (float[n,3] y) { y = Sub(a, b) }"
NUMPY_TYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]


@pytest.fixture
def subtract(tenon, tmp_path):
    """Runs y = a - b in a folder with a few files to choose from."""
    model = saved(SUBTRACT, tmp_path)
    saved_array(np.float32([[5, 7, 9]]), tmp_path, "big.npy")
    saved_array(np.float32([[1, 2, 3]]), tmp_path, "small.npy")
    saved_array(np.float32([[1, 2, 3]]), tmp_path, "rate=1.npy")
    saved_array(np.float64([[1, 2, 3]]), tmp_path, "double.npy")
    saved_array(np.ones((1, 4), np.float32), tmp_path, "wide.npy")
    saved_array(np.ones((2, 3), np.float32), tmp_path, "tall.npy")
    onnx.save_tensor(onnx.numpy_helper.from_array(np.float32([[1, 2, 3]])), tmp_path / "small.pb")
    return lambda arguments: tenon("run", model, *arguments.split(), cwd=tmp_path)


@pytest.mark.parametrize(
    "arguments",
    [
        "--input big.npy small.npy",
        "--input big.npy --input small.pb",
        "-i b=small.npy -i a=big.npy",
        "--input small.npy a=big.npy",
        "--input big.npy rate=1.npy",
        "--input big.npy b=rate=1.npy",
    ],
)
def test_inputs_bind_by_name_or_in_order(subtract, arguments):
    assert succeeded(subtract(arguments)) == "y: float32[1, 3]\n  4 5 6\n"


@pytest.mark.parametrize(
    ("arguments", "causes"),
    [
        ("", ["'a' (float32[n, 3])", "'b'", "--input"]),
        ("-i big.npy", ["'b'"]),
        ("-i big.npy big.npy big.npy", ["2 inputs", "3 files"]),
        ("-i big.npy c=small.npy", ["'c'", "a", "b"]),
        ("-i a=big.npy a=small.npy", ["'a' is given twice"]),
        ("-i big.npy absent.npy", ["absent.npy", "No such file"]),
        ("-i big.npy .", ["directory"]),
        ("-i big.npy model.onnx", ["model.onnx", ".npy, .pb, PNG or JPEG"]),
        ("-i big.npy double.npy", ["double.npy", "'b'", "float32", "float64"]),
        ("-i big.npy wide.npy", ["'b'", "3", "4"]),
        ("-i big.npy tall.npy", ["'b'", "n = 1", "[2, 3]"]),
        ("-i big.npy small.npy -o big.npy/out", ["big.npy/out"]),
    ],
)
def test_bad_inputs(subtract, arguments, causes):
    assert_refused(subtract(arguments), *causes)


@pytest.mark.parametrize("code", NUMPY_TYPES)
def test_npy_types_survive_any_byte_and_element_order(tenon, tmp_path, code):
    array = (np.arange(24).reshape(2, 3, 4) % 7).astype(code)
    model = saved(identity(dtype=code), tmp_path)
    for stored in (array, np.asfortranarray(array.astype(f">{code}"))):
        output = first_output(tenon, model, saved_array(stored, tmp_path))
        np.testing.assert_array_equal(output, array, strict=True)


@pytest.mark.parametrize(
    ("version", "shape"), [((1, 0), ()), ((2, 0), (5,)), ((3, 0), (2, 2)), ((1, 0), (3, 0))]
)
def test_npy_versions_and_shapes(tenon, tmp_path, version, shape):
    array = np.random.default_rng(0).random(shape, np.float32)
    with (tmp_path / "x.npy").open("wb") as file:
        np.lib.format.write_array(file, array, version)
    output = first_output(tenon, saved(identity(), tmp_path), tmp_path / "x.npy")
    np.testing.assert_array_equal(output, array, strict=True)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "empty"),
        (lambda data: data[:20], "ends inside"),
        (lambda data: data[:-1], "needs 24 bytes, but there are 23"),
        (lambda data: data.replace(b"\x01\x00", b"\x09\x00", 1), "version 9"),
        (lambda data: data.replace(b"<f4", b"<c8"), "'<c8'"),
        (lambda data: data.replace(b"'<f4'", b"[(a)]"), "named fields"),
        (lambda data: data.replace(b"shape", b"other"), "no 'shape'"),
        (lambda data: data.replace(b"(2, 3)", b"(2,-3)"), "'-3'"),
        (lambda data: data.replace(b"(2, 3)", b"(4294967296, 4294967296)"), "cut short"),
    ],
)
def test_damaged_npy(tenon, tmp_path, damage, cause):
    file = saved_array(np.ones((2, 3), np.float32), tmp_path)
    file.write_bytes(damage(file.read_bytes()))
    assert_refused(tenon("run", saved(identity(), tmp_path), "--input", file), file, cause)


def test_summary(tenon, tmp_path):
    file = saved_array(np.float32([*range(9), np.nan]), tmp_path)
    run = ["run", saved(identity(), tmp_path), "--input", file]
    assert words_of(tenon(*run)) == [
        "y: float32[10]",
        "0 1 2 3 4 5 6 7 ...",
        "min 0, max 8, mean 4, 1 NaN",
    ]
    assert json_of(tenon(*run, "--json"))["outputs"] == [
        {"name": "y", "dtype": "float32", "shape": [10], "min": 0, "max": 8, "mean": 4, "nans": 1}
    ]


def test_sequences_and_types_that_numpy_lacks_are_saved(tenon, tmp_path):
    model = """g (float[2] x) => (bfloat16[2] narrow, seq(float[2]) both) {
        narrow = Cast<to = 16>(x)
        minus = Neg(x)
        both = SequenceConstruct(x, minus)
    }"""
    file = saved_array(np.float32([1.5, -3]), tmp_path)
    process = tenon("run", saved(model, tmp_path), "-i", file, "-o", tmp_path / "new" / "out")
    succeeded(process)
    assert "NumPy has no bfloat16" in process.stderr
    assert {path.stem: list(np.load(path)) for path in (tmp_path / "new" / "out").iterdir()} == {
        "output_0": [1.5, -3],
        "output_1_0": [1.5, -3],
        "output_1_1": [-1.5, 3],
    }


def test_an_optional_input_may_be_left_out(tenon, tmp_path):
    model = saved("g (optional(float[2]) x) => (bool y) { y = OptionalHasElement(x) }", tmp_path)
    assert words_of(tenon("run", model))[1] == "false"
    assert words_of(tenon("run", model, "-i", saved_array(np.ones(2, "f"), tmp_path)))[1] == "true"


def test_top_ranks_each_row(tenon, tmp_path):
    scores = np.float32([[1, np.nan, 3, 3], [0, 9, -1, 2]]).reshape(2, 4, 1, 1)
    run = ["run", saved(identity(), tmp_path), "--input", saved_array(scores, tmp_path)]
    (output,) = json_of(tenon(*run, "--top", 9, "--json"))["outputs"]
    indices = [[entry["index"] for entry in row] for row in output["top"]]
    assert indices == [[2, 3, 0, 1], [1, 3, 0, 2]]
    lines = words_of(tenon(*run, "--top", 1))
    assert lines[1:] == ["at [0]", "class score", "2 3", "at [1]", "class score", "1 9"]


@pytest.fixture
def labelled(tenon, tmp_path):
    """Runs a model whose three classes rank in their own order, with a file of labels."""
    model = saved(identity(), tmp_path)
    scores = saved_array(np.float32([[3, 2, 1]]), tmp_path)

    def run(contents, *options):
        (tmp_path / "labels.txt").write_bytes(contents)
        return tenon("run", model, "-i", scores, "--labels", tmp_path / "labels.txt", *options)

    return run


def labels_in(process):
    return [entry["label"] for entry in json_of(process)["outputs"][0]["top"][0]]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("{}\n{}\n{}\n", "utf-8"),
        ("{}\r\n{}\r\n{}", "utf-8-sig"),
        ("{}\r{}\r{}\r", "cp1252"),
        ("\n{} \n\n\t{}\n{}\n\n", "utf-16"),
        ("{}\n{}\n{}\n", "utf-16-be"),
        ('"{}"\r\n"{}"\r\n"{}"\r\n', "utf-16-le"),
        ("# classes\n{}  # a fish\n'{}'\n\n# money\n{}\xa0\n", "utf-8"),
    ],
)
def test_labels_as_people_save_them(labelled, text, encoding):
    names = ["tench, Tinca tinca", "crème brûlée", "5 € note"]
    assert labels_in(labelled(text.format(*names).encode(encoding), "--json")) == names


def test_an_empty_line_may_be_a_class(labelled):
    text = '🐈\n\n"3.5"" disk"\n'
    assert labels_in(labelled(text.encode("utf-16"), "--json")) == ["🐈", "", '3.5" disk']
    assert words_of(labelled(text.encode(), "--top", 1))[1:] == ["class score label", "0 3 🐈"]


def test_a_hash_sign_may_be_part_of_a_label(labelled):
    assert labels_in(labelled(b'#\nC# room #4\n"a # b" # c\n', "--json")) == [
        "#",
        "C# room #4",
        "a # b",
    ]


def test_labels_that_are_no_text(labelled):
    assert_refused(labelled(b"one\0\ntwo\nthree\n"), "binary data")


def test_labels_of_another_model_are_refused(labelled):
    assert_refused(labelled(b"name\na\nb\nc\n"), "4 labels", "'y' has 3 scores")


def test_an_input_is_found_by_any_name(tenon, tmp_path):
    model = saved(hostile_model(), tmp_path)
    succeeded(tenon("run", model, "-i", f"{HOSTILE_NAME}={saved_array(np.float32([1]), tmp_path)}"))
    refusal = tenon("run", model)
    assert_refused(refusal)
    assert_safe_for_a_terminal(refusal.stderr)


def test_names_that_are_not_utf8(tenon, tmp_path):
    model = saved(identity(names=("x", "y##")), tmp_path)
    model.write_bytes(model.read_bytes().replace(b"y##", b"y\xff\xc3"))
    run = ["run", model, "-i", saved_array(np.float32([1]), tmp_path)]
    assert words_of(tenon(*run))[0] == r"y\xff\xc3: float32[1]"
    assert json_of(tenon(*run, "--json"))["outputs"][0]["name"] == "y\ufffd\ufffd"
    assert json_of(tenon("inspect", model, "--json"))["outputs"][0]["name"] == "y\ufffd\ufffd"
