"""The base class that turns a scikit-learn classifier into a flare method, with features and calibration."""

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

# If fewer regions had a flare of some class, the main estimator predicts that class better than a separate one would.
_FLARING_REGIONS_FOR_OWN_ESTIMATOR = 100


@dataclass
class Classifier(Method):
    """The base class of flare methods that are built on an estimator, such as a scikit-learn classifier.

    A subclass provides `make_estimator`, and may override `make_features`. This class makes the features, fits the
    estimator, and calibrates the estimator's scores into probabilities.

    The main estimator learns M flares within 24 hours, or the target nearest to that. Another flare class gets its
    own estimator if at least 100 regions had such a flare. A fifth of the training data is held out from the
    estimators, and serves to fit each target's calibration (Platt scaling) and alert threshold.

    Parameters
    ----------
    keywords, targets, seed, without
        The settings of every `Method`.
    steps
        The number of SHARP records in each sample's window, which ends at the latest record. With 1, the estimator
        sees only the latest record.
    step_minutes
        The time between the records of a window, in minutes.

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
    """Whether the main estimator serves every flare class, because more estimators would train too slowly."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.features_ = Features()
        self.other_estimators_: dict[str, Any] = {}

    @property
    def main_target(self) -> Target:
        """The class and horizon that the main estimator learns: M within 24 hours, or the target nearest to that."""
        return ranking_target(self.targets)

    @property
    def main_column(self) -> int:
        """The index of `main_target` in `targets`, which is also its column in the labels and probabilities."""
        return self.targets.index(self.main_target)

    def input_width(self, steps: int) -> int:
        """Return the number of inputs that the fitted default features give for a window of `steps` records."""
        return steps * len(kept_keywords(self.keywords, self.without)) + self.features_.table_width

    def make_features(self) -> Features:
        """Return the unfitted object that turns samples into the estimator's inputs.

        By default, a sample's inputs are its standardised window of keywords, as one row of steps x keywords
        numbers with the oldest record first. When training by region or with summaries, the features of the spots,
        the flare history and the position follow in the same row.

        Returns
        -------
        Features
            An instance of `heliaster.flares.methods.features.Features`, or of your own subclass of it.
        """
        return StandardisedWindows(self.keywords, self.steps, self.step_minutes, without=self.without)

    def make_estimator(self) -> Any:
        """Return a new, unfitted estimator. Every subclass must provide this.

        Returns
        -------
        object
            An estimator with `fit(inputs, labels)`, and either `decision_function(inputs)` or
            `predict_proba(inputs)`. If its `fit` also takes `validation`, that argument receives the held-out inputs
            and labels, for early stopping.
        """
        raise NotImplementedError

    def fit(self, samples: Samples, labels: np.ndarray, held_out: np.ndarray | None = None) -> Self:
        """Fit the estimators, and then fit the calibration and the alert thresholds to the held-out samples.

        `held_out` is a boolean mask of the samples to hold out. By default, it marks a fifth of the regions, or a
        fifth of the time when the samples are NOAA regions.
        """
        flared = labels[:, self.main_column]
        held = calibration.regions_to_hold_out(samples, flared, self.seed) if held_out is None else held_out
        calibration.check_both_outcomes(self.name, flared, held)
        inputs = self.fit_estimator(samples, flared, held)
        self.other_estimators_ = {}
        for flare_class, column in self._other_classes(samples, labels, held).items():
            estimator = self.make_estimator()
            estimators.fit_estimator(estimator, inputs, labels[:, column].astype(np.int64), held)
            self.other_estimators_[flare_class] = estimator

        scores = self._target_scores(inputs[held])
        self.scalings_ = calibration.fit_scalings(scores, labels, held, self.main_column)
        probability = consistent(calibration.scaled(self.scalings_, scores), self.targets)
        self.held_out_ = calibration.expand_to_all_rows(probability, held)
        # The ROC curve needs both outcomes among the held-out samples. Other targets alert from their flare rate.
        self.thresholds_ = rate_thresholds(samples.table, labels)
        for column, outcomes in enumerate(labels[held].T):
            if 0 < outcomes.mean() < 1:
                self.thresholds_[column] = corner_threshold(outcomes, probability[:, column])
        return self

    def fit_estimator(self, samples: Samples, flared: np.ndarray, held: np.ndarray) -> Any:
        """Fit the features and the main estimator to the samples that the mask `held` does not hold out.

        `flared` holds the main target's labels. Return the estimator's inputs for all samples, held out or not.
        """
        if samples.records_alone and not (kept_keywords(self.keywords, self.without) or self.reads_images):
            raise InputError(
                f"The method {self.name} has no keywords to learn from. Name at least one in `keywords=`."
            )
        self.features_ = self.make_features().fit(samples[~held])
        if tuple(self.features_.without) != self.without:
            raise InputError(
                f"The method {self.name} makes its own features, so `without=` would change nothing. In "
                "`make_features`, set the attribute `without` of the features to `self.without`, and have the "
                "features pass that attribute to `feature_table`."
            )
        self.estimator_ = self.make_estimator()
        inputs = self.features_.transform(samples)
        estimators.fit_estimator(self.estimator_, inputs, flared.astype(np.int64), held)
        return inputs

    def scores(self, samples: Samples) -> np.ndarray:
        """Return each sample's uncalibrated risk score for `main_target`, which is usually M within 24 hours."""
        return estimators.estimator_scores(self.estimator_, self.features_.transform(samples))

    def predict_proba(self, samples: Samples) -> np.ndarray:
        scores = self._target_scores(self.features_.transform(samples))
        return consistent(calibration.scaled(self.scalings_, scores), self.targets)

    def influences(self, samples: Samples, typical: dict[str, float]) -> dict[str, np.ndarray]:
        """Return the change in the log odds of a flare that each input causes, relative to its typical value.

        The change is computed for the main target, and is repeated in every column of each (samples, targets) array.
        """

        def log_odds(inputs: Any) -> np.ndarray:
            scores = estimators.estimator_scores(self.estimator_, inputs)
            return logit(self.scalings_[self.main_column].probability(scores))

        actual = log_odds(self.features_.transform(samples))
        influences = {}
        for driver, typical_inputs in self.features_.made_typical(samples, typical):
            change = actual - log_odds(typical_inputs)
            influences[driver] = change[:, None].repeat(len(self.targets), axis=1)
        return influences

    def flags(self, samples: Samples) -> dict[str, np.ndarray]:
        return self.features_.flags(samples)

    def dump(self) -> State:
        arrays, weights = estimators.dump_estimator(self.estimator_, self.make_estimator)
        arrays = arrays | self.features_.dump()
        arrays["calibration"] = calibration.scalings_as_array(self.scalings_)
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
        # If the stored parts do not fit together, this trial fails, and the caller reports a damaged file.
        self._target_scores(self.features_.blank())

    def _other_classes(self, samples: Samples, labels: np.ndarray, held: np.ndarray) -> dict[str, int]:
        """Return the flare classes that get their own estimator, each with the column of `labels` that it learns."""
        if self.one_estimator:
            return {}
        classes = {target.flare_class for target in self.targets}
        columns = {}
        for flare_class in sorted(classes - {self.main_target.flare_class}):
            of_class = [target for target in self.targets if target.flare_class == flare_class]
            column = self.targets.index(ranking_target(of_class))
            flaring_regions = samples.table["noaa_ars"][labels[:, column] == 1].nunique()
            if flaring_regions >= _FLARING_REGIONS_FOR_OWN_ESTIMATOR and labels[held, column].any():
                columns[flare_class] = column
        return columns

    def _target_scores(self, inputs: Any) -> np.ndarray:
        """Return each sample's uncalibrated risk score for each flare class and horizon, as (samples, targets).

        A class with no estimator of its own is scored by the estimator of `main_target`, usually M within 24 hours.
        """
        main = estimators.estimator_scores(self.estimator_, inputs)
        others = {
            name: estimators.estimator_scores(each, inputs) for name, each in self.other_estimators_.items()
        }
        return np.column_stack([others.get(target.flare_class, main) for target in self.targets])


@dataclass
class GivenEstimator(Classifier):
    """The flare method that wraps an estimator which the user gave directly to `train` or `compare`.

    The method trains a copy of the `estimator`, and is named after the estimator's class. Its models cannot be saved.
    To save a model, register a subclass of `Classifier` instead.
    """

    estimator: Any = None

    @property
    def name(self) -> str:
        return type(self.estimator).__name__

    def make_estimator(self) -> Any:
        from sklearn.base import clone

        return clone(self.estimator, safe=False)


def as_method(given: Any, **settings: Any) -> Method:
    """Return a new, unfitted method with these settings, from a name, a `Method` or a scikit-learn estimator."""
    if isinstance(given, str):
        return make_method(given, **settings)
    if isinstance(given, Method):
        return replace(given).set_params(**settings)
    if not estimators.is_estimator(given):
        name = getattr(given, "__name__", type(given).__name__)
        raise InputError(
            f"{name} is not a method for flare forecasts. Give a method's name, such as 'logistic', or an instance "
            "of a classifier that has fit, and either predict_proba or decision_function."
        )
    return GivenEstimator(estimator=given).set_params(**settings)
