"""The example files for flare forecasts, which hold two months of simulated active regions."""

import shlex
from pathlib import Path

import pandas as pd

from heliaster.flares.data.simulation import simulate, summaries_of
from heliaster.tables import write_table

_LAST_RECORD = pd.Timestamp("2031-03-02")


def example_tables() -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Return the example's simulated SHARP records, flare list and region summaries, in that order."""
    records, flares = simulate(30)
    records = records[records["T_REC"] <= _LAST_RECORD]
    flares = flares[flares["start"] <= _LAST_RECORD]
    return records, flares, summaries_of(records)


def write_examples(folder: Path) -> list[str]:
    """Write the simulated example files below `folder`, and return shell commands that use them."""
    records, flares, summaries = example_tables()
    sharp_path = folder / "flares" / "simulated_sharp.csv"
    flares_path = folder / "flares" / "simulated_flares.csv"
    summaries_path = folder / "flares" / "simulated_summaries.csv"

    rounded = records.select_dtypes("float").map(lambda value: float(f"{value:.5g}"))
    jsoc_times = records["T_REC"].dt.strftime("%Y.%m.%d_%H:%M:%S_TAI")
    write_table(records.assign(**rounded, T_REC=jsoc_times), sharp_path)
    write_table(flares, flares_path)
    write_table(summaries, summaries_path)

    inputs = ["--sharp", str(sharp_path), "--summaries", str(summaries_path), "--events", str(flares_path)]
    return [
        shlex.join(["heliaster", "flares", "forecast", *inputs, "--report", str(folder / "flares.html")]),
        shlex.join(["heliaster", "outlook", "--offline", *inputs, "--out", str(folder / "outlook")]),
    ]
