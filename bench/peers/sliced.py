"""What an expert can do in PyTorch: cut the dropped channels out of the U-Net's weights by hand."""

import torch
from networks import UNet
from torch import Tensor, nn


class SlicedUNet(nn.Module):
    """The whole batch takes one set of masks. Activations hold only the kept channels."""

    def __init__(self, net: UNet) -> None:
        super().__init__()
        self.net = net

    def forward(self, x: Tensor, *masks: Tensor) -> Tensor:
        remaining = (mask[0].flatten() for mask in masks)

        def columns(conv: nn.Conv2d, rows: Tensor | slice, gains: Tensor) -> Tensor:
            return conv.weight[rows][:, gains > 0] * gains[gains > 0].view(-1, 1, 1)

        def block(layers: nn.Sequential, x: Tensor, gains: Tensor) -> tuple[Tensor, Tensor]:
            for conv in (layers[0], layers[4]):
                kept = next(remaining)
                x = nn.functional.conv2d(x, columns(conv, kept > 0, gains), padding=1)
                x, gains = nn.functional.instance_norm(x).relu_(), kept
            return x, gains

        gains, skips = torch.ones(1), []
        for down in self.net.down_sample_layers:
            x, gains = block(down.layers, x, gains)
            skips.append((x, gains))
            x = nn.functional.max_pool2d(x, 2)
        x, gains = block(self.net.conv.layers, x, gains)
        for up, (skip, skip_gains) in zip(self.net.up_sample_layers, reversed(skips), strict=True):
            x = nn.functional.interpolate(x, size=skip.shape[2:], mode="bilinear")
            x, gains = block(up.layers, torch.cat([x, skip], dim=1), torch.cat([gains, skip_gains]))
        first, rest = self.net.conv2[0], self.net.conv2[1:]
        return rest(nn.functional.conv2d(x, columns(first, slice(None), gains), first.bias))
