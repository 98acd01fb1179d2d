import functools
import shutil

import pytest

from support.stored_models import write_stored_model


@pytest.fixture(scope="session")
def _originals(tenon, tmp_path_factory):
    return functools.cache(
        lambda kind: write_stored_model(kind, tmp_path_factory.mktemp(kind), tenon)
    )


@pytest.fixture
def stored(_originals, tmp_path):
    """Gives a folder with a model of that format, whose weights are in a second file."""
    return lambda kind: shutil.copytree(_originals(kind), tmp_path / "net")


@pytest.fixture
def load(tenon):
    """A load that hangs fails the test."""

    def run(model, *options, **settings):
        return tenon("inspect", model, "--backend", "reference", *options, timeout=30, **settings)

    return run
