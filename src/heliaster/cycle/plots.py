"""Matplotlib plots of the cycle's forecasts, ensembles and hindcasts."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from heliaster.core.plotting import BLUE, GREEN, GREY, ORANGE, RED, Panels, new_figure
from heliaster.cycle.fans import INDICES, Fan

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LABELS = {"ssn": "Sunspot number", "f107_obs": "F10.7 as observed (sfu)", "ap": "Ap (units of 2 nT)"}


def cycle(fan: Fan, turns: pd.DataFrame, noaa: pd.Series | None = None, ax: Panels = None) -> "Figure":
    """Plot the observed and forecast sunspot number, with the 90% ranges of the next minimum and maximum."""
    assert fan.smoothed is not None
    figure, axes = new_figure(ax=ax)
    axes.plot(_years(fan.observed.index), fan.observed, color=GREY, alpha=0.5, lw=0.6, label="Monthly mean")
    axes.plot(_years(fan.smoothed.index), fan.smoothed, color="black", lw=1.3, label="Smoothed")
    for basis, rows in fan.forecast.groupby("basis", sort=False):
        colour = BLUE if basis == "forecast" else GREY
        years = _years(rows.index)
        axes.plot(years, rows["middle"], color=colour, lw=2, label=basis.capitalize())
        axes.fill_between(years, rows["low"], rows["high"], color=colour, alpha=0.2, lw=0)
    axes.collections[0].set_label("90% band of the smoothed value")
    if fan.today is not None:
        _mark_today(axes, fan.today.year + fan.today.day_of_year / 366)

    last_month = fan.forecast.index[-1]
    for turn in turns[turns["month"] <= str(last_month)].itertuples():
        early, middle, late = _years([turn.month_p05, turn.month, turn.month_p95])
        axes.plot([early, late], [turn.ssn] * 2, [middle] * 2, [turn.ssn_p05, turn.ssn_p95], color=RED, lw=1)
        axes.plot(middle, turn.ssn, "o", color=RED, markersize=4, label="Next minimum and maximum")
    if noaa is not None:
        shown = noaa.loc[:last_month]
        axes.plot(_years(shown.index), shown, "--", color=ORANGE, label="NOAA's prediction")
    axes.set(ylabel=_LABELS["ssn"], ylim=0, title=f"The sunspot cycle as of {fan.observed.index[-1]}")
    _legend(figure, axes, ax)
    return figure


def days(fans: Sequence[Fan], ax: Panels = None) -> "Figure":
    """Plot the recent daily F10.7 and Ap and one 45-day forecast, with any later observations."""
    figure, panels = new_figure(2, size=(8, 5), sharex=True, ax=ax)
    dates, today = fans[0].forecast.index, fans[0].today
    has_expired = today is not None and today > dates[-1]
    for axes, fan in zip(panels, fans, strict=True):
        axes.plot(fan.observed, color="black", lw=1.2, label="Observed")
        axes.plot(fan.forecast["middle"], color=BLUE, lw=2, label="Forecast")
        band = fan.forecast["low"], fan.forecast["high"]
        axes.fill_between(dates, *band, color=BLUE, alpha=0.2, lw=0, label="90% band of the day's value")
        if today is not None and not has_expired:
            _mark_today(axes, today)
        _label_days(axes, fan.quantity.column)
    title = f"The {len(dates)} days after {(dates[0] - pd.Timedelta(days=1)).date()}"
    panels[0].set_title(f"{title}: all before today, {today:%Y-%m-%d}" if has_expired else title)
    panels[1].set_ylim(0)
    _legend(figure, panels[0], ax)
    return figure


def members(observed: pd.DataFrame, paths: Mapping[str, pd.DataFrame], ax: Panels = None) -> "Figure":
    """Plot the `observed` daily F10.7 and Ap, followed by ensemble members, which are the columns of `paths`."""
    figure, panels = new_figure(2, size=(8, 5), sharex=True, ax=ax)
    for axes, quantity in zip(panels, INDICES, strict=True):
        own_paths = paths[quantity.column]
        width = 1.2 if len(own_paths) < 400 else 0.3
        axes.plot(observed[quantity.column], color="black", lw=width, label="Observed")
        for sample, path in own_paths.items():
            axes.plot(path, lw=width, alpha=0.8, label=f"Member {sample}")
        _label_days(axes, quantity.column)
    panels[0].set_title(f"Equally likely futures after {observed.index[-1].date()}")
    panels[1].set_ylim(0)
    _legend(figure, panels[0], ax)
    return figure


def skill(scores: pd.DataFrame, ax: Panels = None) -> "Figure":
    """Plot a hindcast's RMSE, and the coverage of its 90% band, against the months ahead."""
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


def _years(months: Iterable[Any]) -> np.ndarray:
    """Return the middle of each month as a decimal year."""
    return 1970 + (pd.PeriodIndex(list(months), freq="M").asi8 + 0.5) / 12


def _mark_today(axes: Any, place: Any) -> None:
    axes.axvline(place, color=GREEN, lw=1.2, linestyle="--", label="Today")


def _label_days(axes: Any, column: str) -> None:
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    axes.set(ylabel=_LABELS[column])
    axes.xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))


def _legend(figure: "Figure", axes: Any, users_axes: Panels = None) -> None:
    handles, labels = axes.get_legend_handles_labels()
    handle_by_label = dict(zip(labels, handles, strict=True))
    if users_axes is None:
        figure.legend(
            handle_by_label.values(),
            handle_by_label,
            loc="outside lower center",
            ncols=3,
            frameon=False,
            fontsize="small",
        )
    else:
        axes.legend(handle_by_label.values(), handle_by_label, frameon=False, fontsize="small")
