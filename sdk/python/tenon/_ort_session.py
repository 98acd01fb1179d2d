"""ONNX Runtime's InferenceSession, over Model."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from tenon import _native
from tenon._model import Inputs, Model
from tenon._ort_binding import IOBinding, OrtValue, to_ort_value
from tenon._ort_metadata import ModelMetadata, NodeArg, model_metadata, node_arg
from tenon._ort_options import RunOptions, SessionOptions
from tenon._ort_providers import (
    ProviderOptions,
    Providers,
    choose_backends,
    pair_with_options,
    provider_names,
)
from tenon._reports import InvalidArgumentError, InvalidModelError, logger
from tenon._runtime import Source, load, reference_to, shared_runtime
from tenon._tensor import Tensor
from tenon._workers import Workers

Result = TypeVar("Result")

_DIM_NAMES = "model.dim_names"


class InferenceSession:
    """Any number of threads may run it at once, with one copy of the weights.

    It is pickled by reference: unpickling loads the model again, with the same options.
    """

    def __init__(
        self,
        path_or_bytes: Source,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[ProviderOptions] | None = None,
        **ignored: object,
    ) -> None:
        """Without `providers`, it uses Tenon's configuration and default order of backends."""
        if not isinstance(sess_options, SessionOptions | None):
            raise TypeError("'sess_options' must be a tenon.SessionOptions")
        self._source = reference_to(path_or_bytes)
        self._options = copy.deepcopy(sess_options) or SessionOptions()
        for name in ("enable_profiling", "optimized_model_filepath"):
            if getattr(self._options, name):
                warnings.warn(f"Tenon ignores SessionOptions.{name}", stacklevel=2)
        self._workers = Workers()
        self._load(providers, provider_options)

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Inputs,
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """The named outputs, or all of them, as NumPy arrays that are yours to keep."""
        if run_options is None:
            try:
                return self._model._run(input_feed, output_names)
            except InvalidArgumentError as error:
                if not self._is_about_dim_names(error):
                    raise
        return self._attempt(
            run_options, lambda model, session: model._run_in(session, input_feed, output_names)
        )

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Inputs,
        callback: Callable[[list[Any], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Returns at once. Another thread runs, and calls `callback(results, user_data, error)`.

        The error is empty after a success. The inputs must not change until the callback.
        """
        if not callable(callback):
            raise TypeError("'callback' must be callable")
        inputs, names = dict(input_feed), copy.copy(output_names)
        for port in self._inputs:
            if port.name not in inputs and not port.is_optional:
                raise InvalidArgumentError(f"input '{port.name}' is missing")

        def run_and_report() -> None:
            try:
                results, message = self.run(names, inputs, run_options), ""
            except Exception as error:  # nobody else is there to catch it
                results, message = [], str(error) or repr(error)
            callback(results, user_data, message)

        self._workers.submit(run_and_report)

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        results = self._run_tensors(input_dict_ort_values, output_names, {}, run_options)
        return [to_ort_value(name, results[name]) for name in output_names or results]

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        outputs = iobinding._outputs
        if not outputs:
            raise InvalidArgumentError("no output is bound")
        # A tensor on another runtime's device is filled through the host.
        targets = {name: target for name, target in outputs.items() if isinstance(target, Tensor)}
        direct = {n: t for n, t in targets.items() if t._runtime in (None, self._model._runtime)}
        iobinding._results = {}
        results = self._run_tensors(iobinding._inputs, list(outputs), direct, run_options)
        for name, result in results.items():
            if name in targets and name not in direct:
                targets[name].write(result)
                results[name] = targets[name]
            elif outputs[name] == "cpu" and isinstance(result, Tensor) and result.backend:
                results[name] = Tensor(result.numpy())
        iobinding._results = {name: to_ort_value(name, result) for name, result in results.items()}

    def get_inputs(self) -> list[NodeArg]:
        return [node_arg(port, self._unnamed_sizes) for port in self._inputs]

    def get_outputs(self) -> list[NodeArg]:
        return [node_arg(port, self._unnamed_sizes) for port in self._outputs]

    def get_overridable_initializers(self) -> list[NodeArg]:
        """To Tenon, every initializer is a constant."""
        return []

    def get_modelmeta(self) -> ModelMetadata:
        return model_metadata(self._model.metadata)

    def get_providers(self) -> list[str]:
        return provider_names(self._backends)

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        """For each provider in use, those of its options that this session has set."""
        options: dict[str, dict[str, str]] = {name: {} for name in self.get_providers()}
        for key, value in self._config.items():
            backend, _, option = key.partition(".")
            if backend in self._backends:
                options[provider_names([backend])[0]][option] = value
        return options

    def set_providers(
        self,
        providers: Providers | None = None,
        provider_options: Sequence[ProviderOptions] | None = None,
    ) -> None:
        """Loads the model again."""
        self._load(providers, provider_options)

    def get_session_options(self) -> SessionOptions:
        return copy.deepcopy(self._options)

    def disable_fallback(self) -> None:
        """Has no effect: Tenon never repeats a failed run with other providers."""

    def enable_fallback(self) -> None:
        """Has no effect either."""

    def end_profiling(self) -> str:
        """The name of the profile's file, which is empty, since Tenon writes none."""
        return ""

    # Unlike __reduce__, these keep a subclass and its attributes, and let it override them.
    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("_model", "_workers")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._workers = Workers()
        self._load(self._providers, None)

    def _load(self, providers: Providers | None, options: Sequence[ProviderOptions] | None) -> None:
        config = self._options._config()
        requested = pair_with_options(providers or [], options)
        backends: list[str] = []
        if requested:
            backends, settings = choose_backends(requested, shared_runtime(config), stacklevel=3)
            config |= settings | {"runtime.backends": ",".join(backends)}
        stamps = _stamps_of(self._source)
        model = _load_with_known_sizes(self._source, config)
        runtime = shared_runtime(config)
        started = [name for name in backends if runtime.why_unavailable(name) is None]
        self._backends = started or sorted({node.backend for node in model.placement()} - {"cpu"})
        self._model = model
        self._stamps = stamps
        self._config = config
        self._providers = requested
        self._inputs = model.inputs
        self._outputs = model.outputs
        self._unnamed_sizes = {
            f"{port.name}:{axis}" for port in model.inputs for axis in range(len(port.shape or ()))
        }

    def _run_tensors(
        self,
        inputs: Inputs,
        outputs: Sequence[str] | None,
        into: Mapping[str, Tensor],
        options: RunOptions | None,
    ) -> dict[str, Any]:
        return self._attempt(
            options, lambda model, session: model._run_tensors_in(session, inputs, outputs, into)
        )

    def _is_about_dim_names(self, error: InvalidArgumentError) -> bool:
        return str(error).endswith(f"set {_DIM_NAMES} = false)") and _DIM_NAMES not in self._config

    def _attempt(
        self, options: RunOptions | None, run: Callable[[Model, _native.Session], Result]
    ) -> Result:
        """ONNX Runtime lets sizes of the same name differ, and some files count on that.

        Tenon compiles better code if they are equal, so it assumes so until a run shows otherwise.
        """
        model, options = self._model, options or RunOptions()
        try:
            with model._session() as session, options._watching(session):
                return run(model, session)
        except InvalidArgumentError as error:
            if not self._is_about_dim_names(error):
                raise
        finally:
            if options._shrinks_memory():
                model.trim()
        if self._model is model:  # or another thread has been here
            self._model = self._load_without_dim_names()
        return self._attempt(options, run)

    def _load_without_dim_names(self) -> Model:
        """A session must not turn into another model between two runs."""
        if not self._stamps.items() <= _stamps_of(self._source).items():
            raise InvalidModelError(
                f"input sizes of the same name differ, so {self._source!r} must be loaded again, "
                "but it has changed or gone; make a new session, with the entry "
                f"tenon.{_DIM_NAMES} = false"
            )
        return _load_with_known_sizes(self._source, self._config | {_DIM_NAMES: "false"})


def _stamps_of(source: str | bytes) -> dict[Path, tuple[int, int]]:
    """The size and time of a model's file, or of each file in its folder."""
    if isinstance(source, bytes) or "://" in source:
        return {}
    path = Path(source)
    try:
        files = filter(Path.is_file, path.iterdir() if path.is_dir() else [path])
        states = {file: file.stat() for file in files}
    except OSError:  # the load says why
        return {}
    return {file: (state.st_size, state.st_mtime_ns) for file, state in states.items()}


def _load_with_known_sizes(source: str | bytes, config: Mapping[str, str]) -> Model:
    """ONNX Runtime ignores the override of a size that the model does not name."""
    try:
        return load(source, config)
    except InvalidArgumentError as error:
        for key in config:
            section, _, name = key.partition(".")
            if section in ("dims", "hints") and f"has no placeholder '{name}'" in str(error):
                logger.warning("%s is ignored: %s", key, str(error))
                return _load_with_known_sizes(source, {k: config[k] for k in config if k != key})
        raise
