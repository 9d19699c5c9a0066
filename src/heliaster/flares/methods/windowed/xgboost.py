"""The method `xgboost`: gradient-boosted trees on a time window of SHARP keywords."""

from dataclasses import dataclass

import numpy as np

from heliaster.core.extras import import_xgboost
from heliaster.core.methods import State, setting
from heliaster.flares.methods.classifier import Classifier

_WEIGHTS = "xgboost.ubj"
_PATIENCE = 20
_BINS = 64


@dataclass
class XGBoost(Classifier):
    """A flare method that fits gradient-boosted trees with XGBoost.

    Attributes
    ----------
    rounds
        The largest number of trees. The model keeps the number that gives the lowest loss on the held-out samples.
    depth
        The largest depth of each tree.
    learning_rate
        The factor by which each tree's contribution is shrunk.
    """

    rounds: int = setting(300, 1, 100_000)
    depth: int = setting(4, 1, 20)
    learning_rate: float = setting(0.1, 1e-6, 1)

    def make_estimator(self) -> "BoostedTrees":
        return BoostedTrees(
            self.rounds, {"max_depth": self.depth, "eta": self.learning_rate, "seed": self.seed}
        )


@dataclass
class BoostedTrees:
    """The estimator of the method `xgboost`. Training stops after 20 rounds without a lower validation loss."""

    rounds: int
    options: dict[str, float]

    def fit(self, inputs: np.ndarray, labels: np.ndarray, validation: tuple[np.ndarray, np.ndarray]) -> None:
        xgboost = import_xgboost()

        booster = xgboost.train(
            {"objective": "binary:logistic", "max_bin": _BINS, **self.options},
            xgboost.QuantileDMatrix(inputs, labels, max_bin=_BINS),
            self.rounds,
            evals=[(xgboost.DMatrix(*validation), "validation")],
            early_stopping_rounds=_PATIENCE,
            verbose_eval=False,
        )
        self.booster_ = booster[: booster.best_iteration + 1]

    def decision_function(self, inputs: np.ndarray) -> np.ndarray:
        return self.booster_.inplace_predict(inputs, predict_type="margin")

    def dump(self) -> State:
        return {}, {_WEIGHTS: bytes(self.booster_.save_raw("ubj"))}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        self.booster_ = import_xgboost().Booster(model_file=bytearray(weights[_WEIGHTS]))
