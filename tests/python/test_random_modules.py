"""Random modules against PyTorch: at the example's size and another, with dropout off and on."""

import random

import pytest
import torch
import torch.nn.functional as F
from oracle import check_passes
from torch import nn

import mcdrop

WIDTH = 6


def attend(m, x, y, ids):
    return F.scaled_dot_product_attention(x, y, y, (ids > 2)[:, :, None] & (ids > 0)[:, None], 0.2 * m.training)


def overwrite(m, x, y, ids):
    z = x + 1
    z[:, 1:, ::2] -= y[:, :-1, 1::2]
    z[ids == 3] = 0.5
    return z


# Each takes the module, two earlier values of shape (batch, tokens, WIDTH), and ids of shape (batch, tokens).
STEPS = [
    attend,
    overwrite,
    lambda m, x, y, ids: m.linear(x) + y,
    lambda m, x, y, ids: F.linear(x, m.dropout(m.linear.weight)),
    lambda m, x, y, ids: m.convolution(x.mT).mT,
    lambda m, x, y, ids: m.recurrent(x)[0],
    lambda m, x, y, ids: m.attention(*[x.transpose(0, 1)] * 3)[0].transpose(0, 1),
    lambda m, x, y, ids: m.norm(x + y.sin()),
    lambda m, x, y, ids: x * m.table((ids * 3 + (ids > 4).cumsum(1)) % 9),
    lambda m, x, y, ids: m.dropout(x),
    lambda m, x, y, ids: m.dropout(x.flatten(0, 1)).view_as(x),
    lambda m, x, y, ids: m.dropout(x.permute(2, 0, 1)).permute(1, 2, 0),
    lambda m, x, y, ids: m.channels(x.mT).mT,
    lambda m, x, y, ids: m.alpha(x),
    lambda m, x, y, ids: x + m.dropout(m.table.weight[:1].expand(x.size(0), 1, -1)),
    lambda m, x, y, ids: F.gelu(x) * y.sigmoid(),
    lambda m, x, y, ids: x.softmax(1) + y.log_softmax(-1),
    lambda m, x, y, ids: x.gather(1, ids.argsort(dim=1, stable=True)[..., None].expand_as(x)),
    lambda m, x, y, ids: x - y[torch.arange(x.size(0)), ids.argmax(1)][:, None],
    lambda m, x, y, ids: x.cumsum(1) / (ids > 3).sum(1).clamp(min=1)[:, None, None],
    lambda m, x, y, ids: torch.where((ids // 2 == 1)[..., None], x, y.roll(1, 1)),
    lambda m, x, y, ids: (x / (ids % 2)[..., None]).nan_to_num(0, 1, 1),
    lambda m, x, y, ids: F.pad(x, (0, 0, 1, 1)).unfold(1, 3, 1).amax(-1),
    lambda m, x, y, ids: torch.fft.irfft(
        torch.fft.rfft(x, dim=1) * torch.fft.rfft(y.tanh(), dim=1).conj(), x.size(1), 1
    ),
    lambda m, x, y, ids: torch.einsum("btc,bsc->bts", x.tanh(), y.tanh()).tril() @ y,
]


class RandomModule(nn.Module):
    def __init__(self, seed):
        super().__init__()
        chooser = random.Random(seed)
        self.steps = [(chooser.choice(STEPS), chooser.randrange(count)) for count in range(1, 7)]
        self.table, self.linear, self.norm = nn.Embedding(9, WIDTH), nn.Linear(WIDTH, WIDTH), nn.LayerNorm(WIDTH, 0.1)
        self.convolution, self.attention = nn.Conv1d(WIDTH, WIDTH, 3, padding=1), nn.MultiheadAttention(WIDTH, 2, 0.1)
        self.recurrent = chooser.choice([nn.LSTM, nn.GRU])(WIDTH, WIDTH // 2, batch_first=True, bidirectional=True)
        self.dropout, self.channels, self.alpha = nn.Dropout(0.3), nn.Dropout1d(0.3), nn.AlphaDropout(0.2)

    def forward(self, ids, x):
        values = [self.dropout(x) + self.table(ids)]
        for step, other in self.steps:
            values.append(step(self, values[-1], values[other], ids))
        return values[-1] + values[0]


def inputs(examples, tokens):
    return torch.randint(9, (examples, tokens)), torch.randn(examples, tokens, WIDTH)


@pytest.mark.parametrize("seed", range(100))
def test_a_random_module_agrees(seed):
    module = RandomModule(seed)
    net = mcdrop.from_torch(module, inputs(1, 5))
    for x in (inputs(1, 5), inputs(3, 8)):
        check_passes(net, module, x, training=[RandomModule])
