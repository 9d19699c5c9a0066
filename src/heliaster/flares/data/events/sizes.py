"""Find each flare's GOES class: in one column, in a letter and a size, or in a peak flux."""

import numpy as np
import pandas as pd

from heliaster.errors import InputError, warn
from heliaster.flares.data.events.classes import CLASS_FLUX
from heliaster.tables import Table, choice

_SIZE_NAMES = (
    *("magnitude", "mag", "intensity", "flare_intensity", "xray_intensity", "level", "subclass", "strength"),
    *("class_value", "class_number", "class_size", "flare_size", "flare_magnitude", "value"),
)
_FLUX_NAMES = ("peak_flux", "max_flux", "flux_peak", "goes_flux", "xray_flux", "xrsb_flux", "xrsb_irrad")
_WITH_SIZE = r"[ABCMX][0-9]{1,3}(\.[0-9]*)?"


def with_classes(table: Table) -> Table:
    """Give the table a `goes_class` column with sizes, if it holds them in any form."""
    table = table.recognise("goes_class", lambda cells: _mostly(cells, _WITH_SIZE))
    if "goes_class" not in table:
        if flux := "flux" if "flux" in table else table.find(*_FLUX_NAMES):
            return _from_flux(table.taking("goes_class", flux))
        table = table.recognise("goes_class", lambda cells: _mostly(cells, "[ABCMX]") and cells.nunique() > 1)
    if "goes_class" not in table or not len(cells := table.sample("goes_class")):
        return table
    if _mostly(cells, "[ABCMX]"):
        return _with_sizes(table)
    return _from_flux(table) if _mostly(cells, r"[\d.]+E-0?[3-9]|0\.00\d+") else table


def goes_classes(table: Table) -> pd.Series:
    """Return classes spelt as M1.3."""
    classes = _plain(table.text("goes_class"))
    # NGDC writes M2.3 as "M 23". Only X goes beyond 9.9.
    if classes.str.fullmatch(r"[ABCMX][1-9]\d\d?").all() and not classes.str.startswith("X").all():
        classes = classes.str.replace(r"(\d)$", r".\1", regex=True)
    if (bad := ~classes.str.fullmatch(r"[ABCMX]([0-9]{1,2}(\.[0-9]*)?)?")).any():
        table.refuse(
            "goes_class", bad, f"is not a GOES class. Write it like M1.3.{table.offer('goes_class')}"
        )
    return classes


def _plain(cells: pd.Series) -> pd.Series:
    """Leave out marks of saturation or doubt, and the optical class of "X9.3/2B"."""
    marks = r"[\s>~*+?]|-?CLASS|/.*"
    text = cells.str.upper().str.replace(marks, "", regex=True).str.replace(",", ".")
    return text.str.replace(r"^([ABCMX])-", r"\1", regex=True)


def _mostly(cells: pd.Series, pattern: str) -> bool:
    return bool(_plain(cells).str.fullmatch(pattern).mean() > 0.5)


def _with_sizes(table: Table) -> Table:
    letters = _plain(table.text("goes_class"))
    floor = letters.map(CLASS_FLUX).astype("float64")
    following = table.frame.columns[table.frame.columns.get_loc("goes_class") + 1 :][:1]
    named = ["size"] if "size" in table else list(filter(None, [table.find(*_SIZE_NAMES)]))
    for column in [*named, *(["flux"] * ("flux" in table)), *table.unused]:
        values = pd.to_numeric(table.text(column).str.replace(",", "."), errors="coerce").astype("float64")
        readings = [values / floor]
        if column in named or column in following:
            tenths = (values.dropna() % 1 == 0).all() and values.min() >= 10
            readings += [values / 10 if tenths else values, 10 ** values.clip(upper=0) / floor]
        for size in readings:
            fits = (size > np.where(letters == "A", 0, 0.99)) & (size <= np.where(letters == "X", 50, 10))
            if fits[letters.notna()].mean() > 0.9:
                # Catalogues of fluxes have the odd C0.9 or B10.2.
                if (bad := letters.notna() & ~size.between(0.01, 99)).any():
                    table.refuse(column, bad, "is not the size of that flare's class. Correct it.")
                spelt = size.round(2).astype("str")
                return table.taking("size", column, by_values=column not in named).assign(
                    goes_class=letters + spelt
                )
    if named and "size" not in table.chosen:
        raise InputError(
            f"{table.name}: {table.header(named[0])} does not give the sizes of the classes, as 2.3 does of M2.3. "
            f"Name the right column, or none, with {choice('size')}."
        )
    warn(f"{table.name}: the classes have no sizes, so M is read as M1.0.{table.offer('size')}")
    return table


def _from_flux(table: Table) -> Table:
    flux = table.numbers("goes_class")
    if (bad := flux.notna() & ~flux.between(1e-9, 9.9e-3)).any():
        table.refuse("goes_class", bad, "is not a peak flux in W/m2. Give GOES classes such as M1.3.")
    floors = np.array(list(CLASS_FLUX.values()))
    place = np.maximum(np.searchsorted(floors, flux * (1 + 1e-6), side="right") - 1, 0)
    size = np.floor(flux / floors[place] * 10 + 1e-4) / 10
    return table.assign(goes_class=pd.Series(list(CLASS_FLUX), dtype="str").array[place] + size.astype("str"))
