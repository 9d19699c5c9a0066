"""One member of the method `ensemble`: a weighted mean of logistic regression and boosted trees."""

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
_MIN_LEAF_WEIGHTS = (20, 4, 0.5)
# The trees have learned something if their log odds span more than this within every fold.
_LEAST_RANGE = 1
_TREE_PARAMETERS = {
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
    """A model that gives each target's probability as one third logistic regression and two thirds boosted trees.

    The trees do not learn each target separately. They learn a few soft labels, from 0 to 1, that measure the coming
    flare activity and to which every flare contributes. A second logistic regression, the link, turns the trees'
    outputs into each target's probability. So the forecast of rare X flares also learns from C and M flares.

    Attributes
    ----------
    linear
        The weights of the logistic regressions on the features, of shape (features + 1, targets).
    link
        The weights of the logistic regressions on the trees' outputs, of shape (soft labels + 1, targets).
    trees
        The XGBoost model, which has one output for each soft label.
    """

    linear: np.ndarray
    link: np.ndarray
    trees: "Booster"

    @classmethod
    def fit(
        cls, features: np.ndarray, labels: np.ndarray, soft_labels: np.ndarray, folds: np.ndarray, seed: int
    ) -> tuple[Self, np.ndarray]:
        """Fit the model, and return it with each sample's (n, targets) probabilities from a fit without its fold.

        `features` has the shape (n, features), `labels` (n, targets), and `soft_labels` (n, soft labels). `folds`
        gives the fold of each sample.
        """
        xgboost = import_xgboost()

        def fit_parts(rows: np.ndarray, leaf_weight: float) -> tuple[np.ndarray, "Booster"]:
            linear = np.column_stack(
                [fit_logistic(features[rows], column, _PENALTY) for column in labels[rows].T]
            )
            base_score = float(np.clip(soft_labels[rows].mean(), 0.01, 0.99))
            matrix = xgboost.DMatrix(features[rows], soft_labels[rows])
            parameters = {"seed": seed, "base_score": base_score, "min_child_weight": leaf_weight}
            return linear, xgboost.train(_TREE_PARAMETERS | parameters, matrix, _ROUNDS)

        linear_log_odds = np.empty(labels.shape)
        tree_outputs = np.empty(soft_labels.shape)
        # With few flares, a large minimum leaf weight allows no split, and the link would then fit nothing but the
        # differences between the folds. So smaller weights are tried until the trees' outputs vary.
        for leaf_weight in _MIN_LEAF_WEIGHTS:
            for fold in np.unique(folds):
                held = folds == fold
                linear, trees = fit_parts(~held, leaf_weight)
                linear_log_odds[held] = logits_of(features[held], linear)
                tree_outputs[held] = _tree_outputs(trees, features[held])
            if all(np.ptp(tree_outputs[folds == fold, 0]) > _LEAST_RANGE for fold in np.unique(folds)):
                break
        link = np.column_stack([fit_logistic(tree_outputs, column) for column in labels.T])
        linear, trees = fit_parts(np.ones(len(features), bool), leaf_weight)
        held_out = _weighted_mean(linear_log_odds, logits_of(tree_outputs, link))
        return cls(linear, link, trees), held_out

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Return the (n, targets) flare probabilities for (n, features) values."""
        linear_log_odds = logits_of(features, self.linear)
        tree_log_odds = logits_of(_tree_outputs(self.trees, features), self.link)
        return _weighted_mean(linear_log_odds, tree_log_odds)

    def log_odds(self, features: np.ndarray) -> np.ndarray:
        """Return the (n, targets) log odds of a flare for (n, features) values."""
        return logit(self.predict(features))

    def dump(self, name: str) -> State:
        """Return the arrays and the XGBoost model to save in a model file, under keys that begin with `name`."""
        arrays = {f"{name}_linear": self.linear, f"{name}_link": self.link}
        return arrays, {f"{name}.ubj": bytes(self.trees.save_raw("ubj"))}

    @classmethod
    def restore(cls, name: str, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> Self:
        """Rebuild the model that `dump` saved under this `name`."""
        trees = import_xgboost().Booster(model_file=bytearray(weights[f"{name}.ubj"]))
        return cls(arrays[f"{name}_linear"], arrays[f"{name}_link"], trees)


def _tree_outputs(trees: "Booster", features: np.ndarray) -> np.ndarray:
    """Return the trees' log odds for each soft label, of shape (n, soft labels)."""
    return trees.inplace_predict(features, predict_type="margin").reshape(len(features), -1)


def _weighted_mean(linear_log_odds: np.ndarray, tree_log_odds: np.ndarray) -> np.ndarray:
    """Return the weighted mean of the probabilities from the logistic regression and from the trees."""
    return _LINEAR_SHARE * sigmoid(linear_log_odds) + (1 - _LINEAR_SHARE) * sigmoid(tree_log_odds)
