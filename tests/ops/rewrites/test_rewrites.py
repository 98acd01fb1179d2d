"""Each rewrite fires where it should and nowhere else, and leaves the results as they were."""

import math
from collections import Counter

import numpy as np
import onnx
import pytest

from ops.rewrites import sketch as s
from support.onnx_models import parse_model
from tenon_ctypes import Model, Session, TenonError

SHAPES = [{"n": 2, "t": 5, "p": 3}, {"n": 1, "t": 1, "p": 0}, {"n": 3, "t": 7, "p": 4}]
TOLERANCE = 1e-5
SWAP = [0, 1, 3, 2]


def operators_after_rewriting(runtime, model):
    found = s.compare_with_untouched(model, runtime, SHAPES, np.random.default_rng(1), TOLERANCE)
    return Counter(op for op in found if op != "tenon::Dims")


def rewritten(runtime, build, shape, visible=None):
    """`visible` names an operator whose last node's result is made an output too."""
    g = s.Sketch()
    outputs = [build(g, g.input(*shape))]
    return operators_after_rewriting(
        runtime, g.model(outputs + ([g.last(visible)] if visible else []))
    )


def cases(table):
    return pytest.mark.parametrize(("build", "expected"), table.values(), ids=table)


def transposed(g, x, *orders):
    for order in orders:
        x = g.Transpose(x, perm=order)
    return x


def swap_through_rank_3(g, x):
    rows = transposed(g, g.Reshape(x, [-1, 4, 6]), [0, 2, 1])
    return transposed(g, g.Reshape(rows, g.join(g.size(x, 0), g.size(x, 1), 6, 4)), SWAP)


def flattened_softmax(axis):
    return lambda g, x: g.Reshape(g.Softmax(g.Flatten(x, axis=axis)), g.Shape(x))


def random_twice(g, x):
    same = g.Equal(g.RandomUniformLike(x), g.RandomUniformLike(x))
    return g.ReduceMin(g.Cast(same, to=onnx.TensorProto.FLOAT), keepdims=0)


CLEAN_UP = {
    "identity": (lambda g, x: g.Identity(x), ""),
    "dropout": (lambda g, x: g.Dropout(x, 0.5), ""),
    "cast to the same type": (lambda g, x: g.CastLike(g.Cast(x, to=1), x), ""),
    "cast like another type": (lambda g, x: g.CastLike(x, g.ArgMax(x)), "Cast"),
    "same shape": (lambda g, x: g.Expand(g.Reshape(x, g.Shape(x)), [4, 1]), ""),
    "expansion": (lambda g, x: g.Expand(x, [2, 1, 1, 1, 1]), "Expand"),
    "whole slice": (lambda g, x: g.Slice(x, [0], [2**63 - 1], [1]), ""),
    "reversal": (lambda g, x: g.Slice(x, [-1], [-(2**63)], [3], [-1]), "Slice"),
    "no padding": (lambda g, x: g.Pad(x, [0] * 8), ""),
    "shift by padding": (lambda g, x: g.Pad(x, [0, 0, 0, 1, 0, 0, 0, -1]), "Pad"),
    "empty part": (lambda g, x: g.Concat(x, g.Slice(x, [0], [0], [3]), axis=-1), ""),
    "times one": (lambda g, x: g.Div(g.Mul(np.ones(6, np.float32), x), 1.0), ""),
    "ones that broadcast": (lambda g, x: g.Mul(x, np.ones([1] * 5, np.float32)), "Mul"),
    "one over": (lambda g, x: g.Div(1.0, g.Exp(x)), "Exp Div"),
    "exact zeros": (lambda g, x: g.Sub(g.Add(x, -0.0), 0.0), ""),
    "a zero that changes signs": (lambda g, x: g.Add(x, 0.0), "Add"),
    "reshapes": (lambda g, x: g.Unsqueeze(g.Reshape(g.Flatten(x), [0, -1, 8]), [1]), "Reshape"),
    "reshapes that cancel": (lambda g, x: g.Squeeze(g.Unsqueeze(x, [2]), [2]), ""),
    "transposes": (lambda g, x: transposed(g, x, [1, 0, 2, 3], SWAP), "Transpose"),
    "transposes that cancel": (lambda g, x: transposed(g, x, [1, 2, 0, 3], [2, 0, 1, 3]), ""),
    "transposes across reshapes": (swap_through_rank_3, ""),
    "transposes of other factors": (
        lambda g, x: transposed(g, g.Reshape(transposed(g, x, SWAP), [0, 0, 4, 6]), SWAP),
        "Transpose Reshape Transpose",
    ),
    "equal nodes": (lambda g, x: g.Sub(g.Mul(x, 2.0), g.Mul(x, 2.0)), "Mul Sub"),
    "other constants": (lambda g, x: g.Sub(g.Mul(x, 2.0), g.Mul(x, 3.0)), "Mul Mul Sub"),
    "other attributes": (
        lambda g, x: g.Sub(g.Softmax(x, axis=2), g.Softmax(x, axis=3)),
        "Softmax Softmax Sub",
    ),
    "random nodes": (random_twice, "RandomUniformLike RandomUniformLike Equal Cast ReduceMin"),
    "flattening to the last axis": (flattened_softmax(3), "Softmax"),
    "flattening of two axes": (flattened_softmax(2), "Flatten Softmax Reshape"),
    "sizes of an intermediate": (
        lambda g, x: g.Mul(g.size(g.Concat(x, g.Exp(x), axis=1), 1), g.size(x, 0)),
        "",
    ),
    "sizes that depend on data": (lambda g, x: g.size(g.NonZero(g.Relu(x)), 1), "Relu NonZero"),
}


@cases(CLEAN_UP)
def test_clean_up(runtime, build, expected):
    assert rewritten(runtime, build, ["n", "t", 4, 6]) == Counter(expected.split())


def conv(g, x, **attributes):
    return g.Conv(x, g.weight(6, 2, 3, 3), group=2, **attributes)


def padded_conv(pads, *value, **attributes):
    return lambda g, x: conv(g, g.Pad(x, pads, *value, **attributes), pads=[1, 0, 0, 1])


def gemm(g, x, transposes):
    weights = g.weight(5, 120) if transposes else g.weight(120, 5)
    return g.Gemm(g.Flatten(x), weights, g.weight(1), alpha=0.5, beta=2.0, transB=transposes)


WEIGHTS = {
    "batch norm": (lambda g, x: s.batch_norm(g, conv(g, x), 6), "Conv"),
    "batch norm, transposed": (
        lambda g, x: s.batch_norm(g, g.ConvTranspose(x, g.weight(4, 3, 2, 2), group=2), 6),
        "ConvTranspose",
    ),
    "batch norm, Gemm": (lambda g, x: s.batch_norm(g, gemm(g, x, 0), 5), "Flatten Gemm"),
    "scale, transposed Gemm": (lambda g, x: g.Mul(gemm(g, x, 1), g.weight(5)), "Flatten Gemm"),
    "arithmetic on channels": (
        lambda g, x: g.Div(g.Sub(g.Mul(g.weight(6, 1, 1), conv(g, x)), g.weight(1, 6, 1, 1)), 3.0),
        "Conv",
    ),
    "scale along the width": (
        lambda g, x: g.Mul(conv(g, x, pads=[1] * 4), g.weight(6)),
        "Conv Mul",
    ),
    "subtraction from a constant": (lambda g, x: g.Sub(1.0, conv(g, x)), "Conv Sub"),
    "division by zero": (lambda g, x: g.Div(conv(g, x), 0.0), "Conv Div"),
    "weights that are an input": (
        lambda g, x: g.Mul(g.Conv(x, g.input(2, 4, 1, 1)), 2.0),
        "Conv Mul",
    ),
    "zero padding": (padded_conv([0, 0, 1, 2, 0, 0, 0, 1]), "Conv"),
    "zero padding of listed axes": (padded_conv([1, 2], 0.0, [-1]), "Conv"),
    "an empty list of axes": (padded_conv([0, 0, 1, 2, 0, 0, 0, 1], 0.0, []), "Conv"),
    "padding with ones": (padded_conv([0, 0, 1, 2, 0, 0, 0, 1], 1.0), "Pad Conv"),
    "reflection": (padded_conv([0, 0, 1, 2, 0, 0, 0, 1], mode="reflect"), "Pad Conv"),
    "cropping": (padded_conv([0, 0, -1, 0, 0, 0, 0, 0]), "Pad Conv"),
    "padding of the batch": (padded_conv([1, 0, 0, 0, 0, 0, 0, 0]), "Pad Conv"),
}


@cases(WEIGHTS)
def test_folding_into_weights(runtime, build, expected):
    assert rewritten(runtime, build, ["n", 4, 5, 6]) == Counter(expected.split())


def attention(**options):
    return lambda g, x: s.self_attention(g, x, 6, 2, 3, **options)


def masked(apply, *shape, dtype=np.float32, **options):
    def build(g, x):
        mask = g.input(*shape, dtype=dtype)
        return attention(mask=lambda scores: apply(g, scores, mask), **options)(g, x)

    return build


def added(g, scores, mask):
    return g.Add(mask, scores)


def filled(value):
    return lambda g, scores, mask: g.Where(mask, value, scores)


def cached_attention(g, x):
    query, key, value = (s.split_heads(g, s.linear(g, x, 6, 6), 3) for _ in range(3))
    key, value = (g.Concat(g.input("n", 2, "p", 3), new, axis=2) for new in (key, value))
    return s.attend(g, query, g.Transpose(key, perm=SWAP), value, scale="split")


def one_head(g, x):
    mask = g.input("n", "t", "t")
    return s.attend(g, x, g.Transpose(x, perm=[0, 2, 1]), x, mask=lambda y: g.Add(y, mask))


PROJECTIONS = "MatMul Add " * 3
FUSIONS = {
    "gelu": (s.gelu_erf, "Gelu"),
    "gelu, grouped otherwise": (s.gelu_erf_grouped, "Gelu"),
    "gelu by tanh": (s.gelu_tanh, "Gelu"),
    "gelu by tanh, factored": (s.gelu_tanh_factored, "Gelu"),
    "silu": (s.silu, "Swish"),
    "quick gelu": (s.quick_gelu, "Swish"),
    "hard swish": (s.hard_swish, "HardSwish"),
    "hard swish by clip": (s.hard_swish_clipped, "HardSwish"),
    "layer norm": (lambda g, x: s.layer_norm(g, x, 6), "LayerNormalization"),
    "layer norm without weights": (s.standardize, "LayerNormalization"),
    "rms norm": (lambda g, x: s.rms_norm(g, x, 6), "RMSNormalization"),
    "instance norm": (
        lambda g, x: s.standardize(g, g.Transpose(x, perm=[0, 2, 1])),
        "Transpose InstanceNormalization",
    ),
    "attention": (attention(), PROJECTIONS + "Attention"),
    "attention, scaled before": (attention(scale="before"), PROJECTIONS + "Attention"),
    "attention, scaled by shapes": (attention(scale="split"), PROJECTIONS + "Attention"),
    "attention, unscaled": (attention(scale=None), PROJECTIONS + "Attention"),
    "attention, added mask": (masked(added, "n", 1, 1, "t"), PROJECTIONS + "Attention"),
    "attention, mask of rows": (masked(added, "t", 1), PROJECTIONS + "Attention"),
    "attention, filled mask": (
        masked(filled(s.LOWEST), "t", "t", dtype=bool),
        PROJECTIONS + "Where Attention",
    ),
    "attention, guarded": (
        masked(filled(-math.inf), "n", 1, "t", 1, dtype=bool, guard=True),
        PROJECTIONS + "Where Attention IsNaN Where",
    ),
    "attention, one head": (one_head, "Unsqueeze Attention"),
    "attention, packed": (
        lambda g, x: s.packed_attention(g, x, 6, 2, 4),
        "MatMul Add Slice Slice Slice Attention",
    ),
    "attention, packed and split": (
        lambda g, x: s.packed_attention(g, x, 6, 2, 4, unbind=True),
        "MatMul Add Slice Slice Slice Attention",
    ),
    "attention, sequence first": (
        lambda g, x: s.sequence_first_attention(g, x, 2, 3),
        "MatMul Add Slice Slice Slice Attention MatMul Add",
    ),
    "attention with a cache": (
        cached_attention,
        PROJECTIONS + "Reshape Transpose " * 3 + "Concat Concat Attention",
    ),
}


@cases(FUSIONS)
def test_fusion(runtime, build, expected):
    assert rewritten(runtime, build, ["n", "t", 6]) == Counter(expected.split())


def shared_keys(g, x):
    return s.attend(g, x, g.input(1, 6, 4), g.input(1, 4, 6))


def one_key_for_all_values(g, x):
    return s.attend(g, x, g.input("n", 6, 1), x, mask=lambda scores: g.Add(scores, g.input("t")))


LOOKALIKES = {
    "gelu with another root": (lambda g, x: s.gelu_erf(g, x, 1.42), "Gelu"),
    "gelu with another cubic": (lambda g, x: s.gelu_tanh(g, x, 0.0448), "Gelu"),
    "gate of another tensor": (lambda g, x: g.Mul(x, g.Sigmoid(g.Exp(x))), "Swish"),
    "gate with an offset": (lambda g, x: g.Mul(x, g.Sigmoid(g.Add(x, 1.0))), "Swish"),
    "another slope": (lambda g, x: s.hard_swish(g, x, 0.2), "HardSwish"),
    "norm of a middle axis": (lambda g, x: s.standardize(g, x, [1]), "LayerNormalization"),
    "mean of other axes": (lambda g, x: s.standardize(g, x, mean_axes=[0]), "LayerNormalization"),
    "softmax over queries": (attention(axis=2), "Attention"),
    "mask that leaves scores": (masked(filled(-5.0), "t", "t", dtype=bool), "Attention"),
    "mask that adds an axis": (
        lambda g, x: s.attend(
            g, x, g.Transpose(x, perm=[0, 2, 1]), x, mask=lambda y: g.Add(y, g.weight(2, 1, 1, 1))
        ),
        "Attention",
    ),
    "mask that repeats a key": (one_key_for_all_values, "Attention"),
    "keys that broadcast": (shared_keys, "Attention"),
}


@cases(LOOKALIKES)
def test_lookalikes_are_not_fused(runtime, build, expected):
    assert expected not in rewritten(runtime, build, ["n", "t", 6])


@pytest.mark.parametrize(
    ("case", "visible", "fused"),
    [
        ("gelu", "Erf", "Gelu"),
        ("gelu", "Div", "Gelu"),
        ("silu", "Sigmoid", "Swish"),
        ("hard swish by clip", "Clip", "HardSwish"),
        ("layer norm", "Sub", "LayerNormalization"),
        ("layer norm", "Sqrt", "LayerNormalization"),
        ("attention", "Softmax", "Attention"),
        ("attention", "Div", "Attention"),
        ("attention, guarded", "Softmax", "Attention"),
    ],
)
def test_a_visible_intermediate_is_not_fused_away(runtime, case, visible, fused):
    found = rewritten(runtime, FUSIONS[case][0], ["n", "t", 6], visible)
    assert fused not in found
    assert visible in found


def test_a_visible_convolution_is_not_repeated_with_other_weights(runtime):
    found = rewritten(runtime, WEIGHTS["arithmetic on channels"][0], ["n", 4, 5, 6], "Conv")
    assert found == Counter(["Conv", "Mul", "Sub", "Div"])


BRANCHES = """
g (float[n, 3] x, bool flag) => (float[] y) {
  width = Shape<start = 1>(x)
  three = Constant<value_ints = [3]>()
  is_three = Equal(width, three)
  y = If(is_three) <
    then_branch = taken () => (float[] a) {
      e = Exp(x)
      a = If(flag) <
        then_branch = inner () => (float[] b) { s = Sigmoid(e) b = Mul(s, e) },
        else_branch = other () => (float[] c) { c = Sub(x, e) }>
    },
    else_branch = impossible () => (float[] d) { d = Reshape(x, three) }>
}"""


def test_a_known_branch_is_inlined_and_bodies_are_rewritten(runtime):
    found = operators_after_rewriting(runtime, parse_model(BRANCHES))
    assert found == Counter(["Exp", "If", "Swish", "Sub"])


def test_a_mask_that_is_too_short_is_still_an_error(runtime):
    g = s.Sketch()
    model = g.model([masked(added, "p")(g, g.input(1, "t", 6))])
    loaded = Model(model.SerializeToString(), {"runtime.backends": "cpu"}, runtime)
    assert "Attention" in [placed.op for placed in loaded.placement()]
    with pytest.raises(TenonError, match="broadcast"):
        Session(loaded).run({"x0": np.ones((1, 5, 6), np.float32), "x1": np.ones(3, np.float32)})


@pytest.mark.parametrize(("limit", "fused"), [(1, 1), (2, 2), (0, 3)])
def test_the_limit_stops_rewriting(runtime, limit, fused):
    g = s.Sketch()
    model = g.model([s.silu(g, s.silu(g, s.silu(g, g.input(4))))])
    settings = {"runtime.backends": "cpu", "model.rewrite_limit": limit}
    placement = Model(model.SerializeToString(), settings, runtime).placement()
    assert [placed.op for placed in placement].count("Swish") == fused


@pytest.mark.parametrize(("tested", "at_origin"), [("x", 0), ("y", np.nan)])
def test_only_an_exported_atan2_is_defined_at_the_origin(runtime, tested, at_origin):
    model = parse_model(f"""g (float[n] y, float[n] x) => (float[n] angle)
        <float zero = {{0}}, float pi = {{{math.pi}}}> {{
            ratio = Div(y, x) base = Atan(ratio) up = Add(base, pi) down = Sub(base, pi)
            above = Greater(y, zero) turned = Where(above, up, down)
            left = Less({tested}, zero) angle = Where(left, turned, base) }}""")
    y, x = np.array([[0, 1, 0, -1], [0, 0, 2, -1]], np.float32)
    loaded = Model(model.SerializeToString(), {"runtime.backends": "cpu"}, runtime)
    angle = Session(loaded).run({"y": y, "x": x})["angle"]
    np.testing.assert_allclose(angle, [at_origin, *np.arctan2(y, x)[1:]], rtol=1e-6)
