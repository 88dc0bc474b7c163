"""Scores mcdrop-mrs beside LCModel and FSL-MRS: on known concentrations, real spectra and the fitting challenge."""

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
FIVE = ["tNAA", "tCr", "tCho", "mI", "Glx"]
ALIASES = {"Ins": "mI", "PCho": "PC", "PCh": "PC"}
BOUNDS = [("crlb", "prior_free"), ("ratio_crlb", "prior_free_ratio_tcr")]
REAL = {
    "Philips 1": "in-vivo/sub-01*.SDAT",
    "Philips 2": "in-vivo/sub-02*.SDAT",
    "Siemens": "in-vivo/SVS_30.rda",
    "acc": "sites/siemens-acc/acc.rda",
    "sub-01": "sites/osprey-export/*/*sub-01*",
    "sub-02": "sites/osprey-export/*/*sub-02*",
    "TE 35, 1": "sites/philips-te35/sub-01*",
    "TE 35, 2": "sites/philips-te35/sub-02*",
    "steam": "sites/cmrr-7t/steam.RAW",
    "7 T, TE 11": "in-vivo/svs_preprocessed.nii.gz",
    "gray": "sites/siemens-tissue/gray*",
    "white": "sites/siemens-tissue/white*",
    "csf": "sites/siemens-tissue/csf*",
    "phantom": "sites/philips-phantom/phantom.dcm",
}


def read(path: Path) -> list[Row]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def amounts(rows: list[Row], column: str) -> Amounts:
    """By spectrum, then by metabolite."""
    result: Amounts = defaultdict(dict)
    for row in rows:
        result[Path(row["file"]).stem][ALIASES.get(row["metabolite"], row["metabolite"])] = float(row[column] or "nan")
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
    """Sets 1 to 21, whose answers are public, with the challenge's own water constants."""
    folder = data / "challenge2016"
    truths, theirs = (
        {row["file"]: {key: float(row[key]) for key in row if key != "file"} for row in read(path)}
        for path in (folder / "truth.csv", data / "fsl-mrs/challenge2016.csv")
    )

    def cells(found: Amounts) -> list[str]:
        errors = [[100 * (found[file][m] / truth[m] - 1) for file, truth in truths.items()] for m in FIVE]
        mape = [mean(map(abs, each)) for each in errors]
        return [*(f"{a:.1f} ({mean(b):+.0f})" for a, b in zip(mape, errors, strict=True)), f"{mean(mape):.1f}"]

    files = [folder / f"{file}.{kind}" for file in truths for kind in ("RAW", "H2O")]
    options = [*CHALLENGE, "--sequence", "press", "--water-mm", "29697", "--water-attenuation", "1"]
    options += ["--metabolite-attenuation", str(1 / 1.206)]
    print("\n| The fitting challenge |", " | ".join(FIVE), "| Mean | Held | Altered values held |")
    for label, basis in [("mcdrop", []), ("With its basis", ["--basis", str(data / "basis/press3T_30ms.BASIS")])]:
        rows = quantify(command, *files, *options, *basis)
        low, high = amounts(rows, "low95"), amounts(rows, "high95")
        held = {(f, m): low[f][m] <= truths[f][m] <= high[f][m] for f in truths for m in [*FIVE, "GABA", "GSH"]}
        share = 100 * mean(held[file, m] for file in truths for m in FIVE)
        altered = sum(held[f"dataset{n}", m] for n, m in [(7, "GABA"), (8, "GABA"), (9, "GSH"), (10, "GSH")])
        print(f"| {label} |", " | ".join(cells(amounts(rows, "concentration"))), f"| {share:.0f} | {altered} of 4 |")
    print("| FSL-MRS |", " | ".join(cells(theirs)), "| | |")


def real(command: list[str], data: Path) -> None:
    """Each cell is our prior-free value, and its difference from LCModel's."""
    lcmodel = amounts(read(data / "lcmodel" / "in-vivo.csv") + read(data / "lcmodel" / "sites.csv"), "conc")
    for theirs in lcmodel.values():
        theirs |= {t: sum(theirs.get(m, 0) for m in parts) for t, parts in TOTALS.items() if t not in theirs}
    ratios = " | ".join(f"{name}/tCr" for name in SUMS)
    print(f"\n| Spectrum | SNR | Residual | Flag | {ratios} | tCr, mM | Bounds, % |")
    for label, pattern in REAL.items():
        rows = quantify(command, *data.glob(pattern), "--relaxation", "none")  # As LCModel was run.
        ((file, ours),) = amounts(rows, "prior_free").items()
        theirs = lcmodel.get(file, lcmodel.get(label, {}))
        pairs = [(ours[name] / ours["tCr"], theirs.get(name, 0) / theirs.get("tCr", 1)) for name in SUMS]
        pairs += [(ours["tCr"], theirs.get("tCr", 0))] if rows[0]["unit"] == "mM" else []
        cells = [f"{a:.2f}" + (f" ({100 * (a / b - 1):+.0f})" if b else "") for a, b in pairs] + [""] * (5 - len(pairs))
        naa = next(row for row in rows if row["metabolite"] == "tNAA")
        bounds = (100 * float(naa[a]) / float(naa[b]) for a, b in BOUNDS)
        quality = [f"{float(naa['snr']):.0f}", f"{float(naa['residual']):.2f}", naa["flag"]]
        print(f"| {label} |", " | ".join(quality + cells), "|", ", ".join(f"{bound:.1f}" for bound in bounds), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", default="build/bin/mcdrop-mrs")
    parser.add_argument("--model", help="default: the fit alone, with the shipped network beside it")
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
        real(command, options.data / "mrs")
        challenge(command, options.data / "mrs")


if __name__ == "__main__":
    main()
