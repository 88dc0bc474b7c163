"""Data that comes in batches, as from a PyTorch `DataLoader`."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from . import _core
from ._inputs import Input, is_array

_TARGET_KEYS = ("labels", "label", "targets", "target", "y")


def is_loader(x: object) -> bool:
    """Whether x is an iterable of batches, and not a single batch."""
    return isinstance(x, Iterable) and not is_array(x) and not isinstance(x, (Mapping, Sequence))


def inputs_and_targets(batch: Any, arguments: list[str]) -> tuple[Input, Any]:
    """A loader's batch, split for a network with these arguments. The targets are None if it has none."""
    if isinstance(batch, Mapping):
        targets = next((batch[key] for key in _TARGET_KEYS if key in batch), None)
        if len(arguments) == 1 and arguments[0] not in batch and "image" in batch:  # That is MONAI's name.
            return batch["image"], targets
        return {name: batch[name] for name in arguments if name in batch}, targets
    if not isinstance(batch, (tuple, list)) or not batch:
        return batch, None
    first, count = batch[0], len(arguments)
    if isinstance(first, Mapping) and arguments[0] in first or isinstance(first, (tuple, list)) and count > 1:
        return inputs_and_targets(first, arguments)[0], batch[1] if len(batch) > 1 else None
    return tuple(batch[:count]), batch[count] if len(batch) > count else None


def joined(parts: list[Any]) -> Any:
    """Joins the batches' results into one."""
    if not parts:
        raise _core.ArgumentError("expected at least one batch, got none")
    first = parts[0]
    if dataclasses.is_dataclass(first):
        return type(first)(**joined([vars(part) for part in parts]))  # type: ignore[misc]
    if isinstance(first, dict):
        return {key: joined([part[key] for part in parts]) for key in first}
    if isinstance(first, str):
        return next((precision for precision in parts if precision != "fp32"), first)
    if not isinstance(first, np.ndarray):
        return first
    if other := next((part.shape for part in parts if part.shape[1:] != first.shape[1:]), None):
        raise _core.ShapeError(f"the batches' results have shapes {first.shape} and {other}; predict each by itself")
    return np.concatenate(parts)
