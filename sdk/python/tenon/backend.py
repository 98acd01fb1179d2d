"""Tenon as an ONNX backend, for `onnx.backend.test` and other users of that interface.

It needs the package onnx. Keyword arguments that it does not know are ignored, as the interface
asks; `config` is that of `tenon.load`.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx.backend import base

from tenon._model import Model
from tenon._ort_providers import best_gpu
from tenon._reports import InvalidArgumentError, UnavailableError
from tenon._runtime import Config, load, shared_runtime

__all__ = ["Backend", "BackendRep", "prepare", "run_model", "run_node", "supports_device"]


class BackendRep(base.BackendRep):
    def __init__(self, model: Model) -> None:
        self._model = model

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes one array, a list in the model's order, or a mapping."""
        if not isinstance(inputs, Mapping):
            values = inputs if isinstance(inputs, list | tuple) else [inputs]
            names = [port.name for port in self._model.inputs]
            if len(values) > len(names):
                raise InvalidArgumentError(f"got {len(values)} inputs for a model of {len(names)}")
            inputs = dict(zip(names, values, strict=False))
        outputs = self._model.run({name: _from_proto(value) for name, value in inputs.items()})
        names = [port.name for port in self._model.outputs]
        return base.namedtupledict("Outputs", names)(*(outputs[name] for name in names))


class Backend(base.Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        """The device "CUDA" stands for Tenon's best GPU backend."""
        return _backend_for(device) is not None

    @classmethod
    def prepare(
        cls,
        model: onnx.ModelProto,
        device: str = "CPU",
        config: Config | None = None,
        **kwargs: Any,
    ) -> BackendRep:
        backend = _backend_for(device)
        if backend is None:
            raise UnavailableError(f"there is no backend for the device '{device}'")
        settings = {"runtime.backends": backend, **(config or {})}
        return BackendRep(load(model.SerializeToString(), settings))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Any = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        """Takes an array for each input that the node names, and perhaps `opset_version`."""
        if not isinstance(inputs, Mapping):
            inputs = dict(zip(filter(None, node.input), inputs, strict=True))
        arrays = {name: np.asarray(value) for name, value in inputs.items()}
        ports = [
            onnx.helper.make_tensor_value_info(
                name, onnx.helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
            )
            for name, array in arrays.items()
        ]
        results = [onnx.helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opsets = {node.domain: 1, "": kwargs.get("opset_version", onnx.defs.onnx_opset_version())}
        model = onnx.helper.make_model(
            onnx.helper.make_graph([node], node.op_type, ports, results),
            opset_imports=[onnx.helper.make_opsetid(*opset) for opset in opsets.items()],
        )
        return cls.prepare(model, device, **kwargs).run(arrays)


def _backend_for(device: str) -> str | None:
    if device == "CPU":
        return "cpu"
    return best_gpu(shared_runtime()) if device in ("CUDA", "CUDA:0") else None


def _from_proto(value: Any) -> Any:
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
