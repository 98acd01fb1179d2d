"""The weight encodings, against the layouts in docs/packages.md and against WebDNN's encoder."""

import struct
import types
import zlib

import numpy as np
import pytest

from plugins.package.packages import (
    LOSSY,
    normal,
    product_model,
    read_graph,
    record_of,
    replace_stored,
    stored,
    table_model,
    with_weights,
    write_graph,
)
from support.webdnn_modules import webdnn_module
from tenon_ctypes import Model, TenonError
from testdir import relative_l2

# On normally distributed weights.
LARGEST_ERRORS = {"fp16": 3e-4, "q8": 8e-3, "q4": 0.09, "eightbit": 0.016}
HUGE = np.finfo(np.float32).max


def from_rows(rows, shape, axis):
    return np.moveaxis(rows.reshape(shape[axis], *np.delete(shape, axis)), 0, axis)


def decode_q8(data, shape):
    (axis,) = struct.unpack_from("<i", data)
    scales = np.frombuffer(data, "<f4", shape[axis], 4)
    codes = np.frombuffer(data, np.int8, offset=4 + scales.nbytes).reshape(len(scales), -1)
    return from_rows(codes * scales[:, None], shape, axis)


def decode_q4(data, shape):
    (axis,) = struct.unpack_from("<i", data)
    blocks = (len(data) - 4) // 18
    scales = (np.frombuffer(data, "<u2", blocks, 4).astype(np.uint32) << 16).view(np.float32)
    pairs = np.frombuffer(data, np.uint8, offset=4 + 2 * blocks).reshape(blocks, 16)
    codes = np.concatenate([pairs & 15, pairs >> 4], axis=1).astype(np.float32)
    rows = ((codes - 8) * scales[:, None]).reshape(shape[axis], -1)
    return from_rows(rows[:, : np.prod(shape) // shape[axis]], shape, axis)


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize(("encoding", "decode"), [("q8", decode_q8), ("q4", decode_q4)])
def test_each_channel_has_its_own_scale(convert, run, encoding, decode, axis):
    shape = (9, 11, 13)
    sizes = np.logspace(-30, 30, shape[axis], dtype=np.float32)
    sizes[3] = 0
    weight = np.ascontiguousarray(
        np.moveaxis(np.moveaxis(normal(*shape), axis, -1) * sizes, -1, axis)
    )
    package = convert(table_model(weight, axis), encoding)
    result = run(package)["w"]
    np.testing.assert_array_equal(result, decode(stored(package)[1], shape), strict=True)
    for channel in range(shape[axis]):
        error = relative_l2(result.take(channel, axis), weight.take(channel, axis))
        assert error < 1.5 * LARGEST_ERRORS[encoding]


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
@pytest.mark.parametrize("encoding", LOSSY)
def test_the_error_is_as_documented(convert, run, encoding, dtype):
    weight = normal(64, 256, dtype=dtype)
    package = convert(table_model(weight), encoding)
    assert stored(package)[0] == ("raw" if (encoding, dtype) == ("fp16", np.float16) else encoding)
    result = run(package)["w"]
    assert result.dtype == dtype
    assert relative_l2(result, weight) < LARGEST_ERRORS[encoding]


def test_fp16_rounds_as_numpy_does(convert, run):
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    finite = np.sort(halves[np.isfinite(halves)]).astype(np.float32)
    ties = (finite[:-1] + finite[1:]) / 2
    weight = np.concatenate([finite, ties, np.float32([np.inf, -np.inf, np.nan])]).reshape(2, -1)
    package = convert(table_model(weight), "fp16")
    assert stored(package) == ("fp16", weight.astype("<f2").tobytes())
    np.testing.assert_array_equal(run(package)["w"], weight.astype(np.float16))


@pytest.mark.parametrize(
    ("nodes", "shape", "axis"),
    [
        ("y = Conv(x, w)", (16, 8, 3, 3), 0),
        ("y = ConvTranspose(x, w)", (16, 8, 3, 3), 1),
        ("y = ConvTranspose<group = 128>(x, w)", (128, 1, 3, 3), 0),
        ("y = MatMul(x, w)", (40, 50), 1),
        ("y = MatMul(x, w)", (2, 40, 50), 2),
        ("y = MatMul(w, x)", (40, 50), 0),
        ("y = Gemm(x, w)", (40, 50), 1),
        ("y = Gemm<transB = 1>(x, w)", (40, 50), 0),
        ("y = Gemm<transA = 1>(w, x)", (40, 50), 1),
        ("y = LSTM<hidden_size = 16>(x, w, r)", (1, 64, 20), 1),
        ('y = Einsum<equation = "...i, io -> ...o">(x, w)', (40, 50), 1),
        ('y = Einsum<equation = "bhi,hoi->bho">(x, w)', (2, 40, 50), 1),
        ("t = Transpose(w) y = MatMul(x, t)", (40, 50), 0),
        ("t = Transpose<perm = [3, 2, 0, 1]>(w) y = Conv(x, t)", (3, 3, 8, 16), 3),
        ("t = Identity(w) u = CastLike(t, x) y = MatMul(x, u)", (40, 50), 1),
        ("t = Unsqueeze(w, zero) y = LSTM<hidden_size = 16>(x, t, r)", (64, 20), 0),
        ("t = Reshape(w, matrix) y = MatMul(x, t)", (5, 8, 50), 2),
        ("t, u = Split<axis = 1, num_outputs = 2>(w) y = MatMul(x, u)", (40, 50), 1),
        ("t = Cast<to = 10>(w) u = CastLike(t, x) y = MatMul(x, u)", (40, 50), 1),
        ("t = Cast<to = 7>(w) y = Gather(t, zero)", (40, 50), None),
        ("t = CastLike(w, zero) y = Gather(t, zero)", (40, 50), None),
        ("c = Cast<to = 1>(forty) t = Div(w, c) y = MatMul(x, t)", (40, 50), 1),
        ("c = Cast<to = 1>(forty) t = Div(c, w) y = MatMul(x, t)", (40, 50), None),
        ("y = Add(x, w)", (40, 50), None),
        ("t = Mul(x, w) y = MatMul(t, x)", (40, 50), None),
        ("y = Gemm(x, x, w)", (40, 50), None),
        ("y = MatMul(x, w)", (2000,), None),
        ("y = MatMul(x, w)", (32, 32), None),
        ("y = MatMul(x, w)", (1, 2000), None),
    ],
)
def test_weights_are_told_from_other_constants(convert, nodes, shape, axis):
    text = f"""g (float[] x, float[] r) => (float[] y)
               <int64[1] zero = {{0}}, int64 forty = {{40}}, int64[2] matrix = {{40, 50}}>
               {{ {nodes} }}"""
    package = convert(with_weights(text, w=normal(*shape)), "q8")
    (record,) = (weight for weight in read_graph(package)["weights"] if weight["type"] == "float32")
    encoding, data = stored(package, record["name"])
    if axis is None:
        assert (encoding, data) == ("raw", normal(*shape).tobytes())
    else:
        assert (encoding, *struct.unpack_from("<i", data)) == ("q8", axis)


@pytest.mark.parametrize("encoding", ["raw", *LOSSY])
def test_a_shape_far_beyond_its_bytes_is_refused_before_any_backend_sees_it(
    convert, runtime, encoding
):
    package = convert(product_model(normal(64, 64)), encoding)
    graph = read_graph(package)
    record_of(graph)["shape"] = [64, 2**21]
    write_graph(package, graph)
    # Only an error of the import names the file.
    with pytest.raises(TenonError, match=r"graph\.json: weight 'w': "):
        Model(package, runtime=runtime)


def test_weights_that_compress_very_well_still_load(convert, run):
    package = convert(table_model(np.ones((256, 256), np.float32)), "eightbit")
    assert len(stored(package)[1]) < 1000
    np.testing.assert_allclose(run(package)["w"], 1, rtol=0.01)


@pytest.mark.parametrize("dtype", [np.int64, np.int8, np.bool_, np.float64])
@pytest.mark.parametrize("encoding", LOSSY)
def test_other_types_stay_exact(convert, encoding, dtype):
    weight = (normal(40, 50) * 30).astype(dtype)
    assert stored(convert(table_model(weight), encoding)) == ("raw", weight.tobytes())


def with_element(value, size=1):
    weight = normal(40, 64) * np.float32(size)
    weight[7, 9] = value
    return weight


@pytest.mark.parametrize(
    ("encoding", "weight", "reason"),
    [
        *(
            (encoding, with_element(value), "NaN or infinity")
            for encoding in ("q8", "q4", "eightbit")
            for value in (np.nan, -np.inf)
        ),
        ("fp16", with_element(-65520), "values beyond 65504"),
        ("fp16", with_element(0, size=1e-6), "values that are all so near zero"),
        ("eightbit", with_element(0, size=1e-25), "values that are all so near zero"),
    ],
)
def test_what_an_encoding_cannot_hold_stays_exact(
    tenon, convert, tmp_path, encoding, weight, reason
):
    done = tenon("convert", convert(table_model(weight)), tmp_path / "out", "--encoding", encoding)
    assert done.returncode == 0
    assert f"weight 'w' stays exact: {encoding} cannot hold {reason}" in done.stderr
    assert stored(tmp_path / "out") == ("raw", weight.tobytes())


@pytest.mark.parametrize("value", [0, HUGE, -HUGE, np.float16(65504)])
@pytest.mark.parametrize("encoding", ["q8", "q4", "eightbit"])
def test_the_ends_of_the_range_survive(convert, run, encoding, value):
    weight = np.full((40, 64), value, getattr(value, "dtype", np.float32))
    package = convert(table_model(weight), encoding)
    assert stored(package)[0] == encoding
    np.testing.assert_allclose(run(package)["w"], weight, rtol=0.04)


def overwritten(offset, layout, *values):
    patch = struct.pack(layout, *values)
    return lambda data: data[:offset] + patch + data[offset + len(patch) :]


def eightbit_block(body):
    return lambda _: struct.pack("<iifi", 0, len(body), 1, 0) + body


@pytest.mark.parametrize(
    ("encoding", "damage", "message"),
    [
        *((encoding, lambda data: data[:-1], "expected") for encoding in LOSSY),
        *((encoding, lambda data: data + b"\0", "expected") for encoding in LOSSY),
        *((name, lambda data: data[:3], "they end inside the header") for name in LOSSY[1:]),
        ("q8", overwritten(0, "<i", 2), "they name axis 2 of a tensor of rank 2"),
        ("q8", overwritten(4, "<f", np.nan), "a channel's scale"),
        ("q8", overwritten(4, "<f", HUGE), "a channel's scale"),
        ("q8", overwritten(1000, "b", -128), "they hold the code -128"),
        ("q4", overwritten(0, "<i", -2), "they name axis -2"),
        ("q4", overwritten(6, "<H", 0xFF80), "a block's scale"),
        ("eightbit", overwritten(4, "<i", -1), "the header is not one of a block"),
        ("eightbit", overwritten(8, "<f", np.inf), "the scale"),
        ("eightbit", overwritten(16, "B", 0), "they are not one whole zlib stream"),
        ("eightbit", eightbit_block(zlib.compress(bytes(2560))[:-2]), "they are not one whole"),
        ("eightbit", eightbit_block(zlib.compress(bytes(2560)) + b"x"), "they are not one whole"),
        ("eightbit", eightbit_block(zlib.compress(bytes(2559))), "they do not inflate to 2560"),
        ("eightbit", eightbit_block(zlib.compress(bytes(10**7))), "they do not inflate to 2560"),
    ],
)
def test_corrupt_bytes_are_refused(convert, run, encoding, damage, message):
    package = convert(table_model(normal(40, 64)), encoding)
    replace_stored(package, damage(stored(package)[1]))
    with pytest.raises(
        TenonError, match=f"weight 'w': its {encoding} bytes are corrupt: {message}"
    ):
        run(package)


@pytest.fixture(scope="module")
def webdnn():
    return webdnn_module("encoder.constant_encoder_eightbit")


@pytest.mark.parametrize("scale", [1, 0.37, 3e-19, 1e30, 0])
def test_eightbit_is_webdnns_bit_for_bit(convert, run, webdnn, scale):
    edges = webdnn.threshold_array
    around = [edges, np.nextafter(edges, np.float32(0)), np.nextafter(edges, np.float32(1))]
    spread = np.exp(-np.abs(normal(20_000)) * 5)
    magnitudes = np.concatenate([*around, spread, np.float32([0, 1])]) * np.float32(scale)
    weight = np.stack([magnitudes, -magnitudes])
    allocation = types.SimpleNamespace(offset=0, size=weight.size)
    layout = types.SimpleNamespace(data=weight.ravel(), allocations={"w": allocation})
    theirs = webdnn.ConstantEncoderEightbit().encode(layout)

    package = convert(table_model(weight), "eightbit")
    assert stored(package) == ("eightbit", theirs)

    codes = np.frombuffer(zlib.decompress(theirs[16:]), np.uint8)
    levels = np.array([0, *webdnn.tbl_floats, 1]) * struct.unpack_from("<f", theirs, 8)[0]
    expected = np.concatenate([levels, -levels]).astype(np.float32)[codes]
    assert run(package)["w"].tobytes() == expected.tobytes()
