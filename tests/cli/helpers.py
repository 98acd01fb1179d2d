"""What the tests of the command share."""

import json

import numpy as np
import onnx

from support.onnx_models import make_model, parse_model, tensor

ADD = "g (float[n,3] a, float[n,3] b) => (float[n,3] sum) { sum = Add(a, b) }"
HOSTILE_NAME = 'a"b\\n\x1b[31m\n&lt;\u202eé'


def saved(model, folder, name="model.onnx"):
    """Writes a model, which may be in ONNX's text form."""
    path = folder / name
    onnx.save(parse_model(model) if isinstance(model, str) else model, path)
    return path


def saved_array(array, folder, name="x.npy"):
    np.save(folder / name, array)
    return folder / name


def identity(shape=None, dtype=np.float32, names=("x", "y")):
    source, target = names
    node = onnx.helper.make_node("Identity", [source], [target])
    return make_model([node], [tensor(source, shape, dtype)], [tensor(target, shape, dtype)])


def hostile_model():
    """Its input, output, node and placeholder all have names that would break naive output."""
    source, target, shape = HOSTILE_NAME, HOSTILE_NAME + "2", [HOSTILE_NAME]
    node = onnx.helper.make_node("Relu", [source], [target], name=HOSTILE_NAME)
    return make_model([node], [tensor(source, shape)], [tensor(target, shape)])


def succeeded(process):
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def json_of(process):
    return json.loads(succeeded(process))


def words_of(process):
    """Each line of standard output with its spacing evened out."""
    return [" ".join(line.split()) for line in succeeded(process).splitlines()]


def first_output(tenon, model, file, *options):
    folder = model.parent / "out"
    succeeded(tenon("run", model, "--input", file, "--output-dir", folder, *options))
    return np.load(folder / "output_0.npy")


def assert_refused(process, *fragments):
    """Bad input gives status 2 and one message, which names the cause."""
    assert process.returncode == 2, process.stdout + process.stderr
    assert process.stdout == ""
    messages = [line for line in process.stderr.splitlines() if not line.startswith("  ")]
    assert len(messages) == 1, process.stderr
    assert messages[0].startswith("tenon: error: ")
    for fragment in fragments:
        assert str(fragment) in process.stderr


def assert_safe_for_a_terminal(text):
    assert all(line.isprintable() for line in text.split("\n"))
