"""mcdrop's networks in PyTorch, for the peer benchmark and for the stored test outputs.

Dropout masks are arguments, so that every engine can be given the same work.
"""

from collections.abc import Iterator

import torch
from torch import Tensor, nn


class Masked(nn.Module):
    """Marks where a dropout layer is. Its mask comes as an argument."""


def run(layers: nn.Sequential, x: Tensor, masks: Iterator[Tensor]) -> Tensor:
    for layer in layers:
        x = x * next(masks) if isinstance(layer, Masked) else layer(x)
    return x


CONVOLUTIONS = {
    2: (nn.Conv2d, nn.ConvTranspose2d, nn.InstanceNorm2d),
    3: (nn.Conv3d, nn.ConvTranspose3d, nn.InstanceNorm3d),
}


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, rank: int, later: bool = False) -> None:
        super().__init__()
        conv, _, norm = CONVOLUTIONS[rank]
        self.layers = nn.Sequential()
        for width in (inputs, outputs):
            activation = nn.LeakyReLU(0.2, inplace=True) if later else nn.ReLU(inplace=True)
            self.layers.extend(nn.Sequential(conv(width, outputs, 3, padding=1, bias=not later), norm(outputs)))
            self.layers.extend(nn.Sequential(activation, Masked()))


class UNet(nn.Module):
    def __init__(self, channels: int = 32, depth: int = 4, rank: int = 2) -> None:
        super().__init__()

        def width(level: int) -> int:
            return channels << min(max(level, 0), depth - 1)

        down = [(width(level - 1) if level else 1, width(level)) for level in range(depth)]
        up = [(2 * width(level), width(level - 1)) for level in reversed(range(depth))]
        bottom = (width(depth), width(depth))
        self.down_sample_layers = nn.ModuleList(Block(*widths, rank) for widths in down)
        self.conv = Block(*bottom, rank)
        self.up_sample_layers = nn.ModuleList(Block(*widths, rank) for widths in up)
        head = [(channels, channels // 2), (channels // 2, 1), (1, 1)]
        self.conv2 = nn.Sequential(*(CONVOLUTIONS[rank][0](inputs, outputs, 1) for inputs, outputs in head))
        self.mask_sizes = [outputs for _, outputs in (*down, bottom, *up) for _ in range(2)]
        self.pool = nn.MaxPool2d(2) if rank == 2 else nn.MaxPool3d(2)
        self.interpolation = "bilinear" if rank == 2 else "trilinear"

    def forward(self, x: Tensor, *masks: Tensor) -> Tensor:
        remaining = iter(masks)
        skips = []
        for block in self.down_sample_layers:
            skips.append(run(block.layers, x, remaining))
            x = self.pool(skips[-1])
        x = run(self.conv.layers, x, remaining)
        for block, skip in zip(self.up_sample_layers, reversed(skips), strict=True):
            x = nn.functional.interpolate(x, size=skip.shape[2:], mode=self.interpolation)
            x = run(block.layers, torch.cat([x, skip], dim=1), remaining)
        return self.conv2(x)


class LaterUNet(nn.Module):
    """fastMRI's later `Unet`, under its keys."""

    def __init__(self, channels: int = 32, depth: int = 4, inputs: int = 1, outputs: int = 1) -> None:
        super().__init__()
        widths = [channels << level for level in range(depth)]

        def grower(width: int) -> nn.ModuleDict:
            doubling = nn.ConvTranspose2d(2 * width, width, 2, stride=2, bias=False)
            layers = nn.Sequential(doubling, nn.InstanceNorm2d(width), nn.LeakyReLU(0.2, inplace=True))
            return nn.ModuleDict({"layers": layers})

        self.down_sample_layers = nn.ModuleList(
            Block(a, b, 2, True) for a, b in zip([inputs, *widths], widths, strict=False)
        )
        self.conv = Block(widths[-1], 2 * widths[-1], 2, True)
        self.up_transpose_conv = nn.ModuleList(grower(width) for width in reversed(widths))
        self.up_blocks = [Block(2 * width, width, 2, True) for width in reversed(widths)]
        self.up_conv = nn.ModuleList(
            [*self.up_blocks[:-1], nn.Sequential(self.up_blocks[-1], nn.Conv2d(channels, outputs, 1))]
        )
        self.mask_sizes = [width for width in (*widths, 2 * widths[-1], *reversed(widths)) for _ in range(2)]

    def forward(self, x: Tensor, *masks: Tensor) -> Tensor:
        remaining = iter(masks)
        skips = []
        for block in self.down_sample_layers:
            skips.append(run(block.layers, x, remaining))
            x = nn.functional.avg_pool2d(skips[-1], 2)
        x = run(self.conv.layers, x, remaining)
        for grower, block, skip in zip(self.up_transpose_conv, self.up_blocks, reversed(skips), strict=True):
            x = grower.layers(x)
            if x.shape != skip.shape:
                x = nn.functional.pad(x, [0, skip.shape[3] - x.shape[3], 0, skip.shape[2] - x.shape[2]], "reflect")
            x = run(block.layers, torch.cat([x, skip], dim=1), remaining)
        return self.up_conv[-1][1](x)


class ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv1d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
        self.bn1 = nn.BatchNorm1d(outputs)
        self.conv2 = nn.Conv1d(outputs, outputs, kernel, 1, kernel // 2, bias=False)
        self.bn2 = nn.BatchNorm1d(outputs)
        self.downsample = nn.Sequential()
        if inputs != outputs or stride != 1:
            self.downsample = nn.Sequential(nn.Conv1d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm1d(outputs))

    def forward(self, x: Tensor, inner_mask: Tensor, outer_mask: Tensor) -> Tensor:
        hidden = self.bn1(self.conv1(x)).relu() * inner_mask
        return (self.downsample(x) + self.bn2(self.conv2(hidden))).relu() * outer_mask


class ResNet(nn.Module):
    """The network that bench/networks.cpp times."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv1d(2, 32, 15, 4, 7, bias=False), nn.BatchNorm1d(32), nn.ReLU(), Masked())
        stages = [(32, 32, 1), (32, 48, 2), (48, 64, 2)]
        self.blocks = nn.ModuleList(ResidualBlock(inputs, outputs, 7, stride) for inputs, outputs, stride in stages)
        hidden = nn.Linear(64 * 32, 64, bias=False)
        self.head = nn.Sequential(hidden, nn.BatchNorm1d(64), nn.ReLU(), Masked(), nn.Linear(64, 1024))
        self.mask_shapes = [(32, 128)] * 3 + [(48, 64)] * 2 + [(64, 32)] * 2 + [(64,)]

    def forward(self, x: Tensor, *masks: Tensor) -> Tensor:
        remaining = iter(masks)
        x = run(self.stem, x, remaining)
        for block in self.blocks:
            x = block(x, next(remaining), next(remaining))
        return run(self.head, x.flatten(1), remaining)
