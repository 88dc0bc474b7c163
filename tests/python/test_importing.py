"""What from_torch does about modes, sizes and outputs, and what it refuses."""

import copy
import threading

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from oracle import Function, check_passes, distance, evaluated, stirred
from peak_memory import peak_growth
from torch import nn

import mcdrop


class Functional(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.norm, self.last = nn.Conv1d(2, 6, 3), nn.BatchNorm1d(6), nn.Conv1d(6, 2, 1)

    def forward(self, x):
        x = F.dropout1d(self.norm(self.first(x)).relu(), 0.3, self.training, inplace=True)
        x = F.dropout(x, 0.9, training=False)
        if self.training:
            x = F.dropout(x, 0.2)
        return self.last(x)


@pytest.mark.parametrize("training", [False, True])
def test_dropout_is_on_and_batch_norm_frozen_in_either_mode(training):
    module, x = stirred(Functional(), (1, 2, 9)).train(training), torch.randn(3, 2, 9)
    before, random_state = copy.deepcopy(module.state_dict()), torch.get_rng_state()
    net = mcdrop.from_torch(module, x)
    assert all(part.training == training and not part._forward_hooks for part in module.modules())
    assert all(torch.equal(before[key], tensor) for key, tensor in module.state_dict().items())
    assert torch.equal(random_state, torch.get_rng_state())
    assert net.dropout_rates == [0.3, 0, 0.2]
    check_passes(net, module, x, training=[Functional])


def test_a_module_that_does_more_in_training_stays_in_eval_mode_with_its_dropout():
    class Supervised(nn.Module):
        def __init__(self):
            super().__init__()
            self.body, self.helper = nn.Linear(4, 3), nn.Linear(4, 3)

        def forward(self, x):
            y = self.body(F.dropout(x, 0.25, self.training))
            return y + self.helper(x) if self.training else y.tanh()

    module, x = Supervised(), torch.randn(2, 4)
    net = mcdrop.from_torch(module, x)
    assert net.dropout_rates == [0.25]
    assert distance(net.evaluate(x), evaluated(module, x)) < 1e-5


class WithAuxiliaryHead(nn.Module):
    def __init__(self, dropout):
        super().__init__()
        self.dropout, self.first, self.head, self.helper = dropout, nn.Linear(4, 9), nn.Linear(9, 2), nn.Linear(9, 2)

    def forward(self, x):
        hidden = self.dropout(self.first(x), self.training)
        return (self.head(hidden), self.helper(F.dropout(hidden))) if self.training else self.head(hidden)


def test_a_module_in_eval_mode_takes_its_rates_from_training():
    def rates(dropout):
        return mcdrop.from_torch(WithAuxiliaryHead(dropout), torch.randn(1, 4)).dropout_rates

    assert rates(lambda x, training: F.dropout(x, 0.4 if training else 0.0)) == [0.4]
    assert rates(lambda x, training: F.dropout(x, 0.4, training and False)) == [0]
    with pytest.raises(mcdrop.UnsupportedError, match="only along with other work of training, so with dropout on"):
        rates(lambda x, training: F.dropout(x, 0.4) if training else x)


def test_a_dropout_that_is_off_returns_its_input_itself():
    def aliased(x, layer, off):
        hidden = layer(x)
        return layer(off(hidden).relu_()) + hidden

    module, x = Function(aliased, nn.Linear(6, 6), nn.Dropout(0)), torch.randn(2, 6)
    assert distance(mcdrop.from_torch(module, x)(x), evaluated(module, x)) < 1e-5


def test_locks_compiled_parts_and_weights_that_change_themselves():
    module = nn.Sequential(nn.Embedding(5, 3), torch.compile(nn.Linear(3, 3), backend="eager"))
    module.lock, ids, before = threading.Lock(), torch.tensor([[1, 4]]), module[0].weight.clone()
    module[0].register_forward_pre_hook(lambda part, _: part.weight.data.clamp_(-0.1, 0.1) is None or None)
    net = mcdrop.from_torch(module, ids)
    assert torch.equal(module[0].weight, before)
    assert distance(net(ids), module(ids).detach().numpy()) < 1e-5


def test_the_import_takes_one_copy_of_the_weights():
    setup = """mcdrop.from_torch(torch.nn.Linear(3, 3), torch.randn(1, 3))
module = torch.nn.Sequential(*(torch.nn.Linear(2048, 2048) for _ in range(8)), torch.nn.Dropout())"""
    assert peak_growth(setup, "mcdrop.from_torch(module, torch.randn(1, 2048))") < 1.25 * 8 * 2048 * 2048 * 4


def test_other_noise_is_left_off_with_a_warning():
    class Gaussian(nn.Module):
        def forward(self, x):
            return x * (1 + torch.randn_like(x)) if self.training else x

    with pytest.warns(UserWarning, match="stays off in Gaussian"):
        mcdrop.from_torch(nn.Sequential(nn.Linear(3, 3), Gaussian(), nn.Dropout()), torch.randn(1, 3))


def test_a_module_that_cannot_run_in_training_is_recorded_in_eval_mode():
    class Detector(nn.Module):
        def forward(self, x, targets=None):
            assert targets or not self.training
            return F.dropout(x, 0.5, self.training)

    assert mcdrop.from_torch(Detector(), torch.randn(1, 3)).dropout_rates == [0.5]


DROPOUTS = {
    "alpha": lambda: nn.Sequential(nn.AlphaDropout(0.2), nn.SELU(), nn.FeatureAlphaDropout(0.3)),
    "tokens in the batch": lambda: Function(lambda x, d: d(x.flatten(0, 1)).view_as(x), nn.Dropout()),
    "transposed": lambda: Function(lambda x, d: d(x.transpose(0, 1)).transpose(0, 1), nn.Dropout()),
    "unused": lambda: Function(lambda x, d: (d(x).sort(), d(x))[1], nn.Dropout()),
    "learned queries": lambda: Function(
        lambda x, decoder, queries: decoder(queries.expand(x.size(0), -1, -1), x),
        nn.TransformerDecoderLayer(8, 2, 16, 0.3, batch_first=True),
        torch.randn(1, 3, 8),
    ),
    "weights": lambda: Function(lambda x, d, w: F.linear(x, d(w)).tanh(), nn.Dropout(), torch.randn(4, 8)),
    "a mask made of ones": lambda: Function(lambda x, d: x * d(torch.ones_like(x[:, :1])), nn.Dropout()),
    "alpha on folded rows": lambda: Function(lambda x, d: d(x.flatten(0, 1)).view_as(x), nn.AlphaDropout(0.25)),
    "transformer": lambda: nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), 2),
    "attention with weights": lambda: Function(
        lambda x, a: a(x, x, x), nn.MultiheadAttention(8, 2, 0.3, batch_first=True)
    ),
}


@pytest.mark.parametrize("name", DROPOUTS)
def test_passes_agree_under_equal_masks(name):
    module = DROPOUTS[name]()
    net = mcdrop.from_torch(module, torch.randn(1, 5, 8))
    for tokens in (5, 7):
        check_passes(net, module, torch.randn(3, tokens, 8))


def test_dropout_between_recurrent_layers_is_on():
    stacked, first, second = (nn.LSTM(3, 3, n, batch_first=True, dropout=0.4 * (n - 1)) for n in (2, 1, 1))
    for layer, single in enumerate((first, second)):
        single.load_state_dict({key: getattr(stacked, f"{key[:-1]}{layer}") for key in single.state_dict()})
    with pytest.warns(UserWarning, match="is left out, since its first axis is not the batch"):
        net = mcdrop.from_torch(stacked, torch.randn(1, 5, 3))
    check_passes(net, Function(lambda x, a, d, b: b(d(a(x)[0])), first, nn.Dropout(0.4), second), torch.randn(2, 7, 3))


def test_a_network_without_dropout_imports_but_does_not_predict():
    net, x = mcdrop.from_torch(nn.Linear(3, 2), torch.randn(1, 3)), torch.randn(2, 3)
    assert net.evaluate(x).shape == (2, 2)
    with pytest.raises(mcdrop.ArgumentError, match="no dropout is active"):
        net.predict(x)


def test_the_first_output_is_taken_unless_another_is_chosen():
    module, x = Function(lambda x: {"a": (x * 2, x * 3), "b": x * 4}), torch.randn(2, 3)
    for choice, factor in [(None, 2), ("b", 4), (lambda y: y["a"][1] * 2, 6)]:
        assert np.array_equal(mcdrop.from_torch(module, x, output=choice).evaluate(x), x * factor)
    with pytest.raises(mcdrop.ArgumentError, match="no output 'c'"):
        mcdrop.from_torch(module, x, output="c")


def test_an_output_that_was_squeezed_keeps_its_batch_axis():
    module = Function(lambda x, net: net(x).squeeze(), nn.Sequential(nn.Linear(3, 8), nn.Dropout(), nn.Linear(8, 1)))
    x = torch.randn(5, 3)
    result = mcdrop.from_torch(module, x).predict(x)
    assert distance(result.mean, evaluated(module, x)) < 1e-5 and result.variance.shape == (5,)


@pytest.mark.parametrize("wrap", [nn.DataParallel, nn.Module.double, nn.Module.bfloat16])
def test_wrapped_modules_and_other_precisions(wrap):
    module, x = nn.Linear(3, 2).bfloat16().float(), torch.randn(2, 3)
    net = mcdrop.from_torch(wrap(copy.deepcopy(module)), torch.zeros(1, 3))
    assert distance(net.evaluate(x), evaluated(module, x)) < 1e-5


SIZE_DEPENDENT = {
    "branch": lambda x: x * 2 if x.size(1) % 2 == 0 else x,
    "plain number": lambda x: x * int(x.size(1)),
    "length": lambda x: x * len(x[0]),
    "NumPy": lambda x: x * float(np.sqrt(x.shape[1])),
    "key": lambda x: x * {4: 1, 5: 2}[x.size(1)],
    "type": lambda x: x * (x.size(1) if isinstance(x.size(1), int) else 1),
    "loop": lambda x: sum(column for column in x.T)[:, None],
    "tensor": lambda x: x * torch.tensor(x.shape).float().sqrt()[1],
}


@pytest.mark.parametrize("name", SIZE_DEPENDENT)
def test_code_that_depends_on_a_size_refuses_another(name):
    module, x = nn.Sequential(Function(SIZE_DEPENDENT[name])), torch.randn(3, 4)
    net = mcdrop.from_torch(module, x)
    assert distance(net.evaluate(x), evaluated(module, x)) < 1e-5
    with pytest.raises(mcdrop.ShapeError, match=r"cannot take shape \(1, 5\)"):
        net.evaluate(torch.randn(3, 5))


def test_a_table_of_positions_serves_shorter_inputs():
    module = Function(lambda x, table: x + table[:, : x.size(1)], torch.randn(1, 9, 2))
    net, x = mcdrop.from_torch(module, torch.randn(1, 9, 2)), torch.randn(2, 4, 2)
    assert distance(net.evaluate(x), evaluated(module, x)) < 1e-6


def test_every_unsupported_op_is_named_with_its_module():
    module = nn.Sequential(
        Function(lambda x: x.cummax(1)[0]), nn.ReLU(), Function(lambda x: x.lgamma().kthvalue(1, 1)[0])
    )
    with pytest.raises(mcdrop.UnsupportedError) as refusal:
        mcdrop.from_torch(module, torch.randn(1, 4))
    for line in (
        "cummax is not supported, in '0'",
        "lgamma is not supported, in '2'",
        "kthvalue is not supported, in '2'",
    ):
        assert line in str(refusal.value)


REFUSED = {
    "Python reads values .* in module '0'": Function(lambda x: x if x.sum() > 0 else -x),
    r"Python reads values .*\(numpy\)": Function(lambda x: x + torch.from_numpy(x.numpy() * 2)),
    "randn_like, which is random": Function(lambda x: x + torch.randn_like(x)),
    "result 1 of max_pool": Function(lambda x: F.max_pool1d(x, 2, return_indices=True)[1]),
    "a size that depends on the data, through nonzero": Function(lambda x: x * (x > -9).nonzero().numel()),
    "a size that depends on the data, through indexing by a mask": Function(lambda x: x / len(x[x > -9])),
    "masked_select, whose size depends on the data": Function(lambda x: x + x.masked_select(x > -9).sum()),
    r"first axis is not the batch: it has shape \(3, 2, 3\)": Function(lambda x: x.repeat(3, 1, 1)),
    "mean in module '0' mixes": Function(lambda x: x - x.mean()),
    "softmax in module '0' mixes": Function(lambda x: x.softmax(0)),
    "div in module '0' mixes": Function(lambda x: x / x.size(0)),
    "it mixes the examples": Function(lambda x: x - x[0] / 2),
    "attention in module '0.self_attn' mixes": nn.TransformerEncoderLayer(3, 1, 4),
    "batch_norm in module '0'.* mix": nn.BatchNorm1d(2, track_running_stats=False),
    "does not depend on its input": Function(torch.ones_like),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(message):
    with pytest.raises(mcdrop.UnsupportedError, match=message):
        mcdrop.from_torch(nn.Sequential(REFUSED[message]), torch.randn(1, 2, 3))


def test_the_check_finds_work_that_bypasses_the_ops():
    def hidden(x):
        y = torch.zeros(1, 3)
        y.untyped_storage().copy_(x.untyped_storage())
        return x + y

    with pytest.raises(mcdrop.UnsupportedError):
        mcdrop.from_torch(Function(hidden), torch.randn(1, 3))


def test_mistaken_arguments_are_explained():
    module = nn.Linear(3, 2)
    with pytest.raises(mcdrop.ArgumentError, match="load the state dict"):
        mcdrop.from_torch(module.state_dict(), torch.randn(1, 3))
    with pytest.raises(mcdrop.ShapeError, match="batch"):
        mcdrop.from_torch(module, torch.randn(3))
    with pytest.raises(mcdrop.ArgumentError, match="PyTorch cannot run"):
        mcdrop.from_torch(module, torch.randn(1, 4))
