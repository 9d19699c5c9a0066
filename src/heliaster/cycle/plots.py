"""Pictures of the record, a forecast and a hindcast."""

from collections.abc import Iterable
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from heliaster.core.plotting import BLUE, GREEN, GREY, ORANGE, RED, Panels, new_figure
from heliaster.cycle.record import SMOOTHING_LAG, Record, smooth_series
from heliaster.cycle.turns import find_turns

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SHOWN_MONTHS, _SHOWN_DAYS = 300, pd.Timedelta(days=81)
_LABELS = {"ssn": "Sunspot number", "f107_obs": "F10.7 as observed (sfu)", "ap": "Ap"}


def years(months: Iterable[Any]) -> np.ndarray:
    """Return the middle of each month as a decimal year."""
    return 1970 + (pd.PeriodIndex(list(months), freq="M").asi8 + 0.5) / 12


def whole_record(record: Record) -> "Figure":
    """Draw every month, and the confirmed minima."""
    figure, axes = new_figure(size=(8, 2.8))
    _observed(axes, record.monthly, record.smoothed)
    minima = record.smoothed.iloc[find_turns(record.smoothed.to_numpy())[0]]
    axes.plot(years(minima.index), minima, "^", color=ORANGE, markersize=5, label="Minimum")
    axes.set(ylabel=_LABELS["ssn"], ylim=0)
    _legend(figure, axes)
    return figure


def fan(
    record: Record,
    table: pd.DataFrame,
    turns: pd.DataFrame,
    noaa: pd.Series | None = None,
    today: pd.Timestamp | None = None,
    ax: Panels = None,
) -> "Figure":
    """Draw the last cycles and the forecast, with the ranges of the next turns."""
    figure, axes = new_figure(ax=ax)
    _observed(axes, record.monthly.iloc[-_SHOWN_MONTHS:], record.smoothed.iloc[-_SHOWN_MONTHS:])
    _band(axes, table, "ssn", years(table["month"]))
    _today(axes, today and _year(today))
    for turn in turns[turns["month"] <= table["month"].iloc[-1]].itertuples():
        early, middle, late = years([turn.month_p05, turn.month, turn.month_p95])
        axes.plot([early, late], [turn.ssn] * 2, [middle] * 2, [turn.ssn_p05, turn.ssn_p95], color=RED, lw=1)
        axes.plot(middle, turn.ssn, "o", color=RED, markersize=4, label="Next turns, 90% ranges")
    if noaa is not None:
        shown = noaa.loc[: table["month"].iloc[-1]]
        axes.plot(years(shown.index), shown, "--", color=ORANGE, label="NOAA's prediction")
    axes.set(ylabel=_LABELS["ssn"], ylim=0, title=f"The sunspot cycle as of {record.as_of}")
    _legend(figure, axes, ax)
    return figure


def index_fans(monthly: pd.DataFrame, table: pd.DataFrame, today: pd.Timestamp | None) -> "Figure":
    """Draw F10.7 and Ap, observed and forecast."""
    figure, panels = new_figure(2, size=(8, 5), sharex=True)
    for axes, name in zip(panels, ("f107_obs", "ap"), strict=True):
        recent = monthly[name].iloc[-_SHOWN_MONTHS:]
        _observed(axes, recent, smooth_series(recent))
        _band(axes, table, name, years(table["month"]))
        _today(axes, today and _year(today))
        axes.set(ylabel=_LABELS[name])
    _legend(figure, panels[0])
    return figure


def days(
    observed: pd.DataFrame, table: pd.DataFrame, today: pd.Timestamp | None, ax: Panels = None
) -> "Figure":
    """Draw the last days of F10.7 and Ap, and one daily forecast with any outcomes."""
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    figure, panels = new_figure(2, size=(8, 5), sharex=True, ax=ax)
    dates, as_of = pd.to_datetime(table["date"]), table["as_of"].iloc[0]
    for axes, name in zip(panels, ("f107_obs", "ap"), strict=True):
        axes.plot(
            observed[name].loc[dates.iloc[0] - _SHOWN_DAYS : dates.iloc[-1]],
            color="black",
            lw=1.2,
            label="Observed",
        )
        axes.plot(dates, table[name], color=BLUE, lw=2, label="Forecast")
        band = table[f"{name}_p05"], table[f"{name}_p95"]
        axes.fill_between(dates, *band, color=BLUE, alpha=0.2, lw=0, label="90% band of the day's value")
        _today(axes, today if today is not None and today <= dates.iloc[-1] else None)
        axes.set(ylabel=_LABELS[name])
        axes.xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))
    expired = f": all before today, {today.date()}" if today is not None and today > dates.iloc[-1] else ""
    panels[0].set_title(f"The {len(table)} days after {as_of}{expired}")
    panels[1].set_ylim(0)
    _legend(figure, panels[0], ax)
    return figure


def members(observed: pd.DataFrame, members: list[pd.DataFrame], ax: Panels = None) -> "Figure":
    """Draw the last observed days of F10.7 and Ap, and then some members of an ensemble, which are indexed by day."""
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    figure, panels = new_figure(2, size=(8, 5), sharex=True, ax=ax)
    length = len(members[0])
    width = 1.2 if length < 400 else 0.3
    for axes, name in zip(panels, ("f107_obs", "ap"), strict=True):
        axes.plot(
            observed[name].iloc[-max(length // 2, _SHOWN_DAYS.days) :],
            color="black",
            lw=width,
            label="Observed",
        )
        for sample, member in enumerate(members):
            axes.plot(member[name], lw=width, alpha=0.8, label=f"Member {sample}")
        axes.set(ylabel=_LABELS[name])
        axes.xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))
    panels[0].set_title(f"Equally likely futures after {observed.index[-1].date()}")
    panels[1].set_ylim(0)
    _legend(figure, panels[0], ax)
    return figure


def overlaid_cycles(record: Record, table: pd.DataFrame) -> "Figure":
    """Draw each cycle from its minimum, and the present one with its forecast."""
    figure, axes = new_figure()
    smoothed = record.smoothed.to_numpy()
    minima, _ = find_turns(smoothed)
    for start, end in pairwise(minima):
        axes.plot(
            np.arange(end - start) / 12,
            smoothed[start:end],
            color=GREY,
            alpha=0.4,
            lw=1,
            label="Earlier cycles",
        )
    present = smoothed[minima.max(initial=0) :]
    axes.plot(np.arange(len(present)) / 12, present, color="black", lw=2, label="This cycle")
    ahead = table[table["basis"] == "forecast"]
    _band(axes, ahead, "ssn", (len(present) + np.arange(len(ahead))) / 12)
    axes.set(xlabel="Years since the minimum", ylabel="Smoothed sunspot number", xlim=(0, 14), ylim=0)
    _legend(figure, axes)
    return figure


def skill(scores: pd.DataFrame, ax: Panels = None) -> "Figure":
    """Draw a hindcast's error and coverage by lead."""
    figure, (error, coverage) = new_figure(1, 2, size=(8, 3.4), ax=ax)
    for origins, rows in scores.groupby("origins"):
        error.plot(rows["months_ahead"], rows["rmse"], label=f"Origins: {origins}")
        coverage.plot(rows["months_ahead"], rows["coverage"])
    coverage.axhline(0.9, color=GREY, linestyle=":")
    error.set(xlabel="Months after the last observed one", ylabel="RMSE of the smoothed number", ylim=0)
    coverage.set(
        xlabel="Months after the last observed one", ylabel="Share within the 90% band", ylim=(0, 1.02)
    )
    _legend(figure, error, ax)
    return figure


def forecasts_by_lead(verified: pd.DataFrame, leads: Iterable[int]) -> "Figure":
    """Draw what was forecast at each of `leads` beside what happened."""
    leads = list(leads)
    figure, panels = new_figure(
        len(leads), size=(8, 1.8 * len(leads)), sharex=True, sharey=True, squeeze=False
    )
    for axes, lead in zip(panels.flat, leads, strict=True):
        rows = verified[verified["lead"] == lead]
        axes.plot(years(rows["month"]), rows["observed"], color="black", lw=1.2, label="Observed")
        _band(axes, rows.assign(basis="forecast"), "ssn", years(rows["month"]))
        axes.set(ylabel=f"{lead - SMOOTHING_LAG} months on")
    _legend(figure, panels[0, 0])
    return figure


def _year(day: pd.Timestamp) -> float:
    return day.year + day.day_of_year / 366


def _today(axes: Any, place: Any) -> None:
    if place is not None:
        axes.axvline(place, color=GREEN, lw=1.2, linestyle="--", label="Today")


def _observed(axes: Any, monthly: pd.Series, smoothed: pd.Series) -> None:
    axes.plot(years(monthly.index), monthly, color=GREY, alpha=0.5, lw=0.6, label="Monthly mean")
    axes.plot(years(smoothed.index), smoothed, color="black", lw=1.3, label="Smoothed")


def _band(axes: Any, table: pd.DataFrame, name: str, times: np.ndarray) -> None:
    for basis, colour in (("forecast", BLUE), ("climatology", GREY)):
        if (kept := (table["basis"] == basis).to_numpy()).any():
            low, middle, high = (table[name + ending][kept] for ending in ("_p05", "", "_p95"))
            axes.plot(times[kept], middle, color=colour, lw=2, label=basis.capitalize())
            axes.fill_between(times[kept], low, high, color=colour, alpha=0.2, lw=0)
    axes.collections[0].set_label("90% band of the smoothed value")


def _legend(figure: "Figure", axes: Any, users_axes: Panels = None) -> None:
    handles, labels = axes.get_legend_handles_labels()
    once = dict(zip(labels, handles, strict=True))
    if users_axes is None:
        figure.legend(
            once.values(), once, loc="outside lower center", ncols=3, frameon=False, fontsize="small"
        )
    else:
        axes.legend(once.values(), once, frameon=False, fontsize="small")
