"""Which value of the graph each tensor holds. Writing into a tensor changes its views too, and what it is a view of."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch

from .graph import Constant, Graph, Output, Value

_RESHAPES = ("view", "_unsafe_view", "reshape", "view_as", "reshape_as", "flatten", "unflatten", "squeeze", "unsqueeze")


@dataclass
class View:
    """How a tensor is made of the one whose memory it shares."""

    base: Slot
    op: str  # It is empty if the two are alike.
    arguments: dict[str, Any]
    index: int = 0
    outputs: int = 1
    problem: str = ""


@dataclass(eq=False)
class Slot:
    """What is known of one tensor."""

    owner: Values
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
    def __init__(self, graph: Graph, names: dict[int, str]) -> None:
        self.graph = graph
        self._names = names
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
        slot = Slot(self, value, view=view, writes=view.base.root().writes if view else 0)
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
                slot.value = Constant.of(slot.constant, slot.name)
        return slot.value

    def write(self, slot: Slot, value: Value | None) -> None:
        """Notes an op in place. None stands for one among constants. Every slot of the chain has been read before."""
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
            self.graph.add(view.op, view.arguments | {"input": base}, view.outputs, view.problem).node, view.index
        )

    def _written_back(self, view: View, part: Value) -> Value:
        """The value of a view's base after the view has been given the value `part`."""
        graph, base = self.graph, self.read(view.base)
        if not view.op:
            return part
        if view.op in _RESHAPES:
            return graph.add("view_as", {"input": part, "other": base})
        if view.op in ("slice", "select"):
            return graph.add(f"{view.op}_scatter", view.arguments | {"input": base, "src": part})
        if view.op in ("transpose", "t", "mT"):
            return graph.add(view.op, view.arguments | {"input": part})
        if view.op == "permute":
            order = [axis % len(view.arguments["dims"]) for axis in view.arguments["dims"]]
            return graph.add("permute", {"input": part, "dims": [order.index(axis) for axis in range(len(order))]})
        if view.op in ("chunk", "split", "split_with_sizes", "unbind"):
            parts = graph.add(view.op, view.arguments | {"input": base}, view.outputs).node
            tensors = [part if index == view.index else Output(parts, index) for index in range(view.outputs)]
            return graph.add(
                "stack" if view.op == "unbind" else "cat", {"tensors": tensors, "dim": view.arguments["dim"]}
            )
        return graph.add("write", {"input": base, "src": part}, problem=f"writing into the result of {view.op}")
