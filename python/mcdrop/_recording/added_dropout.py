"""Dropout for a network that was trained without any."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Real

from .. import _core
from .._arguments import rates_by_pattern
from .graph import DROPOUTS, RECURRENT, Node, Output, from_data

AddedRates = float | Mapping[str, float]


def _layer_input(node: Node) -> str | None:
    """The argument that a convolution or a linear layer reads its data from. Any other node has none."""
    # GPT-2's linear layers are calls of addmm.
    argument = "mat1" if node.op == "addmm" else "input" if node.op.startswith(("linear", "conv")) else None
    return argument if argument and from_data(node.arguments[argument]) else None


def _drops(node: Node) -> bool:
    return node.op in DROPOUTS and node.arguments["p"] != 0


def add_dropout(nodes: list[Node], rates: AddedRates) -> list[Node]:
    """The nodes with dropout of elements before layers that read hidden values (Gal and Ghahramani 2016).

    A site takes the name of its layer's module. A layer that already reads a dropout gets no second one. A single rate
    is for the last fifth of the layers, and at least three: a deep network does not survive noise in all of them.
    """
    hidden: set[Node] = set()
    layers: dict[Node, str] = {}
    for node in nodes:
        argument = _layer_input(node)
        if argument and (source := node.arguments[argument].node) in hidden and not _drops(source):
            layers[node] = argument
        if argument or node.op in ("embedding", *RECURRENT) or any(read.node in hidden for read in node.reads()):
            hidden.add(node)
    patterns = rates if isinstance(rates, Mapping) else {"*": rates}
    if not all(isinstance(rate, Real) and 0 <= rate < 1 for rate in patterns.values()):
        raise _core.ArgumentError(f"add_dropout: expected a rate in [0, 1) or {{pattern: rate}}, got {rates!r}")
    if not layers:
        raise _core.ArgumentError("add_dropout: the network has no hidden layer that lacks dropout")
    if not isinstance(rates, Mapping):
        layers = dict(list(layers.items())[-max(3, len(layers) // 5) :])
    chosen = dict(zip(layers, rates_by_pattern(patterns, [node.module for node in layers], "add_dropout"), strict=True))

    extended = []
    for node in nodes:
        if (rate := chosen.get(node)) is not None:
            extended.append(
                Node("dropout", node.module, {"input": node.arguments[layers[node]], "p": float(rate)}, from_data=True)
            )
            node.arguments[layers[node]] = Output(extended[-1])
        extended.append(node)
    return extended
