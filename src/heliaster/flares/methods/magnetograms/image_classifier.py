"""What the methods that look at magnetograms share."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
import pandas as pd

from heliaster.core.extras import require_extra
from heliaster.errors import InputError
from heliaster.flares.images.cache import cached_pixels
from heliaster.flares.images.locations import FITS_SUFFIXES
from heliaster.flares.method import Method, setting
from heliaster.flares.methods.calibrated import Calibrated
from heliaster.flares.methods.logistic_fit import logit
from heliaster.flares.samples import Samples

if TYPE_CHECKING:
    from heliaster.flares.methods.magnetograms.cnn import ImageNetwork

LARGEST_SIZE = 1024


@dataclass
class ImageMethod(Method):
    """A method with convolutional networks. The defaults are the multimodal paper's.

    Attributes
    ----------
    learning_rate : falls tenfold after half, and again after three quarters, of the `epochs`.
    pretrained : start from timm's ImageNet weights, which are downloaded from the Hugging Face hub.
    """

    epochs: int = setting(40, 1, 10_000)
    batch_size: int = setting(64, 2, 4096)
    learning_rate: float = setting(0.01, 1e-6, 1)
    pretrained: bool = False

    reads_images: ClassVar = True

    def image_networks(self) -> list["ImageNetwork"]:
        """Return the fitted convolutional networks."""
        raise NotImplementedError


def has_image(samples: Samples, size: int) -> np.ndarray:
    """Mark the samples whose magnetogram can be read. It is then in the cache, at `size` pixels."""
    return cached_pixels(_images(samples), size).readable


def pictured(samples: Samples, size: int) -> np.ndarray:
    """Return `has_image` for training, which cannot do without images."""
    # Said now, and not after the wait for an archive to be decoded.
    require_extra("deep", "Learning from magnetograms")
    found = has_image(samples, size)
    if not found.any():
        raise InputError("No labelled sample has a readable magnetogram. Give them with --images.")
    return found


def _images(samples: Samples) -> pd.Series:
    return samples.latest(["image"])["image"]


def _is_fits(samples: Samples) -> np.ndarray:
    return _images(samples).astype("str").str.lower().str.endswith(FITS_SUFFIXES).to_numpy(int)


@dataclass
class ImageClassifier(ImageMethod, Calibrated):
    """One network, on each sample's latest magnetogram stretched to `size` x `size` pixels.

    A sample without one is flagged, and gets the rate of flares in training.
    """

    size: int = 0

    architecture: ClassVar[str]

    def fit(self, samples: Samples, labels: np.ndarray, held_out: np.ndarray | None = None) -> Self:
        rows = pictured(samples, self.size)
        return super().fit(samples[rows], labels[rows], None if held_out is None else held_out[rows])

    def fit_scores(self, samples: Samples, flared: np.ndarray, held: np.ndarray) -> None:
        self.rate_ = np.array([flared.mean()])
        self.formats_seen_ = np.isin([0, 1], _is_fits(samples))
        self.network_ = self._new_network(self.pretrained)
        # Records come more often than images in some archives.
        once = ~held & ~_images(samples).duplicated().to_numpy()
        self.history_ = self.network_.fit(
            _images(samples)[once],
            flared[once],
            epochs=self.epochs,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
        )

    def scores(self, samples: Samples) -> np.ndarray:
        """Return the network's log odds, NaN where there is no image."""
        return self.network_.log_odds(_images(samples))

    def predict_proba(self, samples: Samples) -> np.ndarray:
        return np.nan_to_num(super().predict_proba(samples), nan=self.rate_[0])

    def influences(self, samples: Samples, typical: dict[str, float]) -> dict[str, np.ndarray]:
        moves = logit(self.predict_proba(samples)) - logit(self.rate_)
        return {"the magnetogram": moves}

    def flags(self, samples: Samples) -> dict[str, np.ndarray]:
        seen = has_image(samples, self.size)
        return {"no_image": ~seen, "other_image_format": seen & ~self.formats_seen_[_is_fits(samples)]}

    def image_networks(self) -> list["ImageNetwork"]:
        return [self.network_]

    def dump(self) -> tuple[dict[str, np.ndarray], dict[str, bytes]]:
        from heliaster.networks import dump_weights

        arrays = super().dump()[0] | {"rate": self.rate_, "formats_seen": self.formats_seen_}
        return arrays, {"safetensors": dump_weights(self.network_.module)}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        from heliaster.networks import load_weights

        super().restore(arrays, weights)
        self.rate_, self.formats_seen_ = arrays["rate"].reshape(1), arrays["formats_seen"].reshape(2) != 0
        self.network_ = self._new_network(pretrained=False)
        load_weights(self.network_.module, weights["safetensors"])

    def _new_network(self, pretrained: bool) -> "ImageNetwork":
        from heliaster.flares.methods.magnetograms.cnn import ImageNetwork

        return ImageNetwork(self.architecture, self.size, pretrained, self.seed)
