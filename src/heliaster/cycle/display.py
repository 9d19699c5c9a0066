"""Formatting of the cycle's results for the terminal and for report pages."""

import pandas as pd

from heliaster.cycle.forecasting import Forecast

SCORE_FORMATS = {"rmse": ".1f", "bias": ".1f", "coverage": ".2f"}
SCORE_LEGEND = (
    "cases is the number of forecasts scored, rmse is their root-mean-square error, "
    "and coverage is the fraction of observations inside the 90% band."
)


def turn_summary(forecast: Forecast) -> pd.DataFrame:
    """Return a table for display of the next solar minimum and maximum: their month and smoothed sunspot number."""
    rows = [
        (
            turn.event,
            turn.month,
            f"{turn.month_p05} to {turn.month_p95}",
            round(turn.ssn),
            f"{turn.ssn_p05:.0f} to {turn.ssn_p95:.0f}",
        )
        for turn in forecast.turns.itertuples()
    ]
    summary = pd.DataFrame(
        rows, columns=["next", "month", "90% range of month", "sunspot number", "90% range of number"]
    )
    if (passed := forecast.turns["chance_passed"]).any():
        summary["chance that it has passed"] = passed.map("{:.0%}".format)
    return summary
