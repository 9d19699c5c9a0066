"""Tell what a flare list covers: from the user's word, from its format, or else from its flares.

The time between two successive flares is covered, unless the pause is longer than the Sun could have made it.
The limits below lie just beyond what SWPC's complete lists of 1996 to 2024 show.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from heliaster.flares.data.events.classes import (
    CLASS_FLUX,
    LISTED,
    MODERN,
    class_flux,
    least_flux,
    reaches,
)
from heliaster.flares.data.events.coverage import DAY, SHORT_LAG, Coverage, Statement

# With B flares listed, the longest real pause is 28 days, and 2.7 days while the X-ray background is bright.
_SHORTEST_GAP_DAYS, _LONGEST_PAUSE_DAYS = 3, 30
_BRIGHT_FLUX, _FLARES_FOR_BACKGROUND = 7e-7, 10
# In lists from B or from C up, no real pause is 5.5 times the third longest of the 300 on either side of it.
_NEIGHBOURS, _GAP_RATIO, _FEWEST_PAUSES = 300, 6, 20
# Real storms bring up to 21 M and X flares in a row, within 2.4 days.
_STRONG_RUN_FLARES, _STRONG_RUN_DAYS = 10, 7
# Up to 36 flares in a row have no region.
_UNASSIGNED_RUN_FLARES = 50
_ROTATION_DAYS = 27
# The sizes at which lists are cut. A list from M1.0 up on the scale of before 2020 begins at today's M1.4.
_USUAL_CUTS = (1, 1.4, *range(2, 11))
_FOREVER = np.array(["0001", "9999"], "datetime64[us]")


def coverage_of(flares: pd.DataFrame, statements: Sequence[Statement] = ()) -> Coverage:
    """Return what a table of flares covers. The user's `statements`, if there are any, settle the times."""
    pauses = _pauses(flares)
    if statements:
        return Coverage(_merge_alike(pd.concat([_stated(pauses, statement) for statement in statements])))
    if flares.empty:
        return Coverage(pauses[:0])
    starts = flares["start"].to_numpy()
    is_gap = _gaps(flares)
    # A flare between two gaps covers its own instant, which lets a forecast use it for a while.
    instants = pauses[1:].assign(end=starts)[np.r_[True, is_gap]]
    periods = _merge_alike(pd.concat([pauses[1:-1][~is_gap], instants]))
    return Coverage(periods, starts[-1] + _usual_silence(starts))


def declared_coverage(spans: Sequence[tuple[pd.Timestamp, pd.Timestamp]]) -> Coverage:
    """Return the coverage of files that declare their own start and end times, as SWPC's daily files do."""
    coverage = Coverage.complete(np.array(spans, "datetime64[us]").reshape(-1, 2))
    return replace(coverage, current_until=(coverage.periods["end"].max() + SHORT_LAG).to_datetime64())


def _pauses(flares: pd.DataFrame) -> pd.DataFrame:
    """Describe the time before the first flare, between each pair of flares, and after the last."""
    edges = np.r_[_FOREVER[0], flares["start"].to_numpy(), _FOREVER[1]]
    listed = _weakest_listed(flares, class_flux(flares["goes_class"]).to_numpy())
    modern = _weakest_listed(flares, flares["flux"].to_numpy())
    # The background blurs the limit of C flares by more than the two scales differ.
    modern = np.where(reaches(listed, "M"), modern, listed)
    limits = {MODERN: modern, LISTED: listed, "unassigned": _unassigned(flares)}
    # A pause has the limits of the flare before it, and the time before the list has those of the first flare.
    columns = {name: np.r_[values[:1].sum(), values] for name, values in limits.items()}
    columns["regions"] = columns.pop("unassigned") == 0
    return pd.DataFrame({"start": edges[:-1], "end": edges[1:]} | columns)


def _stated(pauses: pd.DataFrame, statement: Statement) -> pd.DataFrame:
    inside = pauses[(pauses["end"] >= statement.start) & (pauses["start"] <= statement.end)]
    inside = inside.assign(
        start=inside["start"].clip(lower=statement.start), end=inside["end"].clip(upper=statement.end)
    )
    if statement.flare_class is not None:
        inside[[MODERN, LISTED]] = least_flux(statement.flare_class)
    return inside


def _merge_alike(periods: pd.DataFrame) -> pd.DataFrame:
    """Join the periods that touch and have the same limits."""
    periods = periods.sort_values(["start", "end"], ignore_index=True)
    limits = periods[[MODERN, LISTED, "regions"]]
    is_new = (periods["start"] != periods["end"].shift()) | (limits != limits.shift()).any(axis=1)
    is_last = is_new.shift(-1, fill_value=True)
    return periods[is_new].assign(end=periods["end"][is_last].to_numpy()).reset_index(drop=True)


def _gaps(flares: pd.DataFrame) -> np.ndarray:
    """Mark the pauses between successive flares that are too long to be a quiet Sun."""
    pause_days = np.diff(flares["start"].to_numpy()) / DAY
    if len(pause_days) < _FEWEST_PAUSES:
        return pause_days > _LONGEST_PAUSE_DAYS
    flux = class_flux(flares["goes_class"]).to_numpy()
    years = flares["start"].dt.year.to_numpy()
    b_flares = np.bincount(years, ~reaches(flux, "C"))[years]
    is_gap = np.zeros(len(pause_days), bool)
    for place in np.flatnonzero(pause_days > _SHORTEST_GAP_DAYS):
        before, after = pause_days[:place][-_NEIGHBOURS:], pause_days[place + 1 :][:_NEIGHBOURS]
        longest_days = _GAP_RATIO * np.sort(np.r_[before, after])[-3]
        if min(b_flares[place : place + 2]) >= 3:
            # B flares come into view as the Sun grows quiet, so a real pause has weak flares on one side.
            flux_before = np.median(flux[: place + 1][-_FLARES_FOR_BACKGROUND:])
            flux_after = np.median(flux[place + 1 :][:_FLARES_FOR_BACKGROUND])
            is_bright = min(flux_before, flux_after) >= _BRIGHT_FLUX
            longest_days = min(longest_days, _SHORTEST_GAP_DAYS if is_bright else _LONGEST_PAUSE_DAYS)
        is_gap[place] = pause_days[place] > longest_days
    return is_gap


def _usual_silence(starts: np.ndarray) -> np.timedelta64:
    """Return how long after its last flare a list may still be up to date: ten of its recent pauses."""
    recent = starts[-41:]
    mean_pause = (recent[-1] - recent[0]) / max(len(recent) - 1, 1)
    return np.clip(10 * mean_pause, DAY, _LONGEST_PAUSE_DAYS * DAY)


def _weakest_listed(flares: pd.DataFrame, flux: np.ndarray) -> np.ndarray:
    """Return, at each flare, the flux from which the list was holding flares, on the scale of `flux`."""
    starts, is_strong = flares["start"].to_numpy(), flares["goes_class"].str[0].isin(["M", "X"]).to_numpy()
    runs = _long_runs(is_strong, starts, _STRONG_RUN_FLARES, _STRONG_RUN_DAYS)
    weakest = np.zeros(len(flares))
    for run in np.unique(runs):
        weakest[runs == run] = _lower_limit(flux[runs == run], starts[runs == run])
    return weakest


def _lower_limit(flux: np.ndarray, starts: np.ndarray) -> float:
    """Return the flux at which these flares were cut: the start of a letter, or a class such as M5."""
    letters = [letter for letter in CLASS_FLUX if reaches(flux.min(), letter)]
    if "C" not in letters:
        return 0.0
    letter_flux = CLASS_FLUX[letters[-1]]
    size = flux.min() / letter_flux
    # One flare in `size` exceeds that size, so this is the chance that all the flares of a full list do.
    chance = size ** -float(len(flux))
    is_brief = starts[-1] - starts[0] < _ROTATION_DAYS * DAY
    hidden_by_background = letters[-1] == "C" and (is_brief or size < 2)
    if chance > 0.01 or hidden_by_background:
        return letter_flux
    return letter_flux * max(cut for cut in _USUAL_CUTS if cut <= size * (1 + 1e-6))


def _unassigned(flares: pd.DataFrame) -> np.ndarray:
    """Mark the flares at which the list was not assigning regions. Flares below C often have none anyway."""
    has_no_region = flares["noaa_ar"].isna().to_numpy()
    if not reaches(flares["flux"].to_numpy(), "C").any():
        return np.zeros(len(flares), bool)
    return _long_runs(has_no_region, flares["start"].to_numpy(), _UNASSIGNED_RUN_FLARES, 0) > 0


def _long_runs(marked: np.ndarray, starts: np.ndarray, fewest_flares: int, fewest_days: int) -> np.ndarray:
    """Number the unbroken runs of `marked` flares that are long, or are the whole list. Other flares get 0."""
    firsts, stops = np.flatnonzero(np.diff(np.r_[0, marked, 0])).reshape(-1, 2).T
    lengths = stops - firsts
    is_long = (lengths >= fewest_flares) & (starts[stops - 1] - starts[firsts] >= fewest_days * DAY)
    runs = np.zeros(len(marked), int)
    for place in np.flatnonzero(is_long | (lengths == len(marked))):
        run = np.arange(firsts[place], stops[place])
        if firsts[place] > 0:
            # A run's first day may belong to the fuller list before it.
            run = run[starts[run] > starts[run[0]] + DAY]
        runs[run] = place + 1
    return runs
