"""The two convolutional networks and the keyword network, which both fusions are made of."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from heliaster.core.methods import State, setting
from heliaster.flares.data.sharp import STEP
from heliaster.flares.features.groups import kept_keywords
from heliaster.flares.features.samples import Samples
from heliaster.flares.method import Method
from heliaster.flares.methods.classifier import Classifier
from heliaster.flares.methods.estimators import prefixed, under
from heliaster.flares.methods.magnetograms.image_classifier import (
    INCEPTION_SIZE,
    RESNET_SIZE,
    ImageTraining,
    InceptionV4,
    ResNet34,
)
from heliaster.flares.methods.magnetograms.keyword_network import EPOCHS, KeywordNetwork
from heliaster.flares.methods.magnetograms.shift import harp_labels

if TYPE_CHECKING:
    from heliaster.flares.methods.magnetograms.cnn import ImageNetwork


@dataclass
class ThreeNetworks(ImageTraining, Method):
    """Settings without a prefix are those of the convolutional networks.

    Attributes
    ----------
    inception : False leaves out Inception V4, which takes nearly all of the time.
    """

    resnet_size: int = setting(*RESNET_SIZE)
    inception_size: int = setting(*INCEPTION_SIZE)
    inception: bool = True
    keyword_epochs: int = setting(*EPOCHS)

    region_sample_every: ClassVar = STEP
    reads_images: ClassVar = True
    honours_without: ClassVar = True

    def make_networks(self) -> list[Classifier]:
        """Return the networks unfitted, the keyword network last."""
        shared = {field.name: getattr(self, field.name) for field in fields(ImageTraining)}
        return [
            ResNet34(seed=self.seed, size=self.resnet_size, **shared),
            *([InceptionV4(seed=self.seed, size=self.inception_size, **shared)] if self.inception else []),
            KeywordNetwork(
                kept_keywords(self.keywords, self.without), seed=self.seed, epochs=self.keyword_epochs
            ),
        ]

    def fit_networks(self, samples: Samples, flared: np.ndarray, held: np.ndarray) -> None:
        """Train each network on the HARPs of the samples outside the mask `held`."""
        harps, labels = samples.records_only(), harp_labels(samples, flared[:, None])
        self.networks_ = [network.fit(harps, labels, held) for network in self.make_networks()]

    def network_scores(self, samples: Samples) -> np.ndarray:
        """Return (samples, networks) log odds, NaN for a convolutional network without an image."""
        return np.column_stack([network.scores(samples) for network in self.networks_])

    def flags(self, samples: Samples) -> dict[str, np.ndarray]:
        return self.networks_[0].flags(samples)

    def image_networks(self) -> list["ImageNetwork"]:
        """Return the fitted convolutional networks."""
        return [network.estimator_ for network in self.networks_[:-1]]

    def dump(self) -> State:
        arrays: dict[str, np.ndarray] = {}
        weights: dict[str, bytes] = {}
        for network in self.networks_:
            own_arrays, own_weights = network.dump()
            arrays |= prefixed(f"{network.name}.", own_arrays)
            weights |= prefixed(f"{network.name}.", own_weights)
        return arrays, weights

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        self.networks_ = self.make_networks()
        for network in self.networks_:
            network.restore(under(f"{network.name}.", arrays), under(f"{network.name}.", weights))
