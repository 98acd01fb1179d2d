"""`tenon convert`: what it prints, and that no failure costs the user a file."""

import itertools
import os
import resource
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from cli.helpers import assert_refused, json_of, saved, saved_array, succeeded, words_of
from plugins.package.packages import normal, product_model, stored
from testdir import relative_l2

WEIGHT = normal(256, 256)
X = normal(3, 256)
PACKAGE = ["graph.json", "weights.bin"]


@pytest.fixture
def model(tmp_path):
    return saved(product_model(WEIGHT), tmp_path)


@pytest.fixture
def old(convert):
    """A package to be replaced. Its answers are the negatives of the model's."""
    return convert(product_model(-WEIGHT))


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def contents_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def sign_of(run, package):
    """1 for the model's package, and -1 for the old one."""
    y = run(package, x=X)["y"]
    (sign,) = (sign for sign in (1, -1) if relative_l2(y, sign * X @ WEIGHT) < 0.02)
    return sign


def test_it_prints_the_saving_and_the_change(tenon, run, model, tmp_path):
    out = tmp_path / "new" / "folder"
    command = ("convert", model, out, "--encoding", "q8", "--input", saved_array(X, tmp_path))
    report = json_of(tenon(*command, "--json"))
    error = relative_l2(run(out, x=X)["y"], X @ WEIGHT)
    assert 1e-3 < error < 1e-2
    assert report["outputs"][0]["relative_l2"] == pytest.approx(error, rel=1e-3)
    assert report["raw_bytes"] == WEIGHT.nbytes
    assert report["weights_bytes"] == (out / "weights.bin").stat().st_size

    lines = words_of(tenon(*command))
    assert "weights 65.0 KiB, 25.4% of 256.0 KiB; saved 191.0 KiB" in lines
    assert "tensors 1 in q8" in lines
    assert lines[-1].startswith(f"y {error:.3g} ")


def test_a_package_is_compared_with_what_it_replaces(tenon, old, tmp_path):
    x = saved_array(X, tmp_path)
    report = json_of(tenon("convert", ".", ".", "--encoding", "q4", "--json", "-i", x, cwd=old))
    assert 0.05 < report["outputs"][0]["relative_l2"] < 0.1
    assert stored(old)[0] == "q4"


def test_a_weight_folder_is_the_originals_alone(tenon, old, tmp_path):
    (apart := tmp_path / "apart").mkdir()
    (old / "weights.bin").rename(apart / "weights.bin")
    options = ("--encoding", "q8", "--set", f"model.weight_dir={apart}", "--json")
    report = json_of(tenon("convert", old, old, *options, "-i", saved_array(X, tmp_path)))
    assert 1e-3 < report["outputs"][0]["relative_l2"] < 1e-2


@pytest.mark.parametrize(("limit", "encoding"), [(WEIGHT.size, "raw"), (WEIGHT.size - 1, "q4")])
def test_larger_tensors_can_be_kept_exact(tenon, model, old, limit, encoding):
    setting = f"package.exact_elements={limit}"
    succeeded(tenon("convert", model, old, "--encoding", "q4", "--set", setting))
    assert stored(old)[0] == encoding


def test_bad_requests_write_nothing(tenon, model, tmp_path):
    out = tmp_path / "out"
    wrong_type = saved_array(X.astype(np.int32), tmp_path)
    assert_refused(tenon("convert", model, out, "--encoding", "q3"), "the decoder 'q3'")
    assert_refused(tenon("convert", model, out, "--input", wrong_type), "must be float32")
    assert_refused(tenon("convert", model, "--input", wrong_type), "OUT_DIR is required")
    assert_refused(tenon("convert", tmp_path / "absent.onnx", out), "absent.onnx")
    assert_refused(tenon("convert", model, ""), "empty")
    assert_refused(tenon("convert", model, "store://host/net", cwd=tmp_path), "not to a URL")
    assert not out.exists()


def test_only_a_package_is_replaced(tenon, model, tmp_path):
    before = model.read_bytes()
    assert_refused(tenon("convert", model, tmp_path), "not a package, and holds 'model.onnx'")
    assert_refused(tenon("convert", model, model), "is a file")
    assert_refused(tenon("convert", model, model / "below"), "is a file")
    assert contents_of(tmp_path) == {"model.onnx": before}
    for name in PACKAGE:
        folder = tmp_path / f"foreign {name}"
        folder.mkdir()
        (folder / name).write_text("{}")
        assert_refused(tenon("convert", model, folder), f"not a package, and holds '{name}'")
        assert contents_of(folder) == {name: b"{}"}


def test_other_files_in_a_package_are_left_alone(tenon, run, old, model):
    (old / "labels.txt").write_text("cat")
    (old / "notes").mkdir()
    succeeded(tenon("convert", model, old))
    assert names_in(old) == ["graph.json", "labels.txt", "notes", "weights.bin"]
    assert sign_of(run, old) == 1
    assert (old / "weights.bin").stat().st_mode == (old / "labels.txt").stat().st_mode


def test_a_full_disk_loses_nothing(build_dir, old, model, tmp_path):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    before = contents_of(old)
    for folder in (old, tmp_path / "new" / "folder"):
        command = [build_dir / "bin" / "tenon", "convert", model, folder]
        done = subprocess.run(command, preexec_fn=limit_file_size, capture_output=True, text=True)
        assert_refused(done, "cannot write", "File too large")
    assert contents_of(old) == before
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("system", [{}, {"NO_LINKS": 1}], ids=["links", "no-links"])
def test_a_kill_at_any_step_leaves_a_whole_package(tenon, build_dir, run, old, model, system):
    """Each run starts from what the killed one left, as a user's next try would."""
    interrupt = build_dir / "test-plugins/package/libtest_interrupt.so"
    preload = system | {"LD_PRELOAD": f"{os.environ.get('LD_PRELOAD', '')} {interrupt}"}
    fresh = old.parent / "fresh"
    signs = []
    for step in itertools.count(1):
        settings = preload | {"KILL_AT_SYNC": step}
        done = tenon("convert", model, old, "--encoding", "q8", env=settings)
        tenon("convert", model, fresh, env=settings)
        signs.append(sign_of(run, old))
        if done.returncode != -signal.SIGKILL:
            break
    succeeded(done)
    assert signs == sorted(signs)
    assert signs.count(-1) >= 3
    assert signs.count(1) >= 3
    assert names_in(old) == names_in(fresh) == PACKAGE


def test_writers_take_turns(tenon, run, model, tmp_path):
    def write(encoding):
        return tenon("convert", model, tmp_path / "out", "--encoding", encoding)

    with ThreadPoolExecutor() as pool:
        for done in pool.map(write, ["raw", "q8", "fp16", "eightbit"]):
            succeeded(done)
    assert names_in(tmp_path / "out") == PACKAGE
    assert sign_of(run, tmp_path / "out") == 1


def test_a_missing_decoder_is_named_and_can_be_dropped_in(build_dir, convert, tmp_path):
    tree = tmp_path / "tree"
    (tree / "lib" / "tenon").mkdir(parents=True)
    (tree / "bin").mkdir()
    for path in ("bin/tenon", "lib/libtenon.so.1", "lib/tenon/tenon_package.so"):
        shutil.copy(build_dir / path, tree / path)
    package = convert(product_model(WEIGHT), "q8")
    command = [tree / "bin/tenon", "run", package, "-i", saved_array(X, tmp_path), "-o", tmp_path]

    def run_in_tree():
        environment = os.environ | {"LD_LIBRARY_PATH": str(tree / "lib")}
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    assert_refused(run_in_tree(), "no plugin offers the decoder 'q8'", tree / "lib" / "tenon")
    shutil.copy(build_dir / "lib/tenon/tenon_q8.so", tree / "lib" / "tenon")
    succeeded(run_in_tree())
    assert relative_l2(np.load(tmp_path / "output_0.npy"), X @ WEIGHT) < 0.01
