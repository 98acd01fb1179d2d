"""ONNX Runtime's descriptions of a model, and of its inputs and outputs."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from tenon import _dtypes
from tenon._model import Port


@dataclass(frozen=True)
class NodeArg:
    name: str
    type: str
    shape: list[int | str | None]


@dataclass(frozen=True)
class ModelMetadata:
    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


def model_metadata(metadata: Mapping[str, str]) -> ModelMetadata:
    entries = dict(metadata)
    entries.pop("onnx.producer_version", None)
    # An author may have used this key for a text.
    has_version = re.fullmatch("-?[0-9]{1,19}", entries.get("onnx.model_version", ""))
    version = int(entries.pop("onnx.model_version")) if has_version else 0
    return ModelMetadata(
        producer_name=entries.pop("onnx.producer_name", ""),
        graph_name=entries.pop("onnx.graph_name", ""),
        domain=entries.pop("onnx.domain", ""),
        description=entries.pop("onnx.doc_string", ""),
        graph_description=entries.pop("onnx.graph_doc_string", ""),
        version=version,
        custom_metadata_map=entries,
    )


def node_arg(port: Port, unnamed_sizes: set[str]) -> NodeArg:
    kind = _dtypes.onnx_tensor_type(port.dtype)
    kind = f"seq({kind})" if port.is_sequence else kind
    kind = f"optional({kind})" if port.is_optional else kind
    return NodeArg(port.name, kind, [_shown(size, unnamed_sizes) for size in port.shape or ()])


def _shown(size: int | str, unnamed_sizes: set[str]) -> int | str | None:
    """The names that Tenon makes up are not the file's, alone or in an expression."""
    if isinstance(size, int):
        return size
    return None if size in ("", "?") or any(name in size for name in unnamed_sizes) else size
