"""Results as people read them, on the terminal and on pages."""

import pandas as pd

from heliaster.cycle.forecasting import Forecast

SCORE_FORMATS = {"rmse": ".1f", "bias": ".1f", "coverage": ".2f"}


def turn_summary(forecast: Forecast) -> pd.DataFrame:
    """Return the next minimum and maximum as people read them."""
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
        rows, columns=["next", "month", "90% range of month", "height", "90% range of height"]
    )
    if (passed := forecast.turns["chance_passed"]).any():
        summary["chance that it has passed"] = passed.map("{:.0%}".format)
    return summary
