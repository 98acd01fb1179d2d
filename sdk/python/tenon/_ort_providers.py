"""From ONNX Runtime's execution providers to Tenon's backends, and back."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from tenon._reports import InvalidArgumentError
from tenon._runtime import Runtime, shared_runtime

ProviderOptions = Mapping[str, Any]
Providers = Sequence[str | tuple[str, ProviderOptions]]

_SUFFIX = "ExecutionProvider"
_SPELLINGS = {"cpu": "CPU", "opengl": "OpenGL", "webnn": "WebNN"}
_GPU_BACKENDS = ("vulkan", "metal", "opengl")
_FOREIGN_GPUS = ("cuda", "tensorrt", "nvtensorrtrtx", "rocm", "migraphx", "dml", "coreml", "webgpu")


def get_available_providers() -> list[str]:
    """The backends that a session uses by default, best first."""
    return provider_names(shared_runtime().default_order())


def get_all_providers() -> list[str]:
    """Every backend that was found, available or not."""
    return provider_names(shared_runtime().backends())


def preload_dlls(*libraries: object, **named: object) -> None:
    """Has no effect: each backend opens its own driver."""


def get_device() -> str:
    return "GPU" if best_gpu(shared_runtime()) else "CPU"


def provider_names(backends: Sequence[str]) -> list[str]:
    """As in ONNX Runtime, the CPU is always there. It stands for the core's own kernels too."""
    shown = dict.fromkeys(b for b in [*backends, "cpu"] if b not in ("host", "reference"))
    return [_SPELLINGS.get(backend, backend.capitalize()) + _SUFFIX for backend in shown]


def best_gpu(runtime: Runtime) -> str | None:
    """A software device, which comes after the CPU in the default order, does not count."""
    for backend in runtime.default_order():
        if backend in ("cpu", "reference"):
            break
        if backend in _GPU_BACKENDS:
            return backend
    return None


def stand_in_for(name: str, runtime: Runtime, stacklevel: int) -> str:
    """The backend that does the work of another runtime's GPU provider or device."""
    gpu = best_gpu(runtime)
    choice = f"its {gpu} backend" if gpu else "the CPU, as it finds no GPU"
    warnings.warn(f"Tenon has no {name}, and uses {choice}", stacklevel=stacklevel + 1)
    return gpu or "cpu"


def is_foreign_gpu(name: str) -> bool:
    return name.lower() in _FOREIGN_GPUS


def pair_with_options(
    providers: Providers, options: Sequence[ProviderOptions] | None
) -> list[tuple[str, dict[str, Any]]]:
    if isinstance(providers, str):
        raise InvalidArgumentError("'providers' must be a list, not one string")
    if options and len(options) != len(providers):
        raise InvalidArgumentError("'providers' and 'provider_options' differ in length")
    pairs = []
    for provider, extra in zip(providers, options or [{}] * len(providers), strict=True):
        match provider:
            case str():
                pairs.append((provider, dict(extra)))
            case (str(name), Mapping() as own):
                pairs.append((name, {**own, **extra}))
            case _:
                raise InvalidArgumentError(f"{provider!r} is neither a name nor (name, options)")
    return pairs


def choose_backends(
    providers: Sequence[tuple[str, ProviderOptions]], runtime: Runtime, stacklevel: int
) -> tuple[list[str], dict[str, str]]:
    """The backends to try, best first, and their configuration."""
    backends: list[str] = []
    config = {}
    for name, options in providers:
        backend = name.removesuffix(_SUFFIX).lower()
        if is_foreign_gpu(backend):
            backend = stand_in_for(name, runtime, stacklevel + 1)
            if backend != "cpu" and int(options.get("device_id", 0)) != 0:
                config[f"{backend}.device"] = str(options["device_id"])
        elif backend not in runtime.backends():
            warnings.warn(f"Tenon has no {name}, and leaves it out", stacklevel=stacklevel + 1)
            continue
        elif name != "CPUExecutionProvider":  # whose options are ONNX Runtime's own
            config |= {f"{backend}.{key}": str(value) for key, value in options.items()}
        backends.append(backend)
    return list(dict.fromkeys([*backends, "cpu"])), config
