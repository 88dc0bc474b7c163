"""Small tensors that code makes of sizes, to work out a crop or a padding: `torch.tensor(x.shape)[2:] // 2`.

Beside each such tensor its slot keeps the symbolic sizes in a NumPy array, so that `tolist` can give them back.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from .calls import COPIES, Call
from .sizes import plain
from .values import Values

Sizes = NDArray[np.object_]

_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "neg": operator.neg,
}
_MOVES = {"slice", "select", "stack", "cat", "t", "flatten", "flip", "reshape", "view", "repeat", "repeat_interleave"}


def sizes_in(values: Values, tensor: torch.Tensor) -> Sizes | None:
    slot = values.slot(tensor)
    return slot.sizes if slot.root().writes == 0 else None


def follow(values: Values, call: Call, result: Any) -> bool:
    """Gives the result of a call on constants its symbolic sizes. Returns False if it cannot."""
    if call.written and not call.changes_only_shape or not isinstance(result, torch.Tensor):
        return False

    def elements(x: Any) -> Any:
        if not isinstance(x, torch.Tensor):
            return x
        sizes = sizes_in(values, x)
        return np.array(x.tolist(), dtype=object) if sizes is None else sizes

    if call.name in COPIES and result.dtype != torch.bool:
        sizes = np.frompyfunc(operator.pos if result.is_floating_point() else math.trunc, 1, 1)(elements(call.args[0]))
    elif call.name in _ARITHMETIC and not call.kwargs and not any(x.is_floating_point() for x in call.tensors()):
        sizes = np.frompyfunc(_ARITHMETIC[call.name], len(call.args), 1)(*map(elements, call.args))
    elif call.name in _MOVES and not call.written:
        # Run the op on the elements' indices, to see where each one goes.
        pool: list[Any] = []

        def numbered(x: torch.Tensor) -> torch.Tensor:
            pool.extend(elements(x).flat)
            return torch.arange(len(pool) - x.numel(), len(pool)).view(x.shape)

        first, *rest = call.args
        moved = call.op(
            list(map(numbered, first)) if isinstance(first, list) else numbered(first), *rest, **call.kwargs
        )
        sizes = np.array(pool, dtype=object)[moved.numpy()]
    else:
        return False
    sizes = np.array(sizes, dtype=object)
    if plain(sizes.tolist()) != result.tolist():
        return False
    values.slot(result).sizes = sizes
    return True
