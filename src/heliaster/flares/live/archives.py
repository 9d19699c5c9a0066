"""Ask JSOC and SWPC for the Sun of the moment. An archive that fails costs only its own part."""

from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from heliaster.core.parallel import together
from heliaster.errors import HeliasterError, ServiceError
from heliaster.flares.data.events import FlareList, read_events
from heliaster.flares.data.keywords import CORE_KEYWORDS
from heliaster.flares.data.noaa import region_lists
from heliaster.flares.data.series import NRT
from heliaster.flares.data.sharp import COLUMNS, harp_numbers, record_times
from heliaster.flares.inputs import read_sharp
from heliaster.flares.live.observations import NO_HARPS, Data, Input, Observations
from heliaster.flares.samples import STALE_AFTER, USABLE_FOR
from heliaster.flares.summaries import read_summaries, read_swpc_forecasts
from heliaster.services import Download, Session, jsoc, swpc
from heliaster.services.session import side_by_side
from heliaster.tables import iso, read_table

_FLARE_LIST_LAG = pd.Timedelta(hours=1)


def observe(at: pd.Timestamp, session: Session, keywords: Sequence[str] = CORE_KEYWORDS) -> Observations:
    """Fetch the HARPs on the disc, the last month's flares and SWPC's summaries and forecasts, side by side.

    >>> observe(pd.Timestamp("2024-05-08"), Session(offline=True)).summaries.problem
    'SWPC was not asked, because this run is offline.'
    """

    def records() -> tuple[Input[pd.DataFrame], pd.DataFrame]:
        try:
            return _sharp(at, session, keywords)
        except HeliasterError as error:
            return Input(problem=str(error)), NO_HARPS

    (sharp, harps), flares, summaries, forecasts = together(
        records,
        lambda: _feed(swpc.events, session, lambda path, fetched: _flares(path, fetched, at)),
        lambda: _feed(swpc.regions, session, _summaries),
        lambda: _feed(swpc.probabilities, session, _forecasts),
    )
    return Observations(sharp, flares, summaries, forecasts, harps)


def _feed(
    fetch: Callable[[Session], Download], session: Session, read: Callable[[Path, pd.Timestamp], Data]
) -> Input[Data]:
    try:
        download = fetch(session)
        fetched = pd.Timestamp(download.fetched)
        origin = f"SWPC's {download.path.name}" + f" as cached at {iso(fetched)}" * bool(download.problem)
        return Input(read(download.path, fetched), origin, download.problem)
    except HeliasterError as error:
        return Input(problem=str(error))


def _flares(path: Path, fetched: pd.Timestamp, at: pd.Timestamp) -> FlareList:
    """An old copy from the cache must not pass for a Sun that has been quiet since."""
    flares = read_events(path)
    return flares.until(fetched) if at - fetched > _FLARE_LIST_LAG else flares


# Both feeds hold placeholders for the day on which they are fetched.
def _summaries(path: Path, fetched: pd.Timestamp) -> pd.DataFrame:
    summaries = read_summaries(path)
    return summaries[summaries["valid"] <= fetched]


def _forecasts(path: Path, fetched: pd.Timestamp) -> pd.DataFrame:
    forecasts = read_swpc_forecasts(path)
    return forecasts[forecasts["issued"] <= fetched]


def _sharp(
    at: pd.Timestamp, session: Session, keywords: Sequence[str]
) -> tuple[Input[pd.DataFrame], pd.DataFrame]:
    """Return the records of the HARPs in JSOC's newest frame, and those HARPs."""
    frame = _named(jsoc.current_harps(session), "JSOC's newest frame")
    harps = _current_harps(frame, at)
    asked = ["T_REC", "HARPNUM", "NOAA_ARS", "QUALITY", "LAT_FWT", "LON_FWT", *keywords]

    def fetch(harpnum: int) -> Input[pd.DataFrame]:
        try:
            return Input(_named(jsoc.harp_records(session, harpnum, asked), "JSOC's replies"))
        except ServiceError as error:
            return Input(problem=str(error))

    with side_by_side(fetch, harps["harpnum"]) as answers:
        replies = list(answers)
    harps["problem"] = [reply.problem for reply in replies]
    failed, numbered = harps["problem"] != "", harps["noaa_ars"] != ""
    # HARPs that have just emerged have no records yet, and JSOC answers for them with an empty reply.
    lost = harps["problem"][failed & (numbered | failed.all())]
    if 2 * len(lost) > numbered.sum():
        raise ServiceError(lost.iloc[0])
    tables = [reply.data for reply in replies if reply.data is not None]
    records = read_sharp(pd.concat(tables), series=NRT, harps=frame)
    problem = (
        f"{len(lost)} of {numbered.sum()} numbered HARPs are missing. {lost.iloc[0]}" if len(lost) else ""
    )
    return Input(records, "JSOC's near-real-time series", problem), harps


def _named(cells: pd.DataFrame, name: str) -> pd.DataFrame:
    cells.attrs["name"] = name
    return cells


def _current_harps(frame: pd.DataFrame, at: pd.Timestamp) -> pd.DataFrame:
    table = read_table(frame, COLUMNS)
    if not len(table):
        raise ServiceError("JSOC lists no HARP on the disc. Try again later.")
    table.require("NOAA_ARS", remedy="Try again later.")
    newest = record_times(table).max()
    if at - newest > STALE_AFTER:
        raise ServiceError(f"JSOC's newest frame is of {iso(newest)}, too old to use. Try again later.")
    if newest - at > USABLE_FOR:
        raise ServiceError(
            f"JSOC's live frame is of {iso(newest)}. To replay {iso(at)}, give files from `heliaster flares fetch`."
        )
    harps = pd.DataFrame({"harpnum": harp_numbers(table), "noaa_ars": region_lists(table, "NOAA_ARS")})
    return harps.drop_duplicates("harpnum", ignore_index=True)
