"""Checks an installation's notices against what its build took from the system."""

import re
import subprocess
from pathlib import Path

# They belong to the compiler or the system, or to a library that is loaded at run time.
NOT_SHIPPED = re.compile(r"libc6-dev|linux-libc-dev|libgcc-.*|libstdc\+\+-.*|libpython3.*")
SHARED_ON_LINUX = {"libcurl4-openssl-dev", "libjpeg62-turbo-dev", "libpng-dev", "zlib1g-dev"}


def output_of(*command):
    return subprocess.check_output(command, text=True)


def owners_of(paths):
    """It fails if a file belongs to no package."""
    lines = output_of("dpkg-query", "--search", *paths).splitlines()
    return {line.partition(":")[0] for line in lines if not line.startswith("diversion")}


def source_of(package):
    return output_of("dpkg-query", "--show", "-f", "${source:Package}\n", package).split()[0]


def packages_built_into(build):
    """The Debian packages of the headers and the archives that went into anything but a test."""
    ninja = ["ninja", "-C", build, "-t"]
    records = output_of(*ninja, "deps").split("\n\n")
    words = " ".join(record for record in records if not record.startswith("tests/")).split()
    for command in output_of(*ninja, "commands").splitlines():
        if " -o tests/" not in command and "Catch2" not in command:
            words += [word for word in command.split() if word.endswith(".a")]
    paths = {(Path(build) / word).resolve() for word in set(words)}
    # One file speaks for its folder, except where packages share the folder.
    shared = re.compile(r"include|lib|.*-linux-gnu")
    samples = {path if shared.fullmatch(path.parent.name) else path.parent: path for path in paths}
    return owners_of(path for path in samples.values() if path.is_relative_to("/usr"))


def sections_of(prefix):
    """The texts by their titles. Whatever one of them points to must be among them."""
    text = (prefix / "share/doc/tenon/copyright").read_text(errors="replace")
    contents, *parts = re.split(r"^======== ([\w/].*)\n\n", text, flags=re.MULTILINE)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    assert "No notice" not in contents
    for pointer in set(re.findall(r"/usr/share/common-licenses/[\w.-]*\w", text)):
        assert pointer in sections or not Path(pointer).exists()
    assert all(len(notice) > 300 for notice in sections.values())
    return sections


def lacking_notices(prefix, packages):
    titles = "\n".join(sections_of(prefix))
    return {name for name in packages if f"source package {source_of(name)} " not in titles}


def check_notices(prefix, build):
    packages = {name for name in packages_built_into(build) if not NOT_SHIPPED.fullmatch(name)}
    assert {"libfmt-dev", "libcli11-dev"} <= packages
    assert lacking_notices(prefix, packages - SHARED_ON_LINUX) == set()
