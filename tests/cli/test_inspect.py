"""tenon inspect."""

import re

import pytest

from cli.helpers import (
    HOSTILE_NAME,
    assert_safe_for_a_terminal,
    hostile_model,
    json_of,
    saved,
    succeeded,
    words_of,
)

SPLIT = """g (float[batch,2,2] x) => (float[batch] y) {
    [first] a = Relu(x)
    [middle] b = Det(a)
    [last] y = Relu(b)
}"""
BRANCH = """g (bool c, float[4] x) => (float[4] y) {
    [choose] y = If(c) <
        then_branch = yes () => (float[4] a) { [up] a = Relu(x) },
        else_branch = no () => (float[4] b) { [down] b = Neg(x) }
    >
}"""
DOT_LABEL = r'label="(?:[^"\\]|\\.)*"'


@pytest.fixture
def inspect(tenon, tmp_path):
    return lambda model, *options: tenon("inspect", saved(model, tmp_path), *options)


def test_summary(inspect):
    lines = words_of(inspect(SPLIT, "--backend", "cpu"))
    assert lines[:5] == [
        "Inputs",
        "x float32[batch, 2, 2]",
        "Outputs",
        "y float32[batch]",
        "Placeholders: batch",
    ]
    assert "cpu 2 Relu" in lines
    assert any(re.match("reference 1 Det .*cpu", line) for line in lines)
    assert any(re.match("host .*batch", line) for line in lines)


def test_a_pinned_placeholder(inspect):
    assert "x float32[8, 2, 2]" in words_of(inspect(SPLIT, "--set", "dims.batch=8"))


def test_json(inspect):
    result = json_of(inspect(SPLIT, "--backend", "cpu", "--json"))
    assert result["inputs"] == [
        {
            "name": "x",
            "kind": "tensor",
            "optional": False,
            "dtype": "float32",
            "shape": ["batch", 2, 2],
        }
    ]
    assert result["placeholders"] == ["batch"]
    placement = [
        (node["node"], node["backend"], node["reason"] != "") for node in result["placement"]
    ]
    assert placement == [
        ("first", "cpu", False),
        ("middle", "reference", True),
        ("last", "cpu", False),
    ]
    assert result["plan"]["stages"]


def test_nodes_include_those_of_bodies(inspect):
    lines = words_of(inspect(BRANCH, "--nodes"))
    assert {"If choose float32[4]", "Relu up float32[4]", "Neg down float32[4]"} <= set(lines)


def dot_edges(text):
    """Each edge, as the first label lines of its ends."""
    titles = dict(re.findall(r'^  (n\d+) \[label="(\w+)', text, re.MULTILINE))
    return {(titles[tail], titles[head]) for tail, head in re.findall(r"(n\d+) -> (n\d+)", text)}


def test_dot(inspect):
    edges = dot_edges(succeeded(inspect(SPLIT, "--dot")))
    assert edges == {("x", "Relu"), ("Relu", "Det"), ("Det", "Relu"), ("Relu", "y")}

    branching = succeeded(inspect(BRANCH, "--dot"))
    assert branching.count("subgraph cluster_") == 2
    assert {("c", "If"), ("x", "Relu"), ("x", "Neg"), ("If", "y")} <= dot_edges(branching)


def test_names_stay_text(inspect):
    for options in [], ["--nodes"], ["--dot"], ["--json"]:
        assert_safe_for_a_terminal(succeeded(inspect(hostile_model(), *options)))
    assert json_of(inspect(hostile_model(), "--json"))["placeholders"] == [HOSTILE_NAME]

    dot = succeeded(inspect(hostile_model(), "--dot"))
    assert r"a\"b\\n\\x1b[31m\\x0a&amp;lt;\\u202eé" in dot
    assert '"' not in re.sub(DOT_LABEL, "", dot)
