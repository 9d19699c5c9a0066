"""The method `fusion`: the forecast of the method `ensemble`, corrected by networks that look at images."""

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
from heliaster.flares.methods.magnetograms.image_classifier import held_out_for_images, require_images
from heliaster.flares.methods.magnetograms.shift import fit_shift, shifted
from heliaster.flares.methods.magnetograms.three_networks import ThreeNetworks


@dataclass
class Fusion(ThreeNetworks):
    """The method `ensemble`, with a weighted sum of the networks' scores added to its log odds.

    A sample that has no image gets the ensemble's own forecast. The weights are fitted on regions that the networks
    did not learn from, and are shrunk towards zero, so a network without skill changes little. The same shift serves
    every flare class and horizon, which keeps their probabilities consistent.

    By default the only network is ResNet34, because Inception V4 takes several times as long and the ensemble already
    reads the keywords. Set `inception=True` and `keyword_epochs` above 0 to add the paper's other two networks.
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
        flared = labels[:, main]
        with_image = require_images(samples, self.resnet_size)
        for_ensemble = samples.first_in_period(HarpEnsemble.sample_every)
        # Where images are rare, the first sample of a period seldom has one.
        for_ensemble = for_ensemble | _first_with_image(samples, with_image)
        self.ensemble_ = self._make_ensemble().fit(samples[for_ensemble], labels[for_ensemble])
        self.thresholds_ = self.ensemble_.thresholds_
        held = held_out_for_images(samples, flared, with_image, self.seed)
        self.fit_networks(samples[with_image], flared[with_image], held[with_image])

        assert self.ensemble_.held_out_ is not None
        unshifted = self.ensemble_.held_out_[held[for_ensemble]]
        scores = self.network_scores(samples[held & for_ensemble])
        # Samples within one forecast horizon share their flares, so together they count as one observation.
        sample_weight = min(HarpEnsemble.sample_every / pd.Timedelta(hours=self.targets[main].horizon_h), 1)
        self.weights_ = fit_shift(
            scores, logit(unshifted[:, main]), flared[held & for_ensemble], sample_weight
        )
        if not samples.records_alone:
            self.held_out_ = expand_to_all_rows(
                shifted(unshifted, scores, self.weights_), held & for_ensemble
            )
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
        arrays, weights = super().dump()
        ensemble_arrays, ensemble_weights = self.ensemble_.dump()
        return arrays | ensemble_arrays | {"shift": self.weights_}, weights | ensemble_weights

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        super().restore(arrays, weights)
        self.weights_ = arrays["shift"].reshape(len(self.networks_) + 1)
        self.ensemble_ = self._make_ensemble()
        self.ensemble_.restore(arrays, weights)

    def _make_ensemble(self) -> HarpEnsemble:
        return HarpEnsemble(self.keywords, self.targets, self.seed, without=self.without)


def _first_with_image(samples: Samples, with_image: np.ndarray) -> np.ndarray:
    """Return a mask of each region's first sample with an image in each of the ensemble's sampling periods."""
    first = np.zeros(len(samples), bool)
    first[with_image] = samples[with_image].first_in_period(HarpEnsemble.sample_every)
    return first
