"""Correct a baseline forecast with the scores of image networks.

An image may show several NOAA regions, and many regions have no image. In forecasts by NOAA region or with region
summaries, the networks therefore do not forecast alone. They shift a baseline that is made from the other inputs:

    log odds = baseline's log odds + weights . scores + intercept
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from heliaster.core.methods import State
from heliaster.flares.features.samples import Samples
from heliaster.flares.method import Method
from heliaster.flares.methods.calibration import expand_to_all_rows
from heliaster.flares.methods.estimators import parts_with_prefix, prefixed
from heliaster.flares.methods.logistic_fit import logit, logits_of, sigmoid
from heliaster.flares.methods.windowed.logistic import Logistic

_PREFIX = "baseline."


@dataclass
class ShiftedBaseline:
    """A logistic regression on the feature table, whose log odds are shifted by one score, such as a network's.

    Attributes
    ----------
    baseline : the logistic regression.
    weights : the slope and the intercept of the shift, from `fit_shift`.
    """

    baseline: Logistic
    weights: np.ndarray

    @classmethod
    def fit(
        cls, method: Method, samples: Samples, labels: np.ndarray, held: np.ndarray, scores: np.ndarray
    ) -> tuple[Self, np.ndarray]:
        """Fit the baseline outside the mask `held`, and the shift to the `scores` of the samples inside it.

        Return the fitted object and its (samples, targets) probabilities, which are NaN outside `held`.
        """
        baseline = _baseline_for(method).fit(samples, labels, held)
        assert baseline.held_out_ is not None
        unshifted = baseline.held_out_[held]
        main = baseline.main_column
        # Samples within one forecast horizon share their flares, so together they count as one observation.
        step = method.step_between_samples(samples.by)
        sample_weight = min(step / pd.Timedelta(hours=baseline.main_target.horizon_h), 1)
        weights = fit_shift(scores[:, None], logit(unshifted[:, main]), labels[held, main], sample_weight)
        return cls(baseline, weights), expand_to_all_rows(shifted(unshifted, scores[:, None], weights), held)

    def predict_proba(self, samples: Samples, scores: np.ndarray) -> np.ndarray:
        """Return (samples, targets) probabilities, given the networks' (samples,) scores."""
        return shifted(self.baseline.predict_proba(samples), scores[:, None], self.weights)

    def influences(
        self, samples: Samples, typical: dict[str, float], scores: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Return each driver's effect on the log odds. The shift is listed as the driver "the image"."""
        shift = np.nan_to_num(logits_of(scores[:, None], self.weights))
        of_image = shift[:, None].repeat(len(self.baseline.targets), axis=1)
        return self.baseline.influences(samples, typical) | {"the image": of_image}

    def dump(self) -> State:
        """Return the baseline's arrays and the shift's weights, for a model file."""
        arrays, _ = self.baseline.dump()
        return prefixed(_PREFIX, arrays | {"shift": self.weights}), {}

    @classmethod
    def restore(cls, method: Method, arrays: dict[str, np.ndarray]) -> Self | None:
        """Rebuild the object from the arrays of a model file, or return None if the file holds no baseline."""
        own = parts_with_prefix(_PREFIX, arrays)
        if not own:
            return None
        baseline = _baseline_for(method)
        baseline.restore(own, {})
        return cls(baseline, own["shift"].reshape(2))


def _baseline_for(method: Method) -> Logistic:
    return Logistic(method.keywords, method.targets, method.seed, steps=1, without=method.without)


def pooled_labels(samples: Samples, labels: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Label each sample as flaring if any region that shares its source and issue time flared.

    `labels` and the result have shape (samples, targets). `sources` identifies each sample's image or SHARP record.
    One image or record may cover several regions, and a network cannot tell which of those regions flared.
    """
    return pd.DataFrame(labels).groupby([sources, samples.issue_times]).transform("max").to_numpy()


def shifted(probability: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Add the weighted (samples, networks) `scores` to the log odds of (samples, targets) probabilities.

    Return the new probabilities. A sample with a score of NaN keeps its old probabilities.
    """
    shift = logits_of(scores, weights)[:, None]
    return np.where(np.isnan(shift), probability, sigmoid(logit(probability) + shift))


def fit_shift(
    scores: np.ndarray, log_odds: np.ndarray, flared: np.ndarray, sample_weight: float
) -> np.ndarray:
    """Fit the shift that best corrects a baseline, and return one weight for each network and then the intercept.

    This is logistic regression with an offset, which scikit-learn lacks. Each standardised weight has a standard
    normal prior, and only the intercept may be negative. Samples with a score of NaN are left out.

    Parameters
    ----------
    scores : the (samples, networks) scores.
    log_odds : the baseline's (samples,) log odds.
    flared : the (samples,) labels, 0 or 1.
    sample_weight : the number of independent observations that one sample counts as, at most 1.
    """
    from scipy.optimize import minimize

    scored = ~np.isnan(scores).any(axis=1)
    if not scored.any():
        return np.zeros(scores.shape[1] + 1)
    scores, log_odds, flared = scores[scored], log_odds[scored], flared[scored]
    centre = scores.mean(axis=0)
    spread = np.maximum(scores.std(axis=0), 1)
    inputs = np.column_stack([(scores - centre) / spread, np.ones(len(scores))])

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        corrected = log_odds + inputs @ weights
        cross_entropy = np.sum(np.logaddexp(0, corrected) - flared * corrected)
        loss = sample_weight * cross_entropy + weights @ weights / 2
        gradient = sample_weight * (sigmoid(corrected) - flared) @ inputs + weights
        return loss, gradient

    bounds = [(0, None)] * len(centre) + [(None, None)]
    *slopes, intercept = minimize(cost, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    return np.r_[slopes / spread, intercept - slopes / spread @ centre]
