"""Brain metabolites from a proton spectrum, by the fit of `mcdrop-mrs quantify`."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core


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


class Quantification(Mapping[str, Estimate]):
    """The estimates by name, such as "tNAA".

    Attributes:
        rows: The same as a list of dicts, for `pandas.DataFrame`.
        notes: What was assumed, corrected or is in doubt.
        misfit: Why the model does not explain the spectrum. Unless it is empty, the estimates are no result.
        ppm: The axis of the three real curves `spectrum`, `fit` and `background`.
    """

    def __init__(self, members: Mapping[str, Any]) -> None:
        self.rows: list[dict[str, float | str]] = members["rows"]
        self.notes: list[str] = members["notes"]
        self.misfit: str = members["misfit"]
        self.ppm: NDArray[np.float64] = members["ppm"]
        self.spectrum: NDArray[np.float64] = members["spectrum"]
        self.fit: NDArray[np.float64] = members["fit"]
        self.background: NDArray[np.float64] = members["background"]
        self._estimates = {str(row["metabolite"]): Estimate(**row) for row in self.rows}

    def __getitem__(self, name: str) -> Estimate:
        return self._estimates[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._estimates)

    def __len__(self) -> int:
        return len(self._estimates)

    def __repr__(self) -> str:
        line = "{0.metabolite:6}{0.concentration:8.3f} {0.unit}  {0.low95:.3f} to {0.high95:.3f}  {0.flag}"
        return "\n".join(line.format(estimate).rstrip() for estimate in self.values())


def _signal(name: str, given: ArrayLike) -> NDArray[np.complex128]:
    samples = np.squeeze(given)
    if samples.ndim != 1 or samples.dtype.kind != "c":
        got = f"{samples.dtype} of shape {np.shape(given)}"
        raise _core.ArgumentError(f"{name}: expected one complex signal, with coils and transients combined, got {got}")
    return np.require(samples, np.complex128, ["C_CONTIGUOUS", "ALIGNED"])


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
    tissue: Sequence[float] | None = None,
    relaxation: Literal["none", "literature", "t2"] | None = None,
    water_mm: float | None = None,
    water_attenuation: float | None = None,
    metabolite_attenuation: float | None = None,
    eddy_correction: bool = True,
) -> Quantification:
    """Quantifies one spectrum, and warns if the fit does not explain it. Several threads may call it at once.

    Args:
        fid: The complex signal in time, in NIfTI-MRS's convention, with water at zero frequency.
        mhz: The spectrometer frequency.
        bandwidth: The spectral width in Hz.
        te: The echo time in ms.
        sequence: If it is not given, the fit allows for any.
        water: The same voxel's unsuppressed signal. It corrects eddy currents, and gives mM in place of ratios.
        tr: The repetition time in ms, for the correction of relaxation. Without it, only T2 is corrected.
        mixing_time: STEAM's mixing time in ms.
        first_echo: PRESS's TE1 in ms.
        add: More compounds to fit, such as "2HG".
        tissue: The voxel's fractions of grey matter, white matter and CSF.
        relaxation: This and the rest are the tool's options of the same names.
    """
    signals = _signal("fid", fid), None if water is None else _signal("water", water)
    scaling = water_mm, water_attenuation, metabolite_attenuation, tissue, relaxation
    if water is None and any(setting is not None for setting in scaling[:-1]):
        raise _core.ArgumentError("tissue fractions and attenuations need a water scan")
    try:
        acquisition = _core.Acquisition(mhz, bandwidth, te, tr, mixing_time, first_echo, sequence)
        settings = acquisition, _core.WaterScaling(*scaling)
    except TypeError:
        raise _core.ArgumentError("expected numbers as the settings, and three of them as the tissue") from None
    added = [str(name).strip() for name in (add.split(",") if isinstance(add, str) else add)]
    result = Quantification(_core.quantify(*signals, *settings, bool(eddy_correction), added))
    if result.misfit:
        warnings.warn(f"The estimates are no result. {result.misfit}", stacklevel=2)
    return result
