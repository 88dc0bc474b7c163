"""The ways in which Python code learns of a tensor without calling an op: its sizes and its elements."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, Protocol

import torch
from torch.overrides import TorchFunctionMode

from .graph import Graph
from .size_tensors import sizes_in
from .sizes import SYMBOLIC, flattened, plain
from .values import Values


class Listener(Protocol):
    """The part of the recorder that these calls use."""

    graph: Graph
    values: Values

    def is_listening(self) -> bool: ...
    def shape_of(self, tensor: torch.Tensor) -> torch.Size: ...
    def size_tensor(self, tensor: torch.Tensor, sizes: Any) -> torch.Tensor: ...
    def note_reading(self, how: str, tensors: list[torch.Tensor]) -> None: ...


def _sliced(x: torch.Tensor, index: Any) -> tuple[torch.Tensor, tuple[Any, ...]]:
    """x after the slices in an index, and what is left of the index.

    PyTorch leaves out a slice that takes all of an axis, though at another size it may take only a part.
    """
    several = isinstance(index, tuple) or isinstance(index, list) and any(isinstance(item, slice) for item in index)
    items = list(index) if several else [index]

    def width(item: object) -> int:
        if isinstance(item, torch.Tensor) and item.dtype in (torch.bool, torch.uint8):
            return item.dim()
        return 0 if item is None or item is Ellipsis or isinstance(item, bool) else 1

    axis, widths = 0, [width(item) for item in items]
    for place, item in enumerate(items):
        if isinstance(item, slice) and any(part is not None for part in (item.start, item.stop, item.step)):
            x = torch.ops.aten.slice(x, axis, item.start, item.stop, 1 if item.step is None else item.step)
            items[place] = slice(None)
        axis += x.dim() - sum(widths) if item is Ellipsis else widths[place]
    return x, tuple(items)


class Traced(torch.Tensor):
    """A tensor that depends on the input. An ordinary tensor becomes one by a change of its class."""

    __torch_function__ = torch._C._disabled_torch_function_impl
    _mcdrop_recorder: Listener

    @property
    def shape(self) -> torch.Size:
        return self._mcdrop_recorder.shape_of(self)

    def size(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def numel(self) -> Any:
        return math.prod(self.shape)

    nelement = numel

    def __len__(self) -> int:
        return int(self.shape[0])

    def stride(self, *dim: int) -> Any:
        plain(self.shape, required=True)
        return super().stride(*dim)

    def __getitem__(self, index: Any) -> torch.Tensor:
        return torch.Tensor.__getitem__(*_sliced(self, index))

    def __setitem__(self, index: Any, value: Any) -> None:
        # Before it writes at indices, PyTorch takes leading axes of size 1 off the value, by a view of fixed sizes.
        if any(isinstance(item, (list, torch.Tensor)) for item in (index if isinstance(index, tuple) else [index])):
            while isinstance(value, Traced) and torch.Tensor.size(value)[:1] == (1,):
                value = value.squeeze(0)
        torch.Tensor.__setitem__(*_sliced(self, index), value)

    def __deepcopy__(self, memo: object) -> torch.Tensor:
        return self.clone()

    def __repr__(self) -> str:
        return f"<a tensor of shape {tuple(self.shape)} that mcdrop is recording>"

    def __format__(self, _spec: str) -> str:
        return repr(self)


class PythonCalls(TorchFunctionMode):
    """Sees the calls that reach no op. While it is active, PyTorch also leaves its fused transformers unused."""

    def __init__(self, recorder: Listener) -> None:
        super().__init__()
        self._recorder = recorder

    def __torch_function__(
        self, function: Callable[..., Any], _types: object, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        recorder, name, kwargs = self._recorder, getattr(function, "__name__", ""), kwargs or {}
        if not recorder.is_listening():
            return function(*args, **kwargs)
        if name in ("tensor", "as_tensor") and args:
            leaves = flattened(args[0])
            if all(isinstance(x, (int, torch.SymInt)) for x in leaves) and any(isinstance(x, SYMBOLIC) for x in leaves):
                return recorder.size_tensor(function(plain(args[0]), *args[1:], **kwargs), args[0])
        if name in ("tolist", "item") and (sizes := sizes_in(recorder.values, args[0])) is not None:
            return getattr(sizes, name)()
        if name in ("tolist", "numpy", "__array__", "__dlpack__"):
            recorder.note_reading(name, [args[0]])
        if name == "_is_all_true":  # Only assertions ask this, and they change no result.
            return torch.ones((), dtype=torch.bool)
        if name == "numel" and isinstance(args[0], Traced):
            return args[0].numel()
        if name == "__getitem__" and isinstance(args[1], (slice, tuple)):
            args = _sliced(*args)
        if type(function).__name__ == "ScriptFunction":  # TorchScript reads sizes in C++, unseen.
            recorder.graph.fix_input()
        return function(*args, **kwargs)
