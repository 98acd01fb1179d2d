"""Pictures as inputs, against Pillow."""

import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from cli.helpers import assert_refused, first_output, identity, saved, saved_array

IMAGENET_MEAN = np.array([0.485, 0.456, 0.406])
IMAGENET_DEVIATION = np.array([0.229, 0.224, 0.225])
ADAM7 = [
    (0, 0, 8, 8),
    (4, 0, 8, 8),
    (0, 4, 4, 8),
    (2, 0, 4, 4),
    (0, 2, 2, 4),
    (1, 0, 2, 2),
    (0, 1, 1, 2),
]


def noise(width=37, height=23):
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8))


def png(width, height, rows, depth=8, interlaced=False):
    """An RGB file of kinds that Pillow does not write."""
    header = struct.pack(">IIBBBBB", width, height, depth, 2, 0, 0, interlaced)
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    chunks = [b"IHDR" + header, b"IDAT" + data, b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


@pytest.fixture
def picture(tmp_path):
    noise().save(tmp_path / "picture.png")
    return tmp_path / "picture.png"


@pytest.fixture
def convert(tenon, tmp_path):
    """What a model with the given input receives for a file."""

    def run(file, shape=("h", "w", 3), dtype=np.uint8, options=""):
        return first_output(tenon, saved(identity(shape, dtype), tmp_path), file, *options.split())

    return run


@pytest.mark.parametrize(
    ("mode", "settings"),
    [
        *[(mode, {"format": "PNG"}) for mode in ["1", "L", "LA", "P", "RGB", "RGBA"]],
        ("P", {"format": "PNG", "transparency": 3}),
        ("L", {"format": "JPEG"}),
        ("RGB", {"format": "JPEG"}),
        ("RGB", {"format": "JPEG", "progressive": True, "subsampling": 0}),
    ],
)
def test_decoding(convert, tmp_path, mode, settings):
    file = tmp_path / "no extension"
    noise().convert(mode).save(file, **settings)
    with Image.open(file) as expected:
        np.testing.assert_array_equal(convert(file), expected.convert("RGBA").convert("RGB"))


def test_interlaced_16_bit_png(convert, tmp_path):
    pixels = np.asarray(noise())
    deep = (pixels.astype(int) * 257).astype(">u2")
    rows = [row for left, top, dx, dy in ADAM7 for row in deep[top::dy, left::dx]]
    (tmp_path / "deep.png").write_bytes(png(37, 23, rows, depth=16, interlaced=True))
    np.testing.assert_array_equal(convert(tmp_path / "deep.png"), pixels)


@pytest.mark.parametrize("size", [(8, 5), (100, 64), (36, 50), (1, 1), (37, 4)])
def test_resizing(convert, picture, size):
    expected = np.asarray(noise().resize(size, Image.Resampling.BILINEAR), int)
    np.testing.assert_allclose(convert(picture, expected.shape), expected, atol=1)


@pytest.mark.parametrize(
    ("shape", "arrange"),
    [
        (["n", 3, "h", "w"], lambda rgb: rgb.transpose(2, 0, 1)[None]),
        (["n", "c", "h", "w"], lambda rgb: rgb.transpose(2, 0, 1)[None]),
        (None, lambda rgb: rgb.transpose(2, 0, 1)[None]),
        ([3, 23, 37], lambda rgb: rgb.transpose(2, 0, 1)),
        (["n", "h", "w", 3], lambda rgb: rgb[None]),
        ([1, 1, 23, 37], lambda rgb: (rgb @ [0.2126, 0.7152, 0.0722])[None, None]),
        (["n", 23, 37, 1], lambda rgb: (rgb @ [0.2126, 0.7152, 0.0722])[None, ..., None]),
        (["n", 23, 37], lambda rgb: (rgb @ [0.2126, 0.7152, 0.0722])[None]),
    ],
)
def test_the_shape_decides_the_layout(convert, picture, shape, arrange):
    expected = arrange(np.asarray(noise()) / 255).astype(np.float32)
    np.testing.assert_allclose(convert(picture, shape, "f4"), expected, atol=1e-6, strict=True)


@pytest.mark.parametrize(
    ("dtype", "options", "formula"),
    [
        ("f4", "--scale 2/255 --bias -1", lambda rgb: rgb * 2 / 255 - 1),
        ("f4", "--bias -.5", lambda rgb: rgb / 255 - 0.5),
        (
            "f4",
            "--channels bgr --scale 1,2,3 --bias -104,-117,-123",
            lambda rgb: rgb[..., ::-1] * [1, 2, 3] - [104, 117, 123],
        ),
        ("u1", "--scale 2 --bias -100", lambda rgb: np.clip(rgb * 2 - 100, 0, 255)),
    ],
)
def test_scale_bias_and_channel_order(convert, picture, dtype, options, formula):
    actual = convert(picture, dtype=dtype, options=options)
    np.testing.assert_allclose(actual, formula(np.asarray(noise(), float)), atol=1e-6)


@pytest.mark.parametrize(
    ("size", "resized", "corner", "shape", "channels"),
    [
        ((500, 375), (341, 256), (58, 16), [224, 224, 3], "rgb"),
        ((100, 134), (256, 343), (16, 60), ["h", "w", 3], "bgr"),
    ],
)
def test_imagenet_preset(convert, tmp_path, size, resized, corner, shape, channels):
    noise(*size).save(tmp_path / "photo.png")
    left, top = corner
    whole = np.asarray(noise(*size).resize(resized, Image.Resampling.BILINEAR))

    options = f"--preprocess imagenet --channels {channels}"
    actual = convert(tmp_path / "photo.png", shape, "f4", options)

    rgb = actual if channels == "rgb" else actual[..., ::-1]
    pixels = (rgb * IMAGENET_DEVIATION + IMAGENET_MEAN) * 255
    np.testing.assert_allclose(pixels, whole[top : top + 224, left : left + 224], atol=1.001)


@pytest.mark.parametrize(
    ("shape", "dtype", "options", "cause"),
    [
        ([1, 784], "f4", [], "'x' is float32[1, 784]"),
        ([4, 3, 8, 8], "f4", [], "[1,C,H,W]"),
        ([1, 5, 8, 8], "f4", [], "1 or 3 channels"),
        ([1, 3, 8, 8], "i8", [], "float32 or uint8"),
        ([1, 1, 8, 8], "f4", ["--bias", "1,2,3"], "1 channel"),
        ([1, 3, 8, 8], "f4", ["--scale", "1,2"], "--scale"),
        ([1, 3, 8, 8], "f4", ["--scale", "1/0"], "--scale"),
    ],
)
def test_inputs_that_cannot_take_the_picture(tenon, picture, shape, dtype, options, cause):
    model = saved(identity(shape, dtype), picture.parent)
    assert_refused(tenon("run", model, "--input", picture, *options), cause)


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
@pytest.mark.parametrize("kept", [0.02, 0.8])
def test_a_picture_that_is_cut_short(tenon, picture, kind, kept):
    noise().save(picture, kind)
    data = picture.read_bytes()
    picture.write_bytes(data[: int(len(data) * kept)])
    assert_refused(tenon("run", saved(identity(), picture.parent), "-i", picture), picture, kind)


def test_pictures_that_are_refused_by_name(tenon, picture):
    run = ["run", saved(identity(), picture.parent), "--input", picture]
    picture.write_bytes(png(900_000, 900_000, []))
    assert_refused(tenon(*run), "900000 x 900000")
    noise().convert("CMYK").save(picture, "JPEG")
    assert_refused(tenon(*run), "CMYK")


def test_picture_options_without_a_picture(tenon, tmp_path):
    array = saved_array(np.float32([1]), tmp_path)
    process = tenon("run", saved(identity(), tmp_path), "--input", array, "--scale", 2)
    assert process.returncode == 0
    assert "apply only to pictures" in process.stderr
