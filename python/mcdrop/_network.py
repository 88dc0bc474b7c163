"""Networks and ensembles, and their predictions."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

from numpy.typing import ArrayLike

from . import _core
from ._arguments import Options, WindowOptions, as_array, choice, core_options
from ._progress import reporting
from ._results import Array, Classification, Prediction

if TYPE_CHECKING:
    from typing_extensions import Unpack


class _Predictor:
    """What a network and an ensemble have in common."""

    _compiled: _core.Network | list[_core.Network]

    def predict(self, x: ArrayLike, **options: Unpack[Options]) -> Prediction:
        """The mean and the variance of the output over sampled networks.

        Args:
            x: A NumPy array or a tensor, whose first axis is the example.
            **options: `passes`, `seed`, `window` and the others that `mcdrop.Options` describes.

        Raises:
            ArgumentError: No dropout is active, so that the variance would be zero.
            ShapeError: The network cannot take this shape.
        """
        inputs, settings = as_array(x), core_options(options, Options.__annotations__)
        with reporting(options.get("progress")) as report:
            return Prediction(**_core.predict(self._compiled, inputs, settings, report))

    def classify(
        self, x: ArrayLike, activation: Literal["softmax", "sigmoid"] = "softmax", **options: Unpack[Options]
    ) -> Classification:
        """Class probabilities and entropies, for a network that gives logits along its second axis.

        Args:
            x: A NumPy array or a tensor, whose first axis is the example.
            activation: Under "softmax" each position has one class, and a single channel stands for two classes.
                Under "sigmoid" each channel is a class by itself.
            **options: `passes`, `seed`, `window` and the others that `mcdrop.Options` describes.
        """
        inputs, settings = as_array(x), core_options(options, Options.__annotations__)
        chosen = choice("activation", _core.Activation, activation)
        with reporting(options.get("progress")) as report:
            return Classification(**_core.classify(self._compiled, inputs, settings, report, chosen))


class Network(_Predictor):
    """A network with dropout, from `from_torch` or `load`.

    It keeps its plans and buffers between calls, and several threads may use it at once. It can be pickled.
    """

    _compiled: _core.Network

    def __init__(self, compiled: _core.Network) -> None:
        self._compiled = compiled

    @property
    def example_shape(self) -> tuple[int, ...]:
        """The shape that it was imported with, for a batch of one."""
        return tuple(self._compiled.example_shape())

    @property
    def dropout_rates(self) -> list[float]:
        """The rate of each call of dropout, in the order of the calls."""
        return self._compiled.dropout_rates()

    def evaluate(self, x: ArrayLike, **options: Unpack[WindowOptions]) -> Array:
        """The output with dropout off, in fp32.

        Args:
            x: A NumPy array or a tensor, whose first axis is the example.
            **options: `window`, `overlap`, `threads` and `progress`, which `mcdrop.Options` describes.
        """
        inputs, settings = as_array(x), core_options(options, WindowOptions.__annotations__)
        with reporting(options.get("progress")) as report:
            return _core.evaluate(self._compiled, inputs, settings, report)

    def sample(self, x: ArrayLike, **options: Unpack[Options]) -> Array:
        """The output of every pass, with the shape (examples, passes, ...).

        Args:
            x: A NumPy array or a tensor, whose first axis is the example.
            **options: `passes`, `seed`, `window` and the others that `mcdrop.Options` describes.
        """
        inputs, settings = as_array(x), core_options(options, Options.__annotations__)
        with reporting(options.get("progress")) as report:
            outputs = _core.sample(self._compiled, inputs, settings, report)
        return outputs.reshape(len(inputs), settings.passes, *outputs.shape[1:])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes graph, weights and dropout rates as one safetensors file, for `load` and for C++'s `load_network`."""
        self._compiled.save(path)

    def __getstate__(self) -> bytes:
        return self._compiled.to_bytes()

    def __setstate__(self, file: bytes) -> None:
        self._compiled = _core.from_bytes(file)

    def __repr__(self) -> str:
        return f"<mcdrop.Network with {len(self.dropout_rates)} dropout calls, imported at {self.example_shape}>"


class Ensemble(_Predictor):
    """Networks that were trained apart. They share the passes equally, and results gain `within` and `between`."""

    def __init__(self, members: Iterable[Network]) -> None:
        self.members = tuple(members)
        if not self.members or not all(isinstance(member, Network) for member in self.members):
            raise _core.ArgumentError("ensemble: expected one or more networks from from_torch or load")
        self._compiled = [member._compiled for member in self.members]

    def __reduce__(self) -> tuple[type[Ensemble], tuple[tuple[Network, ...]]]:
        return Ensemble, (self.members,)

    def __repr__(self) -> str:
        return f"<mcdrop.Ensemble of {len(self.members)} networks>"


def ensemble(members: Iterable[Network]) -> Ensemble:
    """Joins networks with outputs of one shape, for `predict` and `classify`."""
    return Ensemble(members)


def load(path: str | os.PathLike[str]) -> Network:
    """Reads a file that `Network.save` wrote. It needs no PyTorch, and runs no code from the file.

    Raises:
        FileError: The file is missing, damaged, of another kind, or past a limit.
    """
    return Network(_core.load(path))
