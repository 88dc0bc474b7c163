"""Sizes that record what is done with them.

A traced tensor gives its sizes as `torch.SymInt`s. Arithmetic on them adds nodes to the graph, so that it is done again
for each shape of the input. When code compares one, or takes it as a plain number, the graph gains a requirement.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import torch

from .graph import Graph, Output

SYMBOLIC = (torch.SymInt, torch.SymFloat)

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in "add sub mul truediv floordiv mod pow eq ne lt le".split()},
    **{"min": min, "max": max, "floor": math.floor, "ceil": math.ceil, "trunc": math.trunc, "round": round},
}


def _recording(function: str) -> Callable[..., Size]:
    def method(*operands: Size) -> Size:
        graph = operands[0].graph
        value = _FUNCTIONS[function](*(operand.value for operand in operands))
        if all(operand.source is None for operand in operands):
            return Size(graph, value)
        arguments = {name: operand.argument() for name, operand in zip("ab", operands, strict=False)}
        result = Size(graph, value, graph.number("compute", function=function, **arguments))
        return Size(graph, result.required()) if isinstance(value, bool) else result

    return method


class Size:
    """The node inside a SymInt or a SymFloat. PyTorch chose the names of its methods."""

    def __init__(self, graph: Graph, value: float, source: Output | None = None) -> None:
        self.graph = graph
        self.value = self.hint = value
        self.source = source  # It is None for a plain number.
        self.constant = value if source is None else None

    def argument(self) -> Output | float:
        return self.source or self.value

    def required(self, *_place: object) -> float:
        """The plain value, which every input must then give."""
        if self.source:
            self.graph.number("require", value=self.source, equals=self.value)
        return self.value

    int_ = bool_ = guard_int = guard_float = guard_bool = required
    expect_true = guard_or_false = guard_or_true = guard_size_oblivious = statically_known_true = required

    add, sub, mul, mod = map(_recording, ("add", "sub", "mul", "mod"))
    truediv = int_truediv = float_truediv = _recording("truediv")
    floordiv = int_floordiv = _recording("floordiv")
    pow = pow_by_natural = float_pow = _recording("pow")
    sym_min = sym_and = _recording("min")
    sym_max = sym_or = _recording("max")
    eq, ne, lt, le = map(_recording, ("eq", "ne", "lt", "le"))
    floor, ceil, trunc = map(_recording, ("floor", "ceil", "trunc"))

    def gt(self, other: Size) -> Size:
        return other.lt(self)

    def ge(self, other: Size) -> Size:
        return other.le(self)

    def neg(self) -> Size:
        return self.mul(self.wrap_int(-1))

    def abs(self) -> Size:
        return self.sym_max(self.neg())

    def round(self, digits: int | None = None) -> Size:
        return _recording("round")(self) if digits is None else self.wrap_float(round(self.required(), digits))

    def sym_not(self) -> Size:
        return self.wrap_bool(not self.value)

    def sym_float(self) -> Size:
        return Size(self.graph, float(self.value), self.source)

    def wrap_int(self, value: float) -> Size:
        return Size(self.graph, value)

    wrap_float = wrap_bool = wrap_int

    def clone(self) -> Size:
        return self

    def is_int(self) -> bool:
        return type(self.value) is int

    def is_float(self) -> bool:
        return type(self.value) is float

    def is_bool(self) -> bool:
        return type(self.value) is bool

    def is_constant(self) -> bool:
        return self.source is None

    def is_symbolic(self) -> bool:
        return self.source is not None

    def is_nested_int(self) -> bool:
        return False

    def has_hint(self) -> bool:
        return True

    def maybe_as_int(self) -> float | None:
        return self.constant

    def __repr__(self) -> str:
        return repr(self.value)

    _graph_repr = str = __repr__


def plain(value: Any, required: bool = False) -> Any:
    """A value, or nested lists of them, with plain numbers for symbolic ones."""
    if isinstance(value, (list, tuple)):
        return [plain(item, required) for item in value]
    if isinstance(value, (*SYMBOLIC, torch.SymBool)):
        return value.node.required() if required else value.node.value
    return value


def flattened(value: Any) -> list[Any]:
    return [leaf for item in value for leaf in flattened(item)] if isinstance(value, (list, tuple)) else [value]
