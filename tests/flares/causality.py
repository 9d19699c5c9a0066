"""The no-look-ahead check that every flare method must pass."""

import numpy as np
import pandas as pd

from heliaster import flares
from heliaster.flares.data.keywords import KEYWORDS


def with_another_future(records, events, time, seed):
    """Return `simulate`'s tables with what follows `time` changed, thinned or cut off altogether."""
    generator = np.random.default_rng(seed)
    records, events = records.copy(), events.copy()
    later = records["T_REC"] > time + pd.Timedelta(seconds=37)
    for keyword in records.filter(list(KEYWORDS)):
        records.loc[later, keyword] *= generator.uniform(0, 10, later.sum())
    records.loc[later, "NOAA_ARS"] = generator.choice(records["NOAA_ARS"], later.sum())
    records.loc[later, "HARPNUM"] = generator.choice(records["HARPNUM"], later.sum())
    records.loc[later, "LON_FWT"] = generator.uniform(-90, 90, later.sum())
    # A flare under way at the issue time has no class yet, so that is changed too.
    unknown = events["peak"] > time
    events.loc[unknown, "goes_class"] = generator.choice(["B1.0", "M5.0", "X9.0"], unknown.sum())
    events.loc[unknown, "noaa_ar"] = generator.choice(events["noaa_ar"], unknown.sum())
    kept = generator.choice([0, 0.5, 1])
    return (
        records[~later | (generator.random(len(records)) < kept)],
        events[~unknown | (generator.random(len(events)) < kept)],
    )


def with_other_summaries(summaries, time, seed):
    """Return `summaries_of`'s table with those issued after `time` changed, thinned or cut off."""
    generator = np.random.default_rng(seed)
    summaries = summaries.copy()
    later = pd.to_datetime(summaries["date"]) + pd.Timedelta(minutes=30) > time
    for column in summaries.columns.drop("date"):
        summaries.loc[later, column] = generator.choice(summaries[column], later.sum())
    return summaries[~later | (generator.random(len(summaries)) < generator.choice([0, 0.5, 1]))]


def assert_no_look_ahead(model, records, events, time, seed=0, summaries=None, **options):
    """Check that the forecast at `time` is the same, flags and drivers included, whatever happens later."""
    others = None if summaries is None else with_other_summaries(summaries, time, seed)
    options |= {"model": model, "at": time}
    pd.testing.assert_frame_equal(
        flares.forecast(records, events, summaries=summaries, **options),
        flares.forecast(*with_another_future(records, events, time, seed), summaries=others, **options),
        check_exact=True,
    )
