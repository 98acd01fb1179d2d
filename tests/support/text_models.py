"""Models in ONNX's text form, with random weights and inputs."""

import numpy as np
import onnx

from support.onnx_models import parse_model


def random_array(declaration, sizes, rng):
    """Elements for a declared input; `sizes` gives its placeholders their values."""
    declared = declaration.type.tensor_type
    dims = [sizes[dim.dim_param] if dim.dim_param else dim.dim_value for dim in declared.shape.dim]
    dtype = onnx.helper.tensor_dtype_to_np_dtype(declared.elem_type)
    if dtype == np.bool_:
        return np.asarray(rng.random(dims) < 0.6)
    if np.issubdtype(dtype, np.integer):
        return np.asarray(rng.integers(0, 3, dims), dtype)
    return np.asarray(rng.standard_normal(dims), dtype)


def random_inputs(model, sizes, rng):
    return {value.name: random_array(value, sizes, rng) for value in model.graph.input}


def text_model(inputs, body, outputs="y", opset=23):
    """Inputs whose names start with a capital become weights; with `Var`, positive ones."""
    declared = ", ".join(f"float[] {name}" for name in outputs.split(", "))
    model = parse_model(f"g ({inputs}) => ({declared}) {{ {body} }}", opset)
    rng = np.random.default_rng(0)
    for value in [value for value in model.graph.input if value.name[0].isupper()]:
        array = random_array(value, {}, rng)
        array = np.abs(array) if value.name.startswith("Var") else array
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, value.name))
        model.graph.input.remove(value)
    for value in model.graph.output:
        value.ClearField("type")
    return model
