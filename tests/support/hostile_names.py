"""Names that would break whatever takes them for more than text, and a model made of them."""

import numpy as np
import onnx

from support.onnx_models import make_model, tensor

# Protobuf writes only UTF-8, so `serialised` puts other bytes in the place of this.
NOT_UTF8 = "@@@@@"
NAMES = {
    "quotes": 'a"b\'c\\"\\n\\',
    "lines": "a\ntenon: error: forged\r\n#error forged\u2028",
    "escapes": "\x1b[2J\x1b]0;title\x07\x08\t\x7f\x9b31m\x85",
    "bidi": "\u202eevil\u2066\u200f\u061c",
    "markup": "<b>&lt;{0}%s%n*/ }; $(x) `x`",
    "path": "../../escaped/../../escaped",
    "bytes": f"a{NOT_UTF8}b",
    "long": "é" * 20_000,
}
# A longer placeholder is refused, and a longer node name is cut.
PLACEHOLDER_LENGTH = 2048
NODE_NAME_LENGTH = 256


def serialised(model):
    return model.SerializeToString().replace(NOT_UTF8.encode(), b"\xff\xc0\xed\xa0\x80")


def as_unicode(name):
    """As JSON gives it."""
    return name.replace(NOT_UTF8, "\ufffd" * len(NOT_UTF8))


def named_model(name, op="Add"):
    """y = op(x, [1, 2]), where each name that a model can choose is made from `name`."""
    source, weight, target = (f"{name}{role}" for role in "xwy")
    node = onnx.helper.make_node(op, [source, weight], [target], name=name)
    shape = [name[:PLACEHOLDER_LENGTH], 2]
    ports = [tensor(source, shape)], [tensor(target, shape)]
    model = make_model([node], *ports, {weight: np.float32([1, 2])})
    model.graph.name = name
    model.metadata_props.add(key=name, value=name)
    return model


def assert_is_text(text):
    """No line has a character that a terminal obeys, or poses as a message."""
    for line in text.split("\n"):
        assert line.isprintable(), ascii(line[:200])
        assert not line.startswith(("tenon: error: forged", "#error"))
