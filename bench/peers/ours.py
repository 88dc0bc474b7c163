"""Runs mcdrop's programs, for their time and peak memory."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import nibabel
import numpy as np
import torch
from engines import check
from masks import mask
from networks import UNet
from safetensors.torch import save_file


@dataclass(order=True)
class Measured:
    seconds: float
    megabytes: float


@dataclass
class Programs:
    folder: Path
    scratch: Path
    threads: int

    def run(self, program: str, *arguments: object) -> tuple[Measured, str]:
        memory = self.scratch / "memory"
        command = ["time", "--format=%M", f"--output={memory}", self.folder / program, *arguments]
        environment = os.environ | {"OMP_NUM_THREADS": str(self.threads)}
        start = time.perf_counter()
        done = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True)
        seconds = time.perf_counter() - start
        if done.returncode != 0:
            raise RuntimeError(f"{program} failed: {done.stderr}")
        return Measured(seconds, int(memory.read_text()) * 1024 / 1e6), done.stdout

    def benchmarks(self) -> list[str]:
        return self.run("mcdrop-bench", "--benchmark_list_tests")[1].split()

    def benchmark(self, name: str) -> Measured:
        process, report = self.run("mcdrop-bench", f"--benchmark_filter=^{name}$", "--benchmark_format=json")
        return Measured(json.loads(report)["benchmarks"][0]["real_time"] / 1000, process.megabytes)

    def mri_map(self, net: UNet, slices: int) -> Callable[[], Measured]:
        """The whole tool on a scan of 320 x 320 slices, with PyTorch's weights. Its passes are checked first."""
        scan, model, out = (self.scratch / name for name in ("scan.nii.gz", "model.safetensors", "maps"))
        voxels = np.random.default_rng(0).integers(0, 1000, (320, 320, slices), dtype=np.int16)
        nibabel.save(nibabel.Nifti1Image(voxels, np.eye(4)), scan)
        save_file(net.state_dict(), model)
        command = ("map", scan, "--model", model, "--out", out, "--quiet", "--force", "--threads", self.threads)

        self.run("mcdrop-mri", *command, "--passes", 2, "--masks", "independent", "--slices", "0:1")
        image = torch.from_numpy(voxels[:, :, 0].T.copy()).float()
        with torch.no_grad():
            x = ((image - image.mean()) / image.std())[None, None]
            draws = [[mask(0, site, t, 0.5, size) for site, size in enumerate(net.mask_sizes)] for t in range(2)]
            mean = torch.stack([net(x, *(torch.from_numpy(m).view(-1, 1, 1) for m in masks)) for masks in draws]).mean(
                0
            )
        mapped = np.asarray(nibabel.Nifti1Image.load(out / "scan_0-1_mean.nii.gz").dataobj)[:, :, 0].T
        check("mcdrop-mri", (mapped - image.mean().item()) / image.std().item(), mean[0, 0])
        return lambda: self.run("mcdrop-mri", *command)[0]

    def mrs_quantify(self, count: int) -> Callable[[], Measured]:
        """The whole tool, pages included, on up to 100 simulated spectra and copies of them."""
        spectra, results = self.scratch / f"spectra-{count}", self.scratch / f"results-{count}"
        simulation = ("--count", min(count, 100), "--prior", "healthy", "--snr", "20,100")
        self.run("mcdrop-mrs", "simulate", "--out", spectra / "0", "--quiet", *simulation)
        for copy in range(1, count // 100):
            shutil.copytree(spectra / "0", spectra / str(copy))
        command = ("quantify", spectra, "--out", results, "--quiet", "--threads", self.threads)
        return lambda: self.run("mcdrop-mrs", *command)[0]
