"""Runs a copy of a module with dropout off, and logs which module calls which op."""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import torch
from torch import nn
from torch.overrides import BaseTorchFunctionMode, TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from .calls import COPIES, Call


def working_copy(module: nn.Module, training: Collection[str] = ()) -> nn.Module:
    """A deep copy on the CPU in float32, in which only the named modules are in training mode."""
    converted: dict[int, Any] = {}
    for part in module.modules():
        # Pruning and weight norm keep tensors in plain attributes, which deepcopy would refuse.
        for tensor in (*part._parameters.values(), *part._buffers.values(), *vars(part).values()):
            if isinstance(tensor, torch.Tensor) and id(tensor) not in converted:
                own = tensor.detach().to(
                    "cpu", torch.float32 if tensor.is_floating_point() else tensor.dtype, copy=True
                )
                converted[id(tensor)] = nn.Parameter(own, False) if isinstance(tensor, nn.Parameter) else own
    duplicate = copy.deepcopy(module, converted)
    duplicate.eval()
    for name, part in duplicate.named_modules():
        part.training = name in training
    return duplicate


class Step(NamedTuple):
    modules: tuple[str, ...]  # Those that were running, from the outermost in.
    signature: str  # It is empty for dropout.
    is_noise: bool  # It is dropout, attention with dropout, or any other random op.


class Observer(TorchDispatchMode):
    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module
        self.stack: list[nn.Module] = []
        self.called: set[str] = set()
        self.steps: list[Step] = []
        self.names = {part: name for name, part in module.named_modules()}
        for part in self.names:
            # Hooks miss a direct call of `forward`, and a wrapper misses what other hooks do.
            part.register_forward_pre_hook(lambda part, _: self._enter(part), prepend=True)
            part.register_forward_hook(lambda part, *_: self._leave(part))
            part.forward = self._watched(part, part.forward)

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Otherwise PyTorch imports its compiler, which takes seconds.

    def run(self, x: torch.Tensor, choose: Callable[[Any], torch.Tensor]) -> torch.Tensor:
        with torch.random.fork_rng(devices=[]), torch.autocast("cpu", enabled=False), self.python_calls(), self:
            return self._watched(self.module, lambda: choose(self.module(x)))()

    def __torch_dispatch__(self, op: Any, _types: object, args: tuple[Any, ...] = (), kwargs: Any = None) -> Any:
        call = Call(op, args, kwargs or {})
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
        """Hears of each change of the innermost module that is running."""

    def steps_by_module(self, among: Collection[str]) -> dict[str, list[Step]]:
        """Each step counts for the innermost of these modules that was running."""
        steps = defaultdict(list)
        for step in self.steps:
            steps[next((name for name in reversed(step.modules) if name in among), "")].append(step)
        return steps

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
