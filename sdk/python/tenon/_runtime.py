"""The configuration, the plugins and their devices; and loading models with them."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import numpy.typing as npt

from tenon import _native
from tenon._model import Model, Reduction
from tenon._plugins import plugin_folders
from tenon._tensor import Tensor, host_value

StrPath = str | os.PathLike[str]
Source = StrPath | bytes | bytearray | memoryview
Setting = StrPath | bool | int | Sequence[str]
Config = Mapping[str, Setting]
Progress = Callable[[str, int, int], object]

# These cannot or need not be a runtime's, so models that differ only in them share one.
_MODEL_KEYS = ("runtime.backends", "runtime.fallback", "model.", "dims.", "hints.", "cache.")


class Runtime:
    """Needed only to ask about backends, to make tensors on a device, or to add plugin folders."""

    def __init__(
        self,
        config: Config | None = None,
        *,
        plugin_dirs: Iterable[StrPath] = (),
        config_file: StrPath | None = None,
    ) -> None:
        """`config` maps "section.key" to values that override the files and the environment."""
        settings = _as_text(config)
        folders = tuple(map(_absolute, plugin_dirs))
        file = _absolute(config_file) if config_file is not None else ""
        self._recipe = (tuple(sorted(settings.items())), folders, file)
        searched = [os.fsencode(folder) for folder in (*folders, *plugin_folders())]
        self._runtime = _native.Runtime(settings, searched, os.fsencode(file))

    def load(
        self, source: Source, config: Config | None = None, *, progress: Progress | None = None
    ) -> Model:
        """Loads a file, a folder, a URL or a file's bytes. `config` has the keys of one model.

        `progress(url, received, total)` follows each download, and cancels it by raising.
        """
        settings = _as_text(config)
        reference = reference_to(source)
        if isinstance(reference, bytes):
            model = self._runtime.load_bytes(reference, settings, progress)
        else:
            model = self._runtime.load_path(os.fsencode(reference), settings, progress)
        return Model(model, self._runtime, (Runtime.load, (self, reference, settings)))

    def backends(self) -> list[str]:
        """Every backend that was found, available or not."""
        return self._runtime.backends()

    def why_unavailable(self, backend: str) -> str | None:
        """Starts the backend. None means that it is available."""
        return self._runtime.why_unavailable(backend)

    def default_order(self) -> list[str]:
        """The available backends that a model uses when nobody chooses, best first."""
        return self._runtime.default_order()

    def tensor(self, array: npt.ArrayLike, backend: str) -> Tensor:
        """Copies an array into the memory that a backend computes in."""
        source = host_value(array)
        value = self._runtime.allocate(backend, source.dtype, source.shape)
        value.write(source)
        return Tensor._adopt(value, self._runtime)

    def trim(self) -> None:
        """Has the backends give back the memory that they keep for reuse."""
        self._runtime.trim()

    def __reduce__(self) -> Reduction:
        return _cached_runtime, self._recipe


def load(
    source: Source, config: Config | None = None, *, progress: Progress | None = None
) -> Model:
    """Like `Runtime.load`, but with any keys, in a runtime that like-minded calls share."""
    own = {k: v for k, v in (config or {}).items() if k.lower().startswith(_MODEL_KEYS)}
    return shared_runtime(config).load(source, own, progress=progress)


def shared_runtime(config: Config | None = None) -> Runtime:
    settings = _as_text(config).items()
    common = sorted(item for item in settings if not item[0].lower().startswith(_MODEL_KEYS))
    return _cached_runtime(tuple(common), (), "")


def reference_to(source: Source) -> str | bytes:
    """What finds the model again, from another process and working directory."""
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    location = os.fspath(source)
    return location if "://" in location or not location else _absolute(location)


@functools.cache
def _cached_runtime(
    settings: tuple[tuple[str, str], ...], plugin_dirs: tuple[str, ...], config_file: str
) -> Runtime:
    return Runtime(dict(settings), plugin_dirs=plugin_dirs, config_file=config_file or None)


def _absolute(path: StrPath) -> str:
    return str(Path(path).absolute())


def _as_text(config: Config | None) -> dict[str, str]:
    return {key: _setting_text(value) for key, value in (config or {}).items()}


def _setting_text(value: Setting) -> str:
    if isinstance(value, os.PathLike):
        return _absolute(value)
    return ",".join(value) if isinstance(value, list | tuple) else str(value)
