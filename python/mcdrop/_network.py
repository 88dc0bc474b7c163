"""Networks and ensembles."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from . import _core
from ._arguments import WindowOptions
from ._inputs import CoreInputs
from ._predictor import Data, Predictor, in_type
from ._progress import Report

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Network(Predictor):
    """A network with dropout, from `from_torch` or `load`.

    It keeps its plans and buffers between calls, and several threads may use it at once. It can be pickled.
    """

    def __init__(self, compiled: _core.Network) -> None:
        super().__init__(compiled)
        self._compiled = compiled

    def _like(self, members: list[_core.Network]) -> Network:
        return Network(members[0])

    @property
    def example_shape(self) -> tuple[int, ...]:
        """The shape of the first input that it was imported with, for a batch of one."""
        element, shape = next(iter(self._compiled.inputs().values()))
        return tuple(shape[:-1] if element == _core.Element.complex else shape)

    @property
    def dropout_rates(self) -> list[float]:
        """The rate of each call of dropout, in the order of the calls."""
        return [rate for _, rate in self._compiled.dropout_sites()]

    @property
    def dropout_sites(self) -> list[str]:
        """The module that makes each call of dropout, in the same order."""
        return [module for module, _ in self._compiled.dropout_sites()]

    def evaluate(self, x: Data, *, output: Any = None, **options: Unpack[WindowOptions]) -> Any:
        """The output with dropout off, in fp32, as a NumPy array. Calling the network does the same.

        Args:
            x: As for `predict`.
            output: As for `predict`.
            **options: `window`, `overlap`, `threads` and `progress`, which `mcdrop.Options` describes.
        """

        def work(inputs: CoreInputs, settings: _core.Options, report: Report | None) -> NDArray[Any]:
            return in_type(_core.evaluate(self._compiled, inputs, settings, report), self._element_of(settings))

        return self._call(work, x, output, options, WindowOptions)

    __call__ = evaluate

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes graph, weights, rates and calibration as one safetensors file, for `load` and C++'s `load_network`."""
        self._compiled.save(path)

    def __getstate__(self) -> bytes:
        return self._compiled.to_bytes()

    def __setstate__(self, file: bytes) -> None:
        Network.__init__(self, _core.from_bytes(file))

    def __repr__(self) -> str:
        return f"<mcdrop.Network with {len(self.dropout_rates)} dropout calls, imported at {self.example_shape}>"


class Ensemble(Predictor):
    """Networks that were trained apart. They share the passes equally, and results gain `within` and `between`."""

    def __init__(self, members: Iterable[Network]) -> None:
        self.members = tuple(members)
        if not self.members or not all(isinstance(member, Network) for member in self.members):
            raise _core.ArgumentError("ensemble: expected one or more networks from from_torch or load")
        super().__init__([member._compiled for member in self.members])

    def _like(self, members: list[_core.Network]) -> Ensemble:
        return Ensemble(map(Network, members))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes all members as one safetensors file, for `load` and for C++'s `load_ensemble`."""
        _core.save_ensemble(path, self._members)

    def __reduce__(self) -> tuple[type[Ensemble], tuple[tuple[Network, ...]]]:
        return Ensemble, (self.members,)

    def __repr__(self) -> str:
        return f"<mcdrop.Ensemble of {len(self.members)} networks>"


def ensemble(members: Iterable[Network]) -> Ensemble:
    """Joins networks with outputs of one shape."""
    return Ensemble(members)


def load(path: str | os.PathLike[str]) -> Any:
    """The `Network` or the `Ensemble` that `save` wrote. It needs no PyTorch, and runs no code from the file.

    Raises:
        FileError: The file is missing, damaged, of another kind, or past a limit.
    """
    members = [Network(compiled) for compiled in _core.load(path)]
    return members[0] if len(members) == 1 else Ensemble(members)
