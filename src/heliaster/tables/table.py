"""A table whose cells are converted on request, so that a bad one is reported with its place."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from heliaster.core.parallel import in_threads
from heliaster.errors import CellError, InputError
from heliaster.tables import spelling, time_columns
from heliaster.tables.choices import Choices, choice
from heliaster.tables.columns import (
    Columns,
    chosen_places,
    key,
    loose_key,
    match_columns,
    places_called,
    unit_of,
)
from heliaster.tables.known_layouts import is_known_layout
from heliaster.tables.zones import UTC, header_zone

_SAMPLED_CELLS = 2000
_NAMES_SHOWN = 15
_TRUE = ["true", "yes", "1", "1.0"]
_ROWS_WORTH_THREADS = 20_000


@dataclass
class Table:
    """A table as it was read.

    Attributes
    ----------
    name : what messages call it, usually its path.
    frame : the cells. Known columns have their standard names; those of a text file are still text.
    headers : the header of each known column, as it was typed.
    chosen : the roles for which the user named a column, or said that there is none.
    choices : all that the user stated, which `times` needs.
    remarks : the title and comments. No value is read from them. If they mention a zone, `times` asks for one.
    has_header : False for text whose columns are only numbered.
    """

    name: str
    frame: pd.DataFrame
    headers: dict[str, str] = field(default_factory=dict)
    chosen: frozenset[str] = frozenset()
    choices: Choices = field(default_factory=Choices)
    remarks: str = ""
    has_header: bool = True

    @classmethod
    def of(cls, name: str, frame: pd.DataFrame, columns: Columns, choices: Choices | None = None) -> Self:
        """Give the `columns` that `frame` has their standard names, and say which had others."""
        choices = choices or Choices()
        labels = [str(label).strip() for label in frame.columns]
        chosen = frozenset(chosen_places(labels, columns, choices))
        matches = match_columns(labels, columns, choices)
        places = {role: place for role, place in matches.items() if place is not None}
        free = {place: label for place, label in enumerate(labels) if place not in places.values()}
        for role in [role for role in places if role not in chosen]:
            rivals = {places[role]: labels[places[role]]} | free
            places[role] = _sole_namesake(name, frame, rivals, [role, *columns[role]])

        # Roles take the place of their labels. Any other label is made unique, and unlike a role.
        sources: dict[str, int] = {}
        for place, label in enumerate(labels):
            roles = [role for role in places if places[role] == place]
            while not roles and (label in columns or label in places or label in sources):
                label += "_"
            sources |= dict.fromkeys(roles or [label], place)
        cells = frame.iloc[:, list(sources.values())].set_axis(list(sources), axis=1).reset_index(drop=True)
        cells.attrs = frame.attrs

        headers = {role: labels[place] for role, place in places.items()}
        renamed = {role: header for role, header in headers.items() if key(header) != key(role)}
        if renamed:
            matched = ", ".join(f"{header!r} for {role}" for role, header in renamed.items())
            choices.note(name, f"took {matched}", routine=is_known_layout(labels, renamed.values()))
        return cls(name, cells, headers, chosen, choices, frame.attrs.get("remarks", ""))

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

    def unit(self, column: str) -> str:
        """Return the unit that stands in brackets in a column's header, or ""."""
        return unit_of(self.header(column))

    def find(self, *names: str) -> str | None:
        """Return the unused column that has the first of `names`, if any has."""
        unused = dict(enumerate(self.unused))
        return next((unused[place] for name in names for place in places_called(name, unused)), None)

    def by_position(self, *roles: str) -> Self:
        """Give the unused columns, in their order, to those of `roles` that have none and were not chosen."""
        open_roles = [role for role in roles if role not in self and role not in self.chosen]
        columns = dict(zip(open_roles, self.unused, strict=False))
        frame = self.frame.rename(columns={column: role for role, column in columns.items()})
        return replace(self, frame=frame, headers=self.headers | columns)

    def where(self, rows: pd.Series | np.ndarray | slice) -> Self:
        """Keep the marked rows. Messages still number them as in the file."""
        return replace(self, frame=self.frame[rows])

    def assign(self, **cells: Any) -> Self:
        """Give roles other cells, or cells at all."""
        headers = {role: role for role in cells} | self.headers
        return replace(self, frame=self.frame.assign(**cells), headers=headers)

    def dated(self, role: str) -> Self:
        """Make the time `role` from columns of year, month and day, if it has no column of its own."""
        if role in self or not time_columns.has_date_parts(self):
            return self
        self.choices.note(self.name, f"took the year, month and day for {role}")
        return replace(
            self.assign(**{role: time_columns.days_of_parts(self)}), headers=self.headers | {role: "date"}
        )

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
        return spelling.cell_text(self.frame[column])

    def numbers(self, column: str) -> pd.Series:
        """Return float64 values, NaN where missing. Anything else that is no number is refused."""
        if (values := self.plain_numbers(column)) is not None:
            return values
        text = spelling.convert_distinct(self.frame[column], self._number_text)
        self._refuse_other_than(
            spelling.NUMBER, column, text, "is not a number. Correct it or leave it empty."
        )
        return spelling.floats(text)

    def numbers_of(self, columns: Collection[str]) -> dict[str, pd.Series]:
        """Return the `numbers` of several columns, converted side by side."""
        jobs = pa.cpu_count() if len(self) > _ROWS_WORTH_THREADS else 1
        return dict(zip(columns, in_threads(self.numbers, columns, jobs), strict=True))

    def plain_numbers(self, column: str) -> pd.Series | None:
        """Return float64 values if every cell is a number as programs write it, which is quick to tell."""
        cells = self.frame[column]
        if pd.api.types.is_numeric_dtype(cells):
            return cells.astype("float64")
        if not isinstance(cells.dtype, pd.StringDtype):
            return None
        if self._decimal_mark == ",":
            if cells.str.contains(".", regex=False).any():  # such a point may mark thousands
                return None
            cells = cells.str.replace(",", ".")
        try:
            return spelling.floats(cells)
        except pa.ArrowInvalid:
            return None

    def integers(self, column: str) -> pd.Series:
        """Return nullable Int64 values, exact even for 19-digit identifiers."""
        cells = self.frame[column]
        if pd.api.types.is_integer_dtype(cells):
            return cells.astype("Int64")
        try:
            values = pa.array(cells, pa.large_string()).cast(pa.int64())
        except (pa.ArrowInvalid, pa.ArrowTypeError):
            text = spelling.convert_distinct(cells, lambda cells: spelling.as_whole(self._number_text(cells)))
            problem = "is not a whole number. Correct it, or export the column as text."
            self._refuse_other_than(spelling.INT64, column, text, problem)
            values = pa.array(text).cast(pa.int64())
        return values.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get).set_axis(cells.index)

    def booleans(self, column: str) -> pd.Series:
        """Mark the cells that say true, yes or 1."""
        return spelling.convert_distinct(
            self.frame[column], lambda cells: spelling.cell_text(cells).str.lower().isin(_TRUE)
        )

    def zone(self, column: str, layout_zone: pd.Series | str | None = None) -> pd.Series | str:
        """Return the zone of those cells of `column` that name none. See `times`."""
        return time_columns.column_zone(self, column, layout_zone)

    def times(self, column: str, layout_zone: pd.Series | str | None = None) -> pd.Series:
        """Return UTC times with no zone attached, NaT where missing.

        A cell's own zone comes first. Then come the user's `timezone=`, the header's zone, a column of zones and
        UTC. Give `layout_zone` where an archive's layout fixes the zone: it takes the place of UTC, and protects
        the column from a `timezone=` that was meant for other inputs.

        A column of clocks takes its dates from another column, and a column of dates its clocks.
        """
        return time_columns.utc_times(self, column, layout_zone)

    def days(self, column: str) -> pd.Series:
        """Return each row's UTC day. A date with no clock is that day in any zone."""
        written, zones, _ = time_columns.written_times(self, column)
        has_clocks = zones.notna().any() or (written > written.dt.normalize()).any()
        return self.times(column).dt.normalize() if has_clocks else written

    def _number_text(self, cells: pd.Series) -> pd.Series:
        return spelling.plainly_spelt(spelling.cell_text(cells), self._decimal_mark)

    def _refuse_other_than(self, pattern: str, column: str, text: pd.Series, problem: str) -> None:
        """Refuse the first cell of `column` whose plain `text` does not match `pattern`."""
        if (bad := text.notna() & ~text.str.fullmatch(pattern)).any():
            if (doubtful := text.str.fullmatch(spelling.DOUBTFUL)).any():
                self.refuse(column, doubtful, "could hold a decimal comma or thousands. Use decimal points.")
            self.refuse(column, bad, problem)

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The mark that the first rows of a text file showed, or else that of cells from all over the table."""
        if mark := self.frame.attrs.get("decimal_mark"):
            return str(mark)
        sample = self.frame.iloc[:: self.frame.size // _SAMPLED_CELLS + 1].select_dtypes(["str", "object"])
        return spelling.decimal_mark(map(str, sample.to_numpy().ravel()))


def _sole_namesake(file: str, frame: pd.DataFrame, labels: dict[int, str], names: list[str]) -> int:
    """Return the place of the first of `labels`, and refuse another column of the same name but with other cells.

    `names` are those of the role. Of one time in several zones, such as "time (JST)" and "time (UTC)", UTC is taken.
    """
    first = next(iter(labels))
    called = key(labels[first]) if key(labels[first]) in map(key, names) else loose_key(labels[first])
    namesakes = places_called(called, labels)
    zones = {header_zone(labels[place]).upper(): place for place in namesakes}
    if len(zones) == len(namesakes) and "" not in zones:
        return zones.get(UTC, first)
    if any(not frame.iloc[:, place].equals(frame.iloc[:, first]) for place in namesakes if place != first):
        raise InputError(
            f"{file}: two different columns are called {called}. Choose by name or number, with {choice(names[0])}."
        )
    return first
