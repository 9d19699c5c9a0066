"""A table whose cells are converted on request, so that a bad one is reported with its place."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from heliaster.core.parallel import in_threads
from heliaster.errors import CellError, InputError
from heliaster.tables.choices import Choices, choice
from heliaster.tables.clocks import Spread
from heliaster.tables.columns import Columns, chosen_places, key, loose_key, named_place, tell_taken
from heliaster.tables.spelling import (
    DOUBTFUL,
    NUMBER,
    decimal_mark,
    floats,
    plainly_spelt,
    trimmed,
    without_missing,
    written_out,
)
from heliaster.tables.times import SECONDS, AmbiguousDateError, counted_days, parse_times, to_utc, why_no_time
from heliaster.tables.zones import UTC, UnclearZoneError, from_zones, header_zone

_SAMPLED_ROWS, _SAMPLED_CELLS = 300, 5000
_NAMES_SHOWN = 15
_WORTH_THREADS = 20_000  # rows
_POINTED = r"-?\d*\.(\d{1,2}|\d{4,}|\d+[eE].*)"
_ZONE_COLUMNS = ("time_zone", "tz", "utc_offset", "time_scale", "timesys", "时区")


@dataclass
class Table:
    """A table as it was read.

    Attributes
    ----------
    name : what messages call it, usually its path.
    frame : the cells. Known columns have their standard names; those of a text file are all still text.
    headers : the header of each known column, as it was typed.
    chosen : the roles for which the user named a column, or none.
    """

    name: str
    frame: pd.DataFrame
    headers: dict[str, str] = field(default_factory=dict)
    chosen: frozenset[str] = frozenset()
    choices: Choices = field(default_factory=Choices)

    @classmethod
    def of(cls, name: str, frame: pd.DataFrame, columns: Columns, choices: Choices | None = None) -> Self:
        """Give the `columns` that `frame` has their standard names, and say which had others."""
        labels = [str(label).strip() for label in frame.columns]
        choices = choices or Choices()
        places = chosen_places(labels, columns, choices)
        chosen = frozenset(places)
        free = {place: label for place, label in enumerate(labels) if place not in places.values()}
        for role, names in [*((role, [role]) for role in columns), *columns.items()]:
            if role not in places and (place := named_place(name, frame, free, names)) is not None:
                places[role] = place
                del free[place]
        roles = {place: role for role, place in places.items() if place is not None}
        headers = {role: labels[place] for place, role in roles.items()}
        renamed = dict[str, None]()
        for place, label in enumerate(labels):
            while place not in roles and (label in columns or label in renamed):
                label += "_"
            renamed[roles.get(place, label)] = None
        tell_taken(
            name, {role: header for role, header in headers.items() if key(header) != key(role)}, choices
        )
        return cls(
            name, frame.set_axis(list(renamed), axis=1).reset_index(drop=True), headers, chosen, choices
        )

    def __contains__(self, column: str) -> bool:
        return column in self.frame

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def unused(self) -> list[str]:
        """The columns that have a header and play no role. A saved index has no header of its own."""
        return [
            column
            for column in self.frame
            if column not in self.headers and key(column) and not column.startswith(("Unnamed: ", "__index"))
        ]

    def header(self, column: str) -> str:
        """Return a column's header as it was typed."""
        return self.headers.get(column, column)

    def find(self, *names: str) -> str | None:
        """Return the unused column that has the first of `names`, if any has."""
        keys = {reduce(column): column for reduce in (loose_key, key) for column in reversed(self.unused)}
        return next((keys[key(name)] for name in names if key(name) in keys), None)

    def where(self, rows: pd.Series | np.ndarray) -> Self:
        """Keep the marked rows. Messages still number them as in the file."""
        return replace(self, frame=self.frame[rows])

    def assign(self, **cells: Any) -> Self:
        """Give roles other cells, or cells at all."""
        headers = {role: role for role in cells} | self.headers
        return replace(self, frame=self.frame.assign(**cells), headers=headers)

    def taking(self, role: str, column: str, *, by_values: bool = False) -> Self:
        """Let `column` play `role` too, and say so."""
        if role != column:
            tell_taken(self.name, {role: self.header(column)}, self.choices, by_values=by_values)
        headers = self.headers | dict.fromkeys((role, column), self.header(column))
        return replace(self.assign(**{role: self.frame[column]}), headers=headers)

    def recognise(self, role: str, fits: Callable[[pd.Series], bool]) -> Self:
        """Find the column of `role` by its values, unless the user chose it or the one of that name `fits`.

        `fits` judges a sample of a column's text, which has no missing cells and keeps the table's index.
        """

        def fitting(column: str) -> bool:
            return len(cells := self.sample(column)) > 0 and fits(cells)

        if role in self.chosen or (role in self and fitting(role)):
            return self
        found = list(filter(fitting, self.unused))
        if any(not self.text(other).equals(self.text(found[0])) for other in found[1:]):
            raise InputError(
                f"{self.name}: {' or '.join(map(repr, found))} could be {role}. Choose with {choice(role)}."
            )
        return self.taking(role, found[0], by_values=True) if found else self

    def dated(self, role: str) -> Self:
        """Make the time `role` from columns of year, month and day, if it has no column of its own."""
        if role in self or (days := self._spread().days_of_parts()) is None:
            return self
        tell_taken(self.name, {role: "year, month, day"}, self.choices)
        return replace(self.assign(**{role: days}), headers=self.headers | {role: "date"})

    def require(self, *columns: str, remedy: str = "Add it, or check that this is the right file.") -> None:
        """Refuse a table that lacks any of `columns`."""
        if missing := [column for column in columns if column not in self]:
            raise InputError(f"{self.name}: no column {', '.join(missing)}. {remedy}{self.offer(missing[0])}")

    def offer(self, role: str) -> str:
        """Return a sentence that names the unused columns as candidates for `role`, or "" if there are none."""
        names = ", ".join(self.unused[:_NAMES_SHOWN]) + ", ..." * (len(self.unused) > _NAMES_SHOWN)
        return f" If it is among the unused columns ({names}), give {choice(role)}." if names else ""

    def refuse(self, column: str, bad: pd.Series | np.ndarray, problem: str) -> NoReturn:
        """Report the first cell that the mask `bad` marks. `problem` continues "<value> ..."."""
        places = np.flatnonzero(np.asarray(bad))
        rows = self.frame.index[places] if pd.api.types.is_integer_dtype(self.frame.index) else places
        value = str(self.frame[column].iloc[places[0]])[:60]
        error = CellError(
            f"{self.name}: {self.header(column)} in data row {rows[0] + 1}, {value!r}, {problem}"
        )
        error.rows = rows.tolist()
        raise error

    def text(self, column: str) -> pd.Series:
        """Return trimmed text, NaN for blanks and for words such as MISSING."""
        return without_missing(trimmed(self.frame[column]))

    def sample(self, column: str) -> pd.Series:
        """Return the text of some hundreds of the cells that are not missing, from all through the table."""
        cells = self.frame[column].iloc[:: len(self) // (30 * _SAMPLED_ROWS) + 1]
        text = without_missing(trimmed(cells)).dropna()
        return text.iloc[:: len(text) // _SAMPLED_ROWS + 1]

    def numbers(self, column: str) -> pd.Series:
        """Return float64 values, NaN where missing. Anything else that is no number is refused."""
        values = self.plain_numbers(column)
        return floats(self._number_text(column, trimmed(self.frame[column]))) if values is None else values

    def numbers_of(self, columns: Collection[str]) -> dict[str, pd.Series]:
        """Return the `numbers` of several columns, converted side by side."""
        jobs = pa.cpu_count() if len(self) > _WORTH_THREADS else 1
        return dict(zip(columns, in_threads(self.numbers, columns, jobs), strict=True))

    def plain_numbers(self, column: str) -> pd.Series | None:
        """Return float64 values if every cell is a number as programs write it, which is quick to tell."""
        cells = self.frame[column]
        if pd.api.types.is_numeric_dtype(cells):
            return cells.astype("float64")
        if not isinstance(cells.dtype, pd.StringDtype):
            return None
        # Most columns show their decimal mark at once. 1.234 may have a thousands mark.
        first = cells.iloc[0] if len(cells) else ""
        commas = not re.fullmatch(_POINTED, str(first)) and self._decimal_mark == ","
        try:
            return floats(cells, commas)
        except pa.ArrowInvalid:
            return None

    def integers(self, column: str) -> pd.Series:
        """Return nullable Int64 values, exact even for 19-digit identifiers."""
        cells = self.frame[column]
        if pd.api.types.is_integer_dtype(cells):
            return cells.astype("Int64")
        # Identifiers repeat, so each spelling is looked at once.
        codes, spellings = pd.factorize(trimmed(cells), use_na_sentinel=False)
        text = self._number_text(column, pd.Series(spellings, dtype="str"), codes)
        if (scientific := text.str.contains("[eE]")).any():
            text[scientific] = text[scientific].map(written_out)
        text = text.str.replace(r"^\+|\.0*$", "", regex=True)
        whole = text.str.fullmatch(r"-?(\d{1,18}|[1-8]\d{18})")
        if (bad := text.notna() & ~whole).any():
            self.refuse(
                column,
                bad.to_numpy()[codes],
                "is not a whole number. Correct it, or export the column as text.",
            )
        values = pa.array(text).cast(pa.int64()).to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
        return values.take(codes).set_axis(cells.index)

    def booleans(self, column: str) -> pd.Series:
        """Mark the cells that say true, yes or 1."""
        codes, cells = pd.factorize(self.frame[column], use_na_sentinel=False)
        truths = pd.Series(cells).astype("str").str.strip().str.lower().isin(["true", "yes", "1", "1.0"])
        return truths.take(codes).set_axis(self.frame.index)

    def zone(self, column: str, default: pd.Series | str = UTC) -> pd.Series | str:
        """Return the zone of a column's times: from its header, a column of zones, or a comment on the table."""
        if default is UTC and (stated := self.choices.value_for("timezone", self.name)):
            return stated
        if named := header_zone(self.header(column)):
            return named
        if (zones := self.find(*_ZONE_COLUMNS)) is None:
            return self.frame.attrs.get("zone", default)
        tell_taken(self.name, {"time zone": zones}, self.choices)
        return self.text(zones).fillna(default)

    def counts_seconds(self, column: str) -> bool:
        """Tell whether a column's times are counts of seconds, which `times` takes to begin in 1970."""
        return len(self) > 0 and re.fullmatch(SECONDS, str(self.frame[column].iloc[0])) is not None

    def times(self, column: str, zone: pd.Series | str = UTC) -> pd.Series:
        """Return UTC times with no zone, NaT where missing. `zone` holds unless the table or a cell names one.

        A column of clocks takes its dates from another column, and a column of dates its clocks.
        """
        cells, zone = self.frame[column], self.zone(column, zone)
        try:
            if isinstance(cells.dtype, pd.DatetimeTZDtype):
                return to_utc(cells)
            if pd.api.types.is_datetime64_dtype(cells) and not self._spread().is_date(column):
                return from_zones(to_utc(cells), zone)
            text, partner = self._spread().joined(column)
            if partner and not header_zone(self.header(column)):
                zone = self.zone(partner, zone)
            counted = counted_days(text, self.header(column))
            times = parse_times(text, zone) if counted is None else from_zones(counted, zone)
        except AmbiguousDateError as error:
            raise InputError(
                f"{self.name}: the date {str(error)!r} could be day-first or month-first. Write dates as YYYY-MM-DD."
            ) from error
        except UnclearZoneError as error:
            raise InputError(
                f"{self.name}: {self.header(column)} is in {error}, which is no one zone. Write it like UTC+8."
            ) from error
        if (bad := times.isna() & text.notna()).any():
            self.refuse(column, bad, f"{why_no_time(text[bad].iloc[0])}. Write it like 2024-05-08T10:00.")
        return times

    def days(self, column: str) -> pd.Series:
        """Return each row's UTC day. A date with no clock is that day, whatever zone its header names."""
        times = self.times(column)
        bare = self.sample(column).str.fullmatch(r"[^:]{6,10}").all() and times.dt.time.nunique() <= 2
        return times.dt.round("D") if bare and self.zone(column) is not UTC else times.dt.normalize()

    def _spread(self) -> Spread:
        return Spread({column: self.header(column) for column in self.frame}, self.text)

    def _number_text(self, column: str, text: pd.Series, rows: np.ndarray | slice = slice(None)) -> pd.Series:
        """Return `text` with decimal points and no thousands marks. `text[rows]` are the cells of `column`."""
        mark = self._decimal_mark or "."
        unusual = (text.notna() & ~text.str.fullmatch(NUMBER.format(mark))).to_numpy()
        if unusual.any():
            text[unusual] = plainly_spelt(without_missing(text[unusual]), self._decimal_mark).to_numpy()
        if mark == ",":
            text = text.str.replace(",", ".")
        if unusual.any() and (bad := text.notna() & ~text.str.fullmatch(NUMBER.format("."))).any():
            if (doubtful := text.str.fullmatch(DOUBTFUL)).any():
                self.refuse(
                    column,
                    doubtful.to_numpy()[rows],
                    "could hold a decimal comma or thousands. Use decimal points.",
                )
            self.refuse(column, bad.to_numpy()[rows], "is not a number. Correct it or leave it empty.")
        return text

    @cached_property
    def _decimal_mark(self) -> str | None:
        sample = self.frame.iloc[:: self.frame.size // _SAMPLED_CELLS + 1].select_dtypes(["str", "object"])
        return decimal_mark(pd.Series(sample.to_numpy().ravel(), dtype="str").str.strip())
