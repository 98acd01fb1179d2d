"""The .zip for Windows, unpacked in a Wine prefix of its own. tools/test-windows.sh runs these."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.paths import ROOT
from support.programs import TIMEOUT_S, run_program

TOOLCHAIN = ROOT / "tools/toolchains/mingw-w64.cmake"


class Windows:
    def __init__(self, root):
        self.drive = root / "drive_c"
        self.prefix = self.drive / "Program Files/Tenón 张"
        # With these DLLs off, Wine fetches neither Mono nor Gecko, and starts no debugger.
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(root),
            "LC_ALL": "C.UTF-8",
            "WINEPREFIX": str(root),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=d",
        }

    def name_of(self, path):
        """A path as Windows programs know it."""
        return "C:\\" + "\\".join(path.relative_to(self.drive).parts)

    def run(self, program, *arguments, env=None, **options):
        words = [self.name_of(word) if isinstance(word, Path) else word for word in arguments]
        return run_program("wine", program, *words, env=self.environment | (env or {}), **options)

    def tenon(self, *arguments, **options):
        return self.run(self.prefix / "bin/tenon.exe", *arguments, **options)

    def build(self, source, build):
        """Cross-compiles a project against the installed SDK."""
        package = f"-DTenon_DIR={self.prefix}/lib/cmake/Tenon"
        options = ["-G", "Ninja", "--toolchain", TOOLCHAIN, "-DCMAKE_BUILD_TYPE=None", package]
        run_program("cmake", "-S", source, "-B", build, *options)
        run_program("cmake", "--build", build)
        return build


@pytest.fixture(scope="session")
def windows_build():
    if "WINDOWS_BUILD_DIR" not in os.environ:
        pytest.skip("needs the Windows build; run tools/test-windows.sh")
    return Path(os.environ["WINDOWS_BUILD_DIR"])


@pytest.fixture(scope="session")
def unpacked(windows_build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("zip")
    run_program("cpack", "--config", windows_build / "CPackConfig.cmake", "-B", folder)
    [archive] = folder.glob("*.zip")
    shutil.unpack_archive(archive, folder)
    return folder / archive.stem


@pytest.fixture(scope="session")
def windows(unpacked, tmp_path_factory):
    system = Windows(tmp_path_factory.mktemp("wine"))
    # Wine's own processes stay, so they must hold no pipe that a test waits on.
    quiet = {"env": system.environment, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run(["wineserver", "--persistent"], check=True, **quiet)
    try:
        subprocess.run(["wine", "wineboot", "--init"], check=True, timeout=TIMEOUT_S, **quiet)
        unpacked.rename(system.prefix)
        yield system
    finally:
        subprocess.run(["wineserver", "--kill"], check=False, **quiet)
        subprocess.run(["wineserver", "--wait"], check=False, **quiet)
        shutil.rmtree(system.drive / "windows", ignore_errors=True)  # most of a gigabyte


@pytest.fixture
def folder(windows, tmp_path):
    """An empty folder on drive C, with letters that no single code page has."""
    path = windows.drive / tmp_path.name / "Modèles 模型 Ж"
    path.mkdir(parents=True)
    return path


@pytest.fixture(scope="session")
def programs(windows):
    return windows.build(Path(__file__).parent / "programs/project", windows.drive / "programs")
