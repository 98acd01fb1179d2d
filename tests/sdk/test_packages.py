"""The .deb and the tarball that CPack makes, unpacked far from the checkout."""

import json
from pathlib import Path

import pytest

from docs.manual import dead_links
from support.notices import check_notices
from support.programs import run_program


def output_of(*arguments, cwd=None):
    return run_program(*arguments, cwd=cwd).stdout


@pytest.fixture(scope="module")
def packages(build_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    output_of("cpack", "--config", build_dir / "CPackConfig.cmake", "-B", folder)
    return folder


def check_main_job(prefix):
    tenon, demo = prefix / "bin/tenon", prefix / "share/tenon/demo"
    listing = json.loads(output_of(tenon, "plugins", "--json"))
    assert [Path(folder["path"]) for folder in listing["folders"]] == [prefix / "lib/tenon"]
    arguments = ["shapes.onnx", "--input", "sample.png", "--labels", "labels.txt", "--top", "1"]
    best = output_of(tenon, "run", *arguments, "--backend", "cpu", "--strict", cwd=demo)
    assert "star" in best


@pytest.mark.full
def test_the_tarball_runs_wherever_it_is_unpacked(packages, build_dir, tmp_path):
    [archive] = packages.glob("*.tar.gz")
    output_of("tar", "-xf", archive, "-C", tmp_path)
    [folder] = tmp_path.iterdir()
    check_notices(folder, build_dir)
    check_main_job(folder.rename(tmp_path / "für 张"))


@pytest.mark.full
def test_the_deb_names_what_it_needs_and_runs(packages, build_dir, tmp_path):
    [package] = packages.glob("*.deb")
    depends = output_of("dpkg-deb", "--field", package, "Depends")
    needs = {entry.split()[0] for entry in depends.split(",")}
    assert {"libc6", "libstdc++6", "libpng16-16", "libcurl4"} <= needs
    assert "tenon" not in needs
    output_of("dpkg-deb", "--extract", package, tmp_path)
    for library in (tmp_path / "usr/lib").rglob("*.so"):
        assert "not found" not in output_of("ldd", library), library
    check_notices(tmp_path / "usr", build_dir)
    check_main_job(tmp_path / "usr")


def test_the_installed_manual_has_no_dead_link(installed):
    manual = installed.prefix / "share/doc/tenon"
    assert (manual / "README.md").is_file()
    pages = manual.glob("*.md")
    assert [link for page in pages for link in dead_links(page, installed.prefix)] == []
