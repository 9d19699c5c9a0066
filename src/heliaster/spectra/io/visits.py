"""Which spectra are visits of one star."""

import numpy as np
import pandas as pd

SAME_STAR_ARCSEC = 3.0


def number_stars(ids: pd.Series, ra: np.ndarray, dec: np.ndarray) -> np.ndarray:
    """Return a number for each spectrum's star: by its id, or by position in degrees where that is NaN."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    named = pd.factorize(ids)[0]
    placed = np.flatnonzero(np.isfinite(ra) & (np.abs(dec) <= 90))
    longitude, latitude = np.radians(ra[placed]), np.radians(dec[placed])
    ring = np.cos(latitude)
    directions = np.stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)], axis=1)
    close = placed[KDTree(directions).query_pairs(np.radians(SAME_STAR_ARCSEC / 3600), output_type="ndarray")]
    close = close[(named[close] < 0).any(axis=1)]
    # Each id is a node of its own, after those of the spectra.
    rows = np.flatnonzero(named >= 0)
    links = np.vstack([close, np.stack([rows, len(ids) + named[rows]], axis=1)])
    graph = coo_array((np.ones(len(links)), tuple(links.T)), shape=(2 * len(ids),) * 2)
    return connected_components(graph, directed=False)[1][: len(ids)]
