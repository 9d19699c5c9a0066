"""Tables in and out: every subject reads and writes through here."""

from heliaster.tables.metadata import Descriptions, describe
from heliaster.tables.reading import Columns, TableSource, parse_table, read_table
from heliaster.tables.table import Table
from heliaster.tables.times import TimeLike, iso, parse_time
from heliaster.tables.writing import check_format, write_table

__all__ = [
    "Columns",
    "Descriptions",
    "Table",
    "TableSource",
    "TimeLike",
    "check_format",
    "describe",
    "iso",
    "parse_table",
    "parse_time",
    "read_table",
    "write_table",
]
