"""How the scores of the image networks correct a forecast that is made from everything else.

An image may show a whole HARP, and many regions have none. So by region, or with summaries, the networks do not
forecast alone: they shift the log odds of a baseline that sees the feature table.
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
    """Logistic regression on the feature table, and the `weights` of `fit_shift` for one score."""

    baseline: Logistic
    weights: np.ndarray

    @classmethod
    def fit(
        cls, method: Method, samples: Samples, labels: np.ndarray, held: np.ndarray, scores: np.ndarray
    ) -> tuple[Self, np.ndarray]:
        """Fit the baseline, and then the shift by the `scores` of the samples in the mask `held`.

        Also return the (samples, targets) held-out probabilities.
        """
        baseline = _baseline_for(method).fit(samples, labels, held)
        assert baseline.held_out_ is not None
        unshifted, main = baseline.held_out_[held], baseline.main_column
        step = method.step_between_samples(samples.by)
        worth = min(step / pd.Timedelta(hours=baseline.main_target.horizon_h), 1)
        weights = fit_shift(scores[:, None], logit(unshifted[:, main]), labels[held, main], worth)
        return cls(baseline, weights), expand_to_all_rows(shifted(unshifted, scores[:, None], weights), held)

    def predict_proba(self, samples: Samples, scores: np.ndarray) -> np.ndarray:
        """Return (samples, targets) probabilities, given the networks' (samples,) scores."""
        return shifted(self.baseline.predict_proba(samples), scores[:, None], self.weights)

    def influences(
        self, samples: Samples, typical: dict[str, float], scores: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Return the baseline's influences, and the shift as that of the image."""
        shift = np.nan_to_num(logits_of(scores[:, None], self.weights))
        of_image = shift[:, None].repeat(len(self.baseline.targets), axis=1)
        return self.baseline.influences(samples, typical) | {"the image": of_image}

    def dump(self) -> State:
        """Return the arrays to store."""
        arrays, _ = self.baseline.dump()
        return prefixed(_PREFIX, arrays | {"shift": self.weights}), {}

    @classmethod
    def restore(cls, method: Method, arrays: dict[str, np.ndarray]) -> Self | None:
        """Take back what `dump` gave, or return None if the arrays hold no baseline."""
        own = parts_with_prefix(_PREFIX, arrays)
        if not own:
            return None
        baseline = _baseline_for(method)
        baseline.restore(own, {})
        return cls(baseline, own["shift"].reshape(2))


def _baseline_for(method: Method) -> Logistic:
    return Logistic(method.keywords, method.targets, method.seed, steps=1, without=method.without)


def pooled_labels(samples: Samples, labels: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Give each sample the (samples, targets) labels of all the regions that share its source at its issue time.

    A source is an image or a SHARP record. Either may show several regions, and cannot tell them apart.
    """
    return pd.DataFrame(labels).groupby([sources, samples.issue_times]).transform("max").to_numpy()


def shifted(probability: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Shift the log odds of (samples, targets) probabilities by the weighted (samples, d) `scores`, unless NaN."""
    shift = logits_of(scores, weights)[:, None]
    return np.where(np.isnan(shift), probability, sigmoid(logit(probability) + shift))


def fit_shift(scores: np.ndarray, log_odds: np.ndarray, flared: np.ndarray, worth: float) -> np.ndarray:
    """Return d weights and an intercept, whose sum over (n, d) `scores` best corrects (n,) `log_odds`.

    This is logistic regression with an offset, which scikit-learn lacks. Each standardised weight has a
    standard normal prior and cannot be negative. Each row counts as `worth` observations.
    Rows with NaN are skipped.
    """
    from scipy.optimize import minimize

    seen = ~np.isnan(scores).any(axis=1)
    if not seen.any():
        return np.zeros(scores.shape[1] + 1)
    scores, log_odds, flared = scores[seen], log_odds[seen], flared[seen]
    centre, spread = scores.mean(axis=0), np.maximum(scores.std(axis=0), 1)
    inputs = np.column_stack([(scores - centre) / spread, np.ones(len(scores))])

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        shifted = log_odds + inputs @ weights
        loss = worth * np.sum(np.logaddexp(0, shifted) - flared * shifted) + weights @ weights / 2
        return loss, worth * (sigmoid(shifted) - flared) @ inputs + weights

    bounds = [(0, None)] * len(centre) + [(None, None)]
    *slopes, intercept = minimize(cost, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    return np.r_[slopes / spread, intercept - slopes / spread @ centre]
