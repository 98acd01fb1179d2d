"""Random programs of control flow, sequences and size arithmetic, valid at any input shape."""

import random

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from support.onnx_models import make_model, tensor

MATRIX, INTEGER, FLAG, SEQUENCE = "matrix", "integer", "flag", "sequence"
MAX_DEPTH = 2
MAX_SIDE = 9


def declare(name, kind):
    if kind == SEQUENCE:
        return helper.make_tensor_sequence_value_info(name, TensorProto.FLOAT, None)
    if kind == MATRIX:
        return tensor(name)
    return tensor(name, [], np.int64 if kind == INTEGER else np.bool_)


class Block:
    """One graph. It reads its own values, and those of the graphs around it."""

    def __init__(self, rng, outer=None):
        self.rng = rng
        self.depth = outer.depth + 1 if outer else 0
        self.names = outer.names if outer else iter(range(10**6))
        kinds = (MATRIX, INTEGER, FLAG, SEQUENCE)
        self.pool = {kind: list(outer.pool[kind]) if outer else [] for kind in kinds}
        self.nodes = []
        self.inputs = []

    def name(self):
        return f"v{next(self.names)}"

    def emit(self, op, *inputs, count=1, **attributes):
        outputs = [self.name() for _ in range(count)]
        self.nodes.append(helper.make_node(op, inputs, outputs, **attributes))
        return outputs if count > 1 else outputs[0]

    def constant(self, value, dtype=np.int64):
        return self.emit("Constant", value=numpy_helper.from_array(np.array(value, dtype)))

    def add_input(self, kind):
        name = self.name()
        self.inputs.append(declare(name, kind))
        self.pool[kind].append(name)
        return name

    def pick(self, kind):
        if not self.pool[kind]:
            self.grow(kind)
        values = self.pool[kind]
        return self.rng.choice(values[-3:] if self.rng.random() < 0.6 else values)

    def grow(self, kind):
        makers = {
            MATRIX: self.matrix,
            INTEGER: self.integer,
            FLAG: self.flag,
            SEQUENCE: self.sequence,
        }
        self.pool[kind].append(makers[kind]())

    def fill(self, steps):
        for _ in range(steps):
            if self.depth < MAX_DEPTH and self.rng.random() < 0.2:
                self.rng.choice([self.branch, self.branch, self.loop, self.loop, self.scan])()
            else:
                self.grow(self.rng.choice([MATRIX] * 4 + [INTEGER] * 3 + [FLAG, SEQUENCE]))

    def graph(self, results):
        outputs = [declare(self.emit("Identity", name), kind) for name, kind in results]
        return helper.make_graph(self.nodes, self.name(), self.inputs, outputs)

    def vector(self, *scalars):
        parts = [self.emit("Unsqueeze", scalar, self.constant([0])) for scalar in scalars]
        return self.emit("Concat", *parts, axis=0)

    def size(self, matrix, axis):
        return self.emit("Gather", self.emit("Shape", matrix), self.constant(axis))

    def below(self, limit):
        return self.emit("Mod", self.pick(INTEGER), self.constant(limit))

    def total(self, matrix):
        return self.emit("Tanh", self.emit("ReduceSum", matrix, keepdims=0))

    def integer(self):
        rng = self.rng
        if not self.pool[INTEGER] or rng.random() < 0.3:
            return self.size(self.pick(MATRIX), rng.randrange(2))
        a = self.pick(INTEGER)
        small = self.constant(rng.choice([-3, -2, -1, 1, 2, 3]))
        b = self.pick(INTEGER) if rng.random() < 0.5 else small
        makers = [
            lambda: self.emit(rng.choice(["Add", "Sub", "Min", "Max"]), a, b),
            lambda: self.emit(rng.choice(["Mul", "Div", "Mod"]), a, small),
            lambda: self.emit(rng.choice(["Neg", "Abs"]), a),
            lambda: self.emit("Where", self.pick(FLAG), a, b),
            lambda: self.emit("Cast", self.pick(FLAG), to=TensorProto.INT64),
            lambda: self.emit("Size", self.pick(MATRIX)),
            lambda: self.emit("SequenceLength", self.pick(SEQUENCE)),
        ]
        return rng.choices(makers, [5, 4, 2, 2, 1, 1, 1])[0]()

    def flag(self):
        if self.pool[FLAG] and self.rng.random() < 0.3:
            other = self.emit("Not", self.pick(FLAG))
            return self.emit(self.rng.choice(["And", "Or", "Xor"]), self.pick(FLAG), other)
        bound = self.rng.choice([self.pick(INTEGER), self.constant(self.rng.randrange(-1, 4))])
        comparison = self.rng.choice(["Less", "Equal", "GreaterOrEqual"])
        return self.emit(comparison, self.pick(INTEGER), bound)

    def sequence(self):
        x = self.pick(MATRIX)
        if not self.pool[SEQUENCE] or self.rng.random() < 0.3:
            return self.emit("SequenceConstruct", x, self.pick(MATRIX))
        position = [self.below(2)] if self.rng.random() < 0.5 else []
        return self.emit("SequenceInsert", self.pick(SEQUENCE), x, *position)

    def bounded(self, matrix):
        return self.emit("Slice", matrix, self.constant([0, 0]), self.constant([MAX_SIDE] * 2))

    def sliced(self, x, axis):
        bounds = [
            self.rng.choice([self.vector(self.pick(INTEGER)), self.constant([fixed])])
            for fixed in (self.rng.randrange(-3, 3), self.rng.choice([-1, 2, 5]))
        ]
        steps = self.constant([self.rng.choice([1, 1, 2, -1])])
        return self.emit("Slice", x, *bounds, self.constant([axis]), steps)

    def counted(self):
        row = self.emit("Range", self.constant(0), self.below(5), self.constant(1))
        row = self.emit("Unsqueeze", row, self.constant([0]))
        return self.emit("Cast", row, to=TensorProto.FLOAT)

    def positions(self, x):
        chosen = self.emit("Greater", x, self.constant(0.3217, np.float32))
        return self.emit("Cast", self.emit("NonZero", chosen), to=TensorProto.FLOAT)

    def matrix(self):
        rng, emit = self.rng, self.emit
        x, axis = self.pick(MATRIX), self.rng.randrange(2)
        zero, one = self.constant(0), self.constant(1)
        makers = [
            lambda: emit(rng.choice(["Tanh", "Neg", "Relu", "Sigmoid"]), x),
            lambda: emit("Transpose", x),
            lambda: emit("Add", x, self.total(self.pick(MATRIX))),
            lambda: emit("Mul", x, emit("Tanh", emit("ReduceSum", x, self.constant([axis])))),
            lambda: emit("Add", x, emit("Cast", self.below(3), to=TensorProto.FLOAT)),
            lambda: emit("Tanh", emit("MatMul", x, emit("Transpose", x))),
            lambda: self.sliced(x, axis),
            lambda: self.bounded(emit("Concat", x, self.sliced(x, axis), axis=axis)),
            lambda: self.bounded(emit("Pad", x, self.vector(self.below(3), zero, one, one))),
            lambda: self.bounded(emit("Tile", x, self.vector(self.below(3), one))),
            lambda: emit("Expand", self.total(x), self.vector(self.below(4), self.size(x, 0))),
            lambda: emit("Reshape", x, self.vector(self.size(x, 1), self.size(x, 0)), allowzero=1),
            lambda: self.bounded(self.positions(x)),
            lambda: emit("SequenceAt", self.pick(SEQUENCE), self.below(2)),
            lambda: emit("OptionalGetElement", emit("Optional", x)),
            self.counted,
        ]
        return rng.choice(makers)()

    def some_kinds(self):
        kinds = [MATRIX, MATRIX, MATRIX, INTEGER, SEQUENCE]
        return self.rng.choices(kinds, k=self.rng.randint(1, 3))

    def add_control(self, op, inputs, kinds, stacked=False, **attributes):
        outputs = [self.name() for _ in range(len(kinds) + stacked)]
        self.nodes.append(helper.make_node(op, inputs, outputs, **attributes))
        for name, kind in zip(outputs, kinds, strict=False):
            self.pool[kind].append(name)
        if stacked:
            self.pool[MATRIX].append(self.emit("Unsqueeze", outputs[-1], self.constant([1])))

    def branch(self):
        kinds = self.some_kinds()
        bodies = {}
        for name in ("then_branch", "else_branch"):
            body = Block(self.rng, self)
            body.fill(self.rng.randrange(4))
            bodies[name] = body.graph([(body.pick(kind), kind) for kind in kinds])
        self.add_control("If", [self.pick(FLAG)], kinds, **bodies)

    def loop(self):
        kinds = self.some_kinds()
        inputs = [self.below(4), self.pick(FLAG), *[self.pick(kind) for kind in kinds]]
        body = Block(self.rng, self)
        for kind in (INTEGER, FLAG, *kinds):
            body.add_input(kind)
        body.fill(self.rng.randrange(5))
        results = [(body.pick(kind), kind) for kind in (FLAG, *kinds)]
        graph = body.graph([*results, (body.total(body.pick(MATRIX)), MATRIX)])
        self.add_control("Loop", inputs, kinds, stacked=True, body=graph)

    def scan(self):
        rows = self.emit("Pad", self.pick(MATRIX), self.constant([1, 1, 0, 0]))
        state = self.total(self.pick(MATRIX))
        body = Block(self.rng, self)
        last, row = body.name(), body.name()
        body.inputs = [tensor(last), tensor(row)]
        body.pool[MATRIX].append(body.emit("Unsqueeze", row, body.constant([0])))
        body.fill(self.rng.randrange(3))
        result = body.emit("Add", last, body.total(body.pick(MATRIX)))
        _, stacked = self.emit(
            "Scan",
            state,
            rows,
            count=2,
            body=body.graph([(result, MATRIX), (result, MATRIX)]),
            num_scan_inputs=1,
            scan_input_axes=[self.rng.randrange(2)],
            scan_input_directions=[self.rng.randrange(2)],
        )
        self.pool[MATRIX].append(self.emit("Unsqueeze", stacked, self.constant([0])))


def random_program(seed):
    """A model, and inputs for several calls."""
    rng = random.Random(seed)
    block = Block(rng)
    block.pool[MATRIX] += ["x", "y"]
    block.pool[INTEGER].append("k")
    block.fill(14)
    results = [(name, kind) for kind in (MATRIX, INTEGER) for name in block.pool[kind][-3:]]
    graph = block.graph(results)
    y_shape = rng.choice([["n", 3], ["n", "n"], [2, 3]])
    inputs = [tensor("x", ["m", "n"]), tensor("y", y_shape), declare("k", INTEGER)]

    numbers = np.random.default_rng(seed)
    calls = []
    for m, n in [(3, 4), (1, 1), (5, 2), (0, 3), (3, 4), (2, 0)]:
        sizes = [n if size == "n" else size for size in y_shape]
        x, y = (numbers.standard_normal(dims, np.float32) for dims in ((m, n), sizes))
        calls.append({"x": x, "y": y, "k": np.array(rng.randrange(-2, 5))})
    return make_model(graph.node, inputs, graph.output), calls
