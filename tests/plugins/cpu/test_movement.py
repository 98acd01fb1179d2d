"""The cpu backend's operators that move elements without computing on them."""

import itertools

import numpy as np
import onnx
import pytest

from plugins.cpu.operator_cases import (
    assert_agrees,
    case,
    fixed,
    flags,
    graph_case,
    one_node,
    real,
    run,
    whole,
)
from support.error_codes import INVALID_ARGUMENT
from tenon_ctypes import TenonError

END = np.iinfo(np.int64).max
START = np.iinfo(np.int64).min
ELEMENT_SIZES = [np.int8, np.float16, np.int32, np.int64]
PAD_MODES = ["constant", "edge", "reflect", "wrap"]


def indices(*shape, size, dtype=np.int64):
    return whole(*shape, low=-size, high=size - 1, dtype=dtype)


def sliced(data, *bounds):
    return case("Slice", data, *map(fixed, bounds))


COPIES = [
    *[case("Transpose", real(2, 17, 9, 35), perm=p) for p in itertools.permutations(range(4))],
    *[case("Transpose", real(*shape)) for shape in [(), (0, 3), (8, 8), (3, 900), (333, 517)]],
    *[case("Transpose", whole(3, 37, 41, dtype=t), perm=[0, 2, 1]) for t in ELEMENT_SIZES],
    sliced(real(2, 9, 7, 5), [2], [7], [1]),
    sliced(real(2, 9, 7, 5), [1, -1], [END, START], [2, -1], [2, -2]),
    sliced(real(5, 6), [START, END], [END, START], [0, 1], [END, START]),
    sliced(real(5, 6), [4], [2]),
    sliced(real(300, 700), [1, 3], [-1, -3]),
    *[sliced(whole(9, 11, dtype=t), [1], [END], [1], [3]) for t in ELEMENT_SIZES],
    case("Slice", real(9, 4), np.array([2], np.int32), np.array([-1], np.int32)),
    *[case("Split", real(4, 7, 5, 6), axis=a, num_outputs=2, outputs=2) for a in (0, 1, 2, -1)],
    case("Split", whole(3, 9), fixed([2, 0, 7]), axis=1, outputs=3),
    case("Concat", real(2, 3, 4, 5), real(2, 18, 4, 5), fixed(real(2, 1, 4, 5)), axis=1),
    case("Concat", real(1, 3, 0, 8), real(1, 3, 2, 8), axis=-2),
    case("Concat", flags(5, 1), flags(5, 1), axis=1),
    case("Concat", real(1, 200, 500), real(1, 100, 500), axis=1),
    *[case("Expand", whole(3, 1, dtype=t), fixed([2, 1, 37])) for t in ELEMENT_SIZES],
    case("Expand", real(1, 6, 1, 1), fixed([2, 1, 4, 5])),
    case("Expand", real(), fixed([0, 2])),
    case("Tile", real(2, 3, 1, 5), fixed([1, 2, 4, 3])),
    case("Tile", whole(3), fixed([0])),
    *[case("DepthToSpace", real(2, 18, 4, 5), blocksize=3, mode=m) for m in ["DCR", "CRD"]],
    case("SpaceToDepth", real(2, 3, 6, 4), blocksize=2),
    *[case("Pad", real(2, 3, 4, 5), fixed([0, 1, 2, 3, 1, 0, 3, 2]), mode=m) for m in PAD_MODES],
    *[case("Pad", whole(2, 3), fixed([7, 8]), None, fixed([-1]), mode=m) for m in PAD_MODES],
    *[case("Pad", real(6, 7), fixed([-1, 2, 2, -2]), mode=m) for m in PAD_MODES],
    *[case("Pad", real(1, 1), fixed([2, 0, 1, 3]), mode=m) for m in PAD_MODES],
    case("Pad", real(3, 0), fixed([1, 2, 0, 1]), real()),
    case("Pad", whole(4, dtype=np.uint8), fixed([-6, 9]), fixed(3, np.uint8)),
    case("Pad", real(1, 8, 130, 130), fixed([0, 0, 1, 1, 0, 0, 1, 1]), fixed(2.0)),
    case("ConstantOfShape", np.array([3, 50])),
    case("ConstantOfShape", np.array([7]), value=onnx.numpy_helper.from_array(np.array([-2]))),
    case("Range", np.array(10), fixed(-7), fixed(-3)),
    case("Range", np.array(1, np.float32), fixed(9.0), fixed(0.25)),
    *[case("Trilu", real(2, 4, 6), fixed(k), upper=u) for k in (START, -1, 2, END) for u in (0, 1)],
    case("Trilu", flags(5, 3)),
    graph_case(
        "transposed views of a convolution's layout",
        "t = Transpose<perm=[0,2,1]>(x); r = Relu(t); y = Transpose<perm=[0,2,1]>(r)",
        outputs=["t", "y"],
        x=real(2, 5, 9),
    ),
]

INDEXED = [
    *[case("Gather", real(4, 5, 6), indices(2, 3, size=4), axis=a) for a in (0, 1, -1)],
    *[case("Gather", whole(7, dtype=t), indices(9, size=7, dtype=np.int32)) for t in ELEMENT_SIZES],
    case("Gather", fixed(real(50, 384)), indices(2, 200, size=50)),
    case("Gather", real(3, 4, 5), fixed(-1), axis=1),
    case("Gather", real(3, 4), indices(0, size=3)),
    *[case("GatherElements", real(4, 5, 6), indices(3, 4, 2, size=4), axis=a) for a in (0, 1, 2)],
    case("GatherElements", whole(1, 9), indices(1, 20, size=9, dtype=np.int32), axis=1),
    *[case("GatherND", real(4, 5, 6), indices(3, 2, depth, size=4)) for depth in (1, 2, 3)],
    case("GatherND", flags(2, 5, 6), indices(2, 7, 1, size=5), batch_dims=1),
    case("ScatterND", real(4, 5), np.array([[3], [-4]]), real(2, 5)),
    case("ScatterND", whole(4, 5), np.array([[[0, 4], [2, -1]]]), whole(1, 2)),
    case("ScatterND", real(4, 5), indices(0, 2, size=4), real(0)),
    case("NonZero", flags(3, 4, 5)),
    case("NonZero", np.array([0.0, -0.0, np.nan, 2.0], np.float32)),
    case("NonZero", np.zeros((2, 3), np.int64)),
]

BAD_INDICES = [
    lambda bad: one_node("Gather", real(4, 3), np.array([0, bad])),
    lambda bad: one_node("GatherElements", real(4, 1), np.array([[0], [bad]])),
    lambda bad: one_node("GatherND", real(2, 4), np.array([[1, bad]])),
    lambda bad: one_node("ScatterND", real(4), np.array([[bad]]), real(1)),
]


@pytest.mark.parametrize("graph", COPIES + INDEXED)
def test_agrees_with_reference(graph):
    assert_agrees(graph)


@pytest.mark.parametrize("bad", [4, -5, END, START])
@pytest.mark.parametrize("make_graph", BAD_INDICES)
def test_an_index_out_of_range_is_an_error(make_graph, bad):
    with pytest.raises(TenonError, match=f"index {bad} is out of range .* size 4") as caught:
        run(make_graph(bad))
    assert caught.value.code == INVALID_ARGUMENT
