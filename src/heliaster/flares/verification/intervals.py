"""95% confidence intervals of flare scores, which stay honest when few regions flared.

The forecasts of one region, or of the full disk in one solar rotation, are correlated. Each region or
rotation is therefore one group, and counts as one independent sample. The intervals come from the jackknife.
With G groups, and d[g] the score without group g minus the mean of those G scores::

    standard error = sqrt((G - 1) / G * sum(d**2))
    degrees of freedom = sum(d**2)**2 / sum(d**4)
    interval = score +- Student's t(0.975, degrees of freedom) * standard error

The degrees of freedom are Satterthwaite's. They count the groups that really move the score, so the interval
widens when one very active region dominates.

A table of `cases` has the columns `happened` (0 or 1), `probability`, `alert` (0 or 1) and `group`. A table
that also has the column `seed` holds the same cases once for each random seed, and its scores are the means
over the seeds.
"""

from typing import Any

import numpy as np
import pandas as pd

from heliaster.flares.verification.metrics import COUNTS, SCORES, score_leaving_groups_out

FEWEST_GROUPS = 8
"""An interval needs this many groups with a flare, and this many groups with a quiet case. With fewer groups,
too few of the intervals hold the true score, as scripts/score_intervals.py measures."""

_LOWEST_SCORE = pd.Series(dict.fromkeys(SCORES, 0.0) | {"tss": -1.0, "hss": -1.0, "bss": -np.inf})
_ROUNDING_ERROR = 1e-12


def scores_with_intervals(cases: pd.DataFrame) -> dict[str, Any]:
    """Return the number of cases, the confusion matrix, and every score with its 95% confidence interval.

    The ends of an interval are named after the score, such as `bss_low` and `bss_high`. If too few regions
    flared, the ends are NaN and `interval_note` gives the reason.
    """
    scores, left_out = _jackknife(cases)
    note = why_no_interval(cases)
    margin = _margin(left_out)
    if note:
        margin[:] = np.nan
    low = (scores - margin).clip(lower=_LOWEST_SCORE.reindex(scores.index))
    high = (scores + margin).clip(upper=1)
    runs = _runs(cases)
    # A count that is averaged over several seeds need not be a whole number.
    counts = {name: scores[name] if len(runs) > 1 else int(scores[name]) for name in COUNTS}
    return {"cases": len(runs[0])} | counts | _with_interval_ends(scores, low, high) | {"interval_note": note}


def differences_with_intervals(cases: pd.DataFrame, reference: pd.DataFrame) -> dict[str, float]:
    """Return each score of `cases` minus the same score of `reference`, with a paired 95% confidence interval.

    The results have names such as `bss_difference`, `bss_difference_low` and `bss_difference_high`. The two
    tables must hold the same cases in the same order. The jackknife leaves each group out of both tables at
    once, so the sampling error that the two forecasters share cancels.
    """
    scores, left_out = _jackknife(cases)
    reference_scores, reference_left_out = _jackknife(reference)
    difference = scores - reference_scores
    margin = _margin(left_out - reference_left_out)
    if np.array_equal(cases[["probability", "alert"]], reference[["probability", "alert"]]):
        margin[:] = 0
    if why_no_interval(cases):
        margin[:] = np.nan
    return _with_interval_ends(difference, difference - margin, difference + margin, "_difference")


def why_no_interval(cases: pd.DataFrame) -> str:
    """Return a sentence on why the cases are too few for a confidence interval, or "" if they are enough."""
    for outcome, description in ((1, "a flare"), (0, "a forecast that no flare followed")):
        group_count = cases["group"][cases["happened"] == outcome].nunique()
        if group_count < FEWEST_GROUPS:
            return (
                f"The scores have no confidence intervals. An interval needs at least {FEWEST_GROUPS} "
                f"regions (or solar rotations, for the full disk) with {description}, and these cases have "
                f"{group_count}."
            )
    return ""


def frequency_interval(happened: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
    """Return the 95% confidence interval of the share of cases that flared, or NaN for too few groups.

    Cases of one group are correlated, so they are worth fewer independent cases. That effective number is
    share * (1 - share) / variance, with the variance from the jackknife. The result is the Clopper-Pearson
    interval for the effective number, as Korn and Graubard proposed for rare events in clustered samples.
    """
    from scipy.special import betaincinv

    group_index = pd.factorize(groups)[0]
    group_sizes = np.bincount(group_index)
    group_flares = np.bincount(group_index, happened)
    group_count = len(group_sizes)
    if group_count < FEWEST_GROUPS:
        return np.nan, np.nan

    share = happened.mean()
    share_without_group = (group_flares.sum() - group_flares) / (group_sizes.sum() - group_sizes)
    variance = (group_count - 1) * share_without_group.var()
    # If every group has the same share, the correlation cannot be estimated. Each group then counts as one case.
    effective_cases = min(share * (1 - share) / variance, len(happened)) if variance > 0 else group_count
    flared = effective_cases * share
    quiet = effective_cases * (1 - share)
    low = betaincinv(flared, quiet + 1, 0.025) if flared else 0.0
    high = betaincinv(flared + 1, quiet, 0.975) if quiet else 1.0
    return float(low), float(high)


def _runs(cases: pd.DataFrame) -> list[pd.DataFrame]:
    """Split the cases into one table for each random seed."""
    return [run for _, run in cases.groupby("seed")] if "seed" in cases else [cases]


def _jackknife(cases: pd.DataFrame) -> tuple[pd.Series, pd.DataFrame]:
    """Return the scores of all the cases, and the scores with each group left out, as means over the seeds."""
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
    """Return the half-width of each score's interval, from a (groups, scores) table of jackknife values."""
    from scipy.special import stdtrit

    group_count = len(left_out)
    values = left_out.to_numpy()
    squares = (values - values.mean(axis=0)) ** 2
    standard_error = np.sqrt((group_count - 1) / group_count * squares.sum(axis=0))
    with np.errstate(invalid="ignore"):
        degrees_of_freedom = squares.sum(axis=0) ** 2 / (squares**2).sum(axis=0)
    margin = pd.Series(stdtrit(degrees_of_freedom, 0.975) * standard_error, left_out.columns)
    # A score that never varies gets no interval: a recall of 1 in every region seen does not prove a recall of 1.
    return margin.where(standard_error > _ROUNDING_ERROR)


def _with_interval_ends(
    values: pd.Series, low: pd.Series, high: pd.Series, suffix: str = ""
) -> dict[str, float]:
    """Name each score and the two ends of its interval, such as `bss`, `bss_low` and `bss_high`."""
    ends = {"": values, "_low": low, "_high": high}
    return {f"{name}{suffix}{end}": ends[end][name] for name in SCORES for end in ends}
