"""How far MRI maps can be compared: between trainings, under padding, and as a check for artefacts.

    python3 bench/mri_comparison.py build/bin/mcdrop-mri DATA WORK [seeds] [framing] [artefacts]

DATA holds flair/ and lesions/ of open_ms_data. Models and maps that are in WORK already are used again.
"""

import csv
import itertools
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import nibabel
import numpy as np
from mri_artefacts import KINDS, Volume
from safetensors.numpy import load_file, save_file

TOOL, DATA, WORK = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
HEADS = ["long01", "long03", "long04", "long09", "long12", "long19", "long20"]
SETS = {"heads": ["long01", "long09"], "stripped": ["mslub07", "mslub26"]}
HELD_OUT = [name for name in HEADS if name not in SETS["heads"]]
SMALL = ["--channels", "16", "--depth", "3", "--epochs", "25"]
SEEDS = (0, 1, 2)


def run(*arguments: object) -> None:
    subprocess.run([TOOL, *map(str, arguments), "--threads", "1", "--precision", "fp32", "--quiet"], check=True)


def read(path: Path) -> Volume:
    return np.asarray(nibabel.load(path).get_fdata())


def scan(name: str) -> Volume:
    """About a dozen evenly spaced slices of a scan."""
    if name in HEADS:
        return read(DATA / "flair" / f"{name}_flair.nii.gz")[:, :, ::4]
    return read(DATA / "lesions" / f"{name}_flair.nii.gz")[:, :, 25:140:10]


def write(path: Path, voxels: Volume) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    nibabel.save(nibabel.Nifti1Image(voxels.astype(np.float32), np.eye(4)), path)
    return path


def model(data: str, members: int, seed: int) -> Path:
    path = WORK / f"{data}-{members}-{seed}.safetensors"
    if not path.exists():
        files = [write(WORK / data / f"{name}.nii", scan(name)) for name in SETS[data]]
        check = write(WORK / "check.nii", scan("long20")[:, :, 6:7])
        run("train", *files, "--validation", check, "--out", path, "--members", members, "--seed", seed, *SMALL)
    return path


def index(folder: Path) -> dict[str, dict[str, str]]:
    with open(folder / "index.csv") as table:
        return {row["file"]: row for row in csv.DictReader(table)}


def members_of(ensemble: Path) -> list[Path]:
    """Each member as a model of its own."""
    weights, paths = load_file(ensemble), []
    for member in range(4):
        prefix = f"members.{member}."
        paths.append(ensemble.with_suffix(f".{member}.safetensors"))
        save_file({key.removeprefix(prefix): w for key, w in weights.items() if key.startswith(prefix)}, paths[-1])
    return paths


def seeds() -> None:
    """The root mean square difference between the SD maps of two trainings in tissue, over their mean."""
    images = {name: scan(name)[:, :, 6:7] for name in HELD_OUT}
    for name, image in images.items():
        write(WORK / "slices" / f"{name}.nii", image)
    for kind in ("single networks", "ensembles"):
        maps: list[tuple[str, int, Volume]] = []
        bits: dict[str, list[float]] = {}
        for data, seed in itertools.product(SETS, SEEDS):
            ensemble = model(data, 4, seed)
            for path in [ensemble] if kind == "ensembles" else members_of(ensemble):
                out = WORK / f"maps-{path.stem}"
                run("map", WORK / "slices", "--model", path, "--out", out, "--seed", seed)
                tissue = [
                    read(out / f"{name}_sd.nii.gz")[image > 0.1 * np.percentile(image, 98)] / image.std()
                    for name, image in images.items()
                ]
                maps.append((data, seed, np.concatenate(tissue)))
                mean_bits = np.mean([float(row["mutual_information"]) for row in index(out).values()])
                bits.setdefault(data, []).append(float(mean_bits))
        apart: dict[str, list[float]] = {}
        for (data, seed, x), (other, other_seed, y) in itertools.combinations(maps, 2):
            if seed != other_seed:
                distance = np.sqrt(np.mean((x - y) ** 2)) / np.mean((x + y) / 2)
                apart.setdefault(f"seeds, {data}" if data == other else "data sets", []).append(100 * distance)
        for what, values in apart.items():
            print(f"{kind}, {what}: {np.mean(values):.1f} % ({min(values):.1f} to {max(values):.1f}; {len(values)})")
        for data, values in bits.items():
            print(f"{kind}, {data}: mutual information {min(values):.2f} to {max(values):.2f}")


def framing() -> None:
    """The greatest change of each tissue figure over the held-out scans."""
    rng = np.random.default_rng(1)

    def hot(image: Volume, factor: float) -> Volume:
        changed = image.copy()
        for k in range(image.shape[2]):
            changed[rng.integers(image.shape[0]), rng.integers(image.shape[1]), k] = factor * image.max()
        return changed

    for name in HELD_OUT:
        image = scan(name)[:, :, 2::4]
        padded = np.pad(image, ((37, 64), (64, 21), (1, 2)))
        air = np.hypot(*rng.normal(0, 0.02 * np.percentile(image, 98), (2, *padded.shape)))
        versions = {"plain": image, "padded": padded, "hot2": hot(image, 2), "hot1000": hot(image, 1000)}
        versions["noisy"] = np.hypot(padded, air)[37:-64, 64:-21, 1:-2]
        versions["wider"] = np.hypot(padded, air)[:, :, 1:-2]
        for version, voxels in versions.items():
            write(WORK / "framing" / f"{name}-{version}.nii", voxels)
    run("map", WORK / "framing", "--model", model("stripped", 1, 0), "--out", WORK / "maps-framing", "--passes", 32)
    rows = index(WORK / "maps-framing")
    for version, base in [("padded", "plain"), ("hot2", "plain"), ("hot1000", "plain"), ("wider", "noisy")]:
        for figure in ("tissue_mean_sd_z", "tissue_mutual_information"):
            ratios = [float(rows[f"{n}-{version}"][figure]) / float(rows[f"{n}-{base}"][figure]) for n in HELD_OUT]
            print(f"{version}: {figure} moves by up to {100 * max(abs(ratio - 1) for ratio in ratios):.1f} %")


def artefacts() -> None:
    """Each folder has the seven heads, one of them with an artefact. The model has seen only skull-stripped scans."""
    trained = model("stripped", 1, 0)
    clean = {name: scan(name) for name in HEADS}
    for air in ("zero", "noisy", "masked"):
        rng = np.random.default_rng(2)

        def acquired(name: str, voxels: Volume, air: str = air, rng: np.random.Generator = rng) -> Volume:
            """The scans' own air is 0. Other scanners leave noise there, or would blank an artefact as well."""
            real, imaginary = rng.normal(0, 0.02 * np.percentile(clean[name], 98), (2, *voxels.shape))
            return {"zero": voxels, "noisy": np.hypot(voxels + real, imaginary), "masked": voxels * (clean[name] > 0)}[
                air
            ]

        folder, out = WORK / "trial", WORK / "maps-trial"
        marked: Counter[str] = Counter()
        figures: Counter[tuple[str, str]] = Counter()
        shutil.rmtree(out, ignore_errors=True)
        for name in HEADS:
            write(folder / f"{name}.nii", acquired(name, clean[name]))
        for name in HEADS:
            sound = read(folder / f"{name}.nii")
            for kind, add in KINDS.items():
                write(folder / f"{name}.nii", acquired(name, add(clean[name], rng)))
                run("map", folder, "--model", trained, "--out", out, "--passes", 2)
                for file, row in index(out).items():
                    marked[kind if file == name else "clean"] += row["outlier"] != ""
                    figures.update((kind if file == name else "clean", figure) for figure in row["outlier"].split())
            write(folder / f"{name}.nii", sound)
        for kind in [*KINDS, "clean"]:
            count = len(HEADS) * (len(KINDS) * (len(HEADS) - 1) if kind == "clean" else 1)
            by = {figure: times for (of, figure), times in figures.items() if of == kind}
            print(f"air {air}, {kind}: {marked[kind]} of {count} marked", by)


if __name__ == "__main__":
    for part in (seeds, framing, artefacts):
        if part.__name__ in sys.argv[4:] or not sys.argv[4:]:
            part()
