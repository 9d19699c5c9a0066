"""The default flare forecaster on simulated regions, beside a plain pandas and XGBoost pipeline."""

import time
from pathlib import Path

from benchmarks.case import Case, Job, command, preload

SIZES = {"small": 30, "usual": 300, "large": 3000}
_PEER_DRAWS = 50
_BOOTSTRAP_DRAWS = 1000


def inputs(folder: Path) -> tuple[Path, Path]:
    return next(folder.glob("sharp.*"), folder / "sharp.parquet"), folder / "flares.csv"


def options(folder: Path) -> list[object]:
    return ["--sharp", inputs(folder)[0], "--events", inputs(folder)[1]]


def prepare(folder: Path, regions: int) -> None:
    from heliaster.flares.data.simulation import simulate
    from heliaster.tables import write_table

    for table, path in zip(simulate(regions, days_apart=1, seed=1), inputs(folder), strict=True):
        write_table(table, path)


def prepare_text(folder: Path, regions: int) -> None:
    """Records every 12 minutes, in time order, as a European spreadsheet saves JSOC's export."""
    import pandas as pd

    from benchmarks.plain_flares import JSOC_TIME

    prepare(folder, regions)
    coarse = pd.read_parquet(path := inputs(folder)[0])
    path.unlink()
    fine = pd.concat(
        coarse.assign(T_REC=coarse["T_REC"] + pd.Timedelta(minutes=12 * slot)) for slot in range(8)
    )
    fine.sort_values("T_REC").to_csv(
        folder / "sharp.csv", sep=";", decimal=",", float_format="%.6g", date_format=JSOC_TIME, index=False
    )


def prepare_forecasts(folder: Path, regions: int) -> None:
    from heliaster import flares
    from heliaster.tables import write_table

    prepare(folder, regions)
    write_table(flares.forecast(*inputs(folder), start="2031-01-01"), folder / "forecasts.csv")


def prepare_summaries(folder: Path, regions: int) -> None:
    import pandas as pd

    from heliaster.flares.data.simulation import summaries_of
    from heliaster.tables import write_table

    prepare(folder, regions)
    write_table(summaries_of(pd.read_parquet(inputs(folder)[0])), folder / "summaries.csv")


def plain_train(folder: Path, size: int) -> Job:
    from benchmarks import plain_flares

    return lambda: bool(plain_flares.train(folder))


def api_train(folder: Path, size: int) -> Job:
    from heliaster import flares

    return lambda: flares.train(*inputs(folder))


def api_train_regions(folder: Path, size: int) -> Job:
    from heliaster import flares

    return lambda: flares.train(*inputs(folder), summaries=folder / "summaries.csv", by="region")


def plain_days(folder: Path, size: int) -> Job:
    from benchmarks import plain_flares

    models = plain_flares.train(folder, validate=False, each_day=True)
    return lambda: plain_flares.forecast(folder, models)


def plain_forecast(folder: Path, size: int) -> Job:
    from benchmarks import plain_flares

    models = plain_flares.train(folder, validate=False)
    return lambda: plain_flares.forecast(folder, models)


def api_forecast(folder: Path, size: int) -> Job:
    from heliaster import flares

    model = flares.load_model()
    return lambda: flares.forecast(*inputs(folder), model=model, start="2031-01-01")


def api_regions(folder: Path, size: int) -> Job:
    from heliaster import flares

    model, summaries = flares.load_model(), folder / "summaries.csv"
    return lambda: flares.forecast(*inputs(folder), summaries=summaries, model=model, start="2031-01-01")


def api_days(folder: Path, size: int) -> Job:
    from heliaster import flares

    model = flares.load_model()
    return lambda: flares.forecast(*inputs(folder), model=model, start="2031-01-01", days=3)


def plain_verify(folder: Path, size: int) -> Job:
    from benchmarks import plain_flares
    from heliaster import flares

    cases = flares.verify(folder / "forecasts.csv", inputs(folder)[1], flare_class="M", horizon_h=48).cases

    def job() -> dict[str, object]:
        start = time.perf_counter()
        plain_flares.bootstrap(cases.query("scope == 'regions'"), _PEER_DRAWS)
        return {
            "seconds": (time.perf_counter() - start) * _BOOTSTRAP_DRAWS / _PEER_DRAWS,
            "scaled from draws": _PEER_DRAWS,
        }

    return job


def api_verify(folder: Path, size: int) -> Job:
    from heliaster import flares

    preload("scipy.sparse.csgraph")
    return lambda: flares.verify(folder / "forecasts.csv", inputs(folder)[1], flare_class="M", horizon_h=48)


def cli_train(folder: Path, size: int) -> Job:
    return command("flares", "train", *options(folder), "--out", "m.model")


def cli_train_regions(folder: Path, size: int) -> Job:
    by_region = ["--summaries", folder / "summaries.csv", "--by", "region"]
    return command("flares", "train", *options(folder), *by_region, "--out", "m.model")


def cli_forecast(folder: Path, size: int) -> Job:
    return command("flares", "forecast", *options(folder), "--from", "2031-01-01", "--out", "f.csv")


def cli_regions(folder: Path, size: int) -> Job:
    summaries = ["--summaries", folder / "summaries.csv"]
    return command(
        "flares", "forecast", *options(folder), *summaries, "--from", "2031-01-01", "--out", "f.csv"
    )


def cli_days(folder: Path, size: int) -> Job:
    days = ["--from", "2031-01-01", "--days", 3]
    return command("flares", "forecast", *options(folder), *days, "--out", "f.csv")


def cli_verify(folder: Path, size: int) -> Job:
    return command(
        "flares", "verify", folder / "forecasts.csv", *options(folder)[2:], "--class", "M", "--horizon", 48
    )


CASES = [
    Case(f"flares-{name}", "regions", SIZES, {"plain script": plain, "Python": api, "command": cli}, setup)
    for name, plain, api, cli, setup in (
        ("train", plain_train, api_train, cli_train, prepare),
        ("train-summaries", plain_train, api_train_regions, cli_train_regions, prepare_summaries),
        ("forecast", plain_forecast, api_forecast, cli_forecast, prepare),
        ("forecast-summaries", plain_forecast, api_regions, cli_regions, prepare_summaries),
        ("forecast-days", plain_days, api_days, cli_days, prepare),
        ("forecast-text", plain_forecast, api_forecast, cli_forecast, prepare_text),
        ("verify", plain_verify, api_verify, cli_verify, prepare_forecasts),
    )
]
