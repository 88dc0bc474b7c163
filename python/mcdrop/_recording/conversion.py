"""The steps of `from_torch`: a run in eval mode as the reference, a recorded run with dropout on, and the checks."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, NoReturn

import numpy as np
import torch
from torch import nn

from .. import _core
from .._importing import OutputChoice, UnsupportedError
from .._network import Network
from .._results import Array
from .graph import Graph, Output, from_data
from .observer import Observer, working_copy
from .recorder import Recorder

_STOCHASTIC_DEPTH = ("StochasticDepth", "DropPath")


def _refuse(reasons: Iterable[str], cause: Exception | None = None) -> NoReturn:
    lines = "".join(f"\n  {line}" for line in dict.fromkeys(reasons))
    raise UnsupportedError(f"cannot import the network:{lines}") from cause


def _unwrapped(module: Any) -> nn.Module:
    if not isinstance(module, nn.Module):
        hint = "; load the state dict into its network first" if isinstance(module, Mapping) else ""
        raise _core.ArgumentError(f"from_torch: expected a torch.nn.Module, got a {type(module).__name__}{hint}")
    if isinstance(module, (nn.DataParallel, nn.parallel.DistributedDataParallel)):
        return _unwrapped(module.module)
    if hasattr(module, "_orig_mod"):  # It is from torch.compile.
        return _unwrapped(module._orig_mod)
    if any(type(part).__module__.startswith("torch.jit") for part in module.modules()):
        _refuse(["it holds TorchScript, in which dropout may be gone; pass the module that it was made from"])
    return module


class Conversion:
    def __init__(self, module: nn.Module, example: Array, output: OutputChoice, tolerance: float) -> None:
        if example.ndim < 2 or example.size == 0:
            raise _core.ShapeError(
                f"from_torch: expected an example of shape (batch, channels, ...), got {example.shape}"
            )
        self._module, self._choice, self._tolerance = _unwrapped(module), output, tolerance
        self._example = example[:1]
        if not np.isfinite(self._example).all() or np.ptp(self._example) == 0:  # A placeholder would check little.
            self._example = np.random.default_rng(0).random(self._example.shape, np.float32)
        # The recorded run takes other numbers, so that the check fails if any of them have slipped into the graph.
        self._other = np.flip(self._example) / 2 + np.float32(0.25)
        parts = dict(self._module.named_modules())
        self._training = {name for name, part in parts.items() if not hasattr(part, "running_mean")}
        self._noise_left_off: set[str] = set()  # The classes of the modules that would add other noise than dropout.
        self._flips = False  # Whether the output depends on where maxima lie.

    def network(self) -> Network:
        with torch.inference_mode():
            try:
                self._reference, self._expected = self._in_pytorch(self._example)
            except _core.Error:
                raise
            except Exception as error:
                raise _core.ArgumentError(
                    f"from_torch: PyTorch cannot run a copy of the module on the example: {error}"
                ) from error
            if not np.isfinite(self._expected).all():
                raise _core.ArgumentError("from_torch: in PyTorch, the module gives NaN or infinity on the example")
            try:
                network = self._attempt(symbolic=True)
            except Exception:  # Not all code can compute with symbolic sizes. Any other fault will come again.
                network = None
            network = network or self._attempt(symbolic=False)
            self._check_batches(network)
        if self._noise_left_off:
            names = ", ".join(sorted(self._noise_left_off))
            warnings.warn(
                f"mcdrop samples dropout only. What else is random in training stays off in {names}", stacklevel=3
            )
        return network

    def _distance(self, actual: Array, expected: Array) -> float:
        """The largest difference, or the median where rounding can move a maximum, as a share of the largest value."""
        if actual.shape != expected.shape:
            return np.inf
        differences = np.abs(actual - expected)
        return float(
            (np.median(differences) if self._flips else differences.max()) / max(np.abs(expected).max(), 1e-30)
        )

    def _chosen(self, outputs: Any) -> torch.Tensor:
        choice = self._choice
        if callable(choice):
            outputs = choice(outputs)
        elif choice is not None:
            try:
                several: Any = [outputs] if isinstance(outputs, torch.Tensor) else outputs
                outputs = several[choice]
            except (LookupError, TypeError):
                raise _core.ArgumentError(f"from_torch: the module has no output {choice!r}") from None
        while isinstance(outputs, (Mapping, list, tuple)) and outputs:
            outputs = next(iter(outputs.values() if isinstance(outputs, Mapping) else outputs))
        if not isinstance(outputs, torch.Tensor):
            kind = type(outputs).__name__
            raise _core.ArgumentError(
                f"from_torch: the module gives a {kind}; pass output= a function that takes its tensor"
            )
        return outputs

    def _in_pytorch(self, x: Array) -> tuple[Observer, Array]:
        observer = Observer(working_copy(self._module))
        return observer, observer.run(torch.tensor(x), self._chosen).float().numpy()

    def _attempt(self, symbolic: bool) -> Network:
        recorder, y = self._recorded(symbolic)
        graph, output = recorder.graph, recorder.values.read(recorder.values.slot(y))
        if not isinstance(output, Output) or not from_data(output):
            _refuse(recorder.readings or ["its output does not depend on its input through PyTorch's ops"])
        expected = self._expected
        if expected.shape[:1] != (1,):
            output, expected = _with_batch_axis(graph, output), expected[np.newaxis]
        nodes = graph.pruned(output)
        modules: dict[str, list[str]] = defaultdict(list)
        for node in nodes:
            if node.problem:
                modules[node.problem].append(f"'{node.module or type(self._module).__name__}'")
        problems = [f"{what} is not supported, in {', '.join(dict.fromkeys(where))}" for what, where in modules.items()]
        if problems or recorder.readings:
            _refuse(problems + recorder.readings)
        try:
            network = Network(_core.from_graph(*graph.encode(nodes, output)))
        except _core.Error as error:
            _refuse([str(error)])
        self._flips = any(node.op.startswith("max_unpool") for node in nodes)
        distance = self._distance(network.evaluate(self._example), expected)
        if not distance <= self._tolerance:
            gap = f"{distance:.2g} of the largest output, where tolerance={self._tolerance}"
            _refuse([f"with dropout off it differs from PyTorch by {gap}"])
        return network

    def _recorded(self, symbolic: bool) -> tuple[Recorder, torch.Tensor]:
        """Code may call dropout only in training, so the recorded run is in that mode, as far as that is harmless."""
        while True:
            x = torch.tensor(self._other)
            recorder = Recorder(working_copy(self._module, self._training), x, symbolic)
            try:
                y = recorder.run(x, self._chosen)
                changed = self._changed_by_training(recorder)
            except Exception as error:
                changed = self._failing_in_training()
                if not changed:
                    _refuse([*recorder.readings, f"its run cannot be recorded: {error!r}"], error)
            if not changed:
                return recorder, y
            self._training -= changed

    def _failing_in_training(self) -> set[str]:
        """The modules in training mode that are running when a plain run fails, if it does."""
        observer = Observer(working_copy(self._module, self._training))
        with suppress(Exception):
            observer.run(torch.tensor(self._other), self._chosen)
        return {observer.names[part] for part in observer.stack} & self._training

    def _changed_by_training(self, recorder: Recorder) -> set[str]:
        """The modules whose own ops differ from those of eval mode by more than dropout."""
        common = recorder.called & self._reference.called
        before, after = self._reference.steps_by_module(common), recorder.steps_by_module(common)
        changed = set()
        for name in common & self._training:
            if [s.signature for s in before[name] if s.signature] != [s.signature for s in after[name] if s.signature]:
                changed.add(name)
                noise = [sum(s.is_noise and s.modules[-1] == name for s in run[name]) for run in (before, after)]
                kind = type(self._module.get_submodule(name)).__name__
                if noise[1] > noise[0] and kind not in _STOCHASTIC_DEPTH:
                    self._noise_left_off.add(kind)
        return changed

    def _check_batches(self, network: Network) -> None:
        """mcdrop gives each example what it would get alone, so PyTorch must do so too."""
        if mixing := network._compiled.mixing_nodes():
            _refuse(f"{title} mixes the examples of a batch" for title in mixing)
        if network._compiled.takes_batches():
            return
        try:
            _, pair = self._in_pytorch(np.concatenate([self._other, self._example]))
        except Exception:
            return  # It was written for one example at a time.
        if pair.shape[:1] != (2,) or not self._distance(pair[1].ravel(), self._expected.ravel()) <= self._tolerance:
            _refuse(["it mixes the examples of a batch, or does not give their outputs along the first axis"])


def _with_batch_axis(graph: Graph, output: Output) -> Output:
    """Most often a last `squeeze()` has taken the axis of the one example away, which it would not do to a batch."""
    node = output.node
    if node.op == "squeeze" and 0 in node.arguments["dim"]:
        return graph.add("squeeze", node.arguments | {"dim": [axis for axis in node.arguments["dim"] if axis != 0]})
    return graph.add("unsqueeze", {"input": output, "dim": 0})
