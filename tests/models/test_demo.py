"""The demo's trained classifier, run as tools/demo.sh runs it."""

import pytest

from support.paths import DEMO


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_names_the_shape_in_the_sample(tenon, backend):
    labels = DEMO / "labels.txt"
    result = tenon(
        *("run", DEMO / "shapes.onnx", "--input", DEMO / "sample.png"),
        *("--top", 1, "--labels", labels, "--backend", backend, "--strict"),
    )
    assert result.returncode == 0, result.stderr
    assert [label for label in labels.read_text().split() if label in result.stdout] == ["star"]
