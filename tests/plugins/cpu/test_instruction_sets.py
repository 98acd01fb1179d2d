"""The other tests skip an instruction set that the backend refuses, so this checks the refusals."""

import json
import re
from pathlib import Path

import pytest

from plugins.cpu import emulated
from plugins.cpu.operator_cases import usable_isas

CPU_INFO = Path("/proc/cpuinfo")
NEEDED_FLAGS = {
    "avx512": {"avx512f", "avx512vl", "avx512dq", "avx512bw"},
    "avx2": {"avx2", "fma", "bmi2"},
    "neon": {"asimd"},
    "portable": set(),
}

pytestmark = pytest.mark.skipif(
    bool(emulated.PYTHON) or not CPU_INFO.exists(), reason="needs Linux's account of the processor"
)


@pytest.mark.parametrize("isa", NEEDED_FLAGS)
def test_all_that_the_processor_has_is_tested(tenon, isa):
    flags = re.search(r"^(?:flags|Features)\s*:(.*)", CPU_INFO.read_text(), re.MULTILINE)[1]
    is_present = NEEDED_FLAGS[isa] <= set(flags.split())
    assert (isa in usable_isas()) == is_present

    libraries = json.loads(tenon("plugins", "--json", "--set", f"cpu.isa={isa}").stdout)[
        "libraries"
    ]
    (cpu,) = [b for library in libraries for b in library["backends"] if b["name"] == "cpu"]
    assert cpu["available"] == is_present
    assert [device["name"].split(",")[0] for device in cpu["devices"]] == [isa] * is_present


def test_the_conformance_kit_passes_on_avx2(tenon, build_dir):
    """tests/conform runs it on the best instruction set."""
    if not {"avx2", "avx512"} <= set(usable_isas()):
        pytest.skip("AVX2 is missing, or is the best")
    done = tenon("conform", build_dir / "lib/tenon/tenon_cpu.so", "--set", "cpu.isa=avx2")
    assert done.returncode == 0, done.stdout
    assert int(done.stdout.splitlines()[-1].split()[0]) > 1000
