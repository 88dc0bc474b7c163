"""Compares an imported network with plain runs of its module."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import torch
from numpy.typing import NDArray

from .._inputs import as_floats, as_numpy
from .._network import Network
from .copies import Copies
from .example import Example, Tensors
from .masked import Masked
from .modes import Modes
from .observer import Observer, Place

MIXES = "mixes the examples of a batch"


def _errors(actual: object, expected: object) -> NDArray[np.floating]:
    """Each element's error, as a share of the largest output. Huge stand-ins for infinity do not set that scale."""
    ours, theirs = (
        as_floats(as_numpy(y, "the output")).ravel().astype(float).clip(-1e30, 1e30) for y in (actual, expected)
    )
    if ours.size != theirs.size:
        return np.array([np.inf])
    scale = np.abs(theirs, where=np.abs(theirs) < 1e30, out=np.zeros_like(theirs)).max(initial=1e-30)
    return np.where(np.isnan(ours) & np.isnan(theirs), 0, np.nan_to_num(np.abs(ours - theirs) / scale, nan=np.inf))


class Checks:
    """The import's checks. `expected` is what the module gives for the example in eval mode, `other` a second input."""

    def __init__(
        self, copies: Copies, example: Example, expected: Tensors, other: Tensors, modes: Modes, tolerance: float
    ) -> None:
        self._copies, self._example, self._expected, self._other = copies, example, expected, other
        self._modes, self._tolerance = modes, tolerance
        self._unstable: dict[str, float] = {}  # For each output, the share of elements that may miss the tolerance.

    def faults(self, network: Network, sites: Mapping[Place, int], unpools: bool) -> dict[str, str]:
        """What is wrong with each output that fails a check."""
        if unpools:
            self._measure_instability()
        evaluated = network.evaluate(self._example.tensors, output=network.outputs)
        faults = self._differences(evaluated, self._expected, "with dropout off")
        faults = self._in_a_batch(network) | faults
        return self._with_dropout(network, sites) | faults if network.outputs[0] not in faults else faults

    def _differences(self, actual: Mapping[str, object], expected: Tensors, when: str) -> dict[str, str]:
        faults = {}
        for name in actual.keys() & expected.keys():
            errors = _errors(actual[name], expected[name])
            if np.mean(errors > self._tolerance) > self._unstable.get(name, 0):
                gap = f"{errors.max():.2g} of the largest output, where tolerance={self._tolerance}"
                faults[name] = f"{when} it differs from PyTorch by {gap}"
        return faults

    def _measure_instability(self) -> None:
        """Rounding can move an unpooled maximum, in PyTorch too. A run on a slightly perturbed input shows how many."""
        generator = torch.Generator().manual_seed(0)
        nudged = {
            name: x * (1 + 1e-4 * torch.randn(x.shape, generator=generator)) if x.is_floating_point() else x
            for name, x in self._example.tensors.items()
        }
        for name, y in Observer(self._copies).run(self._example, nudged).items():
            self._unstable[name] = min(float(np.mean(_errors(y, self._expected[name]) > self._tolerance)), 0.5)

    def _in_a_batch(self, network: Network) -> dict[str, str]:
        """mcdrop gives each example what it would get alone, so PyTorch must do so too."""
        pair = {name: torch.cat([self._other[name], x]) for name, x in self._example.tensors.items()}
        together: Tensors = {}
        with suppress(Exception):  # The module may take only one example at a time.
            together = Observer(self._copies).run(self._example, pair)
        faults = {}
        for name in together.keys() & set(network.outputs):
            one, two = tuple(self._expected[name].shape), tuple(together[name].shape)
            if two != (2, *one) and (one[:1] != (1,) or two != (2, *one[1:])):
                faults[name] = f"its first axis is not the batch: it has shape {one} for one example, and {two} for two"
        if together:
            alone = network.evaluate(pair, output=network.outputs)
            faults = self._differences(alone, together, f"it {MIXES}: for two,") | faults
        return faults

    def _with_dropout(self, network: Network, sites: Mapping[Place, int]) -> dict[str, str]:
        """Compares a pass under equal masks, with the module in training mode if only its dropout changes there."""
        modes, first = self._modes, network.outputs[0]
        trained = modes.outputs_in_training
        renamed = dict(zip(trained, self._expected, strict=False))  # An auxiliary head may change their names.
        alike = [
            name
            for name, own in renamed.items()
            if own in network.outputs and not self._differences({own: trained[name]}, self._expected, "")
        ]
        if alike and renamed[alike[0]] == first:
            run = Masked(self._copies, modes.trainable, sites, modes.own_rate)
            outputs = run.run(self._example, self._example.tensors)
            expected = {renamed[name]: outputs[name] for name in alike}
        else:
            run = Masked(self._copies, modes.training, sites, modes.rate)
            expected = run.run(self._example, self._example.tensors)
        passes = network.sample(self._example.tensors, output=network.outputs, passes=1, masks="independent")
        suspects = ", ".join(dict.fromkeys(f"'{place.module}'" for place in run.unrecorded))
        cause = f"the dropout in {suspects} is called only along with other work of training, so " if suspects else ""
        return self._differences(passes, expected, f"{cause}with dropout on")
