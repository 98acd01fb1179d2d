"""The wheel, as tools/test-wheel.sh has installed it in an environment of its own."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from plugins.http.server import Server, self_signed
from support.notices import lacking_notices, owners_of, sections_of

pytestmark = pytest.mark.full
BASE_LIBRARIES = r"linux-vdso|ld-linux|lib(c|m|dl|rt|pthread|resolv|gcc_s|stdc\+\+|z)\.so"


def output_of(*arguments, status=0):
    """With no proxy, and nothing that leads to the checkout."""
    kept = {name: os.environ[name] for name in ("PATH", "XDG_CACHE_HOME", "XDG_CONFIG_HOME")}
    result = subprocess.run(arguments, cwd="/", env=kept, capture_output=True, text=True)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


@pytest.fixture(scope="module")
def environment():
    if "WHEEL_ENVIRONMENT" not in os.environ:
        pytest.skip("needs the wheel; run tools/test-wheel.sh")
    return Path(os.environ["WHEEL_ENVIRONMENT"])


@pytest.fixture(scope="module")
def packages(environment):
    [folder] = environment.glob("lib/python*/site-packages")
    return folder


def test_it_needs_only_the_base_libraries(packages):
    patterns = ["*.so", "bin/tenon", "lib/*.so", "lib/tenon/*"]
    files = [path for pattern in patterns for path in (packages / "tenon").glob(pattern)]
    for line in output_of("ldd", *files).splitlines():
        assert str(packages) in line or re.search(BASE_LIBRARIES, line)
    assert not list(packages.rglob("*openvino*"))


def test_each_library_in_it_has_its_notice(packages):
    # auditwheel puts a hash into the name of each copy.
    names = [re.sub(r"-[0-9a-f]{8}\.", ".", path.name) for path in packages.glob("tenon.libs/*")]
    owners = owners_of(f"*/{name}" for name in names)
    assert "libcurl4" in owners
    assert lacking_notices(packages / "tenon", owners) == set()
    sections = sections_of(packages / "tenon")
    assert "Redistribution and use" in sections["nanobind"]
    assert "Permission is hereby granted" in sections["robin_map"]


def test_its_own_libcurl_downloads_over_tls(environment, packages, tmp_path):
    assert "tenon.libs/libcurl-" in output_of("ldd", packages / "tenon/lib/tenon/tenon_http.so")
    demo = packages / "tenon/share/tenon/demo"
    certificate, context = self_signed(tmp_path)
    with Server(context) as server:
        command = [environment / "bin/tenon", "run", server.publish(demo) + "/shapes.onnx"]
        command += ["--input", demo / "sample.png", "--labels", demo / "labels.txt", "--top", "1"]
        command += ["--backend", "cpu"]
        assert "certificate" in output_of(*command, status=2)
        assert "star" in output_of(*command, "--set", f"http.ca_file={certificate}")
        assert server.statuses("shapes.onnx") == [200]


def test_a_plugin_is_built_against_it_and_found_through_an_entry_point(
    environment, packages, tmp_path
):
    sdk = packages / "tenon"
    options = ["-G", "Ninja", f"-DCMAKE_PREFIX_PATH={sdk}"]
    output_of("cmake", "-S", sdk / "share/tenon/examples", "-B", tmp_path, *options)
    output_of("cmake", "--build", tmp_path, "--target", "tenon_plain_c", "app_c")
    output_of(tmp_path / "app_c", sdk / "share/tenon/demo/shapes.onnx")

    files = {
        "plain_c/tenon_plain_c.so": (tmp_path / "plugins/tenon_plain_c.so").read_bytes(),
        "plain_c-1.dist-info/METADATA": b"Name: plain_c\nVersion: 1\n",
        "plain_c-1.dist-info/entry_points.txt": b"[tenon.plugins]\nplain_c = plain_c\n",
    }
    for name, contents in files.items():
        (packages / name).parent.mkdir(exist_ok=True)
        (packages / name).write_bytes(contents)
    assert "backend plain_c" in output_of(environment / "bin/tenon", "plugins")
    script = "import tenon; print(tenon.Runtime().why_unavailable('plain_c'))"
    assert output_of(environment / "bin/python", "-c", script) == "None\n"
