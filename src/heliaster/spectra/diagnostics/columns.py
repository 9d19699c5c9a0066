"""From labels and the verdict on them to the rows of a catalogue."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from heliaster.spectra.diagnostics.flags import LOW_SNR, Verdict, spelled
from heliaster.spectra.diagnostics.rare_stars import Signature, rare_kinds
from heliaster.spectra.diagnostics.uncertainty import label_pairs
from heliaster.spectra.io.grid import LIGHT_KM_S
from heliaster.spectra.preprocessing.batch import Batch, clipped, signal_to_noise
from heliaster.spectra.preprocessing.velocity import FASTEST_STAR_KM_S

Measurements: TypeAlias = dict[str, np.ndarray]

_WRONG_KM_S, _WRONG_SIGMAS = 40, 4
_LEAST_EXPLAINED = 0.35  # a model whose lines are not in the spectrum gives no velocity
_OTHER_INSTRUMENT_KM_S = 5
_MOST_TEFF_ERR, _MOST_LOGG_ERR, _MOST_FEH_ERR = 0.08, 0.5, 0.4


def correlation_names(labels: Sequence[str]) -> list[str]:
    return [f"{labels[one]}_{labels[other]}_corr" for one, other in label_pairs(len(labels))]


def measurements(
    batch: Batch,
    labels: Sequence[str],
    values: np.ndarray,
    errors: np.ndarray,
    verdict: Verdict,
    signature: Signature | None,
    format1: bool,
) -> Measurements:
    """Return the columns for `values` and `errors`, (spectra, labels) in their own units.

    A model of `format1` measures at the file's velocity, whatever the spectrum says.
    """
    fit = verdict.residuals
    stated, floor = np.array([(one.rv, one.rv_floor) for one in batch.spectra], float).T
    snr = signal_to_noise(batch.spectra)
    rv = batch.velocities + fit.shift * (1 + batch.velocities / LIGHT_KM_S)
    rv_err = np.sqrt(fit.shift_err**2 + floor**2 + batch.foreign * _OTHER_INSTRUMENT_KM_S**2)
    lost = (np.abs(rv) > FASTEST_STAR_KM_S + 2 * fit.shift_err) | (fit.explained < _LEAST_EXPLAINED)
    wrong = ~lost & (
        np.abs(rv - stated) > np.maximum(_WRONG_KM_S, _WRONG_SIGMAS * fit.shift_err) + 1.2 * floor
    )
    flags = verdict.flags | {"low_snr": snr < LOW_SNR}
    if format1:
        rv, from_file = batch.velocities, batch.velocities == stated
    else:
        flags |= {"clipped": clipped(batch.spectra), "no_velocity": lost, "wrong_redshift": wrong}
        rv[lost] = rv_err[lost] = np.nan
        from_file = np.isfinite(stated) & ~wrong & ~lost
    columns = {"rv": rv.round(2), "rv_err": rv_err.round(2)}
    for name, value, error in zip(labels, values.T, errors.T, strict=True):
        columns |= {name: value, f"{name}_err": error}
    if not format1:
        strength = signature.strength(batch.flux, fit.model) if signature else None
        flags |= rare_kinds(columns, strength) | {"imprecise": _imprecise(columns)}
    columns |= {
        "snr": snr.round(1),
        "chi2": fit.misfits[:, 0].astype(float).round(3),
        "flags": spelled(flags),
    }
    columns |= dict(
        zip(correlation_names(labels), verdict.correlations.T.astype(float).round(2), strict=True)
    )
    return columns | {"rv_file": stated.round(2), "rv_source": np.where(from_file, "file", "measured")}


def _imprecise(columns: Measurements) -> np.ndarray:
    teff, teff_err, logg_err, feh_err = (
        np.asarray(columns.get(name, np.nan)) for name in ("teff", "teff_err", "logg_err", "feh_err")
    )
    return (teff_err > _MOST_TEFF_ERR * teff) | (logg_err > _MOST_LOGG_ERR) | (feh_err > _MOST_FEH_ERR)
