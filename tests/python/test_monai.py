"""Small forms of MONAI's networks, and its sliding windows."""

import numpy as np
import pytest
import torch
from monai.inferers import sliding_window_inference
from monai.networks import nets
from oracle import check_passes, distance, sampled, stirred
from peak_memory import peak_growth

import mcdrop

# A maker, the spatial size of the example, and another size or None.
NETWORKS = {
    "UNet": (
        lambda: nets.UNet(3, 1, 2, (4, 8, 16), (2, 2), num_res_units=2, norm="batch", dropout=0.2),
        (8, 8, 8),
        (12, 8, 16),
    ),
    "BasicUNet": (lambda: nets.BasicUNet(2, 1, 2, (4, 4, 8, 8, 8, 4), dropout=0.2), (64, 64), (48, 80)),
    "DynUNet": (
        lambda: nets.DynUNet(2, 1, 2, [3] * 4, [1, 2, 2, 2], [2] * 3, [4, 8, 8, 8], 0.2, deep_supervision=True),
        (32, 32),
        (24, 40),
    ),
    "SegResNet": (lambda: nets.SegResNet(3, 8, 1, 3, dropout_prob=0.2), (16, 16, 16), (8, 16, 24)),
    "AttentionUnet": (lambda: nets.AttentionUnet(2, 1, 2, (4, 8, 16), (2, 2), dropout=0.2), (16, 16), (12, 20)),
    "DenseNet": (lambda: nets.DenseNet(2, 1, 3, 8, 4, (2, 2), dropout_prob=0.2), (32, 32), (45, 37)),
    "VNet": (lambda: nets.VNet(2, 1, 2, dropout_dim=2), (32, 32), (16, 48)),
    "UNETR": (lambda: nets.UNETR(1, 2, 32, 4, 16, 16, 2, dropout_rate=0.2, spatial_dims=2), (32, 32), None),
}


@pytest.mark.parametrize("name", NETWORKS)
def test_agrees_after_save_and_load(name, tmp_path):
    make, size, other = NETWORKS[name]
    module = stirred(make(), (1, 1, *size))
    mcdrop.from_torch(module, torch.randn(1, 1, *size)).save(tmp_path / "net.safetensors")
    net = mcdrop.load(tmp_path / "net.safetensors")
    check_passes(net, module, torch.randn(2, 1, *size))
    if other:
        check_passes(net, module, torch.randn(1, 1, *other))
    else:
        with pytest.raises(mcdrop.ShapeError, match="in module"):
            net.evaluate(torch.randn(1, 1, 48, 48))


@pytest.mark.parametrize("size, overlap", [((21, 13, 30), 0.25), ((5, 8, 19), 0.5), ((8, 12, 8), 0)])
def test_windows_agree_with_monai(size, overlap):
    module, window = stirred(NETWORKS["UNet"][0](), (1, 1, 8, 8, 8)), (8, 12, 8)
    net, x = mcdrop.from_torch(module, torch.randn(1, 1, 8, 8, 8)), torch.randn(2, 1, *size)

    def blended(predictor):
        with torch.no_grad():
            return sliding_window_inference(x, window, 1, predictor, overlap, mode="gaussian").numpy()

    assert distance(net.evaluate(x, window=window, overlap=overlap), blended(module)) < 1e-5
    passes = net.sample(x, window=window, overlap=overlap, passes=1, seed=3, masks="independent", precision="fp32")
    assert (
        distance(passes[:, 0], blended(lambda part: torch.from_numpy(np.array(sampled(module, part, 3, 1)[:, 0]))))
        < 1e-5
    )


def test_many_windows_take_little_memory_beside_their_results():
    """The results are four arrays of 100 classes. The 125 windows' own arrays must reuse their memory."""
    setup = """module = torch.nn.Sequential(torch.nn.Conv3d(1, 4, 1), torch.nn.Dropout(), torch.nn.Conv3d(4, 100, 1))
net = mcdrop.from_torch(module, torch.randn(1, 1, 16, 16, 16))"""
    call = "net.classify(torch.randn(1, 1, 64, 64, 64), passes=16, window=(16, 16, 16), overlap=0.25, threads=2)"
    assert peak_growth(setup, call) < 5.5 * 100 * 64**3 * 4
