"""Splits that keep a region's near-identical samples on one side."""

import numpy as np
import pandas as pd

from heliaster.flares.data.noaa import explode_regions

# Two solar rotations, so that few regions lie in two blocks.
_LONGEST_BLOCK = np.timedelta64(54, "D")


def time_blocks(times: np.ndarray, first: np.datetime64, last: np.datetime64, fewest: int) -> np.ndarray:
    """Number the `times` by the block that they lie in, where `first` to `last` is cut into at least `fewest`."""
    length = min(_LONGEST_BLOCK, (last - first) / fewest) + np.timedelta64(1, "h")
    return (times - first) // length


def region_groups(table: pd.DataFrame) -> np.ndarray:
    """Number the rows so that HARPs which share a NOAA region, even through others, share a number.

    `table` has `series`, `harpnum` and `noaa_ars`. HARP numbers of different series are unrelated.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    # A region that has no HARP is tied to other rows by its NOAA number alone.
    keys = table[["series", "harpnum"]].assign(alone=table["noaa_ars"].where(table["harpnum"].isna(), ""))
    harps = keys.groupby(list(keys), dropna=False).ngroup().to_numpy()
    rows, regions = explode_regions(table["noaa_ars"])
    nodes = harps.max() + 1 + pd.factorize(regions)[0]
    size = nodes.max(initial=harps.max()) + 1
    links = coo_array((np.ones(len(rows), bool), (harps[rows], nodes)), shape=(size, size))
    return pd.factorize(connected_components(links, directed=False)[1][harps])[0]


def group_folds(groups: np.ndarray, labels: np.ndarray, folds: int, seed: int = 0) -> np.ndarray:
    """Return each row's fold. Groups stay whole, and the flaring ones are dealt out evenly."""
    codes = pd.factorize(groups)[0]
    positives = np.bincount(codes, np.nan_to_num(labels))
    generator = np.random.default_rng(seed)
    by_activity = np.lexsort([generator.random(len(positives)), -positives])
    deals = generator.permuted(np.tile(np.arange(folds), (len(positives) // folds + 1, 1)), axis=1)
    return deals.ravel()[np.argsort(by_activity)][codes]
