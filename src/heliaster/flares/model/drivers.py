"""Why a forecast is what it is, in a forecaster's words."""

import numpy as np
import pandas as pd

from heliaster.flares.data.keywords import KEYWORDS
from heliaster.flares.model.disk import Disks
from heliaster.flares.samples import Samples
from heliaster.flares.samples.history import Past, region_past, sun_past

_MOST_DRIVERS = 3
_LEAST_MOVE = 0.15  # in log odds
_FIXED_WORDS = {"trend": "the field's change over the last day", "sun": "the whole Sun's activity"}


def region_drivers(samples: Samples, influences: dict[str, np.ndarray], targets: int) -> np.ndarray:
    """Return (samples, targets) text that names the inputs which moved each probability most."""
    text = np.full((len(samples), targets), "", object)
    if not influences:
        return text
    moves = np.stack(list(influences.values()), axis=-1)
    words = np.array([_words(samples, driver) for driver in influences], object)
    phrases = np.stack(["lowered by " + words, "raised by " + words])
    sample = np.arange(len(samples))[:, None]
    for place, driver in enumerate(np.moveaxis(np.argsort(-np.abs(moves))[..., :_MOST_DRIVERS], -1, 0)):
        move = np.take_along_axis(moves, driver[..., None], axis=-1)[..., 0]
        phrase = phrases[(move > 0).astype(int), driver, sample]
        # The first is named however small, unless it moved nothing.
        named = np.abs(move) > (_LEAST_MOVE if place else 1e-6)
        text = np.where(named, text + "; " * bool(place) + phrase, text)
    return text


def disk_drivers(disks: Disks) -> list[str]:
    """Return one text for each disk."""
    regions = [f"{count} region{'s' * (count != 1)} on the disc" for count in disks.table["regions"]]
    if disks.flares is None:
        return regions
    flares = _recent_flares(sun_past(disks.times, disks.flares))
    return [
        f"{seen}; {flared} on the whole Sun" if known else seen
        for seen, flared, known in zip(regions, flares, disks.has_history, strict=True)
    ]


def _words(samples: Samples, driver: str) -> list[str]:
    if driver in KEYWORDS:
        return [
            f"{KEYWORDS[driver].meaning} ({driver} {value:.3g})" for value in samples.latest([driver])[driver]
        ]
    if driver == "age":
        return [f"the region's {days:.1f} days in view" for days in samples.days_tracked()]
    if driver == "flares" and samples.flares is not None:
        return [
            f"flare history ({text})" for text in _recent_flares(region_past(samples.table, samples.flares))
        ]
    return [_FIXED_WORDS.get(driver, driver)] * len(samples)


def _recent_flares(past: Past) -> list[str]:
    at_least = pd.DataFrame({flare_class: past.count(flare_class, days=2) for flare_class in "XMC"})
    exactly = np.diff(at_least, axis=1, prepend=0).tolist()
    counts = (", ".join(f"{n} {name}" for name, n in zip("XMC", row, strict=True) if n) for row in exactly)
    return [f"{count or 'no C, M or X flare'} in 48 h" for count in counts]
