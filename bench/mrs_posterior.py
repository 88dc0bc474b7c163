"""Lee and Kim's degradation experiment with the exact posterior in place of a network. It needs NumPy.

The brains are uniform in the healthy ranges, and all but their 17 concentrations is known. No network can do better.
"""

import argparse
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

LOW = np.array([0.1, 1, 4.5, 1, 1, 3, 6, 0.5, 1.5, 0.2, 4, 7.5, 0.5, 0.5, 3, 1, 2])
HIGH = np.array([1.5, 2, 10.5, 2, 2, 6, 12.5, 2, 3, 1, 9, 17, 2.5, 2, 5.5, 2, 6])
FOLLOWED = {"GABA": ["GABA"], "Glx": ["Glu", "Gln"], "tNAA": ["NAA", "NAAG"]}
SECONDS = np.arange(1024) / 2000
BRAINS, STEPS, FIRST_SNR = 100, 10, 200


def read_basis(tool: str) -> tuple[list[str], NDArray[np.complex128]]:
    """The names, and a column of samples for each, with no linewidth."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([tool, "basis", "--ideal-pulses", "--quiet", "--out", f"{folder}/b.BASIS"], check=True)
        entries = re.findall(r"METABO = '(\w+)'.*?\$END([^$]*)", Path(folder, "b.BASIS").read_text(), re.DOTALL)
    signals = np.array([np.fft.ifft(np.array(numbers.split(), float).view(complex))[:1024] for _, numbers in entries])
    return [name for name, _ in entries], np.asarray(signals.T * np.exp(np.pi * SECONDS)[:, None], np.complex128)


def voigt(lorentzian_hz: float, gaussian_hz: float) -> Array:
    return np.exp(-np.pi * lorentzian_hz * SECONDS - (np.pi * gaussian_hz * SECONDS) ** 2 / np.log(16))[:, None]


def absorption(signals: NDArray[np.complex128]) -> Array:
    ppm = 4.65 - np.fft.fftfreq(2048, 1 / 2000) / 127.74
    return np.asarray((np.fft.fft(signals, 2048, axis=0) - signals[0] / 2)[(ppm > 0.2) & (ppm < 4.2)].real)


def posterior_draws(truth: Array, precision: Array, random: np.random.Generator) -> Array:
    """Metropolis draws, as (draw, brain, metabolite), given a noisy measurement of each brain. A chain that starts at
    the truth starts in equilibrium."""
    measured = random.multivariate_normal(np.zeros(len(LOW)), np.linalg.inv(precision), len(truth)) + truth
    directions = np.linalg.cholesky(np.linalg.inv(precision + np.diag(12 / (HIGH - LOW) ** 2))).T
    now, draws = truth.copy(), []
    for _ in range(1000):
        for direction in directions:
            pull, steps = precision @ direction, random.normal(0, 2, len(now))
            cost = steps * ((now - measured) @ pull) + steps**2 * (direction @ pull) / 2
            moved = now + steps[:, None] * direction
            taken = (cost < random.exponential(size=len(now))) & ((moved > LOW) & (moved < HIGH)).all(axis=1)
            now = np.where(taken[:, None], moved, now)
        draws.append(now)
    return np.array(draws)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", default="build/bin/mcdrop-mrs")
    names, basis = read_basis(parser.parse_args().tool)
    random = np.random.default_rng(0)
    truth = random.uniform(LOW, HIGH, (BRAINS, len(names)))
    sums = np.array([[name in members for name in names] for members in FOLLOWED.values()], float)
    patterns = absorption(basis * voigt(0, 3))  # The lines that the network predicts.
    noise = (absorption(basis * voigt(3, 4)) @ (LOW + HIGH) / 2).max() / FIRST_SNR / np.sqrt(len(SECONDS))
    means, uncertainties = [], []
    for step in range(STEPS + 1):
        signals = basis * voigt(3 + step, 4) / (noise * (1 + 3 * step / STEPS))
        draws = posterior_draws(truth, (signals.conj().T @ signals).real, random)
        sd = np.array([(draws[:, brain] @ patterns.T).std(axis=0) for brain in range(BRAINS)])
        means.append(draws.mean(axis=0) @ sums.T)
        two_sd = sums @ np.linalg.lstsq(abs(patterns), 2 * sd.T, rcond=None)[0]
        uncertainties.append(100 * abs(two_sd.T / means[-1]).mean(axis=0))
    changes = 100 * abs(np.array(means[1:]) / means[0] - 1).mean(axis=1)
    for k, name in enumerate(FOLLOWED):
        stated = np.array(uncertainties)[1:, k]
        print(name, f"r = {np.corrcoef(changes[:, k], stated)[0, 1]:.2f}")
        print("  change, %:   ", *(f"{value:5.1f}" for value in changes[:, k]))
        print("  %uncertainty:", *(f"{value:5.1f}" for value in stated))


if __name__ == "__main__":
    main()
