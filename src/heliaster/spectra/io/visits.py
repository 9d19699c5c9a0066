"""Group spectra by star, so that repeated observations (visits) can be combined or compared."""

import numpy as np
import pandas as pd

SAME_STAR_ARCSEC = 3.0


def number_stars(ids: pd.Series, ra: np.ndarray, dec: np.ndarray) -> np.ndarray:
    """Return an integer for each spectrum, which is the same for all the spectra of one star.

    Spectra with the same id belong to one star. A spectrum whose id is NaN belongs to the star of any spectrum
    within 3 arcseconds. All arguments have shape (spectra,), and `ra` and `dec` are in degrees.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    count = len(ids)
    id_codes = pd.factorize(ids)[0]  # -1 where there is no id

    with_position = np.flatnonzero(np.isfinite(ra) & (np.abs(dec) <= 90))
    longitude, latitude = np.radians(ra[with_position]), np.radians(dec[with_position])
    x = np.cos(latitude) * np.cos(longitude)
    y = np.cos(latitude) * np.sin(longitude)
    tree = KDTree(np.stack([x, y, np.sin(latitude)], axis=1))
    close_pairs = with_position[tree.query_pairs(np.radians(SAME_STAR_ARCSEC / 3600), output_type="ndarray")]
    position_links = close_pairs[(id_codes[close_pairs] < 0).any(axis=1)]

    # The graph has a node for each spectrum, followed by a node for each id. A star is a connected component.
    with_id = np.flatnonzero(id_codes >= 0)
    id_links = np.stack([with_id, count + id_codes[with_id]], axis=1)
    links = np.vstack([position_links, id_links])
    graph = coo_array((np.ones(len(links)), tuple(links.T)), shape=(2 * count, 2 * count))
    _, components = connected_components(graph, directed=False)
    return components[:count]
