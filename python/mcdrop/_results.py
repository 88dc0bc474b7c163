"""What predictions give. The first axis of every array is the example."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]


@dataclass(frozen=True, eq=False)
class Prediction:
    """The moments of a network's output over the passes.

    Attributes:
        mean: The mean output.
        variance: The variance of one pass, not that of the mean.
        precision: What the passes ran in: "int8" if those of any example did, and otherwise "fp32".
        within: For an ensemble, the mean of the members' own variances.
        between: For an ensemble, the variance of the members' means. With `within` it adds up to `variance`.
    """

    mean: Array
    variance: Array
    precision: str
    within: Array | None = None
    between: Array | None = None

    @property
    def sd(self) -> Array:
        """The standard deviation of one pass."""
        return np.sqrt(self.variance)


@dataclass(frozen=True, eq=False)
class Classification:
    """Class probabilities and their uncertainty.

    The entropies are in nats. They have one channel under a softmax, and one for each class under sigmoids.

    Attributes:
        probabilities: The mean of the passes' probabilities.
        variance: The variance of the passes' probabilities.
        predictive_entropy: The entropy of the mean: all the uncertainty.
        expected_entropy: The mean of each pass's entropy: what the data leaves open.
        mutual_information: Their difference: what the network is unsure of.
        volumes: How many positions each pass gives to each class, as (examples, passes, classes).
            It is None for an output without spatial axes.
        precision: What the passes ran in: "int8" if those of any example did, and otherwise "fp32".
        within: For an ensemble, the mean of the members' own variances.
        between: For an ensemble, the variance of the members' probabilities.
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
