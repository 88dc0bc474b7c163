"""The arguments that a module is recorded on, and the tensors that it returns."""

from __future__ import annotations

import dataclasses
import inspect
import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from torch import nn

from .. import _core
from .._inputs import Input, as_numpy, children, holds_arrays, is_array, leaves

Tensors = dict[str, torch.Tensor]
OutputChoice = int | str | Callable[[Any], Any] | None


def _argument_names(module: nn.Module, count: int) -> list[str]:
    parameters = inspect.signature(module.forward).parameters.values()
    names = [each.name for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    return (names + [f"input{place or ''}" for place in range(len(names), count)])[:count]


def _tensor(value: object, name: str) -> torch.Tensor:
    """The first two examples of an argument, as a tensor. Floats get 32 bits, and other types stay as they are."""
    array = as_numpy(value, name)
    native = {"f": "float32", "c": "complex64"}.get(array.dtype.kind, array.dtype.newbyteorder("="))
    return torch.tensor(array[:2].astype(native) if array.ndim > 0 else array.astype(native))


def _varied(x: torch.Tensor, integers_too: bool) -> torch.Tensor:
    """Other numbers of the same kind. Integers only change places, so that ids stay inside their table."""
    flipped = x.flip(list(range(x.dim())))
    return flipped / 2 + 0.25 if x.is_floating_point() or x.is_complex() else flipped if integers_too else x


class Example:
    """The example input. `tensors` holds only the first example of the batch that was given."""

    def __init__(self, module: nn.Module, given: Input, choice: OutputChoice) -> None:
        self._by_keyword, self._choice = isinstance(given, Mapping), choice
        if isinstance(given, Mapping):
            self._arguments = dict(given)
        else:
            several = given if isinstance(given, tuple) and holds_arrays(given) else (as_numpy(given, "from_torch"),)
            self._arguments = dict(zip(_argument_names(module, len(several)), several, strict=True))
        self._settings = {name: value for name, value in leaves(self._arguments) if not is_array(value)}
        self._batch = {name: _tensor(value, name) for name, value in leaves(self._arguments) if is_array(value)}
        self._check_shapes({name: tuple(value.shape) for name, value in leaves(self._arguments) if is_array(value)})
        self.tensors = {name: x[:1] for name, x in self._batch.items()}
        for name, x in self.tensors.items():
            if x.is_floating_point() and (not x.isfinite().any() or x.numel() > 1 and x.min() == x.max() == 0):
                # An input of zeros or NaN would test little, so random numbers replace it.
                self.tensors[name] = torch.rand(x.shape, generator=torch.Generator().manual_seed(0))

    def _check_shapes(self, shapes: dict[str, tuple[int, ...]]) -> None:
        if not shapes:
            raise _core.ArgumentError("from_torch: expected tensors in the example; a tokenizer needs return_tensors")
        first, batch = next(iter(shapes.items()))
        for name, shape in shapes.items():
            # A lone vector of real numbers is most often one example that lacks its first axis.
            least_rank = 2 if len(shapes) == 1 and self._batch[name].is_floating_point() else 1
            if len(shape) < least_rank or 0 in shape:
                raise _core.ShapeError(f"from_torch: expected {name!r} of shape (batch, channels, ...), got {shape}")
            if shape[0] != batch[0]:
                raise _core.ShapeError(
                    f"from_torch: expected a batch of {batch[0]} in {name!r}, as in {first!r}, got shape {shape}. "
                    "Keep a tensor that all examples share in the module, as a buffer"
                )

    def take_as_floats(self) -> bool:
        """Casts the inputs to float, as for a scan of integers. Returns whether any type changed."""
        before = [x.dtype for x in self.tensors.values()]
        for tensors in (self._batch, self.tensors):
            tensors.update({name: x.float() for name, x in tensors.items() if not x.is_complex()})
        return before != [x.dtype for x in self.tensors.values()]

    def others(self) -> Iterator[Tensors]:
        """Inputs of the same shapes, from the most unlike the example to the example itself."""
        for integers_too in (True, False):
            yield {name: _varied(x, integers_too) for name, x in self.tensors.items()}
        yield {name: x[-1:] for name, x in self._batch.items()}
        yield self.tensors

    def description(self) -> str:
        """What `Signature` needs to take later calls in this form."""
        try:
            return json.dumps({"names": list(self._arguments), "settings": self._settings})
        except TypeError as error:
            raise _core.ArgumentError(
                f"from_torch: expected tensors and plain settings as arguments: {error}"
            ) from None

    def call(self, module: nn.Module, tensors: Tensors) -> Tensors:
        """The module's tensors by name, for these inputs in place of the example's."""

        def filled(name: str, value: Any) -> Any:
            if not holds_arrays(value) or name in tensors:
                return tensors.get(name, value)
            parts = [filled(f"{name}.{key}", part) for key, part in children(value).items()]
            if isinstance(value, Mapping):
                return dict(zip(value, parts, strict=True))
            return type(value)(*parts) if hasattr(value, "_asdict") else type(value)(parts)

        arguments = {name: filled(name, value) for name, value in self._arguments.items()}
        return self._chosen(module(**arguments) if self._by_keyword else module(*arguments.values()))

    def _chosen(self, returned: Any) -> Tensors:
        choice = self._choice
        if callable(choice):
            returned = choice(returned)
        elif choice is not None:
            try:
                several: Any = [returned] if isinstance(returned, torch.Tensor) else returned
                returned = several[choice]
            except (LookupError, TypeError):
                raise _core.ArgumentError(f"from_torch: the module has no output {choice!r}") from None
        if isinstance(returned, torch.Tensor):
            return {"output": returned}
        is_record = dataclasses.is_dataclass(returned) and not isinstance(returned, Mapping)
        parts = vars(returned) if is_record else children(returned)
        outputs = {name: value for name, value in leaves(parts) if isinstance(value, torch.Tensor)}
        if not outputs:
            kind = type(returned).__name__
            raise _core.ArgumentError(
                f"from_torch: the module gives a {kind}; pass output= a function that takes its tensor"
            )
        return outputs
