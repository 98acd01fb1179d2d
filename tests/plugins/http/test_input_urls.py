"""Pictures and arrays as inputs, from a URL."""

import io

import numpy as np
import pytest
from PIL import Image

from cli.helpers import assert_refused, first_output, identity, saved

PIXELS = np.random.default_rng(0).integers(0, 256, (5, 7, 3), np.uint8)


@pytest.fixture
def network(tmp_path):
    return saved(identity(["h", "w", 3], np.uint8), tmp_path)


@pytest.mark.parametrize("name", ["", "x="])
@pytest.mark.parametrize(
    "save",
    [lambda file: Image.fromarray(PIXELS).save(file, "PNG"), lambda file: np.save(file, PIXELS)],
)
def test_an_input_from_a_url(tenon, server, network, name, save):
    save(file := io.BytesIO())
    server.files["/input"] = file.getvalue()
    actual = first_output(tenon, network, f"{name}{server.url}/input?size=small")
    np.testing.assert_array_equal(actual, PIXELS)


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("/absent.png", "absent.png"),
        ("/page.png", "an HTML or XML page"),
        ("/cut.png", "ends early"),
    ],
)
def test_a_failure_names_its_cause_and_hides_the_token(tenon, server, network, path, cause):
    server.files |= {"/page.png": b"<html>Sign in</html>", "/cut.png": b"\x89PNG\r\n\x1a\n"}
    process = tenon("run", network, "--input", f"{server.url}{path}?token=hunter2")
    assert_refused(process, cause)
    assert "hunter2" not in process.stderr
