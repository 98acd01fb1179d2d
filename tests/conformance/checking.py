"""Runs many ONNX test directories through few `tenon check` processes."""

import json
from collections import defaultdict

BACKENDS = ["reference", "cpu"]
DECLINED = "the chosen backends decline"
# With fresh seeds, ten Bernoulli draws now and then equal the stored ones.
FIXED_SEED = ["--set", "runtime.seed=1"]


def kit_filters(prefix, initials):
    """Options that select the kit's cases whose names go on from `prefix` with one of these."""
    return [word for initial in initials for word in ("--filter", prefix + initial)]


def check_all(tenon, backend, tolerances):
    """`tolerances` maps each folder to (rtol, atol). Returns each failed folder's message."""
    groups = defaultdict(list)
    for folder, tolerance in tolerances.items():
        groups[tolerance].append(folder)
    failures = {}
    for (rtol, atol), folders in groups.items():
        failures |= _check(tenon, folders, ["--backend", backend, "--rtol", rtol, "--atol", atol])
    return failures


def _check(tenon, folders, options):
    process = tenon("check", *folders, *options, *FIXED_SEED, "--json")
    if process.returncode >= 0:
        assert process.stdout, process.stderr
        cases = zip(folders, json.loads(process.stdout)["cases"], strict=True)
        return {folder: case["message"] for folder, case in cases if not case["passed"]}

    # A crash loses the whole report, so halve the cases until the culprit stands alone.
    if len(folders) == 1:
        return {folders[0]: f"crashed with signal {-process.returncode}"}
    half = len(folders) // 2
    failures = _check(tenon, folders[:half], options) | _check(tenon, folders[half:], options)
    if not any(message.startswith("crashed") for message in failures.values()):
        failures[folders[0]] = f"crashed, but only with the next {len(folders) - 1} cases"
    return failures
