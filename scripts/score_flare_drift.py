"""Print the default flare method's skill in each year, and as its training ages, beside that of a simple peer.

The peer is the mean of a logistic regression and XGBoost, which are given the same features as the default method.

python -m scripts.score_flare_drift $HELIASTER_DATA/flares
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

from heliaster.flares.features.groups import feature_table
from heliaster.flares.features.labels import Target, labels_of
from heliaster.flares.features.regions import samples_at, training_samples
from heliaster.flares.features.samples import Samples
from heliaster.flares.inputs import Inputs
from heliaster.flares.methods.rate.method import Rate
from heliaster.flares.training import fit_model
from scripts.score_flare_years import RESAMPLES, brier_skill, expected_over_observed, read_archive

# These are the test years after each last year of training.
# The years around the minimum of 2019 have too few M flares to be scored.
TESTED_AFTER = {2012: [2013, 2014, 2015], 2015: [2016, 2017, 2022], 2022: [2023, 2024]}
TARGETS = (Target("C", 24), Target("M", 24))


def plain_mean(training: Samples, tested: Samples, keywords: tuple[str, ...]) -> np.ndarray:
    """Train the peer, and return its probabilities for the `tested` samples, with a column for each target."""
    features, tested_features = (feature_table(own, keywords).to_numpy() for own in (training, tested))
    columns = []
    for flared in labels_of(training, TARGETS).T:
        known = ~np.isnan(flared)
        imputer = SimpleImputer(keep_empty_features=True)
        linear = make_pipeline(imputer, StandardScaler(), LogisticRegression(C=0.01, max_iter=500))
        trees = XGBClassifier(n_estimators=200, max_depth=3, learning_rate=0.05, colsample_bytree=0.5)
        fitted = [estimator.fit(features[known], flared[known]) for estimator in (linear, trees)]
        columns.append(
            np.mean([estimator.predict_proba(tested_features)[:, 1] for estimator in fitted], axis=0)
        )
    return np.column_stack(columns)


def forecast_years(inputs: Inputs, last_trained: int, years: list[int]) -> pd.DataFrame:
    """Train both methods until mid-December of `last_trained`, and forecast each region with spots daily in `years`."""
    until = pd.Timestamp(last_trained, 12, 15)
    model = fit_model(Rate(), inputs, "region", until)
    inputs = model.kept(inputs)
    training = training_samples(inputs.until(until), "region", pd.Timedelta(days=1))
    days = pd.date_range(f"{years[0]}-01-01T01:00", f"{years[-1]}-12-30T01:00")
    tested = samples_at(inputs, days[days.year.isin(years)], "region")
    tested = tested[tested.active]

    default = model.predict(tested, TARGETS).of_samples
    peer = plain_mean(training[training.active], tested, model.method.keywords)
    happened = labels_of(tested, TARGETS)
    described = pd.DataFrame(
        {"year": tested.table["issue_time"].dt.year, "noaa_ar": tested.table["noaa_ars"]}
    )
    cases = []
    for column, target in enumerate(TARGETS):
        outcome = {
            "probability": default[:, column],
            "peer": peer[:, column],
            "happened": happened[:, column],
        }
        cases.append(described.assign(trained=last_trained, target=str(target), **outcome))
    return pd.concat(cases, ignore_index=True).dropna(subset="happened")


def lead_over_peer(cases: pd.DataFrame) -> str:
    """Return the default's Brier skill score minus the peer's, with a 95% interval from resampling whole regions."""
    happened = cases["happened"]
    gains = (cases["peer"] - happened) ** 2 - (cases["probability"] - happened) ** 2
    parts = pd.DataFrame({"gain": gains, "variance": (happened - happened.mean()) ** 2})
    sums = parts.groupby(cases["noaa_ar"]).sum().to_numpy()
    draws = np.random.default_rng(0).integers(len(sums), size=(RESAMPLES, len(sums)))
    gain, variance = sums[draws].sum(axis=1).T
    low, high = np.quantile(gain / variance, [0.025, 0.975])
    return f"{gains.sum() / parts['variance'].sum():.3f} [{low:.3f}, {high:.3f}]"


def scores(cases: pd.DataFrame) -> pd.Series:
    return pd.Series(
        {
            "flared": int(cases["happened"].sum()),
            "BSS": brier_skill(cases),
            "BSS minus the peer's": lead_over_peer(cases),
            "expected over observed": expected_over_observed(cases),
            "the peer's expected over observed": expected_over_observed(
                cases.assign(probability=cases["peer"])
            ),
        }
    )


def main(data: Path) -> None:
    inputs = read_archive(data)
    cases = pd.concat([forecast_years(inputs, *pair) for pair in TESTED_AFTER.items()], ignore_index=True)
    print(cases.groupby(["target", "trained", "year"]).apply(scores).to_string())
    print(cases.groupby("target").apply(scores).to_string())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
