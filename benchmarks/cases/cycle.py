"""The cycle commands, on simulated sunspot numbers. They time the code and say nothing of its skill."""

import time
from pathlib import Path

import numpy as np

from benchmarks.case import Case, Job, command

PEER_ORIGINS = 250
"""The Gaussian process is timed on at most this many origins, evenly spread, and scaled."""
PEER_FITS_PER_PLAN = 2
"""The plain loop is timed on this many fits of each step plan and slicing, of 22 and of 12, and scaled."""
_STEP_PLANS = {34: [6], 136: [2, 6, 15, 40], 544: [steps for steps in range(1, 121) if 120 % steps == 0]}


def write_record(folder: Path, size: int) -> None:
    from tests.cycle.simulation import silso_text, simulated_monthly

    (folder / "monthly.csv").write_text(silso_text(simulated_monthly(seed=size)))


def scikit_learn_forecasts(folder: Path, origins: int, apart: int = 1) -> Job:
    """One of the default's three parts, as people would write it: a Gaussian process at each origin."""
    import pandas as pd
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import ExpSineSquared, Matern, WhiteKernel

    stride = max(origins // PEER_ORIGINS, 1)

    def job() -> dict[str, float]:
        start = time.perf_counter()
        monthly = pd.read_csv(folder / "monthly.csv", sep=";", header=None)[3].to_numpy()
        kernel = ExpSineSquared(2, 22) * Matern(80, nu=0.5) + WhiteKernel(0.03)
        ready = time.perf_counter()
        for length in range(len(monthly), len(monthly) - apart * origins, -apart * stride):
            roots = np.sqrt(monthly[length % 6 : length].reshape(-1, 6).mean(axis=1))
            times = np.arange(len(roots) + 22)[:, None]
            process = GaussianProcessRegressor(kernel, optimizer=None, normalize_y=True)
            process.fit(times[:-22], roots).predict(times[-22:], return_std=True)
        return {"seconds": ready - start + stride * (time.perf_counter() - ready)}

    return job


def scikit_learn_hindcast(folder: Path, origins: int) -> Job:
    """The same, after the forecast from each of 110 earlier years that a measured band needs."""
    parts = scikit_learn_forecasts(folder, 110, apart=12), scikit_learn_forecasts(folder, origins)
    return lambda: {"seconds": sum(part()["seconds"] for part in parts)}


def forecast_command(folder: Path, years: int) -> Job:
    return command(
        "cycle", "forecast", "--sunspots", folder / "monthly.csv", "--years", years, "--out", "f.csv"
    )


def forecast_with_every_output(folder: Path, years: int) -> Job:
    names = {
        "out": "f.csv",
        "msafe": "m.txt",
        "cssi": "c.txt",
        "trajectories": "t.parquet",
        "report": "r.html",
    }
    outputs = [f"--{option}={name}" for option, name in names.items()]
    return command("cycle", "forecast", "--sunspots", folder / "monthly.csv", "--years", years, *outputs)


def forecast_api(folder: Path, years: int) -> Job:
    from heliaster import cycle

    return lambda: len(cycle.forecast(folder / "monthly.csv", years=years).table)


def _first_origin(origins: int) -> str:
    return str(np.datetime64("2025-01") - origins)


def hindcast_command(folder: Path, origins: int) -> Job:
    options = ["--from", _first_origin(origins), "--every", 1, "--out", "h.csv"]
    return command("cycle", "hindcast", "--sunspots", folder / "monthly.csv", *options)


def hindcast_api(folder: Path, origins: int) -> Job:
    from heliaster import cycle

    return lambda: len(cycle.hindcast(folder / "monthly.csv", _first_origin(origins), every=1).scores())


def write_days(folder: Path, size: int) -> None:
    from tests.cycle.simulation import cssi_text, simulated_monthly

    monthly = simulated_monthly("1957-10", "2024-12", seed=size)
    (folder / "days.txt").write_text(cssi_text(monthly, scatter=np.random.default_rng(size)))


def _daily_origins(origins: int) -> tuple[str, int]:
    """Return the first origin and the days between them: one a week, or else every day, to the end of 2024."""
    apart = 7 if origins < 1000 else 1
    return str(np.datetime64("2024-12-31") - apart * (origins - 1)), apart


def scikit_learn_days(folder: Path, origins: int) -> Job:
    """The plainest of the daily regressions, for both indices, refitted every year, with a band from its errors."""
    import pandas as pd
    from sklearn.linear_model import Ridge

    def job() -> None:
        fields = {"date": (0, 10), "ap": (78, 82), "f107_obs": (112, 118)}
        days = pd.read_fwf(
            folder / "days.txt", colspecs=list(fields.values()), names=list(fields), skiprows=4, skipfooter=3
        )
        logs = np.log(days[["ap", "f107_obs"]].set_axis(pd.to_datetime(days["date"], format="%Y %m %d")) + 2)
        first, apart = _daily_origins(origins)
        dates = pd.date_range(first, periods=origins, freq=f"{apart}D")
        for name in logs:
            means = [logs[name].rolling(span).mean() for span in (81, 162, 365)]
            inputs = pd.concat([logs[name].shift(range(60)), *means], axis=1).dropna()
            outcomes = logs[name].shift(range(-1, -46, -1)).loc[inputs.index]
            for year, own in dates.groupby(dates.year).items():
                known, seen = (table.loc[: f"{year - 1}-11-15"].to_numpy() for table in (inputs, outcomes))
                ridge = Ridge().fit(known, seen)
                band = np.percentile(seen - ridge.predict(known), [5, 50, 95], axis=0)
                np.exp(ridge.predict(inputs.loc[own].to_numpy()) + band[:, None])

    return job


def daily_command(folder: Path, origins: int) -> Job:
    first, apart = _daily_origins(origins)
    options = ["--from", first, "--every", f"{apart}d"] if origins > 1 else []
    return command("cycle", "daily", "--space-weather", folder / "days.txt", *options, "--out", "d.csv")


def daily_api(folder: Path, origins: int) -> Job:
    from heliaster import cycle

    first, apart = _daily_origins(origins)
    return lambda: len(cycle.daily(folder / "days.txt", start=first, every=apart).table)


def pandas_members(folder: Path, members: int) -> Job:
    """Members of 15 years as people would make them: random past years, one after another. They forecast nothing."""
    import pandas as pd

    def job() -> None:
        fields = {f"ap_{3 * place:02d}": (46 + 4 * place, 50 + 4 * place) for place in range(8)}
        fields |= {"ap": (78, 82), "f107_adj": (92, 98), "f107_obs": (112, 118)}
        days = pd.read_fwf(
            folder / "days.txt", colspecs=list(fields.values()), names=list(fields), skiprows=4, skipfooter=3
        )
        dates = pd.date_range("2025-01-01", periods=15 * 365)
        generator = np.random.default_rng(0)
        tables = []
        for sample in range(members):
            starts = 365 * generator.integers(len(days) // 365, size=15)
            member = days.iloc[(starts[:, None] + np.arange(365)).ravel()]
            centred = member["f107_obs"].rolling(81, min_periods=1, center=True).mean().round(1)
            tables.append(member.assign(sample=sample, date=dates, f107_obs_center81=centred))
        pd.concat(tables).to_parquet("e.parquet", index=False)

    return job


def ensemble_command(folder: Path, members: int) -> Job:
    options = ["--offline", "--years", 15, "--samples", members, "--out", "e.parquet"]
    return command("cycle", "ensemble", "--space-weather", folder / "days.txt", *options)


def ensemble_api(folder: Path, members: int) -> Job:
    from heliaster import cycle

    options = {"as_of": "2024-12-31", "years": 15, "samples": members, "offline": True}
    return lambda: cycle.ensemble(folder / "days.txt", **options).write("e.parquet")


def _smoothed(folder: Path) -> np.ndarray:
    from heliaster.cycle import read_sunspots

    return read_sunspots(folder / "monthly.csv").smoothed.to_numpy()


def plain_lstm(series: np.ndarray, steps: int) -> np.ndarray:
    """Fit `torch.nn.LSTM` to one series, (months, inputs), with the grid's batches. Forecast 120 months."""
    import torch

    mean, spread = series.mean(axis=0), series.std(axis=0)
    scaled = torch.tensor((series - mean) / spread, dtype=torch.float32)
    lag = 120 // steps
    sequences = scaled.view(-1, steps, lag, len(mean)).transpose(0, 1).flatten(1, 2)
    lstm, head = torch.nn.LSTM(len(mean), 50, num_layers=2), torch.nn.Linear(50, 1)
    optimizer = torch.optim.Adam([*lstm.parameters(), *head.parameters()])
    for _ in range(100):
        for batch in torch.randperm(sequences.shape[1] - lag).split(16):
            optimizer.zero_grad()
            (head(lstm(sequences[:, batch])[0]) - sequences[:, batch + lag, :1]).abs().mean().backward()
            optimizer.step()
    return head(lstm(sequences[:, -lag:])[0]).detach().numpy().ravel() * spread[0] + mean[0]


def _sampled_fits(size: int) -> list[tuple[int, int, str, int]]:
    """Return the peer's fits: slices, steps, inputs and slice."""
    generator = np.random.default_rng(0)
    return [
        (slices, steps, ("univariate", "multivariate")[fit % 2], int(generator.integers(slices)) + 1)
        for steps in _STEP_PLANS[size]
        for slices in (11, 6)
        for fit in range(PEER_FITS_PER_PLAN)
    ]


def grid_plain(folder: Path, size: int) -> Job:
    import torch

    from heliaster.papers.cycle_lstm.grid import SLICINGS, rmse, training_series

    smoothed, slicings = _smoothed(folder), {slicing.count: slicing for slicing in SLICINGS}
    # Networks this small are too brief to share between threads. The first fit pays for start-up.
    torch.set_num_threads(1)
    torch.manual_seed(0)
    plain_lstm(smoothed[:240, None], 1)

    def job() -> dict[str, float]:
        seconds, errors = 0.0, []
        for slices, steps, inputs, number in _sampled_fits(size):
            end = slicings[slices].ends[[number - 1]]
            series = training_series(smoothed, end, slicings[slices].training, inputs)[0]
            start = time.perf_counter()
            forecast = plain_lstm(series if inputs == "multivariate" else series[:, :1], steps)
            seconds += (time.perf_counter() - start) * 2 * slices / PEER_FITS_PER_PLAN
            errors.append(rmse(forecast[None], smoothed, end)[0])
        return {"seconds": seconds, "fits timed": len(errors), "their mean RMSE": float(np.mean(errors))}

    return job


def grid_api(folder: Path, size: int) -> Job:
    from heliaster.papers.cycle_lstm.grid import run_grid

    smoothed = _smoothed(folder)

    def job() -> dict[str, float]:
        fits = run_grid(smoothed, _STEP_PLANS[size], 100, Path())
        errors = fits.set_index(["slices", "steps", "inputs", "slice"])["rmse"]
        return {"mean RMSE of the same fits": float(errors[_sampled_fits(size)].mean())}

    return job


CASES = [
    Case(
        "cycle-forecast",
        "years",
        {"small": 1, "usual": 10, "large": 100},
        {
            "scikit-learn GP": lambda folder, _: scikit_learn_forecasts(folder, 1),
            # A band that holds is measured, as ours is, on a forecast from each of 110 earlier years.
            "scikit-learn GP, measured band": lambda folder, _: scikit_learn_forecasts(folder, 111, apart=12),
            "command": forecast_command,
            "command, every output": forecast_with_every_output,
            "Python": forecast_api,
        },
        write_record,
    ),
    Case(
        "cycle-hindcast",
        "origins",
        {"small": 25, "usual": 250, "large": 2500},
        {
            "scikit-learn GP": scikit_learn_forecasts,
            "scikit-learn GP, measured band": scikit_learn_hindcast,
            "command": hindcast_command,
            "Python": hindcast_api,
        },
        write_record,
    ),
    Case(
        "cycle-daily",
        "origins",
        {"small": 1, "usual": 835, "large": 15_000},
        {"scikit-learn Ridge": scikit_learn_days, "command": daily_command, "Python": daily_api},
        write_days,
    ),
    Case(
        "cycle-ensemble",
        "members",
        {"small": 100, "usual": 1000, "large": 3000},
        {"pandas, resampled years": pandas_members, "command": ensemble_command, "Python": ensemble_api},
        write_days,
    ),
    Case(
        "cycle-lstm-grid",
        "fits",
        {"small": 34, "usual": 136, "large": 544},
        {"plain PyTorch loop": grid_plain, "Python": grid_api},
        write_record,
    ),
]
