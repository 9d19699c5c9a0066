"""A weighted mean of logistic regression and boosted trees, on arrays."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from heliaster.core.extras import import_xgboost
from heliaster.core.methods import State
from heliaster.flares.methods.logistic_fit import fit_logistic, logit, logits_of, sigmoid

if TYPE_CHECKING:
    from xgboost import Booster

_PENALTY = 200
_LINEAR_SHARE = 1 / 3
_ROUNDS = 200
_LEAF_WEIGHTS = (20, 4, 0.5)
_LEAST_RANGE = 1  # of the trees' log odds in a fold
_TREES = {
    "objective": "binary:logistic",
    "max_depth": 3,
    "eta": 0.04,
    "lambda": 10,
    "subsample": 0.5,
    "colsample_bynode": 0.3,
    "max_bin": 64,
}


@dataclass
class LinearAndTrees:
    """Probabilities of several targets.

    The trees do not learn each target apart. They learn a few graded measures of the activity to come, in
    which every flare counts, and a logistic link turns those into each target's probability. So X flares,
    too few to learn from, borrow from C and M flares.

    Attributes
    ----------
    linear : (features + 1, targets) weights of the logistic regressions.
    link : (grades + 1, targets) weights on the trees' outputs.
    """

    linear: np.ndarray
    link: np.ndarray
    trees: "Booster"

    @classmethod
    def fit(
        cls, features: np.ndarray, labels: np.ndarray, grades: np.ndarray, folds: np.ndarray, seed: int
    ) -> tuple[Self, np.ndarray]:
        """Fit (n, targets) `labels` and (n, grades) `grades` in [0, 1]. Also return out-of-fold probabilities."""
        xgboost = import_xgboost()

        def fit_parts(rows: np.ndarray, leaf_weight: float) -> tuple[np.ndarray, "Booster"]:
            linear = np.column_stack(
                [fit_logistic(features[rows], column, _PENALTY) for column in labels[rows].T]
            )
            start = float(np.clip(grades[rows].mean(), 0.01, 0.99))
            matrix = xgboost.DMatrix(features[rows], grades[rows])
            return linear, xgboost.train(
                _TREES | {"seed": seed, "base_score": start, "min_child_weight": leaf_weight}, matrix, _ROUNDS
            )

        logits, graded = np.empty(labels.shape), np.empty(grades.shape)
        # Among few flares, heavy leaves allow no split, and the link would fit the folds' differences instead.
        for leaf_weight in _LEAF_WEIGHTS:
            for fold in np.unique(folds):
                held = folds == fold
                linear, trees = fit_parts(~held, leaf_weight)
                logits[held], graded[held] = logits_of(features[held], linear), _grade(trees, features[held])
            if all(np.ptp(graded[folds == fold, 0]) > _LEAST_RANGE for fold in np.unique(folds)):
                break
        link = np.column_stack([fit_logistic(graded, column) for column in labels.T])
        linear, trees = fit_parts(np.ones(len(features), bool), leaf_weight)
        return cls(linear, link, trees), _mix(logits, logits_of(graded, link))

    def predict(self, features: np.ndarray) -> np.ndarray:
        return _mix(logits_of(features, self.linear), logits_of(_grade(self.trees, features), self.link))

    def log_odds(self, features: np.ndarray) -> np.ndarray:
        return logit(self.predict(features))

    def dump(self, name: str) -> State:
        arrays = {f"{name}_linear": self.linear, f"{name}_link": self.link}
        return arrays, {f"{name}.ubj": bytes(self.trees.save_raw("ubj"))}

    @classmethod
    def restore(cls, name: str, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> Self:
        trees = import_xgboost().Booster(model_file=bytearray(weights[f"{name}.ubj"]))
        return cls(arrays[f"{name}_linear"], arrays[f"{name}_link"], trees)


def _grade(trees: "Booster", features: np.ndarray) -> np.ndarray:
    return trees.inplace_predict(features, predict_type="margin").reshape(len(features), -1)


def _mix(linear_logits: np.ndarray, tree_logits: np.ndarray) -> np.ndarray:
    return _LINEAR_SHARE * sigmoid(linear_logits) + (1 - _LINEAR_SHARE) * sigmoid(tree_logits)
