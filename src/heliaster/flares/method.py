"""What a flare method provides. A new one is a module in `methods/` that names its class `METHOD`."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from heliaster.errors import InputError
from heliaster.flares.data.keywords import CORE_KEYWORDS, KEYWORDS
from heliaster.flares.data.sharp import STEP
from heliaster.flares.methods.logistic_fit import logit
from heliaster.flares.samples import Samples
from heliaster.flares.samples.labels import M48, Target
from heliaster.registry import method_class, method_name

log = logging.getLogger(__name__)

FAMILIES = {
    "default": ("ensemble",),
    "windowed": ("c45", "logistic", "lstm", "random-forest", "svm", "xgboost"),
    "magnetograms": ("fusion", "inception-v4", "keyword-network", "multimodal", "resnet34"),
}
METHODS = {name: family for family, names in FAMILIES.items() for name in names}
DEFAULT_METHOD = "ensemble"


def setting(default: float, low: float, high: float) -> Any:
    """Declare a numeric setting and its range. It must be whole if its default is."""
    return field(default=default, metadata={"range": (low, high)})


@dataclass
class Method:
    """A forecaster of regions, in scikit-learn's manner: fields are settings, and learned state ends in `_`.

    Settings must be JSON types, because the model file records them. `fit` sets `thresholds_`, one for each
    target, from data that it held out.
    """

    keywords: tuple[str, ...] = CORE_KEYWORDS
    targets: tuple[Target, ...] = (M48,)
    seed: int = setting(0, 0, 2**31 - 1)

    sample_every: ClassVar = STEP
    """The time between the training samples of one region."""
    reads_images: ClassVar = False

    def __post_init__(self) -> None:
        if unknown := [keyword for keyword in self.keywords if keyword not in KEYWORDS]:
            raise InputError(f"{', '.join(unknown)}: not a SHARP keyword. Choose from {', '.join(KEYWORDS)}.")
        _check_settings(self)
        self.thresholds_: np.ndarray
        self.held_out_: np.ndarray | None = None
        """Out-of-fold probabilities of all training samples. With them, a model also forecasts the full disk."""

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
        actual = logit(self.predict_proba(samples))
        return {
            keyword: actual
            - logit(self.predict_proba(replace(samples, records=samples.records.assign(**{keyword: value}))))
            for keyword, value in typical.items()
        }

    def flags(self, samples: Samples) -> dict[str, np.ndarray]:
        """Return a mask of the samples for each caveat that is particular to this method."""
        return {}

    def check_images(self, records: pd.DataFrame) -> None:
        """Warn of magnetograms that were given in vain."""
        if "image" in records and not self.reads_images:
            log.warning(
                "The method %s does not look at images. Train --method fusion to use them.", self.name
            )

    def dump(self) -> tuple[dict[str, np.ndarray], dict[str, bytes]]:
        """Return what was learned, apart from the thresholds, as arrays and native weights."""
        raise NotImplementedError

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        """Take back what `dump` gave."""
        raise NotImplementedError

    @property
    def name(self) -> str:
        return method_name(self)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {declared.name: getattr(self, declared.name) for declared in fields(self)}

    def set_params(self, **settings: Any) -> Self:
        vars(self).update(replace(self, **settings).get_params())
        return self


def _check_settings(method: Method) -> None:
    """Refuse a value outside the range that its `setting` declares."""
    for declared in fields(method):
        if "range" in declared.metadata:
            value, (low, high) = getattr(method, declared.name), declared.metadata["range"]
            whole = isinstance(declared.default, int)
            if not (isinstance(value, int if whole else int | float) and low <= value <= high):
                kind = "whole number" if whole else "number"
                raise InputError(f"{declared.name} cannot be {value}. Give a {kind} from {low} to {high}.")


def make_method(name: str, /, **settings: Any) -> Method:
    """Return the method called `name`, unfitted."""
    if name.lower() not in METHODS:
        raise InputError(f"There is no method {name!r}. Choose from: {', '.join(sorted(METHODS))}.")
    method = method_class(f"heliaster.flares.methods.{METHODS[name.lower()]}", name)
    known = [declared.name for declared in fields(method)]
    if unknown := [given for given in settings if given not in known]:
        raise InputError(f"The method {name} has no setting {unknown[0]}. It has: {', '.join(known)}.")
    if "keywords" in settings:
        settings["keywords"] = tuple(keyword.strip().upper() for keyword in settings["keywords"])
    if "targets" in settings:
        settings["targets"] = tuple(Target(*target) for target in settings["targets"])
    return method(**settings)


def parse_keywords(keywords: Sequence[str]) -> tuple[str, ...]:
    """Return the keywords that a user asked for, each once, refusing those that no method could take."""
    return Method(tuple(dict.fromkeys(keyword.upper() for keyword in keywords))).keywords
