"""Which value of the graph each tensor holds. Writing into a tensor changes its views too, and what it is a view of."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import torch

from .copies import address_of
from .graph import Graph, Output, Value, type_of

_RESHAPES = ("view", "_unsafe_view", "reshape", "view_as", "reshape_as", "flatten", "unflatten", "squeeze", "unsqueeze")


@dataclass
class View:
    """How a tensor is made of the one whose memory it shares."""

    base: Slot
    op: str  # The op that makes the view. Empty if the two tensors are equal.
    arguments: dict[str, Any]
    index: int = 0
    types: tuple[str, ...] = ("real",)
    problem: str = ""


@dataclass(eq=False)
class Slot:
    """What is known of one tensor."""

    owner: Values
    type: str
    value: Value | None = None
    constant: torch.Tensor | None = None  # The tensor itself, until it depends on the input.
    view: View | None = None
    writes: int = 0  # How many writes into its memory `value` takes account of.
    name: str = "constant"
    sizes: Any = None  # For a tensor that was made of symbolic sizes, those as a NumPy array.

    def chain(self) -> Iterator[Slot]:
        """This slot, the one that it is a view of, and so on."""
        yield self
        if self.view:
            yield from self.view.base.chain()

    def root(self) -> Slot:
        return self.view.base.root() if self.view else self

    def is_traced(self) -> bool:
        return any(slot.constant is None for slot in self.chain())


class Values:
    def __init__(self, graph: Graph, names: dict[int, str], unchanging: Collection[int]) -> None:
        """`unchanging` holds the addresses of the tensors that nothing writes into."""
        self.graph = graph
        self._names, self._unchanging = names, unchanging
        # A constant may outlive the recording, so its slot is kept here. A traced tensor holds its own, and is freed.
        self._constants: dict[int, tuple[torch.Tensor, Slot]] = {}

    def slot(self, tensor: torch.Tensor) -> Slot:
        own = getattr(tensor, "_mcdrop_slot", None)
        if own and own.owner is self:
            return own
        if id(tensor) not in self._constants:
            self.bind(tensor, None)
        return self._constants[id(tensor)][1]

    def bind(self, tensor: torch.Tensor, value: Value | None, view: View | None = None) -> None:
        """Gives a new tensor its value, or with None declares it a constant."""
        slot = Slot(self, type_of(tensor), value, view=view, writes=view.base.root().writes if view else 0)
        if value is None:
            slot.constant, slot.name = tensor.detach(), self._names.get(id(tensor), slot.name)
            self._constants[id(tensor)] = tensor, slot
        else:
            tensor._mcdrop_slot = slot

    def read(self, slot: Slot) -> Value:
        writes = slot.root().writes
        if slot.value is None or slot.writes != writes:
            slot.writes = writes
            if slot.view and slot.is_traced():
                slot.value = self._made_again(slot.view)
            else:
                assert slot.constant is not None
                may_change = address_of(slot.constant) not in self._unchanging
                slot.value = self.graph.constant(slot.constant, slot.name, may_change)
        return slot.value

    def write(self, slot: Slot, value: Value | None) -> None:
        """Records an in-place write, with None if only constants took part. The slot's chain must be read first."""
        whole = value
        for link in slot.chain():
            if link.view and whole:
                whole = self._written_back(link.view, whole)
        root = slot.root()
        root.writes += 1
        root.value = whole
        if value:
            root.constant, slot.value, slot.writes = None, value, root.writes

    def _made_again(self, view: View) -> Value:
        base = self.read(view.base)
        if not view.op:
            return base
        return Output(
            self.graph.add(view.op, view.arguments | {"input": base}, view.types, view.problem).node, view.index
        )

    def _written_back(self, view: View, part: Value) -> Value:
        """The value of a view's base after the view has been given the value `part`."""
        base = self.read(view.base)

        def add(op: str, arguments: dict[str, Any], problem: str = "") -> Output:
            return self.graph.add(op, arguments, (view.base.type,), problem)

        if not view.op:
            return part
        if view.op in _RESHAPES:
            return add("view_as", {"input": part, "other": base})
        if view.op in ("slice", "select"):
            return add(f"{view.op}_scatter", view.arguments | {"input": base, "src": part})
        if view.op in ("transpose", "t", "mT"):
            return add(view.op, view.arguments | {"input": part})
        if view.op == "permute":
            order = [axis % len(view.arguments["dims"]) for axis in view.arguments["dims"]]
            return add("permute", {"input": part, "dims": [order.index(axis) for axis in range(len(order))]})
        if view.op in ("chunk", "split", "split_with_sizes", "unbind"):
            parts = self.graph.add(view.op, view.arguments | {"input": base}, view.types).node
            tensors = [part if index == view.index else Output(parts, index) for index in range(len(view.types))]
            return add("stack" if view.op == "unbind" else "cat", {"tensors": tensors, "dim": view.arguments["dim"]})
        return add("write", {"input": base, "src": part}, problem=f"writing into the result of {view.op}")
