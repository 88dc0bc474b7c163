"""Draws mri-models.png: one axial slice, stored as LPS, beside its SD maps under several models.

python mri_models.py SCAN SLICE TITLE=SD_MAP...    (each map holds that slice alone)
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import nibabel as nib
import numpy as np
from numpy.typing import NDArray
from PIL import Image


def read_slice(path: str, index: int) -> NDArray[np.float64]:
    return np.asarray(nib.Nifti1Image.from_filename(path).dataobj, dtype=np.float64)[:, :, index].T


def correlations(maps: dict[str, NDArray[np.float64]]) -> str:
    return f"Correlations of {', '.join(maps)}:\n{np.corrcoef([sd.ravel() for sd in maps.values()]).round(2)}"


def main(scan: str, index: str, *titled_maps: str) -> None:
    maps = {title: read_slice(path, 0) for title, path in (entry.split("=") for entry in titled_maps)}
    print(correlations(maps))
    low, high = np.percentile(list(maps.values()), [0.5, 98])
    figure, axes = plt.subplots(1, 1 + len(maps), figsize=(2.6 * len(maps) + 3.2, 2.9), layout="constrained")
    axes[0].imshow(read_slice(scan, int(index)), cmap="gray")
    axes[0].set_title("Image", fontsize=10)
    for axis, (title, sd) in zip(axes[1:], maps.items(), strict=True):
        picture = axis.imshow(sd, cmap="inferno", vmin=low, vmax=high)
        axis.set_title(title, fontsize=10)
    for axis in axes:
        axis.set_axis_off()
    figure.colorbar(picture, ax=axes, label="SD, in the scan's units", shrink=0.85, pad=0.01, extend="max")
    out = Path(__file__).with_name("mri-models.png")
    figure.savefig(out, dpi=100)
    Image.open(out).convert("RGB").quantize(256).save(out, optimize=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
