"""What people have in place of a file gets a message that says what it is."""

import bz2
import gzip
import io
import lzma
import pickle
import struct
import zipfile

import numpy as np
import pytest

from cli.helpers import assert_refused, identity, saved, saved_array, succeeded
from support.stored_models import FILES, WEIGHTS, name_weights


def zipped(name, data, method=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        archive.writestr(name, data)
    return file.getvalue()


def safetensors(header_bytes):
    header = b'{"w":{"dtype":"F32","shape":[4],"data_offsets":[0,16]}}'.ljust(header_bytes)
    return struct.pack("<Q", header_bytes) + header + WEIGHTS.tobytes()


PAGE = "<!DOCTYPE html>\n<html><body>Please sign in</body></html>\n"
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 1234\n"
# Each is longer than the weights that it stands for, so their size does not give it away.
STAND_INS = {
    "pointer": (POINTER.encode(), "git lfs pull"),
    "page": (PAGE.encode(), "HTML"),
    "marked page": (f"\r\n  {PAGE.lower()}".encode("utf-8-sig"), "HTML"),
    "store's error": (b'<?xml version="1.0"?><Error><Code>NoSuchKey</Code></Error>', "XML"),
    "gzip": (gzip.compress(WEIGHTS.tobytes()), "with gzip"),
    "bzip2": (bz2.compress(WEIGHTS.tobytes()), "with bzip2"),
    "xz": (lzma.compress(WEIGHTS.tobytes()), "with xz"),
    "zstd": (b"\x28\xb5\x2f\xfd\x20\x10\x81\0\0" + WEIGHTS.tobytes(), "with zstd"),
    "zip": (zipped("weights.bin", WEIGHTS.tobytes(), zipfile.ZIP_DEFLATED), "zip archive"),
}
# The lengths that begin some of these are also the keys that begin an ONNX file.
OTHER_FORMATS = {
    "empty": (b"", "is empty"),
    "checkpoint": (zipped("archive/data.pkl", pickle.dumps({}, 2)), "PyTorch checkpoint"),
    "old checkpoint": (pickle.dumps(0x1950A86A20F9469CFC6C, 2), "PyTorch checkpoint"),
    "pickle": (pickle.dumps({"w": [1.0]}, 4), "Python pickle"),
    "safetensors": (safetensors(0x48), "a safetensors"),
    "safetensors of 0x108": (safetensors(0x108), "a safetensors"),
    "safetensors of 0x8128": (safetensors(0x8128), "a safetensors"),
    "tflite": (b"\x1c\0\0\0TFL3" + bytes(32), "TensorFlow Lite"),
    "tflite of 0x28": (b"\x28\0\0\0TFL3" + bytes(32), "TensorFlow Lite"),
    "gguf": (b"GGUF\3\0\0\0" + bytes(16), "GGUF"),
    "keras": (b"\x89HDF\r\n\x1a\n" + bytes(16), "HDF5"),
}
ALL = STAND_INS | OTHER_FORMATS


@pytest.mark.parametrize("case", [*ALL, "text"])
def test_in_place_of_a_model(load, tmp_path, case):
    data, cause = ALL.get(case, (b"Entry not found", "plain text"))
    (tmp_path / "model.onnx").write_bytes(data)
    assert_refused(load(tmp_path), "model.onnx", cause)


@pytest.mark.parametrize("case", STAND_INS)
@pytest.mark.parametrize("kind", FILES)
def test_in_place_of_weights(load, stored, kind, case):
    data, cause = STAND_INS[case]
    folder = stored(kind)
    (folder / FILES[kind][1]).write_bytes(data)
    assert_refused(load(folder), FILES[kind][1], cause)


@pytest.mark.parametrize("share", [0, 0.5])
@pytest.mark.parametrize("index", [0, 1])
@pytest.mark.parametrize("kind", FILES)
def test_a_file_that_is_cut_short(load, stored, kind, index, share):
    file = stored(kind) / FILES[kind][index]
    data = file.read_bytes()
    file.write_bytes(data[: int(share * len(data))])
    process = load(file.parent)
    assert_refused(process, file.name)
    causes = ["is empty", "cut short", "truncated", "which has only", " holds ", "ends inside"]
    assert any(cause in process.stderr for cause in causes), process.stderr


@pytest.mark.parametrize(
    ("kind", "encoding"), [("package", "utf-16"), ("webdnn", "utf-8-sig"), ("webdnn", "utf-16")]
)
def test_a_graph_that_an_editor_has_saved(load, stored, kind, encoding):
    file = stored(kind) / FILES[kind][0]
    text = file.read_text()
    file.write_text(text, newline="\r\n")
    succeeded(load(file))
    file.write_text(text, encoding)
    assert_refused(load(file), "byte order mark")


def test_weights_may_lie_in_another_format_on_purpose(load, stored):
    folder = stored("onnx")
    for name, case in ("w.bin", "safetensors"), ("w.pt", "checkpoint"), ("w.gz", "gzip"):
        (folder / name).write_bytes(ALL[case][0])
        name_weights("onnx", folder, name)
        succeeded(load(folder))


@pytest.mark.parametrize("name", ["x.npy", "x.jpg", "x.PB"])
@pytest.mark.parametrize("case", ["pointer", "page", "gzip", "checkpoint"])
def test_in_place_of_an_input(tenon, tmp_path, case, name):
    data, cause = ALL[case]
    (tmp_path / name).write_bytes(data)
    run = ["run", saved(identity(), tmp_path), "--backend", "reference"]
    assert_refused(tenon(*run, "-i", tmp_path / name), name, cause)


@pytest.mark.parametrize("option", ["--labels", "--config"])
@pytest.mark.parametrize("case", ["pointer", "page", "gzip"])
def test_in_place_of_a_text(tenon, tmp_path, case, option):
    data, cause = ALL[case]
    (tmp_path / "text").write_bytes(data)
    scores = saved_array(np.float32([[1, 2, 3]]), tmp_path)
    run = ["run", saved(identity(), tmp_path), "-i", scores]
    assert_refused(tenon(*run, option, tmp_path / "text"), cause)


@pytest.mark.parametrize("case", ["pointer", "page", "gzip", "empty", "half"])
def test_in_place_of_a_plugin(tenon, load, build_dir, tmp_path, case):
    real = (build_dir / "lib/tenon/tenon_raw.so").read_bytes()
    data, cause = ALL.get(case, (real[: len(real) // 2], "cut short"))
    (tmp_path / "mine.so").write_bytes(data)
    model = saved(identity(), tmp_path)
    for probe in ("true", "false"):
        process = load(model, "--plugin-dir", tmp_path, "--set", f"runtime.probe={probe}")
        succeeded(process)
        assert cause in process.stderr
    assert_refused(tenon("conform", tmp_path / "mine.so"), cause)
