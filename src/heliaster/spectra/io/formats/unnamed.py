"""Columns that have no known name: wavelength, flux and perhaps noise, where the values leave no doubt."""

import numpy as np

from heliaster.errors import InputError
from heliaster.spectra.io import estimation
from heliaster.spectra.io.wavelengths import MIN_PIXELS
from heliaster.tables import choice

# Lines add to the scatter of the flux, so true errors may lie well below it.
_ERROR_OVER_SCATTER = (0.25, 2.0)
_MAGNITUDES = (-3, 30)
_UP_OVER_DOWN = 1.5


def counts_rows(values: np.ndarray) -> bool:
    """Tell whether a column only numbers the rows, from 0 or from 1."""
    return len(values) > 1 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def refuse_magnitudes(file: str, values: np.ndarray, column: str) -> None:
    """Refuse unnamed values that could be magnitudes: they are of that size, and their lines point upwards."""
    from scipy.ndimage import median_filter

    known = values[np.isfinite(values)]
    if len(known) < MIN_PIXELS or not _MAGNITUDES[0] < np.median(known) < _MAGNITUDES[1]:
        return
    # A few thousand pixels are enough to tell.
    known = known[:: len(known) // 4000 + 1]
    down, up = np.quantile(known - median_filter(known, len(known) // 40 + 5, mode="nearest"), [0.02, 0.98])
    if up > _UP_OVER_DOWN * -down > 0:
        raise InputError(
            f"{file}: the lines in column {column} point upwards, as they do in magnitudes. "
            f"Give {choice('magnitude', column)}, or else {choice('flux', column)}."
        )


def noise_role(flux: np.ndarray, values: np.ndarray) -> str | None:
    """Return "flux_err", "variance" or "ivar", if `values` match the scatter of the flux in that way alone."""
    with np.errstate(all="ignore"):
        good = np.isfinite(flux) & (flux != 0) & (values > 0)
        if good.sum() < MIN_PIXELS:
            return None
        unit, typical = np.abs(flux[good]).mean(), np.median(values[good])
        scatter = unit * np.median(estimation.noise(flux[good][None] / unit))
        errors = {"flux_err": typical, "variance": typical**0.5, "ivar": typical**-0.5}
        least, most = _ERROR_OVER_SCATTER
        matching = [role for role, error in errors.items() if least < error / scatter < most]
    return matching[0] if len(matching) == 1 else None


def with_third_column(
    arrays: dict[str, np.ndarray], values: np.ndarray, column: str
) -> tuple[dict[str, np.ndarray], tuple[str, ...]]:
    """Return `arrays` with the third column as their noise, or else without it and with a note that says so."""
    if "flux" in arrays and (role := noise_role(arrays["flux"], values)):
        return arrays | {role: values}, ()
    if not (values > 0).any():
        return arrays, ()
    note = f"column {column} is not clearly the noise, and is left out. If it is, give {choice('flux_err', column)}"
    return arrays, (note,)
