"""The calls that a network and an ensemble have in common."""

from __future__ import annotations

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from operator import length_hint
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arguments import Options, choice, core_options
from ._inputs import CoreInputs, Input, Signature, core_targets
from ._loaders import inputs_and_targets, is_loader, joined
from ._progress import Report, part_of, reporting
from ._results import Array, Classification, Prediction
from ._scores import Scores

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

Data = Input | Iterable[Any]
OneOutput = str | int | None
Activation = Literal["softmax", "sigmoid"] | None
Work = Callable[[CoreInputs, _core.Options, Report | None], Any]


class Predictor(ABC):
    def __init__(self, compiled: _core.Network | list[_core.Network]) -> None:
        self._nets = compiled
        self._members = compiled if isinstance(compiled, list) else [compiled]
        self._signature = Signature(self._members[0])
        self._output_elements = {name: element for name, (element, _) in self._members[0].outputs().items()}

    @abstractmethod
    def _like(self, members: list[_core.Network]) -> Self:
        """A new network or ensemble, like this one, of these compiled networks."""

    @property
    def inputs(self) -> list[str]:
        """The names of the inputs, which are those of the arguments of the module's `forward`."""
        return self._signature.names

    @property
    def outputs(self) -> list[str]:
        """The names of the outputs: their keys or their places in the module's result."""
        return list(self._output_elements)

    @property
    def calibration(self) -> dict[str, Any] | None:
        """What `calibrate` has fitted, and on how many examples. None if not calibrated."""
        return _core.calibration_of(self._members).fitted() or None

    @overload
    def predict(
        self, x: Data, *, output: OneOutput = None, log_variance: OneOutput = None, **options: Unpack[Options]
    ) -> Prediction: ...
    @overload
    def predict(self, x: Data, *, output: list[Any], **options: Unpack[Options]) -> dict[Any, Prediction]: ...
    def predict(
        self, x: Data, *, output: Any = None, log_variance: OneOutput = None, **options: Unpack[Options]
    ) -> Any:
        """The mean and the variance of the output over sampled networks.

        Args:
            x: The input, in the form of the example. The first axis of every array is the example. A `DataLoader`, or
                another iterator of batches, is read one batch at a time.
            output: A name or an index among `outputs`, by default the first. A list of them gives a dict of results.
            log_variance: The output that is the logarithm of the variance of the data's noise, which is then added.
            **options: `passes`, `seed`, `window` and the others that `mcdrop.Options` describes.

        Raises:
            ArgumentError: No dropout is active, or an input is missing, unknown, of another type or outside its table.
            ShapeError: The network cannot take this shape.
        """
        noise = self._name_of(log_variance)
        if output is None and len(self.outputs) > 1 and not self.calibration:
            self._warn_of_others(noise)

        def work(inputs: CoreInputs, settings: _core.Options, report: Report | None) -> Prediction:
            settings.log_variance = noise
            members = _members_of(_core.predict(self._nets, inputs, settings, report))
            return Prediction(
                **_of_complex(members) if self._element_of(settings) == _core.Element.complex else members
            )

        return self._call(work, x, output, options)

    def classify(
        self,
        x: Data,
        activation: Activation = None,
        *,
        output: Any = None,
        axis: int | None = None,
        **options: Unpack[Options],
    ) -> Any:
        """Class probabilities and entropies, as a `Classification`, for a network that gives logits or probabilities.

        Args:
            x: As for `predict`.
            activation: Under "softmax" each position has one class, and a single channel stands for two classes.
                Under "sigmoid" each channel is a class by itself. The default is the calibration's, or "softmax".
            output: As for `predict`.
            axis: The axis of the classes. By default it is the one that the network's last layer made.
            **options: `passes`, `seed`, `window` and the others that `mcdrop.Options` describes.
        """
        chosen = _activation(activation)

        def work(inputs: CoreInputs, settings: _core.Options, report: Report | None) -> Classification:
            settings.axis = axis
            return Classification(**_members_of(_core.classify(self._nets, inputs, settings, report, chosen)))

        return self._call(work, x, output, options)

    def sample(self, x: Data, *, output: Any = None, **options: Unpack[Options]) -> Any:
        """The output of every pass, as a NumPy array of shape (examples, passes, ...).

        Args:
            x: As for `predict`.
            output: As for `predict`.
            **options: `passes`, `seed`, `window` and the others that `mcdrop.Options` describes.
        """

        def work(inputs: CoreInputs, settings: _core.Options, report: Report | None) -> NDArray[Any]:
            rows = in_type(_core.sample(self._nets, inputs, settings, report), self._element_of(settings))
            return rows.reshape(-1, settings.passes, *rows.shape[1:])

        return self._call(work, x, output, options)

    def calibrate(
        self,
        x: Data,
        y: Any = None,
        activation: Activation = None,
        *,
        output: OneOutput = None,
        log_variance: OneOutput = None,
        axis: int | None = None,
        **options: Unpack[Options],
    ) -> Self:
        """A new network, whose results have `interval`, `sets` and `volume_interval`. `save` keeps its calibration.

        Args:
            x: Held-out examples, which were not trained on and are drawn as later ones will be. They are predicted
                four times. A `DataLoader` gives the targets too, after the inputs or under "labels".
            y: Real targets in the output's shape, or integers: a class for each position, or under sigmoids a 0 or a 1
                for each class. A negative class is left out.
            activation: As for `classify`. If it is given, the targets are classes whatever their type.
            output: As for `predict`.
            log_variance: As for `predict`. The calibrated network then always adds that noise.
            axis: As for `classify`.
            **options: Those of later calls, such as `passes` and `window`.
        """
        settings = self._labelled_settings(output, log_variance, axis, options)
        batches = self._labelled(x, y, activation, again=True)
        chosen = _activation(activation) or _core.Activation.softmax
        return self._like(_core.calibrate(self._members, batches, settings, chosen))

    def score(
        self,
        x: Data,
        y: Any = None,
        activation: Activation = None,
        *,
        level: float = 0.9,
        output: OneOutput = None,
        log_variance: OneOutput = None,
        axis: int | None = None,
        **options: Unpack[Options],
    ) -> Scores:
        """How far the uncertainty can be believed, on labelled examples that were neither trained nor calibrated on.

        `level` is that of the intervals or sets whose coverage is counted. The rest is as for `calibrate`.
        """
        settings = self._labelled_settings(output, log_variance, axis, options)
        batches = self._labelled(x, y, activation, again=False)
        *numbers, reliability, risk = _core.score(self._members, batches, settings, level, _activation(activation))
        return Scores(level, *numbers, np.reshape(reliability, (-1, 2)), np.array(risk))  # type: ignore[call-arg]

    def _call(self, work: Work, x: Any, output: Any, options: Mapping[str, Any], known: type = Options) -> Any:
        settings = core_options(options, known.__annotations__, self._members)

        def for_outputs(inputs: CoreInputs, wanted: Any, report: Report | None) -> Any:
            if isinstance(wanted, (list, tuple)):
                return {
                    each: for_outputs(inputs, each, part_of(report, i, len(wanted))) for i, each in enumerate(wanted)
                }
            settings.output = self._output_name(wanted)
            return work(inputs, settings, report)

        with reporting(options.get("progress")) as report:
            if not is_loader(x):
                return for_outputs(self._core_inputs(x), output, report)
            parts = []
            for i, batch in enumerate(x):
                inputs = self._core_inputs(inputs_and_targets(batch, self._signature.arguments)[0])
                parts.append(for_outputs(inputs, output, part_of(report, i, length_hint(x))))
                settings.first_example += len(inputs[0][1])
            return joined(parts)

    def _core_inputs(self, x: Input) -> CoreInputs:
        inputs = self._signature.core_inputs(x)
        if len(self._members) > 1 and len(self.inputs) == len(inputs) == 1 and inputs[0][0] in self.inputs:
            return [("input", *inputs[0][1:])]  # The members may each have another name for their one input.
        return inputs

    def _labelled_settings(
        self, output: OneOutput, log_variance: OneOutput, axis: int | None, options: Mapping[str, Any]
    ) -> _core.Options:
        settings = core_options(
            options, [name for name in Options.__annotations__ if name != "progress"], self._members
        )
        settings.output, settings.log_variance, settings.axis = (
            self._output_name(output),
            self._name_of(log_variance),
            axis,
        )
        return settings

    def _labelled(
        self, x: Any, y: Any, activation: Activation, again: bool
    ) -> Callable[[], Iterator[tuple[CoreInputs, Array, _core.Element]]]:
        """A function that yields the labelled batches. With `again`, a one-shot iterator is stored for reuse."""
        if is_loader(x) and y is not None:
            raise _core.ArgumentError("y: expected none, since the loader gives the targets")
        source = list(x) if again and isinstance(x, Iterator) else x
        split = partial(inputs_and_targets, arguments=self._signature.arguments)

        def batches() -> Iterator[tuple[CoreInputs, Array, _core.Element]]:
            for inputs, targets in map(split, source) if is_loader(x) else [(x, y)]:
                yield self._core_inputs(inputs), *core_targets(targets, activation is not None)

        return batches

    def _warn_of_others(self, noise: str) -> None:
        if others := [repr(name) for name in self.outputs[1:] if name != noise]:
            message = f"this is the spread of the output {self.outputs[0]!r} alone, and leaves out {', '.join(others)}"
            warnings.warn(f"{message}; output= chooses among them, and log_variance= adds one as noise", stacklevel=3)

    def _name_of(self, output: OneOutput) -> str:
        if output is None:
            return ""
        # Where a tuple's outputs are named by their places, an index keeps its meaning if one was left out.
        by_place = self.outputs[0] == "0" and isinstance(output, int) and output >= 0 and self.outputs[-1].isdigit()
        if str(output) in self.outputs:
            return str(output)
        if isinstance(output, int) and not by_place and -len(self.outputs) <= output < len(self.outputs):
            return self.outputs[output]
        raise _core.ArgumentError(f"output: expected one of {self.outputs}, got {output!r}")

    def _output_name(self, output: OneOutput) -> str:
        """The name for the library. It is empty for the first output, whose name may differ within an ensemble."""
        name = self._name_of(output)
        return "" if name == self.outputs[0] else name

    def _element_of(self, settings: _core.Options) -> _core.Element:
        return self._output_elements[settings.output or self.outputs[0]]


def in_type(values: NDArray[Any], element: _core.Element) -> NDArray[Any]:
    """Converts an output, which the library gives as float32, to its own type."""
    if element == _core.Element.complex:
        return values.view(np.complex64)[..., 0]
    return values if element == _core.Element.real else values.astype(bool if element.name == "boolean" else np.int64)


def _activation(word: Activation) -> _core.Activation | None:
    return None if word is None else choice("activation", _core.Activation, word)


def _members_of(result: dict[str, Any]) -> dict[str, Any]:
    return result | {"passes": np.array(result["passes"])}


def _of_complex(members: dict[str, Any]) -> dict[str, Any]:
    """The spread of a complex number is that of both its parts together."""
    names = ("variance", "within", "between", "epistemic", "aleatoric")
    spreads = {name: members[name].sum(-1) for name in names if members.get(name) is not None}
    if members["standard_error"] is not None:
        spreads["standard_error"] = np.linalg.norm(members["standard_error"], axis=-1)
    return (
        members
        | spreads
        | {"mean": in_type(members["mean"], _core.Element.complex), "_calibration": _core.Calibration()}
    )
