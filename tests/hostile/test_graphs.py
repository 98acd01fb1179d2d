"""Well-formed graphs whose attributes, sizes or bodies are made to do harm."""

import threading

import numpy as np
import onnx
import pytest

from hostile.backends import BACKENDS, session_on
from plugins.cpu.operator_cases import Graph, case, fixed, one_node, real, run, whole
from support.error_codes import CANCELLED, INVALID_ARGUMENT
from support.onnx_models import parse_model
from support.single_node import INT64_MAX
from tenon_ctypes import Model, TenonError

LONGEST = 2**31 - 1
ON_THE_HOST = ["reference", "cpu"]


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


# Each breaks its operator's rule, in a way that would upset a rewrite or a backend's compiler.
BROKEN = [
    case("Conv", real(1, 2, 4, 4), fixed(real(2, 2, 3, 3)), group=0),
    case("Conv", real(1, 2, 4, 4), fixed(real(2)), kernel_shape=[3, 3]),
    case("ConvTranspose", real(1, 2, 4, 4), fixed(real(2, 2, 3, 3)), strides=[0, 0]),
    case("Gemm", real(2, 3), fixed(real(3, 4, 5)), fixed(real(7))),
    case("LSTM", real(2, 1, 3), fixed(real(1, 400, 3)), fixed(real(1, 400, 1)), fixed(real(2))),
    case("RNN", real(2, 1, 3), fixed(real(3)), fixed(real(3))),
    case("Gather", fixed(real(3, 3)), whole(2), axis=2**40),
    case("Transpose", real(2, 3), perm=[0, 99]),
    case("MaxPool", real(1, 1, 4), kernel_shape=[2, 2, 2, 2, 2]),
    case("DFT", real(1, 8, 1), None, fixed(1000)),
]


def in_a_branch(graph):
    """The model gives `otherwise` unless its input `taken` is true."""

    def branch(nodes, result):
        return onnx.helper.make_graph(nodes, "branch", [], [onnx.ValueInfoProto(name=result)])

    choice = onnx.helper.make_node(
        "If",
        ["taken"],
        ["y"],
        then_branch=branch(graph.nodes, graph.outputs[0]),
        else_branch=branch([onnx.helper.make_node("Neg", ["otherwise"], ["z"])], "z"),
    )
    return Graph([choice], graph.values | {"taken": np.array(True), "otherwise": ones(2)}, ["y"])


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("graph", BROKEN)
def test_a_broken_node_in_a_branch_fails_only_when_the_branch_is_taken(backend, graph):
    whole_graph = in_a_branch(graph)
    session = session_on(backend, whole_graph.serialise())
    with pytest.raises(TenonError, match=graph.nodes[0].op_type) as refusal:
        session.run(whole_graph.feeds())
    assert refusal.value.code == INVALID_ARGUMENT
    assert session.run({"taken": np.array(False)})["y"].tolist() == [-1, -1]


@pytest.mark.parametrize("backend", ON_THE_HOST)
@pytest.mark.parametrize(
    ("op", "attributes", "wanted"),
    [
        ("MaxPool", {}, [3, 3, 3]),
        ("AveragePool", {}, [2, 2, 2]),
        ("AveragePool", {"count_include_pad": 1}, [6 / LONGEST] * 3),
    ],
)
def test_a_window_that_is_nearly_all_padding_costs_nothing(backend, op, attributes, wanted):
    window = {"kernel_shape": [LONGEST], "auto_pad": "SAME_UPPER"}
    graph = one_node(op, np.float32([[[1, 3, 2]]]), **window, **attributes)
    np.testing.assert_allclose(run(graph, backend)["y0"].ravel(), wanted, rtol=1e-6)


def test_the_taps_that_meet_the_image_may_lie_far_apart():
    window = {"kernel_shape": [2**30 + 1], "strides": [2**29], "pads": [2**30, 2**30]}
    graph = one_node("AveragePool", np.float32([[[2, 4]]]), **window)
    assert run(graph, "reference")["y0"].ravel().tolist() == [2, 3, 3]


OVERFLOWING = {
    "a slice of the longest axis": f"""g (float[n, {INT64_MAX}] x) => (float[] y)
        <int64[1] one = {{1}}> {{ y = Slice(x, one, one, one) }}""",
    "a split along the highest axis": f"""g (float[] x) => (float[] y, float[] z) {{
        y, z = Split<axis = {INT64_MAX}, num_outputs = 2>(x) }}""",
}


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("text", OVERFLOWING.values(), ids=OVERFLOWING)
def test_a_number_with_no_successor_is_refused(backend, text):
    with pytest.raises(TenonError, match=r"node 'y'|too many elements"):
        session_on(backend, parse_model(text).SerializeToString()).run({"x": ones(2, 2)})


@pytest.mark.parametrize(
    ("shape", "body", "pins"),
    [
        (f"{2**62}, {2**62}", "y = Neg(x)", {}),
        (f"n, {2**62}", "y = Neg(x)", {}),
        ("n, 1", f"d = Constant<value_ints = [1, {2**62}]>() y = Expand(x, d)", {}),
        ("n, n", "y = Neg(x)", {"dims.n": 2**40}),
    ],
    ids=["declared", "beside a placeholder", "computed", "pinned"],
)
def test_known_sizes_cannot_make_more_elements_than_a_tensor_has(shape, body, pins):
    model = parse_model(f"g (int64[{shape}] x) => (int64[] y) {{ {body} }}")
    with pytest.raises(TenonError, match="too many elements"):
        Model(model.SerializeToString(), {"runtime.backends": "reference"} | pins)


def test_a_scan_cannot_stack_more_elements_than_a_tensor_has():
    model = parse_model(f"""g (float[{2**30}, 1] x) => (float[] y) {{
        y = Scan(x) <num_scan_inputs = 1, body = step (float[1] item) => (float[] row) {{
            length = Constant<value_ints = [{2**30}]>()
            row = Expand(item, length) }}> }}""")
    with pytest.raises(TenonError, match=r"\(Scan\).*too many elements"):
        session_on("reference", model.SerializeToString())


def test_the_lengths_of_a_split_cannot_be_a_sequence():
    model = parse_model("""g (float[2] x, int64[1] length) => (seq(float[]) y) {
        lengths = SequenceConstruct(length)
        y = SplitToSequence(x, lengths) }""")
    with pytest.raises(TenonError, match="input 1 must be a tensor"):
        session_on("reference", model.SerializeToString())


def test_a_window_with_too_many_taps_to_count_is_refused():
    graph = one_node("MaxPool", ones(1, 1, 2, 2), kernel_shape=[LONGEST] * 2, auto_pad="SAME_UPPER")
    with pytest.raises(TenonError, match="the number of elements in the kernel is"):
        run(graph)


def test_sampling_costs_no_more_than_the_image_has_pixels():
    axes = 25
    image, grid = ones(*[1] * (axes + 2)), np.full([1] * (axes + 1) + [axes], 0.3, np.float32)
    graph = one_node("GridSample", image, grid, mode="cubic", padding_mode="border")
    assert run(graph, "reference")["y0"].item() == pytest.approx(1)


def test_a_point_just_short_of_the_last_pixel_reads_nothing_past_it():
    """The middle bin's point is at 2 - 2**-52, and the next image's pixels would show."""
    images = np.float32([[[[1, 1, 1]]], [[[np.inf] * 3]]])
    sampling = {"coordinate_transformation_mode": "output_half_pixel", "sampling_ratio": 1}
    region, image = np.float32([[1, -0.5, 3, 0.5]]), np.int64([0])
    graph = one_node("RoiAlign", images, region, image, output_width=3, **sampling)
    assert run(graph, "reference")["y0"].ravel().tolist() == [1, 1, 1]


def test_a_transposed_convolution_with_a_long_stride():
    graph = one_node("ConvTranspose", ones(1, 1, 2, 2), fixed(ones(1, 1, 1, 1)), strides=[900, 900])
    y = session_on("cpu", graph.serialise()).run(graph.feeds())["y0"]
    assert (y.shape, y.sum(), y[0, 0, -1, -1]) == ((1, 1, 901, 901), 4, 1)


@pytest.mark.parametrize("backend", BACKENDS)
def test_batch_normalisation_gives_the_statistics_that_it_is_asked_for(backend):
    lists = [np.float32([number] * 2) for number in (1, 0, 5, 4)]
    graph = one_node("BatchNormalization", real(3, 2), *lists, outputs=3)
    results = session_on(backend, graph.serialise()).run(graph.feeds())
    assert [results[name].tolist() for name in ("y1", "y2")] == [[5, 5], [4, 4]]


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_piece_that_a_backend_takes_only_on_trial_is_still_placed(backend):
    """Its DFT has a known length until it is given the shape of the whole, which has none."""
    graph = one_node("STFT", real(1, 40, 1), np.array(8), real(16), np.array(16))
    actual = session_on(backend, graph.serialise()).run(graph.feeds())["y0"]
    np.testing.assert_allclose(actual, run(graph, "reference")["y0"], atol=1e-4, strict=True)


# Each would take many minutes.
ENDLESS = [
    case("Conv", ones(1, 1, 2000, 2000), ones(1, 1, 1000, 1000)),
    case("MaxPool", ones(1, 1, 2_000_000), kernel_shape=[1_000_000]),
    case("DFT", ones(1, 1_000_000, 1)),
]


@pytest.mark.parametrize("graph", ENDLESS)
def test_a_long_reference_kernel_can_be_cancelled(graph):
    session = session_on("reference", graph.serialise())
    ended = threading.Event()

    def cancel():
        while not ended.wait(0.2):
            session.cancel()

    canceller = threading.Thread(target=cancel)
    canceller.start()
    try:
        with pytest.raises(TenonError, match=graph.nodes[0].op_type) as refusal:
            session.run(graph.feeds())
    finally:
        ended.set()
        canceller.join()
    assert refusal.value.code == CANCELLED
