"""Random graphs, rewritten and run on cpu, against the same graphs untouched on reference.

A test's name has its seed, and a failure prints the graph. To repeat one: `pytest -k "seed-17-"`.
"""

import numpy as np
import onnx
import pytest

from ops.rewrites.random_graphs import RandomGraph
from ops.rewrites.sketch import compare_with_untouched

USUAL_SEEDS = range(300)
FULL_SEEDS = range(300, 3000)
# Of an output's largest element. A dozen layers, some of them normalisations, magnify rounding.
TOLERANCE = 2e-4


def seeds(numbers, *marks):
    return [pytest.param(seed, id=f"seed-{seed}-", marks=marks) for seed in numbers]


@pytest.mark.parametrize("seed", seeds(USUAL_SEEDS) + seeds(FULL_SEEDS, pytest.mark.full))
def test_rewritten_on_cpu_equals_untouched_on_reference(runtime, seed):
    graph = RandomGraph(seed)
    model = graph.model()
    try:
        compare_with_untouched(
            model, runtime, graph.shapes(), np.random.default_rng(seed), TOLERANCE
        )
    except Exception:
        print(f"seed {seed}\n{onnx.printer.to_text(model)}")
        raise
