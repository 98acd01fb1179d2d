"""The order of backends, and what happens when one cannot start."""

import pytest


def test_the_default_order_has_working_hardware_first(bench):
    for name in ["fast.eager", "gone.eager.absent", "slow.eager.software", "shy"]:
        bench.install(f"{name}.so")
    assert bench.plugins()["default_order"] == ["fast", "cpu", "reference"]
    assert "only a sample" in bench.placement()[1]
    assert "gone" not in bench.inspect().stderr


def test_a_software_device_is_preferred_only_when_named(bench):
    bench.install("slow.eager.software.so")
    assert "only a sample" not in bench.placement()[1]
    assert "only a sample" in bench.placement("--backend", "slow")[1]


def test_the_host_takes_what_the_list_declines_unless_strict(bench):
    bench.install("npu.so")
    assert bench.placement("--backend", "npu")[0] == "cpu"
    assert bench.placement("--backend", "npu", "--set", "cpu.disabled=yes")[0] == "reference"
    strict = bench.tenon("inspect", bench.model, "--backend", "npu", "--strict", env=bench.env)
    assert strict.returncode != 0
    assert "only a sample" in strict.stderr


@pytest.mark.parametrize(
    ("library", "setting", "reason"),
    [
        ("npu.absent.so", "npu.lanes=1", "no such card in this machine"),
        ("npu.stuck.so", "npu.init_timeout_ms=50", "did not start within 50 ms"),
        ("npu.so", "npu.disabled=true", "it is disabled"),
    ],
)
def test_an_unavailable_backend_is_skipped_unless_it_is_the_only_one(
    bench, library, setting, reason
):
    bench.install(library)
    assert reason in bench.inspect("--backend", "npu,reference", "--set", setting).stderr
    alone = bench.tenon("inspect", bench.model, "--backend", "npu", "--set", setting, env=bench.env)
    assert alone.returncode != 0
    assert reason in alone.stderr


def test_a_misspelt_backend_gets_the_nearest_match(bench):
    config = bench.write("tenon.ini", "[runtime]\nbackends = refrence\n")
    message = bench.inspect("--config", config, status=2).stderr
    assert f"{config}:2: no backend of the name 'refrence'" in message
    assert "did you mean 'reference'?" in message
    assert "did you mean 'cpu'?" in bench.inspect("--backend", "cup,Reference").stderr


def test_a_disabled_backend_is_never_loaded(bench):
    bench.install("npu.eager.so")
    assert "npu" not in bench.plugins("--set", "npu.disabled=true")["default_order"]
    assert bench.loads() == ["tenon-probe"]
