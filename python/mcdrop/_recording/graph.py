"""The recorded graph, and its text in a network file."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch

from .._results import Array

DROPOUTS = ("dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout")
RECURRENT = ("lstm", "gru", "rnn_tanh", "rnn_relu")
LONGEST_NAME = 240  # In bytes. It leaves room for a suffix, within the limit of the file.


@dataclass(eq=False)
class Constant:
    """A tensor that does not depend on the input, as it was when an op read it."""

    name: str
    array: Array

    @staticmethod
    def of(tensor: torch.Tensor, name: str = "constant") -> Constant:
        copy = tensor.to(torch.float32, memory_format=torch.contiguous_format, copy=True)
        return Constant(name, copy.detach().numpy())


@dataclass(eq=False)
class Node:
    op: str
    module: str
    arguments: dict[str, Any]
    outputs: int = 1
    from_data: bool = False  # It depends on the elements of the input, and not only on its sizes.
    problem: str = ""  # Why it cannot be imported. That matters only if the output depends on it.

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
    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = shape
        self.module = ""  # The one that is running.
        self.nodes = [Node("input", "", {}, from_data=True)]
        self.input = Output(self.nodes[0])
        self._numbers: dict[tuple[object, ...], Output] = {}

    def add(self, op: str, arguments: dict[str, Any], outputs: int = 1, problem: str = "") -> Output:
        reads_elements = op != "size" and not op.endswith("_like") and not op.startswith("new_")
        data = bool(problem) or reads_elements and any(map(from_data, arguments.values()))
        self.nodes.append(Node(op, self.module, arguments, outputs, data, problem))
        return Output(self.nodes[-1])

    def number(self, op: str, **arguments: object) -> Output:
        """A node about sizes. Code asks the same of them again and again, so each is added only once."""
        key = (op, *arguments.values())
        if key not in self._numbers:
            self._numbers[key] = self.add(op, arguments)
        return self._numbers[key]

    def fix_shape(self, value: Value, shape: tuple[int, ...]) -> None:
        """From now on the graph holds only for inputs at which the value has this shape."""
        for axis, size in enumerate(shape):
            self.number("require", value=self.number("size", input=value, dim=axis), equals=size)

    def fix_input(self) -> None:
        self.fix_shape(self.input, self.shape)

    def pruned(self, output: Output) -> list[Node]:
        """The nodes that the output needs, with the requirements and with a node for every dropout site."""
        needed = self._ancestors([output.node])
        guarded = self._ancestors([output.node, *(node for node in self.nodes if node.op == "require")])
        if any(node.problem for node in guarded - needed):
            # A requirement reads the size of something that cannot be imported. A fixed input meets them all.
            self.nodes, self._numbers = [n for n in self.nodes if n in needed or n.dropout_sites()], {}
            self.module = ""
            self.fix_input()
            return self.pruned(output)
        # The last states of a recurrent layer have the batch on their second axis, which is slow, so they go if unused.
        later = {read.node for node in guarded for read in (output, *node.reads()) if read.index > 0}
        for node in guarded - later:
            node.outputs = 1 if node.op in RECURRENT else node.outputs
        unused = Node("unused_dropout", "", {})
        return [
            kept for node in self.nodes for kept in ([node] if node in guarded else [unused] * node.dropout_sites())
        ]

    def _ancestors(self, ends: list[Node]) -> set[Node]:
        found = {self.input.node, *ends}
        for node in reversed(self.nodes):
            if node in found:
                found.update(read.node for read in node.reads())
        return found

    def encode(self, nodes: list[Node], output: Output) -> tuple[str, dict[str, Array]]:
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
                    tensors[keys[value]] = value.array
                return {"tensor": keys[value]}
            if isinstance(value, float) and math.isinf(value):
                return {"infinity": 1 if value > 0 else -1}
            return value

        def entry(node: Node) -> dict[str, object]:
            arguments = {name: item(value) for name, value in node.arguments.items() if value is not None}
            rest: dict[str, object] = {"module": _cut(node.module)} if node.module else {}
            return (
                {"op": node.op, "arguments": arguments} | rest | ({"outputs": node.outputs} if node.outputs > 1 else {})
            )

        graph = {"input": self.shape, "nodes": [entry(node) for node in nodes], "output": item(output)}
        return json.dumps(graph, separators=(",", ":")), tensors
