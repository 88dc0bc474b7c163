"""How often trained networks run in 8 bits, and how far that moves their passes. It reads MCDROP_DATA."""

import argparse
import os
import re
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import nibabel
import numpy as np
import sequences
import torch
import torchvision
import transformers
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from sklearn.datasets import load_sample_images
from torch import nn

import mcdrop

RUNS = 16
DATA = Path(os.environ["MCDROP_DATA"])
Runs = tuple[mcdrop.Network, list[np.ndarray]]


def on_slices(model: str) -> Runs:
    """Slices of a scan that the network was not trained on."""
    scan = nibabel.Nifti1Image.load(DATA / "mri/lesions/mslub26_flair.nii.gz").get_fdata(dtype=np.float32)
    brain = scan != 0
    scan[brain] = (scan[brain] - scan[brain].mean()) / scan[brain].std()
    return mcdrop.load(DATA / "models" / model), [scan[None, None, 11:171, 13:205, 60 + 4 * n] for n in range(RUNS)]


def crops() -> list[np.ndarray]:
    photos = [photo.transpose(2, 0, 1).astype(np.float32) / 127.5 - 1 for photo in load_sample_images().images]
    return [photos[n % 2][None, :, 12 * n :, 25 * n :][..., :224, :224] for n in range(RUNS)]


def resnet(dropout: nn.Module) -> Runs:
    net = torchvision.models.resnet18().eval()
    net.load_state_dict(load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")))
    for stage in (net.layer1, net.layer2, net.layer3, net.layer4):
        for index, block in enumerate(stage):
            stage[index] = nn.Sequential(block, dropout)
    return mcdrop.from_torch(net, torch.zeros(1, 3, 224, 224)), [2 * crop for crop in crops()]


def text(kind: object, name: str) -> Runs:
    module, ids = sequences.text_model(kind, name, [8 + 3 * n for n in range(RUNS)])
    return mcdrop.from_torch(module, ids[-1:]), list(ids[:, None].numpy())


def vit() -> Runs:
    return mcdrop.from_torch(*sequences.vit()), crops()


def networks() -> Iterator[tuple[str, Callable[[], Runs]]]:
    yield "MONAI UNet for tissue, dropping elements", lambda: on_slices("tissue-elements.safetensors")
    yield "U-Net for lesion area, dropping channels", lambda: on_slices("lesion-area.safetensors")
    yield "ResNet-18, dropping elements", lambda: resnet(nn.Dropout(0.1))
    yield "ResNet-18, dropping channels", lambda: resnet(nn.Dropout2d(0.1))
    yield "DistilBERT for SST-2", lambda: text(transformers.AutoModelForSequenceClassification, sequences.SST_2)
    yield "MiniLM-L6", lambda: text(transformers.AutoModel, "sentence-transformers/all-MiniLM-L6-v2")
    yield "ViT-B/16", vit


def errors(rounded: np.ndarray, exact: np.ndarray) -> tuple[float, float]:
    """The RMS error of a pass and of the passes' mean, in SDs of the dropout."""
    sd = np.sqrt(exact.var(0, ddof=1).mean())
    return np.sqrt(np.mean((rounded - exact) ** 2)) / sd, np.sqrt(np.mean((rounded - exact).mean(0) ** 2)) / sd


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for the networks")
    only = parser.parse_args().only
    warnings.simplefilter("ignore")
    print(f"| Network | In 8 bits, of {RUNS} | Worst error of a pass | Of the mean |\n|---|--:|--:|--:|")
    for title, build in (each for each in networks() if re.search(only, each[0])):
        net, inputs = build()
        found = []
        for seed, x in enumerate(inputs):
            if net.predict(x, passes=20, seed=seed).precision == "int8":
                found.append(errors(*(net.sample(x, passes=20, seed=seed, precision=p)[0] for p in ("auto", "fp32"))))
        worst = [f"{max(column):.2f}" for column in zip(*found, strict=True)] or ["", ""]
        print(f"| {title} | {len(found)} |", " | ".join(worst), "|", flush=True)


if __name__ == "__main__":
    main()
