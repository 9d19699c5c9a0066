"""How far points lie from those of a training set, and what that says of their labels."""

import numpy as np

_ROWS_AT_ONCE = 256
_TWIN_RATIO, _ROUNDING = 3, 1e-3


def distance_to_nearest(
    points: np.ndarray,
    others: np.ndarray,
    *,
    rank: int = 1,
    stars: tuple[np.ndarray, np.ndarray] | None = None,
) -> np.ndarray:
    """Return each point's distance to its `rank`-th nearest among `others`, (points,).

    `stars` numbers the stars of both sets, and keeps a star from being its own neighbour.
    """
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
    """Mark the points that are among `others`, or nearly so, (points,).

    Such a point is three times nearer to one of them than to the next, and than they usually are to each other.
    """
    points, others = points.astype(float), others.astype(float)
    usual = np.median(distance_to_nearest(others[:_ROWS_AT_ONCE], others, rank=2))
    nearest, second = (distance_to_nearest(points, others, rank=rank) for rank in (1, 2))
    return nearest < np.minimum(second, usual) / _TWIN_RATIO + _ROUNDING


def label_weights(residuals: np.ndarray, isolation: np.ndarray) -> np.ndarray:
    """Return weights that fall for labels that are probably wrong.

    A rare star is predicted badly even when its label is right, so it is allowed a larger residual.
    `residuals` (spectra, labels) is NaN where a label is missing.
    """
    surprise = np.abs(residuals) / np.maximum(isolation, np.median(isolation) + 1e-9)[:, None]
    surprise /= np.nanmedian(surprise, axis=0) + 1e-9
    return (1 + np.nanmean(surprise**2, axis=1) / 9) ** -1.5
