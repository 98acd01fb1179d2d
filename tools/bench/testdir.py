"""ONNX test directories, and the error of an answer against theirs.

One has model.onnx beside test_data_set_N/{input,output}_N.pb.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx

Array = npt.NDArray[Any]
Tensors = dict[str, Array]

MODEL_FILE = "model.onnx"
FP32_TOLERANCE = 1e-3


@dataclass(frozen=True)
class DataSet:
    """One call of a model. Both mappings are in the model's order."""

    inputs: Tensors
    outputs: Tensors


def dev_cache() -> Path:
    """Where tools/setup.sh keeps Python environments and models, outside the checkout."""
    if chosen := os.environ.get("TENON_DEV_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tenon-dev"


def write_data_set(folder: Path, index: int, data: DataSet) -> None:
    target = folder / f"test_data_set_{index}"
    target.mkdir(parents=True, exist_ok=True)
    for role, tensors in (("input", data.inputs), ("output", data.outputs)):
        for position, (name, array) in enumerate(tensors.items()):
            tensor = onnx.numpy_helper.from_array(np.asarray(array), name)
            onnx.save_tensor(tensor, target / f"{role}_{position}.pb")


def read_data_sets(folder: Path) -> list[DataSet]:
    """Reads the data sets of a directory whose tensors carry their names."""
    return [
        DataSet(_read_tensors(path, "input"), _read_tensors(path, "output"))
        for path in _numbered(folder, "test_data_set_*")
    ]


def relative_l2(actual: Array, expected: Array) -> float:
    """The size of the error over the size of the answer; infinite for a wrong shape or a NaN."""
    if actual.shape != expected.shape:
        return np.inf
    wanted = expected.astype(np.float64)
    error = np.linalg.norm(actual.astype(np.float64) - wanted)
    ratio = float(error / max(float(np.linalg.norm(wanted)), float(np.finfo(np.float32).tiny)))
    return np.inf if np.isnan(ratio) else ratio


def worst_error(actual: Mapping[str, Array], expected: Mapping[str, Array]) -> float:
    """The largest relative L2 error among the expected outputs."""
    return max(relative_l2(actual[name], array) for name, array in expected.items())


def _numbered(folder: Path, pattern: str) -> list[Path]:
    return sorted(folder.glob(pattern), key=lambda path: int(path.stem.rpartition("_")[2]))


def _read_tensors(folder: Path, role: str) -> Tensors:
    tensors = [onnx.load_tensor(path) for path in _numbered(folder, f"{role}_*.pb")]
    return {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in tensors}
