"""Directories with only WebGL descriptors, and the permission that their shaders need."""

import functools
import json
import re

import numpy as np
import onnx
import pytest
from PIL import Image

from cli.helpers import first_output
from plugins.gpu.backends import OPENGL, OPENGL_ES
from plugins.webdnn import networks as nn
from plugins.webdnn.networks import Network, classifier
from support.onnx_models import make_model, tensor
from tenon_ctypes import Model, Runtime, Session, TenonError

ALLOWED = {"webdnn.allow_shaders": True}
PERMISSION = r"webdnn\.allow_shaders = true"
COPY = "uniform sampler2D t; void main() { gl_FragColor = texture2D(t, gl_FragCoord.xy / 2.0); }"


@functools.cache
def trusting(backend):
    backend.runtime()  # which skips if there is none
    return backend.create_runtime(ALLOWED)


def shader_model(source, textures=(2, 2, 1, 2, 2, 1), values=(0.0,) * 4):
    attributes = {"source": source, "textures": textures, "uniforms": "t", "values": values}
    node = onnx.helper.make_node("Shader", ["x"], ["y"], domain="webdnn", **attributes)
    model = make_model([node], [tensor("x", ["n"])], [tensor("y", None)])
    model.opset_import.append(onnx.helper.make_opsetid("webdnn", 1))
    return model.SerializeToString()


def run_shader(source, x, **attributes):
    model = Model(shader_model(source, **attributes), runtime=trusting(OPENGL))
    return Session(model).run({"x": np.float32(x)})["y"].tolist()


@pytest.mark.parametrize("backend", [OPENGL, OPENGL_ES], ids=["gl", "es"])
@pytest.mark.parametrize("encoding", ["raw", "eightbit"])
def test_a_cnn_runs_from_its_shaders(converted, backend, encoding):
    model = Model(converted("webgl", encoding), runtime=trusting(backend))
    assert {node.op for node in model.placement()} == {"webdnn::Shader"}
    Network(classifier).check(model, flat=True)


def padded_output(net):
    """It ends inside a row of its texture."""
    return nn.relu(net.input("NHWC", 1, 50, 50, 3))


def shared_texture(net):
    """The converter gives one texture to 256 numbers in RGBA and, later, to 64 in R."""
    x = nn.max_pool(net.input("NHWC", 1, 32, 32, 1), 2, 2)
    x = nn.relu(nn.linear(x, net.weight("NHWC", 64, 16, 16, 1, scale=0.125)))
    return nn.softmax(nn.add(x, net.weight("C", 64)))


def split_textures(net):
    """Its convolution has more rows than a texture, so the converter cuts it up."""
    x = net.input("NHWC", 1, 72, 72, 4)
    return nn.convolution(x, net.weight("NhwC", 4, 3, 3, 4), padding=1)


def movement(net):
    """The fallback backend cannot have a split and a concat together."""
    a, b = nn.split(net.input("NHWC", 1, 32, 32, 3), "C", [1])
    return [nn.concat("C", nn.relu(b), a), nn.elementwise("Tanh", np.tanh, a)]


@pytest.mark.parametrize("case", [padded_output, shared_texture, split_textures, movement])
def test_other_networks_agree_with_numpy(tmp_path, case):
    network = Network(case)
    network.check(Model(network.convert(tmp_path, "webgl"), runtime=trusting(OPENGL)), flat=True)


def sliced(x):
    return nn.Tensor(x.variable[:, 1:, 2:, :], x.array[:, 1:, 2:, :], x.axes)


LAST_STEPS = {
    "pooling": lambda net, x: nn.max_pool(x, 2, 1, padding=1),
    "smaller": lambda net, x: nn.average_pool(x, 7, 1),
    "activation": lambda net, x: nn.relu(x),
    "bias": lambda net, x: nn.add(x, net.weight("C", 3)),
    "convolution": lambda net, x: nn.convolution(x, net.weight("NhwC", 3, 2, 2, 3)),
    "concat": lambda net, x: nn.concat("C", x, net.input("NHWC", *x.array.shape[:3], 1)),
    "reshape": lambda net, x: nn.flatten(x),
    "slice": lambda net, x: sliced(x),
}


@pytest.mark.parametrize("last", LAST_STEPS)
def test_an_output_in_anothers_texture_has_its_own_length(tmp_path, last):
    def growing(net):
        x = net.input("NHWC", 1, 40, 40, 3)
        for _ in range(4):
            x = nn.max_pool(x, 2, 1, padding=1)
        return LAST_STEPS[last](net, x)

    network = Network(growing)
    path = network.convert(tmp_path, "webgl") / "graph_webgl_4096.json"
    descriptor = json.loads(path.read_text())
    layout, (output,) = descriptor["memory_layout"], descriptor["outputs"]
    stated = layout["static"]["allocations"][layout["mapping"][output]]["size"]
    assert stated != network.outputs[0].array.size
    network.check(Model(path, runtime=trusting(OPENGL)), flat=True)


def test_a_descriptor_for_larger_textures_can_be_named(converted):
    model = Model(converted("webgl") / "graph_webgl_16384.json", runtime=trusting(OPENGL))
    Network(classifier).check(model, flat=True)


def test_uniforms_of_other_types_get_their_values(tmp_path):
    network = Network(lambda net: nn.relu(net.input("NC", 32, 32)))
    path = network.convert(tmp_path, "webgl") / "graph_webgl_4096.json"
    descriptor = json.loads(path.read_text())
    (step,) = descriptor["exec_infos"]
    step["uniforms"] = {
        "a": {"type": "int", "value": 3},
        "b": {"type": "float", "value": 0.5},
        "c": {"type": "ivec2", "value": [10, 20]},
        "d": {"type": "vec4", "value": [0, 0, 0, 100.25]},
    }
    descriptor["shader_sources"][step["shader_name"]] = """
        uniform int a; uniform highp float b; uniform ivec2 c; uniform vec4 d; uniform float unset;
        void main() { gl_FragColor.r = float(a + c.y) + b + d.w + unset + mod(7e0, 4.); /* # */ }"""
    path.write_text(json.dumps(descriptor))
    model = Model(path, runtime=trusting(OPENGL))
    (y,) = Session(model).run({model.inputs[0]: np.zeros(1024, np.float32)}).values()
    np.testing.assert_array_equal(y, np.full(1024, 126.75))


def test_a_texture_is_clamped_at_its_edges_and_padded_with_zeros():
    assert run_shader(COPY, [1, 2, 3]) == [1, 2, 3, 0]
    assert run_shader(COPY.replace("/ 2.0", "* 1e3 - vec2(0, 1e4)"), [1, 2, 3]) == [2] * 4
    assert run_shader(COPY, [1, 2], textures=(2, 1, 1, 1, 1, 4)) == [1, 0, 0, 1]


def test_shaders_are_refused_without_permission(converted):
    with pytest.raises(TenonError, match=f"code from the model.*{PERMISSION}"):
        Model(converted("webgl"), runtime=OPENGL.runtime())


@pytest.mark.parametrize("fallback", [False, True])
def test_a_package_or_an_onnx_file_needs_the_permission_too(converted, tmp_path, fallback):
    package = trusting(OPENGL).convert(converted("webgl"), tmp_path / "package")
    wary = OPENGL.create_runtime({"runtime.fallback": fallback})
    for model in (package, shader_model(COPY)):
        with pytest.raises(TenonError, match=PERMISSION) as refusal:
            Model(model, runtime=wary)
        assert "choose" not in str(refusal.value)
    Network(classifier).check(Model(package, runtime=trusting(OPENGL)), flat=True)


def test_the_permission_is_the_runtimes(converted):
    with pytest.raises(TenonError, match="set it when the runtime is created"):
        Model(converted("webgl"), ALLOWED, OPENGL.runtime())


@pytest.mark.parametrize("fallback", [False, True])
def test_other_backends_refuse_shaders_in_one_line_that_names_opengl(converted, fallback):
    runtime = Runtime(ALLOWED | {"runtime.backends": "cpu", "runtime.fallback": fallback})
    with pytest.raises(TenonError, match=r"decline \d\d nodes") as refusal:
        Model(converted("webgl"), runtime=runtime)
    _, line = str(refusal.value).splitlines()
    assert re.search(r"\(webdnn::Shader\) and \d+ more like it: .*Only the opengl backend", line)


def test_the_command_runs_shaders_on_a_picture(tenon, tmp_path):
    OPENGL.runtime()  # which skips if there is none
    network = Network(lambda net: nn.relu(net.input("NHWC", 1, 32, 36, 3)))
    folder = network.convert(tmp_path / "model", "webgl")
    pixels = np.random.default_rng(0).integers(0, 256, (32, 36, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "x.png")
    options = (
        "--backend opengl --set webdnn.allow_shaders=true --size 36x32 --layout hwc --bias -.5"
    )
    actual = first_output(
        tenon, folder, tmp_path / "x.png", *options.split(), *OPENGL.command_options()
    )
    np.testing.assert_allclose(actual, np.maximum(pixels.ravel() / 255 - 0.5, 0), atol=1e-6)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("y(100) = 1.0;", "model_y"),
        ("y_items[100] = 1.0;", "model_y_items"),
        ("gl_FragColor.r = float(p.three);", "model_p"),
        ("gl_FragColor.r = float(gl_GlobalInvocationID.x);", "model_gl_GlobalInvocationID"),
        ("/highp/ .\n y(100) = 1.0;", "syntax error"),
        ("\n#undef y\n", "line 2 of the shader: it has a directive"),
        ("/*", "ends inside a comment"),
        ("uniform float a[2];", "not as an array"),
    ],
)
def test_a_shader_reaches_nothing_but_its_textures(body, cause):
    with pytest.raises(TenonError, match=cause):
        run_shader(f"void main() {{ {body} }}", [1])


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        ({"textures": (2, 2, 1)}, "a texture for each input and output"),
        ({"textures": (2, 2, 1, 2, 2, 3)}, "1 or 4 channels"),
        ({"textures": (2, -2, 1, 2, 2, 1)}, "sides of 1 to 16384"),
        ({"values": (0.0,)}, "four values"),
        ({"values": (np.nan,) * 4}, "finite values"),
    ],
)
def test_a_shader_node_is_checked(attributes, cause):
    with pytest.raises(TenonError, match=cause):
        run_shader(COPY, [1], **attributes)
