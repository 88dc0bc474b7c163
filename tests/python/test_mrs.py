"""mcdrop.mrs against the tool in build/bin."""

import csv
import gzip
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import mcdrop

TOOL = Path(__file__).parents[2] / "build/bin/mcdrop-mrs"
PROTOCOL = {"mhz": 123.2617, "bandwidth": 4000, "te": 30, "sequence": "press"}
NOISE = np.random.default_rng(0).normal(size=(2048, 2)) @ [1, 1j]
# The others name files or come from the tool's shipped networks.
LEFT_OUT = {"file", "spectrum", "water", "subject", "session", "model", "network", "uncertainty_percent"}


def test_a_misfit_gives_a_warning():
    with pytest.warns(UserWarning, match="no result"):
        assert mcdrop.mrs.quantify(NOISE, **PROTOCOL)["tNAA"].flag == "misfit"


def samples_in(raw):
    return np.array(raw.read_text().split("$END")[-1].split(), float).view(complex)


@pytest.mark.skipif(not os.environ.get("MCDROP_DATA"), reason="MCDROP_DATA is not set")
@pytest.mark.parametrize(
    "scaling", [None, {}, {"tissue": (0.5, 0.4, 0.1), "tr": 2000}, {"add": ("2HG", "Suc"), "first_echo": 11}]
)
def test_gives_what_the_tool_gives(scaling, tmp_path):
    folder = Path(os.environ["MCDROP_DATA"]) / "mrs/known-truth/gaussian"
    settings, water = PROTOCOL | (scaling or {}), folder / "water.H2O"
    options = [
        f"--{key.replace('_', '-')}={','.join(map(str, np.atleast_1d(value)))}" for key, value in settings.items()
    ]
    options.append("--no-water" if scaling is None else f"--water={water}")
    subprocess.run([TOOL, "quantify", folder / "syn03.RAW", "--out", tmp_path, "--quiet", *options], check=True)
    expected = list(csv.DictReader((tmp_path / "results.csv").read_text(encoding="utf-8-sig").splitlines()))

    fid = samples_in(folder / "syn03.RAW").reshape(1, 1, 1, -1)
    result = mcdrop.mrs.quantify(fid, water=None if scaling is None else samples_in(water), **settings)
    assert list(result) == [row["metabolite"] for row in expected] and "tNAA" in repr(result)
    for row in expected:
        for column in row.keys() - LEFT_OUT:
            value = getattr(result[row["metabolite"]], column)
            if isinstance(value, str):
                assert value == row[column], column
            else:
                assert value == pytest.approx(float(row[column] or "nan"), rel=1e-4, abs=1e-6, nan_ok=True), column
    assert np.std(result.spectrum - result.fit) < 0.3 * np.std(result.spectrum) and result.ppm.shape == result.fit.shape


@pytest.mark.skipif(not os.environ.get("MCDROP_DATA"), reason="MCDROP_DATA is not set")
@pytest.mark.parametrize("order", ["C", "F"])
def test_a_grid_gives_what_its_voxels_give_alone(order):
    folder = Path(os.environ["MCDROP_DATA"]) / "mrs/known-truth/gaussian"
    grid = np.array(
        [[samples_in(folder / f"syn0{3 * i + j}.RAW") for j in range(3)] for i in range(2)], "c8", order=order
    )
    water = np.broadcast_to(samples_in(folder / "water.H2O"), grid.shape)
    grid[0, 1], grid[1, 0, 5] = 0, np.nan
    shares = []
    with pytest.warns(UserWarning, match="1 of the voxels"):
        maps = mcdrop.mrs.quantify(grid, water=water, progress=shares.append, **PROTOCOL)
    assert maps.state.tolist() == [["fitted", "left out", "fitted"], ["failed", "fitted", "fitted"]]
    assert "NaN" in maps.remarks[1, 0] and maps.unit == "mM" and shares == sorted(shares) and len(shares) == 8
    alone = mcdrop.mrs.quantify(grid[0, 2], water=water[0, 2], **PROTOCOL)
    assert list(maps) == list(alone)
    for name, estimate in alone.items():
        assert (maps[name].low95[0, 2], maps[name].flag[0, 2]) == (pytest.approx(estimate.low95, 1e-5), estimate.flag)

    masked = mcdrop.mrs.quantify(grid[:, :, None], mask=[[0, 0, 1], [0, 0, 0]], **PROTOCOL)
    assert np.argwhere(np.isfinite(masked["tNAA"].ratio_tcr)).tolist() == [[0, 2, 0]]
    with pytest.raises(ZeroDivisionError):
        mcdrop.mrs.quantify(grid, progress=lambda share: 1 / (share == 0), **PROTOCOL)


@pytest.mark.skipif(not os.environ.get("MCDROP_DATA"), reason="MCDROP_DATA is not set")
def test_edited_signals_in_either_layout_give_what_the_tool_gives(tmp_path):
    file = Path(os.environ["MCDROP_DATA"]) / "mrs/edited/simulated/s001_svs.nii.gz"
    subprocess.run([TOOL, "quantify", file, "--out", tmp_path, "--quiet"], check=True)
    rows = csv.DictReader((tmp_path / "results.csv").read_text(encoding="utf-8-sig").splitlines())
    expected = next(float(row["concentration"]) for row in rows if row["metabolite"] == "GABA+")
    both = np.frombuffer(gzip.decompress(file.read_bytes())[-2 * 2048 * 8 :], "c8").reshape(2, 2048)
    settings = {"mhz": 127.75, "bandwidth": 4000, "te": 68, "tr": 2000}
    for result in [
        mcdrop.mrs.quantify(both.T[None, None, None], **settings),
        mcdrop.mrs.quantify(both[::-1], editing="gaba", **settings),
    ]:
        assert result["GABA+"].ratio_tcr == pytest.approx(expected, rel=0.01) and result["GABA+"].editing == "gaba"
        assert np.std(result.difference - result.difference_fit) < 0.1 * np.std(result.difference)
    maps = mcdrop.mrs.quantify(np.broadcast_to(both.T, (2, 1, 1, 2048, 2)), **settings)
    assert maps["GABA+"].ratio_tcr == pytest.approx(np.full((2, 1, 1), expected), rel=0.01)


@pytest.mark.parametrize(
    "fid, changes, message",
    [
        (NOISE.real, {}, "one complex signal"),
        (NOISE.reshape(-1, 2), {}, "transients combined"),
        (NOISE[:9], {}, "64 to"),
        (NOISE * np.nan, {}, "NaN"),
        (NOISE, {"te": 0.03}, "a wrong unit"),
        (NOISE, {"mhz": "3T"}, "expected numbers"),
        (NOISE.reshape(2, 1, -1), {}, "no voxel shows"),
        (NOISE.reshape(2, 2, -1), {"mask": [1, 0]}, "mask: expected shape"),
        (NOISE.reshape(2, 2, -1), {"water": NOISE}, "the voxels of fid"),
        (NOISE, {"add": "gold"}, "2HG"),
        (NOISE, {"first_echo": 32}, "shorter than the echo time"),
        (NOISE, {"sequence": "mega"}, "steam"),
        (NOISE, {"tissue": (0.5, 0.5, 0)}, "need a water scan"),
    ],
)
def test_refusals(fid, changes, message):
    with pytest.raises(mcdrop.Error, match=message):
        mcdrop.mrs.quantify(fid, **PROTOCOL | changes)
