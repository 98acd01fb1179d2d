"""Pictures as inputs, against Pillow."""

import io
import struct
import subprocess
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from cli.helpers import assert_refused, first_output, identity, saved, saved_array
from testdir import dev_cache

IMAGENET = ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
CLIP = ([0.48145466, 0.4578275, 0.40821073], [0.26862954, 0.26130258, 0.27577711])
ORIENTATION = 0x112
ADAM7 = [
    (0, 0, 8, 8),
    (4, 0, 8, 8),
    (0, 4, 4, 8),
    (2, 0, 4, 4),
    (0, 2, 2, 4),
    (1, 0, 2, 2),
    (0, 1, 1, 2),
]


def noise(width=37, height=23, channels=3):
    shape = (height, width, channels)
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, shape, np.uint8))


def encoded(image, kind, **settings):
    file = io.BytesIO()
    image.save(file, kind, **settings)
    return file.getvalue()


def png(width, height, rows, depth=8, colour_type=2, interlaced=False, last_chunks=(b"IEND",)):
    """A file of kinds that Pillow does not write."""
    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, interlaced)
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    chunks = [b"IHDR" + header, b"IDAT" + data, *last_chunks]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def exif(orientation, order="<"):
    """A directory whose second entry is the orientation."""
    entries = struct.pack(f"{order}HHIIHHIHH", 0x100, 4, 1, 37, ORIENTATION, 3, 1, orientation, 0)
    start = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HIH", 42, 8, 2)
    return b"Exif\0\0" + start + entries + bytes(4)


def with_many_scans():
    data = encoded(noise().convert("L"), "JPEG", progressive=True)
    start = data.index(b"\xff\xda")
    scan = data[start : data.index(b"\xff\xc4", start)]
    return data[:start] + scan * 600 + data[start:]


@pytest.fixture
def picture(tmp_path):
    noise().save(tmp_path / "picture.png")
    return tmp_path / "picture.png"


@pytest.fixture
def convert(tenon, tmp_path):
    """What a model with the given input receives for a file, or for its bytes."""

    def run(file, shape=("h", "w", 3), dtype=np.uint8, options=""):
        if isinstance(file, bytes):
            (tmp_path / "no extension").write_bytes(file)
            file = tmp_path / "no extension"
        return first_output(tenon, saved(identity(shape, dtype), tmp_path), file, *options.split())

    return run


@pytest.mark.parametrize(
    ("mode", "kind", "settings"),
    [
        *[(mode, "PNG", {}) for mode in ["1", "L", "LA", "P", "RGB", "RGBA"]],
        ("P", "PNG", {"transparency": 15}),
        ("P", "PNG", {"bits": 4}),
        ("L", "PNG", {"transparency": 128}),
        *[(mode, "JPEG", {}) for mode in ["L", "RGB", "CMYK"]],
        ("RGB", "JPEG", {"progressive": True, "subsampling": 0}),
        ("RGB", "JPEG", {"restart_marker_blocks": 1}),
        ("CMYK", "JPEG", {"progressive": True}),
    ],
)
def test_decoding(convert, mode, kind, settings):
    image = noise(channels=4)
    if mode == "CMYK":  # a conversion would use no black ink
        image = Image.frombytes(mode, image.size, image.tobytes())
    elif "A" not in mode:
        image = image.convert("RGB")
    data = encoded(image.convert(mode), kind, **settings)
    expected = Image.open(io.BytesIO(data)).convert("RGBA")
    np.testing.assert_array_equal(convert(data, ["h", "w", 4]), expected)


def test_ycck_jpeg(convert):
    cmyk = encoded(Image.frombytes("CMYK", (37, 23), noise(channels=4).tobytes()), "JPEG")
    transform = cmyk.index(b"Adobe") + 11
    ycck = cmyk[:transform] + b"\2" + cmyk[transform + 1 :]
    np.testing.assert_array_equal(convert(ycck), Image.open(io.BytesIO(ycck)).convert("RGB"))
    assert not np.array_equal(convert(ycck), convert(cmyk))


@pytest.mark.parametrize(("colour_type", "mode"), [(0, "L"), (2, "RGB"), (4, "LA"), (6, "RGBA")])
def test_interlaced_16_bit_png(convert, colour_type, mode):
    image = noise(channels=4).convert(mode)
    deep = np.maximum(np.asarray(image, int) * 257 - 100, 0).astype(">u2")
    rows = [row for left, top, dx, dy in ADAM7 for row in deep[top::dy, left::dx]]
    data = png(37, 23, rows, 16, colour_type, interlaced=True)
    np.testing.assert_array_equal(convert(data, ["h", "w", 4]), image.convert("RGBA"))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("kind", "order"), [("JPEG", "<"), ("PNG", ">")])
def test_exif_orientation(convert, orientation, kind, order):
    mode = ["RGB", "L", "RGBA" if kind == "PNG" else "RGB"][orientation % 3]
    data = encoded(noise(70, 67).convert(mode), kind, exif=exif(orientation, order))
    stored = Image.open(io.BytesIO(data))
    assert stored.getexif()[ORIENTATION] == orientation
    np.testing.assert_array_equal(convert(data), ImageOps.exif_transpose(stored).convert("RGB"))


def test_what_follows_a_pngs_pixels(convert):
    pixels = np.asarray(noise())
    late_exif = png(37, 23, pixels, last_chunks=[b"eXIf" + exif(3)[6:], b"IEND"])
    np.testing.assert_array_equal(convert(late_exif), pixels[::-1, ::-1])
    np.testing.assert_array_equal(convert(png(37, 23, pixels, last_chunks=[])), pixels)


@pytest.mark.parametrize("data", [exif(9), exif(6)[:30], b"Exif\0\0II*\0\xff\xff\xff\xff"])
def test_damaged_exif_leaves_the_picture_as_it_is(convert, data):
    expected = Image.open(io.BytesIO(encoded(noise(), "JPEG")))
    np.testing.assert_array_equal(convert(encoded(noise(), "JPEG", exif=data)), expected)


def test_exif_among_a_million_markers_of_its_kind(convert):
    data = encoded(noise(), "JPEG", exif=exif(6))
    xmp, empty = b"\xff\xe1\0\x08http:/", b"\xff\xe1\0\2"
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    np.testing.assert_array_equal(convert(data[:2] + xmp + empty * 10**6 + data[2:]), expected)


@pytest.mark.parametrize("size", [(9, 5), (101, 65), (35, 51), (1, 1), (37, 7), (5, 23)])
@pytest.mark.parametrize("name", ["nearest", "bilinear", "bicubic"])
def test_resizing(convert, picture, size, name):
    expected = np.asarray(noise().resize(size, Image.Resampling[name.upper()]))
    actual = convert(picture, expected.shape, options=f"--filter {name} --layout hwc")
    np.testing.assert_array_equal(actual, expected)


def test_alpha_weighs_colours_only_where_it_is_kept(convert):
    image = noise(channels=4)
    for mode in ["RGBA", "RGB"]:
        expected = np.asarray(image.convert(mode).resize((20, 9), Image.Resampling.BILINEAR))
        np.testing.assert_array_equal(convert(encoded(image, "PNG"), expected.shape), expected)


@pytest.mark.parametrize(
    ("options", "size", "box", "resized", "corner", "background"),
    [
        ("--source 5,3,20,11", (20, 11), (5, 3, 25, 14), (20, 11), (0, 0), 0),
        ("--source 5,3,20,11 --size 9x30", (9, 30), (5, 3, 25, 14), (9, 30), (0, 0), 0),
        ("--source=-4,10,50,20 --size 16", (16, 16), (-4, 10, 46, 30), (16, 16), (0, 0), 0),
        ("--destination 2,3,10,8", (12, 11), None, (10, 8), (2, 3), 0),
        ("--destination=-5,4,30,30 --size 16", (16, 16), None, (30, 30), (-5, 4), 0),
        ("--fit pad --size 20 --background 1,2,3", (20, 20), None, (20, 12), (0, 4), (1, 2, 3)),
        ("--fit pad --size 30x10", (30, 10), None, (16, 10), (7, 0), 0),
        ("--fit crop --size 10", (10, 10), None, (16, 10), (-3, 0), 0),
        ("--crop 1/2 --size 20x6", (20, 6), None, (40, 24), (-10, -9), 0),
        ("--preprocess yolo", (640, 640), None, (640, 398), (0, 121), (114, 114, 114)),
    ],
)
def test_geometry(convert, picture, options, size, box, resized, corner, background):
    expected = Image.new("RGB", size, background)
    expected.paste(noise().crop(box).resize(resized, Image.Resampling.BILINEAR), corner)
    np.testing.assert_array_equal(convert(picture, options=options), expected)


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
    ("shape", "layout", "arrange"),
    [
        ([23 * 37 * 3], "hwc", lambda rgb: rgb.ravel()),
        (["n", 23 * 37 * 3], "chw", lambda rgb: rgb.transpose(2, 0, 1).reshape(1, -1)),
        ([1, 23 * 37], "chw", lambda rgb: (rgb @ [0.2126, 0.7152, 0.0722]).reshape(1, -1)),
    ],
)
def test_a_picture_fills_a_row(convert, picture, shape, layout, arrange):
    actual = convert(picture, shape, "f4", f"--size 37x23 --layout {layout}")
    expected = arrange(np.asarray(noise()) / 255).astype(np.float32)
    np.testing.assert_allclose(actual, expected, atol=1e-6, strict=True)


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
        ("f4", "--mean .1,.2,.3 --std .5", lambda rgb: (rgb / 255 - [0.1, 0.2, 0.3]) / 0.5),
        ("f2", "", lambda rgb: (rgb / 255).astype("f2")),
        ("f8", "", lambda rgb: rgb / 255),
        ("u1", "--scale 2 --bias -100", lambda rgb: np.clip(rgb * 2 - 100, 0, 255)),
        ("i1", "", lambda rgb: rgb - 128),
        ("i4", "--scale 1/2 --bias -60", lambda rgb: np.round(rgb / 2 - 60)),
        (
            "i4",
            "--scale 1e8 --bias -1e10",
            lambda rgb: np.clip(rgb * 1e8 - 1e10, -(2**31), 2**31 - 1),
        ),
    ],
)
def test_scale_bias_and_channel_order(convert, picture, dtype, options, formula):
    actual = convert(picture, dtype=dtype, options=options)
    np.testing.assert_allclose(actual, formula(np.asarray(noise(), float)), atol=1e-6)


def test_bgra(convert):
    actual = convert(
        encoded(noise(channels=4), "PNG"), [4, "h", "w"], "f4", "--channels bgr --bias 1,2,3"
    )
    expected = np.asarray(noise(channels=4))[..., [2, 1, 0, 3]] / 255 + [1, 2, 3, 0]
    np.testing.assert_allclose(actual, expected.transpose(2, 0, 1), atol=1e-6)


@pytest.mark.parametrize(
    ("options", "size", "resized", "corner", "statistics"),
    [
        ("imagenet", (500, 375), (341, 256), (58, 16), IMAGENET),
        ("imagenet --channels bgr", (100, 134), (256, 343), (16, 60), IMAGENET),
        ("imagenet-v2", (500, 375), (309, 232), (42, 4), IMAGENET),
        ("clip", (375, 500), (224, 298), (0, 37), CLIP),
        (
            "caffe",
            (500, 375),
            (341, 256),
            (58, 16),
            (np.array([123.68, 116.779, 103.939]) / 255, 1 / 255),
        ),
    ],
)
def test_presets(convert, options, size, resized, corner, statistics):
    (left, top), (mean, deviation) = corner, statistics
    resampling = Image.Resampling.BICUBIC if options == "clip" else Image.Resampling.BILINEAR
    whole = np.asarray(noise(*size).resize(resized, resampling))
    expected = (whole[top : top + 224, left : left + 224] / 255 - mean) / deviation

    actual = convert(encoded(noise(*size), "PNG"), dtype="f4", options=f"--preprocess {options}")

    rgb = actual[..., ::-1] if "bgr" in options or options == "caffe" else actual
    np.testing.assert_allclose(rgb, expected, rtol=1e-6, atol=1e-6)


TORCHVISION = """
import sys, numpy
from importlib.metadata import distribution
from PIL import Image
from torchvision.models import ResNet50_Weights as Weights

folder = distribution("scikit-image").locate_file("skimage/data")
for index, name in enumerate(["astronaut", "coffee", "chelsea", "motorcycle_left", "camera"]):
    path = f"{sys.argv[1]}/{name}.jpg"
    photo = numpy.asarray(Image.open(folder / f"{name}.png"))
    Image.fromarray(photo.swapaxes(0, 1) if index % 2 else photo).save(path)
    presets = {"imagenet": Weights.IMAGENET1K_V1, "imagenet-v2": Weights.IMAGENET1K_V2}
    rgb = Image.open(path).convert("RGB")
    numpy.savez(path, **{key: weights.transforms()(rgb) for key, weights in presets.items()})
"""


@pytest.mark.full
def test_presets_against_torchvision(convert, tmp_path):
    subprocess.run([dev_cache() / "venv-full/bin/python", "-c", TORCHVISION, tmp_path], check=True)
    photos = list(tmp_path.glob("*.jpg"))
    assert len(photos) == 5
    for photo in photos:
        for name, expected in np.load(f"{photo}.npz").items():
            actual = convert(photo, [3, 224, 224], "f4", f"--preprocess {name}")
            np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("shape", "dtype", "options", "cause"),
    [
        ([1, 784], "f4", [], "'x' is float32[1, 784]"),
        ([784], "f4", ["--size", "28"], "give --size and --layout"),
        ([784], "f4", ["--size", "27", "--layout", "hwc"], "not 27 x 27 pixels"),
        ([784], "f4", ["--size", "28x14", "--layout", "hwc"], "not 28 x 14 pixels"),
        ([784], "f4", ["--size", str(2**62), "--layout", "hwc"], "pixels of 1, 3 or 4"),
        ([4, 3, 8, 8], "f4", [], "[1,C,H,W]"),
        ([1, 5, 8, 8], "f4", [], "1, 3 or 4 channels"),
        ([1, 3, 8, 8], "f4", ["--layout", "hwc"], "there are 8"),
        ([8], "f4", ["--layout", "hw"], "needs 2 axes"),
        ([1, 3, 8, 8], "f4", ["--source", "37,0,5,5"], "outside the 37 x 23"),
        ([1, 3, 8, 8], "f4", ["--destination", "0,8,5,5"], "outside the 8 x 8"),
        ([1, 3, 8, 8], "f4", ["--source", "0,0,9999999,9999999"], "far larger than the picture"),
        ([1, 3, 8, 8], "f4", ["--source", "1,2,3"], "--source"),
        ([1, 3, 8, 8], "f4", ["--background", "256"], "--background"),
        ([1, 3, 8, 8], "f4", ["--crop", "1/2", "--fit", "pad"], "--fit pad"),
        ([1, 3, 8, 8], "f4", ["--mean", "1", "--scale", "1"], "choose one"),
        ([1, 3, 8, 8], "f4", ["--std", "0"], "--std"),
        ([1, 3, 8, 8], "f4", ["--max-pixels", "850"], "limit of 850"),
        ([1, 3, "h", "w"], "f4", ["--size", "99999999"], "99999999 x 99999999"),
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
    assert_refused(
        tenon("run", saved(identity(), picture.parent), "-i", picture), picture, kind, "ends early"
    )


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: png(900_000, 900_000, []), "900000 x 900000 pixels, more than the limit"),
        (lambda: png(2**31 - 1, 1, []), "2147483647 x 1"),
        (
            lambda: encoded(noise(), "JPEG").replace(b"\0\x17\0\x25", b"\xea\x60" * 2, 1),
            "60000 x 60000",
        ),
        (with_many_scans, "500 progressive scans"),
        *[
            (lambda end=end: b"\xff\xd8\xff\xe1\0\x09Exif"[:end], "ends early")
            for end in (4, 5, 10)
        ],
        *[
            (lambda start=start: start + bytes(32), f"{kind} pictures are not supported")
            for kind, start in [
                ("AVIF", b"\0\0\0\x1cftypavif"),
                ("AVIF", b"\0\0\0\x2cftypavis"),
                ("HEIF", b"\0\0\0\x18ftypheic"),
                ("HEIF", b"\0\0\0\x18ftypmif1"),
                ("JPEG XL", b"\xff\x0a"),
                ("JPEG XL", b"\0\0\0\x0cJXL \r\n\x87\n"),
                ("TIFF", b"MM\0*"),
            ]
        ],
        *[
            (lambda kind=kind: encoded(noise(), kind), f"{kind} pictures are not supported")
            for kind in ["BMP", "GIF", "TIFF", "WebP"]
        ],
    ],
)
def test_pictures_that_are_refused_by_name(tenon, picture, make, cause):
    picture.write_bytes(make())
    assert_refused(tenon("run", saved(identity(), picture.parent), "--input", picture), cause)


def test_picture_options_without_a_picture(tenon, tmp_path):
    array = saved_array(np.float32([1]), tmp_path)
    process = tenon("run", saved(identity(), tmp_path), "--input", array, "--scale", 2)
    assert process.returncode == 0
    assert "apply only to pictures" in process.stderr
