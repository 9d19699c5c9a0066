"""From records, summaries, flares and a model to a table of probabilities."""

from collections.abc import Callable, Sequence

import pandas as pd

from heliaster.core.files import PathLike
from heliaster.errors import InputError, LeakageWarning, refuse_without_effect, warn
from heliaster.flares.data.events import EventSources
from heliaster.flares.data.events.coverage import Covers
from heliaster.flares.data.sources import Sources
from heliaster.flares.features.issue_times import issue_times
from heliaster.flares.features.labels import parse_targets
from heliaster.flares.features.spots import Spots
from heliaster.flares.forecasting.model import FlareModel, load_model
from heliaster.flares.forecasting.table import Request, forecast_table
from heliaster.flares.inputs import Inputs, read_inputs
from heliaster.tables import ColumnChoices, PerFile, TimeLike, iso

_SINGULAR = {"sharp": "record", "summaries": "summary", "flares": "flare"}


def forecast(
    sharp: Sources | None = None,
    events: EventSources | None = None,
    *,
    summaries: Sources | None = None,
    model: PathLike | FlareModel | None = None,
    at: TimeLike | None = None,
    start: TimeLike | None = None,
    end: TimeLike | None = None,
    every: str | pd.Timedelta | None = None,
    by: str | None = None,
    flare_class: str | Sequence[str] | None = None,
    horizon_h: int | Sequence[int] | None = None,
    days: int | None = None,
    alert_at: float | str | None = None,
    series: str | None = None,
    harps: Sources | None = None,
    images: Sources | None = None,
    reprocessed: bool = False,
    covers: Covers = None,
    columns: ColumnChoices = None,
    timezone: PerFile = None,
    time_format: PerFile = None,
    offline: bool = False,
    timeout: float | None = None,
    on_inputs: Callable[[Inputs], object] | None = None,
) -> pd.DataFrame:
    """Forecast flares for every region and the full disk, from what was known at each issue time.

    Parameters
    ----------
    sharp, series, harps, images, columns, timezone, time_format : the records, as for `read_sharp`.
    events, summaries : the flares and SWPC's region summaries, as for `read_events` and `read_summaries`.
        Any mix of the three inputs will do. With none, they come from the archives.
    reprocessed, covers : as for `read_events`. "summaries:FROM/TO" says what the summaries cover.
    model : a model or its file. By default, the shipped one.
    at : the one issue time, in UTC. By default, that of the latest record or summary, or now for the archives.
    start, end, every : a range of issue times, `end` included. By default they are 24 hours apart.
    by : "region" for a row for each NOAA region, or "harp". By default, what the model was trained by.
    flare_class, horizon_h : one or several, from "C1" to "X10" and from 6 to 72 hours. By default, the model's:
        C, M and X within 24, 48 and 72 hours.
    days : 1, 2 or 3, in place of `horizon_h`, for the chance on each UTC day apart. Day 1 is the first whole day that
        begins at or after the issue time, and day 0 is the rest of the present one. The table gains the columns `day`,
        `window_start` and `window_end`.
    alert_at : a probability, or the skill whose best threshold in training to take: "hss" (the default) or "tss".
    offline : take the archives' data from the cache alone.
    timeout : the seconds to wait for an archive's first answer.
    on_inputs : is called with the inputs that the forecast used, for example to plot them beside it.

    Returns
    -------
    One row for each issue time, region, class and horizon, with the full disk (no `harpnum` or `noaa_ars`) first
    and then the regions by risk. `attrs["descriptions"]` explains each column.

    Examples
    --------
    >>> table = forecast("demo/flares/simulated_sharp.csv", "demo/flares/simulated_flares.csv", flare_class="M5")
    >>> table[["flare_class", "horizon_h", "inputs"]].head(2)
      flare_class  horizon_h        inputs
    0          M5         24  sharp flares
    1          M5         48  sharp flares
    """
    model = load_model(model)
    if days is not None and horizon_h is not None:
        raise InputError("`days=` sets the windows itself. Give `days=` or `horizon_h=`, and not both.")
    request = Request(parse_targets(flare_class, horizon_h, model.method.targets), by, alert_at, days=days)
    model.method.check_images(images)
    files = sharp, events, summaries, harps, images
    if offline or any(given is not None for given in files):
        refuse_without_effect("no archive is asked", timeout=timeout)

    if all(given is None for given in (*files, start, end, covers)):
        from heliaster.flares.live import forecast_now
        from heliaster.services import Session

        refuse_without_effect(
            "with no files, the forecast reads the archives for one issue time",
            series=series,
            columns=columns or None,
            reprocessed=reprocessed,
            timezone=timezone or None,
            time_format=time_format or None,
            every=every,
        )
        current = forecast_now(at, model=model, session=Session.quick(offline, timeout), request=request)
        assert current.table is not None
        table, inputs = current.table, model.kept(current.fresh_inputs)
    else:
        inputs = read_inputs(
            sharp,
            events,
            summaries,
            series=series,
            harps=harps,
            images=images,
            reprocessed=reprocessed,
            covers=covers,
            columns=columns,
            timezone=timezone,
            time_format=time_format,
        )
        if not inputs.given:
            raise InputError(
                "A range of times needs files: `sharp=`, `summaries=` or both. `heliaster flares fetch` downloads them."
            )
        inputs = model.usable(inputs)
        known = inputs.times()
        if not known:
            raise InputError("The inputs hold no record, summary or flare. Check the files.")
        times = issue_times(next(iter(known.values())), at, start, end, every)
        table = forecast_table(model, inputs, times, request)
        _report_coverage(table, times, inputs, model)
    if on_inputs is not None:
        on_inputs(inputs)
    return table


def _report_coverage(table: pd.DataFrame, times: pd.DatetimeIndex, inputs: Inputs, model: FlareModel) -> None:
    """Refuse a forecast of times that the inputs do not cover at all, and warn of those that they cover in part."""
    main_input, known = next(iter(inputs.times().items()))
    one = _SINGULAR[main_input]
    # Flares alone give the full disk, but beside records or summaries of other dates they would hide a mistake.
    informed = table["issue_time"][table["inputs" if main_input == "flares" else "series"] != ""]
    if informed.empty:
        name = f"The {main_input}" if inputs.records is None else inputs.records.attrs["name"]
        asked = iso(times[0]) if len(times) == 1 else f"any time from {iso(times[0])} to {iso(times[-1])}"
        if_spotless = ", or if the Sun was spotless, give `covers=summaries:FROM/TO`" * (
            main_input == "summaries"
        )
        raise InputError(
            f"{name}: no {one} in the 24 hours before {asked}. They run from {iso(known.min())} "
            f"to {iso(known.max())}; choose a time that they cover{if_spotless}."
        )
    if unseen := len(times) - informed.nunique():
        warn(
            f"{'Gave only the full disk at' if model.by == 'region' else 'Skipped'} {unseen:,} of {len(times):,} "
            f"issue times, which have no {one} in the 24 hours before."
        )
    if "summaries" in model.takes and main_input != "summaries" and inputs.summaries is not None:
        uncovered = Spots(inputs.summaries).sun(times.to_numpy())["issued"].isna()
        if uncovered.any():
            warn(
                f"The summaries do not cover {uncovered.sum():,} of {len(times):,} issue times, the first "
                f"{iso(times[uncovered][0])}. Those forecasts do without them."
            )
    first, last = model.training_span
    if informed.between(first, last).any():
        warn(
            f"The model was trained on {iso(first)} to {iso(last)}: forecasts in that span are no test of it.",
            LeakageWarning,
        )
