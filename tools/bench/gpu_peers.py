"""Races the vulkan backend against the other Vulkan runtimes: ncnn, and ONNX Runtime's WebGPU.

    pip install ncnn pnnx onnxruntime-webgpu   # the last in place of onnxruntime
    python tools/bench/gpu_peers.py [--models resnet50 ...] [--precision fp16]

All go from NumPy arrays to NumPy arrays, and take turns. Each race has its own process, since a
peer may crash on a model that it cannot run. ncnn has no batches.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx
import torch

import suite
import tenon_ctypes
from gpu import MODELS, SETTINGS, Call, median_milliseconds
from make_models import make
from new_process import worker_process
from testdir import FP32_TOLERANCE, MODEL_FILE, Array, Tensors, read_data_sets, relative_l2

# Only to tell rounding from a wrong answer: the errors are printed.
FP16_TOLERANCE = 0.2


def convert_for_ncnn(name: str, inputs: Tensors, folder: Path) -> None:
    """Through TorchScript, which is the way that ncnn's makers recommend."""
    import pnnx

    torch.manual_seed(0)
    module = suite.FirstOutput(suite.ARCHITECTURES[name]().model).eval()
    traced = torch.jit.trace(
        module, tuple(map(torch.from_numpy, inputs.values())), check_trace=False
    )
    traced.save(folder / "model.pt")
    shapes = ",".join(
        f"[{','.join(map(str, array.shape))}]{'i64' if array.dtype == np.int64 else ''}"
        for array in inputs.values()
    )
    command = [pnnx.EXEC_PATH, "model.pt", f"inputshape={shapes}", "fp16=0"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def open_ncnn(name: str, inputs: Tensors, half: bool) -> Call:
    import ncnn

    net = ncnn.Net()
    net.opt.use_vulkan_compute = True
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = half
    with tempfile.TemporaryDirectory() as folder:
        convert_for_ncnn(name, inputs, Path(folder))
        stem = f"{folder}/model.ncnn"
        if net.load_param(f"{stem}.param") or net.load_model(f"{stem}.bin"):
            raise RuntimeError("ncnn cannot load what its converter wrote")
    if not net.opt.use_vulkan_compute:
        raise RuntimeError("ncnn found no Vulkan device")
    arrays = [a[0].astype(np.int32) if a.dtype == np.int64 else a[0] for a in inputs.values()]

    def call() -> Array:
        with net.create_extractor() as extractor:
            for index, array in enumerate(arrays):
                extractor.input(f"in{index}", ncnn.Mat(array))
            return np.array(extractor.extract("out0")[1])[None]

    return call


def open_webgpu(name: str, inputs: Tensors, half: bool) -> Call:
    import onnxruntime
    from onnxruntime.transformers.float16 import convert_float_to_float16

    model = onnx.load(make("suite", name) / MODEL_FILE)
    if half:
        model = convert_float_to_float16(model, keep_io_types=True)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3  # errors only
    for port in model.graph.input:  # it is faster with fixed shapes
        axes = port.type.tensor_type.shape.dim
        for axis, size in zip(axes, inputs[port.name].shape, strict=True):
            if axis.dim_param:
                options.add_free_dimension_override_by_name(axis.dim_param, size)
    provider = "WebGpuExecutionProvider"
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=[provider])
    if provider not in session.get_providers():
        raise RuntimeError("the WebGPU provider did not start")
    return lambda: session.run(["y"], inputs)[0]


PEERS = {"ncnn": (open_ncnn, [1]), "onnxruntime-webgpu": (open_webgpu, [1, 32])}


def race(peer: str, name: str, batch: int, precision: str) -> str:
    torch.set_grad_enabled(False)
    if torch.cuda.is_available():
        torch.zeros(1).cuda()  # a CUDA context keeps the clocks up, as it does in gpu.py
    folder = make("suite", name)
    data = read_data_sets(folder)[0]
    inputs = {key: np.repeat(array, batch, 0) for key, array in data.inputs.items()}
    expected = np.repeat(data.outputs["y"], batch, 0)
    settings = SETTINGS | {"vulkan.precision": precision}
    session = tenon_ctypes.Session(tenon_ctypes.Model(folder / MODEL_FILE, settings))
    half = precision == "fp16"
    calls = [lambda: session.run(inputs)["y"], PEERS[peer][0](name, inputs, half)]

    errors = [relative_l2(call(), expected) for call in calls]
    cells = " | ".join(f"{error:.0e}" for error in errors)
    if not all(error <= (FP16_TOLERANCE if half else FP32_TOLERANCE) for error in errors):
        return f"| | a wrong result | {cells}"
    ours, theirs = median_milliseconds(calls, rounds=2)
    return f"{ours:.2f} | {theirs:.2f} | {theirs / ours:.2f}x | {cells}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--models", nargs="+", default=MODELS, choices=MODELS)
    parser.add_argument("--peers", nargs="+", default=list(PEERS), choices=PEERS)
    parser.add_argument("--precision", default="fp32", choices=["fp32", "fp16"])
    options = parser.parse_args()

    print("| peer | model | batch | Tenon, ms | peer | speed | Tenon's error | peer's |")
    print("|---" * 8 + "|")
    for peer in options.peers:
        for name in options.models:
            for batch in PEERS[peer][1]:
                with worker_process() as child:
                    outcome = child.submit(race, peer, name, batch, options.precision)
                    error = outcome.exception()
                cells = f"| | did not run: {error!r:.200} | |" if error else outcome.result()
                print(f"| {peer} | {name} | {batch} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
