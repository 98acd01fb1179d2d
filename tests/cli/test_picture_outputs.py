"""Outputs as pictures, and the lowest scores."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from cli.helpers import assert_refused, identity, json_of, saved, saved_array, words_of

RGBA = np.random.default_rng(0).integers(0, 256, (6, 7, 4), np.uint8)
RGB, GREY = RGBA[..., :3], RGBA[..., 0]


@pytest.fixture
def run(tenon, tmp_path):
    """Runs a model whose output is the given array."""

    def run(array, options):
        model = saved(identity(None, array.dtype), tmp_path)
        file = saved_array(array, tmp_path)
        return tenon("run", model, "--input", file, *options.split(), cwd=tmp_path)

    return run


@pytest.mark.parametrize(
    ("array", "options", "expected"),
    [
        (RGB, "", RGB),
        (RGBA[None].astype("i4"), "", RGBA),
        (np.float32(RGB.transpose(2, 0, 1)[None] / 255), "", RGB),
        (np.float16(RGBA[..., [2, 1, 0, 3]] / 255), "--channels bgr", RGBA),
        (np.float32(GREY[None, None] / 127.5 - 1), "--output-range -1,1", GREY),
        (np.float32(GREY), "--output-range 255,0", 255 - GREY),
        (np.float32(RGB / 255 - 0.5) * 4, "--mean .5 --std .25 --output-range input", RGB),
        (GREY > 99, "", (GREY > 99) * 255),
        (
            np.float32([[np.nan, -9], [0.5, 1.5], [2.5, np.inf]]),
            "--output-range 0,255",
            [[0, 0], [0, 2], [2, 255]],
        ),
        (np.float32([[10, 30], [14, np.inf]]), "--output-range auto", [[0, 255], [51, 255]]),
    ],
)
def test_png(run, tmp_path, array, options, expected):
    process = run(array, f"-o out --output-format png --json {options}")
    assert Path(json_of(process)["outputs"][0]["files"][0]) == Path("out/output_0.png")
    assert process.stderr == ""
    with Image.open(tmp_path / "out/output_0.png") as written:
        np.testing.assert_array_equal(written, expected)


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
def test_jpeg_is_what_pillow_would_write(run, tmp_path, mode):
    image = Image.fromarray(RGBA).resize((200, 150)).convert(mode)
    json_of(run(np.asarray(image), "-o . --output-format jpeg --json"))
    image.convert(mode.removesuffix("A")).save(tmp_path / "expected.jpg", quality=95)
    with (
        Image.open(tmp_path / "output_0.jpg") as ours,
        Image.open(tmp_path / "expected.jpg") as its,
    ):
        np.testing.assert_array_equal(ours, its)


def test_a_batch_gives_a_file_for_each_item(run, tmp_path):
    batch = np.stack([RGB, 255 - RGB])
    files = json_of(run(batch, "-o . --output-format png --json"))["outputs"][0]["files"]
    assert [Path(file).name for file in files] == ["output_0_0.png", "output_0_1.png"]
    np.testing.assert_array_equal([Image.open(tmp_path / file) for file in files], batch)


@pytest.mark.parametrize("shape", [(10,), (1, 10), (1, 10, 1, 1), (1, 5, 8, 8), (0, 3, 8, 8)])
def test_other_shapes_stay_arrays(run, tmp_path, shape):
    process = run(np.zeros(shape, "f4"), "-o . --output-format png")
    assert "not a picture's shape" in process.stderr
    assert np.load(tmp_path / "output_0.npy").shape == shape


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--output-format png", "--output-dir"),
        ("-o . --output-format gif", "npy or png or jpeg"),
        ("-o . --output-range 0,1", "--output-format"),
        ("-o . --output-format png --output-range 1,1", "two different numbers"),
        ("--top 1 --bottom 1", "--bottom"),
    ],
)
def test_bad_options(run, options, cause):
    assert_refused(run(RGB, options), cause)


def test_the_lowest_scores(run):
    scores = np.float32([[np.nan, 3, 1, 1]])
    (row,) = json_of(run(scores, "--bottom 9 --json"))["outputs"][0]["bottom"]
    assert [entry["index"] for entry in row] == [2, 3, 1, 0]
    assert words_of(run(np.int64([2**62 + 1, 2**62]), "--bottom 1"))[-1] == f"1 {2**62}"
