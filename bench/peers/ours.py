"""Runs mcdrop's programs, for their time and peak memory."""

import json
import os
import shutil
import subprocess
import sys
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

import mcdrop


@dataclass(order=True)
class Measured:
    seconds: float
    megabytes: float


Timer = Callable[[str], Measured]  # It takes the precision, auto or fp32.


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

    def benchmark(self, name: str, precision: str) -> Measured:
        flags = (f"--benchmark_filter=^{name}$", "--benchmark_format=json", precision)
        process, report = self.run("mcdrop-bench", *flags)
        return Measured(json.loads(report)["benchmarks"][0]["real_time"] / 1000, process.megabytes)

    def imported(self, module: torch.nn.Module, x: torch.Tensor, passes: int, call: str = "predict") -> Timer:
        """A call from Python, on a network that has been called before. `from_torch` checks it against PyTorch."""
        network, inputs = self.scratch / "network.safetensors", self.scratch / "x.npy"
        start = time.perf_counter()
        mcdrop.from_torch(module, x[:1]).save(network)
        print(f"  mcdrop, from_torch and save: {time.perf_counter() - start:.2f} s", file=sys.stderr)
        np.save(inputs, x.numpy())

        def timed(precision: str) -> Measured:
            script = Path(__file__).with_name("predict_saved.py")
            process, report = self.run(sys.executable, script, network, inputs, passes, precision, call)
            seconds, first, used = report.split()
            print(f"  mcdrop, {used}: {float(seconds):.3f} s, and {float(first):.3f} s at first", file=sys.stderr)
            return Measured(float(seconds), process.megabytes)

        return timed

    def mri_map(self, net: UNet, shape: tuple[int, int, int]) -> Timer:
        """The whole tool on a scan of this shape, with PyTorch's weights. Its passes are checked first."""
        scan, model, out = (self.scratch / name for name in ("scan.nii.gz", "model.safetensors", "maps"))
        voxels = np.random.default_rng(0).integers(0, 1000, shape, dtype=np.int16)
        nibabel.save(nibabel.Nifti1Image(voxels, np.eye(4)), scan)
        save_file(net.state_dict(), model)
        command = ("map", scan, "--model", model, "--out", out, "--quiet", "--force", "--threads", self.threads)

        self.run(
            "mcdrop-mri", *command, "--passes", 2, "--masks", "independent", "--slices", "0:1", "--precision", "fp32"
        )
        image = torch.from_numpy(voxels[:, :, 0].T.copy()).float()
        with torch.no_grad():
            x = ((image - image.mean()) / image.std())[None, None]
            draws = [[mask(0, site, t, 0.5, size) for site, size in enumerate(net.mask_sizes)] for t in range(2)]
            mean = torch.stack([net(x, *(torch.from_numpy(m).view(-1, 1, 1) for m in masks)) for masks in draws]).mean(
                0
            )
        mapped = np.asarray(nibabel.Nifti1Image.load(out / "scan_0-1_mean.nii.gz").dataobj)[:, :, 0].T
        check("mcdrop-mri", (mapped - image.mean().item()) / image.std().item(), mean[0, 0])
        return lambda precision: self.run("mcdrop-mri", *command, "--precision", precision)[0]

    def mrs_quantify(self, count: int) -> Timer:
        """The whole tool, pages included, on simulated spectra."""
        spectra, results = self.scratch / f"spectra-{count}", self.scratch / f"results-{count}"
        simulation = ("--count", count, "--prior", "healthy", "--snr", "20,100")
        self.run("mcdrop-mrs", "simulate", "--out", spectra, "--quiet", *simulation)

        def timed(_: str) -> Measured:
            shutil.rmtree(results, ignore_errors=True)
            return self.run("mcdrop-mrs", "quantify", spectra, "--out", results, "--quiet", "--threads", self.threads)[
                0
            ]

        return timed
