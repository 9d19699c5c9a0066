"""The ensemble, corrected by what the multimodal paper's three networks see."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from heliaster.core.methods import State
from heliaster.flares.features.labels import ALL_TARGETS, Target, main_column
from heliaster.flares.features.samples import Samples, first_in_period
from heliaster.flares.methods.calibration import regions_to_hold_out
from heliaster.flares.methods.ensemble.forecaster import HarpEnsemble
from heliaster.flares.methods.logistic_fit import logit, logits_of, sigmoid
from heliaster.flares.methods.magnetograms.image_classifier import pictured
from heliaster.flares.methods.magnetograms.three_networks import ThreeNetworks


@dataclass
class Fusion(ThreeNetworks):
    """The ensemble's log odds, shifted by a weighted sum of the networks'. Without an image, the ensemble's.

    The weights are fitted on regions that neither the networks nor the ensemble's folds learned from, and are
    drawn towards zero: networks that show no skill there change little. One shift serves every class and
    horizon, which keeps them consistent.
    """

    targets: tuple[Target, ...] = ALL_TARGETS

    def fit(self, samples: Samples, labels: np.ndarray) -> Self:
        main = main_column(self.targets)
        flared, seen = labels[:, main], pictured(samples, self.resnet_size)
        coarse = first_in_period(samples.table, "issue_time", HarpEnsemble.sample_every)
        self.ensemble_ = self._make_ensemble().fit(samples[coarse], labels[coarse])
        self.thresholds_ = self.ensemble_.thresholds_
        held = np.zeros(len(samples), bool)
        held[seen] = regions_to_hold_out(samples[seen], flared[seen], self.seed)
        self.fit_networks(samples[seen], flared[seen], held[seen])
        assert self.ensemble_.held_out_ is not None
        self.weights_ = fit_shift(
            self.network_scores(samples[held & coarse]),
            logit(self.ensemble_.held_out_[held[coarse], main]),
            flared[held & coarse],
            # Samples within one horizon of each other are close to one piece of evidence.
            worth=min(HarpEnsemble.sample_every / pd.Timedelta(hours=self.targets[main].horizon_h), 1),
        )
        return self

    def predict_proba(self, samples: Samples) -> np.ndarray:
        unshifted, shift = self.ensemble_.predict_proba(samples), self._shift(samples)
        return np.where(np.isnan(shift), unshifted, sigmoid(logit(unshifted) + shift))

    def influences(self, samples: Samples, typical: dict[str, float]) -> dict[str, np.ndarray]:
        shift = np.nan_to_num(self._shift(samples)).repeat(len(self.targets), axis=1)
        return self.ensemble_.influences(samples, typical) | {"the networks": shift}

    def flags(self, samples: Samples) -> dict[str, np.ndarray]:
        return self.ensemble_.flags(samples) | super().flags(samples)

    def dump(self) -> State:
        (arrays, weights), (ensemble_arrays, ensemble_weights) = super().dump(), self.ensemble_.dump()
        return arrays | ensemble_arrays | {"shift": self.weights_}, weights | ensemble_weights

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        super().restore(arrays, weights)
        self.weights_, self.ensemble_ = (
            arrays["shift"].reshape(len(self.networks_) + 1),
            self._make_ensemble(),
        )
        self.ensemble_.restore(arrays, weights)

    def _make_ensemble(self) -> HarpEnsemble:
        return HarpEnsemble(self.keywords, self.targets, self.seed)

    def _shift(self, samples: Samples) -> np.ndarray:
        return logits_of(self.network_scores(samples), self.weights_)[:, None]


def fit_shift(scores: np.ndarray, log_odds: np.ndarray, flared: np.ndarray, worth: float) -> np.ndarray:
    """Return d weights and an intercept, whose sum over (n, d) `scores` best corrects (n,) `log_odds`.

    This is logistic regression with an offset, which scikit-learn lacks. Each standardised weight has a
    standard normal prior and cannot be negative. Each row counts as `worth` observations.
    """
    from scipy.optimize import minimize

    centre, spread = scores.mean(axis=0), np.maximum(scores.std(axis=0), 1)
    inputs = np.column_stack([(scores - centre) / spread, np.ones(len(scores))])

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        shifted = log_odds + inputs @ weights
        loss = worth * np.sum(np.logaddexp(0, shifted) - flared * shifted) + weights @ weights / 2
        return loss, worth * (sigmoid(shifted) - flared) @ inputs + weights

    bounds = [(0, None)] * len(centre) + [(None, None)]
    *slopes, intercept = minimize(cost, np.zeros(len(bounds)), jac=True, bounds=bounds).x
    return np.r_[slopes / spread, intercept - slopes / spread @ centre]
