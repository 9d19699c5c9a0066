"""The report of `cycle ensemble`, which draws many possible futures (members) of daily F10.7 and Ap."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from heliaster.core.wording import counted
from heliaster.cycle import Ensemble
from heliaster.cycle.ensembles import MEMBERS_DRAWN
from heliaster.cycle.fans import AP, FLUX, INDICES, Fan, Quantity
from heliaster.reports.cycle import words
from heliaster.reports.cycle.charts import fan_chart, starts
from heliaster.reports.kit.chart import Chart
from heliaster.reports.page import Page

_MOST_MEMBERS = 200
"""Percentiles are taken over at most this many members, which bounds the page's time and memory."""
_FEWEST_MEMBERS = 20
"""With fewer members, less than one member is expected in each 5% tail, so the 90% ranges are too narrow."""
_MOST_DAYS_DRAWN = 400
_MOST_DAYS_LISTED, _MOST_MONTHS_LISTED = 92, 36


class _Step(NamedTuple):
    """The period that each table row averages over: its name, its pandas frequency and its date format."""

    name: str
    frequency: str
    date_format: str


def ensemble_page(ensemble: Ensemble) -> Page:
    """Build the report of an ensemble: the members' median and 90% range, and a few members, for the last origin."""
    page = Page(
        "Possible futures of F10.7 and Ap",
        f"{counted(ensemble.samples, 'member')} of {counted(ensemble.days, 'day')}, with seed {ensemble.seed}, "
        f"from {ensemble.source}.",
    )
    paths = ensemble.paths(_MOST_MEMBERS)
    page.finding(_finding(ensemble, paths))
    if len(ensemble.origins) > 1:
        page.text(f"This page shows the last of the {len(ensemble.origins):,} origins.")
    if ensemble.samples < _FEWEST_MEMBERS:
        page.notice(f"With fewer than {_FEWEST_MEMBERS} members, the 90% ranges on this page are too narrow.")
    if ensemble.samples > _MOST_MEMBERS:
        page.text(f"The medians and ranges on this page come from the first {_MOST_MEMBERS} members.")
    charts = [_members_chart(ensemble, index, paths[index.column]) for index in INDICES]
    page.chart(*charts, caption=words.UNITS_EXPLAINED)

    step = _table_step(ensemble.days)
    page.heading(f"{step.name} by {step.name.lower()}")
    means = {index: _means(paths[index.column], step.frequency) for index in INDICES}
    table = words.band_table({index: _spread(own) for index, own in means.items()})
    table.insert(0, step.name, means[FLUX].index.strftime(step.date_format).str.lstrip("0"))
    if step.frequency != "D":
        periods = paths[FLUX.column].index.to_period(step.frequency)
        table["Days in the run"] = periods.value_counts().sort_index().to_numpy()
    page.table(table)
    page.text(
        f"Each value is the median of the members' means for that {step.name.lower()}, and nine members in ten "
        "lie within the range."
    )
    return page


def _finding(ensemble: Ensemble, paths: dict[str, pd.DataFrame]) -> str:
    """Return a sentence with the median and 90% range of the members' average F10.7 and Ap over the whole run."""
    days = paths[FLUX.column].index
    flux, ap = (_spread(paths[index.column].mean().to_frame().T).iloc[0] for index in INDICES)
    finding = (
        f"From {words.day(days[0])} to {words.day(days[-1])}, the median member averages an F10.7 of "
        f"{words.estimate(FLUX, flux)} and an Ap of {words.estimate(AP, ap)}."
    )
    if ensemble.today is not None and ensemble.today > days[-1]:
        return f"{finding} These days have all passed, so they say nothing about today."
    return finding


def _members_chart(ensemble: Ensemble, index: Quantity, paths: pd.DataFrame) -> Chart:
    """Draw the members' median and 90% range, and the first members. A long run is drawn as monthly means."""
    observed, title = ensemble.days_before()[index.column], f"{index.meaning} by day"
    if ensemble.days > _MOST_DAYS_DRAWN:
        observed, paths, title = _means(observed, "M"), _means(paths, "M"), f"{index.meaning}, monthly means"
    drawn = paths.iloc[:, :MEMBERS_DRAWN]
    fan = Fan(index, observed, None, _spread(paths).assign(basis="forecast"), ensemble.today)
    chart = fan_chart(fan, title, 240, also=(drawn.min(), drawn.max()))
    median_and_observed = chart.paths.copy()
    chart.paths.clear()
    for _, member in drawn.items():
        chart.line(starts(member.index), member, "faint thin")
    # What is drawn last lies on top.
    chart.paths += median_and_observed
    chart.legend = {"plain": "observed", "ahead": "median, 90% band", "faint": "the first members"}
    return chart


def _table_step(days: int) -> _Step:
    """Choose whether the table lists days, months or years, for a run of this many days."""
    if days <= _MOST_DAYS_LISTED:
        return _Step("Day", "D", "%d %b %Y")
    if days <= 31 * _MOST_MONTHS_LISTED:
        return _Step("Month", "M", "%b %Y")
    return _Step("Year", "Y", "%Y")


def _means(daily: pd.DataFrame | pd.Series, frequency: str) -> pd.DataFrame | pd.Series:
    """Average daily values over each day ("D"), month ("M") or year ("Y")."""
    return daily.groupby(daily.index.to_period(frequency)).mean()


def _spread(paths: pd.DataFrame) -> pd.DataFrame:
    """Return the 5th, 50th and 95th percentiles of the members, for a table with a row per time and a column
    per member.
    """
    percentiles = np.percentile(paths, [5, 50, 95], axis=1)
    return pd.DataFrame(percentiles.T, paths.index, columns=["low", "middle", "high"])
