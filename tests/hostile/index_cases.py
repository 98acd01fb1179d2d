"""Every operator that takes indices, positions or sizes at run time, with values it cannot use.

A case is a graph with sound inputs, and the name of the input that is spoilt.
"""

from dataclasses import dataclass, field

import numpy as np
import onnx

from plugins.cpu.operator_cases import Graph, fixed, one_node, real, whole
from support.single_node import ints

INT64 = np.iinfo(np.int64)
INT32 = np.iinfo(np.int32)
# No axis below is longer than 50. 2^32 is index 0 to a kernel that drops the high bits.
FAR = [1000, -1000, INT32.max, INT32.min, 2**32, -(2**32) + 1, INT64.max, INT64.min]
NOT_FINITE = [np.nan, np.inf, -np.inf, 3e38, -3e38]
OUT_OF_RANGE = "index .* is out of range"


@dataclass(frozen=True)
class Case:
    graph: Graph
    spoilt: str
    # What the error must match; None where every value has a result.
    message: str | None
    values: list = field(default_factory=lambda: FAR)

    def spoilt_feeds(self):
        """The inputs, with each value in turn in the last element of the spoilt one."""
        feeds = self.graph.feeds()
        sound = feeds[self.spoilt]
        for value in self.values:
            if sound.dtype != np.int32 or INT32.min <= value <= INT32.max:
                array = sound.copy()
                array.flat[-1] = value
                yield value, feeds | {self.spoilt: array}


def picks(*shape, dtype=np.int64):
    return whole(*shape, low=0, high=2, dtype=dtype)


def index_case(op, *inputs, size=3, **attributes):
    """The indices are the second input, and the last one is into an axis of this size."""
    return Case(one_node(op, *inputs, **attributes), "x1", OUT_OF_RANGE, [size, -size - 1, *FAR])


def text_case(text, message, values=FAR, **arrays):
    nodes = [onnx.parser.parse_node(line) for line in text.split(";")]
    return Case(Graph(nodes, arrays, ["y"]), "i", message, values)


def recurrent_case(op, gates):
    weights = fixed(real(1, 4 * gates, 5)), fixed(real(1, 4 * gates, 4))
    graph = one_node(op, real(3, 2, 5), *weights, None, np.int32([3, 1]), hidden_size=4)
    return Case(graph, "x4", "sequence 1 has length", [4, -1, *FAR])


def sequence_case(text, values):
    return text_case(
        f"s = SequenceConstruct(x, x); {text}",
        "position .* is outside a sequence of 2",
        [*values, *FAR],
        x=real(2, 3),
        i=np.array(1),
    )


def size_case(op, *inputs, message, values, spoilt="x1", **attributes):
    return Case(one_node(op, *inputs, **attributes), spoilt, message, values)


def grid_case(mode, padding):
    graph = one_node("GridSample", IMAGE, real(1, 2, 2, 2), mode=mode, padding_mode=padding)
    return Case(graph, "x1", None, NOT_FINITE)


IMAGE = real(1, 2, 4, 4)
ROWS = real(3, 3)
BOXES = np.float32([[0, 0, 2, 2], [1, 1, 3, 3]])
CODES = whole(50, 8, dtype=np.int8)
NEGATIVE = [-2, INT32.min, INT64.min]
VAST = [2**50, INT64.max]
TOO_LARGE = "too many elements|overflows|limit"
AXES = [3, -4, *FAR]

CASES = {
    "Gather": index_case("Gather", ROWS, picks(2, 2)),
    "Gather by int32": index_case("Gather", ROWS, picks(5, dtype=np.int32), axis=1),
    "Gather of one": index_case("Gather", ROWS, picks()),
    "Gather of integers": index_case("Gather", whole(3, 2), picks(4)),
    "Gather from weights": index_case("Gather", fixed(real(50, 8)), picks(2, 3), size=50),
    "Gather from quantised weights": text_case(
        "table = DequantizeLinear(codes, scale); y = Gather(table, i)",
        OUT_OF_RANGE,
        codes=fixed(CODES),
        scale=fixed(0.5),
        i=picks(4),
    ),
    "Gather, then dequantise": text_case(
        "rows = Gather(codes, i); y = DequantizeLinear(rows, scale)",
        OUT_OF_RANGE,
        codes=fixed(CODES),
        scale=fixed(0.5),
        i=picks(4),
    ),
    "Gather by computed indices": text_case(
        "negated = Neg(i); rows = Gather(x, negated); y = Relu(rows)",
        OUT_OF_RANGE,
        x=ROWS,
        i=picks(4),
    ),
    "GatherElements": index_case("GatherElements", ROWS, picks(3, 2), axis=1),
    "GatherND": index_case("GatherND", real(3, 3, 2), picks(4, 2)),
    "GatherND in batches": index_case("GatherND", real(2, 3, 2), picks(2, 1), batch_dims=1),
    "ScatterElements": index_case("ScatterElements", ROWS, picks(1, 3), real(1, 3)),
    "ScatterElements adding": index_case(
        "ScatterElements", ROWS, picks(2, 3), real(2, 3), reduction="add"
    ),
    "ScatterND": index_case("ScatterND", ROWS, np.array([[2], [0]]), real(2, 3)),
    "ScatterND adding": index_case("ScatterND", ROWS, picks(2, 2), real(2), reduction="add"),
    "TensorScatter": Case(
        one_node("TensorScatter", real(2, 5, 3), real(2, 2, 3), ints(0, 3)),
        "x2",
        "do not fit a cache of 5",
        [4, -1, *FAR],
    ),
    "TensorScatter in a circle": Case(
        one_node("TensorScatter", real(2, 5, 3), real(2, 2, 3), ints(0, 3), mode="circular"),
        "x2",
        None,
        [value for value in FAR if value > 0],
    ),
    "OneHot": Case(one_node("OneHot", picks(4), fixed(3), fixed([0.0, 1.0])), "x0", None),
    "OneHot by floats": Case(
        one_node("OneHot", real(4), fixed(3), fixed([0.0, 1.0])), "x0", None, NOT_FINITE
    ),
    "OneHot's depth": size_case(
        "OneHot", picks(4), np.array(3), fixed([0.0, 1.0]), message="depth is", values=NEGATIVE
    ),
    "MaxUnpool": Case(
        one_node(
            "MaxUnpool", real(1, 1, 2), ints(0, 3).reshape(1, 1, 2), kernel_shape=[2], strides=[2]
        ),
        "x1",
        r"index .* is outside \[0, 4\)",
        [4, -1, *FAR],
    ),
    "RoiAlign's images": Case(
        one_node("RoiAlign", IMAGE, BOXES, ints(0, 0)), "x2", "a region is in image", [1, -1, *FAR]
    ),
    "RoiAlign's regions": Case(
        one_node("RoiAlign", IMAGE, BOXES, ints(0, 0)), "x1", "has the coordinate", NOT_FINITE
    ),
    "RoiAlign off the image": Case(
        one_node("RoiAlign", IMAGE, BOXES, ints(0, 0)), "x1", None, [-1000, 1000]
    ),
    "MaxRoiPool": Case(
        one_node("MaxRoiPool", IMAGE, np.float32([[0, 0, 0, 2, 2]]), pooled_shape=[2, 2]),
        "x1",
        "has the coordinate",
        NOT_FINITE,
    ),
    "Compress": Case(
        one_node("Compress", ROWS, np.array([1, 0, 1, 0], bool), axis=0), "x1", OUT_OF_RANGE, [True]
    ),
    "TopK": size_case("TopK", ROWS, ints(2), message="K is", values=[4, *FAR], outputs=2),
    "ReverseSequence": size_case(
        "ReverseSequence", ROWS, ints(1, 3, 2), message="sequence length is", values=[4, -1, *FAR]
    ),
    "SequenceAt": sequence_case("y = SequenceAt(s, i)", [2, -3]),
    "SequenceInsert": sequence_case(
        "t = SequenceInsert(s, x, i); y = ConcatFromSequence<axis = 0>(t)", [3, -3]
    ),
    "SequenceErase": sequence_case(
        "t = SequenceErase(s, i); y = ConcatFromSequence<axis = 0>(t)", [2, -3]
    ),
    "SplitToSequence": text_case(
        "s = SplitToSequence(x, i); y = ConcatFromSequence<axis = 1>(s)",
        "do not add up",
        x=real(4, 3),
        i=ints(2, 2),
    ),
    "RNN": recurrent_case("RNN", 1),
    "GRU": recurrent_case("GRU", 3),
    "LSTM": recurrent_case("LSTM", 4),
    "RotaryEmbedding": Case(
        one_node("RotaryEmbedding", IMAGE, fixed(real(3, 2)), fixed(real(3, 2)), picks(1, 4)),
        "x3",
        OUT_OF_RANGE,
        [3, *FAR],
    ),
    "Attention's lengths": Case(
        one_node("Attention", IMAGE, IMAGE, IMAGE, None, None, None, ints(3)),
        "x6",
        None,
        [value for value in FAR if value > 0],
    ),
    "NegativeLogLikelihoodLoss": index_case("NegativeLogLikelihoodLoss", ROWS, picks(3), real(3)),
    "SoftmaxCrossEntropyLoss": index_case(
        "SoftmaxCrossEntropyLoss", ROWS, picks(3), ignore_index=7
    ),
    **{
        f"GridSample {mode} {padding}": grid_case(mode, padding)
        for mode in ["nearest", "linear", "cubic"]
        for padding in ["zeros", "border", "reflection"]
    },
    "DeformConv": Case(
        one_node("DeformConv", IMAGE, real(1, 2, 2, 2), real(1, 8, 3, 3)), "x2", None, NOT_FINITE
    ),
    "Trilu": Case(one_node("Trilu", ROWS, np.array(1)), "x1", None),
    "Trilu by int32": Case(one_node("Trilu", ROWS, np.int32(-1), upper=0), "x1", None),
    "Slice's start": Case(one_node("Slice", ROWS, ints(1), ints(3)), "x1", None),
    "Slice's end": Case(one_node("Slice", ROWS, ints(1), ints(3)), "x2", None),
    "Slice's axis": size_case(
        "Slice", ROWS, ints(1), ints(3), ints(0), message="axis", values=AXES, spoilt="x3"
    ),
    "Slice's step": Case(one_node("Slice", ROWS, ints(1), ints(3), None, ints(1)), "x4", None),
    "Split": size_case("Split", ROWS, ints(1, 2), message="parts|overflows", values=FAR, outputs=2),
    "Pad": size_case(
        "Pad", ROWS, ints(1, 0, 0, 1), message=f"negative|{TOO_LARGE}", values=[-4, *VAST]
    ),
    "Pad by reflection": size_case(
        "Pad",
        ROWS,
        ints(0, 1, 0, 1),
        message="no elements|negative",
        values=[-3, -5],
        mode="reflect",
    ),
    "Reshape": size_case("Reshape", ROWS, ints(1, 9), message="shape|overflows", values=FAR),
    "Expand": size_case(
        "Expand", real(3, 1), ints(3, 4), message=f"negative|{TOO_LARGE}", values=NEGATIVE + VAST
    ),
    "Tile": size_case(
        "Tile", ROWS, ints(1, 2), message=f"negative|{TOO_LARGE}", values=NEGATIVE + VAST
    ),
    "ConstantOfShape": size_case(
        "ConstantOfShape",
        ints(2, 2),
        message=f"negative|{TOO_LARGE}",
        values=NEGATIVE + VAST,
        spoilt="x0",
    ),
    "Range": size_case(
        "Range", np.array(0), np.array(5), np.array(1), message=TOO_LARGE, values=VAST
    ),
    "Resize's sizes": size_case(
        "Resize",
        IMAGE,
        None,
        None,
        ints(1, 2, 5, 3),
        message=f"negative|{TOO_LARGE}",
        values=NEGATIVE + VAST,
        spoilt="x3",
    ),
    "Resize's scales": size_case(
        "Resize",
        IMAGE,
        None,
        np.float32([1, 1, 2, 2]),
        message="scale|size",
        values=[0, *NOT_FINITE],
        spoilt="x2",
    ),
    "Resize's region": Case(
        one_node(
            "Resize",
            real(4),
            np.float32([0, 1]),
            None,
            fixed([3]),
            mode="linear",
            coordinate_transformation_mode="tf_crop_and_resize",
        ),
        "x1",
        None,
        NOT_FINITE,
    ),
    **{
        f"{op}'s axis": size_case(op, real(3, 1), ints(1), message="axis", values=AXES)
        for op in ["CumSum", "ReduceSum", "Squeeze", "Unsqueeze"]
    },
}
