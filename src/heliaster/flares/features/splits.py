"""Split samples into training and test sets so that the nearly identical samples of one region stay together."""

import numpy as np
import pandas as pd

from heliaster.flares.data.noaa import explode_regions

# Two solar rotations, so that few regions lie in two blocks.
_LONGEST_BLOCK = np.timedelta64(54, "D")


def time_blocks(times: np.ndarray, first: np.datetime64, last: np.datetime64, fewest: int) -> np.ndarray:
    """Cut the period from `first` to `last` into equal blocks, and return the block number of each of the `times`.

    There are at least `fewest` blocks, and each is at most about 54 days long.
    """
    length = min(_LONGEST_BLOCK, (last - first) / fewest) + np.timedelta64(1, "h")
    return (times - first) // length


def region_groups(table: pd.DataFrame) -> np.ndarray:
    """Return a group number for each row. HARPs that share a NOAA region, directly or in a chain, form one group.

    `table` has the columns `series`, `harpnum` and `noaa_ars`. Equal HARP numbers in different SHARP series are
    treated as different HARPs.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    # A region that has no HARP is tied to other rows by its NOAA number alone.
    keys = table[["series", "harpnum"]].assign(alone=table["noaa_ars"].where(table["harpnum"].isna(), ""))
    harps = keys.groupby(list(keys), dropna=False).ngroup().to_numpy()
    rows, regions = explode_regions(table["noaa_ars"])
    # The groups are the connected parts of a graph whose nodes are the HARPs, followed by the NOAA regions.
    region_nodes = harps.max() + 1 + pd.factorize(regions)[0]
    size = region_nodes.max(initial=harps.max()) + 1
    links = coo_array((np.ones(len(rows), bool), (harps[rows], region_nodes)), shape=(size, size))
    _, component_of_node = connected_components(links, directed=False)
    return pd.factorize(component_of_node[harps])[0]


def group_folds(groups: np.ndarray, labels: np.ndarray, folds: int, seed: int = 0) -> np.ndarray:
    """Assign each row to one of `folds` cross-validation folds, and keep each group of rows in one fold.

    The groups are sorted by their number of positive `labels`. Each run of `folds` groups is then spread over the
    folds in random order, so that all folds get a similar number of flares.
    """
    codes = pd.factorize(groups)[0]
    positives = np.bincount(codes, np.nan_to_num(labels))
    generator = np.random.default_rng(seed)
    by_activity = np.lexsort([generator.random(len(positives)), -positives])
    rounds = len(positives) // folds + 1
    fold_by_rank = generator.permuted(np.tile(np.arange(folds), (rounds, 1)), axis=1).ravel()
    rank_of_group = np.argsort(by_activity)
    return fold_by_rank[rank_of_group][codes]
