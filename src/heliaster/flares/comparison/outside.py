"""Predictions that were made elsewhere: lined up with a trial's cases, then calibrated as our own are."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from heliaster.errors import InputError, warn
from heliaster.flares.comparison.folds import Fold
from heliaster.flares.comparison.trial import Trial
from heliaster.flares.data.forecasts import read_forecasts
from heliaster.flares.data.forecasts.tabular import COLUMNS
from heliaster.flares.features.cases import Cases
from heliaster.flares.methods.calibration import PlattScaling
from heliaster.flares.methods.logistic_fit import logit
from heliaster.flares.methods.thresholds import best_tss_threshold
from heliaster.tables import Choices, Table, TableSource, iso, read_table

_FEWEST_FLARING_REGIONS = 3


def outside_predictions(
    source: TableSource, trial: Trial, recalibrate: bool = True, choices: Choices | None = None
) -> pd.DataFrame:
    """Return a `probability` and `alert` for each of `trial.test_cases()`.

    Each fold's Platt scaling and best-TSS threshold come from the table's predictions for that fold's training
    cases. The table's own alerts stand, and so do its probabilities unless they are to be `recalibrate`d.
    """
    table, cases = read_table(source, COLUMNS, choices), trial.cases
    tested = np.any([fold.test for fold in trial.folds], axis=0)
    given = _lined_up(table, cases, tested)
    probability = given["probability"].to_numpy()
    scores, calibrated, alert, uncalibrated = logit(probability), probability.copy(), np.zeros(len(cases)), 0
    for fold in trial.folds:
        for rows, known in _sources(cases, fold, tested, ~np.isnan(probability)):
            if known is None:
                alert[rows] = probability[rows] >= cases.labels[fold.train].mean()
                uncalibrated += rows.sum()
                continue
            calibrated[rows] = PlattScaling.fit(scores[known], cases.labels[known]).probability(scores[rows])
            alert[rows] = probability[rows] >= best_tss_threshold(cases.labels[known], probability[known])
    if uncalibrated and (recalibrate or "alert" not in table):
        warn(
            f"{table.name}: too few earlier predictions to calibrate the first {uncalibrated:,} test cases, which "
            "stand as given. Add predictions for training cases that the model held out."
        )
    result = pd.DataFrame(
        {
            "probability": calibrated if recalibrate else probability,
            "alert": given["alert"] if "alert" in table else alert,
        }
    )
    return pd.concat([result[fold.test] for fold in trial.folds], ignore_index=True).astype(
        {"alert": "int64"}
    )


def _sources(
    cases: Cases, fold: Fold, tested: np.ndarray, predicted: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
    """Yield masks of a fold's test cases, each with that of the cases that calibrate them, if there are enough."""

    def enough(rows: np.ndarray) -> bool:
        flaring = np.unique(cases.groups[rows & (cases.labels == 1)])
        return len(flaring) >= _FEWEST_FLARING_REGIONS and not cases.labels[rows].all()

    # Only what another fold tested is known to have been predicted without being learned.
    for known in (fold.train & tested, fold.train & predicted):
        if enough(known):
            yield fold.test, known
            return
    # A first fold has only its own past: each week, the cases whose windows had closed.
    times = cases.samples.table["issue_time"]
    weeks, closes = times.dt.floor("7D"), times + pd.Timedelta(hours=cases.target.horizon_h)
    for week in weeks[fold.test].unique():
        past = known | (fold.test & (closes <= week).to_numpy())
        yield fold.test & (weeks == week).to_numpy(), past if enough(past) else None


def _lined_up(table: Table, cases: Cases, tested: np.ndarray) -> pd.DataFrame:
    """Return each case's `probability` and `alert`, NaN for an untested case that has none or several."""
    wanted = cases.samples.table
    identity = "noaa_ars" if cases.samples.by == "region" else "harpnum"
    table.require("issue_time", identity, remedy="Add it from the exported cases.")
    frame = table.frame.assign(issue_time=table.times("issue_time"))
    if identity == "harpnum":
        frame["noaa_ars"] = ""
    frame.attrs["name"] = table.name
    rows = read_forecasts(frame, flare_class=cases.target.flare_class, horizon_h=cases.target.horizon_h)
    keys = ["issue_time", identity]
    if identity == "harpnum" and wanted["series"].nunique() > 1:
        table.require("series", remedy="Add it, because the two series' HARP numbers collide.")
        keys.append("series")
    rows = rows.dropna(subset=identity).drop_duplicates([*keys, "probability", "alert"])
    rows = rows.assign(several=rows.duplicated(keys, keep=False)).drop_duplicates(keys)
    joined = wanted[keys].merge(rows, "left", on=keys)
    faults = {
        "two different predictions": (
            joined["several"].eq(True),
            "Keep the one from the fold that tests it.",
        ),
        "no prediction": (joined["probability"].isna(), "Export and compare with the same options."),
    }
    for fault, (faulty, remedy) in faults.items():
        if len(found := joined[faulty & tested]):
            example = found.iloc[0]
            raise InputError(
                f"{table.name}: {fault} for {len(found):,} of the {tested.sum():,} test cases, such as "
                f"{'HARP' if identity == 'harpnum' else 'region'} {example[identity]} at "
                f"{iso(example['issue_time'])}. {remedy}"
            )
    return joined[["probability", "alert"]].mask(joined["several"].eq(True))
