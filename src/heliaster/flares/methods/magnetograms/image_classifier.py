"""ResNet34 and Inception V4 on magnetograms, as in the multimodal paper of Ma et al."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
import pandas as pd

from heliaster.core.extras import require_extra
from heliaster.core.methods import State, setting
from heliaster.errors import InputError
from heliaster.flares.features.samples import Samples
from heliaster.flares.images.cache import cached_pixels
from heliaster.flares.images.locations import FITS_SUFFIXES
from heliaster.flares.methods.calibration import placed
from heliaster.flares.methods.classifier import Classifier
from heliaster.flares.methods.features import Features
from heliaster.flares.methods.logistic_fit import logit

if TYPE_CHECKING:
    from heliaster.flares.methods.magnetograms.cnn import ImageNetwork

RESNET_SIZE, INCEPTION_SIZE = (128, 32, 1024), (512, 75, 1024)
"""In pixels: the paper's, the smallest and the largest."""


@dataclass
class ImageTraining:
    """The settings of the methods with convolutional networks. The defaults are the multimodal paper's.

    Attributes
    ----------
    learning_rate : falls tenfold after half, and again after three quarters, of the `epochs`.
    pretrained : start from timm's ImageNet weights, which are downloaded from the Hugging Face hub.
    """

    epochs: int = setting(40, 1, 10_000)
    batch_size: int = setting(64, 2, 4096)
    learning_rate: float = setting(0.01, 1e-6, 1)
    pretrained: bool = False


class LatestImage(Features):
    """The location of each sample's latest magnetogram, NaN where it has none."""

    def transform(self, samples: Samples) -> np.ndarray:
        return _images(samples).to_numpy(object)


@dataclass
class ImageClassifier(ImageTraining, Classifier):
    """One network, on each sample's latest magnetogram stretched to `size` x `size` pixels.

    A sample without one is flagged, and gets the rate of flares in training.
    """

    steps: int = field(default=1, init=False)
    step_minutes: int = field(default=96, init=False)
    size: int = 0

    architecture: ClassVar[str]
    reads_images: ClassVar = True

    def make_features(self) -> Features:
        return LatestImage()

    def make_estimator(self) -> "ImageNetwork":
        from heliaster.flares.methods.magnetograms.cnn import ImageNetwork

        recipe = (self.epochs, self.batch_size, self.learning_rate, self.pretrained, self.seed)
        return ImageNetwork(self.architecture, self.size, *recipe)

    def fit(self, samples: Samples, labels: np.ndarray, held_out: np.ndarray | None = None) -> Self:
        rows = pictured(samples, self.size)
        super().fit(samples[rows], labels[rows], None if held_out is None else held_out[rows])
        assert self.held_out_ is not None
        self.held_out_ = placed(self.held_out_, rows)
        self.rate_ = np.array([labels[rows].mean()])
        self.formats_seen_ = np.isin([0, 1], _is_fits(samples[rows]))
        return self

    def predict_proba(self, samples: Samples) -> np.ndarray:
        return np.nan_to_num(super().predict_proba(samples), nan=self.rate_[0])

    def influences(self, samples: Samples, typical: dict[str, float]) -> dict[str, np.ndarray]:
        return {"the magnetogram": logit(self.predict_proba(samples)) - logit(self.rate_)}

    def flags(self, samples: Samples) -> dict[str, np.ndarray]:
        seen = has_image(samples, self.size)
        return {"no_image": ~seen, "other_image_format": seen & ~self.formats_seen_[_is_fits(samples)]}

    def image_networks(self) -> list["ImageNetwork"]:
        """Return the fitted convolutional networks."""
        return [self.estimator_]

    def dump(self) -> State:
        arrays, weights = super().dump()
        return arrays | {"rate": self.rate_, "formats_seen": self.formats_seen_}, weights

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        super().restore(arrays, weights)
        self.rate_, self.formats_seen_ = arrays["rate"].reshape(1), arrays["formats_seen"].reshape(2) != 0


@dataclass
class ResNet34(ImageClassifier):
    size: int = setting(*RESNET_SIZE)

    architecture: ClassVar = "resnet34"


@dataclass
class InceptionV4(ImageClassifier):
    size: int = setting(*INCEPTION_SIZE)

    architecture: ClassVar = "inception_v4"


def has_image(samples: Samples, size: int) -> np.ndarray:
    """Mark the samples whose magnetogram can be read. It is then in the cache, at `size` pixels."""
    return cached_pixels(_images(samples), size).readable


def pictured(samples: Samples, size: int) -> np.ndarray:
    """Return `has_image` for training, which cannot do without images."""
    # Said now, and not after the wait for an archive to be decoded.
    require_extra("deep", "Learning from magnetograms")
    found = has_image(samples, size)
    if not found.any():
        raise InputError("No labelled sample has a readable magnetogram. Give them with `images=`.")
    return found


def _images(samples: Samples) -> pd.Series:
    return samples.latest(["image"])["image"]


def _is_fits(samples: Samples) -> np.ndarray:
    return _images(samples).astype("str").str.lower().str.endswith(FITS_SUFFIXES).to_numpy(int)
