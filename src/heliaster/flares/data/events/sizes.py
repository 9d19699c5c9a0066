"""Find each flare's GOES class: in one column, in a letter and a size, or in a peak flux."""

import pandas as pd

from heliaster.errors import InputError
from heliaster.flares.data.events.classes import class_name
from heliaster.flares.data.sources import first_cells, with_column_holding
from heliaster.tables import Table, choice, convert_distinct

_LARGEST_X = 50
"""No flare on record comes near this size, so "X 69" is NGDC's spelling of X6.9."""


def with_classes(table: Table) -> Table:
    """Give the table a `goes_class` column with sizes, if it holds them in any form."""
    if "size" not in table.chosen and "flux" not in table.chosen:
        table = with_column_holding(
            table, "goes_class", lambda cells: _plain(cells).str.fullmatch(r"[ABCMX]\d.*")
        )
    # A column that is only called flux is often the fluence, in J/m2.
    has_peak_flux = "flux" in table and ("flux" in table.chosen or table.header("flux").lower() != "flux")
    if "goes_class" not in table:
        if "flux" in table and not has_peak_flux:
            raise InputError(
                f"{table.name}: no column of GOES classes. Name one with {choice('goes_class')}, or if "
                f"{table.header('flux')} is the peak flux and not the fluence, give {choice('flux')}."
            )
        return _from_flux(table, "flux") if has_peak_flux else table
    cells = _plain(first_cells(table, "goes_class"))
    if cells.str.fullmatch(r"[\d.]+E-0?[3-9]|0\.00\d+").mean() > 0.5:
        return _from_flux(table, "goes_class")
    if not cells.str.fullmatch("[ABCMX]").mean() > 0.5:
        return table
    if "size" in table and "flux" not in table.chosen:
        return _from_letter_and_size(table)
    if has_peak_flux:
        return _from_flux(table, "flux")
    if "size" not in table.chosen:
        raise InputError(
            f"{table.name}: the classes have no sizes, such as the 2.3 of M2.3. Name their column with "
            f"{choice('size')}, or read M as M1.0 with {choice('size', repr(''))}."
        )
    return table


def goes_classes(table: Table) -> pd.Series:
    """Return the classes spelt as M1.3."""
    written = table.text("goes_class")
    classes = convert_distinct(written, _plain)
    if len(classes) and classes.str.fullmatch(r"[ABCMX][1-9]\d\d?").all():
        # NGDC writes M2.3 as "M 23". A size above 10 shows that spelling, except in the X class.
        sizes = classes.str[1:].astype("int64")
        is_x = classes.str.startswith("X")
        if (sizes[~is_x] > 10).any() or (sizes > _LARGEST_X).any():
            return classes.str.replace(r"(\d)$", r".\1", regex=True)
        if (apart := written.str.contains(r"^\w\s")).any():
            table.refuse("goes_class", apart, "may be in tenths. Write whole classes, such as X17 or X1.7.")
    if (bad := ~classes.str.fullmatch(r"([ABCM](\d|10)|X\d\d?)(\.\d*)?|[ABCMX]")).any():
        table.refuse(
            "goes_class", bad, f"is not a GOES class. Write it like M1.3.{table.offer('goes_class')}"
        )
    return classes


def _plain(cells: pd.Series) -> pd.Series:
    """Leave out marks of saturation or doubt, and the optical class of "X9.3/2B"."""
    marks = r"[\s>~*+?]|-?CLASS|/.*"
    text = cells.str.upper().str.replace(marks, "", regex=True).str.replace(",", ".")
    return text.str.replace(r"^([ABCMX])-", r"\1", regex=True)


def _from_letter_and_size(table: Table) -> Table:
    letters, sizes = _plain(table.text("goes_class")), table.numbers("size")
    if (bad := letters.notna() & ~sizes.between(0.01, 999)).any():
        problem = f"is not the size of a class, as 2.3 is of M2.3. Correct it, or give {choice('size')}."
        table.refuse("size", bad, problem)
    spelt = sizes.round(2).astype("str")
    # Whole numbers may be NGDC's tenths, so they stay apart from their letter for `goes_classes` to judge.
    if (sizes.dropna() % 1 == 0).all() and sizes.min() >= 10:
        spelt = " " + spelt.str.removesuffix(".0")
    return table.assign(goes_class=letters + spelt)


def _from_flux(table: Table, column: str) -> Table:
    flux = table.numbers(column)
    if (bad := flux.notna() & ~flux.between(1e-9, 9.9e-3)).any():
        table.refuse(column, bad, "is not a peak flux in W/m2. Give GOES classes such as M1.3.")
    return table.assign(goes_class=flux.map(class_name, na_action="ignore").astype("str"))
