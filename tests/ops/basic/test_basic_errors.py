"""A bad node or index gives an error that names the cause, whenever it comes to light."""

import numpy as np
import pytest

from support.single_node import INT64_MAX, INT64_MIN, MODES, Node, ints, ramp
from tenon_ctypes import TenonError

X = ramp(2, 3, 4)

BAD_NODES = [
    (Node("Add", X, ramp(3)), "do not broadcast"),
    (Node("Add", X, [1]), "same type, but are float32 and int64"),
    (Node("Sqrt", [4]), "is int64, but must be a floating-point type"),
    (Node("And", X, X), "must be bool"),
    (Node("BitShift", [1], [1], direction="LEFT"), "unsigned"),
    (Node("BitCast", X, to=7, opset=26), "differ in width"),
    (Node("Cast", X, to=14), "14|complex"),
    (Node("PRelu", ramp(4), X), "must broadcast to"),
    (Node("ReduceSum", X, [3]), "axis 3 is out of range for rank 3"),
    (Node("ReduceSum", X, [2, -1]), "axis 2 is given twice"),
    (Node("ArgMax", ramp(0, 2)), "axis 0 is empty"),
    (Node("CumSum", X, INT64_MIN), "out of range"),
    (Node("TopK", X, [5], outputs=2), "K is 5, but can be at most 4"),
    (Node("TopK", X, [-1], outputs=2), "cannot be negative"),
    (Node("Reshape", X, [5, -1]), r"cannot reshape \[2, 3, 4\] to \[5, -1\]"),
    (Node("Reshape", X, [-1, -1]), "-1 more than once"),
    (Node("Reshape", X, [-2, -12]), "cannot be negative"),
    (Node("Reshape", X, [2, 3, 4, 0]), "no axis 3 to keep"),
    (Node("Reshape", X, [0, -1], allowzero=1), "ambiguous"),
    (Node("Reshape", X, [INT64_MAX, 4]), "overflows"),
    (Node("Flatten", X, axis=4), "out of range"),
    (Node("Squeeze", X, [1]), "squeezed axis"),
    (Node("Unsqueeze", X, [4]), "out of range"),
    (Node("Transpose", X, perm=[0, 1]), "perm has 2 axes"),
    (Node("Transpose", X, perm=[0, 1, 1]), "given twice"),
    (Node("Expand", X, [-1]), "cannot be negative"),
    (Node("Tile", X, [2, 2]), "number of repeats"),
    (Node("ConstantOfShape", [2**30, 2**30]), "too many elements"),
    (Node("Concat", X, ramp(2, 3), axis=0), "must have rank 3"),
    (Node("Concat", X, ramp(2, 2, 4), axis=0), "are 3 and 2"),
    (Node("Split", X, [1, 2], outputs=2), "sum of the parts"),
    (Node("Split", X, [3, -1], outputs=2), "cannot be negative"),
    (Node("Split", ramp(5), outputs=4, num_outputs=4), "cannot be negative"),
    (Node("Slice", X, [0], [1], [0], [0]), "a step is 0"),
    (Node("Slice", X, [0, 0], [1]), "number of starts"),
    (Node("Slice", X, [0] * 4, [1] * 4), "number of sliced axes"),
    (Node("Pad", X, [1, 1]), "number of pads"),
    (Node("Pad", ramp(3), [-2, -2]), "cannot be negative"),
    (Node("Pad", ramp(0), [1, 1], mode="edge"), "no elements to pad with"),
    (Node("Pad", ramp(3), [INT64_MAX, INT64_MAX]), "overflows"),
    (Node("SpaceToDepth", ramp(1, 1, 2, 2), blocksize=0), "must be positive"),
    (Node("Range", 0, 5, 0), "delta is 0"),
    (Node("Range", 0.0, np.inf, 1.0), "inf elements"),
    (Node("OneHot", [0], 2, ramp(3)), "number of values"),
    (Node("ReverseSequence", X, [1, 1, 3]), "length is 3, but there are 2 steps"),
    (Node("Gather", X, [0, 2]), "index 2 is out of range for an axis of size 2"),
    (Node("Gather", X, INT64_MIN), "out of range"),
    (Node("Gather", ramp(0), [0]), "out of range"),
    (Node("Gather", X, ramp(1)), "must be int32 or int64"),
    (Node("GatherElements", ramp(2, 2), [[0, -3]]), "index -3"),
    (Node("GatherElements", ramp(2, 2), [[0, 0, 0]]), "can be at most 2"),
    (Node("GatherND", X, [[0, 3]]), "index 3"),
    (Node("GatherND", X, [[0, 0, 0, 0]]), "length of an index tuple"),
    (Node("ScatterElements", ramp(2), [2], ramp(1)), "index 2"),
    (Node("ScatterElements", ramp(2), [0, 1], ramp(1)), "size of the updates"),
    (Node("ScatterND", X, [[-3]], ramp(1, 3, 4)), "index -3"),
    (Node("ScatterND", X, [[0]], ramp(1, 3)), "must have rank 3"),
    (Node("TensorScatter", X, ramp(2, 2, 4), ints(0, 2), opset=24), "do not fit a cache of 3"),
    (Node("Compress", X, np.array([False, False, True]), axis=0), "index 2"),
    (Node("Clip", X, ramp(2)), "must have one element"),
    (Node("DepthToSpace", ramp(1, 6, 2, 2), blocksize=2), "does not divide into blocks of 4"),
]


@pytest.mark.parametrize(("node", "message"), BAD_NODES, ids=[node.op for node, _ in BAD_NODES])
def test_bad_node(node, message):
    for mode in MODES:
        with pytest.raises(TenonError, match=message):
            node.run(mode)
