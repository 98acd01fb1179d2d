"""Records a release in a folder of tests/compat, beside the programs that were written for it.

Usage, with TENON_BUILD_DIR at the release's build: python -m compat.freeze tests/compat/release-N
"""

import hashlib
import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx

import tenon_ctypes
from support import declared
from support.onnx_models import parse_model
from support.paths import ROOT
from support.programs import run_program

ENCODINGS = ["raw", "fp16", "q8", "q4", "eightbit"]
HEADER_FOLDERS = [ROOT / "sdk" / folder / "include" for folder in (".", "image", "webnn")]
EXAMPLES = ["pictures", "webnn_cpp", "kernels"]  # for what the release's two programs do not use
SURFACE = "surface.json"
PYTHON_NAMES = Path("tests/python/public_names.txt")  # which a test keeps current
DIAGNOSTIC_KEYS = {"cpu.measure_peak", "vulkan.lanes", "model.rewrite_limit"}
# Weights with channels on either axis, exact tensors, a placeholder, and a subgraph that captures.
MODEL = """g (float[batch, 8, 3, 3] x, bool negate) => (float[batch, 40] y)
    <int64[2] rows = {0, -1}> {
    features = Conv<pads = [0, 0, 1, 0]>(x, filters, bias)
    active = LeakyRelu<alpha = 0.25>(features)
    flat = Reshape(active, rows)
    logits = MatMul(flat, matrix)
    y = If<then_branch = a () => (float[batch, 40] minus) { minus = Neg(logits) },
           else_branch = b () => (float[batch, 40] same) { same = Identity(logits) }>(negate)
}"""
WEIGHT_SHAPES = {"filters": (16, 8, 3, 3), "bias": (16,), "matrix": (32, 40)}


def digest_of(release):
    """Of every file but the one that holds it."""
    digest = hashlib.sha256()
    for path in sorted(release.rglob("*")):
        if path.is_file() and path.name != SURFACE:
            digest.update(path.relative_to(release).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()


def flags_by_command(tenon):
    return {
        command: sorted(set().union(*declared.declared_flags(tenon, command).values()))
        for command in declared.commands(tenon)
    }


def write_configuration(tenon, path):
    """Every key that is kept, at its default."""
    defaults = {key: default for key, (_, default) in declared.core_keys().items()}
    defaults |= declared.plugin_defaults(tenon)
    sections = {}
    for name, default in defaults.items():
        if name in DIAGNOSTIC_KEYS:
            continue
        section, key = name.replace("BACKEND", "cpu").split(".")
        sections.setdefault(section, []).append(f"{key} = {default}".rstrip())
    path.write_text("\n".join(f"[{n}]\n" + "\n".join(keys) + "\n" for n, keys in sections.items()))


def write_packages(folder):
    random = np.random.default_rng(1)
    proto = parse_model(MODEL)
    onnx.helper.set_model_props(proto, {"author": "Tenon"})
    for name, shape in WEIGHT_SHAPES.items():
        weight = random.standard_normal(shape, np.float32)
        proto.graph.initializer.append(onnx.numpy_helper.from_array(weight, name))
    inputs = {"x": random.standard_normal((2, 8, 3, 3), np.float32), "negate": np.array(True)}

    runtime = tenon_ctypes.Runtime({"runtime.backends": "reference"})
    outputs = {}
    with tempfile.TemporaryDirectory() as scratch:
        onnx.save(proto, f"{scratch}/model.onnx")
        for encoding in ENCODINGS:
            package = runtime.convert(f"{scratch}/model.onnx", folder / encoding, encoding)
            model = tenon_ctypes.Model(package, runtime=runtime)
            outputs[encoding] = tenon_ctypes.Session(model).run(inputs)["y"]
    np.savez(folder / "inputs.npz", **inputs)
    np.savez(folder / "outputs.npz", **outputs)


def freeze(release):
    build_dir = tenon_ctypes.build_dir()

    def tenon(*arguments):
        return run_program(build_dir / "bin/tenon", *arguments)

    for made in ("include", "examples", "packages"):
        shutil.rmtree(release / made, ignore_errors=True)
    for headers in HEADER_FOLDERS:
        shutil.copytree(headers, release / "include", dirs_exist_ok=True)
    for example in EXAMPLES:
        shutil.copytree(ROOT / "sdk/examples" / example, release / "examples" / example)
    shutil.copy(ROOT / PYTHON_NAMES, release)
    write_packages(release / "packages")
    write_configuration(tenon, release / "tenon.ini")
    surface = {
        "sha256": digest_of(release),
        "flags": {name: " ".join(flags) for name, flags in flags_by_command(tenon).items()},
    }
    (release / SURFACE).write_text(json.dumps(surface, indent=2) + "\n")


if __name__ == "__main__":
    freeze(Path(sys.argv[1]).resolve())
