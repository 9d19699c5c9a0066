"""A user's own scikit-learn classifier as a flare method."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from heliaster.errors import InputError
from heliaster.flares.methods.logistic_fit import logit
from heliaster.flares.methods.windowed.base import Classifier, Labelled
from heliaster.flares.methods.windowed.windows import Windows


@dataclass
class Estimator(Classifier):
    """Fits a clone of `estimator` to flat windows, then calibrates it as the built-in methods are."""

    estimator: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        scores = hasattr(self.estimator, "predict_proba") or hasattr(self.estimator, "decision_function")
        if isinstance(self.estimator, type) or not (scores and hasattr(self.estimator, "get_params")):
            raise InputError(
                f"{self.name} is not a method. Give a method's name, or an instance of a scikit-learn "
                "classifier that has predict_proba or decision_function."
            )

    @property
    def name(self) -> str:
        return type(self.estimator).__name__

    def learn(self, training: Labelled, validation: Labelled) -> None:
        from sklearn.base import clone

        self.estimator_ = clone(self.estimator).fit(training.windows.flat(), training.labels.astype(int))

    def raw_scores(self, windows: Windows) -> np.ndarray:
        if hasattr(self.estimator_, "decision_function"):
            return self.estimator_.decision_function(windows.flat())
        return logit(self.estimator_.predict_proba(windows.flat())[:, 1].astype(np.float64))

    def dump(self) -> tuple[dict[str, np.ndarray], dict[str, bytes]]:
        raise InputError(
            f"{self.name} cannot be saved, because a model file holds no Python objects. Add it as a method."
        )
