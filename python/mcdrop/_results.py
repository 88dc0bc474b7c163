"""What predictions give. The first axis of every array is the example."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from . import _core

Array = NDArray[np.float32]


def _floats(values: Array) -> Array:
    return np.ascontiguousarray(values, np.float32)


@dataclass(frozen=True, eq=False)
class Prediction:
    """The moments of a network's output over the passes.

    Attributes:
        mean: The mean output.
        variance: The variance of one pass, not that of the mean.
        precision: What the passes ran in: "int8" if those of any example did, and otherwise "fp32".
        within: For an ensemble, the mean of the members' own variances.
        between: For an ensemble, the variance of the members' means. With `within` it adds up to `variance`.
        standard_error: The Monte Carlo error of `mean`: how far it would move with the seed.
        passes: How many passes ran for each example.
        epistemic: With `log_variance`, the part of `variance` that the passes give: what the network is unsure of.
        aleatoric: The other part: the noise of the data, as the network predicts it.
    """

    mean: Array
    variance: Array
    precision: str
    within: Array | None = None
    between: Array | None = None
    standard_error: Array | None = None
    passes: NDArray[np.int64] | None = None
    epistemic: Array | None = None
    aleatoric: Array | None = None
    _calibration: _core.Calibration = field(default_factory=_core.Calibration, repr=False)

    @property
    def sd(self) -> Array:
        """The standard deviation of one pass."""
        return np.sqrt(self.variance)

    def interval(self, level: float) -> tuple[Array, Array]:
        """The lower and the upper bounds that hold the truth with this probability, such as 0.9.

        Raises:
            ArgumentError: The network is not calibrated, or on too few examples for this level.
        """
        return self._calibration.interval(_floats(self.mean), _floats(self.variance), level)


@dataclass(frozen=True, eq=False)
class Classification:
    """Class probabilities and their uncertainty.

    The entropies are in nats. They have one channel under a softmax, and one for each class under sigmoids.

    Attributes:
        probabilities: The mean of the passes' probabilities.
        variance: The variance of the passes' probabilities.
        predictive_entropy: The entropy of the mean: all the uncertainty.
        expected_entropy: The mean of each pass's entropy: what the data leaves open.
        mutual_information: Their difference, less the bias of few passes: what the network is unsure of.
        volumes: How many positions each pass gives to each class, as (examples, passes, classes).
            It is NaN for passes that did not run. This, `votes`, `agreement` and `quality` are None for an output
            without spatial axes.
        precision: What the passes ran in: "int8" if those of any example did, and otherwise "fp32".
        within: For an ensemble, the mean of the members' own variances.
        between: For an ensemble, the variance of the members' probabilities.
        standard_error: The Monte Carlo error of `probabilities`.
        passes: How many passes ran for each example.
        votes: The share of the passes that give each position to each class.
        agreement: The Dice overlap of two passes, as (examples, classes). It is NaN where no pass has the class.
        quality: One score for each example: the mean agreement of its classes, other than the background.
    """

    probabilities: Array
    variance: Array
    predictive_entropy: Array
    expected_entropy: Array
    mutual_information: Array
    volumes: Array | None
    precision: str
    within: Array | None = None
    between: Array | None = None
    standard_error: Array | None = None
    passes: NDArray[np.int64] | None = None
    votes: Array | None = None
    agreement: Array | None = None
    quality: Array | None = None
    _calibration: _core.Calibration = field(default_factory=_core.Calibration, repr=False)

    def sets(self, level: float) -> NDArray[np.bool_]:
        """Which classes are in the set that holds the true one with this probability, shaped like `probabilities`.

        Raises:
            ArgumentError: The network is not calibrated, or on too few examples for this level.
        """
        return self._calibration.sets(_floats(self.probabilities), level).astype(bool)

    def volume_interval(self, level: float) -> tuple[Array, Array]:
        """Bounds of shape (examples, classes) that hold each class's true number of positions with this probability.

        Raises:
            ArgumentError: As for `sets`.
        """
        return self._calibration.volume_interval(None if self.volumes is None else _floats(self.volumes), level)
