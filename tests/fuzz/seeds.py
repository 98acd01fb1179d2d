"""Writes the fuzzers' first inputs. Usage: seeds.py FOLDER TARGET...

Each function here that is named after a target yields that target's seeds, which go into
FOLDER/TARGET. They are made from the models that the other tests use.
"""

import hashlib
import io
import json
import struct
import sys
import tempfile
import zlib
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

from fuzz.graph.seeds import graph_seeds
from plugins.onnx import test_onnx_files as onnx_files
from plugins.onnx.test_opset_upgrade import OLD_FORMS, SPECIFIED_FORMS
from plugins.package.packages import LOSSY, normal, with_weights
from plugins.package.test_format import NESTED
from plugins.webdnn import networks, test_fallback
from support.kernel_specs import EXAMPLES, port, spec_of
from support.onnx_models import make_model, parse_model, tensor
from support.text_models import text_model
from tenon_ctypes import Runtime

FILE_SEPARATOR = b"\n--- weights ---\n"
TEXT_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"]


def typed_tensors():
    for data_type in onnx_files.NUMERIC_TYPES:
        array = np.ones((2, 3), helper.tensor_dtype_to_np_dtype(data_type))
        yield helper.make_tensor("w", data_type, array.shape, array)
    yield numpy_helper.from_array(onnx_files.X, "w")


def models():
    for opset, *text in OLD_FORMS.values():
        yield text_model(*text, opset=opset)
    for opset, inputs, nodes, _ in SPECIFIED_FORMS.values():
        yield text_model(inputs, nodes, opset=opset)
    for weight in [*typed_tensors(), *map(onnx_files.sparse, ([1, 5], [[0, 1], [1, 2]]))]:
        yield onnx_files.model_of_weight(weight)
    yield parse_model(onnx_files.SCOPES)
    yield with_weights(NESTED.replace("40", "4"), w=normal(4, 4))
    functions = onnx_files.TWICE, onnx_files.LEAK, onnx_files.BOUND
    yield onnx_files.with_functions("t = f.Twice<rate = 3.0>(x) y = f.Bound(t)", *functions)
    yield onnx_files.calling_chain(3)
    yield text_model("optional(seq(float[3])) x", "y = OptionalGetElement(x)")
    yield text_model("float[1] x", "y = Optional<type = seq(float[2])>()")
    fill = helper.make_node("Constant", [], ["y"], sparse_value=onnx_files.sparse([0, 1]))
    described = make_model([fill], [], [tensor("y")])
    helper.set_model_props(described, {"author": "nobody"})
    yield described


def onnx():
    yield from (model.SerializeToString() for model in models())
    weight = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=[3])
    weight.data_location = TensorProto.EXTERNAL
    for key, value in {"location": "sub/w.bin", "offset": "4", "length": "12"}.items():
        weight.external_data.add(key=key, value=value)
    yield onnx_files.model_of_weight(weight).SerializeToString() + FILE_SEPARATOR + bytes(20)


def onnx_value():
    arrays = [onnx_files.X, onnx_files.X[:1]]
    containers = [
        numpy_helper.from_list(arrays),
        numpy_helper.from_optional(arrays),
        numpy_helper.from_optional(arrays[0]),
    ]
    yield from (value.SerializeToString() for value in [*typed_tensors(), *containers])


def model_files(folder, main, weights):
    """With no spaces in the JSON, since the size of an input is most of its cost."""
    text = json.dumps(json.loads((folder / main).read_text()), separators=(",", ":"))
    return text.encode() + FILE_SEPARATOR + (folder / weights).read_bytes()


def package_format():
    runtime = Runtime({"runtime.probe": False, "package.exact_elements": 0})
    product = with_weights(
        "g (float[n, 32] x) => (float[] y) { y = MatMul(x, w) }", w=normal(32, 2)
    )
    cases = [(product, encoding) for encoding in LOSSY]
    cases += [(text_model(*text, opset=opset), "raw") for opset, *text in OLD_FORMS.values()]
    cases += [(with_weights(NESTED.replace("40", "4"), w=normal(4, 4)), "raw")]
    for model, encoding in cases:
        with tempfile.TemporaryDirectory() as name:
            source = Path(name, "model.onnx")
            source.write_bytes(model.SerializeToString())
            folder = runtime.convert(source, Path(name, "package"), encoding)
            yield model_files(folder, "graph.json", "weights.bin")


def webdnn_networks():
    """Each has a step or two, since a small input is quick to run and likely to be hit."""
    image, features = test_fallback.image, test_fallback.features
    yield lambda net: networks.softmax(networks.flatten(features(net, 2, stride=4)))
    yield lambda net: networks.add(image(net), net.weight("C", 3))
    yield lambda net: networks.elementwise("Softplus", np.abs, image(net), beta=2.0)
    yield lambda net: networks.max_pool(image(net), (1, 2), (2, 3), (0, 2))
    yield lambda net: networks.average_pool(image(net), 1, 2, 2, inside_only=True)
    yield lambda net: networks.response_normalization(image(net), 3, 1.0, 0.1, 0.5)
    yield lambda net: networks.normalize(image(net), eps=0.1)
    yield lambda net: networks.tensordot(image(net), net.weight("AB", 3, 2), "C", "A")
    yield lambda net: networks.linear(net.input("NC", 2, 1024), net.weight("CN", 1024, 1))
    yield lambda net: networks.concat("C", image(net), image(net, "NCHW", 1))
    yield lambda net: networks.split(image(net), "C", [2])


def webdnn():
    builds = list(webdnn_networks())
    cases = [(build, "fallback", "raw", {}) for build in builds]
    cases += [(build, "fallback", "raw", {"N": 2, "H": 32, "W": 35}) for build in builds]
    cases += [(build, "fallback", "eightbit", {}) for build in builds[:2]]
    cases += [(build, "webgl", "raw", {}) for build in builds[1:3]]
    for build, backend, encoding, sizes in cases:
        suffix = "webgl_4096" if backend == "webgl" else backend
        with tempfile.TemporaryDirectory() as name:
            folder = networks.Network(build, **sizes).convert(Path(name), backend, encoding)
            yield model_files(folder, f"graph_{suffix}.json", f"weight_{suffix}.bin")


def webdnn_size():
    yield b"(placeholders['N'] * 3 + 1) % 4 + Math.floor((placeholders['H'] + -2) / 2);"
    yield b"Math.floor((placeholders['H'] * placeholders['W']) / (placeholders['W'] + 1))"


def webgl_shader():
    yield b"""precision highp float; // a comment
uniform sampler2D t; uniform mediump vec2 size; /* and
another */ float twice(float x) { return x * 2.0e+0 + float(0x1f); }
void main() { gl_FragColor.r = twice(texture2D(t, gl_FragCoord.xy / size).r); }"""


def decoder_seeds(stored=bytes(8)):
    """The header has the type, the rank, the channel axis plus 1, and four sizes."""
    for data_type in (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.BOOL):
        header = bytes([data_type, 2, 1, 2, 33, 0, 0])
        yield from (header + normal(2, 33).tobytes(), header + stored)


decoder_fp16 = decoder_q4 = decoder_q8 = decoder_raw = decoder_seeds


def decoder_eightbit():
    body = zlib.compress(bytes(range(66)))
    return decoder_seeds(struct.pack("<iifi", 0, len(body), 1.0, 0) + body)


def npy():
    array = np.arange(6).reshape(2, 3)
    arrays = [array.astype(code) for code in ("?", "i1", ">i4", "f2", ">f8")]
    for index, each in enumerate([*arrays, array.T, array[:0], array[0, 0]]):
        file = io.BytesIO()
        np.lib.format.write_array(file, np.asarray(each), version=(index % 3 + 1, 0))
        yield file.getvalue()


def labels():
    return ('cat\r\n\r\n"a ""big"" dog"\r\ncafé €\r\n'.encode(name) for name in TEXT_ENCODINGS)


def config():
    sections = {
        "runtime": {"backends": ["cpu", "x"], "plugin_path": ["~/a", "../b"], "fallback": "no"},
        "cpu": {"threads": 4, "isa": "AVX2", "disabled": None},
        "dims": {"batch": 1},
        "limits": {"nesting": 8, "inflated_bytes": "4 MiB"},
    }
    ini = (
        '[Runtime] ; é\r\nbackends = "cpu, x" # first\nprobe_timeout_ms=10\ncache_dir = a/b\n\n'
        "[cpu]\nthreads = 4\nisa = 'avx2'\n[hints]\nn = 3\n[modle]\noutputs = y, z\n"
    )
    for text in (ini, "// a comment\n" + json.dumps(sections)):
        yield from (text.encode(name) for name in TEXT_ENCODINGS)


def kernel_spec():
    for path in sorted(EXAMPLES.glob("*.kernel.json")):
        body = path.with_name(path.name.replace(".kernel.json", ".glsl"))
        yield path.read_bytes() + FILE_SEPARATOR + body.read_bytes()
    output = port("y", shape=["x.shape[:-1]", 8], vec4=True, initial=-1)
    grid = {"grid": {"x": -1, "y": [0, 1]}, "workgroup_size": [8, 8], "body": "other.glsl"}
    yield json.dumps(spec_of(outputs=[output], elements_per_thread=[2, 1], **grid)).encode()


def spec_expression():
    yield b"product(x.shape[:-1]) / 2.5e1 + ceil(a // b % 2) - floor(sqrt(max(a, n, min(1, 2))))"
    yield b"broadcast(x.shape, y.shape, [1])[-1] >= 4 && x.shape != [a, []] || z.shape[0] < -b"


def recipe():
    yield b"y = Conv(T[n,C,4,4], const T[8,C,3,3], pads=[1,1,1,1]); Add(Relu(y), 0.5); y"
    yield b"a, b = my::Op(i64[4]{0,9}, _, [1.0,2.0], const u4[]{8}, mode='edge', to=f16, k=0.5)"


def picture():
    exif = Image.Exif()
    exif[0x112] = 6  # on its side
    pixels = np.random.default_rng(0).integers(0, 255, (5, 7, 3), np.uint8)
    kinds = [("PNG", mode, {}) for mode in ("1", "L", "LA", "RGB", "RGBA")]
    kinds += [("PNG", "P", {"transparency": 0}), ("JPEG", "RGB", {"progressive": True})]
    kinds += [("JPEG", mode, {}) for mode in ("L", "RGB", "CMYK")]
    for kind, mode, settings in kinds:
        file = io.BytesIO()
        Image.fromarray(pixels).convert(mode).save(file, kind, exif=exif, **settings)
        yield file.getvalue()


def cache_manifest():
    name = "01234567-89ab-cdef-0123-456789abcdef"
    file = f'{name} {name} 4 "v" "\\"tag\\"" "" "{name}" 0'
    yield f'tenon-download-1\n"a url" 17 1\n{file}\n'.encode()


def graph():
    return graph_seeds()


def main(folder, *targets):
    for target in targets:
        Path(folder, target).mkdir(parents=True, exist_ok=True)
        for seed in globals().get(target, list)():
            Path(folder, target, hashlib.sha1(seed).hexdigest()).write_bytes(seed)


if __name__ == "__main__":
    main(*sys.argv[1:])
