"""Each runtime behind one signature: open a model, then call it with named arrays.

Imports are local so that a process holds only the runtime it uses: OpenVINO brings its own TBB.
"""

from collections.abc import Callable
from pathlib import Path

import tenon_ctypes
from testdir import Tensors

Runner = Callable[[Tensors], Tensors]


def tenon_session(
    model: Path, threads: int, settings: tenon_ctypes.Settings | None = None
) -> tenon_ctypes.Session:
    """A session on the cpu backend, which leaves what it declines to `reference`."""
    chosen = {"runtime.backends": "cpu", "cpu.threads": threads, **(settings or {})}
    return tenon_ctypes.Session(tenon_ctypes.Model(model, chosen))


def open_onnxruntime(model: Path, threads: int = 0) -> Runner:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3  # errors only
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda inputs: dict(zip(names, session.run(names, inputs), strict=True))


def open_openvino(
    model: Path, threads: int, only_call: Tensors | None, precision: str = "f32"
) -> Runner:
    """OpenVINO is up to a tenth faster with fixed shapes, so it gets them where it can."""
    import openvino

    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "NUM_STREAMS": 1,
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": precision,  # it would choose bf16 wherever it can
    }
    core = openvino.Core()
    graph = core.read_model(model)
    if only_call:
        graph.reshape({name: list(array.shape) for name, array in only_call.items()})
    request = core.compile_model(graph, "CPU", settings).create_infer_request()

    def run(inputs: Tensors) -> Tensors:
        outputs = request.infer(inputs, share_inputs=True)
        return {name: array for port, array in outputs.items() for name in port.names}

    return run


ENGINES: dict[str, Callable[[Path, int, Tensors | None], Runner]] = {
    "tenon": lambda model, threads, _: tenon_session(model, threads),
    "onnxruntime": lambda model, threads, _: open_onnxruntime(model, threads),
    "openvino": open_openvino,
}

BF16_ENGINES: dict[str, Callable[[Path, int, Tensors | None], Runner]] = {
    "tenon": lambda model, threads, _: tenon_session(model, threads, {"cpu.precision": "bf16"}),
    "openvino": lambda model, threads, call: open_openvino(model, threads, call, "bf16"),
}
