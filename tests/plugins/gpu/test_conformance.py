"""The conformance kit, ONNX's node cases and the edge cases."""

import itertools
import os
from concurrent.futures import ThreadPoolExecutor
from string import ascii_lowercase

import pytest

from conformance.checking import DECLINED, check_all, kit_filters
from conformance.test_edge_cases import edge_case_tolerances
from conformance.test_onnx_backend_tests import DATA, EXPECTED_FAILURES, surprise, tolerance_of
from docs.operator_table import assert_table_agrees_with_kit
from plugins.gpu.backends import MSL_CPU

LEAST_STRICT_SHARE = 0.75
# A software driver spends its time compiling kernels, and does that on one core.
PROCESSES = min(os.cpu_count(), 2)


@pytest.fixture
def command(tenon, gpu):
    return lambda *arguments: tenon(*arguments, *gpu.command_options())


def side_by_side(function, items):
    with ThreadPoolExecutor(PROCESSES) as pool:
        return list(pool.map(function, items))


def check_in_parts(command, backends, tolerances):
    """Neighbours share kernels, so each process gets a run of them."""
    cases = list(tolerances.items())
    bounds = [len(cases) * part // PROCESSES for part in range(PROCESSES + 1)]
    parts = [dict(cases[begin:end]) for begin, end in itertools.pairwise(bounds)]
    results = side_by_side(lambda part: check_all(command, backends, part), parts)
    return {folder: message for failures in results for folder, message in failures.items()}


def check_alone_then_with_cpu(command, gpu, tolerances):
    """Returns the cases that the GPU does not take whole, and the message of each failed one."""
    failures = check_in_parts(lambda *words: command(*words, "--strict"), gpu.name, tolerances)
    declined = {folder for folder, message in failures.items() if DECLINED in message}
    wrong = {folder: message for folder, message in failures.items() if folder not in declined}
    shared = {folder: tolerances[folder] for folder in sorted(declined)}
    return declined, wrong | check_in_parts(command, f"{gpu.name},cpu", shared)


def test_the_node_cases_pass_and_most_need_no_other_backend(command, gpu):
    folders = sorted(path.parent for path in (DATA / "node").glob("*/model.onnx"))
    tolerances = {folder: tolerance_of(folder) for folder in folders}

    declined, failures = check_alone_then_with_cpu(command, gpu, tolerances)

    surprises = {folder.name: surprise(folder, failures.get(folder)) for folder in folders}
    assert {name: text for name, text in surprises.items() if text is not None} == {}
    numeric = set(folders) - EXPECTED_FAILURES.keys()
    print(f"{len(numeric - declined)} of {len(numeric)} numeric cases pass under --strict")
    assert len(numeric - declined) >= LEAST_STRICT_SHARE * len(numeric)


def test_the_edge_cases_pass(command, gpu, shared_dir):
    _, failures = check_alone_then_with_cpu(command, gpu, edge_case_tolerances(shared_dir))
    assert {folder.name: message for folder, message in failures.items()} == {}


def test_the_conformance_kit_passes(command, gpu):
    def conform(initials):
        return command("conform", gpu.library, *kit_filters(f"{gpu.name}/", initials), "--json")

    operators, others = side_by_side(conform, ["o", ascii_lowercase.replace("o", "")])
    assert (operators.returncode, others.returncode) == (0, 0), operators.stderr + others.stderr
    assert_table_agrees_with_kit("metal" if gpu is MSL_CPU else gpu.name, [operators])
