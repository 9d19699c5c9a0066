"""Read SWPC's daily Solar Region Summaries from any supported format into one table."""

from heliaster.flares.data.summaries.completeness import ISSUED_AFTER
from heliaster.flares.data.summaries.reading import SWPC_PERCENT, percentages, read_summaries

__all__ = ["ISSUED_AFTER", "SWPC_PERCENT", "percentages", "read_summaries"]
