"""Score the F10.7 and Ap forecasts against NASA's issued MSAFE forecasts, from the same months.

python scripts/score_cycle_indices.py SN_m_tot_V2.0.csv SW-All.txt MSAFE_FOLDER
"""

import re
import sys
from pathlib import Path

import pandas as pd

from heliaster import cycle
from heliaster.cli.output import show
from heliaster.cycle.io.msafe import COLUMNS
from heliaster.cycle.record import SMOOTHING_LAG, smooth_series

MONTHS_AHEAD = (6, 12, 18, 24, 54, 60, 114, 120)


def issued(path: Path) -> pd.DataFrame:
    """Read one of NASA's MSAFE files as percentiles of F10.7 and Ap, indexed by month."""
    rows = re.findall(r"(?m)^\s*(\d{4})\.\d+\s+([A-Z]{3})((?:\s+[\d.]+){6})", path.read_text("latin-1"))
    months = pd.to_datetime([year + month for year, month, _ in rows], format="%Y%b").to_period("M")
    return pd.DataFrame([values.split() for *_, values in rows], months, COLUMNS).astype(float)


def main(sunspots: str, space_weather: str, folder: str) -> None:
    observed = cycle.read_space_weather(space_weather)
    outcomes = observed.monthly.apply(smooth_series)
    record = cycle.read_sunspots(sunspots)
    cases = []
    for path in sorted(Path(folder).glob("*.txt")):
        nasa = issued(path)
        # An issue begins five months before its last observed one, as ours do.
        if (as_of := nasa.index[0] + SMOOTHING_LAG - 1) > record.as_of:
            continue
        ours = cycle.forecast(record, space_weather=observed, as_of=as_of).table
        ours = ours.set_axis(pd.PeriodIndex(ours["month"], freq="M"))
        months = ours.index.intersection(nasa.index).intersection(outcomes.index)
        for name in ("f107_obs", "ap"):
            outcome = outcomes.loc[months, name]
            for forecaster, rows in (("Heliaster", ours.loc[months]), ("NASA", nasa.loc[months])):
                case = {"index": name, "months_ahead": months.asi8 - as_of.ordinal, "forecaster": forecaster}
                case["squared"] = (rows[name] - outcome) ** 2
                case["covered"] = outcome.between(rows[f"{name}_p05"], rows[f"{name}_p95"])
                cases.append(pd.DataFrame(case))
    scores = (
        pd.concat(cases)
        .groupby(["index", "months_ahead", "forecaster"], as_index=False)
        .agg(
            cases=("squared", "size"),
            rmse=("squared", lambda x: x.mean() ** 0.5),
            coverage=("covered", "mean"),
        )
    )
    formats = {"rmse": ".1f", "coverage": ".2f"}
    show(scores[scores["months_ahead"].isin(MONTHS_AHEAD)], formats=formats)
    worst = scores.groupby(["index", "forecaster"])["coverage"].idxmin()
    show(scores.loc[worst], "The lowest coverage at any lead", formats)


if __name__ == "__main__":
    main(*sys.argv[1:])
