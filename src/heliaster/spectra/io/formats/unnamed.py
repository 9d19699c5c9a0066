"""Read spectra from tables whose columns may have no names, or unknown ones.

Such columns are taken in the order wavelength, flux and noise, but only where their values leave no doubt.
"""

import numpy as np

from heliaster.errors import InputError
from heliaster.spectra.io import estimation
from heliaster.spectra.io.formats.file_arrays import NUMERIC_ROLES, FileArrays
from heliaster.spectra.io.formats.header import Header
from heliaster.spectra.io.formats.names import chosen_first
from heliaster.spectra.io.instrument import FLUXES, NOISE, WAVELENGTHS
from heliaster.spectra.io.wavelengths import MIN_PIXELS
from heliaster.tables import Table, choice

# The plausible ratios of a stated error to the scatter of the flux. Spectral lines add to the scatter, so a true
# error may lie well below it.
_ERROR_OVER_SCATTER = (0.25, 2.0)
_MAGNITUDES = (-3, 30)  # the range of values that could be stellar magnitudes
_UP_OVER_DOWN = 1.5  # lines point upwards if the upward deviations exceed the downward ones by this factor


def arrays_of_table(table: Table, header: Header) -> FileArrays:
    """Collect a table's arrays under their roles. Columns without a known name become wavelength, flux and noise."""
    file = table.name
    all_labels = [table.header(column) for column in table.frame]
    labels = chosen_first(file, table.headers, all_labels, table.choices)
    arrays = {role: _values(table, role) for role in labels if role in NUMERIC_ROLES}
    missing_roles = [roles[0] for roles in (WAVELENGTHS, FLUXES) if not arrays.keys() & roles]
    unnamed = [column for column in table.unused if not _is_index(table, column)]
    has_three_columns = len(unnamed) + len(arrays) == 3
    may_hold_noise = has_three_columns and not table.has_header and table.chosen.isdisjoint(NOISE)
    if len(unnamed) < len(missing_roles):
        raise InputError(
            f"{file}: the table has too few columns to hold both wavelength and flux. Check that the file is a "
            "spectrum with a row for each pixel."
        )
    if missing_roles and len(unnamed) > len(missing_roles) + may_hold_noise:
        role = missing_roles[0]
        raise InputError(
            f"{file}: the table has {len(all_labels)} columns, and none is named {role}. Give the name or number of "
            f"the {role} column with {choice(role)}."
        )
    for role, column in zip(missing_roles, unnamed, strict=False):
        arrays[role] = _values(table, column)
        labels[role] = column
    if "flux" in missing_roles:
        _refuse_magnitudes(file, arrays["flux"], labels["flux"])

    third = table.plain_numbers(unnamed[-1]) if may_hold_noise and unnamed else None
    if third is None or not (third > 0).any():
        return FileArrays(file, arrays, labels, header)
    if "flux" in arrays and (noise := noise_role(arrays["flux"], third.to_numpy())):
        return FileArrays(file, arrays | {noise: third.to_numpy()}, labels, header)
    note = (
        f"column {unnamed[-1]} has no name and is not clearly the noise, so it is ignored and the noise is estimated "
        f"from the flux. If that column holds the errors of the flux, give {choice('flux_err', unnamed[-1])}"
    )
    return FileArrays(file, arrays, labels, header, (note,))


def _values(table: Table, column: str) -> np.ndarray:
    """Return a column as numbers. The column `mask` gives booleans, which are false for 0, False and blank cells."""
    if column != "mask":
        return table.numbers(column).to_numpy()
    marks = table.text("mask").str.lower()
    return (marks.notna() & ~marks.str.fullmatch(r"f(alse)?|0([.,]0*)?(e[-+]0+)?")).to_numpy()


def _is_index(table: Table, column: str) -> bool:
    """Tell whether `column` is the table's first column and merely numbers the rows, from 0 or from 1."""
    values = table.plain_numbers(column) if column == table.frame.columns[0] else None
    return (
        values is not None
        and len(values) > 1
        and values.iloc[0] in (0, 1)
        and bool((np.diff(values) == 1).all())
    )


def _refuse_magnitudes(file: str, values: np.ndarray, column: str) -> None:
    """Raise an error if an unnamed column could hold magnitudes: its values are of that size and its lines point up."""
    from scipy.ndimage import median_filter

    known = values[np.isfinite(values)]
    if len(known) < MIN_PIXELS or not _MAGNITUDES[0] < np.median(known) < _MAGNITUDES[1]:
        return
    # A few thousand pixels are enough to tell.
    known = known[:: len(known) // 4000 + 1]
    continuum = median_filter(known, len(known) // 40 + 5, mode="nearest")
    down, up = np.quantile(known - continuum, [0.02, 0.98])
    if up > _UP_OVER_DOWN * -down > 0:
        raise InputError(
            f"{file}: the spectral lines in column {column} point upwards, as they do in magnitudes. If the column "
            f"holds magnitudes, give {choice('magnitude', column)}. If it holds flux, give {choice('flux', column)}."
        )


def noise_role(flux: np.ndarray, values: np.ndarray) -> str | None:
    """Tell whether the unnamed `values` are errors ("flux_err"), variances ("variance") or inverse variances ("ivar").

    Each reading is compared with the pixel-to-pixel scatter of `flux`. Return None unless exactly one reading matches.
    """
    with np.errstate(all="ignore"):
        good = np.isfinite(flux) & (flux != 0) & (values > 0)
        if good.sum() < MIN_PIXELS:
            return None
        scale = np.abs(flux[good]).mean()
        scatter = scale * np.median(estimation.noise(flux[good][None] / scale))
        typical = np.median(values[good])
        errors = {"flux_err": typical, "variance": typical**0.5, "ivar": typical**-0.5}
        least, most = _ERROR_OVER_SCATTER
        matching = [role for role, error in errors.items() if least < error / scatter < most]
    return matching[0] if len(matching) == 1 else None
