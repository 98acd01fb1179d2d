"""Builds small ONNX models, and test directories that `tenon check` can run."""

import numpy as np
import onnx

from testdir import MODEL_FILE, DataSet, write_data_set

DEFAULT_OPSET = 21
IR_VERSION = 10


def tensor(name, shape=None, dtype=np.float32):
    """Declares an input or output. Sizes may be names; no shape means an unknown rank."""
    element_type = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return onnx.helper.make_tensor_value_info(name, element_type, shape)


def make_model(nodes, inputs, outputs, weights=None, opset=DEFAULT_OPSET, domains=None):
    """`inputs` and `outputs` are lists of `tensor(...)`; `weights` maps names to arrays."""
    initializers = [
        onnx.numpy_helper.from_array(np.asarray(array), name)
        for name, array in (weights or {}).items()
    ]
    graph = onnx.helper.make_graph(nodes, "test", inputs, outputs, initializers)
    opsets = [onnx.helper.make_opsetid(*pair) for pair in ({"": opset} | (domains or {})).items()]
    return onnx.helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)


def parse_model(text, opset=DEFAULT_OPSET):
    """Reads a graph in ONNX's text form: `g (float[n] x) => (float[n] y) { y = Relu(x) }`."""
    header = f'<ir_version: {IR_VERSION}, opset_import: ["": {opset}, "com.microsoft": 1]>'
    return onnx.parser.parse_model(header + text)


def onnxruntime_outputs(model, inputs):
    """ONNX Runtime's outputs by name, with its graph optimisations off."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3  # errors only
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    names = [output.name for output in model.graph.output]
    return dict(zip(names, session.run(names, inputs), strict=True))


def write_test_dir(folder, model, calls=(), expected=None):
    """Writes the model and one data set for each dictionary of inputs in `calls`.

    `expected` has a dictionary of outputs for each call; by default they are ONNX Runtime's.
    Returns the folder.
    """
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(model, folder / MODEL_FILE)
    if expected is None:
        expected = [onnxruntime_outputs(model, inputs) for inputs in calls]
    for index, (inputs, outputs) in enumerate(zip(calls, expected, strict=True)):
        data = DataSet(_in_order(inputs, model.graph.input), _in_order(outputs, model.graph.output))
        write_data_set(folder, index, data)
    return folder


def _in_order(arrays, declarations):
    return {value.name: arrays[value.name] for value in declarations if value.name in arrays}
