"""The test of one plugin kernel against torch in float64, gradients included."""

import ctypes
from typing import Any, NamedTuple

import torch
from kerf.adapter.target import Kernel

from speed_parts.baselines.cases import Cases, InvalidCaseError, Values
from speed_parts.baselines.methods import Source, assert_close, widened
from speed_parts.baselines.plugin import ANY_FORM, DTYPES, Call, KerfAttr, KerfKernel, words

# On a window that holds nothing but padding, torch's backward pass writes outside its gradient.
SPARES_TORCH = {"max_pool2d": "dilation_h <= height && dilation_w <= width"}


class LeftOutError(Exception):
    """A generic test has no fair chance at this fault."""


class Trial(NamedTuple):
    inputs: list[Any]
    attrs: list[KerfAttr]
    forms: list[tuple[Any, Any]]  # the outputs' dtypes and shapes
    outputs: list[Any]
    output_grads: list[Any]
    input_grads: list[Any]

    def check(self, kernel: KerfKernel) -> None:
        """Raises AssertionError if the kernel fails."""
        inputs = [x.clone() for x in self.inputs]
        call = Call(kernel, inputs, self.attrs)
        for result, expected in zip(call.forward(self.forms), self.outputs, strict=True):
            assert_close(result, expected)
        if self.output_grads:
            grads = call.backward(self.output_grads)
            for result, expected in zip(grads, self.input_grads, strict=True):
                assert_close(result, expected)
        for after, before in zip(inputs, self.inputs, strict=True):
            assert bytes_of(after) == bytes_of(before), "changed an input"


def bytes_of(tensor: Any) -> bytes:
    return ctypes.string_at(tensor.data_ptr(), tensor.nbytes)


def fixed_attributes(op: Values, listed: list[str]) -> Values:
    """From words such as "axis" and "correction=1"."""
    defaults = {attribute["name"]: attribute["default"] for attribute in op["attributes"]}
    pairs = (word.partition("=") for word in listed)
    return {n: type(defaults[n])(value) if value else defaults[n] for n, _, value in pairs}


def attribute_struct(declared: Values, value: Any) -> KerfAttr:
    number = declared["names"].index(value) if "names" in declared else value
    text = value.encode() if "names" in declared else None
    return KerfAttr(declared["name"].encode(), number, int(number), text)


class Problem:
    def __init__(self, kernel: KerfKernel, op: Values, reference: Kernel | None) -> None:
        if any(attribute["name"] == "seed" for attribute in op["attributes"]):
            raise LeftOutError("a sampler has no reference values")
        if kernel.flags & ANY_FORM:
            raise LeftOutError("needs other strides or axes")
        ours = fixed_attributes(op, words(kernel.fixed_attrs))
        theirs = fixed_attributes(op, list(reference.fixed_attrs)) if reference else {}
        takes_wide = reference and {"f64", "i64"} & set(reference.dtypes)
        if reference is None or not takes_wide or ours | theirs != theirs | ours:
            raise LeftOutError("torch has no float64 reference")
        self.dtype = words(kernel.dtypes)[0]
        self._op, self._reference = op, reference
        self._has_backward = bool(kernel.backward) and reference.backward
        requirements = [*reference.requirements, (kernel.requirement or b"1").decode()]
        requirements.append(SPARES_TORCH.get(op["name"], "1"))
        self._cases = Cases(op, self.dtype, ours | theirs, requirements)

    def _output_dtype(self, declared: Values, attrs: Values) -> Any:
        if (self._op["name"], self.dtype) == ("matmul", "i8"):
            return torch.int32
        name: str = declared["dtype"]
        return DTYPES[self.dtype if name == "T" else attrs.get(name, name)][0]

    def draw(self, source: Source) -> Trial:
        """Raises InvalidCaseError."""
        inputs, attrs = self._cases.draw(source)
        inputs = [x.contiguous() for x in inputs]
        wide = [widened(x).detach() for x in inputs]
        leaves = [x.requires_grad_() for x in wide if self._has_backward and x.is_floating_point()]
        keywords = self._reference.parameters.accepted(attrs)
        if self._reference.parameters.wants_dtype(True):
            keywords["dtype"] = torch.float64
        try:
            results = self._reference.function(*wide, **keywords)
        except Exception as refusal:
            raise InvalidCaseError from refusal
        outputs = list(results) if isinstance(results, tuple) else [results]
        dtypes = [self._output_dtype(declared, attrs) for declared in self._op["outputs"]]
        forms = [(dtype, y.shape) for dtype, y in zip(dtypes, outputs, strict=True)]
        upstream = [source.tensor(*form) for form in forms] if leaves else []
        try:
            grads = (
                list(torch.autograd.grad(outputs[0], leaves, upstream[0].double()))
                if leaves
                else []
            )
        except RuntimeError:
            upstream, grads = [], []
        structs = [attribute_struct(each, attrs[each["name"]]) for each in self._op["attributes"]]
        return Trial(inputs, structs, forms, [y.detach() for y in outputs], upstream, grads)
