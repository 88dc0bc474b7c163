"""Networks and ensembles, and their predictions."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arguments import Options, WindowOptions, choice, core_options
from ._inputs import CoreInputs, Input, Signature
from ._progress import Report, reporting
from ._results import Classification, Prediction

if TYPE_CHECKING:
    from typing_extensions import Unpack

OneOutput = str | int | None
Work = Callable[[CoreInputs, _core.Options, Report | None], Any]


class _Predictor:
    """What a network and an ensemble have in common."""

    _compiled: _core.Network | list[_core.Network]
    _signature: Signature
    _output_elements: dict[str, _core.Element]

    @property
    def inputs(self) -> list[str]:
        """The names of the inputs, which are those of the arguments of the module's `forward`."""
        return self._signature.names

    @property
    def outputs(self) -> list[str]:
        """The names of the outputs: their keys or their places in the module's result."""
        return list(self._output_elements)

    @overload
    def predict(self, x: Input, *, output: OneOutput = None, **options: Unpack[Options]) -> Prediction: ...
    @overload
    def predict(self, x: Input, *, output: list[Any], **options: Unpack[Options]) -> dict[Any, Prediction]: ...
    def predict(self, x: Input, *, output: Any = None, **options: Unpack[Options]) -> Any:
        """The mean and the variance of the output over sampled networks.

        Args:
            x: The input, in the form of the example. The first axis of every array is the example.
            output: A name or an index among `outputs`, by default the first. A list of them gives a dict of results.
            **options: `passes`, `seed`, `window` and the others that `mcdrop.Options` describes.

        Raises:
            ArgumentError: No dropout is active, or an input is missing, unknown, of another type or outside its table.
            ShapeError: The network cannot take this shape.
        """
        if output is None and len(self.outputs) > 1:
            first, *others = map(repr, self.outputs)
            message = f"this is the spread of the output {first} alone, and leaves out {', '.join(others)}"
            warnings.warn(f"{message}; output= chooses among them", stacklevel=2)

        def work(inputs: CoreInputs, settings: _core.Options, report: Report | None) -> Prediction:
            members = _core.predict(self._compiled, inputs, settings, report)
            if self._element_of(settings) == _core.Element.complex:  # The variance is that of both parts together.
                spreads = {name: members[name].sum(-1) for name in ("variance", "within", "between") if name in members}
                members |= spreads | {"mean": _in_type(members["mean"], _core.Element.complex)}
            return Prediction(**members)

        return self._for_outputs(work, x, output, options, Options)

    def classify(
        self,
        x: Input,
        activation: Literal["softmax", "sigmoid"] = "softmax",
        *,
        output: Any = None,
        axis: int | None = None,
        **options: Unpack[Options],
    ) -> Any:
        """Class probabilities and entropies, as a `Classification`, for a network that gives logits.

        Args:
            x: The input, in the form of the example. The first axis of every array is the example.
            activation: Under "softmax" each position has one class, and a single channel stands for two classes.
                Under "sigmoid" each channel is a class by itself.
            output: As for `predict`.
            axis: The axis of the classes. By default it is the one that the network's last layer made.
            **options: `passes`, `seed`, `window` and the others that `mcdrop.Options` describes.
        """
        chosen = choice("activation", _core.Activation, activation)

        def work(inputs: CoreInputs, settings: _core.Options, report: Report | None) -> Classification:
            settings.axis = axis
            return Classification(**_core.classify(self._compiled, inputs, settings, report, chosen))

        return self._for_outputs(work, x, output, options, Options)

    def _for_outputs(self, work: Work, x: Input, output: Any, options: Mapping[str, Any], known: type) -> Any:
        if isinstance(output, (list, tuple)):
            return {each: self._for_outputs(work, x, each, options, known) for each in output}
        inputs, settings = self._signature.core_inputs(x), core_options(options, known.__annotations__)
        settings.output = self._output_name(output)
        if isinstance(self._compiled, list) and len(self.inputs) == len(inputs) == 1 and inputs[0][0] in self.inputs:
            inputs = [("input", *inputs[0][1:])]  # The members may each have another name for their one input.
        with reporting(options.get("progress")) as report:
            return work(inputs, settings, report)

    def _output_name(self, output: OneOutput) -> str:
        """It is empty for the first output, which the members of an ensemble may each call otherwise."""
        if output is None:
            return ""
        # Where a tuple's outputs are named by their places, an index keeps its meaning if one was left out.
        by_place = self.outputs[0] == "0" and isinstance(output, int) and output >= 0 and self.outputs[-1].isdigit()
        if str(output) in self.outputs:
            return str(output)
        if isinstance(output, int) and not by_place and -len(self.outputs) <= output < len(self.outputs):
            return self.outputs[output]
        raise _core.ArgumentError(f"output: expected one of {self.outputs}, got {output!r}")

    def _element_of(self, settings: _core.Options) -> _core.Element:
        return self._output_elements[settings.output or self.outputs[0]]


def _in_type(values: NDArray[Any], element: _core.Element) -> NDArray[Any]:
    """The library gives every output as float32."""
    if element == _core.Element.complex:
        return values.view(np.complex64)[..., 0]
    return values if element == _core.Element.real else values.astype(bool if element.name == "boolean" else np.int64)


class Network(_Predictor):
    """A network with dropout, from `from_torch` or `load`.

    It keeps its plans and buffers between calls, and several threads may use it at once. It can be pickled.
    """

    _compiled: _core.Network

    def __init__(self, compiled: _core.Network) -> None:
        self._compiled, self._signature = compiled, Signature(compiled)
        self._output_elements = {name: element for name, (element, _) in compiled.outputs().items()}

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

    def evaluate(self, x: Input, *, output: Any = None, **options: Unpack[WindowOptions]) -> Any:
        """The output with dropout off, in fp32, as a NumPy array. Calling the network does the same.

        Args:
            x: The input, in the form of the example. The first axis of every array is the example.
            output: As for `predict`.
            **options: `window`, `overlap`, `threads` and `progress`, which `mcdrop.Options` describes.
        """

        def work(inputs: CoreInputs, settings: _core.Options, report: Report | None) -> NDArray[Any]:
            return _in_type(_core.evaluate(self._compiled, inputs, settings, report), self._element_of(settings))

        return self._for_outputs(work, x, output, options, WindowOptions)

    __call__ = evaluate

    def sample(self, x: Input, *, output: Any = None, **options: Unpack[Options]) -> Any:
        """The output of every pass, as a NumPy array of shape (examples, passes, ...).

        Args:
            x: The input, in the form of the example. The first axis of every array is the example.
            output: As for `predict`.
            **options: `passes`, `seed`, `window` and the others that `mcdrop.Options` describes.
        """

        def work(inputs: CoreInputs, settings: _core.Options, report: Report | None) -> NDArray[Any]:
            rows = _in_type(_core.sample(self._compiled, inputs, settings, report), self._element_of(settings))
            return rows.reshape(-1, settings.passes, *rows.shape[1:])

        return self._for_outputs(work, x, output, options, Options)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes graph, weights and dropout rates as one safetensors file, for `load` and for C++'s `load_network`."""
        self._compiled.save(path)

    def __getstate__(self) -> bytes:
        return self._compiled.to_bytes()

    def __setstate__(self, file: bytes) -> None:
        Network.__init__(self, _core.from_bytes(file))

    def __repr__(self) -> str:
        return f"<mcdrop.Network with {len(self.dropout_rates)} dropout calls, imported at {self.example_shape}>"


class Ensemble(_Predictor):
    """Networks that were trained apart. They share the passes equally, and results gain `within` and `between`."""

    def __init__(self, members: Iterable[Network]) -> None:
        self.members = tuple(members)
        if not self.members or not all(isinstance(member, Network) for member in self.members):
            raise _core.ArgumentError("ensemble: expected one or more networks from from_torch or load")
        self._compiled = [member._compiled for member in self.members]
        self._signature, self._output_elements = self.members[0]._signature, self.members[0]._output_elements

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
