"""Operators of older opsets keep their meaning."""

import numpy as np
import onnx
import pytest

from support.onnx_models import onnxruntime_outputs
from support.text_models import random_inputs, text_model

IMAGE = "float[n, 4, 5, 6] x"
SIZES = {"n": 2}
RESIZE_11 = """
  none = Constant<value = float[0] {}>()
  sizes = Constant<value = int64[4] {2, 4, 3, 9}>()
  y = Resize<coordinate_transformation_mode = "tf_half_pixel_for_nn", nearest_mode = "floor">(
    x, none, none, sizes)"""
ROI_ALIGN = """
  boxes = Constant<value = float[1, 4] {0.5, 1, 4, 3.5}>()
  images = Constant<value = int64[1] {1}>()
  y = RoiAlign<output_height = 2, output_width = 2, sampling_ratio = 2>(x, boxes, images)"""
SCAN_8 = """
  y, z = Scan<num_scan_inputs = 1, directions = [1], body = step (float[3] sum, float[3] item)
      => (float[3] next, float[3] seen) { next = Add(sum, item) seen = Mul(next, item) }>"""

# (opset, inputs, nodes[, outputs]); ONNX Runtime says what they give.
OLD_FORMS = {
    "Clip": (10, IMAGE, "y = Clip<min = -0.5>(x)"),
    "Pad": (10, IMAGE, "y = Pad<pads = [0, 0, 1, 0, 0, 1, 0, 2], value = 1.5>(x)"),
    "Slice": (9, IMAGE, "y = Slice<starts = [1, -3], ends = [3, 99], axes = [1, 3]>(x)"),
    "Split": (11, IMAGE, "y, z = Split<axis = 2, split = [2, 3]>(x)", "y, z"),
    "Split evenly": (13, IMAGE, "y, z = Split<axis = -1>(x)", "y, z"),
    "Squeeze": (11, IMAGE, "u = Unsqueeze<axes = [0, 3]>(x) y = Squeeze<axes = [3]>(u)"),
    "ReduceSum": (11, IMAGE, "y = ReduceSum<axes = [1, -1], keepdims = 0>(x)"),
    "ReduceMax of all": (17, IMAGE, "y = ReduceMax(x)"),
    "ReduceL2": (13, IMAGE, "y = ReduceL2<axes = [2]>(x)"),
    "TopK": (9, IMAGE, "y, z = TopK<k = 2, axis = 2>(x)", "y, z"),
    "Softmax": (11, IMAGE, "y = Softmax(x)"),
    "LogSoftmax": (11, IMAGE, "y = LogSoftmax<axis = -2>(x)"),
    "Hardmax": (11, IMAGE, "y = Hardmax<axis = 0>(x)"),
    "Dropout": (10, IMAGE, "y = Dropout<ratio = 0.3>(x)"),
    "Upsample": (7, IMAGE, "y = Upsample<scales = [1.0, 1.0, 2.0, 1.5]>(x)"),
    "Upsample, linear": (
        9,
        IMAGE,
        's = Constant<value = float[4] {1, 1, 2, 2.5}>() y = Upsample<mode = "linear">(x, s)',
    ),
    "Resize, both ways": (
        10,
        IMAGE,
        "s = Constant<value = float[4] {1, 1, 0.6, 1.7}>() y = Resize(x, s)",
    ),
    "Resize with empty inputs": (11, IMAGE, RESIZE_11),
    "RoiAlign": (10, IMAGE, ROI_ALIGN),
    "GridSample": (
        16,
        IMAGE + ", float[n, 3, 3, 2] grid",
        'y = GridSample<mode = "bicubic">(x, grid)',
    ),
    "DFT": (17, "float[n, 4, 5, 1] x", "y = DFT(x)"),
    "Scatter": (
        9,
        "float[3, 3] x, int64[1, 3] i, float[1, 3] u",
        "y = Scatter<axis = 0>(x, i, u)",
    ),
    "BatchNormalization of each element": (
        7,
        "float[n, 3, 2] x, float[3, 2] S, float[3, 2] B, float[3, 2] M, float[3, 2] Var",
        "y = BatchNormalization<spatial = 0>(x, S, B, M, Var)",
    ),
    "Scan": (8, "float[n, 3] s, float[n, 4, 3] x", SCAN_8 + '("", s, x)', "y, z"),
    "Scan with lengths": (
        8,
        "float[n, 3] s, float[n, 4, 3] x",
        f"lengths = Constant<value = int64[2] {{4, 2}}>() {SCAN_8}(lengths, s, x)",
        "y, z",
    ),
}


@pytest.mark.parametrize("name", OLD_FORMS)
def test_old_forms_agree_with_onnxruntime(run, name):
    opset, *text = OLD_FORMS[name]
    model = text_model(*text, opset=opset)
    inputs = random_inputs(model, SIZES, np.random.default_rng(0))
    results = run(model, **inputs)
    for output, expected in onnxruntime_outputs(model, inputs).items():
        np.testing.assert_allclose(results[output], expected, rtol=1e-5, atol=1e-5, strict=True)


def group_norm(x, scale, bias):
    groups = x.reshape(len(x), 2, -1)
    normal = (groups - groups.mean(-1, keepdims=True)) / np.sqrt(
        groups.var(-1, keepdims=True) + 1e-5
    )
    return (normal * scale[:, None] + bias[:, None]).reshape(x.shape)


ONE_HOT = """
  indices = Constant<value = int64[2] {-1, 1}>()
  depth = Constant<value = int64 {2}>()
  y = OneHot(indices, depth, x)"""

# Forms that ONNX Runtime lacks or reads otherwise, with what the specification says they give.
SPECIFIED_FORMS = {
    "broadcast along an axis": (
        6,
        IMAGE + ", float[4, 5] b",
        "y = Sub<broadcast = 1, axis = 1>(x, b)",
        lambda x, b: x - b[:, :, None],
    ),
    "broadcast at the end": (
        6,
        IMAGE + ", float[6] b",
        "y = Mul<broadcast = 1>(x, b)",
        np.multiply,
    ),
    "PRelu by channel": (
        6,
        IMAGE + ", float[4] s",
        "y = PRelu(x, s)",
        lambda x, s: np.where(x < 0, x * s[:, None, None], x),
    ),
    "consumed_inputs": (1, IMAGE, "y = Abs<consumed_inputs = [0]>(x)", np.abs),
    "Reshape": (1, IMAGE, "y = Reshape<shape = [0, -1]>(x)", lambda x: x.reshape(2, -1)),
    "Concat": (1, IMAGE, "y = Concat(x, x)", lambda x: np.concatenate([x, x], 1)),
    "Cast": (1, IMAGE, 'y = Cast<to = "DOUBLE">(x)', np.float64),
    "Clip of doubles": (6, "double[9] x", "y = Clip<max = 0.5>(x)", lambda x: np.minimum(x, 0.5)),
    "Dropout's mask": (7, IMAGE, "z, y = Dropout(x)", np.ones_like),
    "Upsample": (
        1,
        IMAGE,
        "y = Upsample<height_scale = 2.0, width_scale = 1.0>(x)",
        lambda x: x.repeat(2, axis=2),
    ),
    "OneHot of a negative index": (9, "float[2] x", ONE_HOT, lambda x: x[[[0, 0], [0, 1]],]),
    "GroupNormalization": (
        18,
        IMAGE + ", float[2] s, float[2] b",
        "y = GroupNormalization<num_groups = 2>(x, s, b)",
        group_norm,
    ),
    "an opset from the future": (99, IMAGE, "y = Abs(x)", np.abs),
}


@pytest.mark.parametrize("name", SPECIFIED_FORMS)
def test_old_forms_follow_the_specification(run, name):
    opset, declared, nodes, formula = SPECIFIED_FORMS[name]
    model = text_model(declared, nodes, opset=opset)
    inputs = random_inputs(model, SIZES, np.random.default_rng(0))
    expected = formula(*inputs.values())
    np.testing.assert_allclose(
        run(model, **inputs)["y"], expected, rtol=1e-5, atol=1e-5, strict=True
    )


def test_old_forms_need_no_rank_at_load(run):
    model = text_model(
        "float[] x, float[] b", "s = Add<broadcast = 1, axis = 0>(x, b) y = Softmax(s)", opset=6
    )
    x, b = np.zeros((2, 3, 4), np.float32), np.array([1, 2], np.float32)
    np.testing.assert_allclose(run(model, x=x, b=b)["y"], np.full(x.shape, 1 / 12), rtol=1e-6)


def test_the_standard_domain_may_be_spelt_out(run):
    model = text_model("float[1, 2] x", "y = Unsqueeze<axes = [0]>(x)", opset=11)
    model.opset_import[0].CopyFrom(onnx.helper.make_opsetid("ai.onnx", 11))
    model.graph.node[0].domain = "ai.onnx"
    assert run(model, x=np.ones((1, 2), np.float32))["y"].shape == (1, 1, 2)
