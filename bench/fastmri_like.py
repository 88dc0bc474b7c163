"""Writes a data set of the size and layout of fastMRI's single-coil knee images, without k-space: 14 GB by default."""

import argparse
from pathlib import Path

import h5py
import nibabel
import numpy as np
from numpy.typing import NDArray

SIDE = 320
HEADER = f"""<ismrmrdHeader><encoding><reconSpace><matrixSize><x>{SIDE}</x><y>{SIDE}</y><z>1</z></matrixSize>
<fieldOfView_mm><x>140</x><y>140</y><z>3</z></fieldOfView_mm></reconSpace></encoding></ismrmrdHeader>"""


def noisy_discs(count: int, random: np.random.Generator) -> NDArray[np.float32]:
    y, x = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j]
    discs = (np.hypot(x, y) < random.uniform(0.4, 0.9, (count, 1, 1))) * (1 + 0.5 * x)
    return (1e-4 * np.abs(discs + random.normal(0, 0.05, discs.shape))).astype(np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--files", type=int, default=1000)
    parser.add_argument("--nifti", action="store_true", help="write .nii.gz files in place of .h5")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True)

    random = np.random.default_rng(0)
    pool = noisy_discs(200, random)
    for n in range(arguments.files):
        slices = pool[random.choice(len(pool), 33 + n % 5)]
        if arguments.nifti:
            nibabel.save(nibabel.Nifti1Image(slices.T, np.eye(4)), arguments.folder / f"file{n:04}.nii.gz")
            continue
        with h5py.File(arguments.folder / f"file{n:04}.h5", "w") as file:
            file["reconstruction_rss"] = slices
            file["ismrmrd_header"] = HEADER
            file.attrs["patient_id"] = f"{n // 2:064x}"


if __name__ == "__main__":
    main()
