"""What running a model's directory means, and when the result is right."""

import json
from pathlib import Path

import numpy as np

import generation
from engines import Runner
from testdir import FP32_TOLERANCE, DataSet, Tensors, read_data_sets, worst_error

# A quantised model is judged against its fp32 twin, which has the same inputs.
FP32_TWINS = {
    "minilm_quantized": "models/minilm",
    "resnet50_qdq": "suite/resnet50",
    "resnet50_qdq_u8": "suite/resnet50",
    "mobilenet_v2_qdq": "suite/mobilenet_v2",
}
QUANTIZED_ERROR_FACTOR = 1.5

# Rounding decides Kokoro's samples, but not their number. kokoro_given_phase covers the values.
ONLY_SHAPES_ARE_STABLE = {"kokoro"}


class WrongAnswerError(Exception):
    pass


class Workload:
    """A directory's first data set, or a whole generation if its model generates text."""

    def __init__(self, folder: Path, batch: int = 1, tolerance: float = FP32_TOLERANCE) -> None:
        self.folder = folder
        self.tolerance = tolerance
        self.data_sets = read_data_sets(folder)
        if batch > 1:
            first = self.data_sets[0]
            self.data_sets[0] = DataSet(_repeat(first.inputs, batch), _repeat(first.outputs, batch))
        tokens = folder / generation.TOKENS_FILE
        self.tokens: list[int] | None = json.loads(tokens.read_text()) if tokens.exists() else None

    def perform(self, run: Runner) -> None:
        """The unit of work that the benchmark times."""
        if self.tokens is None:
            run(self.data_sets[0].inputs)
        else:
            generation.generate(run, self.data_sets[0].inputs)

    def check_data_set(self, run: Runner, index: int) -> None:
        actual = run(self.data_sets[index].inputs)
        expected, tolerance = self.data_sets[index].outputs, self.tolerance
        if self.folder.name in ONLY_SHAPES_ARE_STABLE:
            _check_shapes_and_finiteness(actual, expected)
            return
        if twin := FP32_TWINS.get(self.folder.name):
            exact = read_data_sets(self.folder.parents[1] / twin)[index].outputs
            expected, tolerance = exact, QUANTIZED_ERROR_FACTOR * worst_error(expected, exact)
        if (error := worst_error(actual, expected)) > tolerance:
            raise WrongAnswerError(
                f"data set {index}: relative L2 error {error:.2g} is over {tolerance:.2g}"
            )

    def check_generation(self, run: Runner) -> None:
        """Does nothing for a model that generates no text."""
        if self.tokens is None:
            return
        tokens = generation.generate(run, self.data_sets[0].inputs)
        if tokens != self.tokens:
            raise WrongAnswerError(f"generated {tokens}, not {self.tokens}")


def bf16_tolerance(folder: Path) -> float:
    """Twice PyTorch's own error, which is kept beside the model once it has been measured."""
    record = folder / "bf16_error.json"
    if not record.exists():
        import suite

        record.write_text(json.dumps(suite.bf16_error(folder.name)))
    return 2 * float(json.loads(record.read_text()))


def _repeat(tensors: Tensors, batch: int) -> Tensors:
    return {name: np.concatenate([array] * batch) for name, array in tensors.items()}


def _check_shapes_and_finiteness(actual: Tensors, expected: Tensors) -> None:
    for name, array in expected.items():
        if actual[name].shape != array.shape:
            raise WrongAnswerError(f"{name} has shape {actual[name].shape}, not {array.shape}")
        if not np.isfinite(actual[name]).all():
            raise WrongAnswerError(f"{name} is not finite")
