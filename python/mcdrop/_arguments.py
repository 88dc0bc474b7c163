"""Callers' options, as the compiled module takes them."""

import enum
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Literal, TypedDict, TypeVar

from . import _core

Choice = TypeVar("Choice", bound=enum.Enum)


class WindowOptions(TypedDict, total=False):
    """The keyword arguments of `evaluate`. `Options` describes them."""

    window: Sequence[int] | None
    overlap: float
    threads: int
    progress: bool | Callable[[float], object]


class Options(WindowOptions, total=False):
    """The keyword arguments of `predict`, `classify` and `sample`.

    Attributes:
        passes: How many networks are sampled (50). Pass t is the same network for every example and window.
        seed: With the passes, it decides every mask (0).
        masks: "orthogonal" masks are chosen together, so that fewer passes give the same precision. "independent"
            ones are the published method.
        precision: "auto" takes convolutions in 8 bits where a check finds their error far below the spread of the
            passes. "fp32" never does.
        dropout: A rate for every dropout call, in place of their own.
        rates: A rate for each dropout call, in the order of `Network.dropout_rates`.
        last_layers: Only the last so many dropout calls are on.
        window: A size for each spatial axis. The network then sees sliding windows, whose outputs are blended with
            Gaussian weights, as in MONAI.
        overlap: The share of a window that the next one covers too (0.25).
        threads: The most threads to use. 0, the default, stands for OpenMP's number.
        progress: True draws a bar on stderr. A function is called with the share of the work that is done.
    """

    passes: int
    seed: int
    masks: Literal["orthogonal", "independent"]
    precision: Literal["auto", "fp32"]
    dropout: float | None
    rates: Sequence[float] | None
    last_layers: int | None


def choice(name: str, kind: type[Choice], word: object) -> Choice:
    if not isinstance(word, str) or word not in kind.__members__:
        raise _core.ArgumentError(f"{name}: expected {' or '.join(map(repr, kind.__members__))}, got {word!r}")
    return kind[word]


def core_options(given: Mapping[str, Any], known: Collection[str]) -> _core.Options:
    options = _core.Options()
    for name, value in given.items():
        if name not in known:
            raise _core.ArgumentError(f"there is no option {name!r}; expected {', '.join(known)}")
        if name == "progress" or value is None:
            continue
        if name in ("masks", "precision"):
            value = choice(name, type(getattr(options, name)), value)
        try:
            setattr(options, name, value)
        except TypeError:
            wanted = {"window": "a size for each spatial axis", "rates": "a list of rates"}.get(name)
            wanted = wanted or ("a number" if name in ("dropout", "overlap") else "a whole number from 0 up")
            raise _core.ArgumentError(f"{name}: expected {wanted}, got {value!r}") from None
    return options
