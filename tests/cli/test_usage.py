"""The options of every command, and the messages for bad usage and bad models."""

import re
import shutil

import numpy as np
import onnx
import pytest

from cli.helpers import ADD, assert_refused, json_of, saved, succeeded, words_of
from support.onnx_models import make_model, tensor

COMMANDS = ["run", "inspect", "bench", "check", "cache", "plugins"]
COMMON_OPTIONS = ["--backend", "--strict", "--threads", "--config", "--plugin-dir", "--set"]
NOT_FOR_CPU = "g (double[2,2] x) => (double y) { y = Det(x) }"


def backends_of(process):
    return {node["backend"] for node in json_of(process)["placement"]}


def test_version(tenon):
    assert re.fullmatch(r"tenon \d+\.\d+\.\d+\n", succeeded(tenon("--version")))


@pytest.mark.parametrize("command", COMMANDS)
def test_help(tenon, command):
    assert command in succeeded(tenon("--help"))
    text = succeeded(tenon(command, "--help"))
    assert [option for option in COMMON_OPTIONS if option not in text] == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "no command"),
        ("rnu m", "'rnu' is not a command"),
        ("--json plugins", "'--json' must come after 'plugins'"),
        ("run", "MODEL"),
        ("run m x.npy", "input files go after --input"),
        ("run --input x.npy m --json", "goes before --input"),
        ("check", "DIR"),
        ("plugins --frobnicate", "--frobnicate"),
        ("plugins --set threads", "SECTION.KEY=VALUE"),
        ("plugins --set cpu.thread=2", "threads"),
        ("plugins --threads many", "many"),
        ("plugins --config absent.ini", "absent.ini"),
        ("run m --top 0", "--top"),
        ("run m --channels gbr", "rgb or bgr"),
        ("run m --preprocess coco", "imagenet"),
        ("bench m --seconds -1", "--seconds"),
        ("check m --rtol nan", "--rtol"),
        ("check m --l2 1 --atol 1", "--l2"),
        ("inspect m --dot --json", "choose one"),
    ],
)
def test_bad_usage(tenon, arguments, cause):
    assert_refused(tenon(*arguments.split()), cause)


@pytest.mark.parametrize("command", ["run", "inspect", "bench"])
def test_missing_model(tenon, tmp_path, command):
    assert_refused(tenon(command, tmp_path / "absent.onnx"), "absent.onnx", "No such file")


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: b"<html>404</html>"],
    ids=["empty", "cut short", "web page"],
)
def test_damaged_model(tenon, tmp_path, damage):
    model = saved(ADD, tmp_path)
    model.write_bytes(damage(model.read_bytes()))
    assert_refused(tenon("inspect", model), model)


def test_folder_without_a_model(tenon, tmp_path):
    assert_refused(tenon("inspect", tmp_path), tmp_path)


def test_unknown_operators_are_listed_at_once(tenon, tmp_path):
    nodes = [
        onnx.helper.make_node("Frobnicate", ["x"], ["a"]),
        onnx.helper.make_node("Relu", ["a"], ["b"]),
        onnx.helper.make_node("Twiddle", ["b"], ["y"], domain="org.example"),
    ]
    model = make_model(nodes, [tensor("x", [1])], [tensor("y", [1])], domains={"org.example": 1})
    assert_refused(tenon("inspect", saved(model, tmp_path)), "Frobnicate", "Twiddle", "org.example")


def test_backend_flag_beats_configuration_file(tenon, tmp_path):
    config = tmp_path / "tenon.ini"
    config.write_text("[runtime]\nbackends = reference\n")
    inspect = ["inspect", saved(ADD, tmp_path), "--json"]
    assert backends_of(tenon(*inspect)) != {"reference"}
    assert backends_of(tenon(*inspect, "--config", config)) == {"reference"}
    assert backends_of(tenon(*inspect, "--config", config, "--backend", "cpu")) == {"cpu"}
    assert backends_of(tenon(*inspect, "--set", "runtime.backends=reference")) == {"reference"}


def test_bad_configuration_line(tenon, tmp_path):
    config = tmp_path / "tenon.ini"
    config.write_text("[runtime]\nfallback = perhaps\n")
    assert_refused(tenon("plugins", "--config", config), f"{config}:2", "perhaps")


def test_misspelt_backend(tenon, tmp_path):
    assert_refused(tenon("inspect", saved(ADD, tmp_path), "--backend", "cpo"), "cpo", "cpu")


def test_strict_forbids_fallback(tenon, tmp_path):
    inspect = ["inspect", saved(NOT_FOR_CPU, tmp_path), "--backend", "cpu"]
    assert backends_of(tenon(*inspect, "--json")) == {"reference"}
    assert_refused(tenon(*inspect, "--strict"), "Det", "cpu")


def test_only_verbose_shows_more_than_warnings(tenon, tmp_path):
    model = saved(ADD, tmp_path)
    assert tenon("inspect", model).stderr == ""
    assert re.search("^tenon: (info|debug): ", tenon("inspect", model, "--verbose").stderr)


def test_warnings_go_to_standard_error(tenon, tmp_path):
    inspect = ["inspect", saved(ADD, tmp_path), "--json", "--backend", "cpu,reference"]
    process = tenon(*inspect, "--set", "cpu.disabled=true")
    assert backends_of(process) == {"reference"}
    assert re.match("tenon: warning: .*cpu", process.stderr)


@pytest.mark.parametrize(
    ("limit", "status", "cause"), [(0, 1, "out of memory"), ("1G", 2, "limits.tensor_bytes")]
)
def test_a_failed_run_has_status_1_unless_a_limit_stopped_it(tenon, tmp_path, limit, status, cause):
    model = saved("g (int64[1] n) => (float[?] y) { y = ConstantOfShape(n) }", tmp_path)
    np.save(tmp_path / "n.npy", np.array([2**46]))
    limits = ["--set", f"limits.tensor_bytes={limit}", "--set", f"limits.memory_bytes={limit}"]
    process = tenon("run", model, "--input", tmp_path / "n.npy", "--backend", "cpu", *limits)
    assert process.returncode == status, process.stderr
    assert cause in process.stderr


def test_plugins_lists_what_each_library_offers(tenon):
    lines = words_of(tenon("plugins"))
    assert {"backend cpu", "backend reference", "format onnx", "decoder raw"} <= set(lines)
    assert any(line.startswith("cpu.threads = ") for line in lines)
    assert re.fullmatch("Default order: .*cpu, reference", lines[-1])


def test_plugins_explains_a_refused_library(tenon, build_dir, tmp_path):
    real = next((build_dir / "lib" / "tenon").glob("tenon_raw.*"))
    broken = shutil.copy(__file__, tmp_path / f"broken{real.suffix}")
    options = ["--plugin-dir", tmp_path, "--plugin-dir", tmp_path / "absent"]

    libraries = json_of(tenon("plugins", *options, "--json"))["libraries"]
    (refused,) = [library for library in libraries if library["status"] == "refused"]
    assert refused["path"] == str(broken)
    lines = words_of(tenon("plugins", *options))
    assert lines[lines.index(str(broken)) + 1] == f"refused: {refused['reason']}"
    assert f"{tmp_path / 'absent'} (not found)" in lines
