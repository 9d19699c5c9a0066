"""ResNet34, Inception V4 and the keyword network together: the base of the methods `multimodal` and `fusion`."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from heliaster.core.methods import State, setting
from heliaster.errors import InputError
from heliaster.flares.data.sharp import STEP
from heliaster.flares.features.groups import kept_keywords
from heliaster.flares.features.labels import Target, ranking_target
from heliaster.flares.features.samples import Samples
from heliaster.flares.method import Method
from heliaster.flares.methods.classifier import Classifier
from heliaster.flares.methods.estimators import parts_with_prefix, prefixed
from heliaster.flares.methods.magnetograms.image_classifier import (
    INCEPTION_SIZE,
    RESNET_SIZE,
    ImageClassifier,
    ImageTraining,
    InceptionV4,
    ResNet34,
)
from heliaster.flares.methods.magnetograms.keyword_network import EPOCHS, KeywordNetwork
from heliaster.flares.methods.magnetograms.shift import pooled_labels

if TYPE_CHECKING:
    from heliaster.flares.methods.magnetograms.cnn import ImageNetwork


@dataclass
class ThreeNetworks(ImageTraining, Method):
    """A method that trains up to three networks. The settings of `ImageTraining` apply to both image networks.

    Attributes
    ----------
    resnet_size, inception_size : the side of each network's input image, in pixels.
    inception : whether to train Inception V4, which takes most of the time.
    keyword_epochs : the number of epochs for the keyword network. At 0, that network is left out.
    """

    resnet_size: int = setting(*RESNET_SIZE)
    inception_size: int = setting(*INCEPTION_SIZE)
    inception: bool = True
    keyword_epochs: int = setting(*EPOCHS)

    region_sample_every: ClassVar = STEP
    reads_images: ClassVar = True
    honours_without: ClassVar = True

    @property
    def network_target(self) -> Target:
        """The flare class and horizon that the networks learn."""
        return ranking_target(self.targets)

    def make_networks(self) -> list[Classifier]:
        """Return the untrained networks, in the order ResNet34, Inception V4, keyword network."""
        shared = {field.name: getattr(self, field.name) for field in fields(ImageTraining)}
        shared |= {"targets": (self.network_target,), "seed": self.seed}
        networks: list[Classifier] = [ResNet34(size=self.resnet_size, **shared)]
        if self.inception:
            networks.append(InceptionV4(size=self.inception_size, **shared))
        if self.keyword_epochs:
            keywords = kept_keywords(self.keywords, self.without)
            networks.append(KeywordNetwork(keywords, seed=self.seed, epochs=self.keyword_epochs))
        return networks

    def fit_networks(self, samples: Samples, flared: np.ndarray, held: np.ndarray) -> None:
        """Train each network on the samples outside the mask `held`. Every sample must have an image."""
        self.networks_ = self.make_networks()
        for network in self.networks_:
            if isinstance(network, ImageClassifier):
                network.fit_to_images(samples, flared[:, None], held)
                continue
            records = samples.table["record"].to_numpy()
            has_record = records >= 0
            if not has_record.any():
                raise InputError(f"The keyword network of {self.name} needs SHARP records. Give `sharp=`.")
            labels = pooled_labels(samples, flared[:, None], records)
            network.fit(samples[has_record].records_only(), labels[has_record], held[has_record])

    def network_scores(self, samples: Samples) -> np.ndarray:
        """Return the (samples, networks) scores. An image network gives NaN for a sample that has no image."""
        return np.column_stack([network.scores(samples) for network in self.networks_])

    def flags(self, samples: Samples) -> dict[str, np.ndarray]:
        return self.networks_[0].flags(samples)

    def image_networks(self) -> list["ImageNetwork"]:
        """Return the fitted convolutional networks."""
        return [network.estimator_ for network in self.networks_ if isinstance(network, ImageClassifier)]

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
            network.restore(
                parts_with_prefix(f"{network.name}.", arrays), parts_with_prefix(f"{network.name}.", weights)
            )
