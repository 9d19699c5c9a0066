"""Ask JSOC and SWPC for the Sun of the moment. An archive that fails costs only its own part."""

from collections.abc import Sequence

import pandas as pd

from heliaster.core.parallel import together
from heliaster.flares.data.forecasts import read_swpc_forecasts
from heliaster.flares.data.keywords import CORE_KEYWORDS
from heliaster.flares.data.summaries import read_summaries
from heliaster.flares.live.flare_list import latest_flares
from heliaster.flares.live.harps import latest_records
from heliaster.flares.live.observations import Observations, read_feed
from heliaster.services import Session, swpc


def observe(at: pd.Timestamp, session: Session, keywords: Sequence[str] = CORE_KEYWORDS) -> Observations:
    """Fetch the HARPs on the disc, the last month's flares and SWPC's summaries and forecasts, side by side.

    >>> observe(pd.Timestamp("2024-05-08"), Session(offline=True)).summaries.problem
    'SWPC was not asked, because this run is offline.'
    """
    (sharp, harps), (flares, late_since), summaries, forecasts = together(
        lambda: latest_records(at, session, keywords),
        lambda: latest_flares(at, session),
        lambda: read_feed(swpc.regions, session, _summaries),
        lambda: read_feed(swpc.probabilities, session, _forecasts),
    )
    return Observations(sharp, flares, summaries, forecasts, harps, late_since)


# Both feeds hold placeholders for the day on which they are fetched.
def _summaries(cells: pd.DataFrame, fetched: pd.Timestamp) -> pd.DataFrame:
    summaries = read_summaries(cells)
    return summaries[summaries["valid"] <= fetched]


def _forecasts(cells: pd.DataFrame, fetched: pd.Timestamp) -> pd.DataFrame:
    forecasts = read_swpc_forecasts(cells)
    return forecasts[forecasts["issued"] <= fetched]
