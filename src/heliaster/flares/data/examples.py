"""The flare example: a few weeks of simulated regions."""

import shlex
from pathlib import Path

import pandas as pd

from heliaster.flares.data.simulation import simulate, summaries_of
from heliaster.tables import write_table

_LAST_RECORD = pd.Timestamp("2031-03-02")


def example_tables() -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Return the simulated records, flares and summaries."""
    records, flares = simulate(30)
    records = records[records["T_REC"] <= _LAST_RECORD]
    return records, flares[flares["start"] <= _LAST_RECORD], summaries_of(records)


def write_examples(folder: Path) -> list[str]:
    """Write simulated records, summaries and flares, and return commands to try on them."""
    records, flares, days = example_tables()
    sharp, events = folder / "flares" / "simulated_sharp.csv", folder / "flares" / "simulated_flares.csv"
    numbers = records.select_dtypes("float").map(lambda value: float(f"{value:.5g}"))
    write_table(records.assign(**numbers, T_REC=records["T_REC"].dt.strftime("%Y.%m.%d_%H:%M:%S_TAI")), sharp)
    write_table(flares, events)
    write_table(days, summaries := folder / "flares" / "simulated_summaries.csv")
    inputs = ["--sharp", str(sharp), "--summaries", str(summaries), "--events", str(events)]
    return [
        shlex.join(["heliaster", "flares", "forecast", *inputs, "--report", str(folder / "flares.html")]),
        shlex.join(["heliaster", "outlook", "--offline", *inputs, "--out", str(folder / "outlook")]),
    ]
