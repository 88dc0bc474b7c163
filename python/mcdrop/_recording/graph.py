"""The recorded graph, and its text in a network file."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import torch

from .._results import Array

DROPOUTS = ("dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout")
RECURRENT = ("lstm", "gru", "rnn_tanh", "rnn_relu")
LONGEST_NAME = 240  # In bytes. It leaves room for a suffix, within the limit of the file.

_TYPES = {torch.bool: "boolean", torch.uint8: "uint8", torch.int8: "int8", torch.int16: "int16"}


def type_of(tensor: torch.Tensor) -> str:
    """The name that the network file has for a tensor's type."""
    wide = "complex" if tensor.is_complex() else "real" if tensor.is_floating_point() else "integer"
    return _TYPES.get(tensor.dtype, wide)


@dataclass(eq=False)
class Constant:
    """A tensor that does not depend on the input, as it was when an op read it."""

    name: str
    tensor: torch.Tensor


@dataclass(eq=False)
class Node:
    op: str
    module: str
    arguments: dict[str, Any]
    types: tuple[str, ...] = ("real",)  # One for each result.
    from_data: bool = False  # The node depends on the input's values or on a mask, not only on sizes.
    problem: str = ""  # Why it cannot be imported. That matters only if an output depends on it.
    sized_by: str = ""  # The op that has made its size depend on the data, if any has.

    def reads(self) -> Iterator[Output]:
        for argument in self.arguments.values():
            for item in argument if isinstance(argument, list) else [argument]:
                if isinstance(item, Output):
                    yield item

    def dropout_sites(self) -> int:
        if self.op in RECURRENT and self.arguments["dropout"] != 0:
            return self.arguments["num_layers"] - 1
        return self.op in DROPOUTS or self.op == "unused_dropout" or self.arguments.get("dropout_p", 0) != 0


@dataclass(frozen=True)
class Output:
    node: Node
    index: int = 0


Value = Output | Constant


def from_data(value: object) -> bool:
    if isinstance(value, list):
        return any(map(from_data, value))
    return isinstance(value, Output) and value.node.from_data


def in_module(what: str, module: str) -> str:
    return f"{what} in module '{module}'" if module else what


def _cut(name: str) -> str:
    return name.encode()[-LONGEST_NAME:].decode(errors="ignore")


class Graph:
    def __init__(self) -> None:
        self.module = ""  # The module that is running.
        self.nodes: list[Node] = []
        self.inputs: dict[str, tuple[Output, tuple[int, ...]]] = {}  # Each input's value and shape.
        self._numbers: dict[tuple[object, ...], Output] = {}

    def add_input(self, name: str, tensor: torch.Tensor) -> Output:
        self.nodes.append(Node("input", "", {}, (type_of(tensor),), from_data=True))
        self.inputs[name] = Output(self.nodes[-1]), tuple(tensor.shape)
        return Output(self.nodes[-1])

    def add(self, op: str, arguments: dict[str, Any], types: tuple[str, ...] = ("real",), problem: str = "") -> Output:
        node = Node(op, self.module, arguments, types, problem=problem)
        reads_elements = op != "size" and not op.endswith("_like") and not op.startswith("new_")
        is_random = node.dropout_sites() > 0 and op != "unused_dropout"
        node.from_data = bool(problem) or is_random or reads_elements and any(map(from_data, arguments.values()))
        node.sized_by = max((read.node.sized_by for read in node.reads()), default="")
        self.nodes.append(node)
        return Output(node)

    def constant(self, tensor: torch.Tensor, name: str = "constant", may_change: bool = True) -> Value:
        """The tensor as it is now. The file holds real tensors only, so a complex one is made of its parts."""
        own = tensor.detach().resolve_conj().resolve_neg()
        own = own.clone() if may_change else own
        if own.is_complex():
            return self.add("view_as_complex", {"input": Constant(name, torch.view_as_real(own))}, ("complex",))
        if type_of(own) == "integer" and own.numel() > 0 and own.double().abs().max() >= 2**24:
            return self.add("constant", {}, problem=f"an integer of 2^24 or more in {name}")
        return Constant(name, own)

    def dropout_sites(self) -> int:
        return sum(node.dropout_sites() for node in self.nodes)

    def number(self, op: str, **arguments: object) -> Output:
        """Adds a node that computes with sizes. Code asks for the same sizes often, so equal nodes are shared."""
        key = (op, *arguments.values())
        if key not in self._numbers:
            self._numbers[key] = self.add(op, arguments)
        return self._numbers[key]

    def fix_shape(self, value: Value, shape: tuple[int, ...]) -> None:
        """From now on the graph holds only for inputs at which the value has this shape."""
        for axis, size in enumerate(shape):
            self.number("require", value=self.number("size", input=value, dim=axis), equals=size)

    def fix_input(self) -> None:
        for value, shape in self.inputs.values():
            self.fix_shape(value, shape)

    def pruned(self, outputs: list[Output]) -> list[Node]:
        """The nodes that the outputs need, with the requirements and with a node for every dropout site."""
        needed = self.ancestors([output.node for output in outputs])
        guarded = self.ancestors([*needed, *(node for node in self.nodes if node.op == "require")])
        if any(node.problem for node in guarded - needed):
            # A requirement reads the size of a node that cannot be imported. Fixing the input's shape replaces all of
            # them.
            self.nodes, self._numbers = [node for node in self.nodes if node.op != "require"], {}
            self.module = ""
            self.fix_input()
            return self.pruned(outputs)
        return [
            kept
            for node in self.nodes
            for kept in (
                [node] if node in guarded else [Node("unused_dropout", node.module, {})] * node.dropout_sites()
            )
        ]

    def ancestors(self, ends: list[Node]) -> set[Node]:
        """These nodes, all that they read, and the inputs."""
        found = {*(value.node for value, _ in self.inputs.values()), *ends}
        for node in reversed(self.nodes):
            if node in found:
                found.update(read.node for read in node.reads())
        return found

    def encode(self, nodes: list[Node], outputs: Mapping[str, Output]) -> tuple[str, dict[str, Array]]:
        """The graph of these nodes in JSON, and the tensors that it names."""
        numbers = {node: number for number, node in enumerate(nodes)}
        keys: dict[Constant, str] = {}
        tensors: dict[str, Array] = {}

        def item(value: object) -> object:
            if isinstance(value, list):
                return [item(each) for each in value]
            if isinstance(value, Output):
                return {"node": numbers[value.node]} | ({"output": value.index} if value.index else {})
            if isinstance(value, Constant):
                if value not in keys:
                    name = _cut(value.name)
                    keys[value] = f"{name}#{len(keys)}" if name in tensors else name
                    tensors[keys[value]] = value.tensor.float().contiguous().numpy()
                return {"tensor": keys[value]}
            if isinstance(value, float) and math.isinf(value):
                return {"infinity": 1 if value > 0 else -1}
            return {"nan": 1} if isinstance(value, float) and math.isnan(value) else value

        # Keeping the state of every step of a recurrent layer is slow, so unused last states are dropped.
        later = {read.node for node in nodes for read in (*outputs.values(), *node.reads()) if read.index > 0}

        def entry(node: Node) -> dict[str, object]:
            types = node.types[:1] if node.op in RECURRENT and node not in later else node.types
            arguments = {name: item(value) for name, value in node.arguments.items() if value is not None}
            rest: dict[str, object] = {"module": _cut(node.module)} if node.module else {}
            rest |= {"outputs": len(types)} if len(types) > 1 else {}
            rest |= {"types": types} if set(types) != {"real"} else {}
            return {"op": node.op, "arguments": arguments} | rest

        graph = {
            "inputs": [{"name": name, "shape": shape} for name, (_, shape) in self.inputs.items()],
            "nodes": [entry(node) for node in nodes],
            "outputs": [{"name": name, "value": item(output)} for name, output in outputs.items()],
        }
        return json.dumps(graph, separators=(",", ":")), tensors
