"""Every operator of the table against PyTorch, on the example, on a batch, and at another size."""

import itertools

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from oracle import Function, distance, evaluated, stirred
from torch import nn

import mcdrop

torch.manual_seed(0)
INF = float("inf")


def written(x):
    y = torch.zeros_like(x)
    y[:, :2] = x[:, 2:]
    y[:, 3] += x[:, 0]
    y[..., ::2] *= 3
    y[:, :, 0] = 1.5
    y[x > 1] = -2
    return y


def written_at_indices(x):
    y = x.clone()
    y[:, [3, 0], [1, 2]] = x[:, :2, 0].sin()
    y[x[:, :, 0, 0] > 0] = 4
    return y.index_add(1, torch.tensor([1, 1, 2]), x[:, :3]).index_fill(3, torch.tensor([-1]), 2)


def written_through_views(x):
    y = x * 1
    row, (left, right) = y[:, 1], y.chunk(2, 1)
    y.flatten(2).transpose(1, 2).relu_()
    right.permute(0, 2, 3, 1).add_(1)
    y.unbind(1)[0].zero_()
    return y + row[:, None] + torch.cat([right, left], 1)


def reshaped_in_place(x):
    y = x * 2
    return y.unsqueeze_(1).transpose_(2, 3).mul_(3).squeeze_(1)


def cropped_by_tensors(x):
    half = ((torch.tensor(x.shape)[2:] - torch.tensor(F.avg_pool2d(x, 2).shape)[2:]) / 2).int()
    return F.pad(x, (-torch.stack((half, half)).t().flatten()).tolist())


def unpooled(x, **options):
    peaks, places = F.max_pool2d(x, (2, 3), return_indices=True, **options)
    return F.max_unpool2d(peaks.cos(), places, (2, 3), output_size=x.shape)


class Recurrent(nn.Module):
    def __init__(self, layer, last_state=False):
        super().__init__()
        self.layer, self.last_state = layer, last_state

    def forward(self, x):
        axis = 0 if self.layer.batch_first else 1
        steps, state = self.layer(x[..., 0].mT.movedim(0, axis))
        if self.last_state:
            return (torch.cat(state) if isinstance(state, tuple) else state).movedim(1, 0)
        return steps.movedim(axis, 0)


def attended(x, **options):
    return F.scaled_dot_product_attention(x, x.sin(), x.cos(), **options)


# Each takes (batch, 4, height, width).
FUNCTIONS = {
    "arithmetic": lambda x: (
        (1 - x) * 2 / (x * x + 1) - x.add(x.cos(), alpha=2).sub(0.5) + torch.addcmul(x, x, -x, value=2)
    ),
    "powers": lambda x: (
        x**2 + x**3 + 2**x + x.abs() ** 0.5 + x.abs() ** x.sigmoid() + x.square() + x ** torch.tensor(3.0)
    ),
    "roots": lambda x: (x * x + 1).rsqrt() + 1 / x.exp() + x.abs().sqrt() + x.abs().log1p() + x.exp().log() + x.erf(),
    "bounds": lambda x: (
        x.clamp(-1, 1) + x.clamp(min=x.sin()) + x.clamp_max(0.2) + torch.max(x, -x) + torch.minimum(x, x * x)
    ),
    "truths": lambda x: (
        ((x > 0) & (x <= 1) | ~(x >= -1)).float() + (x < x.sin()) * x.sign() + x.relu().bool() + (x.relu() == 0)
    ),
    "choices": lambda x: (
        torch.where(x > 0, x, 2 * x) + torch.where(x != x.relu(), 1.0, x) + x.masked_fill(x > 1, -INF).exp()
    ),
    "broadcasting": lambda x: x * x[:, :1] + x[..., :1] - torch.arange(4.0).view(4, 1, 1),
    "decomposed": lambda x: torch.lerp(x, x.sin(), 0.3) + F.tanhshrink(x) + F.softsign(x) + F.hardshrink(x),
    "sums": lambda x: (
        x.sum((1, 3)) + x.mean(-1).mean(1) + x.amax((3, 1)) + x.min(3)[0].max(1).values + x.logsumexp((1, 3))
    ),
    "moments": lambda x: (x - x.mean((2, 3), keepdim=True)) / x.std((2, 3), keepdim=True) + x.var(1, False, True),
    "norms": lambda x: F.normalize(x) + F.normalize(x, 1, 2) + x.norm(INF, 3, True) + F.rms_norm(x, x.shape[2:]),
    "spread and mean": lambda x: sum(torch.var_mean(x, (2, 3))) + sum(torch.std_mean(x, (2, 3), correction=0)),
    "softmax": lambda x: x.softmax(1) + x.log_softmax(-1) + F.softmin(x, 2),
    "layer norm": lambda x: F.layer_norm(x, x.shape[1:]),
    "views": lambda x: (
        x.view(x.size(0), -1).unflatten(1, (2, -1)).reshape(x.shape).flatten(2).view_as(x).unsqueeze(1).squeeze(1)
    ),
    "moves": lambda x: x.permute(0, 2, 3, 1).contiguous().movedim(-1, 1).transpose(2, 3).mT.swapdims(1, 2),
    "batch moved": lambda x: x.flatten(2).permute(2, 0, 1).softmax(0).permute(1, 2, 0),
    "batch folded": lambda x: x.flatten(0, 1).softmax(1).reshape(-1, 4, x.shape[2] * x.shape[3]),
    "repeats": lambda x: (
        x.repeat(1, 2, 1, 3) + x.tile(3).repeat_interleave(2, 1) + x[:, :1, :, :1].expand(-1, 8, -1, 3 * x.size(3))
    ),
    "pixels": lambda x: F.pixel_unshuffle(F.pixel_shuffle(x, 2).flip(2), 2),
    "slices": lambda x: x[:, 1:3, 1:-1:2, :10][..., None, -3:] + x[:, -1, 2, 3, None, None, None, None],
    "parts": lambda x: torch.cat([*x.split([1, 3], 1)[::-1], *x.split(3, 1), x.narrow(1, 1, 2), F.glu(x, 1)], 1),
    "joins": lambda x: torch.stack([torch.cat([x, -x, x], 2), torch.cat([torch.empty(0), x.sin(), x, x], -2)], -1),
    "rolls": lambda x: x.roll((2, -1), (2, 3)) + x.flip((1, 3)),
    "indices": lambda x: x[:, [2, 0, -1]] + x.index_select(1, torch.tensor([1, 1, 3])),
    "writes": written,
    "writes through views": written_through_views,
    "reshapes in place": reshaped_in_place,
    "sizes": lambda x: x / x.shape[2] ** 0.5 + x.numel() // x.size(0) % 7 + max(x.size(2), 3) + round(x.size(3) / 3),
    "tensors of sizes": cropped_by_tensors,
    "made of sizes": lambda x: (
        x + torch.arange(x.size(3)) + x.new_ones(x.shape[0], 1, x.shape[2], 1) + torch.full(x.shape, 2.0)
    ),
    "products": lambda x: x @ x.mT + torch.baddbmm(x[:, 0, :, :1], x[:, 1], x[:, 2].mT, beta=2, alpha=0.5)[:, None],
    "vectors": lambda x: x.movedim(1, -1) @ torch.arange(4.0) + (x.movedim(1, -1) @ torch.eye(4).flip(0))[..., 0],
    "einsum": lambda x: (
        torch.einsum("bchw,bdhw->bdc", x, x.sin())
        + torch.einsum("...ij, ...kj, ...ik -> ...", x, x, x @ x.mT)[..., None] / 50
    ),
    "attention": lambda x: (
        attended(x) + attended(x, is_causal=True, scale=0.2) + attended(x, attn_mask=x[..., :1].mT > -2)
    ),
    "padding": lambda x: sum(F.pad(x, (1, 2, 3, 0), mode) for mode in ("constant", "reflect", "replicate", "circular")),
    "padding with a value": lambda x: F.max_pool2d(F.pad(x, (1, -2, 0, 1, 1, 0), value=-INF), 2).clamp(min=-9),
    "pooling lines": lambda x: F.max_pool1d(x.flatten(2), 3, 2) + F.avg_pool1d(x.flatten(2), 3, 2),
    "pooling without channels": lambda x: F.max_pool2d(x[:, 0], 2) + F.adaptive_avg_pool1d(x.flatten(1), 1)[..., None],
    "unpooling": lambda x: unpooled(x.clamp(max=0.5), ceil_mode=True) + unpooled(x),
    "nothing joined": lambda x: torch.cat([x, torch.empty(x.size(0), 0, *x.shape[2:])], 1),
    "resizing to a size": lambda x: F.interpolate(F.avg_pool2d(x, 3), x.shape[2:], mode="bilinear") + x,
    "resizing lines": lambda x: F.interpolate(x.flatten(2), scale_factor=0.7, mode="linear"),
    "computed indices": lambda x: x[..., torch.arange(x.size(3)) // 2],
    "integers": lambda x: (
        (n := (x * 9).long()) // 4 + n % -3 + n.fmod(3) + torch.div(n, 3, rounding_mode="trunc") + (n & 5 | n ^ 3) + ~n
    ),
    "integers that are cut off": lambda x: (
        (x * 9).long().masked_fill(x > 0, 2.7)
        + torch.full(x.shape, -1.9, dtype=torch.long)
        + x[..., :1] * torch.linspace(0, 7, 6, dtype=torch.long).square().sum()
    ),
    "narrow integers": lambda x: ((x.abs() * 60).to(torch.uint8) + 200).float() + (x * 30).to(torch.int8) * 5,
    "roundings": lambda x: (
        (x * 3).floor() + x.ceil() + x.round() + x.trunc() + x % 0.7 + x // 0.3 + x.expm1() + x.atan()
    ),
    "counts": lambda x: (x > 0).sum((1, 2)) + (x > 1).any(1).all(1) + (x < 9).flatten(1).float().mean(1, True).floor(),
    "running sums": lambda x: x.cumsum(2) + x.cumprod(1) + (x > 0).cumsum(-1) + x.diff(dim=2, prepend=x[:, :, :1]),
    "triangles": lambda x: x.tril(1) + x.triu(-2) * 2 + torch.eye(x.size(2), x.size(3)),
    "extremes' places": lambda x: (
        x.argmax(1) + x.min(1)[1] + x.argmin(3, True)[:, 0] + F.one_hot(x.argmax(1), 4)[..., 2]
    ),
    "sorting": lambda x: x.sort(2)[0] + x.argsort(3, True) + sum(x.topk(2, 1)).repeat(1, 2, 1, 1),
    "gathering": lambda x: x.gather(2, x.argsort(2)[:, :3, :2]),
    "indices from the data": lambda x: (
        x[torch.arange(x.size(0)), x[:, :, 0, 0].argmax(1) - 4] + torch.arange(5.0)[x.argmax(1)]
    ),
    "several indices": lambda x: torch.cat(
        [
            x[:, [[0], [3]], [1, -1]].flatten(1),
            x[:, :, [0, 2], [1, 1]].flatten(1),
            x.movedim(0, 2)[[1, 0], 2, :, [3, 4]].T,
        ],
        1,
    ),
    "scattering": lambda x: (
        x.scatter(1, x.argmax(1, True), 5.0) + x.scatter_add(2, x.argsort(2)[:, :, :3] // 2, x.cos())
    ),
    "writing at indices": written_at_indices,
    "bags": lambda x: sum(
        F.embedding_bag(x[:, 0].argmax(2) % 5, torch.arange(15.0).view(5, 3).sin(), mode=mode, padding_idx=2)
        for mode in ("sum", "mean", "max")
    ),
    "windows": lambda x: x.unfold(2, 3, 2).unfold(1, 2, 1),
    "patches": lambda x: F.fold(F.unfold(x, (2, 3), 2, 1, (2, 1)).sin(), x.shape[2:], (2, 3), 2, 1, (2, 1)),
    "shared heads": lambda x: F.scaled_dot_product_attention(x, x[:, :2], x[:, 2:], enable_gqa=True),
    "complex arithmetic": lambda x: torch.view_as_real(
        (z := torch.complex(x, x.cos())) * z.conj().flip(2) / (z + 3)
        - 2j * z.exp()
        + torch.polar(z.abs(), z.angle() / 2)
        + z**2
    ),
    "complex products": lambda x: (
        ((z := x + 1j * x.sin()) @ z.mT).imag + torch.einsum("bchw,bcvw->bchv", z, z.conj()).real
    ),
    "Fourier transforms": lambda x: (
        torch.fft.ifft2(torch.fft.fftshift(torch.fft.fft2(x, norm="ortho"), (2, 3)) * (x > 0)).abs()
        + torch.fft.irfft2(torch.fft.rfft2(x)[:, :, :3, :4], x.shape[2:], norm="forward") / 50
        + torch.fft.ifftshift(torch.fft.irfft(torch.fft.fftn(x, dim=(1, 2)), x.size(3)), 3)
    ),
    "resizing volumes": lambda x: F.interpolate(x[:, None], scale_factor=(1, 2, 1.5), mode="trilinear"),
}

LAYERS = [
    *(
        nn.ReLU(True),
        nn.LeakyReLU(0.3),
        nn.PReLU(4, -0.2),
        nn.PReLU(),
        nn.ELU(0.7),
        nn.CELU(0.5),
        nn.SELU(),
        nn.RReLU(),
    ),
    *(nn.GELU(), nn.GELU("tanh"), nn.SiLU(True), nn.Mish(), nn.Hardswish(), nn.Hardsigmoid(), nn.ReLU6(), nn.Tanh()),
    *(nn.Hardtanh(-0.5, 2), nn.Softplus(2), nn.LogSigmoid(), nn.Threshold(0.3, -1), nn.Softmax2d()),
    *(Recurrent(nn.LSTM(4, 5, 2, batch_first=True, bidirectional=True, proj_size=3)), Recurrent(nn.GRU(4, 5, 2))),
    *(Recurrent(nn.RNN(4, 5, bias=False, nonlinearity=kind), last_state=True) for kind in ("tanh", "relu")),
    Recurrent(nn.LSTM(4, 5, 2), last_state=True),
    nn.Conv2d(4, 6, 3, 2, 1, groups=2),
    nn.Conv2d(4, 3, (4, 3), padding="same", dilation=(1, 2)),
    nn.Conv2d(4, 3, 3, padding="valid", bias=False),
    nn.Conv2d(4, 4, 3, padding=1, padding_mode="reflect", groups=4),
    nn.ConvTranspose2d(4, 6, 3, 2, 1, 1, groups=2, dilation=2),
    nn.utils.parametrizations.weight_norm(nn.Conv2d(4, 2, 1)),
    nn.utils.spectral_norm(nn.Conv2d(4, 2, 3)),
    *(nn.BatchNorm2d(4), nn.BatchNorm2d(4, affine=False), nn.GroupNorm(2, 4), nn.InstanceNorm2d(4)),
    *(nn.InstanceNorm2d(4, affine=True), nn.InstanceNorm2d(4, track_running_stats=True)),
    *(nn.MaxPool2d(3, 2, 1, ceil_mode=True), nn.MaxPool2d(2, dilation=2), nn.LPPool2d(2, 2)),
    *(nn.AvgPool2d(3, 2, 1, count_include_pad=False), nn.AvgPool2d((2, 3), ceil_mode=True)),
    *(nn.AdaptiveAvgPool2d((3, None)), nn.AdaptiveAvgPool2d(1), nn.AdaptiveMaxPool2d(3), nn.LocalResponseNorm(3)),
    *(nn.Upsample(scale_factor=1.7, mode=mode) for mode in ("nearest", "nearest-exact", "bilinear", "bicubic", "area")),
    *(nn.Upsample((9, 5), mode=mode, align_corners=True) for mode in ("bilinear", "bicubic")),
]

# These are decomposed or made from sizes in a way that holds for the example's size only.
FIXED = {
    "layer norm of two axes": nn.LayerNorm((8, 10), bias=False),
    "linear": nn.Linear(10, 3),
    "channel shuffle": nn.ChannelShuffle(2),
    "triangle": Function(lambda x: x * torch.ones(x.shape[2:]).triu_(1) + torch.linspace(0, 1, x.size(3))),
    "nothing sliced": Function(lambda x: torch.cat([x, x[..., 10:]], 3)),
    "cosine": Function(lambda x: F.cosine_similarity(x, x.sin())),
}

ANY_SIZE = {name: Function(f) for name, f in FUNCTIONS.items()} | {
    f"{i} {type(layer).__name__}": layer for i, layer in enumerate(LAYERS)
}


@pytest.mark.filterwarnings("ignore:mcdrop samples dropout only", "ignore:Using padding='same'")
@pytest.mark.parametrize("name", ANY_SIZE)
def test_agrees_at_any_size(name):
    module = stirred(ANY_SIZE[name], (1, 4, 8, 10))
    net = mcdrop.from_torch(module, torch.randn(1, 4, 8, 10))
    for x in (torch.randn(3, 4, 8, 10), torch.randn(2, 4, 11, 13)):
        assert distance(net.evaluate(x), evaluated(module, x)) < 1e-5


@pytest.mark.parametrize("name", FIXED)
def test_agrees_at_one_size_and_refuses_another(name):
    net = mcdrop.from_torch(FIXED[name], torch.randn(1, 4, 8, 10))
    x = torch.randn(3, 4, 8, 10)
    assert distance(net.evaluate(x), evaluated(FIXED[name], x)) < 1e-5
    with pytest.raises(mcdrop.ShapeError, match=r"example of shape \(1, 4, 8, 10\)"):
        net.evaluate(torch.randn(1, 4, 11, 13))


# Each takes any numbers, with NaN and infinities among them.
ON_ANY_NUMBERS = {
    "relu": lambda x: x.relu(),
    "relu of planes": lambda x: x[:, None].relu(),
    "leaky relu": lambda x: F.leaky_relu(x),
    "threshold": lambda x: F.threshold(x, 0.5, 2),
    "comparisons": lambda x: (
        (x >= 0) + 2 * (x <= 0) + 4 * (x != 0) + 8 * x.isnan() + 16 * x.isinf() + 32 * x.isfinite()
    ),
    "extremes": lambda x: torch.stack([torch.maximum(x, x.roll(1, 1)), torch.minimum(x, x.roll(1, 1))], 1),
    "nan_to_num": lambda x: torch.stack([x.nan_to_num(), x.nan_to_num(1, 2, 3)], 1),
    "log1p": lambda x: x.log1p(),
    "powers": lambda x: x[..., None] ** torch.arange(4.0),
    "logsumexp": lambda x: torch.stack([x, x], -1).logsumexp(-1),
    "softmax": lambda x: torch.stack([x, 0 * x.isnan()], -1).softmax(-1),
    "sorting": lambda x: x.sort(1)[0],
    "attention": lambda x: F.scaled_dot_product_attention(*[x.nan_to_num(0, 0, 0)[..., None]] * 3, x[..., None] > 0),
}


@pytest.mark.parametrize("name", ON_ANY_NUMBERS)
def test_agrees_on_any_numbers(name):
    module = Function(ON_ANY_NUMBERS[name])
    x = torch.tensor([[0, -0.0, 1e-9, -2, float("nan"), 3, INF, -INF, 1]])
    np.testing.assert_allclose(mcdrop.from_torch(module, torch.rand(1, 9))(x), evaluated(module, x), rtol=1e-5)


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact", "linear", "bicubic"])
def test_resizing_short_axes_by_odd_factors(mode):
    for rank, factor in itertools.product([2] if mode == "bicubic" else [1, 2, 3], [0.9, 1.1, 2.1]):
        name = ["linear", "bilinear", "trilinear"][rank - 1] if mode == "linear" else mode
        module = nn.Upsample(scale_factor=factor, mode=name)
        net = mcdrop.from_torch(module, torch.randn(1, 2, *[12] * rank))
        for sizes, channels in itertools.product([(7, 7, 7), (3, 9, 5), (9, 23, 4), (8, 130, 2)], [1, 5]):
            x = torch.randn(1, channels, *sizes[:rank])
            assert distance(net(x), evaluated(module, x)) < 1e-4, (name, factor, x.shape)
