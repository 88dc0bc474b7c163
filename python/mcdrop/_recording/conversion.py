"""The steps of `from_torch`: plain runs in eval and in training mode, a recorded run, and the checks."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, NoReturn

import torch
from torch import nn

from .. import _core
from .._errors import UnsupportedError
from .._inputs import Input
from .._network import Network
from .added_dropout import AddedRates, add_dropout
from .checks import MIXES, Checks
from .copies import Copies, WritesWeights
from .example import Example, OutputChoice, Tensors
from .graph import Graph, Node, Output, from_data
from .modes import Modes
from .observer import Observer
from .recorder import Recorder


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


def convert(
    module: nn.Module, example: Input, output: OutputChoice, tolerance: float, added: AddedRates | None
) -> Network:
    module = _unwrapped(module)
    with torch.inference_mode():
        given = Example(module, example, output)
        try:
            return Conversion(Copies(module, share=True), given, tolerance).network(added)
        except WritesWeights:
            return Conversion(Copies(module, share=False), given, tolerance).network(added)


class Conversion:
    def __init__(self, copies: Copies, example: Example, tolerance: float) -> None:
        self._copies, self._example = copies, example
        in_eval, self._expected = self._reference()
        self._first = next(iter(self._expected))
        if self._expected[self._first].isnan().any() and not any(x.isnan().any() for x in example.tensors.values()):
            raise _core.ArgumentError("from_torch: in PyTorch, the module gives NaN on the example")
        self._modes = Modes(copies, example, in_eval)
        # The recorded run gets another input than the check, so the check fails if input values leaked into the graph.
        self._other = next(filter(self._is_valid, example.others()))
        self._checks = Checks(copies, example, self._expected, self._other, self._modes, tolerance)

    def network(self, added: AddedRates | None) -> Network:
        attempt = None
        try:
            attempt = self._attempt(symbolic=True)
        except Exception as error:
            # Some code cannot compute with symbolic sizes, so retry with fixed ones. Those would hide a mixed batch,
            # but any other fault shows again.
            if MIXES in str(error):
                raise
        network, graph, outputs, left_out = attempt or self._attempt(symbolic=False)
        if added is not None:
            del attempt, network  # Only one copy of the weights is held at a time.
            network = Network(self._compiled(graph, add_dropout(graph.pruned(list(outputs.values())), added), outputs))
        for name, reason in left_out.items():
            warnings.warn(f"the output {name!r} is left out, since {reason}", stacklevel=4)
        if self._modes.noise_left_off:
            names = ", ".join(sorted(self._modes.noise_left_off))
            warnings.warn(
                f"mcdrop samples dropout only. What else is random in training stays off in {names}", stacklevel=4
            )
        return network

    def _reference(self) -> tuple[Observer, Tensors]:
        failure = None
        while failure is None or self._example.take_as_floats():
            try:
                run = Observer(self._copies)
                return run, run.run(self._example, self._example.tensors)
            except _core.Error:
                raise
            except Exception as error:
                failure = failure or error
        message = f"from_torch: PyTorch cannot run a copy of the module on the example: {failure}"
        raise _core.ArgumentError(message) from failure

    def _is_valid(self, inputs: Tensors) -> bool:
        with suppress(Exception):
            return inputs is self._example.tensors or bool(Observer(self._copies).run(self._example, inputs))
        return False

    def _attempt(self, symbolic: bool) -> tuple[Network, Graph, dict[str, Output], dict[str, str]]:
        """The network, its graph and outputs, and why any others were left out. A fault in the first one raises."""
        recorder = Recorder(self._copies, self._modes, symbolic)
        try:
            returned = recorder.run(self._example, self._other)
        except Exception as error:
            _refuse([*recorder.readings, f"its run cannot be recorded: {error!r}"], error)
        graph, outputs, faults = recorder.graph, {}, {}
        # A module that stays in training mode may return more than it does in eval mode, under other names.
        for name, y in zip(self._expected, returned.values(), strict=False):
            value = recorder.values.read(recorder.values.slot(y))
            if isinstance(value, Output) and from_data(value):
                outputs[name] = value if y.shape[:1] == (1,) else _with_batch_axis(graph, value)
                faults[name] = self._unsupported(graph, value)
            else:
                faults[name] = [] if recorder.readings else ["it does not depend on its input through PyTorch's ops"]
        if faults[self._first] or recorder.readings:
            _refuse(faults[self._first] + recorder.readings)

        left_out = {name: "; ".join(reasons) for name, reasons in faults.items() if reasons}
        while True:
            kept = {name: value for name, value in outputs.items() if name not in left_out}
            if isinstance(checked := self._checked(recorder, kept), Network):
                return checked, graph, kept, left_out
            if self._first in checked:
                _refuse(checked[self._first].split("\n"))
            left_out |= checked

    def _unsupported(self, graph: Graph, output: Output) -> list[str]:
        modules: dict[str, list[str]] = defaultdict(list)
        needed = graph.ancestors([output.node])
        for node in graph.nodes:
            if node.problem and node in needed:
                modules[node.problem].append(f"'{node.module or type(self._copies.module).__name__}'")
        return [f"{what} is not supported, in {', '.join(dict.fromkeys(where))}" for what, where in modules.items()]

    def _compiled(self, graph: Graph, nodes: list[Node], outputs: dict[str, Output]) -> _core.Network:
        return _core.from_graph(*graph.encode(nodes, outputs), self._example.description())

    def _checked(self, recorder: Recorder, outputs: dict[str, Output]) -> Network | dict[str, str]:
        """The network of these outputs, or else what is wrong with some."""
        nodes = recorder.graph.pruned(list(outputs.values()))
        try:
            compiled = self._compiled(recorder.graph, nodes, outputs)
            if mixing := compiled.mixing_nodes():
                return self._blamed(recorder, outputs, "\n".join(f"{title} {MIXES}" for title in mixing))
            network = Network(compiled)
            unpools = any(node.op.startswith("max_unpool") for node in nodes)
            return self._checks.faults(network, recorder.sites, unpools) or network
        except _core.Error as error:
            return self._blamed(recorder, outputs, str(error))

    def _blamed(self, recorder: Recorder, outputs: dict[str, Output], fault: str) -> dict[str, str]:
        """Finds the outputs that cause a fault of the whole network, by checking each one alone."""
        if len(outputs) == 1:
            return dict.fromkeys(outputs, fault)
        faults: dict[str, str] = {}
        for name, output in outputs.items():
            if isinstance(alone := self._checked(recorder, {name: output}), dict):
                faults |= alone
        return faults or {self._first: fault}


def _with_batch_axis(graph: Graph, output: Output) -> Output:
    """Gives an output its batch axis back. Usually a final `squeeze()` removed it, since the batch had size 1."""
    node, types = output.node, (output.node.types[output.index],)
    if node.op == "squeeze" and 0 in node.arguments["dim"]:
        axes = [axis for axis in node.arguments["dim"] if axis != 0]
        return graph.add("squeeze", node.arguments | {"dim": axes}, types)
    return graph.add("unsqueeze", {"input": output, "dim": 0}, types)
