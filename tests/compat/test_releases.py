"""What was written against a release, or stored by it, works with today's build."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from compat.freeze import (
    ENCODINGS,
    HEADER_FOLDERS,
    PYTHON_NAMES,
    SURFACE,
    digest_of,
    flags_by_command,
)
from support.paths import ROOT
from support.programs import run_program
from tenon_ctypes import Model, Session

RELEASES = sorted(Path(__file__).parent.glob("release-*"))
TODAYS_HEADERS = ROOT / "sdk/include"
FUNCTION = re.compile(r"^TENON_API [^;#]*;", re.MULTILINE)
CONSTANT = re.compile(r"\b(TENON_\w+) = (-?\w+)")
# A line of Clang's layout of a record: an offset, and a field of the record itself or its name.
LAYOUT_LINE = re.compile(r"^ *(\d+) \| (?:struct (\w+)|  (\S.*))$", re.MULTILINE)


@pytest.fixture(scope="module", params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def surface(release):
    return json.loads((release / SURFACE).read_text())


def test_the_frozen_files_are_untouched(release, surface):
    """A rename or a reformatting of the whole tree would otherwise hide a break."""
    assert digest_of(release) == surface["sha256"]


@pytest.mark.parametrize("headers", ["frozen", "today's"])
def test_its_application_runs_with_its_plugin(release, headers, build_dir, tmp_path):
    include = release / "include" if headers == "frozen" else TODAYS_HEADERS
    compiler = ["c++", "-std=c++20", f"-I{include}"]
    plugins = tmp_path / "plugins"
    plugins.mkdir()
    shared = ["-shared", "-fPIC", "-fvisibility=hidden"]
    run_program(*compiler, *shared, release / "plugin.cpp", "-o", plugins / "tenon_old.so")
    library = [f"-L{build_dir}/lib", "-ltenon", f"-Wl,-rpath,{build_dir}/lib"]
    run_program(*compiler, release / "application.cpp", *library, "-o", tmp_path / "application")

    (tmp_path / "three.weights").write_text("123")
    printed = run_program(tmp_path / "application", plugins, tmp_path).stdout
    assert printed == (release / "application.txt").read_text()


def test_its_headers_are_all_there(release):
    for header in (release / "include").rglob("*.h*"):
        name = header.relative_to(release / "include")
        assert any((folder / name).is_file() for folder in HEADER_FOLDERS), name


@pytest.mark.parametrize("example", ["pictures", "webnn_cpp"])
def test_its_users_of_the_static_libraries_still_compile(release, example):
    includes = [f"-I{folder}" for folder in HEADER_FOLDERS]
    source = release / "examples" / example / "main.cpp"
    run_program("c++", "-std=c++20", "-fsyntax-only", *includes, source)


def test_its_kernel_specs_are_all_accepted(release, tenon):
    folder = release / "examples/kernels"
    result = tenon("plugins", "--plugin-dir", folder)
    assert (result.returncode, result.stderr) == (0, "")
    for spec in folder.glob("*.kernel.json"):
        assert json.loads(spec.read_text())["name"] in result.stdout


def test_its_c_functions_and_constants_are_the_same(release, tmp_path):
    """C accepts a second declaration of a function only if the types agree."""
    headers = sorted((release / "include").rglob("*.h"))
    frozen = "".join(path.read_text() for path in headers)
    functions = FUNCTION.findall(frozen)
    assert len(functions) > 50

    lines = [f'#include "{path.relative_to(release / "include")}"' for path in headers]
    names = [re.search(r"(\w+)\(", function)[1] for function in functions]
    lines += [f'_Static_assert(sizeof &{name} > 0, "");' for name in names]
    lines += functions
    lines += [f'_Static_assert({name} == {value}, "");' for name, value in CONSTANT.findall(frozen)]
    (tmp_path / "both.c").write_text("\n".join(lines))
    run_program("cc", "-fsyntax-only", f"-I{TODAYS_HEADERS}", tmp_path / "both.c")


def struct_fields(include, headers, folder):
    """Each field of each of Tenon's structs, as its struct, offset, type and name."""
    source = folder / "layouts.c"
    source.write_text("".join(f'#include "{header}"\n' for header in headers))
    dump = ["-fsyntax-only", "-Xclang", "-fdump-record-layouts-complete"]
    layouts = run_program("clang-16", *dump, f"-I{include}", source).stdout
    fields, struct = set(), ""
    for offset, name, field in LAYOUT_LINE.findall(layouts):
        struct = name or struct
        if field and struct.startswith("tenon_"):
            fields.add((struct, int(offset), field))
    return fields


def test_the_fields_of_its_structs_are_in_their_places(release, tmp_path):
    include = release / "include"
    headers = [path.relative_to(include) for path in sorted(include.rglob("*.h"))]
    frozen = struct_fields(include, headers, tmp_path)
    assert ("tenon_opengl_buffer", 16, "uint64_t offset") in frozen
    assert frozen - struct_fields(TODAYS_HEADERS, headers, tmp_path) == set()


@pytest.mark.parametrize("backend", ["reference", "cpu"])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_its_packages_give_the_same_answers(release, encoding, backend):
    package = release / "packages" / encoding
    assert f'"{encoding}"' in (package / "graph.json").read_text()
    session = Session(Model(package, {"runtime.backends": backend}))
    outputs = session.run(dict(np.load(release / "packages/inputs.npz")))
    expected = np.load(release / "packages/outputs.npz")[encoding]
    np.testing.assert_allclose(outputs["y"], expected, rtol=1e-5, atol=1e-4)


def test_its_configuration_keys_are_all_known(release, tenon):
    result = tenon("inspect", release / "packages/raw", "--config", release / "tenon.ini")
    assert (result.returncode, result.stderr) == (0, "")


def test_its_flags_are_all_there(surface, tenon):
    today = flags_by_command(tenon)
    for command, flags in surface["flags"].items():
        assert set(flags.split()) <= set(today[command]), command


def test_its_python_names_are_all_there(release):
    """A function may gain parameters, after those that it had."""
    today = (ROOT / PYTHON_NAMES).read_text().splitlines()
    for name in (release / PYTHON_NAMES.name).read_text().splitlines():
        assert any(line == name or line.startswith(with_more_parameters(name)) for line in today)


def with_more_parameters(name):
    return name[:-1] if name.endswith("()") else name.removesuffix(")") + ", "
