"""Score the next minimum and maximum, and compare the bundled record's forecast with the full record's.

python scripts/score_cycle_turns.py SN_m_tot_V2.0.csv
"""

import sys

import pandas as pd

from heliaster import cycle
from heliaster.cli.output import show
from heliaster.cycle.io.bundled import bundled_record
from heliaster.cycle.turns import find_turns


def turn_scores(record: cycle.Record) -> pd.DataFrame:
    """Forecast every second July from 1900, and match each forecast turn with the nearest real one."""
    real = dict(zip(("minimum", "maximum"), find_turns(record.smoothed.to_numpy()), strict=True))
    cases = []
    for as_of in pd.period_range("1900-07", "2012-07", freq="M")[::24]:
        for turn in cycle.forecast(record, as_of=as_of, years=1).turns.itertuples():
            candidates = record.smoothed.iloc[real[turn.event]]
            misses = abs(candidates.index.asi8 - pd.Period(turn.month).ordinal)
            month, height = str(candidates.index[misses.argmin()]), candidates.iloc[misses.argmin()]
            covered = turn.month_p05 <= month <= turn.month_p95, turn.ssn_p05 <= height <= turn.ssn_p95
            cases.append((turn.event, misses.min(), abs(turn.ssn - height), *covered))
    columns = ["event", "months off", "height off", "month covered", "height covered"]
    return pd.DataFrame(cases, columns=columns).groupby("event", as_index=False).mean()


def bundled_differences(record: cycle.Record) -> pd.DataFrame:
    """Return the RMS difference over ten years, as of the record's last month and each half-year before."""
    bundled, rows = bundled_record(), []
    for as_of in (record.as_of - months for months in range(0, 301, 6)):
        ours, full = (cycle.forecast(source, as_of=as_of).table["ssn"] for source in (bundled, record))
        rows.append((str(as_of), ((ours - full) ** 2).mean() ** 0.5))
    return pd.DataFrame(rows, columns=["as_of", "rms"])


if __name__ == "__main__":
    sunspots = cycle.read_sunspots(sys.argv[1])
    show(turn_scores(sunspots), "Mean absolute errors, and the coverage of the 90% ranges")
    show(bundled_differences(sunspots), "The bundled record against the full one")
