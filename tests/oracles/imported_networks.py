"""Writes the network files in tests/import/version-1, with PyTorch's outputs for them in cases.safetensors.

    PYTHONPATH=bench/peers:tests/python python tests/oracles/imported_networks.py FOLDER

Those files also show that format version 1 still opens, so they are never replaced. A new version gets a new folder.
"""

import sys
from pathlib import Path

import torch
from oracle import Function, evaluated, sampled, stirred
from safetensors.torch import save_file
from test_operators import ANY_SIZE
from torch import nn

import mcdrop


def segmenter() -> nn.Module:
    def forward(x: torch.Tensor, down: nn.Module, middle: nn.Module, head: nn.Module) -> torch.Tensor:
        skip = down(x)
        coarse = nn.functional.interpolate(middle(skip), skip.shape[2:], mode="trilinear")
        return head(torch.cat([skip, coarse], 1))

    down = nn.Sequential(nn.Conv3d(1, 4, 3, padding=1), nn.BatchNorm3d(4), nn.Dropout(0.2), nn.PReLU())
    middle = nn.Sequential(nn.Conv3d(4, 6, 3, 2), nn.Dropout3d(0.4), nn.InstanceNorm3d(6, affine=True), nn.ReLU(True))
    return Function(forward, down, middle, nn.Conv3d(10, 2, 1))


def transformer() -> nn.Module:
    return nn.TransformerEncoderLayer(8, 2, 12, dropout=0.25, activation="gelu", batch_first=True)


def operators() -> nn.Module:
    """A few outputs of each case in the tests of the operators, side by side."""

    def forward(x: torch.Tensor, dropout: nn.Module, *cases: nn.Module) -> torch.Tensor:
        return dropout(torch.cat([case(x.clone()).flatten(1)[:, -200::7].tanh() for case in cases], 1))

    return Function(forward, nn.Dropout(), *ANY_SIZE.values())


if __name__ == "__main__":
    folder, cases = Path(sys.argv[1]), {}
    shapes = {
        segmenter: ((1, 1, 8, 8, 8), (2, 1, 5, 7, 9)),
        transformer: ((1, 4, 8), (3, 6, 8)),
        operators: ((1, 4, 8, 10), (2, 4, 11, 13)),
    }
    for make, (recorded, other) in shapes.items():
        torch.manual_seed(0)
        name, module, x = make.__name__, stirred(make(), recorded), torch.randn(other)
        mcdrop.from_torch(module, torch.randn(recorded)).save(folder / f"{name}.safetensors")
        cases[f"{name}.input"] = x
        cases[f"{name}.evaluated"] = torch.tensor(evaluated(module, x)).contiguous()
        cases[f"{name}.sampled"] = torch.tensor(sampled(module, x, seed=5, passes=2)).flatten(0, 1)
    save_file(cases, folder / "cases.safetensors")
