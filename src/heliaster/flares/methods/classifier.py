"""A method composed of three parts: features, a plain estimator, and Platt scaling of its scores."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from heliaster.core.methods import State, setting
from heliaster.errors import InputError
from heliaster.flares.features.groups import kept_keywords
from heliaster.flares.features.labels import Target, consistent, ranking_target
from heliaster.flares.features.samples import Samples
from heliaster.flares.features.windows import STEPS
from heliaster.flares.method import Method, make_method
from heliaster.flares.methods import calibration, estimators
from heliaster.flares.methods.features import Features, StandardisedWindows
from heliaster.flares.methods.logistic_fit import logit
from heliaster.flares.methods.thresholds import corner_threshold, rate_thresholds

# A class in which fewer regions flared is ranked better by the main estimator than by one of its own.
_FLARING_REGIONS_FOR_OWN_ESTIMATOR = 100


@dataclass
class Classifier(Method):
    """A method made of an estimator. A subclass provides `make_estimator`, and may replace `make_features`.

    The main estimator learns M flares within 24 hours, or the target nearest to that. Each other class that is
    common enough gets an estimator too. A fifth of the data is held out, to turn the estimators' scores into each
    target's probability and to set the thresholds.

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

    honours_without: ClassVar = True
    one_estimator: ClassVar = False
    """Whether the main estimator serves every class, because a second one would take too long to train."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.features_ = Features()
        self.other_estimators_: dict[str, Any] = {}

    @property
    def main_target(self) -> Target:
        """The target that the main estimator learns."""
        return ranking_target(self.targets)

    @property
    def main_column(self) -> int:
        """The place of the `main_target` among the targets."""
        return self.targets.index(self.main_target)

    def input_width(self, steps: int) -> int:
        """Return how many numbers the built-in features give for `steps` records, once they are fitted."""
        return steps * len(kept_keywords(self.keywords, self.without)) + self.features_.table_width

    def make_features(self) -> Features:
        """Return what makes the estimator's inputs: by default, standardised windows as flat arrays."""
        return StandardisedWindows(self.keywords, self.steps, self.step_minutes, without=self.without)

    def make_estimator(self) -> Any:
        """Return an unfitted estimator with `fit(inputs, labels)`, and `decision_function` or `predict_proba`."""
        raise NotImplementedError

    def fit(self, samples: Samples, labels: np.ndarray, held_out: np.ndarray | None = None) -> Self:
        """Learn, then calibrate and set the thresholds on the mask `held_out`: by default a fifth of the data."""
        flared = labels[:, self.main_column]
        held = calibration.regions_to_hold_out(samples, flared, self.seed) if held_out is None else held_out
        calibration.check_both_outcomes(self.name, flared, held)
        inputs = self.fit_estimator(samples, flared, held)
        self.other_estimators_ = {}
        for flare_class, column in self._other_classes(samples, labels, held).items():
            self.other_estimators_[flare_class] = estimator = self.make_estimator()
            estimators.fit_estimator(estimator, inputs, labels[:, column].astype(np.int64), held)

        scores = self._target_scores(inputs[held])
        self.scalings_ = calibration.fit_scalings(scores, labels, held, self.main_column)
        probability = consistent(calibration.scaled(self.scalings_, scores), self.targets)
        self.held_out_ = calibration.expand_to_all_rows(probability, held)
        self.thresholds_ = rate_thresholds(samples.table, labels)
        for column, outcomes in enumerate(labels[held].T):
            if 0 < outcomes.mean() < 1:
                self.thresholds_[column] = corner_threshold(outcomes, probability[:, column])
        return self

    def fit_estimator(self, samples: Samples, flared: np.ndarray, held: np.ndarray) -> Any:
        """Fit the features and the main estimator outside the mask `held`. Return the inputs of all the samples."""
        if samples.records_alone and not (kept_keywords(self.keywords, self.without) or self.reads_images):
            raise InputError(f"The method {self.name} has no keywords to learn from. Name at least one.")
        self.features_ = self.make_features().fit(samples[~held])
        if tuple(self.features_.without) != self.without:
            raise InputError(
                f"The method {self.name} makes its own features, so `without=` would change nothing. Give them "
                "`self.without` as their attribute `without`, and pass that to `feature_table`."
            )
        self.estimator_ = self.make_estimator()
        inputs = self.features_.transform(samples)
        estimators.fit_estimator(self.estimator_, inputs, flared.astype(np.int64), held)
        return inputs

    def scores(self, samples: Samples) -> np.ndarray:
        """Return the main estimator's (samples,) scores, before calibration."""
        return estimators.estimator_scores(self.estimator_, self.features_.transform(samples))

    def predict_proba(self, samples: Samples) -> np.ndarray:
        scores = self._target_scores(self.features_.transform(samples))
        return consistent(calibration.scaled(self.scalings_, scores), self.targets)

    def influences(self, samples: Samples, typical: dict[str, float]) -> dict[str, np.ndarray]:
        """Return how far each driver moves the log odds of the main target, for every target alike."""

        def log_odds(inputs: Any) -> np.ndarray:
            scores = estimators.estimator_scores(self.estimator_, inputs)
            return logit(self.scalings_[self.main_column].probability(scores))

        actual = log_odds(self.features_.transform(samples))
        return {
            driver: (actual - log_odds(inputs))[:, None].repeat(len(self.targets), axis=1)
            for driver, inputs in self.features_.made_typical(samples, typical)
        }

    def flags(self, samples: Samples) -> dict[str, np.ndarray]:
        return self.features_.flags(samples)

    def dump(self) -> State:
        arrays, weights = estimators.dump_estimator(self.estimator_, self.make_estimator)
        arrays = (
            arrays | self.features_.dump() | {"calibration": calibration.scalings_as_array(self.scalings_)}
        )
        for flare_class, estimator in self.other_estimators_.items():
            own_arrays, own_weights = estimators.dump_estimator(estimator, self.make_estimator)
            arrays = arrays | estimators.prefixed(f"class_{flare_class}_", own_arrays)
            weights = weights | estimators.prefixed(f"class_{flare_class}_", own_weights)
        return arrays, weights

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        self.scalings_ = calibration.scalings_from_array(arrays["calibration"], len(self.targets))
        self.features_ = self.make_features()
        self.features_.restore(arrays)
        self.estimator_ = estimators.restore_estimator(self.make_estimator(), arrays, weights)
        for flare_class in {target.flare_class for target in self.targets}:
            own_arrays = estimators.parts_with_prefix(f"class_{flare_class}_", arrays)
            own_weights = estimators.parts_with_prefix(f"class_{flare_class}_", weights)
            if own_arrays or own_weights:
                estimator = estimators.restore_estimator(self.make_estimator(), own_arrays, own_weights)
                self.other_estimators_[flare_class] = estimator
        # Parts that do not fit together fail here, where that is reported as a damaged file.
        self._target_scores(self.features_.blank())

    def _other_classes(self, samples: Samples, labels: np.ndarray, held: np.ndarray) -> dict[str, int]:
        """Return each class that gets an estimator beside the main one, with the column of labels that it learns."""
        if self.one_estimator:
            return {}
        columns = {}
        for flare_class in sorted(
            {target.flare_class for target in self.targets} - {self.main_target.flare_class}
        ):
            of_class = [target for target in self.targets if target.flare_class == flare_class]
            column = self.targets.index(ranking_target(of_class))
            flaring_regions = samples.table["noaa_ars"][labels[:, column] == 1].nunique()
            if flaring_regions >= _FLARING_REGIONS_FOR_OWN_ESTIMATOR and labels[held, column].any():
                columns[flare_class] = column
        return columns

    def _target_scores(self, inputs: Any) -> np.ndarray:
        """Return (samples, targets) scores, each from the estimator of the target's class, or else the main one."""
        main = estimators.estimator_scores(self.estimator_, inputs)
        others = {
            name: estimators.estimator_scores(each, inputs) for name, each in self.other_estimators_.items()
        }
        return np.column_stack([others.get(target.flare_class, main) for target in self.targets])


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
