"""Print the default flare method's scores beside those of the forecasts that NOAA and other centres issued.

python scripts/score_flare_issued.py $HELIASTER_DATA/flares
"""

import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd

from heliaster import flares
from heliaster.flares.comparison import compare_issued
from heliaster.flares.comparison.result import Comparison


def regional_forecasts(folder: Path) -> dict[str, pd.DataFrame]:
    """Read each forecaster's M flare probabilities for each region, from the Flare Scoreboard and SolarFlareNet."""
    board = pd.read_csv(folder / "ccmc_scoreboard_regions_2023_2024.csv")
    board["issue_time"] = pd.to_datetime(board["prediction_window_start"])
    net = pd.read_csv(folder / "solarflarenet_2023_2024.csv").assign(model="SolarFlareNet")
    net["issue_time"] = pd.to_datetime(net["prediction_date"].astype(str), format="%Y%m%d")
    rows = pd.concat([board, net])
    # For some models this column is the sum of their M and X probabilities, which can pass 1.
    rows = rows.assign(noaa_ars=rows["noaaID"], probability=rows["MPlus"].clip(upper=1))
    return {model: own[["issue_time", "noaa_ars", "probability"]] for model, own in rows.groupby("model")}


def full_disk_forecasts(path: Path) -> pd.DataFrame:
    """Read full-disk forecasts whose columns are year, month, day, hour, minute and the first day's M flare percent."""
    names = ["year", "month", "day", "hour", "minute", "percent"]
    rows = pd.read_csv(path, sep=r"\s+", header=None, usecols=range(6), names=names)
    return pd.DataFrame({"issue_time": pd.to_datetime(rows[names[:5]]), "probability": rows["percent"] / 100})


def print_row(comparison: Comparison, only: str = "") -> None:
    """Print one comparison as a row of a Markdown table. `only` is a pandas query that selects the cases to score."""
    cases = comparison.cases.query(only) if only else comparison.cases
    scores = replace(comparison, cases=cases).scores
    theirs, ours = (row for _, row in scores.iterrows())
    cells = [comparison.reference, only or "all", f"{ours['cases']:,}", ours["hits"] + ours["misses"]]
    difference = "{bss_difference:.2f} [{bss_difference_low:.2f}, {bss_difference_high:.2f}]".format(**ours)
    cells += [f"{theirs['bss']:.2f}", f"{ours['bss']:.2f}", difference]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main(data: Path) -> None:
    records = flares.read_sharp(sorted((data / "sharp").glob("*_96min_*.parquet")))
    events = flares.read_events(sorted((data / "events").glob("swpc_flares_*.csv")))
    summaries = flares.read_summaries(data / "regions" / "srs_regions_1996_2026.csv")
    print("| issued by | rows | cases | flares | BSS | ours | difference |")
    issued = regional_forecasts(data / "issued")
    regional = compare_issued(issued, records, events, summaries=summaries)
    for comparison in regional.values():
        print_row(comparison)
    print_row(regional["NOAA_1"], "not unknown")
    noaa = {"NOAA_1, same-day summaries": issued["NOAA_1"]}
    same_day = compare_issued(noaa, records, events, summaries=summaries, same_day_summaries=True)
    print_row(*same_day.values())
    files = {"SWPC": "SWPC_fcast.txt", "Met Office": "IFF_fcast.txt"}
    disks = {
        name: full_disk_forecasts(data / "issued" / "full_disk_2014_2016" / file)
        for name, file in files.items()
    }
    # These forecasts were issued before 2020, so they are scored by the classes as listed then.
    for comparison in compare_issued(disks, records, events, summaries=summaries, scale="listed").values():
        print_row(comparison)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
