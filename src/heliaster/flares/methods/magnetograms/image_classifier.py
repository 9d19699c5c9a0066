"""ResNet34 and Inception V4 on images of active regions, such as magnetograms."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from heliaster.core.extras import require_extra
from heliaster.core.methods import State, setting
from heliaster.errors import InputError
from heliaster.flares.data.sharp import STEP
from heliaster.flares.features.labels import Target, labels_of
from heliaster.flares.features.samples import Samples
from heliaster.flares.images.cache import cached_pixels
from heliaster.flares.images.locations import FITS_SUFFIXES
from heliaster.flares.methods.calibration import expand_to_all_rows, regions_to_hold_out
from heliaster.flares.methods.classifier import Classifier
from heliaster.flares.methods.features import Features
from heliaster.flares.methods.logistic_fit import logit
from heliaster.flares.methods.magnetograms.shift import ShiftedBaseline, pooled_labels

if TYPE_CHECKING:
    from heliaster.flares.methods.magnetograms.cnn import ImageNetwork

RESNET_SIZE, INCEPTION_SIZE = (48, 32, 1024), (75, 75, 1024)
"""In pixels: the default, the smallest and the largest."""

# A network learns these classes beside its own. The weaker ones are many times as common as M flares.
_CLASSES_TO_LEARN_FROM = ("C", "C5", "M")


@dataclass
class ImageTraining:
    """The settings of the methods with convolutional networks.

    Attributes
    ----------
    learning_rate : the rate at the start. The recipe lowers it.
    pretrained : start from timm's ImageNet weights, which are downloaded from the Hugging Face hub.
    recipe : "default", or "paper" for the multimodal paper's way of training. See `recipes.py`.
    """

    epochs: int = setting(12, 1, 10_000)
    batch_size: int = setting(32, 2, 4096)
    learning_rate: float = setting(3e-4, 1e-6, 1)
    pretrained: bool = False
    recipe: str = field(default="default", kw_only=True, metadata={"choices": ("default", "paper")})


@dataclass
class LatestImage(Features):
    """The location of each sample's latest image, NaN where it has none."""

    without: tuple[str, ...] = ()

    def transform(self, samples: Samples) -> np.ndarray:
        return samples.images.to_numpy(object)


@dataclass
class ImageClassifier(ImageTraining, Classifier):
    """One network, on each sample's latest image stretched to `size` x `size` pixels.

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

    def __post_init__(self) -> None:
        super().__post_init__()
        self.baseline_: ShiftedBaseline | None = None

    def make_features(self) -> Features:
        return LatestImage(self.without)

    def make_estimator(self) -> "ImageNetwork":
        from heliaster.flares.methods.magnetograms.cnn import ImageNetwork

        training = (self.epochs, self.batch_size, self.learning_rate, self.pretrained, self.seed, self.recipe)
        return ImageNetwork(self.architecture, self.size, *training)

    def fit_estimator(self, samples: Samples, flared: np.ndarray, held: np.ndarray) -> np.ndarray:
        """Train the network outside the mask `held`, also on other classes of flare if there is a flare list."""
        self.features_ = self.make_features()
        self.estimator_ = self.make_estimator()
        locations = self.features_.transform(samples)
        labels = flared[:, None]
        if samples.flares is not None:
            flare_class, hours = self.main_target
            others = [Target(other, hours) for other in _CLASSES_TO_LEARN_FROM if other != flare_class]
            labels = np.hstack([labels, pooled_labels(samples, labels_of(samples, others), locations)])
        self.estimator_.fit(locations[~held], labels[~held], _region_days(samples)[~held])
        return locations

    def fit(self, samples: Samples, labels: np.ndarray, held_out: np.ndarray | None = None) -> Self:
        seen = pictured(samples, self.size)
        flared = labels[:, self.main_column]
        held = held_out_for_images(samples, flared, seen, self.seed) if held_out is None else held_out
        self.fit_to_images(samples[seen], labels[seen], held[seen])
        assert self.held_out_ is not None
        self.held_out_ = expand_to_all_rows(self.held_out_, seen)
        if not samples.records_alone:
            scores = self.scores(samples[held])
            self.baseline_, self.held_out_ = ShiftedBaseline.fit(self, samples, labels, held, scores)
            self.thresholds_ = self.baseline_.baseline.thresholds_
        return self

    def fit_to_images(self, samples: Samples, labels: np.ndarray, held: np.ndarray) -> None:
        """Fit the network alone to samples that all have an image, and calibrate it on the mask `held`."""
        super().fit(samples, pooled_labels(samples, labels, samples.images.to_numpy()), held)
        self.rate_ = labels.mean(axis=0)
        self.formats_seen_ = np.isin([0, 1], _is_fits(samples))
        self.baseline_ = None

    def predict_proba(self, samples: Samples) -> np.ndarray:
        if self.baseline_ is not None:
            return self.baseline_.predict_proba(samples, self.scores(samples))
        probability = super().predict_proba(samples)
        return np.where(np.isnan(probability), self.rate_, probability)

    def influences(self, samples: Samples, typical: dict[str, float]) -> dict[str, np.ndarray]:
        if self.baseline_ is not None:
            return self.baseline_.influences(samples, typical, self.scores(samples))
        return {"the image": logit(self.predict_proba(samples)) - logit(self.rate_)}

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
    """Mark the samples whose image can be read. It is then in the cache, at `size` pixels."""
    return cached_pixels(samples.images, size).readable


def pictured(samples: Samples, size: int) -> np.ndarray:
    """Return `has_image` for training, which cannot do without images."""
    # Said now, and not after the wait for an archive to be decoded.
    require_extra("deep", "Learning from magnetograms")
    found = has_image(samples, size)
    if not found.any():
        raise InputError(
            "No labelled sample has a readable image. Give images of these regions with `images=`."
        )
    return found


def held_out_for_images(samples: Samples, flared: np.ndarray, seen: np.ndarray, seed: int) -> np.ndarray:
    """Mark the samples to hold out, so that the flares of those that are `seen` in an image lie on both sides."""
    if not samples.records_alone:
        return regions_to_hold_out(samples, flared * seen, seed)
    held = np.zeros(len(samples), bool)
    held[seen] = regions_to_hold_out(samples[seen], flared[seen], seed)
    return held


def _region_days(samples: Samples) -> np.ndarray:
    """Number the samples so that those of one HARP or region on one UTC day share a number."""
    keys = samples.table[samples.identity].assign(day=samples.table["issue_time"].dt.floor("D"))
    return keys.groupby(list(keys), dropna=False).ngroup().to_numpy()


def _is_fits(samples: Samples) -> np.ndarray:
    return samples.images.astype("str").str.lower().str.endswith(FITS_SUFFIXES).to_numpy(int)
