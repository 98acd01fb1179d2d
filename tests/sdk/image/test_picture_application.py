"""Tenon::image, from an application that is built against the installed tree."""

import json

import pytest

from support.paths import DEMO


@pytest.mark.parametrize("preset", [[], ["imagenet"]])
def test_the_example_agrees_with_the_command(installed, examples, preset):
    model, picture = DEMO / "shapes.onnx", DEMO / "sample.png"
    options = ["--top", 3, "--json", *(["--preprocess", *preset] if preset else [])]
    report = json.loads(installed.tenon("run", model, "--input", picture, *options).stdout)
    expected = [
        entry[key] for entry in report["outputs"][0]["top"][0] for key in ("index", "score")
    ]
    printed = installed.run(examples / "app_pictures", model, picture, *preset).stdout
    assert [float(word) for word in printed.split()] == pytest.approx(expected, rel=1e-4)


def test_an_error_names_the_file(installed, examples):
    model = DEMO / "shapes.onnx"
    error = installed.run(examples / "app_pictures", model, model, status=1).stderr
    assert f"{model}: not a PNG or JPEG picture" in error
