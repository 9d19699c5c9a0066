import numpy as np
import pytest

from heliaster.flares.data.simulation import simulate


@pytest.fixture(scope="session")
def world():
    """Records of 24 regions, with a column `mine` that is high a day before an M flare, and their flares."""
    records, events = simulate(24, seed=2)
    strong = events[events["goes_class"].str[0].isin(["M", "X"])]
    pairs = records.reset_index().merge(strong, left_on="NOAA_ARS", right_on="noaa_ar")
    hours = (pairs["start"] - pairs["T_REC"]) / np.timedelta64(1, "h")
    flared = records.index.isin(pairs.loc[hours.between(0, 48), "index"])
    noise = np.random.default_rng(0).normal(size=len(records))
    return records.assign(mine=1e24 * (4 * flared + noise - 2)), events, flared
