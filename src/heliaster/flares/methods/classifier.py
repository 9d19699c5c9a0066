"""A method composed of three parts: features, a plain estimator, and Platt scaling of its scores."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from heliaster.core.methods import State, setting
from heliaster.errors import InputError
from heliaster.flares.features.samples import Samples
from heliaster.flares.features.windows import STEPS
from heliaster.flares.method import Method, make_method
from heliaster.flares.methods import estimators
from heliaster.flares.methods.calibration import (
    PlattScaling,
    check_both_outcomes,
    placed,
    regions_to_hold_out,
)
from heliaster.flares.methods.features import Features, StandardisedWindows
from heliaster.flares.methods.logistic_fit import logit
from heliaster.flares.methods.thresholds import corner_threshold


@dataclass
class Classifier(Method):
    """A method for one target. A subclass provides `make_estimator`, and may replace `make_features`.

    A fifth of the regions is held out to calibrate the estimator's scores and to set the threshold.

    Attributes
    ----------
    steps, step_minutes : the records in a window, and the time between them. With one step, only the latest counts.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from heliaster import flares
    >>> @flares.register("bayes")
    ... class Bayes(flares.Classifier):
    ...     def make_estimator(self):
    ...         return GaussianNB()
    >>> inputs = "demo/flares/simulated_sharp.csv", "demo/flares/simulated_flares.csv"
    >>> flares.train(*inputs, method="bayes", steps=1).save("bayes.model")
    """

    steps: int = setting(STEPS, 1, 240)
    step_minutes: int = setting(96, 1, 10_080)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_one_target()
        if not (self.keywords or self.reads_images):
            raise InputError(f"The method {self.name} has no keywords to learn from. Name at least one.")

    def make_features(self) -> Features:
        """Return what makes the estimator's inputs: by default, standardised windows as flat arrays."""
        return StandardisedWindows(self.keywords, self.steps, self.step_minutes)

    def make_estimator(self) -> Any:
        """Return an unfitted estimator with `fit(inputs, labels)`, and `decision_function` or `predict_proba`."""
        raise NotImplementedError

    def fit(self, samples: Samples, labels: np.ndarray, held_out: np.ndarray | None = None) -> Self:
        """Learn, then calibrate and set the threshold on the mask `held_out`: by default a fifth of the regions."""
        flared = labels[:, 0]
        held = regions_to_hold_out(samples, flared, self.seed) if held_out is None else held_out
        check_both_outcomes(self.name, flared, held)
        scores = self.fit_scores(samples, flared, held)
        self.calibration_ = PlattScaling.fit(scores, flared[held])
        probability = self.calibration_.probability(scores)
        self.held_out_ = placed(probability[:, None], held)
        self.thresholds_ = np.array([corner_threshold(flared[held], probability)])
        return self

    def fit_scores(self, samples: Samples, flared: np.ndarray, held: np.ndarray) -> np.ndarray:
        """Fit the features and the estimator outside the mask `held`, and return the scores inside it."""
        self.features_, self.estimator_ = self.make_features().fit(samples[~held]), self.make_estimator()
        inputs = self.features_.transform(samples)
        estimators.fit_estimator(self.estimator_, inputs, flared.astype(np.int64), held)
        return estimators.estimator_scores(self.estimator_, inputs[held])

    def scores(self, samples: Samples) -> np.ndarray:
        """Return the estimator's (samples,) scores, before calibration."""
        return estimators.estimator_scores(self.estimator_, self.features_.transform(samples))

    def predict_proba(self, samples: Samples) -> np.ndarray:
        return self.calibration_.probability(self.scores(samples))[:, None]

    def influences(self, samples: Samples, typical: dict[str, float]) -> dict[str, np.ndarray]:
        def log_odds(**values: float) -> np.ndarray:
            return logit(self.predict_proba(replace(samples, records=samples.records.assign(**values))))

        actual = log_odds()
        return {keyword: actual - log_odds(**{keyword: value}) for keyword, value in typical.items()}

    def dump(self) -> State:
        arrays, weights = estimators.dump_estimator(self.estimator_, self.make_estimator)
        return self.calibration_.dump() | self.features_.dump() | arrays, weights

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        self.calibration_, self.features_ = PlattScaling.restore(arrays), self.make_features()
        self.features_.restore(arrays)
        self.estimator_ = estimators.restore_estimator(self.make_estimator(), arrays, weights)
        # Parts that do not fit together fail here, where that is reported as a damaged file.
        estimators.estimator_scores(self.estimator_, self.features_.blank())


@dataclass
class GivenEstimator(Classifier):
    """A copy of a user's `estimator`, called by its class's name. Only a registered subclass can be saved."""

    estimator: Any = None

    @property
    def name(self) -> str:
        return type(self.estimator).__name__

    def make_estimator(self) -> Any:
        from sklearn.base import clone

        return clone(self.estimator, safe=False)


def as_method(given: Any, **settings: Any) -> Method:
    """Return a new unfitted method from a name, a method, or an estimator in scikit-learn's manner."""
    if isinstance(given, str):
        return make_method(given, **settings)
    if isinstance(given, Method):
        return replace(given).set_params(**settings)
    if not estimators.is_estimator(given):
        raise InputError(
            f"{getattr(given, '__name__', type(given).__name__)} is not a method. Give a method's name, or an "
            "instance of a classifier that has fit, and predict_proba or decision_function."
        )
    return GivenEstimator(estimator=given).set_params(**settings)
