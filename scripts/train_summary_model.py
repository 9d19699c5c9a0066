"""Make the shipped region-summary model from $HELIASTER_DATA or, with --verify, score the method on 2024."""

import argparse
import os
from pathlib import Path

import pandas as pd

from heliaster.core.files import checksum
from heliaster.flares import read_events, verify
from heliaster.flares.summaries import forecast_summaries, read_summaries, train_on_summaries
from heliaster.flares.summaries.forecasting import SHIPPED_MODEL
from heliaster.flares.verification.metrics import interval, resample, score
from heliaster.flares.verification.verifying import with_intervals

DATA = Path(os.environ["HELIASTER_DATA"]) / "flares"
SUMMARIES = [DATA / "regions/swpc_srs_2010_2019.tar.xz", DATA / "regions/srs_regions_20220215_20240602.csv"]
EVENTS = DATA / "events/swpc_flares_2010_2024.csv"
ISSUED = DATA / "issued/ccmc_scoreboard_regions_2023_2024.csv"


def beside_swpc(cases: pd.DataFrame) -> None:
    """Print Brier skill on the region-days for which the Flare Scoreboard holds SWPC's own forecast."""
    issued = pd.read_csv(ISSUED).query("model == 'NOAA_1'")
    issued = issued.assign(
        issue_time=pd.to_datetime(issued["prediction_window_start"]), noaa_ars=issued["noaaID"].astype("str")
    ).drop_duplicates(["issue_time", "noaa_ars"])
    pairs = cases.query("flare_class == 'M' and horizon_h == 24").merge(issued, on=["issue_time", "noaa_ars"])
    print(f"{len(pairs)} region-days with a forecast by SWPC, {pairs['happened'].sum():.0f} with an M flare")
    draws = {}
    for name, column in (("summaries", "probability"), ("SWPC", "M")):
        forecasts = pairs["happened"], pairs[column], pairs["alert"]
        draws[name] = resample(*forecasts, pairs["group"])
        print(f"{name}: BSS {score(*forecasts)['bss']:.2f}")
    print("difference:", interval(draws["summaries"] - draws["SWPC"]).loc["bss"].round(2).tolist())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--verify", action="store_true")
    summaries, flares = read_summaries(SUMMARIES), read_events(EVENTS)
    if not parser.parse_args().verify:
        model = train_on_summaries(summaries, flares)
        model.card["data"] = {path.name: checksum(path) for path in (*SUMMARIES, EVENTS)}
        model.save(SHIPPED_MODEL)
        return
    model = train_on_summaries(summaries, flares.until(pd.Timestamp("2023-12-15")))
    times = pd.date_range("2024-01-01", summaries["valid"].max(), freq="6h")
    for title, history in (("Without flare history", None), ("With flare history", flares)):
        result = verify(forecast_summaries(summaries, history, times, model), flares)
        scores = result.scores.query("forecaster != 'climatology' and horizon_h < 72")
        kinds = scores[["scope", "flare_class", "horizon_h", "forecaster", "cases"]]
        print(
            title, kinds.join(with_intervals(scores, ["bss", "tss", "auc"])).to_string(index=False), sep="\n"
        )
    beside_swpc(result.cases)


if __name__ == "__main__":
    main()
