"""Models of the suite in QDQ form, from ONNX Runtime's static quantiser, with its outputs."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from onnxruntime.quantization import QuantType, quantize_static

import samples
from make_models import make
from testdir import MODEL_FILE, read_data_sets


def quantize(name: str, folder: Path, **options: Any) -> None:
    """The original's data sets calibrate it too."""
    original = make("suite", name)
    calls = [data.inputs for data in read_data_sets(original)]
    reader = SimpleNamespace(get_next=partial(next, iter(calls), None))
    quantize_static(original / MODEL_FILE, folder / MODEL_FILE, reader, **options)
    samples.record(folder, calls)


RECIPES: dict[str, Callable[[Path], None]] = {
    "resnet50_qdq": partial(quantize, "resnet50"),
    # On x86, ONNX Runtime is fastest with unsigned activations.
    "resnet50_qdq_u8": partial(quantize, "resnet50", activation_type=QuantType.QUInt8),
    "mobilenet_v2_qdq": partial(
        quantize, "mobilenet_v2", activation_type=QuantType.QUInt8, per_channel=True
    ),
}
