"""Boosted trees on a window of keywords."""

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
    """At most `rounds` trees of `depth` levels, cut back to the number with the least validation loss."""

    rounds: int = setting(300, 1, 100_000)
    depth: int = setting(4, 1, 20)
    learning_rate: float = setting(0.1, 1e-6, 1)

    def make_estimator(self) -> "BoostedTrees":
        return BoostedTrees(
            self.rounds, {"max_depth": self.depth, "eta": self.learning_rate, "seed": self.seed}
        )


@dataclass
class BoostedTrees:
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
