"""Outside predictions: tables that the user's own model made, matched to a trial's cases and calibrated."""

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
    """Read a table of predictions, and return a `probability` and an `alert` for each of `trial.test_cases()`.

    For each fold, a Platt scaling and the threshold with the best true skill statistic are fitted to the table's
    predictions of the fold's training cases. The scaling is applied only if `recalibrate` is True. The threshold
    is used only if the table has no column of alerts.
    """
    table = read_table(source, COLUMNS, choices)
    cases = trial.cases
    tested = np.any([fold.test for fold in trial.folds], axis=0)
    given = _match_to_cases(table, cases, tested)
    probability = given["probability"].to_numpy()
    log_odds = logit(probability)

    calibrated = probability.copy()
    alert = np.zeros(len(cases))
    uncalibrated_count = 0
    for fold in trial.folds:
        for rows, fitting_rows in _calibration_sets(cases, fold, tested, ~np.isnan(probability)):
            if fitting_rows is None:
                alert[rows] = probability[rows] >= cases.labels[fold.train].mean()
                uncalibrated_count += rows.sum()
                continue
            labels = cases.labels[fitting_rows]
            scaling = PlattScaling.fit(log_odds[fitting_rows], labels)
            calibrated[rows] = scaling.probability(log_odds[rows])
            alert[rows] = probability[rows] >= best_tss_threshold(labels, probability[fitting_rows])
    if uncalibrated_count and (recalibrate or "alert" not in table):
        warn(
            f"{table.name}: the first {uncalibrated_count:,} test cases are scored without calibration, "
            "because there are too few earlier predictions to calibrate on. To avoid this, add predictions "
            "for training cases that your model held out."
        )

    result = pd.DataFrame(
        {
            "probability": calibrated if recalibrate else probability,
            "alert": given["alert"] if "alert" in table else alert,
        }
    )
    in_fold_order = pd.concat([result[fold.test] for fold in trial.folds], ignore_index=True)
    return in_fold_order.astype({"alert": "int64"})


def _calibration_sets(
    cases: Cases, fold: Fold, tested: np.ndarray, predicted: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
    """Yield pairs of boolean arrays: some of the fold's test cases, and the cases on which to calibrate them.

    The second array is None if too few regions flared among the cases that are available for calibration.
    """

    def enough(rows: np.ndarray) -> bool:
        flaring = np.unique(cases.groups[rows & (cases.labels == 1)])
        return len(flaring) >= _FEWEST_FLARING_REGIONS and not cases.labels[rows].all()

    # Cases that another fold tested come first, because only their predictions are surely out of sample.
    for candidates in (fold.train & tested, fold.train & predicted):
        if enough(candidates):
            yield fold.test, candidates
            return
    # The first fold has no earlier predictions. Each of its weeks is calibrated on the fold's own earlier cases.
    times = cases.samples.table["issue_time"]
    weeks = times.dt.floor("7D")
    window_end = times + pd.Timedelta(hours=cases.target.horizon_h)
    for week in weeks[fold.test].unique():
        past = candidates | (fold.test & (window_end <= week).to_numpy())
        yield fold.test & (weeks == week).to_numpy(), past if enough(past) else None


def _match_to_cases(table: Table, cases: Cases, tested: np.ndarray) -> pd.DataFrame:
    """Return the table's `probability` and `alert` for each case, in the order of the cases.

    A test case must have exactly one prediction. Any other case gets NaN if it has none or several.
    """
    wanted = cases.samples.table
    identity = "noaa_ars" if cases.samples.by == "region" else "harpnum"
    table.require(
        "issue_time",
        identity,
        remedy="Copy that column from the cases that `flares compare --export` writes.",
    )
    frame = table.frame.assign(issue_time=table.times("issue_time"))
    if identity == "harpnum":
        frame["noaa_ars"] = ""
    frame.attrs["name"] = table.name
    rows = read_forecasts(frame, flare_class=cases.target.flare_class, horizon_h=cases.target.horizon_h)
    keys = ["issue_time", identity]
    if identity == "harpnum" and wanted["series"].nunique() > 1:
        table.require(
            "series",
            remedy="Add that column: the cases come from both SHARP series, which reuse each other's HARP numbers.",
        )
        keys.append("series")
    rows = rows.dropna(subset=identity).drop_duplicates([*keys, "probability", "alert"])
    rows = rows.assign(several=rows.duplicated(keys, keep=False)).drop_duplicates(keys)
    joined = wanted[keys].merge(rows, "left", on=keys)
    faults = {
        "two different predictions": (
            joined["several"].eq(True),
            "Keep only the prediction from the fold in which the case is a test case.",
        ),
        "no prediction": (
            joined["probability"].isna(),
            "Predict every exported test case, and run the comparison with the same options as the export.",
        ),
    }
    for fault, (faulty, remedy) in faults.items():
        if len(found := joined[faulty & tested]):
            example = found.iloc[0]
            raise InputError(
                f"{table.name}: the table has {fault} for {len(found):,} of the {tested.sum():,} test "
                "cases, such as "
                f"{'HARP' if identity == 'harpnum' else 'region'} {example[identity]} at "
                f"{iso(example['issue_time'])}. {remedy}"
            )
    return joined[["probability", "alert"]].mask(joined["several"].eq(True))
