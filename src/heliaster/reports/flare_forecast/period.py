"""The report's overview of a period of issue times: the flare probabilities, the main regions and the flares."""

import math

import pandas as pd

from heliaster.flares.data.events import FlareList
from heliaster.flares.data.forecasts import flagged, is_full_disk
from heliaster.flares.forecasting.display import main_target, percent
from heliaster.reports.flare_forecast import charts, words
from heliaster.reports.flare_forecast.listed_flares import (
    OLD_SCALE,
    Spans,
    flare_count,
    flares_between,
    gaps_between,
    spans_of,
)
from heliaster.reports.flare_forecast.regions import latest_names, main_window
from heliaster.reports.kit import axes
from heliaster.reports.kit.axes import Axis
from heliaster.reports.kit.chart import Chart
from heliaster.reports.page import Page

# These limits bound the page's size, however long the range is.
_MOST_POINTS, _MOST_FLARES = 800, 1000
_REGIONS_SHOWN, _MOST_REGIONS = 8, 200
# In a longer period, a region's two weeks on the disk would be too narrow to see in a chart.
_LONGEST_WITH_REGIONS = pd.Timedelta(days=120)


def add_period(page: Page, table: pd.DataFrame, flares: FlareList | None) -> None:
    """Add the overview of a forecast table with several issue times: a summary, charts, and a table of regions."""
    flare_class, hours = main_target(table)
    window = "on the next whole UTC day" if "day" in table else f"within {hours} hours"
    rows = main_window(table)
    rows = rows.astype(dict.fromkeys(rows.select_dtypes("category"), "str"))
    rows = rows.assign(region=latest_names(rows))
    times = _issue_times(rows)
    axis = axes.times(times[0], times[-1])

    disk, of_regions = rows[is_full_disk(rows)], rows[~is_full_disk(rows)]
    of_regions = of_regions[of_regions["flare_class"] == flare_class]
    peaks = _peaks(of_regions)
    page.finding(
        _finding(disk[disk["flare_class"] == flare_class], peaks, f"{flare_class} or stronger {window}")
    )

    informed = rows["issue_time"][~flagged(rows, "no_regions")]
    unknown = spans_of(times, ~times.isin(informed))
    if len(disk):
        chances = _chances(disk, "flare_class", times)
        styles = [name[0] for name in chances]
        page.chart(_chance_chart(f"The full disk's chance {window}", axis, chances, styles, unknown))
    if len(peaks) and times[-1] - times[0] <= _LONGEST_WITH_REGIONS:
        names = peaks["region"].head(_REGIONS_SHOWN)
        chances = _chances(of_regions[of_regions["region"].isin(names)], "region", times)[names]
        styles = [f"series-{place}" for place in range(len(names))]
        title = f"The riskiest regions' chance of {flare_class} or stronger {window}"
        page.chart(_chance_chart(title, axis, chances, styles, unknown))
    if len(times) > _MOST_POINTS:
        page.text(f"Each point is the highest chance among {_times_per_point(times)} issue times in a row.")
    _add_flares(page, axis, flares, times[0], times[-1])
    if len(peaks):
        _add_peaks(page, peaks, flare_class)


def _issue_times(rows: pd.DataFrame) -> pd.DatetimeIndex:
    """Return all the issue times of the period, including the times that were skipped for lack of data."""
    issued = pd.DatetimeIndex(rows["issue_time"].unique()).sort_values()
    step = (issued[1:] - issued[:-1]).min()
    return pd.date_range(issued[0], issued[-1], freq=step).union(issued)


def _peaks(rows: pd.DataFrame) -> pd.DataFrame:
    """Return each region's row with its highest probability, highest first, with counts of `forecasts` and
    `alerts`.
    """
    alerted = rows.groupby(["region", "issue_time"])["alert"].max()
    counts = alerted.groupby("region").agg(forecasts="size", alerts="sum")
    highest = rows.sort_values("probability", ascending=False, kind="stable").drop_duplicates("region")
    return highest.join(counts, on="region")


def _finding(disk: pd.DataFrame, peaks: pd.DataFrame, event: str) -> str:
    """Return sentences on when and where the probability of `event`, such as "M or stronger within 24 hours",
    peaked.
    """
    sentences = []
    if len(disk):
        peak = disk.iloc[disk["probability"].argmax()]
        sentences.append(
            f"The full disk's chance of {event} was highest on {words.moment(peak['issue_time'], year=True)}, "
            f"at {percent(peak['probability'])}."
        )
        sentences.append(f"It alerted at {disk['alert'].sum():,} of {len(disk):,} issue times.")
    if len(peaks):
        peak = peaks.iloc[0]
        of_what = "" if len(disk) else f" for {event}"
        sentences.append(
            f"The riskiest region was {peak['region']}, at up to {percent(peak['probability'])}{of_what}."
        )
    return " ".join(sentences)


def _times_per_point(times: pd.DatetimeIndex) -> int:
    """Return how many consecutive issue times each point of a chart stands for."""
    return math.ceil(len(times) / _MOST_POINTS)


def _chances(rows: pd.DataFrame, column: str, times: pd.DatetimeIndex) -> pd.DataFrame:
    """Return the probabilities to plot, with a row for each time and a column for each value of `column`.

    A long period is reduced to 800 rows, each of which is the maximum over consecutive issue times.
    """
    chances = rows.groupby(["issue_time", column], sort=False)["probability"].max().unstack().reindex(times)
    step = _times_per_point(times)
    return chances.groupby(times[::step].repeat(step)[: len(times)]).max()


def _chance_chart(title: str, axis: Axis, chances: pd.DataFrame, styles: list[str], unknown: Spans) -> Chart:
    """Draw a line for each column of `chances`, and hatch the `unknown` periods, which have no data on regions."""
    chart = Chart(title, axis, axes.chances(), 160, legend=dict(zip(styles, chances, strict=True)))
    for name, style in zip(chances, styles, strict=True):
        chart.line(chances.index, chances[name], style)
    known = chances.dropna(how="all")
    texts = []
    for time, row in zip(known.index, known.to_dict("records"), strict=True):
        lines = [f"{name}  {percent(chance)}" for name, chance in row.items() if pd.notna(chance)]
        texts.append("\n".join([words.moment(time, year=True), *lines]))
    chart.read_out(known.index, texts)
    for start, end in unknown:
        chart.unknown(start, end, "no data on regions")
    return chart


def _add_flares(
    page: Page, axis: Axis, flares: FlareList | None, first: pd.Timestamp, last: pd.Timestamp
) -> None:
    """Add a chart of the flares that were listed between `first` and `last`."""
    if flares is None:
        page.notice("The flares of this period are not known, because the forecast had no flare list.")
        return
    listed = flares_between(flares, first, last)
    sentences = [flare_count(listed, not gaps_between(flares, first, last, "C"), "this period")]
    if len(listed) > _MOST_FLARES:
        sentences.append(f"Only the {_MOST_FLARES:,} strongest are drawn.")
    if (listed["listed_as"] != "").any():
        sentences.append(OLD_SCALE)
    strongest = listed.nlargest(_MOST_FLARES, "flux")
    gaps = gaps_between(flares, first, last, "X")
    chart = charts.flare_chart("The listed flares", axis, strongest, gaps, height=110, named=6)
    page.chart(chart, caption=" ".join(sentences))


def _add_peaks(page: Page, peaks: pd.DataFrame, flare_class: str) -> None:
    """Add a table of the regions with the highest flare probabilities."""
    peaks = peaks.head(_MOST_REGIONS)
    shown = pd.DataFrame(
        {
            "Region": peaks["region"],
            f"Highest chance of {flare_class}": peaks["probability"].map(percent),
            "Issued, UTC": [words.moment(time, year=True) for time in peaks["issue_time"]],
            "Issue times": peaks["forecasts"],
            "With an alert": peaks["alerts"],
        }
    )
    page.table(shown.head(_REGIONS_SHOWN))
    if len(shown) > _REGIONS_SHOWN:
        with page.folded(f"The next {len(shown) - _REGIONS_SHOWN} regions by risk"):
            page.table(shown.iloc[_REGIONS_SHOWN:])
