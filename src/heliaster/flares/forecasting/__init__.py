"""Flare forecasts: a trained model turns SHARP records, region summaries and flares into probabilities."""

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

_SINGULAR = {"sharp": "SHARP record", "summaries": "region summary", "flares": "flare"}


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
    """Forecast the probability of flares for every active region and for the full disk.

    Each forecast uses only what was known at its issue time. Any mix of `sharp`, `events` and `summaries`
    will do. With none of the three, the observations are downloaded from the archives.

    Parameters
    ----------
    sharp
        SHARP records: files, folders or DataFrames. See `read_sharp`.
    events
        A list of past flares. See `read_events`.
    summaries
        SWPC's daily region summaries. See `read_summaries`.
    model
        A trained model, or the path of its file. The default is the model that ships with Heliaster.
    at
        One issue time, in UTC. The default is the time of the latest record or summary, or the present time
        if the observations come from the archives.
    start, end, every
        A range of issue times in UTC, with `end` included, and the step between them. The default step is 24
        hours.
    by
        "region" gives a row for each NOAA region, and "harp" gives a row for each HARP. The default is the
        kind that the model was trained for.
    flare_class
        One class or several, from "C1" to "X10". "M" means a flare of M1.0 or stronger. The default is the
        model's own classes, which are C, M and X for the shipped model.
    horizon_h
        One horizon or several, from 6 to 72 hours after the issue time. The default is the model's own
        horizons, which are 24, 48 and 72 hours for the shipped model.
    days
        1, 2 or 3. Forecast each UTC day separately up to this day, in place of `horizon_h`. Day 1 is the
        first whole day that begins at or after the issue time, and day 0 is the rest of the present day. The
        table gains the columns `day`, `window_start` and `window_end`.
    alert_at
        The probability at which an alert begins. "hss" takes the threshold that had the best Heidke skill
        score in training, and "tss" the threshold for the best true skill statistic. The default is "hss" for
        a model of regions, and the method's own threshold for a model of HARPs.
    series, harps, images
        The records' data series, a table of each HARP's NOAA numbers, and magnetograms. See `read_sharp`.
    reprocessed, covers
        Whether the flare classes are already on today's GOES scale, and the period that the flare list
        covers. See `read_events`. ``covers="summaries:FROM/TO"`` states the period of the summaries.
    columns, timezone, time_format
        The column names, time zone and time format of your tables, where they are not recognised. See
        `read_sharp`.
    offline
        Use only the cached copies of the archives' data, and download nothing.
    timeout
        The number of seconds to wait for an archive's first answer.
    on_inputs
        A function that is called once with the observations that the forecast used, for example to plot them.

    Returns
    -------
    pandas.DataFrame
        One row for each issue time, region, flare class and horizon. At each issue time the full disk comes
        first, with no `harpnum` or `noaa_ars`. The regions follow, from the most likely to flare to the
        least. ``attrs["descriptions"]`` explains each column.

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
        raise InputError(
            "`days=` forecasts whole UTC days, and `horizon_h=` counts hours from the issue time. Give one "
            "of them, not both."
        )
    targets = parse_targets(flare_class, horizon_h, model.method.targets)
    request = Request(targets, by, alert_at, days=days)
    model.method.check_images(images)
    files = sharp, events, summaries, harps, images
    if offline or any(given is not None for given in files):
        refuse_without_effect("this forecast downloads nothing from the archives", timeout=timeout)

    if all(given is None for given in (*files, start, end, covers)):
        from heliaster.flares.live import forecast_now
        from heliaster.services import Session

        refuse_without_effect(
            "no input files were given, so the forecast is made from the archives for a single issue time",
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
                "With these options the forecast needs input files, because the archives are read only for "
                "a single issue time. Give `sharp=`, `summaries=` or both. `heliaster flares fetch` "
                "downloads such files."
            )
        inputs = model.usable(inputs)
        input_times = inputs.times()
        if not input_times:
            raise InputError(
                "The input files hold no usable SHARP record, region summary or flare. Check that they are "
                "the right files and are not empty."
            )
        times_of_main_input = next(iter(input_times.values()))
        times = issue_times(times_of_main_input, at, start, end, every)
        table = forecast_table(model, inputs, times, request)
        _check_coverage(table, times, inputs, model)
    if on_inputs is not None:
        on_inputs(inputs)
    return table


def _check_coverage(table: pd.DataFrame, times: pd.DatetimeIndex, inputs: Inputs, model: FlareModel) -> None:
    """Raise an error if the inputs cover none of the issue `times`, and warn if they cover only some.

    A further warning is given if any issue time lies in the period that the model was trained on.
    """
    main_input, input_times = next(iter(inputs.times().items()))
    observation = _SINGULAR[main_input]
    # A flare list alone is enough for a full-disk forecast. But if records or summaries were given and are all
    # of other dates, that forecast would hide the user's mistake, so the flare list then does not count.
    evidence = table["inputs"] if main_input == "flares" else table["series"]
    covered_times = table["issue_time"][evidence != ""]
    if covered_times.empty:
        name = f"The {main_input}" if inputs.records is None else inputs.records.attrs["name"]
        asked = iso(times[0]) if len(times) == 1 else f"any time from {iso(times[0])} to {iso(times[-1])}"
        message = (
            f"{name}: there is no {observation} in the 24 hours before {asked}. The data run from "
            f"{iso(input_times.min())} to {iso(input_times.max())}. Choose an issue time that they cover."
        )
        if main_input == "summaries":
            message += (
                " If the Sun was spotless then, state the summaries' period with `covers=summaries:FROM/TO`."
            )
        raise InputError(message)

    if uncovered_count := len(times) - covered_times.nunique():
        effect = "Only the full disk was forecast" if model.by == "region" else "No forecast was made"
        warn(
            f"{effect} at {uncovered_count:,} of the {len(times):,} issue times, because there is no "
            f"{observation} in the 24 hours before them."
        )
    if "summaries" in model.takes and main_input != "summaries" and inputs.summaries is not None:
        lacks_summary = Spots(inputs.summaries).sun(times.to_numpy())["issued"].isna()
        if lacks_summary.any():
            warn(
                f"The region summaries do not cover {lacks_summary.sum():,} of the {len(times):,} issue "
                f"times, of which the first is {iso(times[lacks_summary][0])}. Those forecasts were made "
                "without sunspot data."
            )
    first, last = model.training_span
    if covered_times.between(first, last).any():
        warn(
            f"The model was trained on {iso(first)} to {iso(last)}, and has already seen the flares of that "
            "period. Forecasts within that period are no test of its skill.",
            LeakageWarning,
        )
