"""Follows "A backend" in docs/writing-plugins.md to the letter."""

import json

from docs.examples import pieces_to_run, run, run_commands
from docs.manual import blocks_in
from support.paths import ROOT


def add_to_template(source, code):
    """A function goes above the backend's class, and a statement into its constructor."""
    place = "struct MyBackend" if code.startswith("void ") else 'add("Relu"'
    source.write_text(source.read_text().replace(place, code + place))


def test_the_tutorial_gives_a_backend_that_runs_the_new_operator(folder, environment):
    exports = []
    for block in blocks_in(ROOT / "docs/writing-plugins.md"):
        if block.language == "sh":
            commands = pieces_to_run(block)
            run_commands(exports + commands, folder, environment, also_allowed=["cmake"])
            exports += [command for command in commands if command.startswith("export ")]
        elif block.language == "ini":
            (folder / "tenon.ini").write_text(block.text)
        elif "struct Assets" not in block.text:  # test_native_examples.py has that one
            add_to_template(folder / "mine/backend.cpp", block.text)

    inspect = ["tenon", "inspect", "model.onnx", "--config", "tenon.ini", "--json"]
    placement = json.loads(run(inspect, folder, environment))["placement"]
    assert {node["backend"] for node in placement if node["op"] == "LeakyRelu"} == {"mine"}
