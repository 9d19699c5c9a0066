"""Two recipes for training a convolutional network: that of Ma et al.'s multimodal paper, and the default."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch.optim.lr_scheduler import CosineAnnealingLR, LRScheduler, MultiStepLR

from heliaster.flares.images.cache import Pixels
from heliaster.flares.images.decoding import ZERO_FIELD_GREY

_MOMENTUM = 0.9
_WEIGHT_DECAY = 0.05
_IMAGES_FOR_GREY_SCALE = 1000
_LARGEST_SHIFT = 1 / 8


class GreyScale(NamedTuple):
    """The scaling of an image for a network: input = (grey level - `centre`) / `spread`."""

    centre: float
    spread: float


PAPERS_GREY_SCALE = GreyScale(ZERO_FIELD_GREY, 32)
"""The paper states no scaling. This scaling gives 0 where a magnetogram has no field, and 1 at about 250 G."""


class PapersRecipe:
    """The paper's training: stochastic gradient descent on the cross-entropy, with images flipped at random."""

    def grey_scale(self, pixels: Pixels) -> GreyScale:
        """Return the scaling of the inputs, given the training images."""
        return PAPERS_GREY_SCALE

    def initialise_last_layer(self, classifier: torch.nn.Linear) -> None:
        """Set the starting weights of a new network's last layer. The paper's recipe leaves them random."""

    def optimisation(
        self, network: torch.nn.Module, learning_rate: float, epochs: int
    ) -> tuple[torch.optim.Optimizer, LRScheduler]:
        """Return SGD, and a schedule that divides its rate by ten after half and three quarters of the epochs."""
        optimizer = torch.optim.SGD(network.parameters(), learning_rate, _MOMENTUM, fused=True)
        cuts = [math.ceil(epochs * fraction) for fraction in (0.5, 0.75)]
        return optimizer, MultiStepLR(optimizer, cuts, gamma=0.1)

    def epoch_order(self, region_days: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        """Return the indices of the training images in the order of one epoch. Every image appears once."""
        return generator.permutation(len(region_days))

    def augmented(self, images: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        """Flip each image vertically and horizontally at random. `images` has shape (images, size, size)."""
        for axis in (1, 2):
            chosen = generator.random(len(images)) < 0.5
            images[chosen] = np.flip(images[chosen], axis)
        return images

    def loss(self, scores: torch.Tensor, labels: torch.Tensor, base_log_odds: torch.Tensor) -> torch.Tensor:
        """Return the mean cross-entropy of (images,) log odds, for the first column of (images, classes) labels."""
        return torch.nn.functional.binary_cross_entropy_with_logits(scores, labels[:, 0])


class DefaultRecipe(PapersRecipe):
    """The default training, which suits archives that hold few independent regions and even fewer flares.

    As in ordinal regression, the network gives a single score that serves every class of flare:

        log odds of class k = score + log odds of class k in the training set

    The common C flares thus help to train the score that forecasts the rare M flares. The average image scores 0.
    """

    def grey_scale(self, pixels: Pixels) -> GreyScale:
        """Return the mean and standard deviation of the training pixels. Mid-grey is zero only in magnetograms."""
        sample = pixels[:: math.ceil(len(pixels) / _IMAGES_FOR_GREY_SCALE)]
        return GreyScale(float(sample.mean()), max(float(sample.std()), 1))

    def initialise_last_layer(self, classifier: torch.nn.Linear) -> None:
        """Set the last layer to zero, so that training need not begin by unlearning random scores."""
        torch.nn.init.zeros_(classifier.weight)
        torch.nn.init.zeros_(classifier.bias)

    def optimisation(
        self, network: torch.nn.Module, learning_rate: float, epochs: int
    ) -> tuple[torch.optim.Optimizer, LRScheduler]:
        """Return AdamW, and a schedule that lowers its learning rate towards 0 along a cosine."""
        optimizer = torch.optim.AdamW(
            network.parameters(), learning_rate, weight_decay=_WEIGHT_DECAY, fused=True
        )
        return optimizer, CosineAnnealingLR(optimizer, epochs)

    def epoch_order(self, region_days: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        """Draw one image of each region and day, in random order. A network would memorise a day's near-copies."""
        order = generator.permutation(len(region_days))
        drawn = order[~pd.Index(region_days[order]).duplicated()]
        return generator.permutation(drawn)

    def augmented(self, images: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        """Flip, transpose and shift each image at random. `images` has shape (images, size, size)."""
        images = super().augmented(images, generator)
        transposed = generator.random(len(images)) < 0.5
        images[transposed] = images[transposed].swapaxes(1, 2)
        size = images.shape[1]
        margin = round(size * _LARGEST_SHIFT)
        padded = np.pad(images, ((0, 0), (margin, margin), (margin, margin)), "reflect")
        windows = np.lib.stride_tricks.sliding_window_view(padded, (size, size), axis=(1, 2))
        top, left = generator.integers(0, 2 * margin + 1, (2, len(images)))
        return windows[np.arange(len(images)), top, left]

    def loss(self, scores: torch.Tensor, labels: torch.Tensor, base_log_odds: torch.Tensor) -> torch.Tensor:
        """Return the mean cross-entropy over all the (images, classes) labels, leaving out labels that are NaN."""
        log_odds = scores[:, None] + base_log_odds
        known = ~labels.isnan()
        return torch.nn.functional.binary_cross_entropy_with_logits(log_odds[known], labels[known])


RECIPES = {"default": DefaultRecipe(), "paper": PapersRecipe()}
