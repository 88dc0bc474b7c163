"""Whether the error bars hold: coverage over many splits, standard errors, `until` and the mutual information's bias.

    python bench/believable.py [DATA]

It needs PyTorch and scikit-learn. With the folder of real data, and nibabel, it also takes a scan of lesions.
"""

import sys
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn import datasets
from torch import nn

import mcdrop

Task = tuple[mcdrop.Network, NDArray[Any], NDArray[Any]]  # A trained network, and examples that it has not seen.
LEVELS = (0.8, 0.9, 0.95)


def _trained(x: NDArray[Any], y: NDArray[Any], outputs: int, loss: nn.Module) -> Task:
    """An MLP that is trained on two fifths of the examples."""
    torch.manual_seed(0)
    order = np.random.default_rng(0).permutation(len(x))
    seen, rest = np.split(order, [2 * len(x) // 5])
    x = ((x - x[seen].mean(0)) / (x[seen].std() if outputs > 1 else x[seen].std(0))).astype(np.float32)
    module = nn.Sequential(
        nn.Linear(x.shape[1], 64),
        nn.ReLU(),
        nn.Dropout(0.2),
        nn.Linear(64, 64),
        nn.ReLU(),
        nn.Dropout(0.2),
        nn.Linear(64, outputs),
    )
    optimiser = torch.optim.Adam(module.parameters(), 3e-3)
    for _ in range(150):
        optimiser.zero_grad()
        loss(module(torch.tensor(x[seen])), torch.tensor(y[seen])).backward()
        optimiser.step()
    return mcdrop.from_torch(module, x[:1]), x[rest], y[rest]


@cache
def diabetes() -> Task:
    x, y = datasets.load_diabetes(return_X_y=True)
    return _trained(x, ((y - y.mean()) / y.std()).astype(np.float32)[:, None], 1, nn.MSELoss())


@cache
def digits() -> Task:
    x, y = datasets.load_digits(return_X_y=True)
    return _trained(x, y, 10, nn.CrossEntropyLoss())


def lesion_slices(data: Path) -> Task:
    """A U-Net for background, bright tissue and lesions, and the slices of a scan that it was not trained on."""
    import nibabel

    scan, lesions = (
        nibabel.load(data / f"mri/lesions/mslub26_{part}.nii.gz").get_fdata(dtype=np.float32)
        for part in ("flair", "lesion")
    )
    brain = scan != 0
    scan[brain] = (scan[brain] - scan[brain].mean()) / scan[brain].std()
    classes = np.where(lesions > 0, 2, scan > 0.5)
    x, y = (np.ascontiguousarray(each[11:171, 13:205, 50:130].transpose(2, 0, 1)) for each in (scan, classes))
    return mcdrop.load(data / "models/tissue-elements.safetensors"), x[:, None], y


def coverages(
    net: mcdrop.Network, x: NDArray[Any], y: NDArray[Any], splits: int, passes: int
) -> dict[tuple[str, float], float]:
    """The mean coverage of each kind and level, on one half of the examples after calibrating on the other."""
    held = defaultdict(list)
    for split in range(splits):
        first, second = np.array_split(np.random.default_rng(split).permutation(len(x)), 2)
        calibrated, truth = net.calibrate(x[first], y[first], passes=passes), y[second]
        result: Any = (calibrated.predict if y.dtype.kind == "f" else calibrated.classify)(x[second], passes=passes)
        for level in LEVELS:
            if y.dtype.kind == "f":
                low, high = result.interval(level)
                held["interval", level].append(np.mean((low <= truth) & (truth <= high)))
                continue
            held["sets", level].append(np.take_along_axis(result.sets(level), truth[:, None], 1).mean())
            if y.ndim > 1:
                low, high = result.volume_interval(level)
                volumes = np.array([np.bincount(each.ravel(), minlength=low.shape[1]) for each in truth])
                held["volumes", level].append(np.mean((low <= volumes) & (volumes <= high)))
    return {key: float(np.mean(shares)) for key, shares in held.items()}


def sampling(net: mcdrop.Network, x: NDArray[Any], of_classes: bool, seeds: int, until: float) -> None:
    run: Callable[..., Any] = partial(net.classify if of_classes else net.predict, x)
    mean_of = attrgetter("probabilities" if of_classes else "mean")
    long_run = run(passes=4000, seed=seeds, standard_error=False)
    for passes in (20, 50):
        results = [run(passes=passes, seed=seed) for seed in range(seeds)]
        stated = np.mean([np.mean(result.standard_error**2) for result in results])
        observed = np.var([mean_of(result) for result in results], 0, ddof=1).mean()
        print(f"  {passes} passes: standard error / spread between seeds {np.sqrt(stated / observed):.2f}")
        if of_classes:
            truth = long_run.mutual_information.mean()
            own = np.mean([result.mutual_information.mean() for result in results])
            plain = np.mean([np.mean(result.predictive_entropy - result.expected_entropy) for result in results])
            print(f"    bias of the mutual information {own / truth - 1:+.1%}, uncorrected {plain / truth - 1:+.1%}")

    results = [run(passes=4000, until=until, seed=seed) for seed in range(seeds)]
    used, fixed = np.mean([result.passes for result in results]), long_run.variance.max() / until**2
    errors = np.sqrt(np.mean([(mean_of(result) - mean_of(long_run)) ** 2 for result in results], 0))
    worst = errors.reshape(len(x), -1).max(1)
    print(f"  until={until}: {used:.0f} passes on average, where a fixed count of independent masks needs {fixed:.0f}")
    print(f"    an example's largest RMS error is {np.median(worst):.4f} in the median, and at most {worst.max():.4f}")


def main() -> None:
    tasks = {"diabetes": (diabetes(), 400, 50), "digits": (digits(), 100, 50)}
    if len(sys.argv) > 1:
        tasks["lesion slices"] = lesion_slices(Path(sys.argv[1])), 20, 4
    for name, ((net, x, y), splits, passes) in tasks.items():
        print(f"{name}: {len(x)} examples; uncalibrated, level 0.9 holds {net.score(x, y, passes=passes).coverage:.1%}")
        for (kind, level), coverage in sorted(coverages(net, x, y, splits, passes).items()):
            print(f"  {kind} at {level}: {coverage:.1%}")
        if y.ndim > 2:
            sampling(net, x[50:51, :, 48:112, 64:128].copy(), True, 20, 0.02)
        else:
            sampling(net, x[:200], y.dtype.kind != "f", 100, 0.01)


if __name__ == "__main__":
    main()
