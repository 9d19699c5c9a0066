"""The column `drivers`: phrases that name the inputs which raised or lowered each forecast most."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from heliaster.flares.data.events.coverage import DAY, NEVER
from heliaster.flares.data.keywords import KEYWORDS, log_values
from heliaster.flares.features.groups import COLUMN, area_share, kept_keywords
from heliaster.flares.features.history import (
    FlareHistory,
    region_features,
    region_history_known,
    region_past,
    sun_past,
)
from heliaster.flares.features.labels import ranking_target
from heliaster.flares.features.regions import Regions, RegionSamples
from heliaster.flares.features.samples import Samples, pick
from heliaster.flares.forecasting.model import FlareModel

SPOT_AREA, FLARE_FLUX = "spots/area", "flares/flux_1d"
"""The two features, other than SHARP keywords, whose percentiles in the training data the drivers quote."""

_MOST_DRIVERS = 3
# A driver is named if it changes the log odds by this much. The strongest is named unless its effect is nil.
_LEAST_EFFECT = 0.15
_LEAST_STRONGEST_EFFECT = 1e-4
_MOST_SAMPLES_FOR_PERCENTILES = 20_000
_GREEK = {"A": "alpha", "B": "beta", "G": "gamma", "D": "delta"}
_AREA_UNIT = "millionths of a hemisphere"
_FIXED_WORDS = {
    "trend": "the change in its magnetic field over the last day",
    "sun": "the whole Sun's activity",
}


def training_percentiles(samples: Samples, keywords: Sequence[str]) -> dict[str, np.ndarray]:
    """Return the percentiles 0 to 100 of each keyword, of spot area and of recent flare flux in training.

    The drivers quote these percentiles. Quantities that span decades are taken as logarithms.
    """
    samples = samples[:: 1 + len(samples) // _MOST_SAMPLES_FOR_PERCENTILES]
    values = dict(zip(keywords, log_values(samples.latest(keywords), keywords).T, strict=True))
    if isinstance(samples, RegionSamples):
        values[SPOT_AREA] = _log_area(samples.regions, samples.rows)
    if samples.flares is not None:
        known = samples.table[region_history_known(samples.table, samples.flares)]
        values[FLARE_FLUX] = _log_flare_flux(region_past(known, samples.flares))
    return {
        name: np.nanpercentile(own, range(101)).astype(np.float32)
        for name, own in values.items()
        if not np.isnan(own).all()
    }


def sample_drivers(samples: Samples, regions: Regions, rows: np.ndarray, model: FlareModel) -> np.ndarray:
    """Return a text for each sample that names up to three inputs with the largest effect on its flare probability.

    An effect is measured in log odds, against a typical region, for the class and horizon that rank the
    regions. An example is "raised by flare history (1 X, 3 M in 48 h); lowered by its longitude (80 degrees
    west)".
    """
    method = model.method
    typical = {keyword: about["median"] for keyword, about in model.card["inputs"].items()}
    influences = method.influences(samples, typical) if len(samples) else {}
    if not influences:
        return np.full(len(samples), "", object)
    column = method.targets.index(ranking_target(method.targets))
    attributions = np.column_stack([influence[:, column] for influence in influences.values()])
    for index, driver in enumerate(influences):
        attributions[_would_mislead(driver, attributions[:, index], regions, rows), index] = 0

    # These arrays have shape (samples, drivers to name), with the strongest driver first.
    strongest = np.argsort(-np.abs(attributions), axis=1)[:, :_MOST_DRIVERS]
    effects = np.take_along_axis(attributions, strongest, axis=1)
    is_named = np.abs(effects) > _LEAST_EFFECT
    is_named[:, 0] = np.abs(effects[:, 0]) > _LEAST_STRONGEST_EFFECT
    phrases = np.full(strongest.shape, "", object)
    for index, driver in enumerate(influences):
        chosen, rank = np.nonzero(is_named & (strongest == index))
        if len(chosen):
            raised = effects[chosen, rank] > 0
            words = _DriverPhrases(samples[chosen], regions, rows[chosen], raised, model).of(driver)
            phrases[chosen, rank] = np.where(raised, "raised by ", "lowered by ").astype(object) + words
    return _joined(phrases)


def _would_mislead(driver: str, effect: np.ndarray, regions: Regions, rows: np.ndarray) -> np.ndarray:
    """Return a boolean for each sample: whether the driver's phrase would fail to explain its `effect`.

    Such a driver is skipped, and the next strongest driver is named in its place.
    """
    if driver == "position":
        # Every region that is due to return lies at the east limb.
        return regions["due"][rows]
    if driver == "change":
        # The phrase quotes the growth in spot area. That explains nothing if it is zero or opposes the effect,
        # or if the spots have since vanished or have been behind the limb for two weeks.
        is_past = regions["due"][rows] | ~regions.spotted[rows]
        return is_past | (_daily_growth(regions, rows) * effect <= 0)
    if driver == "spotless":
        # For a region that has spots, this driver reflects only the age of the latest summary.
        return regions.spotted[rows]
    return np.zeros(len(rows), bool)


def disk_drivers(samples: Samples, regions: Regions, risk: np.ndarray) -> np.ndarray:
    """Return a text for each issue time that describes the whole Sun's activity.

    The text counts the active regions and the recent flares. It also names the regions most likely to flare,
    one in view and one due to return. `risk` is each sample's probability of a flare.
    """
    sun, table = regions.sun, samples.table
    names = ("AR " + table["noaa_ars"]).where(samples.numbered, "HARP " + table["harpnum"].astype("str"))
    is_due = table["due"].to_numpy() if "due" in table else np.zeros(len(table), bool)
    by_risk = risk.argsort()

    def riskiest(among: np.ndarray) -> pd.Series:
        chosen = by_risk[among[by_risk]]
        last_of_each_time = names.take(chosen).groupby(samples.issue_times[chosen]).last()
        return last_of_each_time.reindex(regions.times).reset_index(drop=True)

    count = pd.Series(regions.total(regions.active).astype(int))
    in_view = count.astype("str") + np.where(count == 1, " active region in view", " active regions in view")
    led_by = (", led by " + riskiest(~is_due)).where(count > 1).fillna("")
    flares = pd.Series(_counted_flares(sun_past(regions.times, regions.flares)), dtype="str")
    parts = [
        (in_view + led_by).where(sun["sharp"] | sun["summaries"]),
        "old " + riskiest(is_due) + " due to return",
        (flares + " on the whole Sun").where(sun["flares"]),
    ]
    return _joined(np.column_stack([part.fillna("") for part in parts]))


@dataclass
class _DriverPhrases:
    """Writes the phrase that describes a driver, for each of the samples whose forecast names that driver.

    `rows` gives each sample's row in `regions`. `raised` is True where the driver raised the probability.
    """

    samples: Samples
    regions: Regions
    rows: np.ndarray
    raised: np.ndarray
    model: FlareModel

    def of(self, driver: str) -> np.ndarray:
        """Return the driver's phrase for each sample. An unknown driver, as from a plugin, is quoted by its name."""
        keywords = kept_keywords(self.model.method.keywords, self.model.method.without)
        describers: dict[str, Callable[[], list[str]]] = {
            "field": lambda: self._keywords([keyword for keyword in keywords if keyword in KEYWORDS]),
            "spots": self._spots,
            "spotless": self._spotless,
            "change": self._change,
            "return": self._return,
            "position": self._position,
            "share": self._share,
            "flares": self._flares,
            "age": self._age,
        }
        if driver.removeprefix(COLUMN) in keywords:
            return np.array(self._keywords([driver.removeprefix(COLUMN)]), object)
        if driver in describers:
            return np.array(describers[driver](), object)
        return np.full(len(self.rows), _FIXED_WORDS.get(driver, driver), object)

    @property
    def _summary(self) -> np.ndarray:
        return self.regions["summary"][self.rows]

    def _percentiles(self, name: str, values: np.ndarray) -> np.ndarray:
        """Return the percentile of each value in the training data, or NaN if the model does not record them."""
        if name not in self.model.percentiles:
            return np.full(len(values), np.nan)
        knots = self.model.percentiles[name]
        # A value that equals several percentiles, as zero often does, gets the middle one of them.
        first = np.searchsorted(knots, values)
        last = np.searchsorted(knots, values, side="right") - 1
        return (first + last) / 2

    def _keywords(self, keywords: list[str]) -> list[str]:
        """Describe the keyword with the highest percentile if the probability was raised, or else with the lowest."""
        latest = self.samples.latest(keywords)
        percentiles = np.column_stack(list(map(self._percentiles, keywords, log_values(latest, keywords).T)))
        extremes = np.where(self.raised, percentiles.argmax(axis=1), percentiles.argmin(axis=1))
        texts = []
        for extreme, values, own_percentiles in zip(extremes, latest.to_numpy(), percentiles, strict=True):
            keyword = keywords[extreme]
            value = values[extreme]
            percentile = _percentile_words(own_percentiles[extreme])
            if about := KEYWORDS.get(keyword):
                texts.append(f"{about.meaning} ({keyword} {value:.3g} {about.unit}{percentile})")
            else:
                texts.append(f"{keyword} ({value:.3g}{percentile})")
        return texts

    def _spots(self) -> list[str]:
        summaries = self.regions.spots.table.reindex(self._summary)
        percentiles = self._percentiles(SPOT_AREA, _log_area(self.regions, self.rows))
        texts = []
        for summary, percentile, spotted in zip(
            summaries.itertuples(), percentiles, self.regions.spotted[self.rows], strict=True
        ):
            classes = str(summary.spot_class).capitalize()
            if isinstance(summary.mag_class, str):
                classes += " " + "-".join(_GREEK[letter] for letter in summary.mag_class)
            area = (
                ""
                if pd.isna(summary.area)
                else f", area {summary.area:,.0f} {_AREA_UNIT}{_percentile_words(percentile)}"
            )
            texts.append(f"its {'' if spotted else 'last '}spots ({classes}{area})")
        return texts

    def _spotless(self) -> list[str]:
        days = (self.samples.issue_times - pick(self.regions.spots.valid, self._summary, NEVER)) / DAY
        return [f"having no spots (last seen {age:.1f} days ago)" for age in days]

    def _change(self) -> list[str]:
        return [
            "being newly numbered"
            if np.isnan(change)
            else f"the change in its spot area ({change:+,.0f} {_AREA_UNIT} in a day)"
            for change in _daily_growth(self.regions, self.rows)
        ]

    def _return(self) -> list[str]:
        spots, previous = self.regions.spots, self.regions.previous[self.rows]
        pairs = zip(spots.number[previous], spots.peak_area[previous], strict=True)
        return [
            f"its previous rotation (as AR {number}, with a spot area of up to {area:,.0f} {_AREA_UNIT})"
            for number, area in pairs
        ]

    def _position(self) -> list[str]:
        return [
            f"its longitude ({abs(degrees):.0f} degrees {'east' if degrees < 0 else 'west'})"
            for degrees in self.regions["longitude"][self.rows]
        ]

    def _share(self) -> list[str]:
        regions = self.regions
        counts = regions.of_harp(regions.by_harp(np.ones(len(regions))))[self.rows]
        shares = np.where(regions.spotted, area_share(regions), np.nan)[self.rows]
        texts = []
        for count, share in zip(counts.tolist(), shares.tolist(), strict=True):
            of_area = "" if np.isnan(share) else f", of whose spot area it has {share:.0%}"
            texts.append(
                "being the only region in its HARP"
                if count == 1
                else f"sharing its HARP ({count:.0f} regions{of_area})"
            )
        return texts

    def _flares(self) -> list[str]:
        past = region_past(self.samples.table, self.regions.flares)
        counts = np.where(
            past.count("C", 2) > 0, _counted_flares(past), _counted_flares(past, days=7)
        ).tolist()
        percentiles = self._percentiles(FLARE_FLUX, _log_flare_flux(past))
        return [
            f"flare history ({count}{_percentile_words(percentile)})"
            for count, percentile in zip(counts, percentiles, strict=True)
        ]

    def _age(self) -> list[str]:
        return [f"the region's {days:.1f} days in view" for days in self.samples.days_tracked()]


def _daily_growth(regions: Regions, rows: np.ndarray) -> np.ndarray:
    """Return each region's change in spot area over a day, in millionths of a hemisphere.

    The change is NaN for a region that was not in the previous day's summary.
    """
    spots, summary = regions.spots, regions["summary"][rows]
    return pick(spots.area, summary) - pick(spots.area, pick(spots.earlier(1), summary, -1))


def _log_area(regions: Regions, rows: np.ndarray) -> np.ndarray:
    return np.log(pick(regions.spots.area, regions["summary"][rows]) + 10).astype(np.float32)


def _log_flare_flux(past: FlareHistory) -> np.ndarray:
    return region_features(past)["flux_1d"].to_numpy(np.float32)


def _counted_flares(past: FlareHistory, days: int = 2) -> list[str]:
    """Return a phrase for each sample that counts its flares of the last `days`, such as "1 X, 3 M in 48 h"."""
    at_least = np.column_stack([past.count(flare_class, days) for flare_class in "XMC"])
    span = "48 h" if days == 2 else f"{days} days"
    texts = []
    for counts in np.diff(at_least, axis=1, prepend=0).tolist():
        listed = ", ".join(f"{count} {name}" for name, count in zip("XMC", counts, strict=True) if count)
        texts.append(f"{listed or 'no C, M or X flare'} in {span}")
    return texts


def _percentile_words(percentile: float) -> str:
    """Return a phrase such as ", 92nd percentile", or "" for NaN."""
    if math.isnan(percentile):
        return ""
    rounded = min(max(round(percentile), 1), 99)
    ending = "th" if 10 < rounded < 14 else {1: "st", 2: "nd", 3: "rd"}.get(rounded % 10, "th")
    return f", {rounded}{ending} percentile"


def _joined(phrases: np.ndarray) -> np.ndarray:
    """Join the phrases of each row with semicolons, and skip the empty phrases."""
    return np.array(["; ".join(filter(None, row)) for row in phrases.tolist()], object)
