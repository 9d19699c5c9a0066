"""The multimodal paper's fusion of three networks by rules, in the form that reads no later frame."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from heliaster.core.methods import State
from heliaster.flares.data.noaa import expand_ranges
from heliaster.flares.data.sharp import STEP
from heliaster.flares.features.samples import Samples, first_in_period, samples_of_records
from heliaster.flares.methods.calibration import PlattScaling, check_both_outcomes, regions_to_hold_out
from heliaster.flares.methods.magnetograms.image_classifier import pictured
from heliaster.flares.methods.magnetograms.rules import fuse, post_process
from heliaster.flares.methods.magnetograms.three_networks import ThreeNetworks


@dataclass
class Multimodal(ThreeNetworks):
    """The alert is the rules' answer. The probability is the rate of flares after that answer in held-out regions.

    The rules count a HARP's frames, 96 minutes apart, from its first record on. In a frame without an image,
    the keyword network answers for the convolutional ones.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_one_target()

    def fit(self, samples: Samples, labels: np.ndarray) -> Self:
        rows = pictured(samples, self.resnet_size)
        samples, flared = samples[rows], labels[rows, 0]
        held = regions_to_hold_out(samples, flared, self.seed)
        check_both_outcomes(self.name, flared, held)
        self.fit_networks(samples, flared, held)
        self.calibration_ = PlattScaling.fit(self.scores(samples[held]), flared[held])
        # Yes must alert and no must not, even if the held-out regions did not tell them apart.
        self.thresholds_ = self.calibration_.probability(np.array([0.5]))
        return self

    def predict_proba(self, samples: Samples) -> np.ndarray:
        return self.calibration_.probability(self.scores(samples))[:, None]

    def scores(self, samples: Samples) -> np.ndarray:
        """Return 1 where the rules say yes, else 0."""
        frames = _frames_until(samples)
        log_odds = self.network_scores(frames)
        keyword, image = log_odds[:, -1], log_odds[:, :-1].max(axis=1)
        regions, times = frames.first_records(), frames.table["issue_time"].to_numpy()
        fused = fuse(np.where(np.isnan(image), keyword, image) > 0, keyword > 0, regions, causal=True)
        latest = np.searchsorted(frames.table["record"], samples.table["record"], side="right") - 1
        return post_process(fused, regions, times, causal=True)[latest].astype(np.float64)

    def influences(self, samples: Samples, typical: dict[str, float]) -> dict[str, np.ndarray]:
        return {"the networks' votes so far": self.calibration_.slope * (self.scores(samples)[:, None] - 0.5)}

    def dump(self) -> State:
        arrays, weights = super().dump()
        return arrays | self.calibration_.dump(), weights

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        super().restore(arrays, weights)
        self.calibration_ = PlattScaling.restore(arrays)


def _frames_until(samples: Samples) -> Samples:
    """Return the frames of each HARP in `samples`, from its first record to the latest that a sample sees."""
    last = samples.table["record"].groupby(samples.first_records()).max()
    _, seen = expand_ranges(last.index.to_numpy(), last.to_numpy() + 1)
    frames = samples_of_records(samples.records)[seen]
    return frames[first_in_period(frames.table, "issue_time", STEP)]
