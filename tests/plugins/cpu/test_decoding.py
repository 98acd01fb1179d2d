"""Products of few rows, and weights that stay in a package's encoding, against `reference`.

Strips are 16, 8, 4 or 1 columns wide and are taken up to 8 at a time. The depth comes in blocks of
32, and is expanded in slices of up to 384. Up to 8 rows decode in registers.
"""

import struct

import numpy as np
import pytest

from plugins.cpu.operator_cases import (
    case,
    fixed,
    graph_case,
    open_session,
    real,
    run,
    usable_isas,
    whole,
)
from plugins.package.packages import replace_stored, stored
from tenon_ctypes import Model, Runtime, Session, TenonError
from testdir import relative_l2

TOLERANCE = 1e-5
ENCODINGS = ["q8", "q4", "fp16"]


def weights(*shape):
    return fixed(real(*shape))


def layer(rows, depth, columns, activation):
    """With every term of an epilogue."""
    return graph_case(
        f"layer-{rows}x{depth}x{columns}-{activation}",
        f"p = MatMul(x, w); s = Mul(p, gain); b = Add(s, bias); r = Add(b, z); y = {activation}(r)",
        x=real(1, rows, depth, scale=0.1),
        w=weights(depth, columns),
        gain=weights(columns),
        bias=weights(columns),
        z=real(1, rows, columns),
    )


# Their weights overflow a level-2 cache of 2 MiB.
STREAMED = [
    *[case("MatMul", real(rows, 515), weights(515, 1030)) for rows in range(1, 8)],
    case("MatMul", real(1, 128), weights(128, 4160)),
    case("MatMul", real(2, 9000), weights(9000, 65)),
    case("MatMul", real(1, 60000), weights(60000, 9)),
    case("Gemm", real(1, 768), weights(700, 768), weights(700), transB=1),
    case("Conv", real(1, 300, 7), weights(600, 300, 3), weights(600), strides=[2]),
    case("Conv", real(2, 600, 1, 2), weights(900, 600, 1, 1), weights(900)),
    layer(1, 768, 700, "Relu"),
    layer(3, 768, 700, "Tanh"),
]

PRODUCTS = [
    *[case("MatMul", real(rows, 70), weights(70, 150)) for rows in [*range(1, 11), 270]],
    *[
        case("MatMul", real(rows, depth), weights(depth, columns))
        for rows in [1, 13]
        for depth, columns in [(17, 65), (32, 128), (33, 47), (385, 17), (1100, 1), (800, 300)]
    ],
    case("MatMul", real(70), weights(70, 33)),
    case("Gemm", real(2, 99), weights(40, 99), weights(40), transB=1, alpha=0.5),
    case("Gemm", real(99, 12), weights(40, 99), real(12, 40), transA=1, transB=1),
    graph_case(
        "transposed", "t = Transpose(w); y = MatMul(x, t)", x=real(2, 99), w=weights(40, 99)
    ),
    graph_case(
        "transposed twice",
        "t = Transpose<perm = [1, 0]>(w); y = Gemm<transB = 1>(x, t)",
        x=real(2, 64),
        w=weights(64, 64),
    ),
    *[layer(rows, 800, 70, activation) for rows in [1, 20] for activation in ["Relu", "Tanh"]],
]

TABLES = [
    case("Gather", weights(50, 300), whole(2, 40, low=-50, high=49)),
    case("Gather", weights(1100, 17), whole(low=0, high=1099, dtype=np.int32), axis=-2),
    graph_case(
        "tied to a product",
        "e = Gather(w, ids); t = Transpose(w); y = MatMul(e, t)",
        w=weights(100, 64),
        ids=whole(3, low=0, high=99),
    ),
]


@pytest.fixture(scope="module")
def runtimes(build_dir):
    settings = {"runtime.backends": "cpu", "runtime.fallback": False, "cpu.threads": 2}
    return {
        "portable": Runtime(settings | {"cpu.isa": "portable"}),
        "reference": Runtime({"runtime.backends": "reference"}),
    }


@pytest.fixture
def package_of(runtimes, tmp_path):
    def convert(graph, encoding):
        (tmp_path / "model.onnx").write_bytes(graph.serialise())
        return runtimes["reference"].convert(tmp_path / "model.onnx", tmp_path / "model", encoding)

    return convert


def kernels_that_agree(runtimes, package, feeds):
    """Compares each instruction set with `reference`, which expands the weights."""
    expected = Session(Model(package, runtime=runtimes["reference"])).run(feeds)
    kernels = []
    for isa in usable_isas():
        session = open_session(package, isa=isa)
        for name, actual in session.run(feeds).items():
            assert actual.shape == expected[name].shape
            finite = np.isfinite(expected[name])
            np.testing.assert_array_equal(actual[~finite], expected[name][~finite])
            assert relative_l2(actual[finite], expected[name][finite]) < TOLERANCE, isa
        kernels.append({timing.kernel for timing in session.profile(feeds)})
    assert all(names == kernels[0] for names in kernels)
    return kernels[0]


@pytest.mark.parametrize("graph", STREAMED)
def test_few_rows(graph):
    (expected,) = run(graph, "reference").values()
    for isa in usable_isas():
        for threads in [1, 2]:
            (actual,) = run(graph, isa=isa, threads=threads).values()
            assert relative_l2(actual, expected) < TOLERANCE, isa


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("graph", PRODUCTS)
def test_products_read_encoded_weights(runtimes, package_of, graph, encoding):
    kernels = kernels_that_agree(runtimes, package_of(graph, encoding), graph.feeds())
    assert f"gemm_{encoding}" in kernels


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("graph", TABLES)
def test_gathers_read_encoded_tables(runtimes, package_of, graph, encoding):
    kernels = kernels_that_agree(runtimes, package_of(graph, encoding), graph.feeds())
    assert "gather_encoded" in kernels
    assert "gemm" not in kernels


def graph_of(parameter):
    return parameter.values[0]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_weight_read_along_both_axes(runtimes, package_of, encoding):
    text = "p = MatMul(x, w); y = Gemm<transB = 1>(p, w)"
    graph = graph_of(graph_case("", text, x=real(2, 64), w=weights(64, 64)))
    kernels = kernels_that_agree(runtimes, package_of(graph, encoding), graph.feeds())
    assert kernels == ({"gemm_fp16"} if encoding == "fp16" else {f"gemm_{encoding}", "gemm"})


def test_halves_that_are_not_finite_are_expanded(runtimes, package_of):
    weight = real(64, 40)
    weight[3, :2] = np.inf, np.nan
    graph = graph_of(case("MatMul", real(1, 64), fixed(weight)))
    assert kernels_that_agree(runtimes, package_of(graph, "fp16"), graph.feeds()) == {"gemm"}


def test_an_index_beyond_an_encoded_table_is_refused(runtimes, package_of):
    graph = graph_of(case("Gather", weights(50, 64), np.array([50])))
    session = Session(Model(package_of(graph, "q8"), runtime=runtimes["portable"]))
    with pytest.raises(TenonError, match="index 50 is out of range for an axis of size 50"):
        session.run(graph.feeds())


@pytest.mark.parametrize(
    ("encoding", "damage", "message"),
    [
        ("q8", lambda data: data[:-1], "bytes"),
        ("q4", lambda data: data[:-1], "bytes"),
        ("fp16", lambda data: data[:-1], "bytes"),
        ("q8", lambda data: data[:2], "inside the header"),
        ("q8", lambda data: struct.pack("<i", 2) + data[4:], "axis 2"),
        ("q8", lambda data: data[:4] + struct.pack("<f", np.nan) + data[8:], "scale"),
        ("q8", lambda data: data[:-1] + b"\x80", "-128"),
        ("q4", lambda data: data[:4] + b"\x80\x7f" + data[6:], "scale"),
    ],
)
def test_damaged_weights_are_refused(runtimes, package_of, encoding, damage, message):
    package = package_of(graph_of(case("MatMul", real(1, 64), weights(64, 40))), encoding)
    replace_stored(package, damage(stored(package, "x1")[1]), "x1")
    with pytest.raises(TenonError, match=f"weight 'x1'.*{message}"):
        Model(package, runtime=runtimes["portable"])
