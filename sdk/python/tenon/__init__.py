"""Runs trained neural networks.

    model = tenon.load("model.onnx")
    outputs = model.run({"image": pixels})

A program that was written for ONNX Runtime can `import tenon as onnxruntime`.
"""

from tenon import _native
from tenon._model import Model, Placement, Port, Timing
from tenon._ort_binding import IOBinding, OrtValue
from tenon._ort_metadata import ModelMetadata, NodeArg
from tenon._ort_options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    disable_telemetry_events,
    enable_telemetry_events,
    set_default_logger_severity,
    set_default_logger_verbosity,
)
from tenon._ort_providers import (
    get_all_providers,
    get_available_providers,
    get_device,
    preload_dlls,
)
from tenon._ort_session import InferenceSession
from tenon._reports import (
    CancelledError,
    DeviceError,
    Error,
    InvalidArgumentError,
    InvalidModelError,
    LimitError,
    UnavailableError,
    UnsupportedError,
)
from tenon._runtime import Runtime, load
from tenon._tensor import Tensor

__version__ = _native.version

__all__ = [
    "CancelledError",
    "DeviceError",
    "Error",
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "InvalidArgumentError",
    "InvalidModelError",
    "LimitError",
    "Model",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "Placement",
    "Port",
    "RunOptions",
    "Runtime",
    "SessionOptions",
    "Tensor",
    "Timing",
    "UnavailableError",
    "UnsupportedError",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "load",
    "preload_dlls",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
]
