"""Writes network files for a folder of tests/import, with PyTorch's outputs for them in cases.safetensors.

    PYTHONPATH=bench/peers:tests/python python tests/oracles/imported_networks.py FOLDER

Those files also show that their format still opens, so they are never replaced. A new version gets a new folder.
"""

import sys
from pathlib import Path

import torch
from oracle import Function, evaluated, sampled, stirred
from safetensors.torch import save_file
from test_inputs import Text, sentences
from test_operators import ANY_SIZE
from torch import nn

import mcdrop


def operators() -> nn.Module:
    """A few outputs of each case in the tests of the operators, side by side."""

    def forward(x: torch.Tensor, dropout: nn.Module, *cases: nn.Module) -> torch.Tensor:
        return dropout(torch.cat([case(x.clone()).flatten(1)[:, -200::7].float().tanh() for case in cases], 1))

    return Function(forward, nn.Dropout(), *ANY_SIZE.values())


if __name__ == "__main__":
    torch.manual_seed(0)
    folder, cases, image = Path(sys.argv[1]), {}, (1, 4, 8, 10)
    networks = {
        "text": (Text(), sentences(5), sentences(7, 2)),
        "operators": (stirred(operators(), image), {"x": torch.randn(image)}, {"x": torch.randn(2, 4, 11, 13)}),
    }
    for name, (module, example, x) in networks.items():
        net = mcdrop.from_torch(module, example)
        net.save(folder / f"{name}.safetensors")
        cases |= {f"{name}.input.{key}": tensor.float() for key, tensor in x.items()}
        for output in net.outputs:
            key = output if len(net.outputs) > 1 else None
            cases[f"{name}.evaluated.{output}"] = torch.tensor(evaluated(module, x, key)).contiguous()
            cases[f"{name}.sampled.{output}"] = torch.tensor(sampled(module, x, 5, 2, output=key)).flatten(0, 1)
    save_file(cases, folder / "cases.safetensors")
