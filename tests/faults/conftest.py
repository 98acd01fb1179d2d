import pytest

from plugins.opengl.conftest import faulty_egl, in_new_process  # noqa: F401
from plugins.vulkan.conftest import driver  # noqa: F401
from soak import BACKENDS
from support.error_codes import UNAVAILABLE
from support.onnx_models import parse_model
from tenon_ctypes import Model, TenonError


@pytest.fixture(scope="session", params=BACKENDS)
def backend(request, build_dir):
    """The name of each backend in turn. The test is skipped where that one cannot start."""
    name = request.param
    if name != "reference" and not any((build_dir / "lib/tenon").glob(f"tenon_{name}.*")):
        pytest.skip(f"the {name} backend is not built")
    try:
        model = parse_model("g (float[1] x) => (float[1] y) { y = Neg(x) }")
        Model(model.SerializeToString(), {"runtime.backends": name, "runtime.fallback": False})
    except TenonError as error:
        if error.code != UNAVAILABLE:
            raise
        pytest.skip(str(error))
    return name
