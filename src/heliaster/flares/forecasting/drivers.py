"""Why the default method's forecast is what it is, in a forecaster's words."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from heliaster.flares.data.events.coverage import DAY, NEVER
from heliaster.flares.data.keywords import KEYWORDS
from heliaster.flares.features.history import Past, region_past, sun_past
from heliaster.flares.features.regions import Regions
from heliaster.flares.features.spots import pick
from heliaster.flares.methods.rate.features import OWN_COLUMN
from heliaster.flares.methods.rate.method import Rate
from heliaster.flares.methods.rate.rows import Rows

MOST_DRIVERS = 3
LEAST_MOVE = 0.15  # in log odds, or log hazard
_GREEK = {"A": "alpha", "B": "beta", "G": "gamma", "D": "delta"}


def region_drivers(regions: Regions, rows: Rows, method: Rate) -> np.ndarray:
    """Return one text for each region, naming the inputs that moved its chance of an M flare most."""
    moves, words = method.moves(rows), _Words(regions, rows, method)
    moves.loc[regions["due"], "position"] = 0  # every region that is due lies at the east limb
    ranked = np.argsort(-np.abs(moves.to_numpy()), axis=1)[:, :MOST_DRIVERS]
    moved = np.take_along_axis(moves.to_numpy(), ranked, axis=1)
    # The first is named however small, unless it moved nothing.
    named = np.abs(moved) > np.where(np.arange(ranked.shape[1]), LEAST_MOVE, 1e-4)
    phrases = np.full(ranked.shape, "", object)
    for column, driver in enumerate(moves):
        row, place = np.nonzero(named & (ranked == column))
        if len(row):
            raised = moved[row, place] > 0
            texts = zip(raised, words.of(str(driver), row, raised), strict=True)
            phrases[row, place] = [f"{'raised' if up else 'lowered'} by {text}" for up, text in texts]
    return _joined(phrases)


def disk_drivers(regions: Regions, risk: np.ndarray) -> np.ndarray:
    """Return one text for each issue time, given each region's chance of an M flare."""
    sun, table = regions.sun, regions.table
    harps = "HARP " + pd.Series(regions.of_harp(regions.harps.table["harpnum"], 0)).astype("str")
    ranked = table.assign(name=("AR " + table["noaa_ars"]).where(table["noaa_ar"] > 0, harps)).take(
        risk.argsort()
    )
    leading, due = (
        ranked[ranked["due"] == is_due].groupby("moment")["name"].last().reindex(sun.index)
        for is_due in (False, True)
    )
    count = pd.Series(regions.total(regions.active).astype(int))
    in_view = count.astype("str") + np.where(count == 1, " active region in view", " active regions in view")
    flares = pd.Series(recent_flares(sun_past(regions.times, regions.flares)), dtype="str")
    parts = [
        (in_view + (", led by " + leading).where(count > 1, "")).where(sun["sharp"] | sun["summaries"]),
        "old " + due + " due to return",
        (flares + " on the whole Sun").where(sun["flares"]),
    ]
    return _joined(np.column_stack([part.fillna("") for part in parts]))


def _joined(phrases: np.ndarray) -> np.ndarray:
    return np.array(["; ".join(filter(None, row)) for row in phrases.tolist()], object)


def recent_flares(past: Past, days: int = 2) -> list[str]:
    """Count each sample's flares in words."""
    at_least = np.column_stack([past.count(flare_class, days) for flare_class in "XMC"])
    exactly, span = np.diff(at_least, axis=1, prepend=0).tolist(), "48 h" if days == 2 else f"{days} days"
    counts = (", ".join(f"{n} {name}" for name, n in zip("XMC", row, strict=True) if n) for row in exactly)
    return [f"{count or 'no C, M or X flare'} in {span}" for count in counts]


def keyword_words(keyword: str, value: float, percentile: float | None) -> str:
    """Name a keyword with its value, its unit and, if known, its place among the training regions."""
    about = KEYWORDS.get(keyword)
    amount = f"{keyword} {value:.3g} {about.unit}" if about else f"{value:.3g}"
    return f"{about.meaning if about else keyword} ({amount}{'' if percentile is None else ', ' + _nth(percentile)})"


def _nth(percentile: float) -> str:
    place = min(max(round(percentile), 1), 99)
    return (
        f"{place}{'th' if 10 < place < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(place % 10, 'th')} percentile"
    )


class _Words:
    """Each driver in words, for chosen rows."""

    def __init__(self, regions: Regions, rows: Rows, method: Rate) -> None:
        self.regions, self.features, self.method = regions, rows.features, method

    def of(self, driver: str, rows: np.ndarray, raised: np.ndarray) -> list[str]:
        if driver == "field":
            return self._keywords(
                [name for name in self.method.keywords if name in KEYWORDS], driver, rows, raised
            )
        if driver.startswith(OWN_COLUMN):
            return self._keywords([driver.removeprefix(OWN_COLUMN)], driver, rows, raised)
        describe: Callable[[np.ndarray], list[str]] = getattr(self, f"_{driver}")
        return describe(rows)

    def _percentiles(self, feature: tuple[str, str], rows: np.ndarray) -> np.ndarray:
        knots, values = (
            self.method.percentiles_[:, self.features.columns.get_loc(feature)],
            self.features[feature].to_numpy()[rows],
        )
        return (np.searchsorted(knots, values) + np.searchsorted(knots, values, side="right") - 1) / 2

    def _of_summary(self, column: str, rows: np.ndarray) -> np.ndarray:
        return pick(self.regions.spots.table[column].to_numpy(), self.regions["summary"][rows])

    def _keywords(self, keywords: list[str], driver: str, rows: np.ndarray, raised: np.ndarray) -> list[str]:
        """Name the keyword that is most extreme in the direction of the move."""
        places = np.column_stack([self._percentiles((driver, keyword), rows) for keyword in keywords])
        chosen = np.where(raised, places.argmax(axis=1), places.argmin(axis=1))
        values = self.regions.harps.latest(keywords).to_numpy()[self.regions["harp"][rows]]
        return [
            keyword_words(keywords[k], value[k], place[k])
            for k, value, place in zip(chosen, values, places, strict=True)
        ]

    def _trend(self, rows: np.ndarray) -> list[str]:
        return ["the field's change over the last day"] * len(rows)

    def _spots(self, rows: np.ndarray) -> list[str]:
        columns = [self._of_summary(name, rows) for name in ("spot_class", "mag_class", "area")]
        return [
            f"its {'' if present else 'last '}spots ({group.capitalize()}"
            + (f" {'-'.join(map(_GREEK.__getitem__, magnetic))}" if isinstance(magnetic, str) else "")
            + (")" if np.isnan(area) else f", {area:,.0f} millionths, {_nth(place)})")
            for group, magnetic, area, place, present in zip(
                *columns, self._percentiles(("spots", "area"), rows), self.regions.spotted[rows], strict=True
            )
        ]

    def _spotless(self, rows: np.ndarray) -> list[str]:
        days = (
            self.regions["issue_time"][rows]
            - pick(self.regions.spots.valid, self.regions["summary"][rows], NEVER)
        ) / DAY
        return [
            f"the summary's age ({24 * age:.0f} h)"
            if spotted
            else f"having no spots (last seen {age:.1f} days ago)"
            for age, spotted in zip(days, self.regions.spotted[rows], strict=True)
        ]

    def _change(self, rows: np.ndarray) -> list[str]:
        spots, summary = self.regions.spots, self.regions["summary"][rows]
        growth = spots.area[summary] - pick(spots.area, spots.earlier(1)[summary])
        return [
            "being newly numbered"
            if np.isnan(change)
            else f"the change in its spots ({change:+,.0f} millionths in a day)"
            for change in growth
        ]

    def _return(self, rows: np.ndarray) -> list[str]:
        spots, previous = self.regions.spots, self.regions.previous[rows]
        pairs = zip(spots.number[previous], spots.peak_area[previous], strict=True)
        return [f"its last rotation (AR {number}, {area:,.0f} millionths)" for number, area in pairs]

    def _position(self, rows: np.ndarray) -> list[str]:
        return [
            f"its place ({abs(degrees):.0f} degrees {'east' if degrees < 0 else 'west'})"
            for degrees in self.regions["longitude"][rows]
        ]

    def _share(self, rows: np.ndarray) -> list[str]:
        regions = self.regions
        counts = regions.of_harp(regions.by_harp(np.ones(len(regions))))[rows].tolist()
        shares = self.features["share", "area"].where(regions.spotted).to_numpy()[rows]
        return [
            "having its HARP to itself"
            if count == 1
            else f"sharing its HARP ({count:.0f} regions{'' if np.isnan(share) else f', {share:.0%} of the spot area'})"
            for count, share in zip(counts, shares, strict=True)
        ]

    def _flares(self, rows: np.ndarray) -> list[str]:
        past = region_past(self.regions.table.take(rows), self.regions.flares)
        texts = np.where(past.count("C", 2) > 0, recent_flares(past), recent_flares(past, days=7)).tolist()
        places = self._percentiles(("flares", "flux_1d"), rows)
        return [f"flare history ({text}, {_nth(place)})" for text, place in zip(texts, places, strict=True)]

    def _sun(self, rows: np.ndarray) -> list[str]:
        return ["the whole Sun's activity"] * len(rows)
