"""What `score` gives."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Scores:
    """How far a network's uncertainty can be believed. Each score is a mean over the positions of all examples.

    Attributes:
        level: What `coverage` should be.
        error: The share of wrong classes, or the root of the mean squared error.
        nll: The negative log-likelihood in nats. For real targets it is that of a Gaussian.
        brier: The squared distance of the probabilities from the truth. It is NaN for real targets.
        ece: The expected calibration error: the mean gap of the reliability curve.
        coverage: How often the intervals or the sets hold the truth. Without a calibration, the spread is taken at its
            word: as a Gaussian's SD, or as the most probable classes that together reach the level.
        auroc: How well the uncertainty ranks the errors above the rest. For real targets, the worst tenth are errors.
        aurc: The area under the risk-coverage curve.
        reliability: Rows of a class's confidence and its accuracy, or of an interval's level and its coverage.
        risk_coverage: Rows of a share, and the error among that share of the positions which are least uncertain.
    """

    level: float
    error: float
    nll: float
    brier: float
    ece: float
    coverage: float
    auroc: float
    aurc: float
    reliability: NDArray[np.float64] = field(repr=False)
    risk_coverage: NDArray[np.float64] = field(repr=False)

    def plot(self, path: str | os.PathLike[str] | None = None) -> Figure:
        """Draws the two curves in a new figure, and saves that to `path` if there is one. It needs `mcdrop[plot]`."""
        import matplotlib.pyplot as plt

        of_classes = not math.isnan(self.brier)
        figure, (left, right) = plt.subplots(1, 2, figsize=(8, 3.8), layout="constrained")
        left.plot([0, 1], [0, 1], ":", color="grey")
        left.plot(*self.reliability.T, "o-", markersize=4)
        left.set(title=f"Reliability (ECE {self.ece:.3f})", aspect="equal")
        left.set(xlabel="Confidence" if of_classes else "Stated level", ylabel="Accuracy" if of_classes else "Coverage")
        right.axhline(self.error, linestyle=":", color="grey")
        right.plot(*self.risk_coverage.T)
        right.set(title=f"Risk and coverage (AUROC {self.auroc:.3f})", xlim=(0, 1), ylim=(0, None))
        right.set(xlabel="Share kept, least uncertain first", ylabel="Error rate" if of_classes else "RMS error")
        if path is not None:
            figure.savefig(path)
        return figure
