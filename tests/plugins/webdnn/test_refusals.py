"""Descriptors for other backends, and damaged descriptors and weights."""

import json
import random
import shutil

import numpy as np
import pytest

from plugins.webdnn import networks as nn
from plugins.webdnn.networks import Network, classifier
from tenon_ctypes import Model, Runtime, TenonError

DESCRIPTORS = {"fallback": "graph_fallback.json", "webgl": "graph_webgl_4096.json"}
INTERNAL_ERROR = 8
MISSING = object()


@pytest.fixture(scope="module")
def runtime():
    return Runtime({"runtime.backends": "reference", "webdnn.allow_shaders": True})


@pytest.fixture
def copy_of(converted, tmp_path):
    return lambda *variant, **sizes: shutil.copytree(converted(*variant, **sizes), tmp_path / "m")


def edited(text, path, value):
    """A step of the path that is a number picks a list's item, or an object's member."""
    descriptor = parent = json.loads(text)
    for step in path:
        is_position = isinstance(step, int) and isinstance(parent, dict)
        holder, key = parent, list(parent)[step] if is_position else step
        parent = holder[key]
    if value is MISSING:
        del holder[key]
    else:
        holder[key] = value(parent) if callable(value) else value
    return json.dumps(descriptor)


def assert_refused(runtime, file, path, value, cause):
    file.write_text(edited(file.read_text(), path, value))
    with pytest.raises(TenonError, match=cause):
        Model(file.parent, runtime=runtime)


def option(step, *path):
    return ("exec_infos", step, "call_option", *path)


def allocation(*path):
    return ("memory_layout", "static", "allocations", *path)


def replacing(old, new):
    return lambda text: text.replace(old, new)


def test_a_metal_directory_is_refused_by_name(converted, runtime):
    with pytest.raises(TenonError, match=r"webgpu backend.*Metal.*graph_fallback\.json"):
        Model(converted("webgpu"), runtime=runtime)


def test_a_webassembly_directory_is_refused_by_name(runtime, tmp_path, monkeypatch):
    monkeypatch.setattr(np, "fromstring", np.frombuffer)
    monkeypatch.setenv("PATH", "")  # the descriptor is written before the compiler is missed
    with pytest.raises(FileNotFoundError):
        Network(classifier).convert(tmp_path, "webassembly")
    with pytest.raises(TenonError, match=r"webassembly backend.*graph_fallback\.json"):
        Model(tmp_path, runtime=runtime)


# The classifier starts with a convolution, a bias, a ReLU and a max pooling.
@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        (["weight_encoding"], "fp16", "raw or eightbit"),
        (["converted_at"], MISSING, "converted_at is missing"),
        (["inputs"], lambda names: names * 2, "no other input has"),
        (["inputs"], [], "needs 3456 weights from offset"),
        (["outputs"], ["b"], "no allocation 'b'"),
        (["memory_layout", "static", "size"], 10, "inside its arena"),
        (allocation(0, "offset"), -1, "0 or more"),
        (allocation(0, "offset"), 2**63 - 1, "overflows"),
        (allocation(0, "offset"), {"eval": "placeholders['N']"}, "inside its arena"),
        (allocation(0, "size"), 1.5, "a 64-bit integer"),
        (allocation(0, "size"), lambda size: size - 1, "elements, but that has"),
        (["exec_infos"], lambda steps: steps[1:], "weights from offset"),
        (["exec_infos", 0, "entry_func_name"], "mine", "mine_0: .* not one of WebDNN 1.2's own"),
        (["exec_infos", 0, "inputs"], lambda names: names[:1], "a list of 2"),
        (option(0, "n"), 0, "1 or more"),
        (option(0, "n"), 2**52, "overflows"),
        (option(0, "stride"), [0, 1], "from 1 to"),
        (option(0, "padding"), [1], "a height and a width"),
        (option(0, "out_spatial", 0), 31, "the size that the window gives"),
        (option(0, "strides_x", 2), 4, "overlap or leave gaps"),
        (option(0, "strides_w"), [1, 2, 3], "a list of 4"),
        (option(1, 0), 7, "overlap or leave gaps"),
        (option(3, "ksize"), [2**40, 3], "from 1 to"),
        (["kernel_source"], "", "lacks its function"),
        (["kernel_source"], replacing("input_arrays[2]", "input_arrays[9]"), "index `9`"),
        (["kernel_source"], replacing("[d0]", "[d5]"), "index `5`"),
        (["kernel_source"], replacing("[d0]", "[d0 + d0]"), "at `d0 \\+ d0`"),
        (["kernel_source"], replacing("v3[d0 + d1", "v30[d0 + d1"), "at `v30`"),
        (["kernel_source"], replacing("v3[d0 + d1*v5]", "v3[d0]"), "must store one element"),
        (["kernel_source"], replacing("v7 + v6", "v7"), "lacks the operands"),
        (["kernel_source"], replacing("var d0;", "alert(1);"), "at `alert"),
    ],
)
def test_a_damaged_fallback_descriptor(copy_of, runtime, path, value, cause):
    assert_refused(runtime, copy_of("fallback") / DESCRIPTORS["fallback"], path, value, cause)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "an expression"),
        ("process.exit()", "an expression"),
        ("placeholders['N'] - 1", "an expression"),
        ("placeholders['N'] / 2", "an expression"),
        ("placeholders['N", "an expression"),
        ("(" * 10_000 + "1" + ")" * 10_000, "an expression"),
        ("9" * 30, "an expression"),
        ("Math.floor(1 / 0)", "divides by zero"),
        ("placeholders['N'] % 0", "divides by zero"),
        ("4294967296 * 4294967296", "overflows"),
        ("-1 * placeholders['N']", "1 or more"),
        ("Math.floor((placeholders['N'] + -1) / placeholders['M'])", "may be negative"),
        (" * ".join(f"(placeholders['{n}'] + 1)" for n in range(40)), "too complex"),
        ("placeholders['M']", "3456 \\* M elements"),
    ],
    ids=lambda text: text[:24],
)
def test_a_bad_expression(copy_of, runtime, text, cause):
    file = copy_of("fallback", N=1) / DESCRIPTORS["fallback"]
    assert_refused(runtime, file, option(0, "n"), {"eval": text}, cause)


def joined(net):
    x = net.input("NHWC", 2, 32, 32, 3)
    return nn.tensordot(nn.concat("C", x, nn.relu(x)), net.weight("AB", 6, 2), "C", "A")


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        (option(1, "x_offsets"), [0], "each have a shape"),
        (option(1, "x_offsets", 1), 4, "where the part before it ends"),
        (option(1, "x_shapes", 0, 1), 31, "not slices of the whole"),
        (option(1, "x_shapes", 1, 1), 31, "differ on more than one axis"),
        (option(1, "x_shapes", 1, 3), 4, "cover 7 of an axis of 6"),
        (option(2, "reduction_size"), 7, "reduction_size elements"),
        (option(2, "stride_A_reduced_axes"), [2], "row-major"),
        (option(2, "stride_B_for_C_axes", 0), 1, "just one operand"),
    ],
)
def test_a_damaged_concat_or_product(runtime, tmp_path, path, value, cause):
    file = Network(joined).convert(tmp_path) / DESCRIPTORS["fallback"]
    assert_refused(runtime, file, path, value, cause)


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        (allocation(0, "width"), 0, "sides of 1 to 16384"),
        (allocation(0, "height"), 2**40, "sides of 1 to 16384"),
        (allocation(0, "size"), 2**40, "from 1 to its texture's"),
        (allocation(0, "channel_mode"), "RG", "R or RGBA"),
        (["constants_map", 0, "byte_offset"], 2, "a multiple of 4"),
        (["constants_map", 0, "byte_offset"], 2**62, "weights from offset"),
        (["constants_map", 0, "size"], 1, "the size of its allocation"),
        (["memory_layout", "mapping", 0], MISSING, "is missing"),
        (["exec_infos"], lambda steps: steps[1:], "the output of an earlier step"),
        (["exec_infos", 0, "shader_name"], "none", "shader_sources.none is missing"),
        (["exec_infos", 0, "inputs"], lambda inputs: inputs * 17, "at most 16"),
        (["exec_infos", 0, "uniforms", 0, "value"], 5, "the texture unit of an input"),
        (["exec_infos", 0, "uniforms", 0], {"type": "vec9", "value": [1] * 9}, "a sampler2D"),
        (["exec_infos", 0, "uniforms"], {"a b": {}}, "not the name of a uniform"),
    ],
)
def test_a_damaged_webgl_descriptor(copy_of, runtime, path, value, cause):
    assert_refused(runtime, copy_of("webgl") / DESCRIPTORS["webgl"], path, value, cause)


def flipped(data, place):
    return data[:place] + bytes([data[place] ^ 0x80]) + data[place + 1 :]


@pytest.mark.parametrize(
    ("encoding", "damage", "cause"),
    [
        ("raw", lambda data: b"", "holds 0"),
        ("raw", lambda data: data[:-4], "weights from offset"),
        ("raw", lambda data: data[:-1], "ends inside a number"),
        ("raw", lambda data: data + data, "belongs to another"),
        ("eightbit", lambda data: data[:-1], "ends inside the block"),
        ("eightbit", lambda data: data + b"\0", "ends inside the block"),
        ("eightbit", lambda data: data + data, "belongs to another"),
        ("eightbit", lambda data: flipped(data, 7), "ends inside the block at byte 0"),
        ("eightbit", lambda data: flipped(data, 11), "damaged block at byte 0"),
        ("eightbit", lambda data: flipped(data, len(data) - 100), "damaged block"),
        ("eightbit", lambda data: data[16 + int.from_bytes(data[4:8], "little") :], "has none"),
    ],
)
def test_damaged_weights(copy_of, runtime, encoding, damage, cause):
    file = copy_of("fallback", encoding) / "weight_fallback.bin"
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(TenonError, match=cause):
        Model(file.parent, runtime=runtime)


def test_missing_weights_and_a_cut_descriptor(copy_of, runtime):
    folder = copy_of("fallback")
    (folder / "weight_fallback.bin").unlink()
    with pytest.raises(TenonError, match=r"weight_fallback\.bin"):
        Model(folder, runtime=runtime)
    file = folder / DESCRIPTORS["fallback"]
    file.write_text(file.read_text()[:1000])
    with pytest.raises(TenonError, match="cut short"):
        Model(folder, runtime=runtime)


def paths_in(value, path=()):
    yield path
    if isinstance(value, list | dict):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from paths_in(value[key], (*path, key))


def test_no_single_edit_is_an_internal_error(copy_of, runtime):
    file = copy_of("fallback", N=1) / DESCRIPTORS["fallback"]
    text = file.read_text()
    values = [MISSING, None, -1, 0, 1, 7, 2**31, 2**53, "", [], {}, {"eval": "placeholders['N']"}]
    chooser = random.Random(0)
    codes = set()
    for path in list(paths_in(json.loads(text)))[1:]:
        file.write_text(edited(text, path, chooser.choice(values)))
        try:
            Model(file, runtime=runtime)
        except TenonError as error:
            codes.add(error.code)
    assert codes
    assert INTERNAL_ERROR not in codes


@pytest.mark.parametrize(
    ("variant", "cause"),
    [(("fallback", "eightbit"), r"weight_fallback\.bin"), (("webgl",), "its shaders")],
)
def test_the_limit_on_inflated_bytes(converted, variant, cause):
    settings = {"webdnn.allow_shaders": True, "limits.inflated_bytes": 1000}
    with pytest.raises(TenonError, match=f"unpacking {cause} .*limits.inflated_bytes"):
        Model(converted(*variant), {"runtime.backends": "reference"} | settings)


def long_sum(letter):
    return "(" + " + ".join(f"placeholders['{letter * 1000}{i}']" for i in range(16)) + ")"


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        (["inputs"], json.loads("[" * 400 + "]" * 400), "nested more than 64 deep"),
        (allocation(), {"k" * 100_000: {}}, r"json: \.\.\.k{193}\.offset is missing"),
        (option(0, "n"), {"eval": long_sum("a") + " * " + long_sum("b")}, "too complex"),
        (["kernel_source"], replacing("(function(){", "// padding\n" * 2000), "as the converter"),
    ],
    ids=["nesting", "key", "size", "function"],
)
def test_what_would_grow_faster_than_the_file(copy_of, runtime, path, value, cause):
    assert_refused(runtime, copy_of("fallback") / DESCRIPTORS["fallback"], path, value, cause)
