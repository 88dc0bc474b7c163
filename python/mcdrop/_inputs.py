"""A network's input in the form of its example: one array, a tuple of arguments, or a mapping of keywords.

An array inside an argument has a dotted name, such as "features.0". An argument without arrays, such as
`use_cache=False`, is a setting: it was fixed at the import.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._results import Array

Input = ArrayLike | tuple[Any, ...] | Mapping[str, Any]
CoreInputs = list[tuple[str, Array, _core.Element]]

_ELEMENTS = {"f": "real", "i": "integer", "u": "integer", "b": "boolean", "c": "complex"}


def is_array(value: object) -> bool:
    """Whether the value is a tensor, a NumPy array or a table, and not one of NumPy's scalars."""
    return hasattr(value, "shape") and not isinstance(value, np.generic)


def children(value: Any) -> dict[str, Any]:
    """The parts of a mapping, a tuple or a list, by name."""
    if hasattr(value, "_asdict"):
        return dict(value._asdict())
    if isinstance(value, Mapping):
        return {str(key): part for key, part in value.items()}
    return {str(place): part for place, part in enumerate(value)} if isinstance(value, (tuple, list)) else {}


def holds_arrays(value: object) -> bool:
    return is_array(value) or any(map(holds_arrays, children(value).values()))


def leaves(parts: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The arrays and the settings in nested arguments, with their dotted names."""
    for name, value in parts.items():
        if holds_arrays(value) and not is_array(value):
            yield from leaves(children(value), f"{prefix}{name}.")
        else:
            yield prefix + name, value


def as_numpy(x: Any, name: str) -> NDArray[Any]:
    """The elements of a tensor or of anything like an array, in a type that NumPy has. They are not copied."""
    try:
        if hasattr(x, "detach"):
            x = x.detach().cpu().resolve_conj()
            x = x.float() if x.is_floating_point() else x
        array = np.asarray(x)
    except (TypeError, ValueError, RuntimeError) as error:
        raise _core.ArgumentError(f"{name}: expected an array or a tensor: {error}") from None
    if array.dtype.kind not in _ELEMENTS:
        raise _core.ArgumentError(f"{name}: expected an array of numbers, got a {type(x).__name__} of {array.dtype}")
    return array


def as_floats(array: NDArray[Any]) -> Array:
    """Row-major float32, with a last axis for the two parts of complex numbers. It copies only if it must."""
    if array.dtype.kind == "c":
        return np.require(array, np.complex64, ["C_CONTIGUOUS", "ALIGNED"])[..., np.newaxis].view(np.float32)
    return np.require(array, np.float32, ["C_CONTIGUOUS", "ALIGNED"])


def core_targets(y: Any, are_classes: bool) -> tuple[Array, _core.Element]:
    if y is None:
        raise _core.ArgumentError("expected targets, as y or in each batch after the inputs or under 'labels'")
    array = as_numpy(y, "y")
    if array.dtype.kind == "c":
        raise _core.ArgumentError("y: expected real targets or classes, got complex numbers")
    return as_floats(array), _core.Element["integer" if are_classes else _ELEMENTS[array.dtype.kind]]


class Signature:
    """Converts a caller's input to the network's named arrays. The library checks their names, types and shapes."""

    def __init__(self, compiled: _core.Network) -> None:
        self._elements = {name: element for name, (element, _) in compiled.inputs().items()}
        self.names = list(self._elements)
        recorded = json.loads(compiled.metadata("arguments") or "{}")
        self.arguments: list[str] = recorded.get("names", self.names)
        self._settings: dict[str, Any] = recorded.get("settings", {})

    def core_inputs(self, x: Input) -> CoreInputs:
        inputs = []
        for name, value in leaves(self._by_name(x)):
            if name in self._settings:
                if holds_arrays(value) or json.loads(json.dumps(value, default=repr)) != self._settings[name]:
                    raise _core.ArgumentError(f"{name}: the network was imported with {self._settings[name]!r}")
            elif value is not None:
                array = as_numpy(value, name)
                element = _core.Element[_ELEMENTS[array.dtype.kind]]
                if self._elements.get(name) == _core.Element.real and element != _core.Element.complex:
                    element = _core.Element.real
                inputs.append((name, as_floats(array), element))
        return inputs

    def _by_name(self, x: Input) -> Mapping[str, Any]:
        if isinstance(x, Mapping):
            return x
        if isinstance(x, tuple) and (holds_arrays(x) or len(self.arguments) > 1):
            if len(x) > len(self.arguments):
                raise _core.ArgumentError(f"expected the arguments {', '.join(self.arguments)}, got {len(x)}")
            return dict(zip(self.arguments, x, strict=False))
        return {self.arguments[0]: as_numpy(x, self.arguments[0])}
