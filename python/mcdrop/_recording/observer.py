"""Runs a copy of a module with dropout off, and logs which module calls which op."""

from __future__ import annotations

import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import nn
from torch.overrides import BaseTorchFunctionMode, TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from .calls import COPIES, Call
from .copies import Copies, WritesWeights, address_of
from .example import Example, Tensors


@dataclass(frozen=True)
class Place:
    """Identifies a call that may apply dropout, in the same way in every run of a module."""

    module: str
    line: int  # The innermost line of code that is neither PyTorch's nor ours, or 0 if there is none.
    repeat: int  # How often that line has made such a call in that module before.
    number: int = field(compare=False)  # How many such calls the module has made before.


def counterpart(place: Place, others: Collection[Place]) -> Place | None:
    """The same call in another run. Where training takes another branch, it is the one with the same number."""
    by_number = (other for other in others if (other.module, other.number) == (place.module, place.number))
    return place if place in others else next(by_number, None)


def _callers_line() -> int:
    frame: Any = sys._getframe()
    while frame.f_globals.get("__name__", "").partition(".")[0] in ("torch", "mcdrop"):
        if frame.f_code is Example.call.__code__:
            return 0
        frame = frame.f_back
    return frame.f_lineno


def _eagerly() -> AbstractContextManager[object]:
    """Parts that went through torch.compile run as they were written."""
    return torch.compiler.set_stance("force_eager") if "torch._dynamo" in sys.modules else nullcontext()


class Step(NamedTuple):
    modules: tuple[str, ...]  # The modules that were running, from the outermost in.
    signature: str  # The op and its settings. Empty for dropout.
    is_noise: bool  # Whether the op is dropout, attention with dropout, or otherwise random.


class Observer(TorchDispatchMode):
    def __init__(self, copies: Copies, training: Collection[str] = ()) -> None:
        super().__init__()
        self.module, self.shared_addresses = copies.make(training), copies.shared_addresses
        self.rates: dict[Place, float] = {}  # The rate of each call that may apply dropout.
        self.place = Place("", 0, 0, 0)  # The place of the latest such call.
        self._calls: Counter[object] = Counter()
        self.stack: list[nn.Module] = []
        self.called: set[str] = set()
        self.steps: list[Step] = []
        self.names = {part: name for name, part in self.module.named_modules()}
        for part in self.names:
            # Hooks miss a direct call of `forward`, and a wrapper misses what other hooks do.
            part.register_forward_pre_hook(lambda part, _: self._enter(part), prepend=True)
            part.register_forward_hook(lambda part, *_: self._leave(part))
            part.forward = self._watched(part, part.forward)

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Otherwise PyTorch imports its compiler, which takes seconds.

    def run(self, example: Example, inputs: Tensors) -> Tensors:
        """The module gets copies of the inputs, since it may write into them."""
        own = self.prepared({name: x.clone() for name, x in inputs.items()})
        with _eagerly(), torch.random.fork_rng(devices=[]), torch.autocast("cpu", enabled=False):
            with self.python_calls(), self:
                return self._watched(self.module, lambda: example.call(self.module, own))()

    def prepared(self, inputs: Tensors) -> Tensors:
        return inputs

    def __torch_dispatch__(self, op: Any, _types: object, args: tuple[Any, ...] = (), kwargs: Any = None) -> Any:
        call = Call(op, args, kwargs or {})
        if any(address_of(tensor) in self.shared_addresses for tensor in call.written if tensor is not None):
            raise WritesWeights
        if call.may_drop_out():
            self._note_place(call)
        if self.is_top_level() and not op.is_view and call.name not in COPIES:
            signature = "" if call.is_dropout() else call.signature()
            is_noise = call.is_dropout() or call.is_random() or call.arguments.get("dropout_p", 0) != 0
            self.steps.append(Step(tuple(self.names[part] for part in self.stack), signature, is_noise))
        return self.handle(call)

    def python_calls(self) -> TorchFunctionMode:
        return BaseTorchFunctionMode()  # Under any such mode, PyTorch leaves its fused transformers unused.

    def handle(self, call: Call) -> Any:
        return call.run()

    def is_top_level(self) -> bool:
        """Whether an op comes from the module's code, and not from the decomposition of another."""
        return True

    def moved_to(self, module: str) -> None:
        """Called whenever the innermost running module changes."""

    def steps_by_module(self, among: Collection[str]) -> dict[str, list[Step]]:
        """Each step counts for the innermost of these modules that was running."""
        steps = defaultdict(list)
        for step in self.steps:
            steps[next((name for name in reversed(step.modules) if name in among), "")].append(step)
        return steps

    def _note_place(self, call: Call) -> None:
        module, line = self.names[self.stack[-1]], _callers_line()
        self.place = Place(module, line, self._calls[module, line], self._calls[module])
        self._calls.update([(module, line), module])
        self.rates[self.place] = call.rate()

    def _enter(self, part: nn.Module) -> None:
        self.stack.append(part)
        self.called.add(self.names[part])
        self.moved_to(self.names[part])

    def _leave(self, part: nn.Module) -> None:
        while self.stack.pop() is not part:  # Any others were left by an exception that the module caught.
            pass
        self.moved_to(self.names[self.stack[-1]] if self.stack else "")

    def _watched(self, part: nn.Module, forward: Callable[..., Any]) -> Callable[..., Any]:
        def watched(*args: object, **kwargs: object) -> Any:
            self._enter(part)
            result = forward(*args, **kwargs)
            self._leave(part)
            return result

        return watched
