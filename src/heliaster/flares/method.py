"""The base class of all flare-forecasting methods, and the registry in which a method is looked up by name."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from heliaster.core.methods import BaseMethod, Registry, setting
from heliaster.errors import InputError, refuse_without_effect
from heliaster.flares.data.keywords import CORE_KEYWORDS
from heliaster.flares.data.sharp import STEP
from heliaster.flares.features.columns import parse_keywords
from heliaster.flares.features.groups import parse_without
from heliaster.flares.features.labels import ALL_TARGETS, M48, Target, parse_target
from heliaster.flares.features.samples import Samples

DEFAULT_METHOD = "rate"

_BUILT_IN = {
    "rate": "rate.method:Rate",
    "ensemble": "ensemble.forecaster:HarpEnsemble",
    "c45": "windowed.tree_methods:C45",
    "logistic": "windowed.logistic:Logistic",
    "lstm": "windowed.lstm:LSTM",
    "random-forest": "windowed.tree_methods:RandomForest",
    "svm": "windowed.svm:SVM",
    "xgboost": "windowed.xgboost:XGBoost",
    "fusion": "magnetograms.fusion:Fusion",
    "inception-v4": "magnetograms.image_classifier:InceptionV4",
    "keyword-network": "magnetograms.keyword_network:KeywordNetwork",
    "multimodal": "magnetograms.multimodal:Multimodal",
    "resnet34": "magnetograms.image_classifier:ResNet34",
}
_DEFAULT_METHOD_HORIZONS_H = range(6, 73)
_TARGETS_NOT_STATED = (M48,)


class Chances(NamedTuple):
    """The flare probabilities of samples, of their HARPs and of the full disk.

    Each array has one column for each target, which is a flare class with a horizon.

    Attributes
    ----------
    of_samples
        The probabilities of the samples, with one row for each sample.
    of_harps
        The probabilities of the whole HARPs that hold the samples' NOAA regions, with one row for each HARP and
        issue time. It is None if the samples are themselves HARPs, or if the method gives no such probabilities.
    of_disk
        The probabilities of a flare anywhere on the Sun, with one row for each issue time in `samples.times`. It is
        None if the method does not forecast the full disk itself.
    """

    of_samples: np.ndarray
    of_harps: np.ndarray | None = None
    of_disk: np.ndarray | None = None


@dataclass
class Method(BaseMethod):
    """The base class of all methods that forecast flares for NOAA regions or HARPs.

    A subclass must provide `fit` and `predict_proba`, and everything else is optional. `train` then adds the
    full-disk forecast and the alert thresholds, and ensures that a stronger or sooner flare is never given a higher
    probability. To use a scikit-learn estimator, subclass `Classifier` instead.

    Parameters
    ----------
    keywords
        The columns of the SHARP records to learn from. These may be SHARP keywords, your own numeric columns, or
        the names of functions given to `register_feature`.
    targets
        What to forecast, as pairs of a flare class and a horizon in hours, such as ("M", 48).
    seed
        The seed of the random numbers in training.
    without
        The groups of features, such as "history", or the single keywords to leave out. Leaving an input out shows
        how much skill it adds. A subclass that obeys this setting must set `honours_without = True`.

    Attributes
    ----------
    thresholds_
        The probability at which an alert begins, for each target. If `fit` sets no thresholds, `train` sets them.
    held_out_
        The (samples, targets) probabilities of the training samples, each from a fit that did not see the sample's
        region, with NaN where there is no such fit. `fit` may set this attribute, and the method must then
        calibrate its own probabilities.
    """

    keywords: tuple[str, ...] = CORE_KEYWORDS
    targets: tuple[Target, ...] = _TARGETS_NOT_STATED
    seed: int = setting(0, 0, 2**31 - 1)
    without: tuple[str, ...] = field(default=(), kw_only=True)

    registry: ClassVar[Registry["Method"]] = Registry(
        "flares", {name: f"heliaster.flares.methods.{path}" for name, path in _BUILT_IN.items()}
    )
    sample_every: ClassVar = STEP
    """The time between the training samples of one HARP."""
    region_sample_every: ClassVar = pd.Timedelta(hours=7)
    """The time between the training samples of one NOAA region. Seven is coprime with 24, so the samples fall at
    every hour after the daily region summary."""
    usual_by: ClassVar = "harp"
    """Whether a sample is a "harp" or a "region", when the user gives neither `by=` nor region summaries."""
    reads_history: ClassVar = False
    """Whether the method learns from earlier flares even when it is trained by HARP without summaries."""
    reads_images: ClassVar = False
    """Whether the method learns from magnetograms or other images."""
    honours_without: ClassVar = False
    """Whether the method really leaves out the features named in `without`. If not, that setting is refused."""
    threshold_days = 365
    """The number of days, at the end of training, whose flare rate sets the alert threshold of the rule "tss"."""

    def __post_init__(self) -> None:
        super().__post_init__()
        keywords = parse_keywords(self.keywords)
        targets = tuple(parse_target(*given) for given in self.targets)
        without = parse_without(self.without, keywords)
        # scikit-learn's `clone` checks that the constructor keeps its arguments, so only a changed one is replaced.
        for name, value in (("keywords", keywords), ("targets", targets), ("without", without)):
            if repr(value) != repr(getattr(self, name)):
                setattr(self, name, value)
        if without and not self.honours_without:
            raise InputError(
                f"The method {self.name} makes its own features, so `without=` would change nothing. Pass "
                "`self.without` to `feature_table` in the method, and set `honours_without = True` in its class."
            )
        self.thresholds_: np.ndarray
        self.held_out_: np.ndarray | None = None

    def fit(self, samples: Samples, labels: np.ndarray) -> Self:
        """Train the method. Every subclass must provide this.

        Parameters
        ----------
        samples
            The training samples, each of which is one NOAA region or HARP at one issue time. `samples.table` has a
            row for each sample, and `feature_table(samples, self.keywords, self.without)` gives their features.
        labels
            An array of shape (samples, targets), with 1 where a flare of the target's class followed within the
            target's horizon, and 0 where none did.

        Returns
        -------
        Method
            The method itself, now fitted.
        """
        raise NotImplementedError

    def predict_proba(self, samples: Samples) -> np.ndarray:
        """Return the probability of a flare for each sample and target. Every subclass must provide this.

        Parameters
        ----------
        samples
            The NOAA regions or HARPs to forecast, each at one issue time.

        Returns
        -------
        numpy.ndarray
            Probabilities from 0 to 1, of shape (samples, targets), with the columns in the order of `self.targets`.
        """
        raise NotImplementedError

    def predict(self, samples: Samples) -> np.ndarray:
        """Return the (samples, targets) alerts, which are True where the probability reaches `thresholds_`."""
        return self.predict_proba(samples) >= self.thresholds_

    def influences(self, samples: Samples, typical: dict[str, float]) -> dict[str, np.ndarray]:
        """Return how much each input raises or lowers each forecast, for the forecast table's column `drivers`.

        The result maps the name of each input, or driver, to a (samples, targets) array. The array holds the log odds
        of a flare, minus the log odds with that input at its typical value. `typical` gives the typical value of each
        keyword. By default, a method does not explain its forecasts and the result is empty.
        """
        return {}

    def flags(self, samples: Samples) -> dict[str, np.ndarray]:
        """Return the flags that only this method raises, each with a boolean mask of the samples that get the flag."""
        return {}

    def image_networks(self) -> list[Any]:
        """Return the fitted convolutional networks, so that a report can show where they looked."""
        return []

    # A method that forecasts the full disk itself, or any class and horizon, overrides the next four members.

    @property
    def learned_targets(self) -> tuple[Target, ...]:
        """The classes and horizons that the method has learned. Training sets an alert threshold for each."""
        return self.targets

    def check_targets(self, targets: Sequence[Target]) -> None:
        """Raise an `InputError` if the fitted method cannot forecast one of these classes and horizons."""
        for flare_class, hours in targets:
            if (flare_class, hours) not in self.targets:
                raise InputError(
                    f"This {self.name} model does not forecast {flare_class} within {hours} h, because it was trained "
                    "for other flare classes or horizons. Train a model with that `flare_class=` and `horizon_h=`, "
                    "or use the shipped model."
                )

    def chances(self, samples: Samples, targets: Sequence[Target]) -> Chances:
        """Return the probabilities from `predict_proba`, with a column for each of the requested `targets`."""
        if not len(samples):
            return Chances(np.empty((0, len(targets))))
        probability = np.asarray(self.predict_proba(samples), np.float64)
        if probability.shape != (len(samples), len(self.targets)):
            raise InputError(
                f"The method {self.name} gave probabilities of shape {probability.shape} for {len(samples):,} "
                f"samples and {len(self.targets)} targets. Return a row for each sample and a column for each target."
            )
        columns = [self.targets.index(target) for target in targets]
        return Chances(probability[:, columns])

    def held_out_chances(self) -> Chances | None:
        """Return the probabilities that `fit` made for training samples that it had held out, or None if it made none.

        There is a column for each of the `learned_targets`.
        """
        return None if self.held_out_ is None else Chances(self.held_out_)

    def usual_targets(self, by: str) -> tuple[Target, ...]:
        """Return the targets to train for when the user names no flare class or horizon.

        A model of NOAA regions can make the daily outlook, so it learns C, M and X flares within 24, 48 and 72 hours.
        """
        return ALL_TARGETS if by == "region" and self.targets is _TARGETS_NOT_STATED else self.targets

    def step_between_samples(self, by: str) -> pd.Timedelta:
        """Return the time between the training samples of one NOAA region, or of one HARP if `by` is "harp"."""
        return self.region_sample_every if by == "region" else self.sample_every

    def check_images(self, images: object) -> None:
        """Raise an `InputError` if the user gave `images=` to a method that does not use images."""
        if not self.reads_images:
            refuse_without_effect(
                f"the method {self.name} does not look at images, unlike a method such as fusion",
                images=images,
            )


register = Method.registry.register


def make_method(name: str, /, **settings: Any) -> Method:
    """Return a new, unfitted flare method, to give to `train` or `compare`.

    Parameters
    ----------
    name
        The name of a built-in method, such as "rate", "logistic" or "lstm", or of a method that you have registered.
    **settings
        The method's settings, such as `keywords`, `seed` or `without`. An unknown setting raises an `InputError`.

    Returns
    -------
    Method
        The method with those settings.

    Examples
    --------

    >>> make_method("logistic", steps=1, without="history").without
    ('history',)
    """
    return Method.registry.make(name, **settings)


def default_method(flare_list: bool, horizon_h: int | None = None) -> str:
    """Return the name of the method to use when the user names none.

    This is "rate" if there is a `flare_list` and the horizon is from 6 to 72 hours, and otherwise "ensemble".
    """
    has_supported_horizon = horizon_h is None or horizon_h in _DEFAULT_METHOD_HORIZONS_H
    return DEFAULT_METHOD if flare_list and has_supported_horizon else "ensemble"
