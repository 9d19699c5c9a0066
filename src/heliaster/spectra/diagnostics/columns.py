"""Compute the measured columns of the catalogue: labels, radial velocity, S/N, chi-squared and flags."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from heliaster.spectra.diagnostics.flags import LOW_SNR, Assessment, flags_as_text
from heliaster.spectra.diagnostics.lines import h_alpha_emission, too_sharp
from heliaster.spectra.diagnostics.residuals import Residuals
from heliaster.spectra.diagnostics.uncertainty import label_pairs
from heliaster.spectra.io.grid import LIGHT_KM_S
from heliaster.spectra.preprocessing.batch import Batch, clipped, signal_to_noise
from heliaster.spectra.preprocessing.window import FASTEST_STAR_KM_S

Measurements: TypeAlias = dict[str, np.ndarray]

# A file's velocity is wrong if it differs from ours by more than each of these, in pixels, km/s and sigmas.
_WRONG_PIXELS, _WRONG_KM_S, _WRONG_SIGMAS = 0.58, 10, 4
_LEAST_EXPLAINED = 0.35  # A model spectrum that explains less of the observed lines gives no velocity.
_OTHER_INSTRUMENT_KM_S = 5  # the error of another instrument's velocity scale against LAMOST's
_MOST_TEFF_ERR, _MOST_LOGG_ERR, _MOST_FEH_ERR = 0.08, 0.5, 0.4


def correlation_names(labels: Sequence[str]) -> list[str]:
    """Return the names of the columns that hold the correlations of errors, such as "teff_logg_corr"."""
    return [f"{labels[one]}_{labels[other]}_corr" for one, other in label_pairs(len(labels))]


def measurements(
    batch: Batch,
    labels: Sequence[str],
    estimates: Measurements,
    assessment: Assessment,
    other_flags: Mapping[str, np.ndarray],
    velocity_floor: float,
) -> Measurements:
    """Return every measured column of a batch of spectra, by name.

    `estimates` holds the labels and their errors in physical units. `other_flags` add to, or replace, the flags of
    the `assessment`. `velocity_floor` is the smallest error of a radial velocity, in km/s.
    """
    fit, snr = assessment.residuals, signal_to_noise(batch.spectra, batch.window)
    velocities, velocity_flags = _velocities(batch, fit, velocity_floor)
    flags = assessment.flags | dict(other_flags) | velocity_flags
    flags |= {
        "low_snr": snr < LOW_SNR,
        "clipped": clipped(batch.spectra, batch.window),
        "imprecise": _imprecise(estimates),
        "emission": flags.get("emission", False) | h_alpha_emission(batch.flux),
        "deep_lines": flags.get("deep_lines", False) | too_sharp(fit, batch.blur),
    }
    quality = {
        "snr": snr.round(1),
        "chi2": fit.misfits[:, 0].astype(float).round(3),
        "flags": flags_as_text(flags),
    }
    correlations = zip(
        correlation_names(labels), assessment.correlations.T.astype(float).round(2), strict=True
    )
    return velocities | estimates | quality | dict(correlations)


def _velocities(batch: Batch, fit: Residuals, floor: float) -> tuple[Measurements, dict[str, np.ndarray]]:
    """Return the radial-velocity columns, and the masks of the two velocity flags. `floor` is in km/s."""
    grid = batch.window.grid
    stated, scale_error = np.array([(one.rv, one.rv_floor) for one in batch.spectra], float).T
    rv = batch.velocities + fit.shift * (1 + batch.velocities / LIGHT_KM_S)
    fit_error = np.hypot(fit.shift_err, floor)
    instrument_error = batch.other_instrument * grid.is_lamost * _OTHER_INSTRUMENT_KM_S
    rv_err = np.sqrt(fit_error**2 + scale_error**2 + instrument_error**2)
    no_velocity = (np.abs(rv) > FASTEST_STAR_KM_S + 2 * fit_error) | (fit.explained < _LEAST_EXPLAINED)
    allowed = np.maximum(max(_WRONG_PIXELS * grid.pixel_km_s, _WRONG_KM_S), _WRONG_SIGMAS * fit_error)
    wrong = ~no_velocity & (np.abs(rv - stated) > allowed + 1.2 * scale_error)
    rv[no_velocity] = rv_err[no_velocity] = np.nan
    columns = {
        "rv": rv.round(2),
        "rv_err": rv_err.round(2),
        "rv_file": stated.round(2),
        "rv_source": np.where(np.isfinite(stated) & ~wrong & ~no_velocity, "file", "measured"),
    }
    return columns, {"no_velocity": no_velocity, "wrong_redshift": wrong}


def _imprecise(columns: Measurements) -> np.ndarray:
    """Mark the spectra whose error in Teff, log g or [Fe/H] is too large for the row to be trusted."""
    teff, teff_err, logg_err, feh_err = (
        np.asarray(columns.get(name, np.nan)) for name in ("teff", "teff_err", "logg_err", "feh_err")
    )
    return (teff_err > _MOST_TEFF_ERR * teff) | (logg_err > _MOST_LOGG_ERR) | (feh_err > _MOST_FEH_ERR)
