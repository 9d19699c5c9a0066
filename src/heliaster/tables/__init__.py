"""Read and write tables. All of Heliaster's tables, in every file format, pass through this package."""

from heliaster.tables.choices import Choices, ColumnChoices, ColumnNames, PerFile, choice, reading_choices
from heliaster.tables.columns import Columns, match_columns, unit_of
from heliaster.tables.metadata import Descriptions, describe
from heliaster.tables.reading import TableSource, parse_table, read_content, read_table
from heliaster.tables.spelling import cell_text, convert_distinct
from heliaster.tables.table import Table
from heliaster.tables.times import TimeLike, iso, parse_time
from heliaster.tables.writing import check_format, write_table

__all__ = [
    "Choices",
    "ColumnChoices",
    "ColumnNames",
    "Columns",
    "Descriptions",
    "PerFile",
    "Table",
    "TableSource",
    "TimeLike",
    "cell_text",
    "check_format",
    "choice",
    "convert_distinct",
    "describe",
    "iso",
    "match_columns",
    "parse_table",
    "parse_time",
    "read_content",
    "read_table",
    "reading_choices",
    "unit_of",
    "write_table",
]
