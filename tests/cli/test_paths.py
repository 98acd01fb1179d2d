"""No model reads outside its folder, and no command writes or removes outside its own.

What lies outside is always a good file, so only the check stands between it and success.
"""

import hashlib
import os
import subprocess

import numpy as np
import pytest

from cli.helpers import assert_refused, identity, saved, saved_array, succeeded, words_of
from support.kernel_specs import write_kernel
from support.stored_models import FILES, WEIGHTS, external_model, name_weights

ESCAPES = {
    "../outside/w": "with '..'",
    "inner/../../outside/w": "with '..'",
    "..\\outside\\w": "with '..'",
    "../outside/w\0.bin": "",
    "{outside}/w": "by an absolute path",
    "\\{outside}/w": "by an absolute path",
    "C:\\outside\\w": "by an absolute path",
    "\\\\server\\share\\w": "by an absolute path",
    "\\\\?\\C:\\w": "by an absolute path",
    "file://{outside}/w": "by a URL",
    "": "empty name",
    "\0/../../outside/w": "",
    "%2e%2e/outside/w": "No such file",
    "..%2foutside%2fw": "No such file",
    "~/w": "No such file",
}


@pytest.fixture
def outside(tmp_path):
    (tmp_path / "outside").mkdir()
    return tmp_path / "outside"


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))
    return path


@pytest.mark.parametrize("name", ESCAPES, ids=ascii)
@pytest.mark.parametrize("kind", ["onnx", "package"])
def test_a_name_cannot_leave_the_folder(load, stored, outside, kind, name):
    folder = stored(kind)
    (folder / "inner").mkdir()
    (folder / "weights.bin").rename(outside / "w")
    name_weights(kind, folder, name.format(outside=outside))
    for options in [], ["--set", f"model.weight_dir={folder}"]:
        assert_refused(load(folder, *options, env={"HOME": outside}), ESCAPES[name])


@pytest.mark.parametrize(
    "name", ["a/b/w", "a\\b\\w", "./w", "..w", "dense:0", "aux.weight", "é %2e"]
)
def test_unusual_names_inside_the_folder(load, stored, name):
    folder = stored("onnx")
    os.renames(folder / "weights.bin", folder / name.replace("\\", "/"))
    name_weights("onnx", folder, name)
    succeeded(load(folder))


@pytest.mark.parametrize("kind", FILES)
def test_a_link_cannot_leave_the_folder(load, stored, outside, kind):
    folder = stored(kind)
    weights = folder / FILES[kind][1]
    link(weights, weights.rename(folder / "real"))
    succeeded(load(folder))

    link(folder / "real", (folder / "real").rename(outside / "real"))
    assert_refused(load(folder), "leads outside")
    # A folder of weights has no model whose place could count.
    link(folder / "model", outside / "real")
    assert_refused(load(folder, "--set", f"model.weight_dir={folder}"), "leads outside")


def test_a_link_to_a_folder_cannot_leave_it(load, stored, outside):
    folder = stored("onnx")
    (folder / "weights.bin").rename(outside / "w")
    link(folder / "door", outside)
    name_weights("onnx", folder, "door/w")
    assert_refused(load(folder), "leads outside")


def test_links_whose_path_is_too_long_to_resolve(load, stored, outside):
    folder = stored("onnx")
    (folder / "weights.bin").rename(outside / "w")
    place = folder
    for _ in range(20):
        (place / ("d" * 250)).mkdir()
        place = link(place / "s", place / ("d" * 250))
    (place / "w").symlink_to(outside / "w")
    assert (place / "w").read_bytes() == WEIGHTS.tobytes()
    name_weights("onnx", folder, str(place.relative_to(folder) / "w"))
    assert_refused(load(folder), "a link that")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (os.mkfifo, "not a regular file"),
        (os.mkdir, "it is a folder"),
        (lambda path: path.symlink_to(path.name), "cannot be followed"),
        (lambda path: path.symlink_to("absent"), "cannot be followed"),
    ],
    ids=["pipe", "folder", "circle", "dangling"],
)
@pytest.mark.parametrize("kind", FILES)
def test_weights_that_are_no_file(load, stored, kind, make, cause):
    folder = stored(kind)
    (folder / FILES[kind][1]).unlink()
    make(folder / FILES[kind][1])
    assert_refused(load(folder), FILES[kind][1], cause)


def test_no_pipe_or_device_is_waited_for(tenon, load, stored, tmp_path):
    model = saved(identity(), tmp_path)
    os.mkfifo(tmp_path / "pipe.onnx")
    assert_refused(load(tmp_path / "pipe.onnx"), "not a regular file")
    assert_refused(load("/dev/zero"), "not a regular file")
    assert_refused(load(model, "--config", "/dev/zero"), "longer than")
    for option in ("--input", "--labels"):
        assert_refused(tenon("run", model, option, "/dev/zero", timeout=30), "device")

    (tmp_path / "tenon").mkdir()
    os.mkfifo(tmp_path / "tenon" / "tenon.ini")
    assert_refused(load(model, env={"XDG_CONFIG_HOME": tmp_path}), "not a regular file")

    plugins = write_kernel(stored("onnx"))
    (plugins / "mine.glsl").unlink()
    for name in ("mine.glsl", "other.so"):
        os.mkfifo(plugins / name)
    assert load(model, "--plugin-dir", plugins).stderr.count("not a regular file") == 2


def test_the_user_may_name_a_pipe(build_dir, tmp_path):
    command = [build_dir / "bin/tenon", "inspect", saved(identity(["n"]), tmp_path)]
    settings = b"[runtime]\nbackends = reference\n[dims]\nn = 7\n"
    output = subprocess.check_output([*command, "--config", "/dev/stdin"], input=settings)
    assert b"float32[7]" in output


def test_pipes_and_links_in_the_cache(load, outside, tmp_path):
    model, cache = saved(identity(), tmp_path), tmp_path / "cache"
    succeeded(load(model, "--set", f"runtime.cache_dir={cache}"))
    first, *others = (path for path in cache.rglob("*") if path.is_file())
    (outside / "canary").write_text("alive")
    for path in first, *others:
        path.unlink()
    os.mkfifo(first)
    for path in others:
        link(path, outside / "canary")
    succeeded(load(model, "--set", f"runtime.cache_dir={cache}"))
    assert (outside / "canary").read_text() == "alive"


def test_the_folder_of_weights_starts_from_the_file_that_names_it(load, stored, outside):
    folder = stored("onnx")
    os.renames(folder / "weights.bin", outside / "parts" / "weights.bin")
    (outside / "tenon.ini").write_text("[model]\nweight_dir = parts\n")
    succeeded(load(folder, "--config", outside / "tenon.ini"))


def add_to_snapshot(hub, name, data, is_shared):
    """As huggingface_hub does. Since it shares large files, a blob may be a link too."""
    digest = hashlib.sha256(data).hexdigest()
    blob = hub / "models--acme--net" / "blobs" / digest
    real = hub / "blobs" / digest[:2] / digest if is_shared else blob
    real.parent.mkdir(parents=True, exist_ok=True)
    real.write_bytes(data)
    if is_shared:
        link(blob, real)
    return link(hub / "models--acme--net" / "snapshots" / "0a1b" / name, blob)


@pytest.mark.parametrize("shared", [(), ("weights",), ("model", "weights")], ids=str)
@pytest.mark.parametrize(("inner", "name"), [("", "model.onnx_data"), ("onnx/", "parts/w")])
def test_a_hugging_face_cache(tenon, load, outside, tmp_path, inner, name, shared):
    hub = tmp_path / "hub"
    model = add_to_snapshot(hub, inner + "model.onnx", external_model(name), "model" in shared)
    weights = add_to_snapshot(hub, inner + name, WEIGHTS.tobytes(), "weights" in shared)
    copy = outside / "copy.onnx"
    copy.write_bytes(model.read_bytes())
    moved = link(tmp_path / "moved", hub) / model.relative_to(hub)
    for words in [model], [model.parent], [moved], [copy, f"--set=model.weight_dir={model.parent}"]:
        assert words_of(tenon("run", *words, "--backend", "reference"))[1] == "1 2 3 4"

    for target in (tmp_path / "token", hub / "models--acme--other" / "blobs" / "1"):
        target.parent.mkdir(parents=True, exist_ok=True)
        WEIGHTS.tofile(target)
        weights.unlink()
        link(weights, target)
        assert_refused(load(model), "leads outside")


@pytest.mark.parametrize("kind", FILES)
def test_each_format_loads_from_a_snapshot(load, stored, tmp_path, kind):
    for file in stored(kind).iterdir():
        entry = add_to_snapshot(tmp_path / "hub", f"net/{file.name}", file.read_bytes(), True)
    succeeded(load(entry.parent))


def test_convert_replaces_links_and_leaves_their_targets(tenon, stored, outside, tmp_path):
    package = stored("package")
    (package / "tenon-1-0.tmp").write_text("left over")
    for file in list(package.iterdir()):
        link(file, file.rename(outside / file.name))
    link(package / "tenon-2-0.tmp", outside)
    before = {file: file.read_bytes() for file in outside.iterdir()}
    succeeded(tenon("convert", saved(identity(), tmp_path), package))
    assert {file: file.read_bytes() for file in outside.iterdir()} == before
    assert [file for file in package.iterdir() if file.is_symlink()] == []


def test_outputs_replace_links_and_pipes(tenon, outside, tmp_path):
    model = saved("g (float[1] x) => (float[1] y, float[1] z) { y = Neg(x) z = Abs(x) }", tmp_path)
    (outside / "canary").write_text("alive")
    link(tmp_path / "out" / "output_0.npy", outside / "canary")
    os.mkfifo(tmp_path / "out" / "output_1.npy")
    run = ["run", model, "-i", saved_array(np.float32([2]), tmp_path), "--backend", "reference"]
    succeeded(tenon(*run, "-o", tmp_path / "out", timeout=30))
    assert [np.load(tmp_path / "out" / f"output_{index}.npy") for index in (0, 1)] == [-2, 2]
    assert (outside / "canary").read_text() == "alive"
