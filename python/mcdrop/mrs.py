"""Brain metabolites from a proton spectrum, by the fit of `mcdrop-mrs quantify`."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._progress import Report, reporting

_Value = TypeVar("_Value")
_Signals = NDArray[np.complexfloating[Any, Any]]


class Estimate(SimpleNamespace):
    """One row of results.csv. Every column that is not about files is an attribute; these are the main ones."""

    metabolite: str
    concentration: float
    unit: str
    low95: float
    high95: float
    ratio_tcr: float
    ratio_low95: float
    ratio_high95: float
    prior_free: float
    crlb: float
    prior_free_ratio_tcr: float
    shrinkage: float
    flag: str
    snr: float
    linewidth_hz: float


class _ByName(Mapping[str, _Value]):
    _estimates: dict[str, _Value]

    def __getitem__(self, name: str) -> _Value:
        return self._estimates[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._estimates)

    def __len__(self) -> int:
        return len(self._estimates)


class Quantification(_ByName[Estimate]):
    """The estimates by name, such as "tNAA".

    Attributes:
        rows: The same as a list of dicts, for `pandas.DataFrame`.
        notes: What was assumed, corrected or is in doubt.
        misfit: Why the model does not explain the spectrum. Unless it is empty, the estimates are no result.
        ppm: The axis of the three real curves `spectrum`, `fit` and `background`, which are OFF if it is edited.
        difference: ON - OFF of an edited spectrum, beside `difference_fit`. Otherwise both are None.
    """

    def __init__(self, members: Mapping[str, Any]) -> None:
        self.rows: list[dict[str, float | str]] = members["rows"]
        self.notes: list[str] = members["notes"]
        self.misfit: str = members["misfit"]
        self.ppm: NDArray[np.float64] = members["ppm"]
        self.spectrum: NDArray[np.float64] = members["spectrum"]
        self.fit: NDArray[np.float64] = members["fit"]
        self.background: NDArray[np.float64] = members["background"]
        self.difference: NDArray[np.float64] | None = members["difference"]
        self.difference_fit: NDArray[np.float64] | None = members["difference_fit"]
        self._estimates = {str(row["metabolite"]): Estimate(**row) for row in self.rows}

    def __repr__(self) -> str:
        line = "{0.metabolite:6}{0.concentration:8.3f} {0.unit}  {0.low95:.3f} to {0.high95:.3f}  {0.flag}"
        return "\n".join(line.format(estimate).rstrip() for estimate in self.values())


class Maps(_ByName[SimpleNamespace]):
    """A grid's estimates by name. Each has the tool's maps as attributes, such as `concentration` and `low95`.

    Every array has the grid's shape, and numbers are NaN where a voxel has no result.

    Attributes:
        unit: That of the concentrations: "mM" or "/tCr".
        state: For each voxel "left out", "fitted", "misfit" or "failed".
        remarks: Why a voxel is a misfit or has failed, or its stray peaks.
        snr: This, `linewidth_hz`, `residual` and `shift_ppm` are each voxel's quality.
        notes: What was assumed, corrected or is in doubt.
    """

    def __init__(self, members: Mapping[str, Any], shape: tuple[int, ...]) -> None:
        values = {key: array.reshape(shape, order="F") for key, array in members["values"].items()}
        self.unit: str = members["unit"]
        self.notes: list[str] = members["notes"]
        self.state: NDArray[np.str_] = np.array(["left out", "fitted", "misfit", "failed"])[values["state"].astype(int)]
        self.remarks: NDArray[np.object_] = np.array(members["remarks"], object).reshape(shape, order="F")
        self.snr: NDArray[np.float32] = values["snr"]
        self.linewidth_hz: NDArray[np.float32] = values["linewidth_hz"]
        self.residual: NDArray[np.float32] = values["residual"]
        self.shift_ppm: NDArray[np.float32] = values["shift_ppm"]
        self._estimates = {}
        for name in members["names"]:
            own = {key.removeprefix(f"{name}_"): array for key, array in values.items() if key.startswith(f"{name}_")}
            own["flag"] = np.array(["", "prior", "misfit", "water"])[np.nan_to_num(own["flag"]).astype(int)]
            self._estimates[name] = SimpleNamespace(**own)

    def __repr__(self) -> str:
        return f"<Maps of shape {self.state.shape} in {self.unit}: {np.sum(self.state == 'fitted')} voxels fitted>"


def _signals(name: str, given: ArrayLike, edited: bool) -> _Signals:
    """The signals along NIfTI-MRS's axes: three of space, time, and transients. A large grid is not copied."""
    samples = np.asarray(given)
    if np.squeeze(samples).ndim == 1:
        samples = samples.reshape(1, 1, 1, -1)
    elif samples.ndim == 2 and edited:
        samples = (samples if len(samples) > samples.shape[1] else samples.T)[None, None, None]
    elif samples.ndim == 3:
        samples = samples[:, :, None]
    if samples.ndim < 4 or samples.dtype.kind != "c" or samples.size == 0:
        raise _core.ArgumentError(
            f"{name}: expected one complex signal, with coils and transients combined; the axes (x, y, z, time);"
            f' or ON and OFF with editing="gaba". Got {samples.dtype} of shape {np.shape(given)}'
        )
    samples = np.require(samples, np.complex64 if samples.itemsize == 8 else np.complex128, ["ALIGNED"])
    return samples.reshape(*samples.shape[:4], -1, order="F")


def _quantify_grid(
    signals: tuple[_Signals, _Signals | None],
    shape: tuple[int, ...],
    mask: ArrayLike | None,
    settings: tuple[_core.Acquisition, _core.QuantifyOptions],
    progress: bool | Report | None,
) -> Maps:
    if mask is not None and np.squeeze(mask).shape != tuple(extent for extent in shape if extent > 1):
        raise _core.ArgumentError(f"mask: expected shape {shape}, got {np.shape(mask)}")
    inside = None if mask is None else np.ravel(np.asarray(mask) > 0, order="F")
    with reporting(progress) as report:
        maps = Maps(_core.quantify_grid(*signals, inside, *settings, report), shape)
    if lost := np.isin(maps.state, ["misfit", "failed"]).sum():
        warnings.warn(f"{lost} of the voxels have no result: see `state` and `remarks`.", stacklevel=3)
    return maps


def quantify(
    fid: ArrayLike,
    *,
    mhz: float,
    bandwidth: float,
    te: float,
    sequence: Literal["press", "steam", "slaser", "laser", "special"] | None = None,
    water: ArrayLike | None = None,
    tr: float | None = None,
    mixing_time: float | None = None,
    first_echo: float | None = None,
    add: str | Sequence[str] = (),
    editing: Literal["gaba", "none"] | None = None,
    tissue: Sequence[float] | None = None,
    relaxation: Literal["none", "literature", "t2"] | None = None,
    water_mm: float | None = None,
    water_attenuation: float | None = None,
    metabolite_attenuation: float | None = None,
    eddy_correction: bool = True,
    mask: ArrayLike | None = None,
    progress: bool | Report | None = None,
) -> Any:
    """Quantifies a spectrum or a grid, and warns if the fit does not explain it. Several threads may call it at once.

    Args:
        fid: The complex signal in time, in NIfTI-MRS's convention, with water at zero frequency. A grid has the
            axes (x, y, time) or (x, y, z, time). Axes after those four hold transients, but not coils.
        mhz: The spectrometer frequency.
        bandwidth: The spectral width in Hz.
        te: The echo time in ms.
        sequence: If it is not given, the fit allows for any.
        water: The same voxel's unsuppressed signal. It corrects eddy currents, and gives mM in place of ratios.
        tr: The repetition time in ms, for the correction of relaxation. Without it, only T2 is corrected.
        mixing_time: STEAM's mixing time in ms.
        first_echo: PRESS's TE1 in ms.
        add: More compounds to fit, such as "2HG".
        editing: Whether the transients are ON and OFF of MEGA-PRESS, in any order. By default the signals decide.
            With "gaba", `fid` and `water` may have two axes, of which the longer is time.
        tissue: The voxel's fractions of grey matter, white matter and CSF.
        relaxation: This and the rest are the tool's options of the same names.
        mask: The voxels of a grid to fit. By default they are those that show metabolites.
        progress: For a grid: True for a bar, or a function of the share that is done.

    Returns:
        A `Quantification` for one voxel, and `Maps` for a grid.
    """
    edited = str(editing).lower() == "gaba"
    signals = _signals("fid", fid, edited), None if water is None else _signals("water", water, edited)
    if signals[1] is not None and signals[1].shape[:3] != signals[0].shape[:3]:
        raise _core.ArgumentError(
            f"water: expected the voxels of fid, {signals[0].shape[:3]}, got {signals[1].shape[:3]}"
        )
    scaling = water_mm, water_attenuation, metabolite_attenuation, tissue, relaxation
    if water is None and any(setting is not None for setting in scaling[:-1]):
        raise _core.ArgumentError("tissue fractions and attenuations need a water scan")
    added = [str(name).strip() for name in (add.split(",") if isinstance(add, str) else add)]
    try:
        acquisition = _core.Acquisition(mhz, bandwidth, te, tr, mixing_time, first_echo, sequence, editing)
        settings = acquisition, _core.QuantifyOptions(_core.WaterScaling(*scaling), bool(eddy_correction), added)
    except TypeError:
        raise _core.ArgumentError("expected numbers as the settings, and three of them as the tissue") from None
    if signals[0].shape[:3] != (1, 1, 1):
        shape = np.shape(fid)[:2] if np.ndim(fid) == 3 else signals[0].shape[:3]
        return _quantify_grid(signals, shape, mask, settings, progress)
    if mask is not None:
        raise _core.ArgumentError("a mask needs a grid of voxels")
    result = Quantification(_core.quantify(*signals, *settings))
    if result.misfit:
        warnings.warn(f"The estimates are no result. {result.misfit}", stacklevel=2)
    return result
