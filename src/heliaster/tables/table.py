"""The class `Table`, which holds an input table and converts its columns to numbers, text or times on request.

Converting on request lets an error name the file, the column and the row of a bad cell.
"""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from heliaster.core.parallel import in_threads
from heliaster.core.wording import listed
from heliaster.errors import CellError, InputError
from heliaster.tables import spelling, time_columns
from heliaster.tables.choices import Choices, choice
from heliaster.tables.columns import (
    Columns,
    chosen_positions,
    key,
    loose_key,
    match_columns,
    positions_named,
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
    """An input table whose columns have been matched to roles, the standard names that a reader knows.

    Attributes
    ----------
    name
        What messages call the table. It is usually the file's path.
    frame
        The cells. Matched columns are renamed to their roles. The cells of a text file are still text.
    headers
        For each role, the column's header as it stands in the file.
    chosen
        The roles for which the user named a column, or said that there is none.
    choices
        The user's options for reading, such as the time zone.
    remarks
        The file's title and comments. No value is read from them, but if they mention a time zone, `times` asks the
        user to state the zone.
    has_header
        False for a text file with no header line, whose columns are only numbered.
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
        """Make a `Table` from a DataFrame, by renaming each of the known `columns` to its standard name.

        A note tells the user which columns were found under another name.
        """
        choices = choices or Choices()
        labels = [str(label).strip() for label in frame.columns]
        chosen = frozenset(chosen_positions(labels, columns, choices))
        matches = match_columns(labels, columns, choices)
        positions = {role: position for role, position in matches.items() if position is not None}
        unmatched = {
            position: label for position, label in enumerate(labels) if position not in positions.values()
        }
        for role, position in list(positions.items()):
            if role not in chosen:
                candidates = {position: labels[position]} | unmatched
                positions[role] = _resolve_duplicates(name, frame, candidates, [role, *columns[role]])

        cells = _renamed_to_roles(frame, labels, positions, columns)
        headers = {role: labels[position] for role, position in positions.items()}
        renamed = {role: header for role, header in headers.items() if key(header) != key(role)}
        if renamed:
            matched = listed([f"{header!r} for {role}" for role, header in renamed.items()])
            noun = "column" if len(renamed) == 1 else "columns"
            is_routine = is_known_layout(labels, renamed.values())
            choices.note(name, f"Heliaster took the {noun} {matched}", routine=is_routine)
        return cls(name, cells, headers, chosen, choices, frame.attrs.get("remarks", ""))

    def __contains__(self, column: str) -> bool:
        return column in self.frame

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def unused(self) -> list[str]:
        """The named columns that were matched to no role. The index column that pandas saves does not count."""
        return [
            column
            for column in self.frame
            if column not in self.headers and key(column) and not column.startswith(("Unnamed: ", "__index"))
        ]

    def header(self, column: str) -> str:
        """Return a column's header as it stands in the file."""
        return self.headers.get(column, column)

    def unit(self, column: str) -> str:
        """Return the unit that stands in brackets in a column's header, or ""."""
        return unit_of(self.header(column))

    def find(self, *names: str) -> str | None:
        """Return the unused column whose header matches the earliest of `names`, or None if no header matches."""
        unused = dict(enumerate(self.unused))
        return next((unused[position] for name in names for position in positions_named(name, unused)), None)

    def by_position(self, *roles: str) -> Self:
        """Assign the unused columns, from left to right, to the `roles` that have no column and no user's choice."""
        open_roles = [role for role in roles if role not in self and role not in self.chosen]
        columns = dict(zip(open_roles, self.unused, strict=False))
        frame = self.frame.rename(columns={column: role for role, column in columns.items()})
        return replace(self, frame=frame, headers=self.headers | columns)

    def where(self, rows: pd.Series | np.ndarray | slice) -> Self:
        """Return the table with only the selected rows. Error messages still give each row's number in the file."""
        return replace(self, frame=self.frame[rows])

    def assign(self, **cells: Any) -> Self:
        """Return the table with the named columns added or replaced, as `DataFrame.assign` does."""
        headers = {role: role for role in cells} | self.headers
        return replace(self, frame=self.frame.assign(**cells), headers=headers)

    def dated(self, role: str) -> Self:
        """Return the table with the dates for `role` built from its year, month and day, if `role` has no column."""
        if role in self or not time_columns.has_date_parts(self):
            return self
        self.choices.note(
            self.name, f"the dates for {role} were built from the columns of year, month and day"
        )
        with_dates = self.assign(**{role: time_columns.days_of_parts(self)})
        return replace(with_dates, headers=self.headers | {role: "date"})

    def require(self, *columns: str, remedy: str = "Add it, or check that this is the right file.") -> None:
        """Raise an `InputError` if any of the `columns` is missing. `remedy` is the message's advice to the user."""
        missing = [column for column in columns if column not in self]
        if missing:
            raise InputError(
                f"{self.name}: the table has no column {', '.join(missing)}. {remedy}{self.offer(missing[0])}"
            )

    def offer(self, role: str) -> str:
        """Return a sentence that suggests the unused columns for `role`, to end a message with, or "" if none exist."""
        if not self.unused:
            return ""
        names = ", ".join(self.unused[:_NAMES_SHOWN])
        if len(self.unused) > _NAMES_SHOWN:
            names += ", ..."
        return f" If {role} is in one of the unused columns ({names}), give {choice(role)}."

    def refuse(self, column: str, bad: pd.Series | np.ndarray, problem: str) -> NoReturn:
        """Raise a `CellError` that quotes the first cell of `column` for which the mask `bad` is true.

        `problem` completes a sentence whose subject is the cell, as in "is not a number. Correct it."
        """
        positions = np.flatnonzero(np.asarray(bad))
        rows = self.frame.index[positions] if pd.api.types.is_integer_dtype(self.frame.index) else positions
        value = str(self.frame[column].iloc[positions[0]])[:60]
        error = CellError(
            f"{self.name}: {self.header(column)} in data row {rows[0] + 1}, {value!r}, {problem}"
        )
        error.rows = rows.tolist()
        raise error

    def text(self, column: str) -> pd.Series:
        """Return a column as text without surrounding spaces. Empty cells and words such as MISSING become NaN."""
        return spelling.cell_text(self.frame[column])

    def numbers(self, column: str) -> pd.Series:
        """Return a column as float64, with NaN for missing values. Any other text raises a `CellError`."""
        values = self.plain_numbers(column)
        if values is not None:
            return values
        text = spelling.convert_distinct(self.frame[column], self._number_text)
        self._refuse_other_than(
            spelling.NUMBER, column, text, "is not a number. Correct it or leave it empty."
        )
        return spelling.floats(text)

    def numbers_of(self, columns: Collection[str]) -> dict[str, pd.Series]:
        """Return several columns as float64, as `numbers` does. A long table is converted in threads."""
        jobs = pa.cpu_count() if len(self) > _ROWS_WORTH_THREADS else 1
        return dict(zip(columns, in_threads(self.numbers, columns, jobs), strict=True))

    def plain_numbers(self, column: str) -> pd.Series | None:
        """Return a column as float64 if all its cells are plain numbers, which is the fast case, or else None."""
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
        """Return a column as nullable Int64, which keeps identifiers of 19 digits exact."""
        cells = self.frame[column]
        if pd.api.types.is_integer_dtype(cells):
            return cells.astype("Int64")
        try:
            values = pa.array(cells, pa.large_string()).cast(pa.int64())
        except (pa.ArrowInvalid, pa.ArrowTypeError):
            text = spelling.convert_distinct(cells, self._integer_text)
            problem = "is not a whole number. Correct it, or if a spreadsheet rounded it, export the column as text."
            self._refuse_other_than(spelling.INT64, column, text, problem)
            values = pa.array(text).cast(pa.int64())
        return values.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get).set_axis(cells.index)

    def booleans(self, column: str) -> pd.Series:
        """Return a boolean column that is true where the cell says true, yes or 1."""
        return spelling.convert_distinct(
            self.frame[column], lambda cells: spelling.cell_text(cells).str.lower().isin(_TRUE)
        )

    def zone(self, column: str, layout_zone: pd.Series | str | None = None) -> pd.Series | str:
        """Return the time zone that applies to the cells of `column` that name no zone themselves. See `times`."""
        return time_columns.column_zone(self, column, layout_zone)

    def times(self, column: str, layout_zone: pd.Series | str | None = None) -> pd.Series:
        """Return a column as UTC times with no zone attached, and with NaT for missing values.

        A time's zone is the first that exists of: the zone in its cell, the user's `timezone=`, the zone in the header,
        a column of zones, and UTC. Where an archive's format defines the zone, pass it as `layout_zone`. That zone
        then replaces UTC as the default, and a `timezone=` for all inputs does not override it.

        If the date and the time of day stand in separate columns, the two columns are combined.
        """
        return time_columns.utc_times(self, column, layout_zone)

    def days(self, column: str) -> pd.Series:
        """Return each row's UTC day, as its midnight. A date with no time of day is kept as it is, in any zone."""
        written, zones, _ = time_columns.written_times(self, column)
        has_clocks = zones.notna().any() or (written > written.dt.normalize()).any()
        return self.times(column).dt.normalize() if has_clocks else written

    def _number_text(self, cells: pd.Series) -> pd.Series:
        return spelling.normalise_numbers(spelling.cell_text(cells), self._decimal_mark)

    def _integer_text(self, cells: pd.Series) -> pd.Series:
        return spelling.normalise_integers(self._number_text(cells))

    def _refuse_other_than(self, pattern: str, column: str, text: pd.Series, problem: str) -> None:
        """Raise a `CellError` for the first cell of `column` whose normalised `text` does not match `pattern`."""
        bad = text.notna() & ~text.str.fullmatch(pattern)
        if not bad.any():
            return
        ambiguous = text.str.fullmatch(spelling.AMBIGUOUS_COMMA)
        if ambiguous.any():
            self.refuse(
                column,
                ambiguous,
                "could hold a decimal comma or thousands. Write the numbers with decimal points and no commas.",
            )
        self.refuse(column, bad, problem)

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The table's decimal mark, from the first rows of a text file or else from a sample of all the cells."""
        if mark := self.frame.attrs.get("decimal_mark"):
            return str(mark)
        step = self.frame.size // _SAMPLED_CELLS + 1
        sample = self.frame.iloc[::step].select_dtypes(["str", "object"])
        return spelling.decimal_mark(map(str, sample.to_numpy().ravel()))


def _renamed_to_roles(
    frame: pd.DataFrame, labels: list[str], positions: dict[str, int], columns: Columns
) -> pd.DataFrame:
    """Rename the matched columns to their roles. A column that serves several roles appears once for each role.

    An unmatched column keeps its label, with underscores added until the label is unique and is no role's name.
    """
    position_of: dict[str, int] = {}
    for position, label in enumerate(labels):
        roles = [role for role in positions if positions[role] == position]
        while not roles and (label in columns or label in positions or label in position_of):
            label += "_"
        position_of |= dict.fromkeys(roles or [label], position)
    cells = frame.iloc[:, list(position_of.values())]
    cells = cells.set_axis(list(position_of), axis=1).reset_index(drop=True)
    cells.attrs = frame.attrs
    return cells


def _resolve_duplicates(file: str, frame: pd.DataFrame, labels: dict[int, str], names: list[str]) -> int:
    """Return the position of the column to use for a role, when other columns may have the same name.

    `labels` has the matched column first, and then the unmatched ones. `names` are the role's name and synonyms.
    Of one time in several zones, such as "time (JST)" and "time (UTC)", the UTC column is used. Otherwise, two
    columns with the same name and different cells raise an `InputError`.
    """
    first, label = next(iter(labels.items()))
    name = key(label) if key(label) in map(key, names) else loose_key(label)
    duplicates = positions_named(name, labels)
    position_of_zone = {header_zone(labels[position]).upper(): position for position in duplicates}
    if len(position_of_zone) == len(duplicates) and "" not in position_of_zone:
        return position_of_zone.get(UTC, first)
    for position in duplicates:
        if position != first and not frame.iloc[:, position].equals(frame.iloc[:, first]):
            raise InputError(
                f"{file}: two different columns are called {name}. Choose one by its name or its number, with "
                f"{choice(names[0])}."
            )
    return first
