"""One call of an ATen op, and its restatement in the terms of the operator table."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Any

import torch

from .. import _core
from .graph import DROPOUTS
from .sizes import flattened, plain

TABLE = _core.operators()

# These give their input's numbers, unless they turn them into a narrower type.
COPIES = {
    "alias",
    "clone",
    "contiguous",
    "detach",
    "lift_fresh",
    "resolve_conj",
    "resolve_neg",
    "to",
    "_to_copy",
    "type_as",
}

# mcdrop computes with float32 in row-major order, and these arguments change no number otherwise.
_IGNORED = {"dtype", "layout", "device", "pin_memory", "memory_format", "non_blocking", "implicit", "cudnn_enable"}
_IGNORED |= {"cudnn_enabled", "momentum", "half_to_float", "train", "path", "has_biases"}

_ON_TRUTHS = dict.fromkeys(("__and__", "bitwise_and", "logical_and"), "minimum")
_ON_TRUTHS |= dict.fromkeys(("__or__", "bitwise_or", "logical_or", "add"), "maximum") | {"bitwise_not": "logical_not"}


@dataclass(frozen=True)
class _Schema:
    name: str
    arguments: tuple[str, ...]
    defaults: dict[str, Any]
    written: tuple[str, ...]


@cache
def _schema(op: Any) -> _Schema:
    namespace, name = op._schema.name.split("::")
    arguments = {"input" if each.name == "self" else each.name: each for each in op._schema.arguments}
    written = tuple(key for key, each in arguments.items() if each.alias_info and each.alias_info.is_write)
    if written == ("input",):
        name = "__" + name.removeprefix("__i") if name.startswith("__i") else name.removesuffix("_")
    defaults = {key: each.default_value for key, each in arguments.items() if each.has_default_value()}
    return _Schema(name if namespace == "aten" else f"{namespace}::{name}", tuple(arguments), defaults, written)


class Call:
    """The op's name is that of its form that is not in place, and its arguments are by name, with their defaults."""

    def __init__(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.op, self.args, self.kwargs = op, args, kwargs
        self._schema = _schema(op)
        self.name = self._schema.name
        self.arguments = self._schema.defaults | dict(zip(self._schema.arguments, args, strict=False)) | kwargs
        self.written = flattened([self.arguments[key] for key in self._schema.written])
        self.changes_only_shape = torch.Tag.inplace_view in op.tags
        if self.name in COPIES:
            self.arguments = {"input": args[0]}

    def first(self) -> torch.Tensor | None:
        return self.args[0] if self.args and isinstance(self.args[0], torch.Tensor) else None

    def leaves(self) -> list[Any]:
        return flattened(list(self.arguments.values()))

    def tensors(self) -> list[torch.Tensor]:
        return [leaf for leaf in self.leaves() if isinstance(leaf, torch.Tensor)]

    def is_dropout(self) -> bool:
        return self.name in DROPOUTS

    def is_random(self) -> bool:
        """Whether it draws random numbers in another way than dropout does."""
        seeded = torch.Tag.nondeterministic_seeded in self.op.tags and self.arguments.get("training", True)
        return seeded and not self.is_dropout() and not {"dropout", "dropout_p"} & set(self.arguments)

    def run(self) -> Any:
        """What PyTorch gives with dropout off."""
        if self.is_dropout():
            return self.args[0] if self.written else self.args[0].clone()
        given = {"dropout_p": 0.0, "dropout": 0.0}
        args = [given.get(key, plain(arg)) for key, arg in zip(self._schema.arguments, self.args, strict=False)]
        return self.op(*args, **{key: given.get(key, plain(value)) for key, value in self.kwargs.items()})

    def signature(self) -> str:
        """The op with those of its arguments that are neither tensors nor about dropout."""
        settings = [plain(value) for key, value in self.arguments.items() if key not in ("train", "dropout_p")]
        return repr([self.name, *(leaf for leaf in flattened(settings) if isinstance(leaf, (int, float, str)))])

    def restated(self) -> tuple[str, dict[str, Any]] | None:
        """The table's operator for this call, with its arguments, or None if it has none."""
        name, arguments = _normal_form(self.name, self.arguments)
        if name not in TABLE or len(self.written) > 1 or any(tensor.is_complex() for tensor in self.tensors()):
            return None
        for key, value in arguments.items():
            if key not in TABLE[name] and key not in _IGNORED and key not in self._schema.written:
                if (
                    isinstance(value, torch.Tensor)
                    or key not in self._schema.defaults
                    or value != self._schema.defaults[key]
                ):
                    return None
        return name, {key: value for key, value in arguments.items() if key in TABLE[name]}


def _normal_form(name: str, arguments: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Resolves what depends on types and ranks, which the table does not see."""
    x: Any = arguments.get("input")
    tensors = [value for value in arguments.values() if isinstance(value, torch.Tensor)]
    if name in _ON_TRUTHS and all(tensor.dtype == torch.bool for tensor in tensors):
        if name != "add" or len(tensors) == 2:
            return _ON_TRUTHS[name], arguments
    if name == "zero":
        return "fill", arguments | {"value": 0}
    if name == "rrelu" and not arguments["training"]:
        return "leaky_relu", {"input": x, "negative_slope": (arguments["lower"] + arguments["upper"]) / 2}
    if name.startswith("max_unpool"):  # The recorder finds what was pooled from these indices.
        return name, {"input": x, "pooled": arguments["indices"], "output_size": arguments["output_size"]}
    if name == "numpy_T":
        return "permute", arguments | {"dims": list(reversed(range(x.dim())))}
    if name == "squeeze":
        axes = flattened(arguments.get("dim", list(range(x.dim()))))
        return name, {"input": x, "dim": [axis % x.dim() for axis in axes if x.dim() > 0 and x.shape[axis] == 1]}
    if name in ("cat", "concat", "concatenate"):
        return name, arguments | {"tensors": [tensor for tensor in arguments["tensors"] if tensor.numel() > 0]}
    if name == "einsum":
        return name, arguments | {"equation": _explicit(arguments["equation"], arguments["tensors"])}
    if name == "index":
        given = [(axis, index) for axis, index in enumerate(arguments["indices"]) if index is not None]
        if len(given) == 1 and given[0][1].dtype not in (torch.bool, torch.uint8):
            return "index_select", {"input": x, "dim": given[0][0], "index": given[0][1]}
    if name == "index_put" and arguments["values"].dim() == 0 and not arguments["accumulate"]:
        mask = arguments["indices"][0]
        if mask is not None and mask.dtype == torch.bool and mask.dim() == x.dim():
            return "masked_fill", {"input": x, "mask": mask, "value": arguments["values"]}
    if name == "view" and "dtype" in arguments:
        return "view as another type", arguments
    return name, arguments


def _explicit(equation: str, tensors: list[torch.Tensor]) -> str:
    """An Einstein sum with its result named, and with digits for the axes of an ellipsis."""
    inputs, arrow, result = equation.replace(" ", "").partition("->")
    terms = inputs.split(",")
    hidden = [tensor.dim() - len(term.replace("...", "")) for term, tensor in zip(terms, tensors, strict=True)]
    if not arrow:
        result = "..." + "".join(sorted(letter for letter in inputs if letter.isalpha() and inputs.count(letter) == 1))
    digits = "76543210"
    terms = [term.replace("...", digits[8 - count :]) for term, count in zip(terms, hidden, strict=True)]
    return ",".join(terms) + "->" + result.replace("...", digits[8 - max(hidden) :])
