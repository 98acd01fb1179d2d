"""The reader's folder: small stand-ins for the files that the manual's examples name."""

import os
import shutil

import numpy as np
import onnx
import pytest
from PIL import Image

from plugins.http.server import Server
from plugins.webdnn.networks import Network, classifier
from support.onnx_models import parse_model, write_test_dir
from support.paths import DEMO
from support.text_models import text_model
from tenon_ctypes import Runtime

CLASSES = 1000
PICTURE = "float[batch, 3, 224, 224] image"


def picture_classifier():
    weights = f"float[8, 3, 4, 4] Filters, float[8, {CLASSES}] Classes"
    body = """features = Conv<strides = [32, 32]>(image, Filters)
              active = LeakyRelu(features)
              pooled = GlobalAveragePool(active)
              row = Flatten(pooled)
              logits = MatMul(row, Classes)"""
    return text_model(f"{PICTURE}, {weights}", body, "logits")


def models():
    tokens = "int64[batch, tokens]"
    state = "float[1, 256]"
    texts = {
        "bert": f"""g ({tokens} input_ids, {tokens} attention_mask) => ({tokens} y) {{
            y = Mul(input_ids, attention_mask) }}""",
        "tokens": f"g ({tokens} ids) => ({tokens} y) {{ y = Neg(ids) }}",
        "style": "g (float[1, 3, 64, 64] x) => (float[1, 3, 64, 64] y) { y = Abs(x) }",
        "cached": f"g ({state} past) => ({state} present) {{ present = Add(past, past) }}",
        "counter": f"""g ({state} state) => ({state} next_state) <float one = {{1}}> {{
            next_state = Add(state, one) }}""",
        "step": f"""g ({state} frame, {state} state) => ({state} next_state) {{
            next_state = Add(state, frame) }}""",
    }
    classifiers = dict.fromkeys(["model", "resnet18"], picture_classifier())
    return classifiers | {name: parse_model(text) for name, text in texts.items()}


def write_arrays(folder):
    ids = np.ones((1, 16), np.int64)
    image = np.zeros((1, 32, 36, 3), np.float32)
    for name, array in {"ids": ids, "mask": ids, "x": image, "vector": image.ravel()}.items():
        np.save(folder / name, array)


@pytest.fixture(scope="session")
def stand_ins(build_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand-ins")
    for name, model in models().items():
        onnx.save(model, folder / f"{name}.onnx")
    call = {"image": np.ones((1, 3, 224, 224), np.float32)}
    write_test_dir(folder / "case", picture_classifier(), [call])
    write_arrays(folder)
    for name in ("photo.jpg", "cat.jpg", "coffee.png"):
        Image.open(DEMO / "sample.png").convert("RGB").save(folder / name)
    for name in ("labels.txt", "imagenet.txt"):
        (folder / name).write_text("".join(f"class {index}\n" for index in range(CLASSES)))
    for descriptor in ("fallback", "webgl"):
        Network(classifier).convert(folder / "output", descriptor)
    return folder


@pytest.fixture
def folder(stand_ins, build_dir, tmp_path):
    """A fresh copy of the stand-ins, beside the build."""
    copy = shutil.copytree(stand_ins, tmp_path / "reader")
    (copy / "build").symlink_to(build_dir)
    return copy


@pytest.fixture(scope="session")
def example_com(stand_ins, tmp_path_factory):
    """The URL of a loopback server that stands for https://example.com."""
    runtime = Runtime({"runtime.backends": "reference"})
    package = runtime.convert(stand_ins / "model.onnx", tmp_path_factory.mktemp("package"))
    with Server() as server:
        for path in ("/net", "/models/resnet18"):
            server.publish(package, path)
        yield server.url


@pytest.fixture
def environment(build_dir, tmp_path):
    """The reader's variables: a home of their own, the command on the path, and no proxy."""
    inherited = {name: text for name, text in os.environ.items() if "proxy" not in name.lower()}
    return inherited | {
        "HOME": str(tmp_path),
        "PATH": f"{build_dir / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(build_dir / "python"),
    }
