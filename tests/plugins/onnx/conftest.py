import pytest

from tenon_ctypes import Model, Runtime, Session


@pytest.fixture(scope="module")
def load():
    """Loads a ModelProto, bytes or a path."""
    runtime = Runtime({"runtime.backends": "reference"})

    def load_model(source):
        is_proto = hasattr(source, "SerializeToString")
        return Model(source.SerializeToString() if is_proto else source, runtime=runtime)

    return load_model


@pytest.fixture(scope="module")
def run(load):
    return lambda source, **inputs: Session(load(source)).run(inputs)
