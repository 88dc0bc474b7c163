"""Scores mcdrop-mrs beside LCModel, on spectra of known concentrations and on three subjects."""

import argparse
import csv
import os
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean

Row = dict[str, str]
Amounts = dict[str, dict[str, float]]

METABOLITES = "Ala Asp Cr GABA Glc Gln Glu GPC GSH Lac mI NAA NAAG PC PCr PE Tau"
SUMS = {"tNAA": ["NAA", "NAAG"], "tCho": ["GPC", "PC"], "mI": ["mI"], "Glx": ["Glu", "Gln"]}
ALIASES = {"Ins": "mI", "PCho": "PC", "PCh": "PC"}


def read(path: Path) -> list[Row]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def amounts(rows: list[Row], column: str) -> Amounts:
    """By spectrum, then by metabolite."""
    result: Amounts = defaultdict(dict)
    for row in rows:
        result[Path(row["file"]).stem][ALIASES.get(row["metabolite"], row["metabolite"])] = float(row[column])
    return result


def quantify(command: list[str], *arguments: str | Path) -> list[Row]:
    with tempfile.TemporaryDirectory() as out:
        subprocess.run([*command, *arguments, "--out", out], check=True)
        return read(Path(out) / "results.csv")


def known_truth(command: list[str], data: Path, name: str) -> None:
    folder = data / "known-truth" / name
    settings = ["--mhz", "123.2617", "--bandwidth", "4000", "--te", "30", "--water-attenuation", "1"]
    rows = quantify(command, *sorted(folder.glob("*.RAW")), "--water", folder / "water.H2O", *settings)
    truths = [{ALIASES.get(key, key): value for key, value in row.items()} for row in read(folder / "truth.csv")]
    lcmodel = amounts(read(data / "lcmodel" / f"known-truth-{name}.csv"), "conc")
    print(f"\nMAPE on known-truth/{name}, %\n{'':8}", *(f"{m:>5}" for m in [*METABOLITES.split(), "mean"]))
    for label, found in (("mcdrop", amounts(rows, "concentration")), ("LCModel", lcmodel)):
        errors = [mean(100 * abs(found[t["file"]][m] / float(t[m]) - 1) for t in truths) for m in METABOLITES.split()]
        print(f"{label:8}", *(f"{error:5.1f}" for error in [*errors, mean(errors)]))


def in_vivo(command: list[str], data: Path) -> None:
    lcmodel = amounts(read(data / "lcmodel" / "in-vivo.csv"), "conc")
    print("\nRatios to tCr in vivo: mcdrop / LCModel")
    for path in [*sorted(data.glob("in-vivo/*-act_*.SDAT")), data / "in-vivo" / "SVS_30.rda"]:
        water = ["--water", str(path.with_name(path.name.replace("-act_", "-ref_")))] if path.suffix == ".SDAT" else []
        rows = quantify(command, path, *water)
        ours, theirs = amounts(rows, "concentration")[path.stem], lcmodel[path.stem]
        pairs = {
            name: (ours[name] / ours["tCr"], sum(theirs[part] for part in parts) / theirs["Cr+PCr"])
            for name, parts in SUMS.items()
        }
        if water:
            pairs["tCr in mM"] = (ours["tCr"], theirs["Cr+PCr"])
        print(path.name, *(f"{key} {float(rows[0][key]):.2f}" for key in ("snr", "linewidth_hz", "residual")))
        for name, (mine, other) in pairs.items():
            print(f"  {name:10} {mine:6.3f} / {other:6.3f}  {100 * (mine / other - 1):+5.1f} %")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", default="build/bin/mcdrop-mrs")
    parser.add_argument("--model", help="default: the shipped one")
    parser.add_argument("--data", type=Path, default=os.environ.get("MCDROP_DATA"), help="default: $MCDROP_DATA")
    options = parser.parse_args()
    if options.data is None:
        parser.error("give --data, or set MCDROP_DATA")
    command = [options.tool, "quantify", "--quiet", *(["--model", options.model] if options.model else [])]
    for name in ("gaussian", "lorentzian"):
        known_truth(command, options.data / "mrs", name)
    in_vivo(command, options.data / "mrs")


if __name__ == "__main__":
    main()
