"""A descent through the grid of kernel widths and penalties, which scores only a few of the grid's settings."""

from collections.abc import Callable
from functools import cache, partial

from heliaster.kernel_ridge.blocks import Array


def descend(score: Callable[[int, int], Array], estimates: Array) -> None:
    """Call `score` on settings of the grid until the best of those settings has no better neighbour.

    A width is as good as the sum over the targets of each target's lowest score at that width.

    Parameters
    ----------
    score
        Takes the index of a width and of a penalty, and returns each target's score (targets,). Lower is
        better. The function is called at most once for each setting, and keeps its own record of the results.
    estimates
        Cheap estimates (widths, penalties, targets) of all the scores. The descent starts at the best estimate.
        Widths and penalties must both be sorted.
    """
    n_widths, n_penalties, n_targets = estimates.shape
    score = cache(score)
    first_width = int(estimates.min(axis=1).sum(axis=1).argmin())
    best_penalties = {first_width: estimates[first_width].argmin(axis=0).tolist()}

    def target_score(width: int, target: int, penalty: int) -> float:
        return float(score(width, penalty)[target])

    @cache
    def width_score(width: int) -> float:
        nearest_width = min(best_penalties, key=lambda known: abs(known - width))
        penalties = [
            _local_minimum(partial(target_score, width, target), start, n_penalties)
            for target, start in enumerate(best_penalties[nearest_width])
        ]
        best_penalties[width] = penalties
        return sum(target_score(width, target, penalties[target]) for target in range(n_targets))

    _local_minimum(width_score, first_width, n_widths)


def _local_minimum(function: Callable[[int], float], start: int, length: int) -> int:
    """Step from `start` through range(length) for as long as `function` does not rise, and return the last index."""
    best = start
    for step in (-1, 1):
        while 0 <= best + step < length and function(best) >= function(best + step):
            best += step
    return best
