"""Which modules are recorded in training mode, and at what rate each dropout call is.

Code may call dropout only in training, so a module is in that mode unless it then does more than drop out. The calls of
a module that stays in eval mode take their rates from a run in which it trains.
"""

from __future__ import annotations

from contextlib import suppress

from .calls import Call
from .copies import Copies
from .example import Example, Tensors
from .observer import Observer, Place, counterpart

_STOCHASTIC_DEPTH = ("StochasticDepth", "DropPath")


class Modes:
    def __init__(self, copies: Copies, example: Example, in_eval: Observer) -> None:
        self._copies, self._example, self._in_eval = copies, example, in_eval
        self.noise_left_off: set[str] = set()  # The classes of the modules that would add other noise than dropout.
        self.training = {name for name, part in copies.module.named_modules() if not hasattr(part, "running_mean")}
        run, self.outputs_in_training = self._working_run()
        self.trainable, self._fully_trained = set(self.training), run
        while changed := self._changed_by_training(run):
            self.training -= changed
            run, _ = self._working_run()

    def own_rate(self, call: Call, place: Place) -> float:
        """A call's rate when every trainable module is in training mode. In the others, dropout counts as on."""
        return call.rate(as_if_training=place.module not in self.trainable)

    def rate(self, call: Call, place: Place) -> float:
        """The rate that a call of the recorded run would have in training."""
        if place.module in self.training:
            return call.rate()
        if place.module not in self.trainable & self._fully_trained.called:
            return call.rate(as_if_training=True)
        trained = counterpart(place, self._fully_trained.rates)
        return self._fully_trained.rates[trained] if trained else call.rate()

    def _working_run(self) -> tuple[Observer, Tensors]:
        """Modules that fail in training, as detectors do without targets, go back to eval mode."""
        while True:
            run = Observer(self._copies, self.training)
            with suppress(Exception):
                return run, run.run(self._example, self._example.tensors)
            self.training -= {run.names[part] for part in run.stack} & self.training or self.training
            if not self.training:
                run = Observer(self._copies)
                return run, run.run(self._example, self._example.tensors)

    def _changed_by_training(self, run: Observer) -> set[str]:
        """The modules whose own ops differ from those of eval mode by more than dropout."""
        common = run.called & self._in_eval.called
        before, after = self._in_eval.steps_by_module(common), run.steps_by_module(common)
        changed = set()
        for name in common & self.training:
            if [s.signature for s in before[name] if s.signature] != [s.signature for s in after[name] if s.signature]:
                changed.add(name)
                noise = [sum(s.is_noise and s.modules[-1] == name for s in run[name]) for run in (before, after)]
                kind = type(self._copies.module.get_submodule(name)).__name__
                if noise[1] > noise[0] and kind not in _STOCHASTIC_DEPTH:
                    self.noise_left_off.add(kind)
        return changed
