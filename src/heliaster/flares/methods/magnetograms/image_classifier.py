"""The methods `resnet34` and `inception-v4`, which forecast flares from the latest image of an active region."""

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

RESNET_SIZE = (48, 32, 1024)
INCEPTION_SIZE = (75, 75, 1024)
"""The default, smallest and largest side of each network's input image, in pixels."""

# A network learns these classes of flare as well as its target. C flares are many times as common as M flares.
_CLASSES_TO_LEARN_FROM = ("C", "C5", "M")


@dataclass
class ImageTraining:
    """The training settings of every method that has a convolutional network.

    Attributes
    ----------
    epochs : the number of passes over the training images.
    batch_size : the number of images in one step of the optimiser.
    learning_rate : the learning rate at the start of training. The recipe lowers it later.
    pretrained : whether to start from timm's ImageNet weights, which are downloaded from the Hugging Face hub.
    recipe : "default", or "paper" to train as in Ma et al.'s multimodal paper. See `recipes.py`.
    """

    epochs: int = setting(12, 1, 10_000)
    batch_size: int = setting(32, 2, 4096)
    learning_rate: float = setting(3e-4, 1e-6, 1)
    pretrained: bool = False
    recipe: str = field(default="default", kw_only=True, metadata={"choices": ("default", "paper")})


@dataclass
class LatestImage(Features):
    """The input of an image network: the location of each sample's latest image, or NaN if it has no image."""

    without: tuple[str, ...] = ()

    def transform(self, samples: Samples) -> np.ndarray:
        return samples.images.to_numpy(object)


@dataclass
class ImageClassifier(ImageTraining, Classifier):
    """A method that runs one convolutional network on each sample's latest image, stretched to `size` pixels a side.

    A sample that has no image is flagged, and its probability is the flare rate in training. In forecasts by NOAA
    region or with region summaries, the network corrects a logistic regression on the other inputs: see `shift.py`.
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
        """Train the network on the samples outside the mask `held`, and return the image locations of all samples.

        If the samples have a flare list, the network also learns the other classes of flare.
        """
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
        with_image = require_images(samples, self.size)
        flared = labels[:, self.main_column]
        held = held_out_for_images(samples, flared, with_image, self.seed) if held_out is None else held_out
        self.fit_to_images(samples[with_image], labels[with_image], held[with_image])
        assert self.held_out_ is not None
        self.held_out_ = expand_to_all_rows(self.held_out_, with_image)
        if not samples.records_alone:
            scores = self.scores(samples[held])
            self.baseline_, self.held_out_ = ShiftedBaseline.fit(self, samples, labels, held, scores)
            self.thresholds_ = self.baseline_.baseline.thresholds_
        return self

    def fit_to_images(self, samples: Samples, labels: np.ndarray, held: np.ndarray) -> None:
        """Fit the network alone to samples that all have an image, and calibrate it on the mask `held`."""
        super().fit(samples, pooled_labels(samples, labels, samples.images.to_numpy()), held)
        self.rate_ = labels.mean(axis=0)
        # Whether training saw pictures, and whether it saw FITS files. Their grey levels may differ.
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
        with_image = has_image(samples, self.size)
        flags = {
            "no_image": ~with_image,
            "other_image_format": with_image & ~self.formats_seen_[_is_fits(samples)],
        }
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
    """The residual network of He et al. (2016), with 34 layers, as a flare forecasting method."""

    size: int = setting(*RESNET_SIZE)

    architecture: ClassVar = "resnet34"


@dataclass
class InceptionV4(ImageClassifier):
    """The Inception V4 network of Szegedy et al. (2017) as a flare forecasting method."""

    size: int = setting(*INCEPTION_SIZE)

    architecture: ClassVar = "inception_v4"


def has_image(samples: Samples, size: int) -> np.ndarray:
    """Return a mask of the samples whose image can be read, and cache those images at `size` pixels a side."""
    return cached_pixels(samples.images, size).readable


def require_images(samples: Samples, size: int) -> np.ndarray:
    """Return a mask of the samples whose image can be read. Raise an error if there is none to train on."""
    # A missing PyTorch is reported now, before the long wait for the images to be decoded.
    require_extra("deep", "Learning from images")
    found = has_image(samples, size)
    if not found.any():
        raise InputError(
            "No labelled sample has a readable image. Give images of these regions with `images=`."
        )
    return found


def held_out_for_images(
    samples: Samples, flared: np.ndarray, with_image: np.ndarray, seed: int
) -> np.ndarray:
    """Return a mask of samples to hold out from training. Both sides get flaring samples that have an image."""
    if not samples.records_alone:
        return regions_to_hold_out(samples, flared * with_image, seed)
    held = np.zeros(len(samples), bool)
    held[with_image] = regions_to_hold_out(samples[with_image], flared[with_image], seed)
    return held


def _region_days(samples: Samples) -> np.ndarray:
    """Number the samples so that those of one HARP or region on one UTC day share a number."""
    keys = samples.table[samples.identity].assign(day=samples.table["issue_time"].dt.floor("D"))
    return keys.groupby(list(keys), dropna=False).ngroup().to_numpy()


def _is_fits(samples: Samples) -> np.ndarray:
    """Return 1 for each sample whose image is a FITS file, and 0 for every other sample."""
    return samples.images.astype("str").str.lower().str.endswith(FITS_SUFFIXES).to_numpy(int)
