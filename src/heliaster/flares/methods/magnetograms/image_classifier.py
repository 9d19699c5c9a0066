"""ResNet34 and Inception V4 on magnetograms, as in the multimodal paper of Ma et al."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from heliaster.core.extras import require_extra
from heliaster.core.methods import State, setting
from heliaster.errors import InputError
from heliaster.flares.data.sharp import STEP
from heliaster.flares.features.samples import Samples
from heliaster.flares.images.cache import cached_pixels
from heliaster.flares.images.locations import FITS_SUFFIXES
from heliaster.flares.methods.calibration import placed, regions_to_hold_out
from heliaster.flares.methods.classifier import Classifier
from heliaster.flares.methods.features import Features
from heliaster.flares.methods.logistic_fit import logit
from heliaster.flares.methods.magnetograms.shift import ShiftedBaseline, harp_labels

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


@dataclass
class LatestImage(Features):
    """The location of each sample's latest magnetogram, NaN where it has none."""

    without: tuple[str, ...] = ()

    def transform(self, samples: Samples) -> np.ndarray:
        return samples.images.to_numpy(object)


@dataclass
class ImageClassifier(ImageTraining, Classifier):
    """One network, on each sample's latest magnetogram stretched to `size` x `size` pixels.

    A sample without one is flagged, and gets the rate of flares in training. By region, or with summaries, the
    network shifts a baseline instead: see `shift.py`.
    """

    steps: int = field(default=1, init=False)
    step_minutes: int = field(default=96, init=False)
    size: int = 0

    architecture: ClassVar[str]
    region_sample_every: ClassVar = STEP
    reads_images: ClassVar = True
    one_estimator: ClassVar = True

    def make_features(self) -> Features:
        return LatestImage(self.without)

    def make_estimator(self) -> "ImageNetwork":
        from heliaster.flares.methods.magnetograms.cnn import ImageNetwork

        recipe = (self.epochs, self.batch_size, self.learning_rate, self.pretrained, self.seed)
        return ImageNetwork(self.architecture, self.size, *recipe)

    def fit(self, samples: Samples, labels: np.ndarray, held_out: np.ndarray | None = None) -> Self:
        seen = pictured(samples, self.size)
        flared = labels[:, self.main_column]
        held = held_out_for_images(samples, flared, seen, self.seed) if held_out is None else held_out
        super().fit(samples[seen].records_only(), harp_labels(samples[seen], labels[seen]), held[seen])
        assert self.held_out_ is not None
        self.held_out_ = placed(self.held_out_, seen)
        self.rate_ = labels[seen].mean(axis=0)
        self.formats_seen_ = np.isin([0, 1], _is_fits(samples[seen]))
        self.baseline_ = None
        if not samples.records_alone:
            scores = self.scores(samples[held])
            self.baseline_, self.held_out_ = ShiftedBaseline.fit(self, samples, labels, held, scores)
            self.thresholds_ = self.baseline_.baseline.thresholds_
        return self

    def predict_proba(self, samples: Samples) -> np.ndarray:
        if self.baseline_ is not None:
            return self.baseline_.predict_proba(samples, self.scores(samples))
        probability = super().predict_proba(samples)
        return np.where(np.isnan(probability), self.rate_, probability)

    def influences(self, samples: Samples, typical: dict[str, float]) -> dict[str, np.ndarray]:
        if self.baseline_ is not None:
            return self.baseline_.influences(samples, typical, self.scores(samples))
        return {"the magnetogram": logit(self.predict_proba(samples)) - logit(self.rate_)}

    def flags(self, samples: Samples) -> dict[str, np.ndarray]:
        seen = has_image(samples, self.size)
        flags = {"no_image": ~seen, "other_image_format": seen & ~self.formats_seen_[_is_fits(samples)]}
        return flags if self.baseline_ is None else flags | self.baseline_.baseline.flags(samples)

    def image_networks(self) -> list["ImageNetwork"]:
        """Return the fitted convolutional networks."""
        return [self.estimator_]

    def dump(self) -> State:
        arrays, weights = super().dump()
        if self.baseline_ is not None:
            arrays |= self.baseline_.dump()[0]
        return arrays | {"rate": self.rate_, "formats_seen": self.formats_seen_}, weights

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        super().restore(arrays, weights)
        self.rate_ = arrays["rate"].reshape(len(self.targets))
        self.formats_seen_ = arrays["formats_seen"].reshape(2) != 0
        self.baseline_ = ShiftedBaseline.restore(self, arrays)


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
    return cached_pixels(samples.images, size).readable


def pictured(samples: Samples, size: int) -> np.ndarray:
    """Return `has_image` for training, which cannot do without images."""
    # Said now, and not after the wait for an archive to be decoded.
    require_extra("deep", "Learning from magnetograms")
    found = has_image(samples, size)
    if not found.any():
        raise InputError("No labelled sample has a readable magnetogram. Give them with `images=`.")
    return found


def held_out_for_images(samples: Samples, flared: np.ndarray, seen: np.ndarray, seed: int) -> np.ndarray:
    """Mark the samples to hold out, so that the flares of those that are `seen` in an image lie on both sides."""
    if not samples.records_alone:
        return regions_to_hold_out(samples, flared * seen, seed)
    held = np.zeros(len(samples), bool)
    held[seen] = regions_to_hold_out(samples[seen], flared[seen], seed)
    return held


def _is_fits(samples: Samples) -> np.ndarray:
    return samples.images.astype("str").str.lower().str.endswith(FITS_SUFFIXES).to_numpy(int)
