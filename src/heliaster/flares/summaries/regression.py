"""Logistic regression on a region's spots, its classes and its flare history."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from heliaster.flares.method import Method, register
from heliaster.flares.methods.logistic_fit import fit_logistic, logits_of, sigmoid
from heliaster.flares.methods.thresholds import rate_thresholds
from heliaster.flares.samples import Samples
from heliaster.flares.samples.features import history_features, moves_by_driver
from heliaster.flares.samples.history import region_history_known
from heliaster.flares.samples.labels import ALL_TARGETS, Target, consistent
from heliaster.flares.samples.splits import group_folds
from heliaster.flares.summaries.samples import DEGREES_A_DAY

_PENALTY, _FOLDS = 200, 4
# McIntosh's three letters, each ranked from simple to complex.
_MCINTOSH = {
    "group": {"A": 0, "H": 0, "B": 1, "C": 2, "D": 3, "E": 4, "F": 5},
    "penumbra": {"X": 0, "R": 1, "S": 2, "A": 3, "H": 3, "K": 4},
    "interior": {"X": 0, "O": 1, "I": 2, "C": 3},
}


def spot_features(samples: Samples) -> pd.DataFrame:
    """Return features from the summary alone. Columns are (driver, name); a driver is what a person is told."""
    region = samples.latest(["area", "spots", "extent", "spot_class", "mag_class", "longitude"])
    letters, days = region["spot_class"].str, samples.record_age / pd.Timedelta(days=1)
    seen_at = region["longitude"].fillna(0)
    longitude = seen_at + DEGREES_A_DAY * days
    features = {
        "the size of its spot group": {
            "area": np.log(region["area"].fillna(0) + 10),
            "spots": np.log1p(region["spots"].fillna(1)),
            "extent": np.log1p(region["extent"].fillna(1)),
        },
        "its McIntosh class": {
            **{
                name: letters[place].map(ranks).fillna(1)
                for place, (name, ranks) in enumerate(_MCINTOSH.items())
            },
            "symmetric": letters[1].isin(["S", "H"]),
        },
        "its magnetic class": {letter: region["mag_class"].str.contains(letter) for letter in "BGD"},
        "its place on the disc": {
            "longitude": longitude / 90,
            "setting": np.clip(longitude - 55, 0, 50) / 50,
            "hidden": np.clip(longitude - 80, 0, 30) / 30,
            "foreshortened": np.clip(seen_at.abs() - 50, 0, 40) / 40,
            "days": days,
        },
    }
    return pd.concat({driver: pd.DataFrame(part) for driver, part in features.items()}, axis=1).astype(
        "float64"
    )


@dataclass
class Regression(Method):
    """Two sets of weights: one with flare history, and one for samples whose history is not known.

    Boosted trees and the day's growth were no better in walk-forward validation.
    """

    keywords: tuple[str, ...] = ()
    targets: tuple[Target, ...] = ALL_TARGETS

    def fit(self, samples: Samples, labels: np.ndarray) -> Self:
        def weights(inputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
            return np.column_stack(
                [fit_logistic(inputs[rows], column, _PENALTY) for column in labels[rows].T]
            )

        features, known = self._features(samples)
        inputs, spots_alone = features.to_numpy(), spot_features(samples).to_numpy()
        folds = group_folds(samples.table["harpnum"].to_numpy(), labels.mean(axis=1), _FOLDS, self.seed)
        self.arrays_ = {
            "typical": np.median(inputs, axis=0),
            "with_history": weights(inputs, known),
            "without_history": weights(spots_alone, np.ones_like(known)),
        }
        self.held_out_ = self.predict_proba(samples)
        for fold in np.unique(folds):
            held = known & (folds == fold)
            logits = logits_of(inputs[held], weights(inputs, known & ~held))
            self.held_out_[held] = consistent(sigmoid(logits), self.targets)
        self.thresholds_ = rate_thresholds(samples.table, labels)
        return self

    def predict_proba(self, samples: Samples) -> np.ndarray:
        features, known = self._features(samples)
        return consistent(sigmoid(self._logits(features.to_numpy(), known)), self.targets)

    def influences(self, samples: Samples, typical: dict[str, float]) -> dict[str, np.ndarray]:
        features, known = self._features(samples)
        usual = self.arrays_["typical"][: features.shape[1]]
        return moves_by_driver(lambda inputs: self._logits(inputs, known), features, usual)

    def flags(self, samples: Samples) -> dict[str, np.ndarray]:
        return {"no_flare_history": ~region_history_known(samples.table, samples.flares)}

    def dump(self) -> tuple[dict[str, np.ndarray], dict[str, bytes]]:
        return dict(self.arrays_), {}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        self.arrays_ = {name: arrays[name] for name in ("typical", "with_history", "without_history")}

    def _features(self, samples: Samples) -> tuple[pd.DataFrame, np.ndarray]:
        """Return the features, the spots' first, and the mask of the samples whose history is known."""
        known = region_history_known(samples.table, samples.flares)
        parts = [spot_features(samples), *([history_features(samples)] if known.any() else [])]
        return pd.concat(parts, axis=1), known

    def _logits(self, inputs: np.ndarray, known: np.ndarray) -> np.ndarray:
        weights = self.arrays_["without_history"]
        logits = logits_of(inputs[:, : len(weights) - 1], weights)
        if known.any():
            logits[known] = logits_of(inputs[known], self.arrays_["with_history"])
        return logits


register("regression", Regression)
