"""Records the ATen ops of a real run. Under inference mode, composite ops such as dropout and linear arrive whole."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from torch._decomp import decomposition_table

from . import size_tensors
from .calls import COPIES, Call
from .copies import Copies, address_of
from .example import Example, Tensors
from .graph import RECURRENT, Constant, Graph, Output, Value, from_data, in_module, type_of
from .modes import Modes
from .observer import Observer, Place
from .sizes import SYMBOLIC, Size, flattened, plain
from .tensors import PythonCalls, Traced
from .values import Values, View

_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd
_WITH_SEVERAL_RESULTS = (*RECURRENT, "var_mean", "std_mean", "max", "min", "sort", "topk")


def _tensors_in(result: Any) -> list[torch.Tensor]:
    return [output for output in flattened(result) if isinstance(output, torch.Tensor)]


def _shares_memory(a: torch.Tensor, b: object) -> bool:
    return isinstance(b, torch.Tensor) and a.numel() > 0 and address_of(a) == address_of(b)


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
    """Builds the graph. Whatever does not depend on the input is computed by PyTorch, and stored as a constant."""

    def __init__(self, copies: Copies, modes: Modes, symbolic: bool) -> None:
        super().__init__(copies, modes.training)
        self.graph = Graph()
        names = {id(tensor): key for key, tensor in (*self.module.named_parameters(), *self.module.named_buffers())}
        self.values = Values(self.graph, names, self.shared_addresses)
        self.readings: list[str] = []  # Where Python took numbers out of a tensor that depends on the input.
        self.sites: dict[Place, int] = {}  # The number of the first dropout site of each call that may have any.
        self._modes, self._symbolic = modes, symbolic
        self._decomposing = ""  # The outermost op that is being decomposed.
        self._handling = False

    def run(self, example: Example, inputs: Tensors) -> Tensors:
        """Pretends to export, so that libraries keep to tensor ops. Hugging Face's then mask even an unpadded batch."""
        with patch.multiple(torch.compiler, is_compiling=lambda: True, is_exporting=lambda: True, create=True):
            return super().run(example, inputs)

    def prepared(self, inputs: Tensors) -> Tensors:
        for name, x in inputs.items():
            self._bind(x, self.graph.add_input(name, x))
        if not self._symbolic:
            self.graph.fix_input()
        return inputs

    def is_listening(self) -> bool:
        """Whether the code that is running is the module's own."""
        return bool(self.stack) and not self._handling

    def shape_of(self, tensor: torch.Tensor) -> torch.Size:
        shape = torch.Tensor.size(tensor)
        if not self.is_listening():
            return shape
        with self._handled():
            value = self.values.read(self.values.slot(tensor))
        if isinstance(value, Output) and value.node.sized_by:
            self._note_size_from_data(value.node.sized_by)
        if not self._symbolic:
            return shape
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
            rate = self._dropout_rate(call) if call.may_drop_out() else 0.0
            if call.is_dropout():
                return self._dropout(call, rate)
            if call.is_random():
                return self._record(call, call.name, self._read_all(call), f"{call.name}, which is random,")
            if rate == 0 and not any(self.values.slot(tensor).is_traced() for tensor in call.tensors()):
                if not any(isinstance(leaf, SYMBOLIC) for leaf in call.leaves()):
                    return self._fold(call)
            self._settle(call.tensors())
            if call.name in COPIES:
                return self._record(call, "", self._read_all(call))
            if restated := call.restated():
                if call.may_drop_out():
                    restated[1][call.rate_argument()] = rate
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
        if isinstance(value, complex):
            return self.graph.constant(torch.tensor(value))
        return value.node.argument() if isinstance(value, SYMBOLIC) else plain(value)

    def _read_all(self, call: Call) -> dict[str, Any]:
        return {key: self._argument(value) for key, value in call.arguments.items()}

    def _stored_arguments(self, name: str, given: dict[str, Any]) -> dict[str, Any] | None:
        """The arguments as the graph holds them, or None if the table cannot take them after all."""
        if any(isinstance(x, torch.Tensor) and x.numel() == 0 for x in flattened(list(given.values()))):
            return None
        arguments = {key: self._argument(value) for key, value in given.items()}
        if name != "unfold" and 0 in arguments.get(
            "size", []
        ):  # The graph has no empty tensors, so one of size 1 stands in for its sizes.
            arguments["size"] = [size or 1 for size in arguments["size"]]
        if name.startswith("max_unpool"):
            return _unpooling(arguments)
        if isinstance(exponent := arguments.get("exponent"), Constant) and exponent.tensor.dim() == 0:
            arguments["exponent"] = exponent.tensor.item()
        if (mask := given.get("attn_mask")) is not None and mask.dtype == torch.bool:
            arguments["attn_mask"] = self.graph.add("log", {"input": arguments["attn_mask"]})
        return arguments

    def _dropout_rate(self, call: Call) -> float:
        self.sites[self.place] = self.graph.dropout_sites()
        return self._modes.rate(call, self.place)

    def _dropout(self, call: Call, rate: float) -> torch.Tensor:
        x = self._argument(call.args[0])
        if rate == 0 and not from_data(x):  # Keep a constant a constant, so that PyTorch can fold its readers.
            self.graph.add("unused_dropout", {})
            return call.run()
        return self._record(call, call.name, {"input": x, "p": rate}, copied=rate != 0)

    def _note_size_from_data(self, op: str) -> None:
        self.readings.append(in_module(f"a size that depends on the data, through {op}, is used", self.graph.module))

    def _beyond_the_table(self, call: Call) -> Any:
        arguments = self._read_all(call)
        if not any("Tensor" in str(returned.type) for returned in call.op._schema.returns) and not call.written:
            if call.name != "result_type":
                self.note_reading(call.name, call.tensors())
            return call.run()
        if not any(map(from_data, arguments.values())):
            self.graph.fix_input()  # The result follows from sizes alone, so fixing them makes it a constant.
            return self._record(call, call.name, arguments, call.name, constant=True)
        if torch.Tag.dynamic_output_shape in call.op.tags:
            return self._sized_by_data(call, arguments)
        composite = torch._C._dispatch_has_kernel_for_dispatch_key(call.op.name(), _COMPOSITE)
        if not composite and call.op not in decomposition_table:
            return self._record(call, call.name, arguments, call.name)

        if torch.Tag.pointwise not in call.op.tags:  # Its decomposition may depend on the sizes.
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

    def _sized_by_data(self, call: Call, arguments: dict[str, Any]) -> Any:
        """Such an op cannot be recorded, and nor can anything that Python does with the size of its result."""
        what = self._decomposing or ("indexing by a mask" if call.name == "index" else call.name)
        result = self._record(call, call.name, arguments, f"{what}, whose size depends on the data,")
        for output in _tensors_in(result):
            value = self.values.read(self.values.slot(output))
            assert isinstance(value, Output)
            value.node.sized_by = what
            if output.numel() == 0:  # Later ops skip an empty tensor, which would hide the problem.
                self._note_size_from_data(what)
        return result

    def _settle(self, tensors: list[torch.Tensor]) -> None:
        """Fixes the symbolic sizes that these tensors were built from, which makes them ordinary constants."""
        for tensor in tensors:
            for slot in self.values.slot(tensor).chain():
                if slot.sizes is not None:
                    plain(slot.sizes.tolist(), required=True)

    def _fold(self, call: Call) -> Any:
        """Computes a constant. Its views are still tracked, since a traced value may later be written into them."""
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
                    output,
                    None,
                    View(base, name, arguments, index, tuple(map(type_of, outputs)), "" if restated else name),
                )
        if of_sizes and not size_tensors.follow(self.values, call, result):
            self._settle(call.tensors())
        for tensor in [] if call.changes_only_shape else call.written:
            self.values.write(self.values.slot(tensor), None)
        return result

    def _record(
        self,
        call: Call,
        name: str,
        arguments: dict[str, Any],
        problem: str = "",
        constant: bool = False,
        copied: bool = False,
    ) -> Any:
        """Runs the call, and gives its results the values of a new node. An empty name stands for a copy.

        With `copied`, the result has memory of its own even where this run, with dropout off, returns its input.
        """
        first = call.first()
        base = None if first is None else self.values.slot(first)
        for tensor in call.written:
            for slot in self.values.slot(tensor).chain():
                self.values.read(slot)
        result = call.run()
        if result is first and not call.written:
            if not name:
                return result
            result = torch.clone(result) if copied else torch.ops.aten.alias(result)

        outputs = _tensors_in(result)
        if not name and type_of(outputs[0]) != type_of(call.args[0]):
            name = "to"
        if any(output.numel() == 0 for output in outputs) and 0 not in flattened(plain(call.arguments.get("size"))):
            self.graph.fix_input()  # At another size it might not be empty, and a concatenation leaves it out.
        if problem and self._decomposing:
            problem = self._decomposing
        count = len(outputs) if isinstance(result, list) or name in _WITH_SEVERAL_RESULTS else 1
        types = tuple(map(type_of, outputs[:count])) or ("real",)
        main: Value = self.graph.add(name, arguments, types, problem) if name else arguments["input"]

        for index, output in enumerate(outputs):
            value = Output(main.node, index) if isinstance(main, Output) and name else main
            if constant:
                value = self.graph.constant(output)
            elif index >= count:
                value = self.graph.add(name, arguments, problem=self._decomposing or f"result {index} of {call.name}")
            if any(output is tensor for tensor in call.written) and not call.changes_only_shape:
                self.values.write(self.values.slot(output), value)
            elif base and _shares_memory(output, first):
                self._bind(
                    output, value, View(base, "" if call.is_dropout() else name, arguments, index, types, problem)
                )
            else:
                self._bind(output, value)
        return result

    def _bind(self, tensor: torch.Tensor, value: Value, view: View | None = None) -> None:
        self.values.bind(tensor, value, view)
        if type(tensor) is torch.Tensor:
            tensor.__class__ = Traced
        tensor._mcdrop_recorder = self
