"""The two ways in which a convolutional network can be trained: the multimodal paper's, and the default."""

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
    """A network's input is (grey level - `centre`) / `spread`."""

    centre: float
    spread: float


PAPERS_GREY_SCALE = GreyScale(ZERO_FIELD_GREY, 32)
"""The paper gives no scaling. This one is 0 where a magnetogram has no field, and 1 at about 250 G."""


class PapersRecipe:
    """Stochastic gradient descent on the cross-entropy, with every image once an epoch and flipped at random."""

    def grey_scale(self, pixels: Pixels) -> GreyScale:
        """Return the scaling of the inputs, given the training images."""
        return PAPERS_GREY_SCALE

    def prepare(self, classifier: torch.nn.Linear) -> None:
        """Change the random weights of a new network's last layer. The paper does not."""

    def optimisation(
        self, network: torch.nn.Module, learning_rate: float, epochs: int
    ) -> tuple[torch.optim.Optimizer, LRScheduler]:
        """The learning rate falls tenfold after half, and again after three quarters, of the epochs."""
        optimizer = torch.optim.SGD(network.parameters(), learning_rate, _MOMENTUM, fused=True)
        cuts = [math.ceil(epochs * fraction) for fraction in (0.5, 0.75)]
        return optimizer, MultiStepLR(optimizer, cuts, gamma=0.1)

    def epoch(self, region_days: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        """Return the positions of the images that one epoch shows, in the order in which it shows them."""
        return generator.permutation(len(region_days))

    def augmented(self, images: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        """Flip each of the (images, size, size) at random, from top to bottom and from left to right."""
        for axis in (1, 2):
            chosen = generator.random(len(images)) < 0.5
            images[chosen] = np.flip(images[chosen], axis)
        return images

    def loss(self, scores: torch.Tensor, labels: torch.Tensor, base_log_odds: torch.Tensor) -> torch.Tensor:
        """Return the cross-entropy of the (images,) scores for the first column of (images, classes) labels."""
        return torch.nn.functional.binary_cross_entropy_with_logits(scores, labels[:, 0])


class DefaultRecipe(PapersRecipe):
    """A recipe for what real archives hold: few independent regions, and fewer flares.

    The network gives one score for every class of flare, as in ordinal regression:

        log odds of class k = score + log odds of class k in the training set

    So the common C flares teach the same score as the rare M flares, and a score of 0 is the average region.
    """

    def grey_scale(self, pixels: Pixels) -> GreyScale:
        """Standardise by the training images, because grey is no field only in a magnetogram."""
        sample = pixels[:: math.ceil(len(pixels) / _IMAGES_FOR_GREY_SCALE)]
        return GreyScale(float(sample.mean()), max(float(sample.std()), 1))

    def prepare(self, classifier: torch.nn.Linear) -> None:
        """Start from a score of 0, so that the first steps are not spent on unlearning random scores."""
        torch.nn.init.zeros_(classifier.weight)
        torch.nn.init.zeros_(classifier.bias)

    def optimisation(
        self, network: torch.nn.Module, learning_rate: float, epochs: int
    ) -> tuple[torch.optim.Optimizer, LRScheduler]:
        """AdamW, with a learning rate that falls towards 0 along a cosine."""
        optimizer = torch.optim.AdamW(
            network.parameters(), learning_rate, weight_decay=_WEIGHT_DECAY, fused=True
        )
        return optimizer, CosineAnnealingLR(optimizer, epochs)

    def epoch(self, region_days: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        """Draw one image of each region and day. The others are near-copies, which a network would memorise."""
        order = generator.permutation(len(region_days))
        drawn = order[~pd.Index(region_days[order]).duplicated()]
        return generator.permutation(drawn)

    def augmented(self, images: np.ndarray, generator: np.random.Generator) -> np.ndarray:
        """Flip, transpose and shift each of the (images, size, size) at random."""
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
        """Return the mean cross-entropy over the (images, classes) labels that are known, which are not NaN."""
        log_odds = scores[:, None] + base_log_odds
        known = ~labels.isnan()
        return torch.nn.functional.binary_cross_entropy_with_logits(log_odds[known], labels[known])


RECIPES = {"default": DefaultRecipe(), "paper": PapersRecipe()}
