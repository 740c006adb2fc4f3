"""Random formulas, each as text for kerf and as steps for interpreter.cpp."""

import random
import re
from dataclasses import dataclass

AXES = "rkc"
INPUTS = {"x": "rc", "z": "rc", "g": "c", "b": "c", "s": "r", "w": "kc"}
FUNCTIONS = ["abs", "relu", "exp", "log", "sqrt", "sin", "tanh", "sigmoid", "silu", "softplus"]


@dataclass(eq=False)
class Step:
    op: str
    axes: frozenset = frozenset()
    arguments: tuple = ()
    number: float | str = 0
    text: str = ""  # empty inside an op

    def named(self, text):
        self.text = text
        return self


def apply(op, *arguments):
    return Step(op, frozenset().union(*(x.axes for x in arguments)), arguments)


def reduce(op, x, axis):
    return Step(op, x.axes - {axis}, (x,))


def number(value):
    return Step("number", number=value, text=str(value))


def arithmetic(sign, a, b):
    return apply(sign, a, b).named(f"({a.text} {sign} {b.text})")


def function(name, *arguments):
    return apply(name, *arguments).named(f"{name}({', '.join(x.text for x in arguments)})")


def mean(x, axis):
    return apply("/", reduce("sum", x, axis), Step("size", number=AXES.index(axis)))


def shifted(x, axis):
    return apply("-", x, apply("detach", reduce("max", x, axis)))


def softmax(x, axis):
    terms = apply("exp", shifted(x, axis))
    return apply("/", terms, reduce("sum", terms, axis))


def log_softmax(x, axis):
    z = shifted(x, axis)
    return apply("-", z, apply("log", reduce("sum", apply("exp", z), axis)))


def logsumexp(x, axis):
    shift = apply("shift", reduce("max", x, axis))
    return apply("+", shift, apply("log", reduce("sum", apply("exp", apply("-", x, shift)), axis)))


def normalised(x):
    squares = apply("+", mean(apply("*", x, x), "c"), Step("number", number=2**-10))
    return apply("/", x, apply("sqrt", squares))


ALONG_AN_AXIS = {
    "sum": lambda x, axis: reduce("sum", x, axis),
    "max": lambda x, axis: reduce("max", x, axis),
    "mean": mean,
    "logsumexp": logsumexp,
    "softmax": softmax,
    "log_softmax": log_softmax,
}


def indexed(name, axes):
    return f"{name}[{','.join(axis for axis in AXES if axis in axes)}]"


class Formula:
    def __init__(self, seed):
        self._rng = random.Random(seed)
        self._inputs = {
            name: Step("input", frozenset(axes), number=name, text=indexed(name, axes))
            for name, axes in INPUTS.items()
        }
        y = self._inputs["x"]
        self._made = [y]
        for _ in range(self._rng.randint(1, 5)):
            grown = self._grown(y)
            # Each of these has conventions, and kerf limits how many ways they combine in.
            if len(re.findall("max|relu", grown.text)) <= 4:
                self._made.append(y := grown)
        self.text = f"{indexed('y', y.axes)} = {y.text}"
        self.steps = self._listing(y)

    def _grown(self, x):
        ways = [self._elementwise, self._combined, self._combined, self._selected]
        ways += [self._along_an_axis] * 2 * bool(x.axes)
        ways += [self._norm, self._product] * (x.axes == {"r", "c"})
        return self._rng.choice(ways)(x)

    def _operand(self):
        """An input, which may broadcast; a number; or a value that the formula uses already."""
        x = self._rng.choice([*self._inputs.values()][:-1] + self._made[-2:])
        return self._rng.choice([x, x, self._elementwise(x), number(self._rng.choice([0.1, 1, 3]))])

    def _elementwise(self, x):
        name = self._rng.choice(FUNCTIONS)
        if name in ("log", "sqrt") and self._rng.random() < 0.7:
            x = arithmetic("+", function("abs", x), number(1))
        return function(name, x)

    def _combined(self, x):
        return arithmetic(self._rng.choice("++--***/"), *self._rng.sample([x, self._operand()], 2))

    def _selected(self, x):
        other = self._operand()
        if self._rng.random() < 0.4:
            return function("maximum", x, other)
        condition = arithmetic(">", self._inputs["z"], other)
        if len(x.axes) > 1 and self._rng.random() < 0.4:
            axes = self._rng.sample(sorted(x.axes), 2)
            positions = (Step("index", frozenset(axis), text=f"index({axis})") for axis in axes)
            condition = arithmetic(">", *positions)
        return apply("if", condition, x).named(f"where({condition.text}, {x.text}, 0)")

    def _along_an_axis(self, x):
        name, axis = self._rng.choice([*ALONG_AN_AXIS, "sum"]), self._rng.choice(sorted(x.axes))
        return ALONG_AN_AXIS[name](x, axis).named(f"{name}({x.text}, axis={axis})")

    def _norm(self, x):
        g, b = self._inputs["g"], self._inputs["b"]
        rest = f"eps={2**-10}, axis=c"
        if self._rng.random() < 0.5:
            return apply("*", normalised(x), g).named(f"rms_norm({x.text}, {g.text}, {rest})")
        y = apply("+", apply("*", normalised(apply("-", x, mean(x, "c"))), g), b)
        return y.named(f"layer_norm({x.text}, {g.text}, {b.text}, {rest})")

    def _product(self, x):
        w = self._inputs["w"]
        return reduce("sum", apply("*", x, w), "c").named(f"matmul({x.text}, {w.text}, axis=c)")

    def _listing(self, y):
        order = []

        def visit(step):
            if step not in order:
                for argument in step.arguments:
                    visit(argument)
                order.append(step)

        visit(y)
        inputs = list(dict.fromkeys(re.findall(r"\b(\w)\[", y.text)))
        sums = [step for step in order if step.op in ("sum", "+", "-")]
        dropping = self._rng.choice(sums) if sums else None
        detached = self._rng.choice([step for step in order if step.arguments and step.text])
        lines = []
        for step in order:
            a, b, *_ = [*map(order.index, step.arguments), -1, -1]
            axes = sum(1 << AXES.index(axis) for axis in step.axes)
            value = inputs.index(step.number) if step.op == "input" else step.number
            flags = map(int, (step.text != "", step is dropping, step is detached))
            lines.append(" ".join(map(str, (step.op, axes, a, b, value, *flags))))
        return "\n".join(lines)
