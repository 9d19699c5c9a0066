"""The method `multimodal`: Ma et al.'s three networks, fused by rules that use no later data."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from heliaster.core.methods import State
from heliaster.errors import InputError
from heliaster.flares.data.noaa import expand_ranges
from heliaster.flares.data.sharp import STEP
from heliaster.flares.features.samples import Samples, samples_of_records
from heliaster.flares.methods.calibration import (
    PlattScaling,
    check_both_outcomes,
    scalings_as_array,
    scalings_from_array,
)
from heliaster.flares.methods.magnetograms.image_classifier import held_out_for_images, require_images
from heliaster.flares.methods.magnetograms.rules import fuse, post_process
from heliaster.flares.methods.magnetograms.shift import ShiftedBaseline
from heliaster.flares.methods.magnetograms.three_networks import ThreeNetworks


@dataclass
class Multimodal(ThreeNetworks):
    """Three networks whose yes-or-no forecasts are fused by the causal rules of `rules.py`.

    The alert is the rules' answer. The probability is how often a flare followed that answer in held-out regions.
    The rules count a HARP's frames, 96 minutes apart, from its first record on. In a frame without an image, the
    keyword network stands in for the image networks. In forecasts by NOAA region or with region summaries, the
    answer corrects a logistic regression on the other inputs: see `shift.py`.
    """

    def fit(self, samples: Samples, labels: np.ndarray) -> Self:
        if samples.records_alone and len(self.targets) > 1:
            raise InputError(
                f"By HARP, the method {self.name} forecasts one class at one horizon. Give one target."
            )
        with_image = require_images(samples, self.resnet_size)
        flared = labels[:, self.targets.index(self.network_target)]
        held = held_out_for_images(samples, flared, with_image, self.seed)
        check_both_outcomes(self.name, flared[with_image], held[with_image])
        self.fit_networks(samples[with_image], flared[with_image], held[with_image])
        self.scaling_ = PlattScaling.fit(self.scores(samples[held & with_image]), flared[held & with_image])
        # The threshold lies between the probabilities of no (0) and yes (1), so the alert is always the rules' answer.
        self.thresholds_ = self.scaling_.probability(np.array([0.5]))
        self.baseline_ = None
        if not samples.records_alone:
            scores = self.scores(samples[held])
            self.baseline_, self.held_out_ = ShiftedBaseline.fit(self, samples, labels, held, scores)
            self.thresholds_ = self.baseline_.baseline.thresholds_
        return self

    def predict_proba(self, samples: Samples) -> np.ndarray:
        if self.baseline_ is not None:
            return self.baseline_.predict_proba(samples, self.scores(samples))
        return self.scaling_.probability(self.scores(samples))[:, None]

    def scores(self, samples: Samples) -> np.ndarray:
        """Return 1 where the rules say yes, 0 where they say no, and NaN for a region that has no record."""
        has_record = samples.table["record"].to_numpy() >= 0
        answers = np.full(len(samples), np.nan)
        if has_record.any():
            answers[has_record] = self._answers(samples[has_record])
        return answers

    def _answers(self, samples: Samples) -> np.ndarray:
        """Apply the rules to each HARP's frames so far, and return the answer of each sample's latest frame."""
        frames = _frames_until(samples)
        log_odds = self.network_scores(frames)
        keyword = log_odds[:, -1]
        image = log_odds[:, :-1].max(axis=1)
        image = np.where(np.isnan(image), keyword, image)
        regions = frames.first_records()
        times = frames.table["issue_time"].to_numpy()
        fused = fuse(image > 0, keyword > 0, regions, causal=True)
        latest = np.searchsorted(frames.table["record"], samples.table["record"], side="right") - 1
        return post_process(fused, regions, times, causal=True)[latest].astype(np.float64)

    def influences(self, samples: Samples, typical: dict[str, float]) -> dict[str, np.ndarray]:
        if self.baseline_ is not None:
            return self.baseline_.influences(samples, typical, self.scores(samples))
        return {"the networks' votes so far": self.scaling_.slope * (self.scores(samples)[:, None] - 0.5)}

    def dump(self) -> State:
        arrays, weights = super().dump()
        if self.baseline_ is not None:
            arrays |= self.baseline_.dump()[0]
        return arrays | {"calibration": scalings_as_array([self.scaling_])}, weights

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        super().restore(arrays, weights)
        (self.scaling_,) = scalings_from_array(arrays["calibration"], 1)
        self.baseline_ = ShiftedBaseline.restore(self, arrays)


def _frames_until(samples: Samples) -> Samples:
    """Return the frames of each HARP in `samples`, from its first record to the latest that a sample sees."""
    last = samples.table["record"].groupby(samples.first_records()).max()
    _, record_rows = expand_ranges(last.index.to_numpy(), last.to_numpy() + 1)
    frames = Samples(samples_of_records(samples.records).table, samples.inputs)[record_rows]
    return frames[frames.first_in_period(STEP)]
