"""Copies of a module to run and to record, which leave the module as it was and take no memory for its weights."""

from __future__ import annotations

import copy
from collections.abc import Collection
from typing import Any

import torch
from torch import nn


def address_of(tensor: torch.Tensor) -> int:
    """The address of a tensor's storage, which its views share."""
    return tensor.untyped_storage().data_ptr()


class WritesWeights(BaseException):
    """A copy is about to write into a parameter that it shares. No module's `except Exception` may swallow that."""


class Copies:
    """Makes copies on the CPU in float32. With `share`, all use the same parameters, and must not write to them."""

    def __init__(self, module: nn.Module, share: bool) -> None:
        self.module = module
        self._kept: dict[int, Any] = {}  # What deepcopy is to take in place of an object, by the object's id.
        if share:
            self._kept = {id(weight): self._converted(weight, copied=False) for weight in module.parameters()}
        self.shared_addresses = set(map(address_of, self._kept.values()))
        # A lock or an open file cannot be copied, and holds no numbers.
        known = {id(each): each for each in (*module.modules(), *module.parameters(), *module.buffers())}
        for value in (value for part in module.modules() for value in vars(part).values()):
            try:
                isinstance(value, torch.Tensor) or copy.deepcopy(value, known)
            except (TypeError, RuntimeError):
                self._kept[id(value)] = value

    def make(self, training: Collection[str] = ()) -> nn.Module:
        """A copy in which only the named modules are in training mode."""
        replacements = dict(self._kept)
        for part in self.module.modules():
            # Pruning and weight norm keep tensors in plain attributes, which deepcopy would refuse.
            for tensor in (*part._parameters.values(), *part._buffers.values(), *vars(part).values()):
                if isinstance(tensor, torch.Tensor) and id(tensor) not in replacements:
                    replacements[id(tensor)] = self._converted(tensor, copied=True)
        duplicate = copy.deepcopy(self.module, replacements)
        duplicate.eval()
        for name, part in duplicate.named_modules():
            part.training = name in training
        return duplicate

    @staticmethod
    def _converted(tensor: torch.Tensor, copied: bool) -> torch.Tensor:
        kind = torch.float32 if tensor.is_floating_point() else torch.complex64 if tensor.is_complex() else tensor.dtype
        own = tensor.data.to("cpu", kind, copy=copied)
        return nn.Parameter(own, False) if isinstance(tensor, nn.Parameter) else own
