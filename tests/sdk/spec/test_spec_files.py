"""Kernel specs in plugin folders: finding them, refusing bad ones, and placing their nodes."""

import json
import re

import numpy as np
import onnx
import pytest

from plugins.gpu.backends import VULKAN
from support.kernel_specs import COPY, EXAMPLES, model_of, node, port, spec_of, write_kernel
from support.paths import ROOT
from tenon_ctypes import Model, Runtime, Session, TenonError, _call

X = {"x": np.array([[3, 4]], np.float32)}
ROW_NORM = model_of([node("RowNorm", ["x"], ["y"])], X, ["y"])

BAD_SPECS = {
    "the key 'ouputs' is unknown; did you mean 'outputs'?": {"ouputs": []},
    "inputs[0]: the key 'vec' is unknown; did you mean 'vec4'?": {"inputs": [port("x", vec=True)]},
    "inputs[0]: the key 'type' is missing": {"inputs": [{"name": "x"}]},
    'inputs[0]: expected an object, got "x"': {"inputs": ["x"]},
    "inputs[0].type: 'f64' is no type here; expected one of: f32, i32, u32, u8": {
        "inputs": [port("x", "f64")]
    },
    "inputs[0].vec4: expected true or false, got 1": {"inputs": [port("x", vec4=1)]},
    "inputs[1].name: the name 'x' is taken": {"inputs": [port("x"), port("x")]},
    "inputs[0].name: expected a name": {"inputs": [port("x; float z")]},
    "name: expected a name": {"name": "Mine\n#error"},
    "config[0].choices[0]: expected a name": {"config": [{"name": "M", "choices": ["a b"]}]},
    "config[0].name: names that start with": {"config": [port("GL_ES")]},
    "names that start with 'first_group_'": {"parameters": [port("first_group_x")]},
    "parameters[0].name: GLSL takes p.length for a method": {"parameters": [port("length")]},
    "config[0].name: the name 'main' is taken": {"config": [port("main")]},
    "config 'M' cannot be 'rleu'; did you mean 'relu'?": {
        "config": [{"name": "M", "choices": ["relu"], "default": "rleu"}]
    },
    "'choices' is for config": {"parameters": [{"name": "m", "choices": ["a"]}]},
    "a 'default' or a 'value', but not both": {"config": [port("N", default=1, value=1)]},
    "at most 32 inputs and parameters": {"parameters": [port(f"k{n}") for n in range(32)]},
    "domain: expected a domain of your own": {"domain": "ai.onnx"},
    "outputs: expected at least one output": {"outputs": []},
    "outputs[0].shape[1] = \"x.szie\": 'x.szie' is not known here; did you mean 'x.size'?": {
        "outputs": [port("y", shape=[2, "x.szie"])]
    },
    "an atomic output is f32, i32 or u32": {"outputs": [port("y", "u8", shape=1, atomic=True)]},
    "workgroup_size = \"n\": 'n' is not known here": {
        "parameters": [port("n", "u32")],
        "workgroup_size": "n",
    },
    "workgroup_size: expected one to three entries": {"workgroup_size": [1, 1, 1, 1]},
    "a 'grid' or a 'workgroup_count', but not both": {"grid": {}, "workgroup_count": 1},
    "grid.x[0]: expected a whole number": {"grid": {"x": ["rows"]}},
    "since there is no 'grid'": {"elements_per_thread": [2, 2]},
    "absent.glsl": {"body": "absent.glsl"},
}
BAD_FILES = {
    "line 3: this is not valid JSON": ('{\n"name": "A",\n"domain" "b"\n}', COPY),
    "line 1: this is not valid JSON": ("", COPY),
    "this is not valid JSON (too deep)": ("[" * 10000, COPY),
    "expected an object, got []": ("[]", COPY),
    "defines neither": (json.dumps(spec_of()), "y_set(index, 1.0); // main"),
    "got binary data": (json.dumps(spec_of()), "void main() {}\0"),
}


def libraries(tenon, folder):
    result = tenon("plugins", "--json", "--plugin-dir", folder)
    assert result.returncode == 0, result.stderr
    return {library["path"]: library for library in json.loads(result.stdout)["libraries"]}


def test_a_broken_spec_is_reported_and_stops_nothing_else(tenon, tmp_path):
    files = {why: (json.dumps(spec_of(**keys)), COPY) for why, keys in BAD_SPECS.items()}
    files |= BAD_FILES | {"is a duplicate of the one in": (json.dumps(spec_of()), COPY)}
    for index, (spec, body) in enumerate(files.values()):
        (tmp_path / f"bad{index}.kernel.json").write_text(spec)
        (tmp_path / f"bad{index}.glsl").write_text(body)
    found = libraries(tenon, write_kernel(tmp_path, stem="a_good_one"))

    assert found[str(tmp_path / "a_good_one.kernel.json")]["operators"] == ["com.example::Mine"]
    for index, why in enumerate(files):
        library = found[str(tmp_path / f"bad{index}.kernel.json")]
        assert library["status"] == "refused"
        assert why in library["reason"]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r")])
def test_files_from_any_editor_keep_their_lines(tenon, tmp_path, encoding, newline):
    VULKAN.runtime()
    spec = "// für mich\n" + json.dumps(spec_of(body="körper.txt"), indent=2, ensure_ascii=False)
    (tmp_path / "Mine.Kernel.JSON").write_text(spec, encoding, newline=newline)
    body = "// größer\nvoid compute(uint index) {\n  y_set(index, oops);\n}"
    (tmp_path / "körper.txt").write_text(body, encoding, newline=newline)
    (tmp_path / "model.onnx").write_bytes(model_of([node("Mine", ["x"], ["y"])], X, ["y"]))
    result = tenon("inspect", tmp_path / "model.onnx", "--plugin-dir", tmp_path)
    assert result.returncode == 2
    assert f"{tmp_path}/körper.txt:3: error: 'oops'" in result.stderr


BAD_NODES = [
    ({}, {"tenon.kernel.body": "void main() {}"}, "attribute 'tenon.kernel.body' cannot be set"),
    ({"config": [port("N", "u32")]}, {}, "config 'N' has no default, and is not given"),
    ({"config": [port("N", "u32")]}, {"N": -1}, "config 'N' is -1, but must be from 0"),
    ({"config": [port("N", "u32")]}, {"N": "1;"}, "attribute 'N' must be an integer"),
    ({"config": [port("N", "u32", value=1)]}, {"N": 2}, "attribute 'N' is unknown"),
    ({"config": [{"name": "M", "choices": ["a"]}]}, {"M": "a\n#error"}, "must be one of: a"),
    ({"inputs": [port("x", "i32")]}, {}, "its input 'x' must be int32, not float32"),
    ({"requires": "x.rank == 3"}, {}, "does not hold for x.rank = 2"),
    ({"outputs": [port("y", shape=3)]}, {}, "'x' is [1, 2], which does not broadcast to [3]"),
    ({"outputs": [port("y", shape="1 - x.size")]}, {}, "a size of 'y' is -1"),
    ({"outputs": [port("y", shape=[1] * 8 + [2])]}, {}, "'y' has 9 axes"),
    ({"workgroup_size": [64, 32]}, {}, "the product of workgroup_size is 2048"),
    ({"workgroup_size": 0}, {}, "workgroup_size[0] is 0"),
    ({"workgroup_count": [1e6, 1e6]}, {}, "the number of places in the grid is"),
    ({"workgroup_count": "1 / (x.size - 2)"}, {}, "division by zero"),
    ({"grid": {"x": [2]}}, {}, "'y' is [1, 2], with no axis 2"),
    ({"grid": {"x": [1], "y": [-1]}}, {}, "axis 1 of 'y' is listed twice"),
]


@pytest.mark.parametrize(("keys", "attributes", "why"), BAD_NODES, ids=[n[2] for n in BAD_NODES])
def test_a_node_that_does_not_suit_its_spec_is_refused_at_load(tmp_path, keys, attributes, why):
    runtime = Runtime({"runtime.backends": "reference"}, [write_kernel(tmp_path, **keys)])
    model = model_of([node("Mine", ["x"], ["y"], **attributes)], X, ["y"], "fixed")
    with pytest.raises(TenonError, match=f"(?s)com.example::Mine.*{re.escape(why)}"):
        Model(model, runtime=runtime)


def test_placeholders_pass_through_to_the_outputs(tenon, tmp_path):
    VULKAN.runtime()
    model = onnx.load_from_string(ROW_NORM)
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    onnx.save(model, tmp_path / "model.onnx")
    result = tenon("inspect", tmp_path / "model.onnx", "--plugin-dir", EXAMPLES)
    assert re.search(r"\by\s+float32\s*\[batch\]", result.stdout), result.stdout


def test_without_a_gpu_the_software_driver_takes_only_the_kernel():
    VULKAN.runtime()
    nodes = [node("RowNorm", ["x"], ["norm"]), onnx.helper.make_node("Neg", ["norm"], ["y"])]
    runtime = Runtime({"vulkan.device": "software"}, [EXAMPLES])
    model = Model(model_of(nodes, X, ["y"]), runtime=runtime)
    kernel, negation = model.placement()
    assert (kernel.backend, negation.backend) == ("vulkan", "cpu")
    assert "reference: this operator has no kernel for the host" in kernel.reason
    assert Session(model).run(X)["y"].tolist() == [-5]


def test_a_package_names_the_operator_and_leaves_its_source_out(tmp_path):
    VULKAN.runtime()
    (tmp_path / "model.onnx").write_bytes(model_of([node("Mine", ["x"], ["y"])], X, ["y"]))
    runtime = Runtime({}, [write_kernel(tmp_path)])
    source, target = bytes(tmp_path / "model.onnx"), bytes(tmp_path / "out")
    _call("convert", runtime.handle, source, None, b"package", None, target)
    write_kernel(tmp_path, COPY.replace("x_at", "-x_at"))
    model = Model(tmp_path / "out", runtime=Runtime({}, [tmp_path]))
    assert Session(model).run(X)["y"].tolist() == [[-3, -4]]


@pytest.mark.parametrize("fallback", [True, False])
def test_host_backends_say_what_the_node_needs(fallback):
    runtime = Runtime({"runtime.backends": "cpu", "runtime.fallback": fallback}, [EXAMPLES])
    with pytest.raises(TenonError, match=r"RowNorm.*cpu: .*a GPU kernel, choose a GPU"):
        Model(ROW_NORM, runtime=runtime)


def test_the_manuals_examples_are_the_tested_ones_and_its_model_runs():
    manual = (ROOT / "docs/kernel-specs.md").read_text()
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", manual, re.DOTALL | re.MULTILINE)
    sources = "".join(path.read_text() for path in EXAMPLES.iterdir())
    assert [text for language, text in blocks if language != "onnx" and text not in sources] == []

    VULKAN.runtime()
    model = onnx.parser.parse_model(dict(blocks)["onnx"]).SerializeToString()
    session = Session(Model(model, runtime=Runtime({}, [EXAMPLES])))
    feeds = {"x": np.array([[1, 2, 3]], np.float32), "bias": np.full(3, 4, np.float32)}
    assert session.run(feeds)["y"].tolist() == [[1, 0, 0]]
