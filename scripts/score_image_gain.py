"""Measure what images add to the ensemble and to the default flare method.

    python scripts/score_image_gain.py $HELIASTER_DATA

The images are the 211 A patches of 2010 to 2016, by NOAA region, in three folds of whole regions. Each image is tested
once, at the first issue time after it, so that it is as fresh as the keywords and the flare list.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from heliaster.core.parallel import in_processes
from heliaster.flares.comparison.folds import Fold
from heliaster.flares.comparison.result import Comparison
from heliaster.flares.comparison.trial import make_trial
from heliaster.flares.features.cases import Cases
from heliaster.flares.features.labels import Target, labels_of
from heliaster.flares.method import make_method
from heliaster.flares.methods.logistic_fit import logit
from heliaster.flares.methods.magnetograms.shift import fit_shift, shifted
from heliaster.flares.training import fit_samples

TARGETS = (Target("M", 48), Target("C", 48))
SHOWN = ["method", "cases", "bss", "auc", "bss_difference", "bss_difference_low", "bss_difference_high"]


def forecast_fold(cases: Cases, fold: Fold) -> pd.DataFrame:
    """Return one row for each test case and class, with each method's probability and the network's score."""
    training = cases.samples[fold.train]
    test = cases.samples[fold.test]
    forecasts = {}
    for name in ("rate", "ensemble", "fusion"):
        method = make_method(name, targets=TARGETS)
        samples = training[training.first_in_period(method.step_between_samples("region"))]
        model = fit_samples(method, samples, labels_of(samples, TARGETS))
        forecasts[name] = model.predict(test, TARGETS).of_samples
    forecasts["happened"] = labels_of(test, TARGETS)
    shared = {"fold": fold.name, "group": cases.groups[fold.test], "score": method.network_scores(test)[:, 0]}
    tables = []
    for column, target in enumerate(TARGETS):
        of_target = {name: values[:, column] for name, values in forecasts.items()}
        tables.append(pd.DataFrame(shared | of_target | {"flare_class": target.flare_class}))
    return pd.concat(tables).dropna()


def shifted_rate(table: pd.DataFrame, scores: np.ndarray) -> np.ndarray:
    """Shift the default's log odds by the (cases,) `scores`, with weights that are fitted on the other folds."""
    rate, happened = table["rate"].to_numpy(), table["happened"].to_numpy()
    result = np.empty(len(table))
    for name in table["fold"].unique():
        own = (table["fold"] == name).to_numpy()
        weights = fit_shift(scores[~own, None], logit(rate[~own]), happened[~own], sample_weight=1)
        result[own] = shifted(rate[own, None], scores[own, None], weights)[:, 0]
    return result


def print_scores(table: pd.DataFrame, methods: list[str]) -> None:
    """Print the scores of the columns that `methods` names, against the first of them."""
    cases = table.melt(["fold", "group", "happened"], methods, "method", "probability")
    cases["alert"] = (cases["probability"] > table["happened"].mean()).astype(np.int64)
    print(Comparison(cases, "").scores[SHOWN].round(3).to_string(index=False))


def main(data: Path) -> None:
    trial = make_trial(
        data / "flares/sharp/definitive_96min_2010_2019.parquet",
        data / "flares/events/swpc_flares_2010_2024.csv",
        summaries=data / "flares/regions/swpc_srs_2010_2019.tar.xz",
        images=data / "magnetograms/euv/aia211_2010_2016/index.csv",
        split="regions",
        folds=3,
        every="96min",
    )
    samples = trial.cases.samples
    first_use = ~samples.images.take(np.argsort(samples.issue_times, kind="stable")).duplicated().sort_index()
    folds = [fold._replace(test=fold.test & first_use.to_numpy()) for fold in trial.folds]
    forecasts = pd.concat(in_processes(partial(forecast_fold, trial.cases), folds, jobs=len(folds)))
    for flare_class, table in forecasts.groupby("flare_class"):
        print(f"{flare_class} flares within 48 hours follow {table['happened'].sum():.0f} of the cases.")
        # A shift by scores of 0 only moves the mean, which is not the images' doing.
        table["rate, mean moved"] = shifted_rate(table, np.zeros(len(table)))
        table["rate with images"] = shifted_rate(table, table["score"].to_numpy())
        print_scores(table, ["ensemble", "fusion"])
        print_scores(table, ["rate, mean moved", "rate", "rate with images"])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
