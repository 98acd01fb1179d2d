"""Nested control flow and sizes that are computed, at shapes that change within one session."""

import numpy as np
import pytest

from core.plan.random_programs import random_program
from tenon_ctypes import Model, Runtime, Session

PROGRAMS_PER_TEST = 50

PLACES = {
    "cpu": {"runtime.backends": "cpu", "runtime.fallback": False},
    "device": {
        "runtime.backends": "testdev,cpu",
        "runtime.min_island_nodes": 0,
        "runtime.shape_cache": 1,
    },
}
UNTOUCHED = {"runtime.backends": "reference", "model.rewrites": False}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("first_seed", [0, 1000])
def test_a_planned_program_agrees_with_the_untouched_one(build_dir, place, first_seed):
    runtime = Runtime({"cpu.threads": 1}, [build_dir / "test-plugins" / "testdev"])
    for seed in range(first_seed, first_seed + PROGRAMS_PER_TEST):
        model, calls = random_program(seed)
        planned, plain = (
            Session(Model(model.SerializeToString(), settings, runtime))
            for settings in (PLACES[place], UNTOUCHED)
        )
        for inputs in calls:
            results = planned.run(inputs)
            for name, expected in plain.run(inputs).items():
                np.testing.assert_allclose(
                    results[name], expected, 1e-3, 2e-4, err_msg=f"seed {seed}", strict=True
                )
