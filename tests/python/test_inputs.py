"""Networks with several inputs and outputs, and with other types than float."""

import pickle

import numpy as np
import pytest
import torch
from oracle import Function, check_passes, distance, evaluated
from torch import nn

import mcdrop


class Text(nn.Module):
    """A small encoder of padded sentences."""

    def __init__(self):
        super().__init__()
        self.words, self.head = nn.Embedding(20, 8, padding_idx=0), nn.Linear(8, 3)
        self.encoder = nn.TransformerEncoderLayer(8, 2, 12, dropout=0.25, batch_first=True)

    def forward(self, ids, mask):
        hidden = self.encoder(self.words(ids), src_key_padding_mask=~mask)
        last = hidden[torch.arange(ids.size(0)), mask.sum(1) - 1]
        return {"logits": self.head(last), "hidden": hidden}


def sentences(*lengths):
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    return {"ids": torch.randint(1, 20, mask.shape) * mask, "mask": mask}


class Table(nn.Module):
    """A column of categories beside numbers, with a predicted noise level."""

    def __init__(self):
        super().__init__()
        self.towns = nn.Embedding(4, 3)
        self.body = nn.Sequential(nn.Linear(5, 9), nn.ReLU(), nn.Dropout(0.2), nn.Linear(9, 2))

    def forward(self, town, numbers, scale=1):
        return (scale * self.body(torch.cat([self.towns(town), numbers], 1))).chunk(2, 1)


def rows(count):
    return torch.randint(4, (count,)), torch.randn(count, 2)


def test_sentences_of_any_length_and_padding():
    module = Text()
    net = pickle.loads(pickle.dumps(mcdrop.from_torch(module, sentences(5))))
    assert (net.inputs, net.outputs) == (["ids", "mask"], ["logits", "hidden"])
    assert net.dropout_sites[0] == "encoder.self_attn"
    for output in net.outputs:
        check_passes(net, module, sentences(3, 9, 1), output=output)


def test_a_table_in_either_form_and_its_outputs_by_name_or_index():
    module, x = Table(), rows(40)
    net = mcdrop.from_torch(module, rows(1))
    check_passes(net, module, x, output=1)
    assert np.array_equal(net({"numbers": x[1].numpy(), "town": x[0].tolist()}), net(x))
    both = net.predict(x, output=[0, "1"])
    assert np.array_equal(both["1"].variance, net.predict(x, output=-1).variance)
    with pytest.warns(UserWarning, match="leaves out '1'"):
        assert np.array_equal(both[0].mean, net.predict(x).mean)


def test_a_setting_is_fixed_at_the_import():
    module, x = Table(), rows(3)
    net = mcdrop.from_torch(module, (*x, 3))
    assert distance(net((*x, 3)), 3 * evaluated(module, x)) < 1e-5 and np.array_equal(net(x), net((*x, 3)))
    with pytest.raises(mcdrop.ArgumentError, match="scale: the network was imported with 3"):
        net((*x, 4))


def test_tensors_inside_an_argument():
    module, x = Function(lambda parts: parts["a"][:, :2] * parts["b"][1]), ({"a": torch.randn(2, 3), "b": rows(2)},)
    net = mcdrop.from_torch(module, x)
    assert net.inputs == ["x.a", "x.b.0", "x.b.1"] and distance(net(x), module(*x).numpy()) < 1e-6


@pytest.mark.parametrize(
    "change, message",
    [
        ({"mask": None}, "the input 'mask' is missing"),
        ({"labels": torch.ones(1, 2)}, "no input 'labels'"),
        ({"ids": torch.ones(1, 2)}, "'ids': expected integer elements, got real"),
        ({"ids": torch.tensor([[3, 20]])}, "module 'words'.* from 'ids': expected whole numbers from 0 to 19, got 20"),
        ({"ids": torch.tensor([[3, -1]])}, "got -1"),
        ({"ids": torch.tensor([[3, 2**24 + 1]])}, "at most 16777215 in 'ids'"),
        ({"mask": torch.ones(2, 2, dtype=torch.bool)}, "examples in 'mask'"),
        ({"mask": torch.ones(1, 3, dtype=torch.bool)}, r"cannot take shape ids=\(1, 2\), mask=\(1, 3\)"),
    ],
)
def test_a_wrong_input_is_named(change, message):
    with pytest.raises(mcdrop.Error, match=message):
        mcdrop.from_torch(Text(), sentences(5)).classify(sentences(2) | change)


def test_integers_are_exact_or_refused():
    net = mcdrop.from_torch(Function(lambda ids: ids * 4099 % 1000), torch.tensor([[1, 2]]))
    assert net([[4093, -77]]).tolist() == [[4093 * 4099 % 1000, -77 * 4099 % 1000]]
    with pytest.raises(mcdrop.ArgumentError, match="the result of mul"):
        net([[4097, 0]])


def test_an_example_keeps_its_type_unless_the_module_needs_floats():
    pixels = torch.randint(256, (2, 3), dtype=torch.uint8)
    for module in (Function(lambda x: x / 255 if x.dtype == torch.uint8 else x), Function(lambda x: x + 200)):
        assert np.array_equal(mcdrop.from_torch(module, pixels)(pixels), evaluated(module, pixels))
    module = nn.Linear(3, 2)
    assert distance(mcdrop.from_torch(module, pixels)(pixels / 3), evaluated(module, pixels / 3)) < 1e-5


def test_a_reconstruction_from_complex_samples():
    def reconstruct(samples, denoiser):
        image = torch.fft.ifft2(samples)
        change = denoiser(torch.view_as_real(image).movedim(-1, 1)).movedim(1, -1).contiguous()
        return torch.where(samples != 0, samples, torch.fft.fft2(image + torch.view_as_complex(change)))

    module = Function(reconstruct, nn.Sequential(nn.Conv2d(2, 6, 3, padding=1), nn.Dropout(), nn.Conv2d(6, 2, 1)))
    net = mcdrop.from_torch(module, torch.randn(1, 8, 8, dtype=torch.complex64) * (torch.arange(8) % 2))
    x = torch.randn(2, 7, 10, dtype=torch.complex64) * (torch.arange(10) % 2)
    check_passes(net, module, x)
    passes, result = net.sample(x, masks="independent"), net.predict(x, masks="independent")
    assert distance(result.mean, passes.mean(1)) < 1e-5 and distance(result.variance, passes.var(1, ddof=1)) < 1e-4


def test_an_output_that_cannot_be_imported_is_left_out_with_the_reason():
    module = Function(lambda x: (x * 2, x.lgamma(), x.mean(), x * 3))
    with pytest.warns(UserWarning) as said:
        net = mcdrop.from_torch(module, torch.rand(1, 4))
    assert "'1' is left out, since lgamma" in str(said[0].message) and "mixes" in str(said[1].message)
    assert net.outputs == ["0", "3"] and net([[1.0] * 4], output=3).max() == 3
    with pytest.raises(mcdrop.ArgumentError, match="expected one of"):
        net([[1.0] * 4], output=1)
