"""tenon bench: its inputs and the form of its reports. Nothing here depends on speed."""

import json

import numpy as np
import pytest

from cli.helpers import (
    ADD,
    HOSTILE_NAME,
    assert_refused,
    assert_safe_for_a_terminal,
    hostile_model,
    identity,
    json_of,
    saved,
    saved_array,
    succeeded,
    words_of,
)
from support.onnx_models import parse_model, write_test_dir

EMBED = """g (int64[batch, tokens] ids, float[8,8] w) => (float[batch,tokens,8] y) {
    [lookup] rows = Gather(w, ids)
    [project] y = MatMul(rows, w)
}"""


@pytest.fixture
def bench(tenon):
    return lambda *arguments: tenon("bench", *arguments, "--seconds", 0.01, "--threads", 1)


def input_types(process):
    return [f"{entry['dtype']}{entry['shape']}" for entry in json_of(process)["inputs"]]


def test_report(bench, tmp_path):
    model = saved(ADD, tmp_path)
    result = json_of(bench(model, "--backend", "cpu", "--json"))
    assert 0 < result["min_ms"] <= result["median_ms"] <= result["p99_ms"]
    assert min(result[key] for key in ["load_ms", "first_run_ms", "peak_rss_mb", "runs"]) > 0
    assert result["backends"] == ["cpu"]
    lines = words_of(bench(model, "--backend", "cpu"))
    assert lines[:2] == ["backends cpu", "input a: float32[1, 3]"]
    assert any(line.startswith("median ") for line in lines)


def test_placeholders_come_from_dim_or_are_1(bench, tmp_path):
    process = bench(saved(EMBED, tmp_path), "--dim", "tokens=5", "--json")
    assert input_types(process) == ["int64[1, 5]", "float32[8, 8]"]
    assert process.stderr == "tenon: note: 'batch' is taken as 1; choose with --dim batch=N\n"


def test_generated_inputs_fit_the_given_ones(bench, tmp_path):
    model, file = saved(ADD, tmp_path), saved_array(np.ones((4, 3), "f"), tmp_path)
    assert input_types(bench(model, "--input", f"b={file}", "--json")) == ["float32[4, 3]"] * 2
    assert_refused(bench(model, "--input", file, "--dim", "n=2"), "'n' is already 4")


def test_a_test_directory_supplies_its_first_data_set(bench, tmp_path):
    calls = [dict.fromkeys("ab", np.ones((rows, 3), "f")) for rows in (7, 2)]
    folder = write_test_dir(tmp_path, parse_model(ADD), calls)
    assert input_types(bench(folder, "--json"))[0] == "float32[7, 3]"
    assert input_types(bench(folder, "--json", "--dim", "n=3"))[0] == "float32[3, 3]"


@pytest.mark.parametrize(
    ("dim", "cause"), [("token=5", "batch, tokens"), ("tokens", "NAME=N"), ("tokens=-1", "NAME=N")]
)
def test_bad_dim(bench, tmp_path, dim, cause):
    assert_refused(bench(saved(EMBED, tmp_path), "--dim", dim), cause)


def test_an_input_of_unknown_rank_needs_a_file(bench, tmp_path):
    assert_refused(bench(saved(identity(), tmp_path)), "'x'", "--input")


def test_profile(bench, tmp_path):
    arguments = [saved(EMBED, tmp_path), "--dim", "tokens=64", "--profile"]
    profile = json_of(bench(*arguments, "--json"))["profile"]

    assert {"lookup", "project"} <= {row["node"] for row in profile["nodes"]}
    assert any(row["gflops"] for row in profile["nodes"])
    total = sum(row["ms"] for row in profile["nodes"])
    for rows in profile.values():
        assert sum(row["ms"] for row in rows) == pytest.approx(total)
        assert sum(row["share"] for row in rows) == pytest.approx(1)
    assert {"By node", "By kernel", "By backend"} <= set(words_of(bench(*arguments)))


def test_the_profile_compares_cpu_kernels_with_the_peak(bench, tmp_path):
    arguments = [saved(EMBED, tmp_path), "--dim", "tokens=64", "--profile", "--json", "--backend"]
    result = json_of(bench(*arguments, "cpu"))
    (product,) = [row for row in result["profile"]["nodes"] if row["kernel"].endswith("gemm")]
    assert product["peak_share"] == pytest.approx(product["gflops"] / result["cpu_peak_gflops"])

    result = json_of(bench(*arguments, "reference"))
    assert "cpu_peak_gflops" not in result
    assert {row["peak_share"] for row in result["profile"]["nodes"]} == {None}


def test_trace_keeps_names_as_text(bench, tmp_path):
    trace = tmp_path / "trace.json"
    process = bench(saved(hostile_model(), tmp_path), "--trace", trace, "--profile")

    assert_safe_for_a_terminal(succeeded(process) + process.stderr)
    events = json.loads(trace.read_text())["traceEvents"]
    (event,) = [event for event in events if event.get("cat") == "Relu"]
    assert (event["name"], event["ph"]) == (HOSTILE_NAME, "X")
    assert min(event["ts"], event["dur"]) >= 0
