"""The two convolutional networks and the keyword network, which both fusions are made of."""

from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from heliaster.flares.method import setting
from heliaster.flares.methods.calibrated import Calibrated
from heliaster.flares.methods.magnetograms import inception_v4, keyword_network, resnet34
from heliaster.flares.methods.magnetograms.image_classifier import ImageClassifier, ImageMethod
from heliaster.flares.samples import Samples
from heliaster.flares.samples.labels import M48

if TYPE_CHECKING:
    from heliaster.flares.methods.magnetograms.cnn import ImageNetwork

Value = TypeVar("Value")


@dataclass
class ThreeNetworks(ImageMethod):
    """Settings without a prefix are those of the convolutional networks.

    Attributes
    ----------
    inception : False leaves out Inception V4, which takes nearly all of the time.
    """

    resnet_size: int = setting(*resnet34.SIZE)
    inception_size: int = setting(*inception_v4.SIZE)
    inception: bool = True
    keyword_epochs: int = setting(*keyword_network.EPOCHS)

    def new_networks(self) -> list[Calibrated]:
        """Return the networks unfitted, the keyword network last."""
        shared = {field.name: getattr(self, field.name) for field in fields(ImageMethod)}
        shared["targets"] = (M48,)
        return [
            resnet34.ResNet34(size=self.resnet_size, **shared),
            *([inception_v4.InceptionV4(size=self.inception_size, **shared)] if self.inception else []),
            keyword_network.KeywordNetwork(self.keywords, seed=self.seed, epochs=self.keyword_epochs),
        ]

    def fit_networks(self, samples: Samples, flared: np.ndarray, held: np.ndarray) -> None:
        """Train each network on the samples outside the mask `held`."""
        self.networks_ = [network.fit(samples, flared[:, None], held) for network in self.new_networks()]

    def network_scores(self, samples: Samples) -> np.ndarray:
        """Return (samples, networks) log odds, NaN for a convolutional network without an image."""
        return np.column_stack([network.scores(samples) for network in self.networks_])

    def flags(self, samples: Samples) -> dict[str, np.ndarray]:
        return self.networks_[0].flags(samples)

    def image_networks(self) -> list["ImageNetwork"]:
        return [network.network_ for network in self.networks_ if isinstance(network, ImageClassifier)]

    def dump_networks(self) -> tuple[dict[str, np.ndarray], dict[str, bytes]]:
        arrays: dict[str, np.ndarray] = {}
        weights: dict[str, bytes] = {}
        for network in self.networks_:
            own_arrays, own_weights = network.dump()
            arrays |= {f"{network.name}.{name}": array for name, array in own_arrays.items()}
            weights |= {f"{network.name}.{name}": content for name, content in own_weights.items()}
        return arrays, weights

    def restore_networks(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        self.networks_ = self.new_networks()
        for network in self.networks_:
            network.restore(_under(f"{network.name}.", arrays), _under(f"{network.name}.", weights))


def _under(prefix: str, parts: dict[str, Value]) -> dict[str, Value]:
    return {name.removeprefix(prefix): part for name, part in parts.items() if name.startswith(prefix)}
