"""A plain run of a module with dropout on, in which PyTorch takes the masks of mcdrop's first independent pass."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping
from typing import Any

import torch

from .. import _core
from .calls import Call
from .copies import Copies
from .graph import RECURRENT
from .observer import Observer, Place, counterpart

_SELU_DEPTH = 1.7580993408473766


class Masked(Observer):
    """`sites` maps each recorded call to its first dropout site. An unrecorded call gets masks of an unused site."""

    def __init__(
        self,
        copies: Copies,
        training: Collection[str],
        sites: Mapping[Place, int],
        rate: Callable[[Call, Place], float],
    ) -> None:
        super().__init__(copies, training)
        self._sites, self._rate = sites, rate
        self.unrecorded: list[Place] = []

    def handle(self, call: Call) -> Any:
        rate = self._rate(call, self.place) if call.may_drop_out() else 0
        if rate == 0:
            return call.run()
        recorded = counterpart(self.place, self._sites)
        self.unrecorded += [] if recorded else [self.place]
        site = self._sites[recorded] if recorded else 10**6
        if call.name in RECURRENT:
            return _recurrent(call, site, rate)
        if not call.is_dropout():
            return _attention(call, site, rate)
        x = call.args[0]
        kept = _kept(x.shape[:2] + (1,) * (x.dim() - 2) if call.name.startswith("feature") else x.shape, site, rate)
        y = x * kept / (1 - rate)
        if "alpha" in call.name:
            y = (x * kept + _SELU_DEPTH * (kept - 1 + rate)) / math.sqrt((1 - rate) * (1 + _SELU_DEPTH**2 * rate))
        return x.copy_(y) if call.written else y


def _kept(shape: tuple[int, ...], site: int, rate: float) -> torch.Tensor:
    return torch.from_numpy(_core.mask(0, site, rate, math.prod(shape))).view(shape)


def _attention(call: Call, site: int, rate: float) -> torch.Tensor:
    """With the identity matrix as its values, attention gives its weights."""
    key, value = call.arguments["key"], call.arguments["value"]
    identity = torch.eye(key.shape[-2]).expand(*key.shape[:-1], -1)
    weights = call.op(**call.arguments | {"value": identity, "dropout_p": 0.0})
    if call.arguments["enable_gqa"]:
        value = value.repeat_interleave(weights.shape[-3] // value.shape[-3], -3)
    return weights * _kept(weights.shape, site, rate) / (1 - rate) @ value


def _recurrent(call: Call, site: int, rate: float) -> tuple[torch.Tensor, ...]:
    """One layer at a time, with dropout between them."""
    given = call.arguments
    x, layers, states = given["input"], given["num_layers"], []
    each = len(given["params"]) // layers
    for layer in range(layers):
        if layer > 0:
            x = x * _kept(x.shape, site + layer - 1, rate) / (1 - rate)
        first = given["hx"]
        first = [part.chunk(layers)[layer] for part in first] if call.name == "lstm" else first.chunk(layers)[layer]
        weights = given["params"][layer * each : (layer + 1) * each]
        x, *last = call.op(**given | {"input": x, "hx": first, "params": weights, "num_layers": 1, "dropout": 0.0})
        states.append(last)
    return (x, *map(torch.cat, zip(*states, strict=True)))
