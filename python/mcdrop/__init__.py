"""Fast Monte Carlo dropout for PyTorch networks.

net = mcdrop.from_torch(module, example)
result = net.predict(x, passes=50)  # result.mean, result.variance
"""

from . import mrs
from ._arguments import Options
from ._core import ArgumentError, Error, FileError, ShapeError, __version__
from ._errors import UnsupportedError
from ._importing import from_torch
from ._network import Ensemble, Network, ensemble, load
from ._results import Classification, Prediction
from ._scores import Scores

__all__ = [
    "ArgumentError",
    "Classification",
    "Ensemble",
    "Error",
    "FileError",
    "Network",
    "Options",
    "Prediction",
    "Scores",
    "ShapeError",
    "UnsupportedError",
    "__version__",
    "ensemble",
    "from_torch",
    "load",
    "mrs",
]
