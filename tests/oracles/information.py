"""Writes information.json: what NumPy, SciPy and scikit-learn make of some pairs of samples."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.stats import entropy
from sklearn.metrics import mutual_info_score


def case(name: str, x: NDArray[np.float64], y: NDArray[np.float64], bins: int) -> dict[str, object]:
    counts = np.histogram2d(x, y, bins=bins)[0].astype(int)
    return {
        "name": name,
        "bins": bins,
        "x": x.tolist(),
        "y": y.tolist(),
        "counts": counts.ravel().tolist(),
        "entropy_x": entropy(counts.sum(axis=1), base=2),
        "entropy_y": entropy(counts.sum(axis=0), base=2),
        "mutual": mutual_info_score(None, None, contingency=counts) / np.log(2),
    }


def main() -> None:
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(2, 300)).round(2)
    tenths = np.arange(101) / 10
    cases = [
        case("independent", x, noise, 8),
        case("dependent", x, (np.abs(x) + 0.2 * noise).round(3), 32),
        case("values on the edges of bins", tenths, (tenths * 7 % 3).round(1), 25),
    ]
    lines = ",\n".join(json.dumps(entry, separators=(",", ":")) for entry in cases)
    Path(__file__).with_suffix(".json").write_text(f"[\n{lines}\n]\n")


if __name__ == "__main__":
    main()
