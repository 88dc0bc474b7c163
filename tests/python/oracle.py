"""PyTorch as the oracle: its output with dropout off, and under mcdrop's independent masks."""

import copy
import math
from collections.abc import Mapping

import numpy as np
import torch
from masks import mask
from torch import nn
from torch.overrides import BaseTorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

SELU_DEPTH = 1.7580993408473766


class Function(nn.Module):
    """A module of a function, which gets the input and then the given modules and tensors."""

    def __init__(self, function, *parts):
        super().__init__()
        self.function = function
        self.parts = nn.ModuleList(part for part in parts if isinstance(part, nn.Module))
        self.tensors = nn.ParameterList(part for part in parts if isinstance(part, torch.Tensor))

    def forward(self, x):
        return self.function(x, *self.parts, *self.tensors)


class Masked(TorchDispatchMode):
    """Multiplies by the masks of one pass wherever PyTorch would drop out."""

    def __init__(self, seed, draw):
        super().__init__()
        self.seed, self.draw, self.site = seed, draw, 0

    @classmethod
    def _should_skip_dynamo(cls):
        return False

    def factors(self, x, rate, whole_channels=False):
        shape = x.shape[:2] + (1,) * (x.dim() - 2) if whole_channels else x.shape
        self.site += 1
        return torch.from_numpy(mask(self.seed, self.site - 1, self.draw, rate, math.prod(shape))).view(shape)

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        name = op._schema.name.removeprefix("aten::")
        if name.removesuffix("_").endswith("dropout"):
            x, rate = args[0], args[1] if args[2] else 0
            factors = self.factors(x, rate, name.startswith("feature"))
            y = x * factors
            if "alpha" in name:
                y = (torch.where(factors > 0, x, -SELU_DEPTH) + SELU_DEPTH * rate) / math.sqrt(
                    (1 - rate) * (1 + SELU_DEPTH**2 * rate)
                )
            return x.copy_(y) if name.endswith("_") else y
        if name == "scaled_dot_product_attention" and len(args) > 4 and args[4] > 0:
            query, key, value, bias, rate, *rest = args
            identity = torch.eye(key.shape[-2]).expand(*key.shape[:-1], -1)
            weights = op(query, key, identity, bias, 0.0, *rest, **kwargs)
            return weights * self.factors(weights, rate) @ value
        return op(*args, **(kwargs or {}))


def first(outputs):
    return (
        outputs
        if isinstance(outputs, torch.Tensor)
        else first(next(iter(getattr(outputs, "values", lambda: outputs)())))
    )


def called(module, x, output=None, rows=slice(None)):
    """The module's output for these rows of a tensor, a tuple of arguments or a mapping of keywords."""
    if isinstance(x, Mapping):
        outputs = module(**{name: each[rows].clone() for name, each in x.items()})
    else:
        outputs = module(*(each[rows].clone() for each in (x if isinstance(x, tuple) else (x,))))
    return first(outputs if output is None else outputs[output]).resolve_conj().numpy()


def evaluated(module, x, output=None):
    with torch.no_grad():
        return called(copy.deepcopy(module).eval(), x, output)


def sampled(module, x, seed, passes, training=(), output=None):
    """(examples, passes, ...), with dropout layers, attention and the types in `training` in training mode."""
    module = copy.deepcopy(module).eval()
    for part in module.modules():
        part.training = isinstance(part, (nn.modules.dropout._DropoutNd, nn.MultiheadAttention, *training))

    def one(n, draw):
        with torch.inference_mode(), BaseTorchFunctionMode(), Masked(seed, draw):
            return called(module, x, output, slice(n, n + 1))[0]

    return np.array([[one(n, draw) for draw in range(passes)] for n in range(len(first(x)))])


def distance(actual, expected):
    """The largest difference, as a share of the largest expected value."""
    assert actual.shape == expected.shape
    return np.abs(actual - expected).max() / np.abs(expected).max()


def stirred(module, shape):
    """The module in eval mode, with weights and running statistics that are not their neutral first values."""
    with torch.no_grad():
        for parameter in module.parameters():
            if parameter.dim() == 1 or not parameter.any():
                parameter += 0.1 * torch.randn_like(parameter)
        module.eval()
        norms = [part for part in module.modules() if getattr(part, "running_mean", None) is not None]
        for norm in norms:
            norm.train().momentum = 1.0
        if norms:
            module(torch.randn(4, *shape[1:]))
    return module.eval()


def check_passes(net, module, x, training=(), output=None):
    assert distance(net.evaluate(x, output=output), evaluated(module, x, output)) < 1e-4
    passes = net.sample(x, output=output, passes=2, seed=5, masks="independent", precision="fp32")
    assert distance(passes, sampled(module, x, 5, 2, training, output)) < 1e-4
    assert not np.allclose(passes[:, 0], passes[:, 1])
