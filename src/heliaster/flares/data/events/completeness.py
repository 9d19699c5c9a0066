"""Work out when a flare list is complete: from `covers=`, from the file's own headers, or from its flares.

A pause is the time between two successive flares. A pause counts as covered, unless it is longer than a quiet Sun
can explain, in which case it is a gap in the data. The limits below lie just beyond the extremes of SWPC's
complete lists of 1996 to 2024.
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
from heliaster.flares.data.events.coverage import DAY, SHORT_LAG, Coverage, StatedCoverage

# With B flares listed, the longest real pause is 28 days, and 2.7 days while the X-ray background is bright.
_SHORTEST_GAP_DAYS, _LONGEST_PAUSE_DAYS = 3, 30
_BRIGHT_FLUX, _FLARES_FOR_BACKGROUND = 7e-7, 10
# In lists that reach down to B or C, no real pause is 5.5 times the third longest of the 600 pauses around it.
_NEIGHBOURS, _GAP_RATIO, _FEWEST_PAUSES = 300, 6, 20
# Real storms bring up to 21 M and X flares in a row, within 2.4 days.
_STRONG_RUN_FLARES, _STRONG_RUN_DAYS = 10, 7
# In SWPC's lists, up to 36 flares in a row have no region.
_UNASSIGNED_RUN_FLARES = 50
_ROTATION_DAYS = 27
# The sizes below which lists usually leave flares out. A cut at M1.0 on the pre-2020 scale is M1.4 today.
_USUAL_CUTS = (1, 1.4, *range(2, 11))
_FOREVER = np.array(["0001", "9999"], "datetime64[us]")


def coverage_of(flares: pd.DataFrame, statements: Sequence[StatedCoverage] = ()) -> Coverage:
    """Return the periods in which a table of flares is complete.

    The periods are those that the user gave in `statements`. Without any, they run from the first flare to the
    last, except for the pauses that are too long for a quiet Sun.
    """
    pauses = _pauses(flares)
    if statements:
        stated = pd.concat([_stated_periods(pauses, statement) for statement in statements])
        return Coverage(_merge_alike(stated))
    if flares.empty:
        return Coverage(pauses[:0])
    starts = flares["start"].to_numpy()
    is_gap = _gaps(flares)
    # A flare between two gaps covers its own instant, which lets a forecast use it for a while.
    instants = pauses[1:].assign(end=starts)[np.r_[True, is_gap]]
    covered_pauses = pauses[1:-1][~is_gap]
    periods = _merge_alike(pd.concat([covered_pauses, instants]))
    return Coverage(periods, starts[-1] + _grace_period(starts))


def declared_coverage(spans: Sequence[tuple[pd.Timestamp, pd.Timestamp]]) -> Coverage:
    """Return the coverage of files that declare their own start and end times, as SWPC's daily files do."""
    coverage = Coverage.complete(np.array(spans, "datetime64[us]").reshape(-1, 2))
    return replace(coverage, current_until=(coverage.periods["end"].max() + SHORT_LAG).to_datetime64())


def _pauses(flares: pd.DataFrame) -> pd.DataFrame:
    """Return the times before, between and after the flares, as rows with the columns of `Coverage.periods`."""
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


def _stated_periods(pauses: pd.DataFrame, statement: StatedCoverage) -> pd.DataFrame:
    """Return the pauses cut to a period that the user stated, with the user's weakest class if one was given."""
    inside = pauses[(pauses["end"] >= statement.start) & (pauses["start"] <= statement.end)]
    inside = inside.assign(
        start=inside["start"].clip(lower=statement.start), end=inside["end"].clip(upper=statement.end)
    )
    if statement.flare_class is not None:
        inside[[MODERN, LISTED]] = least_flux(statement.flare_class)
    return inside


def _merge_alike(periods: pd.DataFrame) -> pd.DataFrame:
    """Join the periods that touch and that agree in their weakest flux and in whether regions are assigned."""
    periods = periods.sort_values(["start", "end"], ignore_index=True)
    limits = periods[[MODERN, LISTED, "regions"]]
    is_new = (periods["start"] != periods["end"].shift()) | (limits != limits.shift()).any(axis=1)
    is_last = is_new.shift(-1, fill_value=True)
    return periods[is_new].assign(end=periods["end"][is_last].to_numpy()).reset_index(drop=True)


def _gaps(flares: pd.DataFrame) -> np.ndarray:
    """Return True for each pause between successive flares that is too long for a quiet Sun, so data is missing."""
    pause_days = np.diff(flares["start"].to_numpy()) / DAY
    if len(pause_days) < _FEWEST_PAUSES:
        return pause_days > _LONGEST_PAUSE_DAYS
    flux = class_flux(flares["goes_class"]).to_numpy()
    years = flares["start"].dt.year.to_numpy()
    b_flares_in_year = np.bincount(years, ~reaches(flux, "C"))[years]
    is_gap = np.zeros(len(pause_days), bool)
    for place in np.flatnonzero(pause_days > _SHORTEST_GAP_DAYS):
        before = pause_days[:place][-_NEIGHBOURS:]
        after = pause_days[place + 1 :][:_NEIGHBOURS]
        third_longest = np.sort(np.r_[before, after])[-3]
        longest_days = _GAP_RATIO * third_longest
        lists_b_flares = min(b_flares_in_year[place : place + 2]) >= 3
        if lists_b_flares:
            # B flares come into view as the Sun grows quiet, so a real pause has weak flares on one side.
            flux_before = np.median(flux[: place + 1][-_FLARES_FOR_BACKGROUND:])
            flux_after = np.median(flux[place + 1 :][:_FLARES_FOR_BACKGROUND])
            is_bright = min(flux_before, flux_after) >= _BRIGHT_FLUX
            longest_days = min(longest_days, _SHORTEST_GAP_DAYS if is_bright else _LONGEST_PAUSE_DAYS)
        is_gap[place] = pause_days[place] > longest_days
    return is_gap


def _grace_period(starts: np.ndarray) -> np.timedelta64:
    """Return how long after its last flare a list counts as up to date: ten mean pauses, from 1 to 30 days."""
    recent = starts[-41:]
    mean_pause = (recent[-1] - recent[0]) / max(len(recent) - 1, 1)
    return np.clip(10 * mean_pause, DAY, _LONGEST_PAUSE_DAYS * DAY)


def _weakest_listed(flares: pd.DataFrame, flux: np.ndarray) -> np.ndarray:
    """Return, for each flare, the weakest peak flux that the list was including at that time, in W/m2.

    A long run of M and X flares alone shows a stretch in which weaker flares were left out, and is judged by
    itself.
    """
    starts, is_strong = flares["start"].to_numpy(), flares["goes_class"].str[0].isin(["M", "X"]).to_numpy()
    runs = _long_runs(is_strong, starts, _STRONG_RUN_FLARES, _STRONG_RUN_DAYS)
    weakest = np.zeros(len(flares))
    for run in np.unique(runs):
        weakest[runs == run] = _lower_limit(flux[runs == run], starts[runs == run])
    return weakest


def _lower_limit(flux: np.ndarray, starts: np.ndarray) -> float:
    """Return the flux, such as that of M1 or M5, below which a list evidently leaves flares out.

    The result is 0 if the list has flares below C.
    """
    letters = [letter for letter in CLASS_FLUX if reaches(flux.min(), letter)]
    if "C" not in letters:
        return 0.0
    letter_flux = CLASS_FLUX[letters[-1]]
    size = flux.min() / letter_flux
    # By the power law of flare sizes, a share 1 / size of a letter's flares exceeds `size`. So this is the chance
    # that all the flares would exceed it if the list were complete from the start of the letter.
    chance = size ** -float(len(flux))
    is_brief = starts[-1] - starts[0] < _ROTATION_DAYS * DAY
    hidden_by_background = letters[-1] == "C" and (is_brief or size < 2)
    if chance > 0.01 or hidden_by_background:
        return letter_flux
    return letter_flux * max(cut for cut in _USUAL_CUTS if cut <= size * (1 + 1e-6))


def _unassigned(flares: pd.DataFrame) -> np.ndarray:
    """Return True for the flares in a long run without NOAA regions, in which the list was not assigning any."""
    has_no_region = flares["noaa_ar"].isna().to_numpy()
    # Flares below C often have no region anyway, so a list of only those shows nothing.
    if not reaches(flares["flux"].to_numpy(), "C").any():
        return np.zeros(len(flares), bool)
    return _long_runs(has_no_region, flares["start"].to_numpy(), _UNASSIGNED_RUN_FLARES, 0) > 0


def _long_runs(marked: np.ndarray, starts: np.ndarray, fewest_flares: int, fewest_days: int) -> np.ndarray:
    """Give each long, unbroken run of `marked` flares its own positive number, and all other flares 0.

    A run is long if it has `fewest_flares` and lasts `fewest_days`, or if it is the whole list.
    """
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
