"""Compares simulated groups that differ in one metabolite, or only in the quality of their spectra."""

import argparse
import math
import re
import subprocess
import tempfile
from pathlib import Path
from statistics import mean

from mrs_accuracy import SUMS, quantify

Signal = list[complex]

RAISED = ["tNAA", "mI", "Glx"]
COLUMNS = ["prior_free", "prior_free_ratio_tcr", "concentration"]


def read_raw(path: Path) -> tuple[str, Signal]:
    header, _, numbers = path.read_text().rpartition("$END\n")
    return header + "$END\n", [complex(*map(float, line.split())) for line in numbers.splitlines()]


class Groups:
    """Every group has the same brains and the same noise, once added and once subtracted. Chance then cancels, and
    what is left of a difference is bias."""

    def __init__(self, tool: str, folder: Path, brains: int) -> None:
        self.tool, self.folder, self.brains = tool, folder, brains
        self.run("basis", "--ideal-pulses", "--out", folder / "usual.BASIS")
        self.clean = self.simulate([], 1e6)
        self.noise = [
            [a - b for a, b in zip(noisy, clean, strict=True)]
            for (_, noisy), (_, clean) in zip(self.simulate([], 30), self.clean, strict=True)
        ]

    def run(self, *arguments: str | Path) -> None:
        subprocess.run([self.tool, *arguments, "--quiet"], check=True)

    def simulate(self, raised: list[str], snr: float) -> list[tuple[str, Signal]]:
        basis, out = (self.folder / "usual.BASIS").read_text(), self.folder / "simulated"
        for name in raised:
            basis = basis.replace(f"METABO = '{name}',\n CONC = 1.", f"METABO = '{name}',\n CONC = {1 / 1.1}")
        (self.folder / "group.BASIS").write_text(basis)
        options = ["--prior", "healthy", "--snr", f"{snr},{snr}", "--count", str(self.brains)]
        self.run("simulate", "--basis", self.folder / "group.BASIS", *options, "--out", out)
        return [read_raw(path) for path in sorted(out.glob("*.RAW"))]

    def means(self, raised: list[str], snr: float = 30, wider_hz: float = 0) -> dict[tuple[str, str], float]:
        """By column and metabolite. `wider_hz` is the width of a Lorentzian, and of a Gaussian twice as wide."""
        files = []
        for brain, (header, signal) in enumerate(self.simulate(raised, 1e6) if raised else self.clean):
            dwell = float(re.findall(r"dwellTime = (\S+)", header)[0])
            turns = [math.pi * wider_hz * dwell * n for n in range(len(signal))]
            broad = [value * math.exp(-x - x * x / math.log(2)) for value, x in zip(signal, turns, strict=True)]
            for sign in (1, -1):
                values = (
                    value + sign * 30 / snr * noise for value, noise in zip(broad, self.noise[brain], strict=True)
                )
                files.append(self.folder / f"{brain}_{sign}.RAW")
                files[-1].write_text(header + "".join(f"{v.real:16.7E}{v.imag:16.7E}\n" for v in values))
        rows = quantify([self.tool, "quantify", "--quiet"], *files, "--water", self.folder / "simulated/water.H2O")
        return {
            (column, name): mean(float(row[column]) for row in rows if row["metabolite"] == name)
            for column in COLUMNS
            for name in RAISED
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", default="build/bin/mcdrop-mrs")
    parser.add_argument("--brains", type=int, default=150)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        groups = Groups(options.tool, Path(folder), options.brains)
        control = groups.means([])
        others = {f"10 % more {name}": groups.means(SUMS[name]) for name in RAISED}
        others |= {f"SNR {snr}": groups.means([], snr=snr) for snr in (15, 100)}
        others["Wider lines"] = groups.means([], wider_hz=2)
    print("Difference in % from the control group, at SNR 30, in", ", ".join(RAISED))
    print("| Group |", " | ".join(COLUMNS), "|")
    for label, found in others.items():
        cells = (", ".join(f"{100 * (found[c, n] / control[c, n] - 1):+.1f}" for n in RAISED) for c in COLUMNS)
        print(f"| {label} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
