"""Scores mcdrop-mrs beside LCModel: on known concentrations, three subjects and the fitting challenge."""

import argparse
import csv
import os
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import correlation, mean

Row = dict[str, str]
Amounts = dict[str, dict[str, float]]

METABOLITES = "Ala Asp Cr GABA Glc Gln Glu GPC GSH Lac mI NAA NAAG PC PCr PE Tau"
SUMS = {"tNAA": ["NAA", "NAAG"], "tCho": ["GPC", "PC"], "mI": ["mI"], "Glx": ["Glu", "Gln"]}
CHALLENGE = ["--mhz", "123.2617", "--bandwidth", "4000", "--te", "30"]
TOTALS = {"tNAA": ["NAA", "NAAG"], "tCr": ["Cr", "PCr"], "tCho": ["GPC", "PC"], "Glx": ["Glu", "Gln"]}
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


def agreement(pairs: list[tuple[float, float]]) -> tuple[float, float]:
    """Pearson's r of (uncertainty, error): pair by pair, and over the means of each tenth of the uncertainty."""
    ordered = sorted(pairs)
    bins = [ordered[len(pairs) * i // 10 : len(pairs) * (i + 1) // 10] for i in range(10)]
    means = [(mean(x for x, _ in part), mean(y for _, y in part)) for part in bins]
    single, binned = (correlation([x for x, _ in points], [y for _, y in points]) for points in (pairs, means))
    return single, binned


def score(label: str, rows: list[Row], truths: Amounts) -> None:
    """`rows` have a concentration, its interval and a percent uncertainty."""
    value, low, high, stated = (amounts(rows, c) for c in ("concentration", "low95", "high95", "uncertainty_percent"))

    def held(names: list[str]) -> float:
        return 100 * mean(low[f][m] <= truth[m] <= high[f][m] for f, truth in truths.items() for m in names)

    pairs = [
        [(stated[f][m], 100 * abs(value[f][m] / t[m] - 1)) for f, t in truths.items()] for m in METABOLITES.split()
    ]
    errors = [mean(error for _, error in each) for each in pairs]
    single, binned = (mean(values) for values in zip(*map(agreement, pairs), strict=True))
    sums = f", sums {held(list(TOTALS)):.1f} %" if any(row["metabolite"] == "tCr" for row in rows) else ""
    print(f"{label:8}", *(f"{error:5.1f}" for error in [*errors, mean(errors)]))
    print(f"{'':8} held {held(METABOLITES.split()):.1f} %{sums}; r {single:.2f}, binned {binned:.2f}")


def with_bounds(row: Row) -> Row:
    """A row of LCModel's, with ±1.96 Cramér-Rao bounds as its interval."""
    value, reach = float(row["conc"]), 1.96 * float(row["crlb_pct"]) / 100
    interval = {"low95": str(value * (1 - reach)), "high95": str(value * (1 + reach))}
    return row | interval | {"concentration": row["conc"], "uncertainty_percent": row["crlb_pct"]}


def known_truth(command: list[str], data: Path, name: str) -> None:
    folder = data / "known-truth" / name
    water = ["--water", str(folder / "water.H2O"), "--water-attenuation", "1"]
    rows = quantify(command, *sorted(folder.glob("*.RAW")), *water, *CHALLENGE)
    truths: Amounts = {}
    for row in read(folder / "truth.csv"):
        truth = truths[row["file"]] = {ALIASES.get(key, key): float(row[key]) for key in row if key != "file"}
        truth |= {total: sum(truth[part] for part in parts) for total, parts in TOTALS.items()}
    print(f"\nMAPE on known-truth/{name}, %\n{'':8}", *(f"{m:>5}" for m in [*METABOLITES.split(), "mean"]))
    score("mcdrop", rows, truths)
    print(f"{'':8} misfits: {len({row['file'] for row in rows if row['flag'] == 'misfit'})}")
    score("LCModel", [with_bounds(row) for row in read(data / "lcmodel" / f"known-truth-{name}.csv")], truths)


def challenge(command: list[str], data: Path) -> None:
    lcmodel = amounts(read(data / "lcmodel" / "challenge2016.csv"), "conc")
    rows = quantify(command, *data.glob("challenge2016/dataset*.RAW"), "--no-water", *CHALLENGE)
    misfits, ratios = {row["file"] for row in rows if row["flag"] == "misfit"}, amounts(rows, "ratio_tcr")
    names = SUMS | {"Lac": ["Lac"]}
    print("\nRatios to tCr in the fitting challenge: mcdrop / LCModel\n| Set |", " | ".join(names), "|")
    for number in range(1, 29):
        ours, theirs = ratios[file := f"dataset{number}"], lcmodel[file]
        creatine = theirs.get("Cr", 0) + theirs.get("PCr", 0)
        cells = [
            ("misfit" if file in misfits else f"{ours[name]:.2f}")
            + (f" / {sum(theirs[part] for part in parts) / creatine:.2f}" if creatine else " / none")
            for name, parts in names.items()
        ]
        print(f"| {number} |", " | ".join(cells), "|")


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
    parser.add_argument("--estimator", default="refined")
    parser.add_argument("--known-only", action="store_true", help="for a model that does not cover the subjects")
    parser.add_argument("--data", type=Path, default=os.environ.get("MCDROP_DATA"), help="default: $MCDROP_DATA")
    options = parser.parse_args()
    if options.data is None:
        parser.error("give --data, or set MCDROP_DATA")
    command = [options.tool, "quantify", "--quiet", *(["--model", options.model] if options.model else [])]
    command += ["--estimator", options.estimator]
    for name in ("gaussian", "lorentzian"):
        known_truth(command, options.data / "mrs", name)
    if not options.known_only:
        in_vivo(command, options.data / "mrs")
        challenge(command, options.data / "mrs")


if __name__ == "__main__":
    main()
