import pytest

from tenon_ctypes import Runtime


@pytest.fixture(scope="module")
def runtime():
    return Runtime({"cpu.threads": 2})
