"""Seeded artefacts for magnitude scans of shape (i, j, slices). Each is made in the k-space of every slice."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Volume = NDArray[np.float64]


def kspace(scan: Volume) -> NDArray[np.complex128]:
    return np.fft.fft2(scan, axes=(0, 1))


def magnitude(lines: NDArray[np.complex128]) -> Volume:
    return np.abs(np.fft.ifft2(lines, axes=(0, 1)))


def ghosts(scan: Volume, rng: np.random.Generator) -> Volume:
    """Every 2nd to 4th line loses 50 to 100 % of its signal, except at the centre, as under periodic motion."""
    lines, period = kspace(scan), int(rng.integers(2, 5))
    lines[period::period] *= 1 - rng.uniform(0.5, 1)
    return magnitude(lines)


def motion(scan: Volume, rng: np.random.Generator) -> Volume:
    """The head takes four places, up to 2 % of the field of view from the first, in interleaved shots."""
    lines = kspace(scan)
    across, down = np.meshgrid(np.fft.fftfreq(scan.shape[0]), np.fft.fftfreq(scan.shape[1]), indexing="ij")
    shots = 16
    for place in np.split(np.arange(shots), np.sort(rng.choice(np.arange(2, shots - 1), 3, replace=False)))[1:]:
        shift = rng.uniform(-0.02, 0.02, 2) * scan.shape[:2]
        moved = np.isin(np.arange(scan.shape[0]) % shots, place)
        lines[moved] *= np.exp(-2j * np.pi * (across * shift[0] + down * shift[1]))[moved, :, None]
    return magnitude(lines)


def spikes(scan: Volume, rng: np.random.Generator) -> Volume:
    """Half of the slices get one spike, whose stripes have 10 to 25 % of the scan's 98th percentile."""
    lines = kspace(scan)
    height = np.percentile(scan, 98) * scan.shape[0] * scan.shape[1]
    for k in rng.choice(scan.shape[2], scan.shape[2] // 2, replace=False):
        i, j = (rng.integers(-size // 4, size // 4) for size in scan.shape[:2])
        lines[i, j, k] += rng.uniform(0.1, 0.25) * height * np.exp(2j * np.pi * rng.random())
    return magnitude(lines)


def noise(scan: Volume, rng: np.random.Generator) -> Volume:
    """Rician noise with an SD of 5 to 10 % of the scan's 98th percentile."""
    sd = rng.uniform(0.05, 0.1) * np.percentile(scan, 98)
    return np.hypot(scan + rng.normal(0, sd, scan.shape), rng.normal(0, sd, scan.shape))


KINDS: dict[str, Callable[[Volume, np.random.Generator], Volume]] = {
    "ghosts": ghosts,
    "motion": motion,
    "spikes": spikes,
    "noise": noise,
}
