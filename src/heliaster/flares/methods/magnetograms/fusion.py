"""The ensemble, corrected by what the image networks see."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from heliaster.core.methods import State, setting
from heliaster.flares.features.labels import ALL_TARGETS, Target, main_column
from heliaster.flares.features.samples import Samples
from heliaster.flares.methods.calibration import expand_to_all_rows
from heliaster.flares.methods.ensemble.forecaster import HarpEnsemble
from heliaster.flares.methods.logistic_fit import logit, logits_of
from heliaster.flares.methods.magnetograms.image_classifier import held_out_for_images, pictured
from heliaster.flares.methods.magnetograms.shift import fit_shift, shifted
from heliaster.flares.methods.magnetograms.three_networks import ThreeNetworks


@dataclass
class Fusion(ThreeNetworks):
    """The ensemble's log odds, shifted by a weighted sum of the networks'. Without an image, the ensemble's.

    The weights are fitted on regions that neither the networks nor the ensemble's folds learned from, and are
    drawn towards zero: networks that show no skill there change little. One shift serves every class and
    horizon, which keeps them consistent.

    By default the only network is ResNet34. Inception V4 takes several times as long, and the ensemble already
    reads the keywords. `inception=True` and `keyword_epochs` above 0 add the paper's other two networks.
    """

    targets: tuple[Target, ...] = ALL_TARGETS
    inception: bool = False
    keyword_epochs: int = setting(0, 0, 10_000)

    reads_history: ClassVar = True

    @property
    def network_target(self) -> Target:
        return self.targets[main_column(self.targets)]

    def fit(self, samples: Samples, labels: np.ndarray) -> Self:
        main = main_column(self.targets)
        flared, seen = labels[:, main], pictured(samples, self.resnet_size)
        coarse = samples.first_in_period(HarpEnsemble.sample_every)
        # Where images are rare, the first sample of a period seldom has one.
        coarse = coarse | _first_with_image(samples, seen)
        self.ensemble_ = self._make_ensemble().fit(samples[coarse], labels[coarse])
        self.thresholds_ = self.ensemble_.thresholds_
        held = held_out_for_images(samples, flared, seen, self.seed)
        self.fit_networks(samples[seen], flared[seen], held[seen])

        assert self.ensemble_.held_out_ is not None
        unshifted = self.ensemble_.held_out_[held[coarse]]
        scores = self.network_scores(samples[held & coarse])
        # Samples within one horizon of each other are close to one piece of evidence.
        worth = min(HarpEnsemble.sample_every / pd.Timedelta(hours=self.targets[main].horizon_h), 1)
        self.weights_ = fit_shift(scores, logit(unshifted[:, main]), flared[held & coarse], worth)
        if not samples.records_alone:
            self.held_out_ = expand_to_all_rows(shifted(unshifted, scores, self.weights_), held & coarse)
        return self

    def predict_proba(self, samples: Samples) -> np.ndarray:
        return shifted(self.ensemble_.predict_proba(samples), self.network_scores(samples), self.weights_)

    def influences(self, samples: Samples, typical: dict[str, float]) -> dict[str, np.ndarray]:
        shift = np.nan_to_num(logits_of(self.network_scores(samples), self.weights_))[:, None]
        return self.ensemble_.influences(samples, typical) | {
            "the networks": shift.repeat(len(self.targets), axis=1)
        }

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
        return HarpEnsemble(self.keywords, self.targets, self.seed, without=self.without)


def _first_with_image(samples: Samples, seen: np.ndarray) -> np.ndarray:
    """Mark the first sample that has an image, for each region in each of the ensemble's periods."""
    first = np.zeros(len(samples), bool)
    first[seen] = samples[seen].first_in_period(HarpEnsemble.sample_every)
    return first
