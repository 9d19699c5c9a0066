"""Ask JSOC and SWPC for the Sun of the moment. An archive that fails costs only its own part."""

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
    """Fetch the HARPs on the disc, the last month's flares and SWPC's summaries and forecasts, side by side.

    >>> observe(pd.Timestamp("2024-05-08"), Session(offline=True)).problems["summaries"]
    'SWPC was not asked, because this run is offline.'
    """
    (sharp, harps), (flares, late_since, in_progress), summaries, forecasts = together(
        lambda: latest_records(at, session, keywords),
        lambda: latest_flares(at, session),
        lambda: read_feed(swpc.regions, session, _summaries),
        lambda: read_feed(swpc.probabilities, session, _forecasts),
    )
    if summaries.data is not None and summaries.data.empty:
        summaries = _of_empty_feed(summaries, flares.data, at)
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


def _of_empty_feed(
    summaries: Fetched[pd.DataFrame], flares: FlareList | None, at: pd.Timestamp
) -> Fetched[pd.DataFrame]:
    """Take a month without regions as spotless if the flare list shows a quiet Sun too, and else as a fault."""
    assert summaries.data is not None
    moment = np.array([at.to_datetime64()])
    if (
        flares is None
        or not sun_history_known(moment, flares)[0]
        or sun_past(moment, flares).count("C", 7)[0]
    ):
        return Fetched(problem=summaries.problem or f"{summaries.origin} lists no region.")
    days = pd.date_range(end=at.floor("D"), periods=_FEED_DAYS)
    return replace(summaries, data=with_spotless_days(summaries.data, days))


# Both feeds hold placeholders for the day on which they are fetched.
def _summaries(cells: pd.DataFrame, fetched: pd.Timestamp) -> pd.DataFrame:
    summaries = read_summaries(cells if len(cells) else pd.DataFrame(columns=list(COLUMNS), dtype="str"))
    return continued_to(summaries[summaries["valid"] <= fetched], fetched)


def _forecasts(cells: pd.DataFrame, fetched: pd.Timestamp) -> pd.DataFrame:
    forecasts = read_swpc_forecasts(cells)
    return forecasts[forecasts["issued"] <= fetched]
