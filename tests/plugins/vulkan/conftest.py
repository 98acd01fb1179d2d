"""Puts faulty_driver.cpp in the place of the machine's Vulkan drivers."""

import ctypes
import faulthandler
import json
import sys

import pytest

from plugins.gpu.backends import VULKAN

HANG_SECONDS = 600


class FaultyDriver:
    def __init__(self, library, patch):
        self._library = ctypes.CDLL(str(library))
        self._patch = patch
        self.set()

    def set(self, **faults):
        """Takes the words that faulty_driver.cpp lists, for this process and those it starts."""
        self._patch.setenv("FAULTY_DRIVER", " ".join(f"{k}={v}" for k, v in faults.items()))
        self.calls("vkCreateInstance")  # it notices the change

    def calls(self, function):
        return self._library.faulty_driver_calls(function.encode())

    def objects(self):
        return self._library.faulty_driver_objects()


@pytest.fixture
def driver(build_dir, tmp_path, monkeypatch):
    VULKAN.runtime()
    try:
        ctypes.CDLL("libvulkan_lvp.so")
    except OSError:
        pytest.skip("needs lavapipe")
    library = build_dir / "test-plugins" / "vulkan" / "faulty_driver.so"
    manifest = tmp_path / "faulty_driver.json"
    icd = {"library_path": str(library), "api_version": "1.3.0"}
    manifest.write_text(json.dumps({"file_format_version": "1.0.0", "ICD": icd}))
    for variable in ["VK_DRIVER_FILES", "VK_ICD_FILENAMES"]:
        monkeypatch.setenv(variable, str(manifest))

    # Nothing else would end a test that hangs inside the library.
    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True, file=sys.__stderr__)
    yield FaultyDriver(library, monkeypatch)
    faulthandler.cancel_dump_traceback_later()
