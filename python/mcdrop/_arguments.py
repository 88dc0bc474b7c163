"""Callers' options, as the compiled module takes them."""

import enum
from collections.abc import Callable, Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from numbers import Integral, Real
from typing import Any, Literal, TypedDict, TypeVar

from . import _core

Choice = TypeVar("Choice", bound=enum.Enum)

_COUNT = "a whole number from 0 up"
_WANTED = {
    "window": "a size, or one for each spatial axis",
    "rates": "a list of rates, or {pattern: rate}",
    **dict.fromkeys(("dropout", "overlap", "until"), "a number"),
    **dict.fromkeys(("standard_error", "share_masks"), "True or False"),
}


class WindowOptions(TypedDict, total=False):
    """The keyword arguments of `evaluate`. `Options` describes them."""

    window: int | Sequence[int] | None
    overlap: float | Sequence[float]
    threads: int
    progress: bool | Callable[[float], object]


class Options(WindowOptions, total=False):
    """The keyword arguments of `predict`, `classify`, `sample`, `calibrate` and `score`.

    Attributes:
        passes: How many networks are sampled (50). Under `until` it is the limit.
        until: An example stops once the standard errors of its means are all below this.
        standard_error: False leaves the standard errors out, and gives a more precise variance from the same passes.
        share_masks: By default pass t is the same network for every example. False gives each masks of its own.
        seed: The seed of the masks (0). Orthogonal masks also depend on `passes`.
        masks: "orthogonal" masks are chosen together, so that fewer passes give the same precision. "independent"
            ones are the published method.
        precision: "auto" takes products in 8 bits where a check finds their error far below the spread of the
            passes. "fp32" never does.
        dropout: A rate for every dropout call, in place of their own.
        rates: A rate for each dropout call, in the order of `Network.dropout_sites`. Or {pattern: rate} for the
            sites in the modules that match, such as "encoder.*".
        last_layers: Turns on only this many dropout calls, counted from the end.
        window: One size, or one for each spatial axis, of which -1 is the whole axis. The network then sees sliding
            windows, whose results are blended with Gaussian weights, as in MONAI. A 2-D network takes slices.
        overlap: The share of a window that the next one covers too (0.25), for all axes or for each.
        threads: The most threads to use. 0, the default, stands for OpenMP's number, within a container's quota.
        progress: True draws a bar on stderr. A function is called with the share of the work that is done.
    """

    passes: int
    until: float | None
    standard_error: bool
    share_masks: bool
    seed: int
    masks: Literal["orthogonal", "independent"]
    precision: Literal["auto", "fp32"]
    dropout: float | None
    rates: Sequence[float] | Mapping[str, float] | None
    last_layers: int | None


def choice(name: str, kind: type[Choice], word: object) -> Choice:
    if not isinstance(word, str) or word not in kind.__members__:
        raise _core.ArgumentError(f"{name}: expected {' or '.join(map(repr, kind.__members__))}, got {word!r}")
    return kind[word]


def rates_by_pattern(patterns: Mapping[str, float], modules: Sequence[str], what: str) -> list[float | None]:
    """Each module's rate: that of the last pattern which matches it or a module around it, or None."""
    rates: list[float | None] = [None] * len(modules)
    for pattern, rate in patterns.items():
        found = [i for i, name in enumerate(modules) if fnmatchcase(name, pattern) or fnmatchcase(name, f"{pattern}.*")]
        if not found:
            examples = ", ".join(map(repr, list(dict.fromkeys(modules))[:5]))
            raise _core.ArgumentError(f"{what}: {pattern!r} matches no site; the first are {examples or 'missing'}")
        for i in found:
            rates[i] = rate
    return rates


def core_options(given: Mapping[str, Any], known: Collection[str], members: list[_core.Network]) -> _core.Options:
    options = _core.Options()
    for name, value in given.items():
        if name not in known:
            raise _core.ArgumentError(f"there is no option {name!r}; expected {', '.join(known)}")
        if name == "progress" or value is None:
            continue
        if name in ("masks", "precision"):
            value = choice(name, type(getattr(options, name)), value)
        elif name == "rates" and isinstance(value, Mapping):
            value = _rates_of_sites(value, given.get("dropout"), members)
        elif name == "window" and isinstance(value, Integral):
            _, shape = next(iter(members[0].inputs().values()))
            value = [value] * max(len(shape) - 2, 1)
        try:
            if name == "overlap":
                options.overlaps = [float(value)] if isinstance(value, Real) else value
            else:
                setattr(options, name, value)
        except TypeError:
            raise _core.ArgumentError(f"{name}: expected {_WANTED.get(name, _COUNT)}, got {value!r}") from None
    return options


def _rates_of_sites(patterns: Mapping[str, float], dropout: float | None, members: list[_core.Network]) -> list[float]:
    sites = members[0].dropout_sites()
    if any(member.dropout_sites() != sites for member in members):
        raise _core.ArgumentError("rates: expected members with the same dropout sites")
    chosen = rates_by_pattern(patterns, [module for module, _ in sites], "rates")
    others = [own if dropout is None else dropout for _, own in sites]
    return [other if rate is None else rate for rate, other in zip(chosen, others, strict=True)]
