"""Download the current observations from JSOC and SWPC. If one archive fails, the others' data is still used."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from heliaster.core.parallel import together
from heliaster.flares.data.events import FlareList
from heliaster.flares.data.forecasts import read_swpc_forecasts
from heliaster.flares.data.keywords import CORE_KEYWORDS
from heliaster.flares.data.summaries import read_summaries
from heliaster.flares.data.summaries.completeness import continued_to, with_spotless_days
from heliaster.flares.data.summaries.reading import COLUMNS
from heliaster.flares.features.history import sun_history_known, sun_past
from heliaster.flares.inputs import Inputs
from heliaster.flares.live.feeds import Fetched, read_feed
from heliaster.flares.live.flare_list import latest_flares
from heliaster.flares.live.harps import latest_records
from heliaster.services import Session, swpc

_FEED_DAYS = 30


def observe(at: pd.Timestamp, session: Session, keywords: Sequence[str] = CORE_KEYWORDS) -> Inputs:
    """Download the current HARPs' records, the last month's flares, and SWPC's region summaries and forecasts.

    The requests run in parallel. An input that cannot be downloaded is None in the result, and the result's
    `problems` gives the cause.

    >>> observe(pd.Timestamp("2024-05-08"), Session(offline=True)).problems["summaries"]
    'SWPC was not asked, because this run is offline.'
    """
    (sharp, harps), (flares, late_since, in_progress), summaries, forecasts = together(
        lambda: latest_records(at, session, keywords),
        lambda: latest_flares(at, session),
        lambda: read_feed(swpc.regions, session, _read_summary_feed),
        lambda: read_feed(swpc.probabilities, session, _read_forecast_feed),
    )
    if summaries.data is not None and summaries.data.empty:
        summaries = _interpret_empty_feed(summaries, flares.data, at)
    sources: dict[str, Fetched[Any]] = {
        "sharp": sharp,
        "summaries": summaries,
        "flares": flares,
        "swpc": forecasts,
    }
    return Inputs(
        sharp.data,
        summaries.data,
        flares.data,
        swpc=forecasts.data,
        origins={name: source.origin for name, source in sources.items()},
        problems={name: source.problem for name, source in sources.items()},
        current_harps=harps,
        late_since=late_since,
        in_progress=in_progress,
    )


def _interpret_empty_feed(
    summaries: Fetched[pd.DataFrame], flares: FlareList | None, at: pd.Timestamp
) -> Fetched[pd.DataFrame]:
    """Interpret a feed of region summaries that lists no region for a whole month.

    The Sun is taken to be spotless if the flare list is current and has no flare of class C or stronger in the last
    week. Otherwise the feed is taken to be faulty.
    """
    assert summaries.data is not None
    times = np.array([at.to_datetime64()])
    is_quiet = (
        flares is not None
        and sun_history_known(times, flares)[0]
        and sun_past(times, flares).count("C", days=7)[0] == 0
    )
    if not is_quiet:
        problem = f"{summaries.origin} lists no region, and the flare list does not confirm a quiet Sun."
        return Fetched(problem=summaries.problem or problem)
    days = pd.date_range(end=at.floor("D"), periods=_FEED_DAYS)
    return replace(summaries, data=with_spotless_days(summaries.data, days))


def _read_summary_feed(cells: pd.DataFrame, fetched: pd.Timestamp) -> pd.DataFrame:
    """Read SWPC's feed of region summaries, without its placeholder rows for the day of the download."""
    summaries = read_summaries(cells if len(cells) else pd.DataFrame(columns=list(COLUMNS), dtype="str"))
    return continued_to(summaries[summaries["valid"] <= fetched], fetched)


def _read_forecast_feed(cells: pd.DataFrame, fetched: pd.Timestamp) -> pd.DataFrame:
    """Read SWPC's feed of full-disk forecasts, without its placeholder rows for the day of the download."""
    forecasts = read_swpc_forecasts(cells)
    return forecasts[forecasts["issued"] <= fetched]
