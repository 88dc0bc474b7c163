"""The compiled module, which python/bindings defines."""

import enum
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Array = NDArray[np.float32]
_Signal = NDArray[np.complexfloating[Any, Any]]
_Progress = Callable[[float], object] | None

__version__: str

class Error(Exception): ...
class ShapeError(Error, ValueError): ...
class ArgumentError(Error, ValueError): ...
class FileError(Error, OSError): ...

class Masks(enum.Enum):
    orthogonal = ...
    independent = ...

class Precision(enum.Enum):
    auto = ...
    fp32 = ...

class Activation(enum.Enum):
    softmax = ...
    sigmoid = ...

class Options:
    passes: int
    seed: int
    threads: int
    dropout: float | None
    rates: Sequence[float]
    last_layers: int | None
    masks: Masks
    precision: Precision
    window: Sequence[int]
    overlap: float

class Network:
    def save(self, path: str | os.PathLike[str], /) -> None: ...
    def to_bytes(self) -> bytes: ...
    def dropout_rates(self) -> list[float]: ...
    def example_shape(self) -> list[int]: ...
    def mixing_nodes(self) -> list[str]: ...
    def takes_batches(self) -> bool: ...

class Acquisition:
    def __init__(
        self,
        mhz: float,
        bandwidth: float,
        te: float,
        tr: float | None,
        mixing: float | None,
        first_echo: float | None,
        sequence: str | None,
        editing: str | None,
        /,
    ) -> None: ...

class WaterScaling:
    def __init__(
        self,
        water_mm: float | None,
        water_attenuation: float | None,
        metabolite_attenuation: float | None,
        tissue: Sequence[float] | None,
        relaxation: str | None,
        /,
    ) -> None: ...

class QuantifyOptions:
    def __init__(self, scaling: WaterScaling, eddy_correction: bool, add: list[str], /) -> None: ...

def quantify(
    fid: _Signal, water: _Signal | None, acquisition: Acquisition, options: QuantifyOptions, /
) -> dict[str, Any]: ...
def quantify_grid(
    fid: _Signal,
    water: _Signal | None,
    mask: NDArray[np.bool_] | None,
    acquisition: Acquisition,
    options: QuantifyOptions,
    progress: _Progress,
    /,
) -> dict[str, Any]: ...
def load(path: str | os.PathLike[str], /) -> Network: ...
def from_bytes(file: bytes, /) -> Network: ...
def from_graph(graph: str, tensors: Mapping[str, _Array], /) -> Network: ...
def operators() -> dict[str, list[str]]: ...
def evaluate(net: Network, x: _Array, options: Options, progress: _Progress, /) -> _Array: ...
def sample(net: Network, x: _Array, options: Options, progress: _Progress, /) -> _Array: ...
def predict(nets: Network | list[Network], x: _Array, options: Options, progress: _Progress, /) -> dict[str, Any]: ...
def classify(
    nets: Network | list[Network], x: _Array, options: Options, progress: _Progress, activation: Activation, /
) -> dict[str, Any]: ...
