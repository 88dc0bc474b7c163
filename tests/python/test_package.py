"""The package's own interface, with NumPy as the oracle of the statistics."""

import pickle
import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import mcdrop

X = np.random.default_rng(0).normal(size=(3, 2, 6, 7)).astype(np.float32)
PLAIN = {"passes": 9, "seed": 4, "masks": "independent"}
ENDLESS = {"passes": 10**9, "masks": "independent"}


def segmenter(seed=0):
    torch.manual_seed(seed)
    return mcdrop.from_torch(
        nn.Sequential(nn.Conv2d(2, 8, 3, padding=1), nn.Dropout2d(0.3), nn.Tanh(), nn.Conv2d(8, 3, 1)), X
    )


@pytest.fixture(scope="module")
def net():
    return segmenter()


def test_predict_gives_the_moments_of_the_samples(net):
    samples, result = net.sample(X, **PLAIN), net.predict(X, **PLAIN)
    assert samples.shape == (3, 9, 3, 6, 7) and result.precision == "fp32" and result.within is None
    assert_allclose(result.mean, samples.mean(1), atol=1e-6)
    assert_allclose(result.sd, samples.std(1, ddof=1), atol=1e-5)


def test_classify_gives_the_entropies_of_the_samples(net):
    logits = net.sample(X, **PLAIN)
    p, result = np.exp(logits) / np.exp(logits).sum(2, keepdims=True), net.classify(X, **PLAIN)
    assert_allclose(result.probabilities, p.mean(1), atol=1e-6)
    assert_allclose(result.variance, p.var(1, ddof=1), atol=1e-6)
    assert_allclose(result.predictive_entropy[:, 0], -(p.mean(1) * np.log(p.mean(1))).sum(1), atol=1e-5)
    assert_allclose(result.expected_entropy[:, 0], -(p * np.log(p)).sum(2).mean(1), atol=1e-5)
    assert_allclose(result.mutual_information, result.predictive_entropy - result.expected_entropy, atol=1e-6)
    assert_array_equal(result.volumes, np.stack([(p.argmax(2) == c).sum((2, 3)) for c in range(3)], -1))
    assert_allclose(net.classify(X, "sigmoid", **PLAIN).probabilities, (1 / (1 + np.exp(-logits))).mean(1), atol=1e-6)


def test_an_ensemble_splits_its_variance(net):
    members = [net, segmenter(1)]
    result = pickle.loads(pickle.dumps(mcdrop.ensemble(members))).predict(X, dropout=0)
    outputs = np.array([member.evaluate(X) for member in members])
    assert_allclose(result.mean, outputs.mean(0), atol=1e-6)
    assert_allclose(result.between, outputs.var(0), atol=1e-6)
    result = mcdrop.ensemble(members).classify(X)
    assert result.within.min() > 0
    assert_allclose(result.variance, result.within + result.between, atol=1e-7)


def test_any_array_of_the_same_numbers_gives_the_same(net):
    frozen = X.copy()
    frozen.flags.writeable = False
    tensor = torch.tensor(X, requires_grad=True)
    for x in (frozen, X.astype(">f8"), np.asfortranarray(X), X.tolist(), tensor, tensor.double().mT.contiguous().mT):
        assert_array_equal(net.evaluate(x), net.evaluate(X))


@pytest.mark.parametrize(
    "options, message",
    [
        ({"passes": 1}, "at least 2 passes"),
        ({"passes": 2.5}, "passes: expected a whole number"),
        ({"seed": -1}, "seed"),
        ({"samples": 3}, "no option 'samples'"),
        ({"masks": "random"}, "'orthogonal' or 'independent'"),
        ({"window": 4.5}, "a size, or one for each spatial axis"),
        ({"rates": {"decoder.*": 0.1}}, "matches no site"),
        ({"until": -1}, "positive standard error"),
        ({"window": (4,)}, "2 spatial axes"),
        ({"dropout": 1}, "rate"),
        ({"rates": [0.1, 0.2]}, "each of 1 dropout"),
    ],
)
def test_wrong_options_are_named(net, options, message):
    with pytest.raises(mcdrop.ArgumentError, match=message):
        net.predict(X, **options)


@pytest.mark.parametrize("x", [X[0], X[:, :1], X[:0], X * 1j, "scan.nii", [[1], [1, 2]], 3.0, None])
def test_wrong_inputs_are_refused(net, x):
    with pytest.raises(mcdrop.Error):
        net.predict(x)


def test_files(net, tmp_path):
    path = tmp_path / "réseau.safetensors"
    net.save(path)
    assert_array_equal(mcdrop.load(str(path)).predict(X).variance, net.predict(X).variance)
    path.write_bytes(path.read_bytes()[:-4])
    for damaged in (path, tmp_path / "missing", tmp_path):
        with pytest.raises(mcdrop.FileError, match=damaged.name):
            mcdrop.load(damaged)
    with pytest.raises(OSError, match="cannot write"):
        net.save(tmp_path / "no" / "folder")


def test_saving_keeps_a_link_and_the_permissions(net, tmp_path):
    (tmp_path / "private").touch(0o600)
    (tmp_path / "link").symlink_to("private")
    net.save(tmp_path / "link")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "private").stat().st_mode & 0o777 == 0o600
    assert_array_equal(mcdrop.load(tmp_path / "private")(X), net(X))


def test_a_file_with_an_infinite_weight_is_refused(tmp_path):
    layer = nn.Linear(1, 1)
    layer.weight.data.fill_(1234.5)
    mcdrop.from_torch(layer, torch.ones(1, 1)).save(path := tmp_path / "net")
    path.write_bytes(path.read_bytes().replace(np.float32(1234.5).tobytes(), np.float32("inf").tobytes()))
    with pytest.raises(mcdrop.FileError, match="infinite weight"):
        mcdrop.load(path)


def test_an_ensemble_is_saved_and_sampled(net, tmp_path):
    members = [net, segmenter(1)]
    mcdrop.ensemble(members).save(tmp_path / "both")
    samples = mcdrop.load(tmp_path / "both").sample(X, passes=4, dropout=0)
    assert_allclose(samples[:, ::2], np.stack([member(X) for member in members], 1), atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"share_masks": False}, {"window": 4, "overlap": (0.5, 0.25)}])
def test_a_loader_gives_what_one_array_does(net, options):
    loader = DataLoader(TensorDataset(torch.tensor(X), torch.arange(3)), batch_size=2)
    whole, shares = net.classify(X, **options), []
    for batches in (loader, ({"image": x, "label": y} for x, y in loader), iter([X[:1], X[1:]])):
        result = net.classify(batches, progress=shares.append, **options)
        assert_allclose(result.mutual_information, whole.mutual_information, atol=1e-5)
        assert_array_equal(result.passes, [50, 50, 50])
    assert_allclose(net(loader), net(X), atol=1e-6)
    with pytest.raises(mcdrop.ShapeError, match="each by itself"):
        net.predict(iter([X, X[..., :5]]))


def test_added_dropout_comes_before_each_hidden_layer():
    block = nn.Sequential(nn.Linear(5, 5), nn.ReLU(), nn.Linear(5, 5))
    module, x = nn.Sequential(nn.Linear(4, 5), nn.Tanh(), block, nn.Linear(5, 2)), torch.randn(3, 4)
    with pytest.raises(mcdrop.ArgumentError, match="add_dropout"):
        mcdrop.from_torch(module, x).predict(x, dropout=0.2)
    net = mcdrop.from_torch(module, x, add_dropout=0.2)
    assert net.dropout_sites == ["2.0", "2.2", "3"]
    written = nn.Sequential(
        *module[:2], nn.Dropout(0.2), *block[:2], nn.Dropout(0.2), block[2], nn.Dropout(0.2), module[3]
    )
    assert_allclose(net.sample(x), mcdrop.from_torch(written, x).sample(x), atol=1e-6)
    assert_array_equal(net.sample(x, rates={"2": 0.5, "*.2": 0}), net.sample(x, rates=[0.5, 0, 0.2]))
    assert mcdrop.from_torch(module, x, add_dropout={"2.*": 0.1}).dropout_sites == ["2.0", "2.2"]
    deep = nn.Sequential(*(nn.Linear(4, 4) for _ in range(21)))
    assert mcdrop.from_torch(deep, x, add_dropout=0.1).dropout_sites == ["17", "18", "19", "20"]


@pytest.mark.parametrize("page", ["README.md", "docs/library/README.md", "docs/library/python.md"])
def test_the_manual_runs(page, tmp_path, monkeypatch):
    module, x = nn.Sequential(nn.Conv3d(1, 2, 1), nn.Dropout()), torch.randn(1, 1, 9, 9, 9)
    names = {"module": module, "example": x, "x": x, "scan": x, "other": mcdrop.from_torch(module, x)}
    code = re.search("```python\n(.*?)```", (Path(__file__).parents[2] / page).read_text(), re.DOTALL)[1]
    monkeypatch.chdir(tmp_path)
    exec(code, names)
    assert names["result"].variance.shape == (1, 2, 9, 9, 9) and Path("net.safetensors").exists()


def test_threads_share_a_network(net):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda seed: net.predict(X, seed=seed % 2, threads=1).mean, range(16)))
    for seed, mean in enumerate(results):
        assert_array_equal(mean, results[seed % 2])


def test_progress(net, capsys):
    shares = []
    net.predict(X, progress=shares.append)
    assert shares == sorted(shares) and (shares[0], shares[-1]) == (0, 1)
    net.evaluate(X, progress=True)
    assert "100 %" in capsys.readouterr().err

    def impatient(share):
        if share > 0:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        net.predict(X, progress=impatient, **ENDLESS)


@pytest.mark.parametrize("options", [ENDLESS, {"passes": 10**12}, {"passes": 10**4, "window": 4, "overlap": 0.999}])
def test_ctrl_c_from_another_thread_stops_a_prediction(net, options):
    """The timer's thread can only run if the prediction has released the GIL."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell starts its background jobs with SIGINT ignored.
    threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        net.predict(X, **options)
        time.sleep(1)


@pytest.mark.parametrize(
    "imports", ["import mcdrop; assert 'torch' not in sys.modules; import torch", "import torch, mcdrop"]
)
def test_pytorch_may_be_imported_before_or_after(imports):
    program = f"""import sys; {imports}
module, x = torch.nn.Sequential(torch.nn.Conv3d(2, 9, 3, 2), torch.nn.Dropout()).eval(), torch.randn(2, 2, 19, 19, 19)
assert abs(mcdrop.from_torch(module, x).predict(x).mean - module(x).detach().numpy()).max() < 1e-4"""
    subprocess.run([sys.executable, "-c", program], check=True)
