"""Published networks, built by their own packages, with the kind and rate of dropout that each is usually given."""

import copy
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from engines import Work
from safetensors.torch import load_file
from torch import Tensor, nn

if not hasattr(torch.jit, "interface"):  # MONAI 1.6 imports this, which PyTorch has since removed.
    torch.jit.interface = lambda cls: cls

import segmentation_models_pytorch as smp
import torchvision
import unet
from dynamic_network_architectures.architectures.unet import PlainConvUNet
from monai.networks import nets

PASSES = 20


@dataclass
class Published:
    name: str
    shape: tuple[int, ...]  # The shape of one example.
    make: Callable[[], nn.Module]
    trained: bool = False

    def build(self) -> tuple[nn.Module, Tensor]:
        """The network in eval mode, and an input. Untrained norms get weights and statistics that are not trivial."""
        torch.manual_seed(0)
        net = self.make().eval()
        if not self.trained:
            with torch.no_grad():
                for tensor in net.parameters():
                    if tensor.dim() == 1 or not tensor.any():
                        tensor.add_(torch.randn_like(tensor), alpha=0.1)
                norms = [layer for layer in net.modules() if getattr(layer, "track_running_stats", False)]
                for norm in norms:
                    norm.train().momentum = None
                if norms:
                    net(torch.randn(2, *self.shape))
        return net.eval(), torch.randn(1, *self.shape)


def resseg() -> nn.Module:
    """Pérez-García's network for resection cavities, with its trained weights if MCDROP_DATA has them."""
    options: dict[str, Any] = {
        "normalization": "batch",
        "padding": True,
        "padding_mode": "replicate",
        "initial_dilation": 1,
    }
    options |= {"activation": "PReLU", "upsampling_type": "linear", "monte_carlo_dropout": 0.5}
    net = unet.UNet(dimensions=3, num_encoding_blocks=3, out_channels_first_layer=8, **options)
    weights = Path(os.environ.get("MCDROP_DATA", "")) / "models/resseg.safetensors"
    if weights.exists():
        net.load_state_dict(load_file(weights))
    return net


def nnunet() -> nn.Module:
    norm = {"norm_op": nn.InstanceNorm3d, "norm_op_kwargs": {"affine": True}}
    dropout = {"dropout_op": nn.Dropout3d, "dropout_op_kwargs": {"p": 0.2}}
    return PlainConvUNet(
        1,
        4,
        [32, 64, 128, 256],
        nn.Conv3d,
        3,
        [1, 2, 2, 2],
        2,
        2,
        2,
        True,
        **norm,
        **dropout,
        nonlin=nn.LeakyReLU,
        nonlin_kwargs={},
    )


CUBE = (1, 64, 64, 64)

# Nearly all of each of these comes after its first dropout, and so runs in every pass.
DROPOUT_THROUGHOUT = [
    Published(
        "UNet 3-D",
        (1, 96, 96, 96),
        lambda: nets.UNet(3, 1, 2, [16, 32, 64, 128, 256], [2] * 4, num_res_units=2, norm="batch", dropout=0.2),
    ),
    Published("BasicUNet 3-D", CUBE, lambda: nets.BasicUNet(3, features=[16, 16, 32, 64, 128, 16], dropout=0.2)),
    Published("BasicUNet 2-D", (1, 320, 320), lambda: nets.BasicUNet(2, dropout=0.2)),
    Published(
        "DynUNet 3-D", CUBE, lambda: nets.DynUNet(3, 1, 2, [3] * 4, [1, 2, 2, 2], [2] * 3, dropout=0.2, res_block=True)
    ),
    Published("nnU-Net 3-D", CUBE, nnunet),
    Published(
        "SegResNet 3-D",
        (4, 64, 64, 64),
        lambda: nets.SegResNet(init_filters=16, in_channels=4, out_channels=3, dropout_prob=0.2),
    ),
    Published(
        "AttentionUnet 2-D",
        (1, 256, 256),
        lambda: nets.AttentionUnet(2, 1, 2, [32, 64, 128, 256], [2] * 3, dropout=0.2),
    ),
    Published("DenseNet121 2-D", (3, 224, 224), lambda: nets.DenseNet121(2, 3, 2, dropout_prob=0.2)),
]

# Most of each of these comes before its dropout, and so runs once for all passes.
DROPOUT_LATE = [
    Published("resseg", CUBE, resseg, trained=True),
    Published("HighResNet 3-D", (1, 48, 48, 48), lambda: nets.HighResNet(out_channels=2, dropout_prob=0.5)),
    Published("DeepLabV3+", (3, 256, 256), lambda: smp.DeepLabV3Plus("resnet18", encoder_weights=None)),
    Published("FPN", (3, 256, 256), lambda: smp.FPN("resnet18", encoder_weights=None)),
    Published("EfficientNet-B0", (3, 224, 224), torchvision.models.efficientnet_b0),
]


class WithMasks(nn.Module):
    """A network that takes its dropout masks as inputs, since stock engines turn dropout itself off."""

    def __init__(self, net: nn.Module, x: Tensor) -> None:
        super().__init__()
        self.net = copy.deepcopy(net)
        self.masks: Iterator[Tensor] | None = None
        self.shapes: list[tuple[int, ...]] = []
        for layer in self.net.modules():
            if isinstance(layer, nn.modules.dropout._DropoutNd) and layer.p > 0:
                self.rate = layer.p
                layer.register_forward_hook(self.drop)
        with torch.no_grad():
            self.net(x)

    def drop(self, layer: nn.Module, _: object, x: Tensor) -> Tensor:
        if self.masks is not None:
            return x * next(self.masks)
        self.shapes.append(tuple(x.shape[1:]) if type(layer) is nn.Dropout else (x.shape[1],) + (1,) * (x.dim() - 2))
        return x

    def forward(self, x: Tensor, *masks: Tensor) -> Tensor:
        self.masks = iter(masks)
        output = self.net(x)
        self.masks = None
        return output


def work_of(net: nn.Module, x: Tensor) -> Work:
    masked = WithMasks(net, x)
    return Work(masked, x, masked.shapes, masked.rate, PASSES)
