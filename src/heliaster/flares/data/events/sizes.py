"""Read each flare's GOES class, whether a table gives it as "M2.3", as a letter and a size, or as a peak flux."""

import pandas as pd

from heliaster.errors import InputError
from heliaster.flares.data.events.classes import class_name
from heliaster.flares.data.sources import first_cells, with_column_holding
from heliaster.tables import Table, choice, convert_distinct

_LARGEST_X = 50
"""No recorded flare comes near X50, so a larger size, as in "X 69", is NGDC's way to write tenths: X6.9."""


def with_classes(table: Table) -> Table:
    """Return the table with a column `goes_class` such as "M2.3", made from whichever columns give the classes."""
    if "size" not in table.chosen and "flux" not in table.chosen:
        table = with_column_holding(
            table, "goes_class", lambda cells: _plain(cells).str.fullmatch(r"[ABCMX]\d.*")
        )
    # A column that is only called flux is often the fluence, in J/m2.
    has_peak_flux = "flux" in table and ("flux" in table.chosen or table.header("flux").lower() != "flux")
    if "goes_class" not in table:
        if "flux" in table and not has_peak_flux:
            raise InputError(
                f"{table.name}: there is no column of GOES classes. Name that column with "
                f"{choice('goes_class')}. Or, if the column {table.header('flux')} is the peak flux in W/m2 "
                f"and not the fluence, give {choice('flux')}."
            )
        return _from_flux(table, "flux") if has_peak_flux else table
    cells = _plain(first_cells(table, "goes_class"))
    holds_fluxes = cells.str.fullmatch(r"[\d.]+E-0?[3-9]|0\.00\d+").mean() > 0.5
    if holds_fluxes:
        return _from_flux(table, "goes_class")
    holds_letters_alone = cells.str.fullmatch("[ABCMX]").mean() > 0.5
    if not holds_letters_alone:
        return table
    if "size" in table and "flux" not in table.chosen:
        return _from_letter_and_size(table)
    if has_peak_flux:
        return _from_flux(table, "flux")
    if "size" not in table.chosen:
        raise InputError(
            f"{table.name}: the flare classes are letters with no sizes, such as the 2.3 of M2.3. Name the "
            f"column of sizes with {choice('size')}, or read each M as M1.0 with {choice('size', repr(''))}."
        )
    return table


def goes_classes(table: Table) -> pd.Series:
    """Return the column `goes_class` in the standard spelling, such as M1.3, and refuse cells that are no class."""
    written = table.text("goes_class")
    classes = convert_distinct(written, _plain)
    if len(classes) and classes.str.fullmatch(r"[ABCMX][1-9]\d\d?").all():
        # NGDC writes M2.3 as "M 23". A size above 10 shows that spelling, except in the X class.
        sizes = classes.str[1:].astype("int64")
        is_x = classes.str.startswith("X")
        if (sizes[~is_x] > 10).any() or (sizes > _LARGEST_X).any():
            return classes.str.replace(r"(\d)$", r".\1", regex=True)
        if (apart := written.str.contains(r"^\w\s")).any():
            table.refuse(
                "goes_class",
                apart,
                "may be in tenths, as NGDC writes X1.7 as 'X 17'. Write the class without a space, as X17 or "
                "X1.7.",
            )
    if (bad := ~classes.str.fullmatch(r"([ABCM](\d|10)|X\d\d?)(\.\d*)?|[ABCMX]")).any():
        table.refuse(
            "goes_class", bad, f"is not a GOES class. Write it like M1.3.{table.offer('goes_class')}"
        )
    return classes


def _plain(cells: pd.Series) -> pd.Series:
    """Return class cells in upper case, without marks of saturation or doubt, or the optical class in "X9.3/2B"."""
    marks = r"[\s>~*+?]|-?CLASS|/.*"
    text = cells.str.upper().str.replace(marks, "", regex=True).str.replace(",", ".")
    return text.str.replace(r"^([ABCMX])-", r"\1", regex=True)


def _from_letter_and_size(table: Table) -> Table:
    """Make the column `goes_class` by joining a column of letters, such as M, with a column of sizes, such as 2.3."""
    letters, sizes = _plain(table.text("goes_class")), table.numbers("size")
    if (bad := letters.notna() & ~sizes.between(0.01, 999)).any():
        problem = (
            "is not the size of a class, such as the 2.3 of M2.3. Correct the cell, or name the right column "
            f"with {choice('size')}."
        )
        table.refuse("size", bad, problem)
    spelt = sizes.round(2).astype("str")
    # Whole numbers may be NGDC's tenths, so they stay apart from their letter for `goes_classes` to judge.
    if (sizes.dropna() % 1 == 0).all() and sizes.min() >= 10:
        spelt = " " + spelt.str.removesuffix(".0")
    return table.assign(goes_class=letters + spelt)


def _from_flux(table: Table, column: str) -> Table:
    """Make the column `goes_class` from a column of peak fluxes in W/m2."""
    flux = table.numbers(column)
    if (bad := flux.notna() & ~flux.between(1e-9, 9.9e-3)).any():
        table.refuse(
            column, bad, "is not a peak flux in W/m2. Convert the column, or give GOES classes such as M1.3."
        )
    return table.assign(goes_class=flux.map(class_name, na_action="ignore").astype("str"))
