"""Predictions that were made elsewhere, lined up with a trial's test cases."""

import numpy as np
import pandas as pd

from heliaster.core.progress import input_notes
from heliaster.errors import InputError
from heliaster.flares.comparison.trial import Trial
from heliaster.flares.data.forecasts import COLUMNS, read_forecasts
from heliaster.flares.methods.thresholds import rate_thresholds
from heliaster.tables import TableSource, iso, read_table


def outside_predictions(source: TableSource, trial: Trial) -> pd.DataFrame:
    """Return the table's `probability` and `alert` for each of `trial.test_cases()`. Other rows are ignored."""
    table, target = read_table(source, COLUMNS), trial.cases.target
    table.require("harpnum", remedy="Add it from the exported cases.")
    rows = read_forecasts(source, flare_class=target.flare_class, horizon_h=target.horizon_h)
    rows = rows.dropna(subset="harpnum").assign(series=rows["series"].str.lower())
    tested = trial.test_cases()
    keys = ["issue_time", "harpnum"]
    if tested["series"].nunique() > 1:
        table.require("series", remedy="Add it, because the two series' HARP numbers collide.")
        keys.append("series")
    joined = tested[keys].merge(rows.drop_duplicates([*keys, "probability", "alert"]), "left", on=keys)
    faults = {
        "two different predictions": (joined.duplicated(keys), "Keep the one from the fold that tests it."),
        "no prediction": (joined["probability"].isna(), "Export and compare with the same options."),
    }
    for fault, (faulty, remedy) in faults.items():
        if faulty.any():
            first = joined[faulty].iloc[0]
            raise InputError(
                f"{table.name}: {fault} for {faulty.sum():,} of the {len(tested):,} test cases, such as HARP "
                f"{first['harpnum']} at {iso(first['issue_time'])}. {remedy}"
            )
    if "alert" not in table:
        input_notes.info(
            "%s: no alert column, so it alerts above the rate of flares in training.", table.name
        )
        joined["alert"] = joined["probability"] >= _training_rates(trial)
    return joined[["probability", "alert"]].astype({"alert": "int64"})


def _training_rates(trial: Trial) -> np.ndarray:
    parts = [trial.cases[fold.train] for fold in trial.folds]
    rates = np.concatenate([rate_thresholds(part.samples.table, part.labels[:, None]) for part in parts])
    return rates.repeat([fold.test.sum() for fold in trial.folds])
