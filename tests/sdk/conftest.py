"""An installed Tenon, moved to an awkward path, and the examples built against it."""

import os

import pytest

from support.programs import run_program


class Installed:
    run = staticmethod(run_program)

    def __init__(self, prefix):
        self.prefix = prefix

    def tenon(self, *arguments, **options):
        return run_program(self.prefix / "bin" / "tenon", *arguments, **options)

    def build(self, source, build, *options):
        flags = "-Wall -Wextra -Wpedantic -Werror -Wno-missing-field-initializers"
        variables = os.environ | {"CFLAGS": flags, "CXXFLAGS": flags, "CMAKE_GENERATOR": "Ninja"}
        prefix = f"-DCMAKE_PREFIX_PATH={self.prefix}"
        run_program("cmake", "-S", source, "-B", build, prefix, *options, env=variables)
        run_program("cmake", "--build", build)
        return build


@pytest.fixture(scope="session")
def installed(build_dir, tmp_path_factory):
    first = tmp_path_factory.mktemp("prefix")
    run_program("cmake", "--install", build_dir, "--prefix", first)
    return Installed(first.rename(first.parent / "Tenón für 张 SDK"))


@pytest.fixture(scope="session")
def examples(installed, tmp_path_factory):
    """The build folder of the examples, from their installed sources."""
    source = installed.prefix / "share" / "tenon" / "examples"
    return installed.build(
        source, tmp_path_factory.mktemp("examples"), "-DCMAKE_BUILD_TYPE=Release"
    )
