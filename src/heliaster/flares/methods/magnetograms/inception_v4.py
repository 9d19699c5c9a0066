"""Inception V4 on magnetograms, as in the multimodal paper of Ma et al."""

from dataclasses import dataclass
from typing import ClassVar

from heliaster.flares.method import setting
from heliaster.flares.methods.magnetograms.image_classifier import LARGEST_SIZE, ImageClassifier

SIZE = (512, 75, LARGEST_SIZE)
"""The paper's, the smallest and the largest."""


@dataclass
class InceptionV4(ImageClassifier):
    size: int = setting(*SIZE)

    architecture: ClassVar = "inception_v4"


METHOD = InceptionV4
