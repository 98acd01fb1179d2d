"""Small models that ask for far too much."""

import numpy as np
import onnx
from onnx.helper import make_graph, make_node

from support.onnx_models import make_model, parse_model, tensor


def graph(body, inputs="float[1] x", output="float[] y"):
    return parse_model(f"g ({inputs}) => ({output}) {{ {body} }}")


def integers(name, *numbers):
    listed = ", ".join(map(str, numbers))
    return f"{name} = Constant<value = int64[{len(numbers)}] {{{listed}}}>()\n"


def ones(name, *dims):
    fill = f"{name} = ConstantOfShape<value = float[1] {{1}}>({name}_dims)\n"
    return integers(f"{name}_dims", *dims) + fill


def repeated(template, count):
    """In the template, `$in` is the last step's result, `$out` this one's and `$n` its number."""
    step = template.replace("$in", "v$n")
    return "\n".join(
        step.replace("$out", f"v{index + 1}").replace("$n", str(index)) for index in range(count)
    )


def chain(count):
    return graph(f"v0 = Neg(x) {repeated('$out = Neg($in)', count - 2)} y = Neg(v{count - 2})")


def endless(step, start="s = Identity(x)", carried="float[]", scanned=False):
    """A Loop without a trip count. `step` makes `next` from `last`, which starts as `s`."""
    results, item = ("z, y", ", float[] item") if scanned else ("y", "")
    body = f"""b (int64 i, bool go, {carried} last) => (bool on, {carried} next{item}) {{
        on = Identity(go) {step} }}"""
    loop = f"""yes = Constant<value = bool {{1}}>() {results} = Loop("", yes, s) <body = {body}>"""
    return graph(f"{start} {loop}", output="float[] y" if scanned else f"{carried} y")


def _nested(depth, innermost, wrap):
    """Built in place, since Python's protobuf refuses to copy a message that is this deep."""
    model = make_model([], [tensor("x", [1])], [tensor("y0")], {"two": np.array([2])})
    around = model.graph
    for level in range(depth):
        around = wrap(around, level)
    around.node.append(innermost)
    return model


def nested_ifs(depth):
    def wrap(around, level):
        skip = make_graph([make_node("Neg", ["x"], [f"e{level}"])], "e", [], [tensor(f"e{level}")])
        take = make_graph([], "t", [], [tensor(f"y{level + 1}")])
        around.node.append(make_node("Cast", ["x"], [f"c{level}"], to=onnx.TensorProto.BOOL))
        around.node.append(
            make_node("If", [f"c{level}"], [f"y{level}"], else_branch=skip, then_branch=take)
        )
        return around.node[-1].attribute[-1].g

    return _nested(depth, make_node("Abs", ["x"], [f"y{depth}"]), wrap)


def nested_loops(depth, width=1):
    """Each carries a value that grows, so its body's shapes settle only on a second pass."""

    def wrap(around, level):
        go, last = tensor(f"go{level}", [], bool), tensor(f"last{level}")
        grow = make_node("Tile", [f"last{level}", "two"], [f"next{level}"])
        outputs = [go, tensor(f"next{level}"), tensor(f"y{level + 1}")]
        body = make_graph([grow], "b", [tensor(f"i{level}", [], np.int64), go, last], outputs)
        around.node.append(
            make_node("Loop", ["two", "", "x"], [f"z{level}", f"s{level}"], body=body)
        )
        loop = around.node[-1]
        around.node.append(make_node("ReduceSum", [f"s{level}"], [f"y{level}"], keepdims=0))
        return loop.attribute[0].g

    return _nested(depth, make_node("Sum", ["x"] * width, [f"y{depth}"]), wrap)


def doubling_functions(depth):
    """Each calls the next twice."""
    header = '<domain: "f", opset_import: ["": 21, "f": 1]>'
    calls = [f"t = f.f{level + 1}(x) y = f.f{level + 1}(t)" for level in range(depth)]
    functions = [
        f"{header} f{level} (x) => (y) {{ {body} }}"
        for level, body in enumerate([*calls, "y = Neg(x)"])
    ]
    model = parse_model("g (float[1] x) => (float[1] y) { y = f.f0(x) }" + "\n".join(functions))
    model.opset_import.add(domain="f", version=1)
    return model


def sparse(elements):
    model = graph("y = Add(x, w)")
    values = onnx.numpy_helper.from_array(np.ones(1, np.float32), "w")
    indices = onnx.numpy_helper.from_array(np.zeros(1, np.int64))
    weight = onnx.helper.make_sparse_tensor(values, indices, [elements])
    model.graph.sparse_initializer.append(weight)
    return model


def all_alive(count, elements):
    """Tensors that are each within the limit, and must be held together."""
    body = integers("dims", elements) + "v0 = Expand(x, dims)"
    body += repeated("$out = Softmax($in)", count)
    # In reverse, so that no schedule can let go of one early.
    body += f"w{count} = Neg(v{count})"
    for index in reversed(range(count)):
        body += f" w{index} = Add(w{index + 1}, v{index})"
    return graph(body + " y = ReduceMax(w0)")


def long_names_in_a_function(calls):
    function = '<domain: "f", opset_import: ["": 21]> f (x) => (y) { t = Neg(x) y = Neg(t) }'
    body = f"v0 = Neg(x) {repeated('$out = f.f($in)', calls)} y = Neg(v{calls})"
    model = parse_model(f"g (float[1] x) => (float[1] y) {{ {body} }} {function}")
    model.opset_import.add(domain="f", version=1)
    first, second = model.functions[0].node
    first.name = "first"
    first.output[0] = second.input[0] = "t" * 200_000
    return model


def long_expressions(count):
    """Each node adds to 64 sizes, which are each a sum of 100 placeholders."""
    names = [f"x{index}" for index in range(100)]
    body = f"all = Concat<axis = 0>({', '.join(names)}) v0 = Shape(all)" + integers("k", *range(64))
    body += repeated("$out = Add($in, k)", count) + f" y = Cast<to = 1>(v{count})"
    return graph(body, ", ".join(f"float[n{name}] {name}" for name in names))


def long_expressions_in_a_loop():
    model = endless("next = Concat<axis = 0>(last, sizes)", "s = Identity(x0)")
    sums = long_expressions(50).graph
    model.graph.ClearField("input")
    model.graph.input.extend(sums.input)
    sums.node[-1].output[0] = "sizes"
    model.graph.node[-1].attribute[0].g.node.extend(sums.node)
    return model


def padded(pad):
    """A sound model, to which `pad` adds what takes few bytes in a file."""
    model = graph("y = Neg(x)")
    pad(model.graph)
    return model
