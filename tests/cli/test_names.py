"""Names from a model stay text in all that the command and the library give."""

import json
import re
import subprocess

import numpy as np
import onnx
import pytest

from support.hostile_names import (
    NAMES,
    NODE_NAME_LENGTH,
    PLACEHOLDER_LENGTH,
    as_unicode,
    assert_is_text,
    named_model,
    serialised,
)
from support.onnx_models import write_test_dir
from tenon_ctypes import Model, Runtime, TenonError

X = np.float32([[3, 4]])
DOT_LABEL = r'label="(?:[^"\\\n]|\\[n"\\])*"'
COMMANDS = [
    "run {model} -i x.npy -o out --top 1",
    "inspect {model}",
    "inspect {model} --nodes",
    "bench {model} --seconds 0 --trace trace.json",
    "check case",
    "convert {model} package -i x.npy",
    "diff {model}",
]


@pytest.fixture(params=NAMES)
def name(request):
    return NAMES[request.param]


@pytest.fixture
def command(build_dir, tmp_path):
    """Runs in a deep folder, and gives output that must be strict UTF-8."""
    folder = tmp_path / "a" / "b" / "c"
    folder.mkdir(parents=True)
    np.save(folder / "x.npy", X)

    def run(line):
        words = line.format(model="case/model.onnx").split()
        words = [build_dir / "bin/tenon", *words, "--backend", "cpu", "--verbose"]
        process = subprocess.run(words, cwd=folder, capture_output=True, check=False)
        output, errors = process.stdout.decode(), process.stderr.decode()
        assert_is_text(output)
        assert_is_text(errors)
        return process.returncode, output, errors

    run.folder = folder
    return run


def write_case(folder, model):
    """A test directory whose expected output is wrong, so that `check` names it."""
    source, target = model.graph.input[0].name, model.graph.output[0].name
    write_test_dir(folder / "case", model, [{source: X}], [{target: X}])
    (folder / "case" / "model.onnx").write_bytes(serialised(model))


def test_every_command(command, tmp_path, name):
    write_case(command.folder, named_model(name))
    documents = {}
    for line in COMMANDS:
        expected = 1 if line.startswith("check") else 0
        assert command(line)[0] == expected, line
        documents[line.split()[0]] = json.loads(command(line + " --json")[1])

    text = as_unicode(name)
    assert documents["run"]["outputs"][0]["name"] == text + "y"
    assert documents["inspect"]["placeholders"] == [text[:PLACEHOLDER_LENGTH]]
    assert documents["bench"]["inputs"][0]["name"] == text + "x"
    assert documents["convert"]["outputs"][0]["name"] == text + "y"
    assert documents["diff"]["nodes"][0]["node"] == text[:NODE_NAME_LENGTH]
    trace = (command.folder / "trace.json").read_text()
    assert_is_text(trace)
    assert text[:NODE_NAME_LENGTH] in [event["name"] for event in json.loads(trace)["traceEvents"]]

    np.testing.assert_array_equal(np.load(command.folder / "out" / "output_0.npy"), [[4, 6]])
    assert command("run package -i x.npy")[1].endswith("  4 6\n")
    written = {path.name for path in tmp_path.rglob("*") if path.is_file()}
    given = {"x.npy", "model.onnx", "input_0.pb", "output_0.pb"}
    assert written - given == {"output_0.npy", "trace.json", "graph.json", "weights.bin"}


def test_dot(command, name):
    write_case(command.folder, named_model(name))
    dot = command("inspect {model} --dot")[1]
    assert max(map(len, dot.splitlines())) < 16384  # Graphviz's longest string
    assert "&" not in dot.replace("&amp;", "")
    statement = r"  n\d( -> n\d)? \[LABEL(, \w+=\w+)?\];"
    for line in re.sub(DOT_LABEL, "LABEL", dot).splitlines()[2:-1]:
        assert re.fullmatch(statement, line), line


def broken_models(name):
    unknown_attribute, wrong_shape, missing_file = (named_model(name) for _ in range(3))
    unknown_attribute.graph.node[0].attribute.append(onnx.helper.make_attribute(name, 1))
    wrong_shape.graph.input[0].type.tensor_type.shape.dim[1].dim_value = 3
    weight = missing_file.graph.initializer[0]
    weight.data_location = onnx.TensorProto.EXTERNAL
    weight.external_data.add(key="location", value=name)
    return [named_model(name, op=name), unknown_attribute, wrong_shape, missing_file]


def test_errors(command, name):
    runtime = Runtime({"runtime.backends": "reference"})
    for model in broken_models(name):
        (command.folder / "broken.onnx").write_bytes(serialised(model))
        status, _, errors = command("inspect broken.onnx")
        assert status == 2
        assert len(re.findall("^tenon: error:", errors, re.MULTILINE)) == 1

        with pytest.raises(TenonError) as refusal:
            Model(command.folder / "broken.onnx", runtime=runtime)
        assert_is_text(str(refusal.value))
        assert "\ufffd" not in str(refusal.value)
        assert len(str(refusal.value)) < 17_000


def test_one_long_name_does_not_widen_every_row(command):
    model = named_model(NAMES["long"])
    for index in range(100):
        model.graph.node.append(onnx.helper.make_node("Neg", ["n"], [f"o{index}"]))
        model.graph.output.add(name=f"o{index}")
    model.graph.initializer.append(onnx.numpy_helper.from_array(X, "n"))
    (command.folder / "long.onnx").write_bytes(serialised(model))
    assert len(command("inspect long.onnx")[1]) < 2 * len(NAMES["long"])
