"""Score the F10.7 and Ap forecasts against NASA's issued MSAFE forecasts, from the same months.

python scripts/score_cycle_indices.py SN_m_tot_V2.0.csv SW-All.txt MSAFE_FOLDER
"""

import re
import sys
from pathlib import Path

import pandas as pd

from heliaster import cycle
from heliaster.cli.output import show
from heliaster.cycle.hindcasting import USUAL_LEADS
from heliaster.cycle.io.msafe import COLUMNS
from heliaster.cycle.record import smooth_series


def issued(path: Path) -> pd.DataFrame:
    """Read one of NASA's files, indexed by month."""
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
        # An issue's first row is lead 1.
        first = nasa.index[0]
        leads = {first + lead - 1: lead for lead in USUAL_LEADS if first + lead - 1 in outcomes.index}
        if not leads or first + 5 > record.as_of:
            continue
        ours = cycle.forecast(record, space_weather=observed, as_of=first + 5).table
        ours = ours.set_axis(pd.PeriodIndex(ours["month"], freq="M"))
        for month in nasa.index.intersection(list(leads)):
            for name in ("f107_obs", "ap"):
                for forecaster, row in (("Heliaster", ours.loc[month]), ("NASA", nasa.loc[month])):
                    outcome = outcomes.loc[month, name]
                    covered = row[f"{name}_p05"] <= outcome <= row[f"{name}_p95"]
                    cases.append((name, leads[month], forecaster, row[name] - outcome, covered))
    scores = (
        pd.DataFrame(cases, columns=["index", "lead", "forecaster", "error", "covered"])
        .groupby(["index", "lead", "forecaster"], as_index=False)
        .agg(
            cases=("error", "size"),
            rmse=("error", lambda error: (error**2).mean() ** 0.5),
            coverage=("covered", "mean"),
        )
    )
    show(scores, formats={"rmse": ".1f", "coverage": ".2f"})


if __name__ == "__main__":
    main(*sys.argv[1:])
