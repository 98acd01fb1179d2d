import functools
import os

import numpy as np
import onnx
import pytest

from plugins.http.loader import Loader, weights_of
from plugins.http.server import HOST, Server, self_signed
from support.onnx_models import parse_model
from tenon_ctypes import Runtime


@pytest.fixture(autouse=True)
def _only_loopback(build_dir, monkeypatch, tmp_path):
    if not list((build_dir / "lib" / "tenon").glob("tenon_http.*")):
        pytest.skip("the http source is not built")
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """The folder of a version of a model, as a "package" or as "onnx" with external data."""

    @functools.cache
    def folder_of(version, kind="package"):
        folder = tmp_path_factory.mktemp(kind)
        if kind == "package":
            runtime = Runtime({"runtime.backends": "reference"})
            return runtime.convert(folder_of(version, "onnx"), folder)
        proto = parse_model("g () => (float[n] y, int64 version) { y = Neg(w) version = Abs(v) }")
        for name, array in {"w": weights_of(version), "v": np.array(version)}.items():
            proto.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
        onnx.save(proto, folder / "model.onnx", save_as_external_data=True, location="weights.bin")
        return folder

    return folder_of


@pytest.fixture
def server():
    with Server() as started:
        yield started


@pytest.fixture
def load(build_dir, tmp_path):
    return Loader(build_dir / "bin" / "tenon", tmp_path)


@pytest.fixture(scope="session")
def certify(tmp_path_factory):
    """Makes a self-signed certificate, and gives its file and a server's context."""

    @functools.cache
    def certificate_for(name=f"IP:{HOST}"):
        return self_signed(tmp_path_factory.mktemp("tls"), name)

    return certificate_for
