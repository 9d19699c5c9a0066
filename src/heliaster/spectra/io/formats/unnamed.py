"""Spectra in tables whose columns may lack known names. These are taken in order, where the values leave no doubt."""

import numpy as np

from heliaster.errors import InputError
from heliaster.spectra.io import estimation
from heliaster.spectra.io.formats.cells import NUMERIC_ROLES, Cells
from heliaster.spectra.io.formats.header import Header
from heliaster.spectra.io.formats.names import chosen_first
from heliaster.spectra.io.instrument import FLUXES, NOISE, WAVELENGTHS
from heliaster.spectra.io.wavelengths import MIN_PIXELS
from heliaster.tables import Table, choice

# Lines add to the scatter of the flux, so true errors may lie well below it.
_ERROR_OVER_SCATTER = (0.25, 2.0)
_MAGNITUDES = (-3, 30)
_UP_OVER_DOWN = 1.5


def cells_of_table(table: Table, header: Header) -> Cells:
    """Return a table's arrays by role. Columns with no known name fill the roles wavelength, flux and noise."""
    file, all_labels = table.name, [table.header(column) for column in table.frame]
    labels = chosen_first(file, table.headers, all_labels, table.choices)
    arrays = {role: _values(table, role) for role in labels if role in NUMERIC_ROLES}
    lacking = [roles[0] for roles in (WAVELENGTHS, FLUXES) if not arrays.keys() & roles]
    spare = [column for column in table.unused if not _is_index(table, column)]
    may_hold_noise = not table.has_header and len(spare) + len(arrays) == 3 and table.chosen.isdisjoint(NOISE)
    if len(spare) < len(lacking):
        raise InputError(f"{file}: holds no rows of wavelength and flux. Check that it is a spectrum.")
    if lacking and len(spare) > len(lacking) + may_hold_noise:
        raise InputError(
            f"{file}: of its {len(all_labels)} columns, none is named {lacking[0]}. Give its name or number with "
            f"{choice(lacking[0])}."
        )
    for role, column in zip(lacking, spare, strict=False):
        arrays[role], labels[role] = _values(table, column), column
    if "flux" in lacking:
        _refuse_magnitudes(file, arrays["flux"], labels["flux"])

    third = table.plain_numbers(spare[-1]) if may_hold_noise and spare else None
    if third is None or not (third > 0).any():
        return Cells(file, arrays, labels, header)
    if "flux" in arrays and (noise := noise_role(arrays["flux"], third.to_numpy())):
        return Cells(file, arrays | {noise: third.to_numpy()}, labels, header)
    remedy = choice("flux_err", spare[-1])
    note = f"column {spare[-1]} is not clearly the noise, and is left out. If it is, give {remedy}"
    return Cells(file, arrays, labels, header, (note,))


def _values(table: Table, column: str) -> np.ndarray:
    if column != "mask":
        return table.numbers(column).to_numpy()
    marks = table.text("mask").str.lower()
    return (marks.notna() & ~marks.str.fullmatch(r"f(alse)?|0([.,]0*)?(e[-+]0+)?")).to_numpy()


def _is_index(table: Table, column: str) -> bool:
    """Tell whether `column` is the first one, and only numbers the rows, from 0 or from 1."""
    values = table.plain_numbers(column) if column == table.frame.columns[0] else None
    return (
        values is not None
        and len(values) > 1
        and values.iloc[0] in (0, 1)
        and bool((np.diff(values) == 1).all())
    )


def _refuse_magnitudes(file: str, values: np.ndarray, column: str) -> None:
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
