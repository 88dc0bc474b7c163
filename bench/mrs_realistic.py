"""Scores mcdrop-mrs on the realistic simulations, beside LCModel and beside answering without a spectrum."""

import argparse
import os
from collections import defaultdict
from pathlib import Path
from statistics import mean, median

from mrs_accuracy import FIVE, METABOLITES, TOTALS, Amounts, Row, amounts, quantify, read, with_bounds

GROUPED = ["Gln", "Glu", "GSH"]


def with_totals(found: Amounts) -> Amounts:
    return {f: own | {total: sum(own[m] for m in parts) for total, parts in TOTALS.items()} for f, own in found.items()}


def errors(found: Amounts, truths: Amounts, name: str) -> list[float]:
    return [100 * (found[file][name] / truth[name] - 1) for file, truth in truths.items()]


def scores(found: Amounts, adults: Amounts, main: list[str]) -> list[str]:
    """Each of the five with its bias, the mean of those in `main`, and the mean of the 17."""
    mape = {name: mean(map(abs, errors(found, adults, name))) for name in [*FIVE, *METABOLITES.split()]}
    cells = [f"{mape[name]:.1f} ({mean(errors(found, adults, name)):+.0f})" for name in FIVE]
    return [*cells, *(f"{mean(mape[name] for name in names):.1f}" for names in (main, METABOLITES.split()))]


def held(rows: list[Row], truths: Amounts) -> list[tuple[Row, bool]]:
    known = [row for row in rows if row["metabolite"] in truths[row["file"]]]
    return [(r, float(r["low95"]) <= truths[r["file"]][r["metabolite"]] <= float(r["high95"])) for r in known]


def show(*cells: str) -> None:
    print("|", " | ".join(cells), "|")


def percent(hits: list[bool]) -> str:
    return f"{100 * mean(hits):.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", default="build/bin/mcdrop-mrs")
    parser.add_argument("--data", type=Path, default=os.environ.get("MCDROP_DATA"), help="default: $MCDROP_DATA")
    options = parser.parse_args()
    if options.data is None:
        parser.error("give --data, or set MCDROP_DATA")
    by_kind: dict[tuple[str, str], list[bool]] = defaultdict(list)
    show("Set", "By", *FIVE, "Mean", "Mean of 17", "Held", "Prior-free bias of " + ", ".join(GROUPED))
    for table in sorted((options.data / "mrs/realistic").glob("*.truth.csv")):
        name = table.name.removesuffix(".truth.csv")
        kinds = {row["file"]: row["kind"] for row in read(table)}
        truths = with_totals({r["file"]: {m: float(r[m]) for m in r if m not in ("file", "kind")} for r in read(table)})
        adults = {file: truth for file, truth in truths.items() if kinds[file] == "adult"}
        main = FIVE[:3] if "te144" in name else FIVE  # Little of mI and Glx is left at that echo time.

        rows = quantify([options.tool, "quantify", "--quiet"], table.with_name(name), "--water-attenuation", "1")
        hits, free = held(rows, truths), amounts(rows, "prior_free")
        biases = ", ".join(f"{mean(errors(free, adults, m)):+.0f}" for m in GROUPED)
        ours = scores(amounts(rows, "concentration"), adults, main)
        show(name, "mcdrop", *ours, percent([hit for _, hit in hits]), biases)
        for row, hit in hits:
            by_kind[kinds[row["file"]], row["metabolite"]].append(hit)
            by_kind[kinds[row["file"]], "All"].append(hit)
        if answers := [row for row in rows if row["network"]]:
            show("", "Its network", *scores(amounts(answers, "network"), adults, main), "", "")
        if (theirs := options.data / "mrs/lcmodel" / f"realistic-{name}.csv").exists():
            found = with_totals(amounts(read(theirs), "conc"))
            their_hits = [hit for _, hit in held([with_bounds(row) for row in read(theirs)], truths)]
            show("", "LCModel", *scores(found, adults, main), percent(their_hits), "")
        middle = {m: median(truth[m] for truth in adults.values()) for m in [*FIVE, *METABOLITES.split()]}
        show("", "No spectrum", *scores(dict.fromkeys(adults, middle), adults, main), "", "")
    show("\nHeld in", *FIVE, "All")
    for kind in sorted({kind for kind, _ in by_kind}):
        show(kind, *(percent(by_kind[kind, m]) for m in [*FIVE, "All"]))


if __name__ == "__main__":
    main()
