"""`from_torch`, which imports PyTorch only when it is called."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from ._arguments import as_array
from ._core import Error
from ._network import Network

if TYPE_CHECKING:
    import torch

OutputChoice = int | str | Callable[[Any], Any] | None


class UnsupportedError(Error):
    """A PyTorch module that cannot be imported. The message names each op at fault, and its module."""

    __module__ = "mcdrop"


def from_torch(
    module: torch.nn.Module, example: ArrayLike, *, output: OutputChoice = None, tolerance: float = 1e-3
) -> Network:
    """Imports a network by recording a run of a copy of it, and checks the result against PyTorch.

    Whatever mode the module is in, dropout is on, batch norm uses its running statistics, and all else is as in eval
    mode. The module itself is left as it was.

    Args:
        module: It takes one tensor, and may lie on any device.
        example: An input with its batch axis. Other sizes then work too, unless the module's code rules that out.
        output: If the module returns several things, the index or key of the one to take, or a function that picks
            it. The default is the first.
        tolerance: How far the import may be from PyTorch with dropout off, as a share of the largest output.

    Raises:
        UnsupportedError: The module uses ops that mcdrop lacks, branches on its data, or mixes the examples of a batch.
    """
    from ._recording.conversion import Conversion

    return Conversion(module, as_array(example), output, tolerance).network()
