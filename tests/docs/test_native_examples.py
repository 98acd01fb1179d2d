"""Compiles the manual's C and C++ blocks into one program, and runs each in its surroundings.

surroundings.cpp and surroundings.c declare what the blocks take for granted. In them, a line
`// EXAMPLE page.md: text` stands for the block of that page which contains the text.
"""

import os
import re
from pathlib import Path

import pytest

from docs.examples import blocks_to_run, run
from plugins.gpu.backends import VULKAN
from support.paths import ROOT

HERE = Path(__file__).parent
SOURCES = {"cpp": HERE / "surroundings.cpp", "c": HERE / "surroundings.c"}
MARKER = re.compile(r"^ *// EXAMPLE (\S+): (.+)\n", re.MULTILINE)
INCLUDE = re.compile(r"^#include .*", re.MULTILINE)
EXAMPLES = re.findall(r"^void (\w+)\(\) \{", SOURCES["cpp"].read_text(), re.MULTILINE)
NEED_A_GPU = {"keeping_a_gpu_busy", "webnn_graph"}
IN_THE_TUTORIAL = ("void leaky_relu", 'add("LeakyRelu"')


def block_for(marker):
    page, text = marker.groups()
    found = [b for b in blocks_to_run("c", "cpp") if b.page.name == page and text in b.text]
    assert len(found) == 1, f"{len(found)} blocks of {page} contain {text}"
    return found[0]


def with_examples(source):
    """The blocks' own includes move to the top, and the compiler's messages name their pages."""
    text = source.read_text()
    includes = [line for m in MARKER.finditer(text) for line in INCLUDE.findall(block_for(m).text)]

    def paste(marker):
        block = block_for(marker)
        back = f'#line {text.count(chr(10), 0, marker.end()) + 1} "{source}"\n'
        return f'#line {block.line} "{block.page}"\n{INCLUDE.sub("", block.text)}{back}'

    return "\n".join([*includes, f'#line 1 "{source}"', MARKER.sub(paste, text)])


@pytest.fixture(scope="module")
def program(build_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    for source in SOURCES.values():
        (folder / source.name).write_text(with_examples(source))
    (folder / "examples.inc").write_text("".join(f'{{"{name}", {name}}},\n' for name in EXAMPLES))

    headers = [f"-I{ROOT / 'sdk' / part / 'include'}" for part in (".", "image", "webnn")]
    flags = [*headers, "-Wall", "-Werror", "-Wno-unused"]
    archives = [build_dir / "sdk/image/libtenon_image.a", build_dir / "sdk/webnn/libtenon_webnn.a"]
    library = [f"-L{build_dir / 'lib'}", f"-Wl,-rpath,{build_dir / 'lib'}", "-ltenon"]
    run([os.environ.get("CC", "cc"), "-std=c99", *flags, "-c", "surroundings.c"], folder, None)
    compile_cpp = [os.environ.get("CXX", "c++"), "-std=c++20", *flags, "surroundings.cpp"]
    link = ["surroundings.o", *archives, *library, "-ljpeg", "-lpng", "-pthread", "-o", "examples"]
    run([*compile_cpp, *link, *os.environ.get("LDFLAGS", "").split()], folder, None)
    return folder / "examples"


def test_every_block_has_its_surroundings():
    markers = [marker for path in SOURCES.values() for marker in MARKER.finditer(path.read_text())]
    missing = set(blocks_to_run("c", "cpp")) - set(map(block_for, markers))
    assert [str(block) for block in missing if not block.text.startswith(IN_THE_TUTORIAL)] == []


@pytest.mark.parametrize("name", EXAMPLES)
def test_it_runs(program, name, folder, environment):
    if name in NEED_A_GPU:
        VULKAN.runtime()
    run([program, name], folder, environment)
