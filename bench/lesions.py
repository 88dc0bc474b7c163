"""Trains a small MONAI UNet on scans of multiple sclerosis, and maps its uncertainty on one that it has not seen.

    python bench/lesions.py FOLDER OUT

FOLDER holds NAME_flair.nii.gz and NAME_lesion.nii.gz for each scan, and the last is held out. This prints how well the
entropy ranks the voxels that are segmented wrongly, for mcdrop and for a loop in PyTorch, and draws OUT/lesions.png.
It needs mcdrop, torch, monai, nibabel and pillow. A network that it has trained into OUT before is used again.
"""

import sys
import time
from pathlib import Path

import nibabel
import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

import mcdrop

if not hasattr(torch.jit, "interface"):  # MONAI 1.6 needs it to import.
    torch.jit.interface = lambda cls: cls

from monai.inferers import sliding_window_inference
from monai.losses import DiceCELoss
from monai.networks.nets import UNet

STEPS, PATCH, WINDOW, PASSES = 1500, 32, (96, 96, 96), 20
Volume = NDArray[np.float32]
Region = NDArray[np.bool_]


def read(path: Path) -> tuple[Volume, Region]:
    """A scan, z-scored within the brain, and its lesions."""
    scan = nibabel.load(path).get_fdata(dtype=np.float32)
    scan[scan != 0] = (scan[scan != 0] - scan[scan != 0].mean()) / scan[scan != 0].std()
    return scan, nibabel.load(str(path).replace("_flair", "_lesion")).get_fdata() > 0.5


def train(model: torch.nn.Module, scans: list[tuple[Volume, Region]]) -> None:
    """Half of the patches hold a lesion."""
    random, loss = np.random.default_rng(0), DiceCELoss(False, to_onehot_y=True, softmax=True, batch=True)
    optimiser = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-2, total_steps=STEPS)
    sources = [(scan, truth, np.argwhere(where)) for scan, truth in scans for where in (truth, scan != 0)]
    for _ in range(STEPS):
        patches = []
        for scan, truth, places in sources:
            corner = places[random.integers(len(places))] - random.integers(4, PATCH - 4, 3)
            box = tuple(slice(start, start + PATCH) for start in np.clip(corner, 0, np.array(scan.shape) - PATCH))
            patches.append(np.flip([scan[box], truth[box]], tuple(1 + np.flatnonzero(random.integers(2, size=3)))))
        batch = torch.tensor(np.array(patches), dtype=torch.float32)
        optimiser.zero_grad()
        loss(model(batch[:, :1]), batch[:, 1:]).backward()
        optimiser.step()
        schedule.step()


def in_pytorch(model: torch.nn.Module, scan: Volume) -> tuple[Volume, Volume]:
    """The usual loop, which gives the probability of a lesion and the entropy."""
    for layer in model.modules():
        layer.training = isinstance(layer, torch.nn.Dropout)
    x = torch.from_numpy(scan)[None, None]
    with torch.inference_mode():
        mean = sum(sliding_window_inference(x, WINDOW, 1, model, mode="gaussian").softmax(1) for _ in range(PASSES))
    p = np.asarray(mean)[0] / PASSES
    return p[1], -(p * np.log(np.maximum(p, 1e-30))).sum(0)


def report(name: str, start: float, probability: Volume, entropy: Volume, truth: Region, brain: Region) -> None:
    seconds, found = time.process_time() - start, probability > 0.5
    wrong = (found != truth)[brain][np.argsort(-entropy[brain], kind="stable")]
    auroc = wrong.cumsum()[~wrong].mean() / wrong.sum()
    precision = (wrong.cumsum() / np.arange(1, wrong.size + 1))[wrong].mean()
    dice = 2 * (found & truth).sum() / (found.sum() + truth.sum())
    print(
        f"{name:16} {seconds:6.1f} CPU s  Dice {dice:.3f}  AUROC {auroc:.4f}  average precision {precision:.3f}",
        flush=True,
    )


def draw(path: Path, scan: Volume, truth: Region, probability: Volume, entropy: Volume) -> None:
    """The axial slice with the most lesion."""
    zoom, level = 3, int(truth.sum((0, 1)).argmax())
    box = tuple(slice(max(at.min() - 4, 0), at.max() + 5) for at in np.nonzero(scan[..., level]))

    def plane(volume: Volume | Region) -> Volume:
        image = Image.fromarray(np.rot90(volume[..., level][box]).astype(np.float32))
        return np.asarray(image.resize((zoom * image.width, zoom * image.height), Image.Resampling.BILINEAR))

    grey = plane(np.where(scan != 0, np.clip((scan + 2.5) / 6, 0, 1), 0))[..., None].repeat(3, -1)
    inside = plane(truth) > 0.5
    edge = inside & ~np.all([np.roll(inside, step, axis) for step in (-1, 1) for axis in (0, 1)], 0)
    lesion, doubt = (plane(probability) > 0.5)[..., None], plane(entropy)[..., None] / np.log(2)
    panels = {
        "A scan that was held out": grey,
        "Segmentation, and the raters' outline": np.where(
            edge[..., None], 1, np.where(lesion, [0.1, 0.5, 1], 0.8 * grey)
        ),
        "Predictive entropy": np.clip(0.5 * grey * (1 - doubt) + doubt * [2.2, 1, 0] * doubt ** [0, 1, 0], 0, 1),
    }
    height, width = grey.shape[:2]
    picture = Image.new("RGB", (3 * width, height + 40))
    for place, (title, panel) in enumerate(panels.items()):
        picture.paste(Image.fromarray((255 * panel).astype(np.uint8)), (place * width, 36))
        ImageDraw.Draw(picture).text(((place + 0.5) * width, 20), title, "white", ImageFont.load_default(20), "mm")
    picture.save(path, optimize=True)


def main(folder: Path, out: Path) -> None:
    *others, (scan, truth) = map(read, sorted(folder.glob("*_flair.nii.gz")))
    torch.manual_seed(0)
    model = UNet(3, 1, 2, (8, 16, 32), (2, 2), num_res_units=1, norm="batch", dropout=0.2)
    out.mkdir(parents=True, exist_ok=True)
    if not (out / "unet.pt").exists():
        train(model, others)
        torch.save(model.state_dict(), out / "unet.pt")
    model.load_state_dict(torch.load(out / "unet.pt"))

    net = mcdrop.from_torch(model, torch.rand(1, 1, *WINDOW))
    for seed in (1, 2):
        start = time.process_time()
        result = net.classify(scan[None, None], passes=PASSES, window=WINDOW, seed=seed)
        probability, entropy = result.probabilities[0, 1], result.predictive_entropy[0, 0]
        report(f"mcdrop, {result.precision}", start, probability, entropy, truth, scan != 0)
    draw(out / "lesions.png", scan, truth, probability, entropy)
    torch.manual_seed(1)
    report("PyTorch", time.process_time(), *in_pytorch(model, scan), truth, scan != 0)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
