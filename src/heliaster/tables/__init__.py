"""Tables in and out: every subject reads and writes through here."""

from heliaster.tables.columns import ColumnChoices, Columns, choice, column_choices, known_layout
from heliaster.tables.metadata import Descriptions, describe
from heliaster.tables.reading import TableSource, parse_table, read_content, read_table
from heliaster.tables.table import Table
from heliaster.tables.times import TimeLike, iso, parse_time
from heliaster.tables.writing import check_format, write_table

__all__ = [
    "ColumnChoices",
    "Columns",
    "Descriptions",
    "Table",
    "TableSource",
    "TimeLike",
    "check_format",
    "choice",
    "column_choices",
    "describe",
    "iso",
    "known_layout",
    "parse_table",
    "parse_time",
    "read_content",
    "read_table",
    "write_table",
]
