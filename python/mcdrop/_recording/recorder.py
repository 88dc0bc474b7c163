"""Records the ATen ops of a real run. Under inference mode, composite ops such as dropout and linear arrive whole."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch._decomp import decomposition_table

from . import size_tensors
from .calls import COPIES, Call
from .graph import RECURRENT, Constant, Graph, Output, Value, from_data, in_module
from .observer import Observer
from .sizes import SYMBOLIC, Size, flattened, plain
from .tensors import PythonCalls, Traced
from .values import Values, View

_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd
_CASTS = COPIES | {"copy", "fill", "sum"}


def _tensors_in(result: Any) -> list[torch.Tensor]:
    return [output for output in flattened(result) if isinstance(output, torch.Tensor)]


def _shares_memory(a: torch.Tensor, b: object) -> bool:
    return (
        isinstance(b, torch.Tensor)
        and a.numel() > 0
        and a.untyped_storage().data_ptr() == b.untyped_storage().data_ptr()
    )


def _kind(tensor: torch.Tensor) -> int:
    """The kinds of element, of which each holds all those before it."""
    return 0 if tensor.dtype == torch.bool else 3 if tensor.is_complex() else 2 if tensor.is_floating_point() else 1


def _unpooling(arguments: dict[str, Any]) -> dict[str, Any] | None:
    """The graph holds no indices, so unpooling gets the input of the pooling that gave them, and finds them itself."""
    indices = arguments["pooled"]
    if not isinstance(indices, Output) or not indices.node.op.startswith("max_pool") or not indices.node.problem:
        return None
    pooling = indices.node.arguments
    kernel = pooling["kernel_size"]
    if (
        pooling["stride"] not in ([], kernel)
        or set(flattened(pooling["padding"])) != {0}
        or set(flattened(pooling["dilation"])) != {1}
    ):
        return None
    return arguments | {"pooled": pooling["input"], "kernel_size": kernel}


class Recorder(Observer):
    """What does not depend on the input is just computed, and enters the graph as a constant."""

    def __init__(self, module: torch.nn.Module, x: torch.Tensor, symbolic: bool) -> None:
        super().__init__(module)
        self.graph = Graph(tuple(x.shape))
        self.values = Values(
            self.graph, {id(t): key for key, t in (*module.named_parameters(), *module.named_buffers())}
        )
        self.readings: list[str] = []  # Where Python took numbers out of a tensor that depends on the input.
        self._symbolic = symbolic
        self._decomposing = ""  # The outermost op that is being decomposed.
        self._handling = False
        self._bind(x, self.graph.input)
        if not symbolic:
            self.graph.fix_input()

    def is_listening(self) -> bool:
        """Whether the code that is running is the module's own."""
        return bool(self.stack) and not self._handling

    def shape_of(self, tensor: torch.Tensor) -> torch.Size:
        shape = torch.Tensor.size(tensor)
        if not (self._symbolic and self.is_listening()):
            return shape
        with self._handled():
            value = self.values.read(self.values.slot(tensor))
        sources = (self.graph.number("size", input=value, dim=axis) for axis in range(len(shape)))
        return torch.Size([n and torch.SymInt(Size(self.graph, n, at)) for n, at in zip(shape, sources, strict=True)])

    def size_tensor(self, tensor: torch.Tensor, sizes: Any) -> torch.Tensor:
        array = np.array(flattened(sizes), dtype=object).reshape(tuple(tensor.shape))
        self.values.slot(tensor).sizes = array
        return tensor

    def note_reading(self, how: str, tensors: list[torch.Tensor]) -> None:
        """Python has taken the elements of these tensors, and may do anything with them."""
        self._settle(tensors)
        traced = [self.values.read(slot) for slot in map(self.values.slot, tensors) if slot.is_traced()]
        if from_data(traced):
            self.readings.append(in_module(f"Python reads values that depend on the input ({how})", self.graph.module))
        elif traced:
            self.graph.fix_input()

    def python_calls(self) -> PythonCalls:
        return PythonCalls(self)

    def moved_to(self, module: str) -> None:
        self.graph.module = module

    def handle(self, call: Call) -> Any:
        with self._handled():
            if call.is_dropout():
                return self._dropout(call)
            if call.is_random():
                return self._record(call, call.name, self._read_all(call), f"{call.name}, which is random,")
            if not any(self.values.slot(tensor).is_traced() for tensor in call.tensors()):
                if not any(isinstance(leaf, SYMBOLIC) for leaf in call.leaves()):
                    return self._fold(call)
            self._settle(call.tensors())
            if call.name in COPIES:
                return self._record(call, "", self._read_all(call))
            if call.name in RECURRENT and not self._drops_out(call):
                call.arguments["dropout"] = 0.0
            if restated := call.restated():
                if (arguments := self._stored_arguments(*restated)) is not None:
                    return self._record(call, restated[0], arguments)
            return self._beyond_the_table(call)

    def is_top_level(self) -> bool:
        return not self._handling

    @contextmanager
    def _handled(self) -> Iterator[None]:
        before, self._handling = self._handling, True
        try:
            yield
        finally:
            self._handling = before

    def _argument(self, value: Any) -> Any:
        if isinstance(value, (list, tuple)):
            return [self._argument(item) for item in value]
        if isinstance(value, torch.Tensor):
            return self.values.read(self.values.slot(value))
        return value.node.argument() if isinstance(value, SYMBOLIC) else plain(value)

    def _read_all(self, call: Call) -> dict[str, Any]:
        return {key: self._argument(value) for key, value in call.arguments.items()}

    def _stored_arguments(self, name: str, given: dict[str, Any]) -> dict[str, Any] | None:
        """The arguments as the graph holds them, or None if the table cannot take them after all."""
        if any(isinstance(x, torch.Tensor) and x.numel() == 0 for x in flattened(list(given.values()))):
            return None
        arguments = {key: self._argument(value) for key, value in given.items()}
        if 0 in arguments.get("size", []):  # The graph has no empty tensors, so one of size 1 stands in for its sizes.
            arguments["size"] = [size or 1 for size in arguments["size"]]
        if name.startswith("max_unpool"):
            return _unpooling(arguments)
        if name == "index_select" and isinstance(arguments["index"], Output):
            if from_data(arguments["index"]):
                return None
            self.graph.fix_input()
            arguments["index"] = Constant.of(given["index"])
        if isinstance(exponent := arguments.get("exponent"), Constant) and exponent.array.size == 1:
            arguments["exponent"] = exponent.array.item()
        if (mask := given.get("attn_mask")) is not None and mask.dtype == torch.bool:
            arguments["attn_mask"] = self.graph.add("log", {"input": arguments["attn_mask"]})
        return arguments

    def _drops_out(self, call: Call) -> bool:
        """Some modules stay in eval mode, since they would do more than drop out in training. Their calls are on."""
        return call.arguments["train"] or not self.stack[-1].training

    def _dropout(self, call: Call) -> torch.Tensor:
        rate = call.arguments["p"] if self._drops_out(call) else 0.0
        x = self._argument(call.args[0])
        if from_data(x):
            return self._record(call, call.name, {"input": x, "p": rate})
        if rate == 0:
            self.graph.add("unused_dropout", {})
            return self._record(call, "", {"input": x})
        return self._record(call, call.name, {"input": x}, "dropout of a weight, or of another fixed tensor,")

    def _beyond_the_table(self, call: Call) -> Any:
        arguments = self._read_all(call)
        if not any("Tensor" in str(returned.type) for returned in call.op._schema.returns) and not call.written:
            if call.name != "result_type":
                self.note_reading(call.name, call.tensors())
            return call.run()
        if not any(map(from_data, arguments.values())):
            self.graph.fix_input()  # It follows from the sizes alone, so with those fixed it is a constant.
            return self._record(call, call.name, arguments, call.name, constant=True)
        composite = torch._C._dispatch_has_kernel_for_dispatch_key(call.op.name(), _COMPOSITE)
        if not composite and call.op not in decomposition_table:
            return self._record(call, call.name, arguments, call.name)

        if torch.Tag.pointwise not in call.op.tags:  # Then the steps that it takes may depend on the sizes.
            for tensor in call.tensors():
                if self.values.slot(tensor).is_traced():
                    self.graph.fix_shape(self._argument(tensor), tuple(tensor.shape))
        args, kwargs = plain(call.args, True), {key: plain(value, True) for key, value in call.kwargs.items()}
        outer, self._decomposing = self._decomposing, self._decomposing or call.name
        try:
            with self:
                if composite:  # Its kernel in C++ is what eager mode runs. One in Python may differ.
                    return call.op._op_dk(_COMPOSITE, *args, **kwargs)
                return decomposition_table[call.op](*args, **kwargs)
        finally:
            self._decomposing = outer

    def _settle(self, tensors: list[torch.Tensor]) -> None:
        """Requires the sizes that any of these tensors is made of, so that it is an ordinary constant."""
        for tensor in tensors:
            for slot in self.values.slot(tensor).chain():
                if slot.sizes is not None:
                    plain(slot.sizes.tolist(), required=True)

    def _fold(self, call: Call) -> Any:
        """Computes a constant. Views are noted all the same, since something traced may be written into them."""
        first, restated = call.first(), ("", {}) if call.name in COPIES else call.restated()
        base = None if first is None else self.values.slot(first)
        of_sizes = any(size_tensors.sizes_in(self.values, tensor) is not None for tensor in call.tensors())
        result = call.run()
        outputs = _tensors_in(result)
        for index, output in enumerate(outputs):
            is_new = output is not first or call.changes_only_shape and call.name not in COPIES
            if base and is_new and _shares_memory(output, first):
                name, given = restated or (call.name, {})
                arguments = {key: self._argument(value) for key, value in given.items() if key != "input"}
                self.values.bind(
                    output, None, View(base, name, arguments, index, len(outputs), "" if restated else name)
                )
        if of_sizes and not size_tensors.follow(self.values, call, result):
            self._settle(call.tensors())
        for tensor in [] if call.changes_only_shape else call.written:
            self.values.write(self.values.slot(tensor), None)
        return result

    def _record(
        self, call: Call, name: str, arguments: dict[str, Any], problem: str = "", constant: bool = False
    ) -> Any:
        """Runs the call, and gives its results the values of a new node. An empty name stands for a copy."""
        first = call.first()
        base = None if first is None else self.values.slot(first)
        for tensor in call.written:
            for slot in self.values.slot(tensor).chain():
                self.values.read(slot)
        result = call.run()
        if result is first and not call.written:
            if not name:
                return result
            result = torch.ops.aten.alias(result)

        outputs = _tensors_in(result)
        widest = max(map(_kind, call.tensors()), default=0)
        if not name and _kind(outputs[0]) == 0 < widest:
            name, arguments = "ne", arguments | {"other": 0}
        elif outputs and (_kind(outputs[0]) == 3 or _kind(outputs[0]) < widest and call.name in _CASTS):
            name, problem = call.name, problem or f"{call.name} with a result of {outputs[0].dtype}"
        if any(output.numel() == 0 for output in outputs) and 0 not in self._argument(call.arguments.get("size", [])):
            self.graph.fix_input()  # At another size it might not be empty, and a concatenation leaves it out.
        if problem and self._decomposing:
            problem = self._decomposing
        count = len(outputs) if isinstance(result, list) or name in (*RECURRENT, "var_mean", "std_mean") else 1
        main: Value = self.graph.add(name, arguments, count, problem) if name else arguments["input"]

        for index, output in enumerate(outputs):
            value = Output(main.node, index) if isinstance(main, Output) and name else main
            if constant:
                value = Constant.of(output)
            elif index >= count:
                value = self.graph.add(name, arguments, problem=self._decomposing or f"result {index} of {call.name}")
            if any(output is tensor for tensor in call.written) and not call.changes_only_shape:
                self.values.write(self.values.slot(output), value)
            elif base and _shares_memory(output, first):
                self._bind(output, value, View(base, name, arguments, index, count, problem))
            else:
                self._bind(output, value)
        return result

    def _bind(self, tensor: torch.Tensor, value: Value, view: View | None = None) -> None:
        self.values.bind(tensor, value, view)
        if type(tensor) is torch.Tensor:
            tensor.__class__ = Traced
        tensor._mcdrop_recorder = self
