"""95% intervals of scores, which hold when few regions flared.

The forecasts of one region, or of the full disk in one solar rotation, succeed and fail together. The unit of
chance is therefore such a group, and not a single case. The intervals come from the jackknife. With G groups,
and d[g] the score without group g less the mean of those G scores,

    standard error = sqrt((G - 1) / G * sum(d**2))
    degrees of freedom = sum(d**2)**2 / sum(d**4)
    interval = score +- Student's t(0.975, degrees of freedom) * standard error

The degrees of freedom are Satterthwaite's. They count the groups that really move the score, so the interval
widens when one great region dominates.

A table of `cases` has the columns `happened` (0 or 1), `probability`, `alert` (0 or 1) and `group`. If it also
has a `seed`, it holds the same cases once for each seed, and its scores are the means over the seeds.
"""

from typing import Any

import numpy as np
import pandas as pd

from heliaster.flares.verification.metrics import COUNTS, SCORES, score_leaving_groups_out

FEWEST_GROUPS = 8
"""An interval needs this many groups with a flare, and this many with a quiet case. With fewer, the groups that
were seen say too little about those that were not: see scripts/score_intervals.py."""

_LOWEST_SCORE = pd.Series(dict.fromkeys(SCORES, 0.0) | {"tss": -1.0, "hss": -1.0, "bss": -np.inf})
_ROUNDING_ERROR = 1e-12


def scores_with_intervals(cases: pd.DataFrame) -> dict[str, Any]:
    """Return the number of `cases`, the confusion matrix, and each score with its `*_low` and `*_high` ends.

    Where there are too few groups, the ends are NaN and `interval_note` says why.
    """
    scores, left_out = _jackknife(cases)
    note = why_no_interval(cases)
    margin = _margin(left_out) * (np.nan if note else 1)
    low = (scores - margin).clip(lower=_LOWEST_SCORE.reindex(scores.index))
    high = (scores + margin).clip(upper=1)
    runs = _runs(cases)
    counts = {name: scores[name] if len(runs) > 1 else int(scores[name]) for name in COUNTS}
    return {"cases": len(runs[0])} | counts | _columns(scores, low, high) | {"interval_note": note}


def differences_with_intervals(cases: pd.DataFrame, reference: pd.DataFrame) -> dict[str, float]:
    """Return each score less the reference's as `*_difference`, with its `*_low` and `*_high` ends.

    The two tables hold the same cases in the same order. Each group is left out of both at once, so the luck
    that they share cancels.
    """
    scores, left_out = _jackknife(cases)
    reference_scores, reference_left_out = _jackknife(reference)
    difference = scores - reference_scores
    margin = _margin(left_out - reference_left_out)
    if np.array_equal(cases[["probability", "alert"]], reference[["probability", "alert"]]):
        margin[:] = 0
    if why_no_interval(cases):
        margin[:] = np.nan
    return _columns(difference, difference - margin, difference + margin, "_difference")


def why_no_interval(cases: pd.DataFrame) -> str:
    """Return the reason why these cases are too few for an interval, or "" if there are enough of them."""
    for outcome, words in ((1, "a flare"), (0, "a case with no flare")):
        count = cases["group"][cases["happened"] == outcome].nunique()
        if count < FEWEST_GROUPS:
            return (
                f"No interval is given: it takes {FEWEST_GROUPS} regions with {words}, or as many solar "
                f"rotations for the full disk, and these cases have {count}."
            )
    return ""


def frequency_interval(happened: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
    """Return the 95% interval of the share of cases that flared, or NaN if they lie in too few groups.

    This is the Clopper-Pearson interval for the number of independent cases that would give the jackknife's
    variance, as Korn and Graubard proposed for rare events in clustered samples.
    """
    from scipy.special import betaincinv

    codes = pd.factorize(groups)[0]
    sizes = np.bincount(codes)
    flares = np.bincount(codes, happened)
    if len(sizes) < FEWEST_GROUPS:
        return np.nan, np.nan
    share = happened.mean()
    left_out = pd.Series((flares.sum() - flares) / (sizes.sum() - sizes))
    variance = (len(sizes) - 1) * left_out.var(ddof=0)
    # Where all groups are alike nothing shows how their cases go together, so each group counts as one case.
    independent = min(share * (1 - share) / variance, len(happened)) if variance > 0 else len(sizes)
    flared, quiet = independent * share, independent * (1 - share)
    low = betaincinv(flared, quiet + 1, 0.025) if flared else 0.0
    high = betaincinv(flared + 1, quiet, 0.975) if quiet else 1.0
    return float(low), float(high)


def _runs(cases: pd.DataFrame) -> list[pd.DataFrame]:
    """Return the cases of each seed."""
    return [run for _, run in cases.groupby("seed")] if "seed" in cases else [cases]


def _jackknife(cases: pd.DataFrame) -> tuple[pd.Series, pd.DataFrame]:
    """Return the scores, and the scores without each group, as means over the seeds."""
    scores, left_out = zip(*map(_jackknife_of_run, _runs(cases)), strict=True)
    return sum(scores) / len(scores), sum(left_out) / len(left_out)


def _jackknife_of_run(cases: pd.DataFrame) -> tuple[pd.Series, pd.DataFrame]:
    return score_leaving_groups_out(
        cases["happened"].to_numpy(),
        cases["probability"].to_numpy(),
        cases["alert"].to_numpy(),
        pd.factorize(cases["group"])[0],
    )


def _margin(left_out: pd.DataFrame) -> pd.Series:
    """Return the half-width of each column's interval, from its values without each group."""
    from scipy.special import stdtrit

    group_count = len(left_out)
    squares = (left_out.to_numpy() - left_out.to_numpy().mean(axis=0)) ** 2
    standard_error = np.sqrt((group_count - 1) / group_count * squares.sum(axis=0))
    with np.errstate(invalid="ignore"):
        degrees_of_freedom = squares.sum(axis=0) ** 2 / (squares**2).sum(axis=0)
    margin = pd.Series(stdtrit(degrees_of_freedom, 0.975) * standard_error, left_out.columns)
    # A recall of 1 in every group seen does not show that it is 1 in all others.
    return margin.where(standard_error > _ROUNDING_ERROR)


def _columns(values: pd.Series, low: pd.Series, high: pd.Series, suffix: str = "") -> dict[str, float]:
    ends = {"": values, "_low": low, "_high": high}
    return {f"{name}{suffix}{end}": ends[end][name] for name in SCORES for end in ends}
