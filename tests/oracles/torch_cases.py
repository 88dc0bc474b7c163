"""Stores what PyTorch computes, for tests/nn/pytorch.cpp.

PYTHONPATH=bench/peers python tests/oracles/torch_cases.py
"""

import copy
from pathlib import Path

import torch
from masks import mask
from networks import LaterUNet, ResidualBlock, UNet
from safetensors.torch import save_file
from torch import Tensor, nn

SEED = 7
stored: dict[str, Tensor] = {}


def store(prefix: str, tensors: dict[str, Tensor]) -> None:
    for key, tensor in tensors.items():
        stored[f"{prefix}/{key}"] = (tensor.float() if tensor.is_floating_point() else tensor).detach().clone()


def prepared(name: str, module: nn.Module, *shape: int) -> tuple[nn.Module, Tensor]:
    """Stores random weights and an input in float, and gives them in double."""
    for key, tensor in module.state_dict().items():
        if tensor.dim() == 1:
            tensor.uniform_(0.5 if key.endswith("running_var") else -1, 1.5)
    x = torch.randn(shape)
    store(f"{name}/state", module.state_dict())
    store(name, {"x": x})
    return copy.deepcopy(module).double(), x.double()


def layer(name: str, module: nn.Module, *shape: int) -> None:
    module, x = prepared(name, module, *shape)
    store(name, {"y": module.eval()(x)})


def masks(site: int, draws: list[int], rate: float, *shape: int) -> Tensor:
    units = torch.Size(shape).numel()
    return torch.stack([torch.from_numpy(mask(SEED, site, draw, rate, units)).view(shape) for draw in draws]).double()


def unet(name: str, module: nn.Module, *shape: int) -> None:
    """Three passes, pass by pass."""
    net, x = prepared(name, module, *shape)
    ones = [1] * (len(shape) - 2)
    passes = [net(x, *(masks(i, [t], 0.5, size, *ones) for i, size in enumerate(net.mask_sizes))) for t in range(3)]
    store(name, {"y": torch.stack(passes, dim=1).flatten(0, 1)})


def training() -> None:
    """Three steps of AdamW on one batch, with batch statistics and new masks for every example."""
    block, x = prepared("training", ResidualBlock(3, 4, kernel=5, stride=2), 4, 3, 13)
    target = torch.randn(4, 4, 7)
    optimiser = torch.optim.AdamW(block.parameters(), lr=0.01, weight_decay=0.1)
    losses = []
    for step in range(3):
        draws = list(range(4 * step, 4 * step + 4))
        optimiser.zero_grad()
        losses.append(nn.functional.mse_loss(block(x, *(masks(i, draws, 0.25, 4, 7) for i in (0, 1))), target.double()))
        losses[-1].backward()
        optimiser.step()
    store("training", {"target": target, "losses": torch.stack(losses)})
    store("training/trained", block.state_dict())


def cross_entropy() -> None:
    logits, labels = 4 * torch.randn(2, 3, 4, 5), torch.randint(3, (2, 1, 4, 5))
    many = nn.functional.cross_entropy(logits.double(), labels[:, 0])
    two = nn.functional.binary_cross_entropy_with_logits(logits[:, :1].double(), (labels == 0).double())
    store("cross entropy", {"logits": logits, "labels": labels.float(), "losses": torch.stack([many, two])})


def main() -> None:
    torch.manual_seed(0)
    layer("linear", nn.Linear(5, 3), 2, 5)
    layer("conv1d", nn.Conv1d(3, 4, 5, stride=3, padding=2), 2, 3, 17)
    layer("conv2d", nn.Conv2d(3, 4, 3, padding=1), 2, 3, 7, 9)
    layer("uneven conv2d", nn.Conv2d(2, 3, (2, 5), stride=(2, 1), padding=(0, 3), bias=False), 1, 2, 7, 6)
    layer("batch norm", nn.BatchNorm2d(3), 2, 3, 4, 5)
    layer("instance norm", nn.InstanceNorm1d(3), 2, 3, 11)
    layer("leaky relu", nn.LeakyReLU(0.2), 2, 9)
    layer("max pool", nn.MaxPool2d(2), 1, 2, 7, 9)
    layer("padded max pool", nn.MaxPool1d(3, 2, 1), 1, 2, 10)
    layer("average pool", nn.AvgPool2d(3, 2, 1), 1, 2, 7, 8)
    layer("linear upsampling", nn.Upsample(scale_factor=2, mode="bilinear"), 1, 2, 3, 5)
    layer("nearest upsampling", nn.Upsample(scale_factor=3), 1, 2, 5)
    layer("sequential", nn.Sequential(nn.Conv1d(2, 3, 3), nn.ReLU(), nn.Flatten(), nn.Linear(12, 2)), 2, 2, 6)
    unet("unet", UNet(channels=4, depth=2), 2, 1, 19, 26)
    training()
    layer("conv3d", nn.Conv3d(2, 3, 3, padding=1), 1, 2, 4, 5, 6)
    layer("transposed conv1d", nn.ConvTranspose1d(3, 2, 3, stride=2, padding=1, output_padding=1), 2, 3, 7)
    layer("transposed conv2d", nn.ConvTranspose2d(3, 5, 2, stride=2), 2, 3, 5, 7)
    layer("transposed conv3d", nn.ConvTranspose3d(2, 3, 2, stride=2), 1, 2, 2, 3, 5)
    layer("max pool 3d", nn.MaxPool3d(2), 1, 2, 5, 4, 7)
    layer("trilinear upsampling", nn.Upsample(scale_factor=2, mode="trilinear"), 1, 2, 3, 2, 4)
    layer("global average pool", nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten()), 2, 3, 4, 5)
    layer("sigmoid", nn.Sigmoid(), 2, 9)
    layer("tanh", nn.Tanh(), 2, 9)
    layer("softmax", nn.Softmax(dim=1), 2, 4, 3, 5)
    unet("later unet", LaterUNet(channels=3, depth=2, inputs=2, outputs=3), 2, 2, 19, 26)
    unet("unet 3d", UNet(channels=2, depth=2, rank=3), 1, 1, 9, 10, 13)
    cross_entropy()
    save_file(stored, Path(__file__).with_suffix(".safetensors"))


if __name__ == "__main__":
    main()
