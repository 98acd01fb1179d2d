"""The manual's tables have exactly the flags and the keys that the command and plugins declare."""

import re

import pytest

from docs.manual import PAGES, prose_in, rows_in, section
from support.declared import FLAG, commands, core_keys, declared_flags, plugin_defaults
from support.paths import ROOT

COMMAND_LINE = ROOT / "docs/command-line.md"
CONFORMANCE = ROOT / "docs/conformance.md"
PICTURE_GROUP = "Pictures"
COMMON_GROUP = "Options of every command"


def documented_flags(text):
    return {flag for row in rows_in(text, "Option") for flag in FLAG.findall(row["Option"])}


def section_of(command):
    for page, heading in [(COMMAND_LINE, f"## {command}"), (CONFORMANCE, f"## tenon {command}")]:
        if f"\n{heading}\n" in page.read_text():
            return section(page, heading).partition("\n### ")[0]
    return ""


def test_the_commands(tenon):
    summary = COMMAND_LINE.read_text().partition("\n## ")[0]
    rows = rows_in(summary, "Command")
    assert [re.search(r"tenon ([\w-]+)", row["Command"])[1] for row in rows] == commands(tenon)


def test_the_flags_that_commands_share(tenon):
    groups = declared_flags(tenon, "run")
    common = groups[COMMON_GROUP] | {"-h", "--help"}
    assert documented_flags(section(COMMAND_LINE, f"## {COMMON_GROUP}")) == common
    assert documented_flags(section(COMMAND_LINE, f"### {PICTURE_GROUP}")) == groups[PICTURE_GROUP]


def test_the_flags_of_each_command(tenon):
    for command in commands(tenon):
        groups = declared_flags(tenon, command)
        text = section_of(command)
        documented = documented_flags(text) - groups[COMMON_GROUP]
        if "--input" in documented:  # only `run` spells out its short form
            documented.add("-i")
        assert documented == groups["Options"] - {"-h", "--help"}, command
        assert ("picture options" in text) == (PICTURE_GROUP in groups), command


@pytest.fixture(scope="module")
def documented_keys():
    """Each row of a table of keys, by its key. A key has only one."""
    rows = [row for page in PAGES for row in rows_in(prose_in(page), "Key")]
    pairs = [
        (row["Key"].strip("`"), row) for row in rows if re.fullmatch(r"`\w+\.\w+`", row["Key"])
    ]
    assert sorted(key for key, _ in pairs) == sorted(dict(pairs))
    return dict(pairs)


def test_the_keys_and_their_defaults(tenon, documented_keys):
    declared = {key: default for key, (_, default) in core_keys().items()} | plugin_defaults(tenon)
    assert declared.keys() - documented_keys.keys() == set()

    # A plugin that is not built here, as `metal` is not off a Mac, declares nothing.
    sections = {key.partition(".")[0] for key in declared}
    unknown = {
        key for key in documented_keys.keys() - declared.keys() if key.split(".")[0] in sections
    }
    assert unknown == set()

    for key, default in declared.items():
        stated = documented_keys[key]["Default"].strip("`")
        is_described = not default or " " in stated  # it is worked out at run time
        assert is_described or stated == default, key


def test_which_keys_are_per_model(documented_keys):
    for key, (scope, _) in core_keys().items():
        stated = documented_keys[key].get("Per model")
        assert stated in {None, "yes" if scope == "kModel" else "no"}, key
