"""Read SHARP keyword records from any supported format into one table."""

from heliaster.flares.data.sharp.keys import COLUMNS, HARP, STEP, harp_numbers, harp_starts, record_times
from heliaster.flares.data.sharp.numbering import noaa_ars_at
from heliaster.flares.data.sharp.records import read_records, records_of

__all__ = [
    "COLUMNS",
    "HARP",
    "STEP",
    "harp_numbers",
    "harp_starts",
    "noaa_ars_at",
    "read_records",
    "record_times",
    "records_of",
]
