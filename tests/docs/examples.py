"""Sorts the manual's examples into those that the tests run and those that are listed instead."""

import re
import tomllib
from pathlib import Path

from docs.manual import PAGES, blocks_in
from support.programs import run_program

BLOCKS = [block for page in PAGES for block in blocks_in(page)]
UNTESTED = [
    (group.get("page"), start)
    for group in tomllib.loads(Path(__file__).with_name("untested.toml").read_text())["group"]
    for start in group["starts"]
]
# Any other might install something or reach the network, so it has to be listed.
HARMLESS_PROGRAMS = {"tenon", "build/bin/tenon", "mkdir", "cp", "export"}


def pieces_of(block):
    """A shell block's commands, each on one line; or any other block whole."""
    if block.language != "sh":
        return [block.text]
    lines = re.sub(r" *\\\n *", " ", block.text).splitlines()
    return [line for line in lines if line.strip() and not line.startswith("#")]


def excuse_for(block, piece):
    """The entry of untested.toml that covers it, if any."""
    for page, start in UNTESTED:
        if page in (None, block.page.name) and piece.startswith(start):
            return page, start
    return None


def pieces_to_run(block):
    return [piece for piece in pieces_of(block) if excuse_for(block, piece) is None]


def blocks_to_run(*languages):
    return [block for block in BLOCKS if block.language in languages and pieces_to_run(block)]


def run(arguments, folder, environment):
    """Returns what the program printed, once it has succeeded."""
    return run_program(*arguments, cwd=folder, env=environment).stdout


def on_loopback(text, server_url):
    """Points an example at the tests' own server, which is the only one that it may name."""
    text = text.replace("https://example.com", server_url)
    assert "://" not in text.replace(server_url, ""), "an example may name only example.com"
    return text


def run_commands(commands, folder, environment, also_allowed=()):
    for command in commands:
        assert command.split()[0] in {*HARMLESS_PROGRAMS, *also_allowed}, (
            f"list it in tests/docs/untested.toml, with a reason: {command}"
        )
    return run(["bash", "-euo", "pipefail", "-c", "\n".join(commands)], folder, environment)
