"""Nearest-neighbour distances, and their use to find duplicate spectra and doubtful training labels."""

import numpy as np

_ROWS_AT_ONCE = 256
_DUPLICATE_RATIO, _ROUNDING = 3, 1e-3


def distance_to_nearest(
    points: np.ndarray,
    others: np.ndarray,
    *,
    rank: int = 1,
    stars: tuple[np.ndarray, np.ndarray] | None = None,
) -> np.ndarray:
    """Return the Euclidean distance from each row of `points` to its `rank`-th nearest row of `others`.

    `stars` holds the star numbers of `points` and of `others`. If it is given, a star is not its own neighbour.
    """
    # |p - o|^2 = |p|^2 + (|o|^2 - 2 p.o), and only the bracket decides which neighbour is nearest.
    norms = (others**2).sum(axis=1)
    nearest = (points**2).sum(axis=1)
    for start in range(0, len(points), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        excess = (-2 * points[rows]) @ others.T
        excess += norms
        if stars is not None:
            excess[stars[0][rows, None] == stars[1]] = np.inf
        nearest[rows] += excess.min(axis=1) if rank == 1 else np.partition(excess, rank - 1)[:, rank - 1]
    return np.sqrt(nearest.clip(min=0))


def has_duplicate(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Mark the rows of `points` that also occur, exactly or nearly, in `others`.

    A point counts as a duplicate if its nearest neighbour is three times closer than its second nearest, and three
    times closer than neighbours in `others` usually are.
    """
    points, others = points.astype(float), others.astype(float)
    usual = np.median(distance_to_nearest(others[:_ROWS_AT_ONCE], others, rank=2))
    nearest, second = (distance_to_nearest(points, others, rank=rank) for rank in (1, 2))
    return nearest < np.minimum(second, usual) / _DUPLICATE_RATIO + _ROUNDING


def label_weights(residuals: np.ndarray, isolation: np.ndarray) -> np.ndarray:
    """Return a weight from 0 to 1 for each training spectrum, which is low if its labels are probably wrong.

    `residuals` holds the cross-validation errors, of shape (spectra, labels), with NaN for a missing label.
    `isolation` is each spectrum's distance to the nearest other star. An isolated star is predicted badly even if
    its labels are right, so it is allowed larger residuals.
    """
    surprise = np.abs(residuals) / np.maximum(isolation, np.median(isolation) + 1e-9)[:, None]
    surprise /= np.nanmedian(surprise, axis=0) + 1e-9
    return (1 + np.nanmean(surprise**2, axis=1) / 9) ** -1.5
