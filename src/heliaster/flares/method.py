"""What a flare method provides, and the methods by name."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from heliaster.core.methods import BaseMethod, Registry, setting
from heliaster.errors import InputError, refuse_without_effect
from heliaster.flares.data.keywords import CORE_KEYWORDS, KEYWORDS
from heliaster.flares.data.sharp import STEP
from heliaster.flares.features.labels import M48, Target, parse_target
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


@dataclass
class Method(BaseMethod):
    """A forecaster of regions. To wrap an estimator, subclass `Classifier` instead.

    Attributes
    ----------
    thresholds_ : (targets,) probabilities at which alerts begin, which `fit` sets.
    held_out_ : (samples, targets) probabilities of the training samples, each made without learning from its
        region, or NaN where there is none. A method that gives all of them also forecasts the full disk.
    """

    keywords: tuple[str, ...] = CORE_KEYWORDS
    targets: tuple[Target, ...] = (M48,)
    seed: int = setting(0, 0, 2**31 - 1)

    registry: ClassVar[Registry["Method"]] = Registry(
        "flares", {name: f"heliaster.flares.methods.{path}" for name, path in _BUILT_IN.items()}
    )
    sample_every: ClassVar = STEP
    """The time between the training samples of one region."""
    reads_images: ClassVar = False

    def __post_init__(self) -> None:
        super().__post_init__()
        keywords, targets = (
            parse_keywords(self.keywords),
            tuple(parse_target(*given) for given in self.targets),
        )
        # scikit-learn's `clone` wants settings that are already right to stay the same objects.
        if repr((keywords, targets)) != repr((self.keywords, self.targets)):
            self.keywords, self.targets = keywords, targets
        self.thresholds_: np.ndarray
        self.held_out_: np.ndarray | None = None

    def fit(self, samples: Samples, labels: np.ndarray) -> Self:
        """Learn from (samples, targets) labels of 0, 1 or NaN. Each sample has at least one known label."""
        raise NotImplementedError

    def predict_proba(self, samples: Samples) -> np.ndarray:
        """Return (samples, targets) calibrated probabilities."""
        raise NotImplementedError

    def predict(self, samples: Samples) -> np.ndarray:
        """Return (samples, targets) alerts."""
        return self.predict_proba(samples) >= self.thresholds_

    def influences(self, samples: Samples, typical: dict[str, float]) -> dict[str, np.ndarray]:
        """Return by how much each input moves the (samples, targets) log odds, against its `typical` value."""
        return {}

    def flags(self, samples: Samples) -> dict[str, np.ndarray]:
        """Return a mask of the samples for each caveat that is particular to this method."""
        return {}

    def check_images(self, images: object) -> None:
        """Refuse the user's `images=` if this method would not look at them."""
        if not self.reads_images:
            refuse_without_effect(
                f"the method {self.name} does not look at images, as fusion does", images=images
            )

    def require_one_target(self) -> None:
        """Refuse several targets, for a method that learns only one."""
        if len(self.targets) != 1:
            raise InputError(f"The method {self.name} forecasts one class at one horizon. Give one target.")


register = Method.registry.register


def make_method(name: str, /, **settings: Any) -> Method:
    """Return the method called `name`, unfitted.

    >>> make_method("logistic", steps=1).get_params()["penalty"]
    100.0
    """
    return Method.registry.make(name, **settings)


def default_method(flare_list: bool) -> str:
    """Name the best method for inputs with or without a flare list, from which the default learns sizes and times."""
    return DEFAULT_METHOD if flare_list else "ensemble"


def parse_keywords(keywords: str | Sequence[str]) -> tuple[str, ...]:
    """Return the columns that a user asked for, each once, and SHARP keywords in JSOC's spelling."""
    if isinstance(keywords, str):
        # Between commas, a user's own column may have spaces in its name.
        keywords = keywords.split("," if "," in keywords else None)
    names = filter(None, map(str.strip, keywords))
    return tuple(dict.fromkeys(name.upper() if name.upper() in KEYWORDS else name for name in names))
