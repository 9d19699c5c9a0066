"""A flare forecaster as it is usually written, with pandas, scikit-learn and XGBoost. It is only for timing."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, confusion_matrix, roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

KEYWORDS = ["TOTUSJH", "TOTPOT", "TOTUSJZ", "ABSNJZH", "SAVNCPP", "USFLUX"]
FLUX = {"A": 1e-8, "B": 1e-7, "C": 1e-6, "M": 1e-5, "X": 1e-4}
JSOC_TIME = "%Y.%m.%d_%H:%M:%S_TAI"
TARGETS = [(letter, hours) for letter in "CMX" for hours in (24, 48, 72)]


def read_records(path: Path) -> pd.DataFrame:
    if path.suffix == ".parquet":
        return pd.read_parquet(path)
    return pd.read_csv(path, sep=";", decimal=",", parse_dates=["T_REC"], date_format=JSOC_TIME)


def samples(
    folder: Path, every_hours: int, each_day: bool = False
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Return the rows, their features and their labels: of whole horizons, or of `each_day` apart."""
    records = read_records(*folder.glob("sharp.*")).sort_values(["HARPNUM", "T_REC"])
    flares = pd.read_csv(folder / "flares.csv", parse_dates=["start"])
    flares["flux"] = flares["goes_class"].map(lambda name: FLUX[name[0]] * float(name[1:]))
    rows, features, labels = [], [], []
    for _, region in records.groupby("HARPNUM"):
        levels = np.log10(region.set_index("T_REC")[KEYWORDS])
        table = levels.join(levels - levels.rolling("24h").mean(), rsuffix="_trend")
        table = table[(table.index.hour % every_hours == 0) & (table.index.minute == 0)]
        own = flares[flares["noaa_ar"] == region["NOAA_ARS"].iloc[0]]
        hours_ahead = (own["start"].values - table.index.values[:, None]) / np.timedelta64(1, "h")
        outcome = {}
        for letter, hours in TARGETS:
            ahead = hours_ahead[:, own["flux"] >= FLUX[letter]]
            table[f"{letter}_history_{hours}"] = np.log1p((np.exp(-abs(ahead) / hours) * (ahead < 0)).sum(1))
            opens = hours - 24 if each_day else 0
            outcome[f"{letter}{hours}"] = ((ahead > opens) & (ahead <= hours)).any(axis=1)
        rows.append(pd.DataFrame({"issue_time": table.index, "harpnum": region["HARPNUM"].iloc[0]}))
        features.append(table)
        labels.append(pd.DataFrame(outcome))
    return tuple(pd.concat(part, ignore_index=True) for part in (rows, features, labels))


def train(folder: Path, validate: bool = True, each_day: bool = False) -> dict[str, list]:
    """Fit a logistic regression and 200 trees for each target, with four folds of held-out predictions."""
    rows, features, labels = samples(folder, every_hours=8, each_day=each_day)
    models = {}
    for target, flared in labels.items():
        pair = [
            make_pipeline(StandardScaler(), LogisticRegression()),
            XGBClassifier(n_estimators=200, max_depth=3),
        ]
        for model in pair if validate else ():
            cross_val_predict(model, features, flared, groups=rows["harpnum"], cv=GroupKFold(4))
        models[target] = [model.fit(features, flared) for model in pair]
    return models


def forecast(folder: Path, models: dict[str, list]) -> pd.DataFrame:
    """Give daily probabilities, with each input's contribution as the drivers."""
    from xgboost import DMatrix

    rows, features, _ = samples(folder, every_hours=24)
    parts = []
    for target, pair in models.items():
        probability = np.mean([model.predict_proba(features)[:, 1] for model in pair], axis=0)
        moves = pair[1].get_booster().predict(DMatrix(features), pred_contribs=True)[:, :-1]
        drivers = ["; ".join(features.columns[top]) for top in np.argsort(-abs(moves))[:, :3]]
        parts.append(rows.assign(target=target, probability=probability, drivers=drivers))
    return pd.concat(parts)


def bootstrap(cases: pd.DataFrame, draws: int) -> None:
    """Score resampled regions, one draw after another."""
    regions = list(cases.groupby("group").indices.values())
    happened, probability, alert = cases[["happened", "probability", "alert"]].to_numpy().T
    generator = np.random.default_rng(0)
    for _ in range(draws):
        rows = np.concatenate([regions[i] for i in generator.integers(len(regions), size=len(regions))])
        confusion_matrix(happened[rows], alert[rows])
        roc_auc_score(happened[rows], probability[rows])
        brier_score_loss(happened[rows], probability[rows])
