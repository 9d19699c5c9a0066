"""Why a forecast of whole HARPs is what it is, in a forecaster's words."""

from typing import Any

import numpy as np

from heliaster.flares.features.history import region_past, sun_past
from heliaster.flares.features.samples import Samples
from heliaster.flares.forecasting.disk import Disks
from heliaster.flares.forecasting.drivers import LEAST_MOVE, MOST_DRIVERS, keyword_words, recent_flares

_FIXED_WORDS = {"trend": "the field's change over the last day", "sun": "the whole Sun's activity"}


def region_drivers(
    samples: Samples, influences: dict[str, np.ndarray], targets: int, inputs: dict[str, Any]
) -> np.ndarray:
    """Return (samples, targets) text that names the inputs which moved each probability most.

    `inputs` is that part of the model's card.
    """
    text = np.full((len(samples), targets), "", object)
    if not influences:
        return text
    moves = np.stack(list(influences.values()), axis=-1)
    words = np.array([_words(samples, driver, inputs) for driver in influences], object)
    phrases = np.stack(["lowered by " + words, "raised by " + words])
    sample = np.arange(len(samples))[:, None]
    for place, driver in enumerate(np.moveaxis(np.argsort(-np.abs(moves))[..., :MOST_DRIVERS], -1, 0)):
        move = np.take_along_axis(moves, driver[..., None], axis=-1)[..., 0]
        phrase = phrases[(move > 0).astype(int), driver, sample]
        # The first is named however small, unless it moved nothing.
        named = np.abs(move) > (LEAST_MOVE if place else 1e-6)
        text = np.where(named, text + "; " * bool(place) + phrase, text)
    return text


def disk_drivers(disks: Disks) -> list[str]:
    """Return one text for each disk."""
    regions = [f"{count} region{'s' * (count != 1)} on the disc" for count in disks.table["regions"]]
    if disks.flares is None:
        return regions
    flares = recent_flares(sun_past(disks.times, disks.flares))
    return [
        f"{seen}; {flared} on the whole Sun" if known else seen
        for seen, flared, known in zip(regions, flares, disks.has_history, strict=True)
    ]


def _words(samples: Samples, driver: str, inputs: dict[str, Any]) -> list[str]:
    if driver in inputs:
        values, deciles = samples.latest([driver])[driver], inputs[driver].get("deciles")
        places = np.interp(values, deciles, np.linspace(0, 100, 11)) if deciles else [None] * len(values)
        return [keyword_words(driver, value, place) for value, place in zip(values, places, strict=True)]
    if driver == "age":
        return [f"the region's {days:.1f} days in view" for days in samples.days_tracked()]
    if driver == "flares" and samples.flares is not None:
        return [
            f"flare history ({text})" for text in recent_flares(region_past(samples.table, samples.flares))
        ]
    return [_FIXED_WORDS.get(driver, driver)] * len(samples)
