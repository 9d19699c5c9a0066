"""Boosted trees on a window of keywords."""

from dataclasses import dataclass

import numpy as np

from heliaster.flares.method import setting
from heliaster.flares.methods.windowed.base import Classifier, Labelled
from heliaster.flares.methods.windowed.windows import Windows

_WEIGHTS = "xgboost.ubj"
_PATIENCE = 20
_BINS = 64


@dataclass
class XGBoost(Classifier):
    """At most `rounds` trees of `depth` levels, cut back to the number with the least validation loss."""

    rounds: int = setting(300, 1, 100_000)
    depth: int = setting(4, 1, 20)
    learning_rate: float = setting(0.1, 1e-6, 1)

    def learn(self, training: Labelled, validation: Labelled) -> None:
        import xgboost

        options = {"max_depth": self.depth, "eta": self.learning_rate, "max_bin": _BINS, "seed": self.seed}
        matrix = xgboost.QuantileDMatrix(training.windows.flat(), training.labels, max_bin=_BINS)
        booster = xgboost.train(
            options | {"objective": "binary:logistic"},
            matrix,
            self.rounds,
            evals=[(xgboost.DMatrix(validation.windows.flat(), validation.labels), "validation")],
            early_stopping_rounds=_PATIENCE,
            verbose_eval=False,
        )
        self.booster_ = booster[: booster.best_iteration + 1]

    def raw_scores(self, windows: Windows) -> np.ndarray:
        return self.booster_.inplace_predict(windows.flat(), predict_type="margin")

    def dump(self) -> tuple[dict[str, np.ndarray], dict[str, bytes]]:
        return super().dump()[0], {_WEIGHTS: bytes(self.booster_.save_raw("ubj"))}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        from xgboost import Booster

        self.booster_ = Booster(model_file=bytearray(weights[_WEIGHTS]))
        super().restore(arrays, weights)


METHOD = XGBoost
