"""Calibration on trained networks and real data, with counting and scikit-learn as the oracles."""

import itertools
import os
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from believable import coverages, diabetes, digits, lesion_slices
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import mcdrop

DATA = os.environ.get("MCDROP_DATA")


@pytest.mark.parametrize("task", [diabetes, digits])
def test_each_level_holds_over_many_splits(task):
    for (_, level), coverage in coverages(*task(), splits=60, passes=10).items():
        assert abs(coverage - level) < 0.02


@pytest.mark.skipif(not DATA, reason="needs MCDROP_DATA")
def test_eight_bits_move_no_volume_of_a_trained_network():
    net, x, _ = lesion_slices(Path(DATA))
    auto, exact = (net.classify(x[50:51], passes=100, precision=p).volumes[0, :, 1] for p in ("auto", "fp32"))
    assert abs((auto - exact).mean()) < 0.15 * exact.std()


def test_the_scores_are_those_of_scikit_learn():
    net, x, y = digits()
    result, scores = net.classify(x), net.score(x, y)
    wrong = result.probabilities.argmax(1) != y
    assert scores.error == pytest.approx(wrong.mean())
    assert scores.nll == pytest.approx(metrics.log_loss(y, result.probabilities), rel=1e-4)
    assert scores.brier == pytest.approx(metrics.brier_score_loss(y, result.probabilities), rel=1e-4)
    assert scores.auroc == pytest.approx(metrics.roc_auc_score(wrong, result.predictive_entropy[:, 0]), rel=1e-4)


def test_a_calibration_is_kept_in_files_and_pickles_and_leaves_the_first_network_alone(tmp_path):
    net, x, y = digits()
    loader = DataLoader(TensorDataset(torch.tensor(x), torch.tensor(y)), batch_size=100)
    for before in (net, mcdrop.ensemble([net, net])):
        after = before.calibrate(loader, passes=8)
        assert after.calibration == before.calibrate(x, y, passes=8).calibration and before.calibration is None
        after.save(tmp_path / "net")
        result = after.classify(x)
        assert_array_equal(mcdrop.load(tmp_path / "net").classify(x).sets(0.99), result.sets(0.99))
        assert_array_equal(pickle.loads(pickle.dumps(after)).classify(x).sets(0.99), result.sets(0.99))
        assert_array_equal(pickle.loads(pickle.dumps(result)).sets(0.99), result.sets(0.99))
        with pytest.raises(mcdrop.ArgumentError, match="calibrate the network"):
            before.classify(x).sets(0.9)


def test_a_predicted_noise_level_shapes_the_intervals():
    class Noisy(nn.Module):
        def forward(self, x):
            return nn.functional.dropout(x[:, :1], 0.01, self.training), 2 * x[:, 1:]

    x = torch.randn(2000, 2)
    y = x[:, 0] + 3 * x[:, 1].exp() * torch.randn(2000)
    net = mcdrop.from_torch(Noisy(), x)
    result = net.predict(x, log_variance=1)
    assert_allclose(result.aleatoric, (2 * x[:, 1:]).exp(), rtol=1e-5)
    assert_array_equal(result.epistemic + result.aleatoric, result.variance)
    low, high = net.calibrate(x, y, log_variance=1).predict(x).interval(0.95)
    assert np.median((high - low)[:, 0] / (2 * 1.96 * 3 * x[:, 1].exp().numpy())) == pytest.approx(1, abs=0.25)


def test_the_guide_goes_from_a_pretrained_model_to_a_plot(tmp_path, monkeypatch):
    words = {
        1: ["moving", "clever", "not bad", "a delight", "never dull"],
        0: ["dull", "a mess", "not funny", "too long", "hardly new"],
    }
    things = ["The film", "Its plot", "The score", "Her part", "The end", "It"]
    pairs = [
        (f"{thing} is {word}.", label) for label in words for thing, word in itertools.product(things, words[label])
    ]
    (texts, labels), (new_texts, new_labels) = (map(list, zip(*pairs[half::2], strict=True)) for half in (0, 1))
    names = {"texts": texts, "labels": labels, "new_texts": new_texts, "new_labels": new_labels}
    page = Path(__file__).parents[2] / "docs/library/uncertainty.md"
    code = re.search("```python\n(.*?)```", page.read_text(), re.DOTALL)[1]
    monkeypatch.chdir(tmp_path)
    exec(code, names)
    assert names["sets"][np.arange(30), new_labels].mean() == pytest.approx(names["scores"].coverage)
    assert names["scores"].coverage > 0.7 and Path("scores.png").read_bytes().startswith(b"\x89PNG")
