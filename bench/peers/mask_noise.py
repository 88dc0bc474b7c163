"""How much orthogonal masks gain: the noise and bias of one slice's SD map, over seeds."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import nibabel
import numpy as np
from numpy.typing import NDArray


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan")
    parser.add_argument("model")
    parser.add_argument("--slice", type=int, required=True)
    parser.add_argument("--passes", type=int, default=128)
    parser.add_argument("--dropout", type=float, default=0.5)
    parser.add_argument("--seeds", type=int, default=24)
    parser.add_argument("--tool", default="build/bin/mcdrop-mri")
    options = parser.parse_args()

    def sd_map(masks: str, seed: int) -> NDArray[np.float64]:
        with tempfile.TemporaryDirectory() as out:
            settings = {
                "model": options.model,
                "out": out,
                "slices": f"{options.slice}:{options.slice + 1}",
                "masks": masks,
                "seed": seed,
                "passes": options.passes,
                "dropout": options.dropout,
            }
            flags = [f"--{key}={value}" for key, value in settings.items()]
            subprocess.run([options.tool, "map", options.scan, "--quiet", *flags], check=True, capture_output=True)
            return nibabel.Nifti1Image.load(next(Path(out).glob("*_sd.nii.gz"))).get_fdata().ravel()

    maps = {
        masks: np.stack([sd_map(masks, seed) for seed in range(options.seeds)])
        for masks in ("independent", "orthogonal")
    }
    noise = {masks: np.sqrt(sd.var(axis=0, ddof=1).mean() / np.square(sd).mean()) for masks, sd in maps.items()}
    print(f"noise over the map's RMS: {noise['independent']:.4f} independent, {noise['orthogonal']:.4f} orthogonal")
    print(f"ratio: {noise['orthogonal'] / noise['independent']:.3f}")

    # Independent masks give an unbiased variance, so together they are the reference.
    power = {masks: np.square(sd).mean(axis=1) for masks, sd in maps.items()}
    error = np.sqrt(sum(p.var(ddof=1) / p.mean() ** 2 for p in power.values()) / options.seeds) / 2
    bias = np.sqrt(power["orthogonal"].mean() / power["independent"].mean()) - 1
    print(f"bias of the map's RMS: {100 * bias:+.2f} %, with a standard error of {100 * error:.2f} %")


if __name__ == "__main__":
    main()
