"""The conformance kit, ONNX's node cases and the edge cases, on `vulkan`."""

import pytest

from conformance.checking import check_all
from conformance.test_edge_cases import edge_case_tolerances
from conformance.test_onnx_backend_tests import DATA, EXPECTED_FAILURES, surprise, tolerance_of
from plugins.vulkan.agreement import COMMAND_OPTIONS, vulkan_runtime

LEAST_STRICT_SHARE = 0.75
DECLINED = "the chosen backends decline"


@pytest.fixture
def validated(tenon):
    vulkan_runtime()
    return lambda *arguments: tenon(*arguments, *COMMAND_OPTIONS)


def check_alone_then_with_cpu(tenon, tolerances):
    """Returns the cases that `vulkan` does not take whole, and the message of each failed one."""
    failures = check_all(lambda *arguments: tenon(*arguments, "--strict"), "vulkan", tolerances)
    declined = {folder for folder, message in failures.items() if DECLINED in message}
    wrong = {folder: message for folder, message in failures.items() if folder not in declined}
    shared = {folder: tolerances[folder] for folder in sorted(declined)}
    return declined, wrong | check_all(tenon, "vulkan,cpu", shared)


def test_the_node_cases_pass_and_most_need_no_other_backend(validated):
    folders = sorted(path.parent for path in (DATA / "node").glob("*/model.onnx"))

    declined, failures = check_alone_then_with_cpu(validated, {f: tolerance_of(f) for f in folders})

    surprises = {folder.name: surprise(folder, failures.get(folder)) for folder in folders}
    assert {name: text for name, text in surprises.items() if text is not None} == {}
    numeric = set(folders) - EXPECTED_FAILURES.keys()
    print(f"{len(numeric - declined)} of {len(numeric)} numeric cases pass under --strict")
    assert len(numeric - declined) >= LEAST_STRICT_SHARE * len(numeric)


def test_the_edge_cases_pass(validated, shared_dir):
    _, failures = check_alone_then_with_cpu(validated, edge_case_tolerances(shared_dir))
    assert {folder.name: message for folder, message in failures.items()} == {}


# A software driver takes minutes to compile the whole kit's kernels.
@pytest.mark.parametrize(
    "group", ["vulkan/contract/", pytest.param("vulkan/", marks=pytest.mark.full)]
)
def test_the_conformance_kit_passes(validated, build_dir, group):
    library = next(build_dir.glob("lib/**/*tenon_vulkan.*"))
    process = validated("conform", library, "--filter", group)
    assert process.returncode == 0, process.stdout + process.stderr
