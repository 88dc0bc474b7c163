"""`from_torch`, which imports PyTorch only when it is called."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._inputs import Input
from ._network import Network

if TYPE_CHECKING:
    import torch

    from ._recording.added_dropout import AddedRates
    from ._recording.example import OutputChoice


def from_torch(
    module: torch.nn.Module,
    example: Input,
    *,
    output: OutputChoice = None,
    tolerance: float = 1e-3,
    add_dropout: AddedRates | None = None,
) -> Network:
    """Imports a network by recording a run of a copy of it, and checks the result against PyTorch.

    Whatever mode the module is in, dropout is on, batch norm uses its running statistics, and all else is as in eval
    mode. The module itself is left as it was.

    Args:
        module: It may lie on any device.
        example: A tensor, a tuple of arguments or a mapping of keywords, such as a tokenizer's batch. Each tensor has
            the batch as its first axis, and keeps its type. Other sizes work too, unless the code rules them out.
        output: The index or key of the part of the module's result to keep, or a function that makes the outputs of
            that result. By default every tensor in it is kept.
        tolerance: How far the import may be from PyTorch, as a share of the largest output.
        add_dropout: For a network that was trained without dropout, a rate for the inputs of the last fifth of its
            convolutions and linear layers, or {pattern: rate} for those in the modules that match.

    Raises:
        UnsupportedError: The module uses ops that mcdrop lacks, branches on its data, or mixes the examples of a batch.
    """
    from ._recording.conversion import convert

    return convert(module, example, output, tolerance, add_dropout)
