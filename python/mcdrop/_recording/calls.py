"""One call of an ATen op, and its restatement in the terms of the operator table."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Any

import torch

from .. import _core
from .graph import DROPOUTS, RECURRENT
from .sizes import flattened, plain

TABLE = _core.operators()  # For each operator, its arguments and whether it takes complex tensors.

# Ops that only copy their input, perhaps into another type.
COPIES = {
    "alias",
    "clone",
    "contiguous",
    "detach",
    "lift_fresh",
    "lift_fresh_copy",
    "resolve_conj",
    "resolve_neg",
    "to",
    "_to_copy",
    "type_as",
}

# Arguments that do not change the result, given that mcdrop computes in row-major float32.
_IGNORED = {"dtype", "layout", "device", "pin_memory", "memory_format", "non_blocking", "implicit", "cudnn_enable"}
_IGNORED |= {"cudnn_enabled", "momentum", "half_to_float", "train", "path", "has_biases", "sorted"}
_IGNORED |= {"scale_grad_by_freq", "sparse", "sparse_grad"}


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
    """One call of an op. In-place ops get their plain name, and all arguments are by name, with defaults filled in."""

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

    def may_drop_out(self) -> bool:
        return self.is_dropout() or self.name in RECURRENT or self.name == "scaled_dot_product_attention"

    def rate_argument(self) -> str:
        return "p" if self.is_dropout() else "dropout" if self.name in RECURRENT else "dropout_p"

    def rate(self, as_if_training: bool = False) -> float:
        is_on = as_if_training or self.arguments.get("train", True)
        return self.arguments[self.rate_argument()] if is_on and self.arguments.get("num_layers") != 1 else 0.0

    def is_random(self) -> bool:
        """Whether the op draws random numbers other than dropout masks."""
        seeded = torch.Tag.nondeterministic_seeded in self.op.tags and self.arguments.get("training", True)
        return seeded and not self.is_dropout() and not {"dropout", "dropout_p"} & set(self.arguments)

    def run(self) -> Any:
        """What PyTorch gives with dropout off."""
        if self.is_dropout():
            return self.args[0] if self.written or self.rate() == 0 else self.args[0].clone()
        given = {"dropout_p": 0.0, "dropout": 0.0}
        args = [given.get(key, plain(arg)) for key, arg in zip(self._schema.arguments, self.args, strict=False)]
        return self.op(*args, **{key: given.get(key, plain(value)) for key, value in self.kwargs.items()})

    def signature(self) -> str:
        """The op with those of its arguments that are neither tensors nor about dropout."""
        settings = [
            plain(value) for key, value in self.arguments.items() if key not in ("train", "dropout_p", "dropout")
        ]
        return repr([self.name, *(leaf for leaf in flattened(settings) if isinstance(leaf, (int, float, str)))])

    def restated(self) -> tuple[str, dict[str, Any]] | None:
        """The table's operator for this call, with its arguments, or None if it has none."""
        name, arguments = _normal_form(self.name, self.arguments)
        if name not in TABLE or len(self.written) > 1:
            return None
        known, takes_complex = TABLE[name]
        if not takes_complex and any(tensor.is_complex() for tensor in self.tensors()):
            return None
        for key, value in arguments.items():
            if key not in known and key not in _IGNORED and key not in self._schema.written:
                if (
                    isinstance(value, torch.Tensor)
                    or key not in self._schema.defaults
                    or value != self._schema.defaults[key]
                ):
                    return None
        return name, {key: value for key, value in arguments.items() if key in known}


def _normal_form(name: str, arguments: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Resolves what depends on types and ranks, which the table does not see."""
    x: Any = arguments.get("input")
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
    if name in ("index", "index_put"):
        return _indexing(name, arguments)
    if name == "embedding":
        return name, arguments | {"padding_idx": -1}  # It concerns only the gradient.
    if name == "embedding_bag" and not arguments["include_last_offset"]:
        return name, {key: value for key, value in arguments.items() if key != "include_last_offset"}
    if name == "one_hot" and plain(arguments["num_classes"]) < 0:
        return "one_hot without a number of classes", arguments
    if name == "view" and "dtype" in arguments:
        return "view as another type", arguments
    return name, arguments


def _indexing(name: str, arguments: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Indexing by a mask has a size that depends on the data, so it is supported only for filling with one number."""
    x = arguments["input"]
    (axis, first), *rest = ((axis, index) for axis, index in enumerate(arguments["indices"]) if index is not None)
    if not any(index.dtype in (torch.bool, torch.uint8) for _, index in ((axis, first), *rest)):
        return (
            ("index_select", {"input": x, "dim": axis, "index": first})
            if name == "index" and not rest
            else (name, arguments)
        )
    if name == "index_put" and not rest and arguments["values"].dim() == 0 and not arguments["accumulate"]:
        return "masked_fill", {"input": x, "mask": first, "value": arguments["values"], "dim": axis}
    return "indexing by a mask", arguments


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
