"""What the package shows is kept for ever, so nothing may join or leave it by accident."""

import inspect
from pathlib import Path

import tenon
import tenon.backend

MADE_BY_USERS = (tenon.InferenceSession, tenon.Runtime, tenon.Tensor)


def parameters(function):
    names = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.name != "self":
            default = parameter.empty if parameter.default is parameter.empty else "?"
            names.append(parameter.replace(annotation=parameter.empty, default=default))
    return str(inspect.Signature(names)).replace("'?'", "...")


def members(name, item):
    if not inspect.isclass(item):
        yield name + parameters(item)
        return
    yield name + (parameters(item.__init__) if item in MADE_BY_USERS else "")
    for member in sorted({*vars(item), *vars(item).get("__annotations__", ())}):
        value = getattr(item, member, None)
        if not member.startswith("_"):
            yield f"{name}.{member}{parameters(value) if inspect.isroutine(value) else ''}"


def public_names():
    for module in (tenon, tenon.backend):
        for name in module.__all__:
            yield from members(f"{module.__name__}.{name}", getattr(module, name))


def test_the_public_names_are_the_listed_ones():
    listed = Path(__file__).with_name("public_names.txt").read_text().splitlines()
    assert list(public_names()) == listed
    assert {name for name in vars(tenon) if name[0] != "_"} == {*tenon.__all__, "backend"}
