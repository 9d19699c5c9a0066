"""What a flare method provides, and the methods by name."""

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
    """Probabilities, with one column for each target.

    Attributes
    ----------
    of_samples : one row for each sample.
    of_harps : for samples of regions, one row for each HARP of `samples.regions`.
    of_disk : one row for each of `samples.times`.
    """

    of_samples: np.ndarray
    of_harps: np.ndarray | None = None
    of_disk: np.ndarray | None = None


@dataclass
class Method(BaseMethod):
    """A forecaster of regions or HARPs. A subclass provides `fit` and `predict_proba`, and the rest is optional.

    Training adds the full disk, alert thresholds and consistency between the targets. To wrap a scikit-learn
    estimator, subclass `Classifier` instead.

    Attributes
    ----------
    keywords : the SHARP keywords, other columns of the records and feature functions to learn from.
    targets : the pairs of a class and a horizon to forecast.
    without : the groups of features, or single keywords, to leave out for an ablation.
    thresholds_ : (targets,) probabilities at which alerts begin, which `fit` sets.
    held_out_ : (samples, targets) probabilities of the training samples, each made without learning from that
        sample's region, and NaN where there is none. `fit` may set them.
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
    """The same for a region. Seven is coprime with 24, so training sees summaries of every age."""
    usual_by: ClassVar = "harp"
    """What the method is trained by when there are no summaries and the user does not say."""
    reads_history: ClassVar = False
    """Whether the method learns from earlier flares even when it is trained by HARP without summaries."""
    reads_images: ClassVar = False
    honours_without: ClassVar = False
    """A subclass sets this to True if its features leave out what `without` names."""
    threshold_days = 365
    """Alerts for the best true skill statistic begin at the flare rate of this many last days of training."""

    def __post_init__(self) -> None:
        super().__post_init__()
        keywords = parse_keywords(self.keywords)
        targets = tuple(parse_target(*given) for given in self.targets)
        without = parse_without(self.without, keywords)
        # scikit-learn's `clone` wants settings that are already right to stay the same objects.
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
        """Learn from (samples, targets) labels of 0 or 1."""
        raise NotImplementedError

    def predict_proba(self, samples: Samples) -> np.ndarray:
        """Return (samples, targets) probabilities."""
        raise NotImplementedError

    def predict(self, samples: Samples) -> np.ndarray:
        """Return (samples, targets) alerts."""
        return self.predict_proba(samples) >= self.thresholds_

    def influences(self, samples: Samples, typical: dict[str, float]) -> dict[str, np.ndarray]:
        """Return how far each driver moves the (samples, targets) log odds. Keywords have these `typical` values."""
        return {}

    def flags(self, samples: Samples) -> dict[str, np.ndarray]:
        """Return a mask of the samples for each caveat that is particular to this method."""
        return {}

    def image_networks(self) -> list[Any]:
        """Return the fitted convolutional networks, so that a report can show where they looked."""
        return []

    # A method that has its own model of the full disk, or of other classes and horizons, overrides the next four.

    @property
    def learned_targets(self) -> tuple[Target, ...]:
        """The targets for which training sets alert thresholds."""
        return self.targets

    def check_targets(self, targets: Sequence[Target]) -> None:
        """Refuse the targets that the fitted method cannot forecast."""
        for flare_class, hours in targets:
            if (flare_class, hours) not in self.targets:
                raise InputError(
                    f"This {self.name} model does not forecast {flare_class} within {hours} h. Train it for that "
                    "`flare_class=` and `horizon_h=`, or use the shipped model."
                )

    def chances(self, samples: Samples, targets: Sequence[Target]) -> Chances:
        """Return the probabilities of these `targets`."""
        if not len(samples):
            return Chances(np.empty((0, len(targets))))
        probability = np.asarray(self.predict_proba(samples), np.float64)
        if probability.shape != (len(samples), len(self.targets)):
            raise InputError(
                f"The method {self.name} gave probabilities of shape {probability.shape} for {len(samples):,} "
                f"samples and {len(self.targets)} targets. Return a row for each sample and a column for each target."
            )
        return Chances(probability[:, [self.targets.index(target) for target in targets]])

    def held_out_chances(self) -> Chances | None:
        """Return the held-out probabilities of the `learned_targets`, if `fit` made any."""
        return None if self.held_out_ is None else Chances(self.held_out_)

    def usual_targets(self, by: str) -> tuple[Target, ...]:
        """Return what to train for if the user names no class or horizon. By region, the outlook wants them all."""
        return ALL_TARGETS if by == "region" and self.targets is _TARGETS_NOT_STATED else self.targets

    def step_between_samples(self, by: str) -> pd.Timedelta:
        """Return the time between the training samples of one region, or of one HARP."""
        return self.region_sample_every if by == "region" else self.sample_every

    def check_images(self, images: object) -> None:
        """Refuse the user's `images=` if this method would not look at them."""
        if not self.reads_images:
            refuse_without_effect(
                f"the method {self.name} does not look at images, as fusion does", images=images
            )


register = Method.registry.register


def make_method(name: str, /, **settings: Any) -> Method:
    """Return the method called `name`, unfitted.

    >>> make_method("logistic", steps=1, without="history").without
    ('history',)
    """
    return Method.registry.make(name, **settings)


def default_method(flare_list: bool, horizon_h: int | None = None) -> str:
    """Name the best method. The default one needs a `flare_list`, and a horizon from 6 to 72 hours."""
    in_reach = horizon_h is None or horizon_h in _DEFAULT_METHOD_HORIZONS_H
    return DEFAULT_METHOD if flare_list and in_reach else "ensemble"
