"""Small methods, and samples with a signal planted in them."""

import numpy as np
import pandas as pd
import pytest

from heliaster.flares import read_sharp
from heliaster.flares.data.sharp import STEP
from heliaster.flares.features.samples import samples_of_records
from heliaster.flares.method import make_method

METHODS = {
    "lstm": {"units": 8, "epochs": 4, "batch_size": 64, "learning_rate": 0.02},
    "svm": {"per_class": 300},
    "c45": {},
    "xgboost": {"rounds": 15},
    "random-forest": {"trees": 15, "per_tree": 500},
    "logistic": {},
}
KEYWORDS = ("MEANGBT", "MEANGBZ")


def small_method(name, **settings):
    if name == "lstm":
        pytest.importorskip("torch")
    return make_method(name, **METHODS[name] | settings)


def samples_of(sequences):
    """Make one region of each (steps, 2) sequence, and sample it at its last record."""
    regions, steps, _ = sequences.shape
    table = pd.DataFrame(sequences.reshape(-1, 2) + 10, columns=KEYWORDS).assign(
        HARPNUM=np.arange(regions).repeat(steps),
        time=np.tile(pd.date_range("2031-01-01", periods=steps, freq=STEP), regions),
    )
    return samples_of_records(read_sharp(table, series="nrt"))[steps - 1 :: steps]
