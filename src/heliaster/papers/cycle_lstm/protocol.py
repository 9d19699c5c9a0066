"""Run the experiments of Liang et al. (2020) on the sunspot LSTM, and score Heliaster's other methods beside it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from heliaster.core.files import PathLike
from heliaster.cycle import Record, make_forecaster, read_sunspots
from heliaster.cycle.methods.lstm_network import EPOCHS, SPAN, STEP_PLANS, TrainedLSTMs
from heliaster.cycle.record import SMOOTHING_LAG
from heliaster.cycle.turns import cycle_starts
from heliaster.errors import InputError
from heliaster.papers.cycle_lstm.grid import SLICINGS, Slicing, rmse, run_grid, training_series

FIRST_MONTH, LAST_MONTH = pd.Period("1749-07", "M"), pd.Period("2019-03", "M")
CYCLES = (21, 22, 23, 24, 25)
OTHER_METHODS = ("blend", "hathaway", "mcnish-lincoln", "persistence")

# By slices and inputs: the mean RMSE of the single-step plan, the best plan's steps, and its mean RMSE.
_PUBLISHED = {
    (11, "univariate"): (45.0, 8, 43.1),
    (11, "multivariate"): (45.4, 6, 42.8),
    (6, "univariate"): (53.5, 5, 50.4),
    (6, "multivariate"): (55.1, 12, 51.6),
}
_CHOSEN_INPUTS = {11: "multivariate", 6: "univariate"}
# By slices: the peaks' published errors in cycles 21 to 24, and the forecast of cycle 25.
_PUBLISHED_PEAKS: dict[int, tuple[str, ...]] = {
    11: ("peak -12.7%", "peak -11.5%", "peak -6.7%", "peak +50%", "144.9 in 2022-12"),
    6: ("peak -23.4%", "peak -7.5%", "peak +12.4%", "peak +54.9%", "180.4 in 2024-05"),
}
_QUICK_PLANS, _QUICK_EPOCHS = (1, 6), 5
_FILE_NAMES = ("SN_ms_tot_V2.0.csv", "SN_ms_tot_V2.0.txt", "SN_m_tot_V2.0.csv", "SN_m_tot_V2.0.txt")


@dataclass(frozen=True)
class Reproduction:
    """The results of reproducing the sunspot LSTM paper.

    Attributes
    ----------
    record
        The sunspot numbers that were used.
    quick
        Whether this was only a brief check that the code runs.
    fits
        The test RMSE of each LSTM in the grid.
    summary
        The mean and standard deviation of RMSE over the slices, for the LSTM and the other methods, beside the
        published means.
    cycles
        The peak and the RMSE of each forecast of cycles 21 to 25, beside the observed peak.
    curves
        Those forecasts of cycles 21 to 25, month by month.
    """

    record: Record
    quick: bool
    fits: pd.DataFrame
    summary: pd.DataFrame
    cycles: pd.DataFrame
    curves: pd.DataFrame


def reproduce(data: PathLike, folder: PathLike, quick: bool = False) -> Reproduction:
    """Train and score the paper's 544 LSTMs, and forecast cycles 21 to 25.

    Parameters
    ----------
    data
        SILSO's file of smoothed or monthly sunspot numbers, or a folder that holds it.
    folder
        The folder in which finished results are saved, so that an interrupted run can resume.
    quick
        If True, two step plans are trained for five epochs, only to check that the code runs.

    Returns
    -------
    Reproduction
        The tables of results.
    """
    record = read_sunspots(_find_record(Path(data)))
    if record.start + SMOOTHING_LAG != FIRST_MONTH or record.as_of - SMOOTHING_LAG < LAST_MONTH:
        raise InputError(
            f"{record.source}: the paper's experiments need smoothed sunspot numbers from {FIRST_MONTH} "
            f"to {LAST_MONTH}. Give SILSO's {_FILE_NAMES[0]}."
        )
    plans, epochs = (_QUICK_PLANS, _QUICK_EPOCHS) if quick else (STEP_PLANS, EPOCHS)
    fits = run_grid(record.smoothed.loc[:LAST_MONTH].to_numpy(), plans, epochs, Path(folder))
    summary = pd.DataFrame([*_lstm_rows(fits), *_other_rows(record)])
    summary = summary.sort_values("slices", ascending=False, kind="stable", ignore_index=True)
    curves = pd.concat(_cycle_forecasts(record, epochs), ignore_index=True)
    return Reproduction(record, quick, fits, summary, _cycle_scores(curves), curves)


def _find_record(data: Path) -> Path:
    if not data.is_dir():
        return data
    for name in _FILE_NAMES:
        for folder in (data, data / "silso", data / "sunspots" / "silso"):
            if (folder / name).exists():
                return folder / name
    raise InputError(f"{data}: the folder holds no {_FILE_NAMES[0]}. Give the sunspot file itself.")


def _row(slices: int, method: str, setting: str, errors: Any, published: float = np.nan) -> dict[str, Any]:
    scores = {"rmse_mean": round(errors.mean(), 1), "rmse_std": round(errors.std(ddof=1), 1)}
    return {"slices": slices, "method": method, "setting": setting} | scores | {"published_mean": published}


def _lstm_rows(fits: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Yield the summary's rows for the LSTM: its single-step plan, the paper's best plan and the best plan here."""
    for (slices, inputs), (single_mean, best_steps, best_mean) in _PUBLISHED.items():
        own = fits[(fits["slices"] == slices) & (fits["inputs"] == inputs)].groupby("steps")["rmse"]
        for label, steps, published in (
            ("single-step", 1, single_mean),
            ("the paper's best", best_steps, best_mean),
            ("best here", own.mean().idxmin(), best_mean),
        ):
            if steps in own.groups:
                setting = f"{inputs}, {label}, {steps} x {SPAN // steps}"
                yield _row(slices, "lstm", setting, own.get_group(steps), published)


def _other_forecasts(record: Record, method: str, ends: np.ndarray, months: int | None = None) -> np.ndarray:
    """Forecast the 120 months from each of `ends` with a method other than the LSTM, as (ends, 120).

    The method is fitted on the monthly means behind the last `months` smoothed values, or on all earlier months.
    """
    monthly, forecaster = record.monthly.to_numpy(), make_forecaster(method)
    known = [monthly[end - (months or end) : end + 2 * SMOOTHING_LAG] for end in ends]
    return np.array([forecaster.fitted(past).predict(past)[:SPAN] for past in known])


def _other_rows(record: Record) -> Iterator[dict[str, Any]]:
    for slicing in SLICINGS:
        for method in OTHER_METHODS:
            for setting, months in (("the slice alone", slicing.training), ("all earlier months", None)):
                forecasts = _other_forecasts(record, method, slicing.ends, months)
                errors = rmse(forecasts, record.smoothed.to_numpy(), slicing.ends)
                yield _row(slicing.count, method, f"fitted on {setting}", errors)


def _chosen_lstm(smoothed: np.ndarray, slicing: Slicing, ends: np.ndarray, epochs: int) -> np.ndarray:
    """Forecast the 120 months from each of `ends` with the LSTM setting that the paper chose for `slicing`."""
    inputs = _CHOSEN_INPUTS[slicing.count]
    series = training_series(smoothed, ends, slicing.training, inputs)
    return TrainedLSTMs(series, _PUBLISHED[slicing.count, inputs][1], epochs).predict(series)


def _cycle_forecasts(record: Record, epochs: int) -> Iterator[pd.DataFrame]:
    """Forecast cycles 21 to 24 from their minima, and cycle 25 from the end of the paper's record."""
    smoothed = record.smoothed.loc[:LAST_MONTH].to_numpy()
    ends = np.append(cycle_starts(smoothed)[1 - len(CYCLES) :], len(smoothed))
    runs = [
        (
            f"lstm, {slicing.count} slices",
            _chosen_lstm(smoothed, slicing, ends, epochs),
            _PUBLISHED_PEAKS[slicing.count],
        )
        for slicing in SLICINGS
    ]
    runs += [
        (method, _other_forecasts(record, method, ends), ("",) * len(CYCLES)) for method in OTHER_METHODS
    ]
    for place, (cycle, end) in enumerate(zip(CYCLES, ends, strict=True)):
        months = pd.period_range(FIRST_MONTH + end, periods=SPAN)
        shared = {
            "month": months.astype("str"),
            "observed": record.smoothed.reindex(months).to_numpy().round(1),
        }
        for method, forecasts, published in runs:
            own = {"ssn": forecasts[place].round(1), "published": published[place]}
            yield pd.DataFrame({"cycle": cycle, "method": method} | shared | own)


def _cycle_scores(curves: pd.DataFrame) -> pd.DataFrame:
    """Return the peak and the RMSE of each method's forecast of each cycle, beside the observed peak."""

    def score(curve: pd.DataFrame) -> pd.Series:
        # The maximum lies in the first eight years; the last two may already belong to the next cycle.
        early_months = curve.iloc[:96]
        forecast = curve.loc[early_months["ssn"].idxmax()]
        observed = curve.loc[early_months["observed"].fillna(0).idxmax()]
        return pd.Series(
            {
                "peak": forecast["ssn"],
                "peak_month": forecast["month"],
                "observed_peak": observed["observed"],
                "observed_month": observed["month"],
                "peak_error": round(forecast["ssn"] / observed["observed"] - 1, 3),
                "rmse": round(((curve["ssn"] - curve["observed"]) ** 2).mean() ** 0.5, 1),
                "published": forecast["published"],
            }
        )

    return curves.groupby(["cycle", "method"], sort=False).apply(score).reset_index()
