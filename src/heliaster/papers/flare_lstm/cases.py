"""Read the two data sets on which He et al.'s LSTM is reproduced: SOLAR-STORM2, and the one that they describe."""

from pathlib import Path

import numpy as np
import pandas as pd

from heliaster.core.progress import without_input_notes
from heliaster.flares import read_events, read_sharp
from heliaster.flares.comparison.folds import Fold
from heliaster.flares.comparison.trial import Trial
from heliaster.flares.data.events.classes import LISTED
from heliaster.flares.data.keywords import PAPER_KEYWORDS
from heliaster.flares.data.sharp import COLUMNS, STEP, harp_numbers, record_times
from heliaster.flares.features.cases import Cases
from heliaster.flares.features.columns import with_keywords
from heliaster.flares.features.labels import M48
from heliaster.flares.features.samples import samples_of_records
from heliaster.flares.inputs import Inputs
from heliaster.tables import read_table

_SPAN = (pd.Timestamp("2010-05-01"), pd.Timestamp("2017-06-01"))


@without_input_notes()
def solar_storm2_trial(data: Path) -> Trial:
    """Read the benchmark SOLAR-STORM2, with its own labels and its own split into training and test rows.

    `data` is the flare data folder, which holds papers_split/train.parquet and papers_split/test.parquet.
    """
    training_rows = _labelled_rows(data / "papers_split" / "train.parquet")
    test_rows = _labelled_rows(data / "papers_split" / "test.parquet")
    rows = pd.concat([training_rows.assign(test=False), test_rows.assign(test=True)])
    records = read_sharp(rows, series="definitive", clean=False)
    # Reading sorts the records, so the labels are matched to them again.
    matched = records[["harpnum", "time"]].merge(rows.drop_duplicates(["harpnum", "time"]))
    cases = Cases(samples_of_records(records), matched["label"].to_numpy(np.float32), M48)
    test = matched["test"].to_numpy()
    return Trial(cases, [Fold("test", ~test, test)], PAPER_KEYWORDS, "SOLAR-STORM2's split")


def _labelled_rows(path: Path) -> pd.DataFrame:
    """Read the paper's ten keywords and the label from one of SOLAR-STORM2's files. Skip rows with no keywords."""
    table = read_table(path, {**COLUMNS, "label": []})
    table.require("label", *PAPER_KEYWORDS)
    labels = table.numbers("label")
    bad = ~labels.isin([0, 1])
    if bad.any():
        table.refuse("label", bad, "is not 0 or 1. Write 1 where a flare followed, and 0 where none did.")
    values = pd.DataFrame(table.numbers_of(PAPER_KEYWORDS))
    rows = values.assign(harpnum=harp_numbers(table), time=record_times(table), label=labels)
    # A patch with no strong field lacks the keywords that are means. Zeros keep that row, as in the published test set.
    return rows[values.notna().any(axis=1)].fillna(0)


def described_cases(data: Path) -> Cases:
    """Build the data set that the paper describes: all regions from May 2010 to May 2017, every 96 minutes.

    The label is an M flare within 48 hours, by the classes as they were listed at the time.
    """
    records = read_sharp(data / "sharp" / "definitive_96min_2010_2019.parquet")
    records = records[records["time"].between(*_SPAN)].reset_index(drop=True)
    records = with_keywords(records, PAPER_KEYWORDS)
    flares = read_events(data / "events" / "swpc_flares_2010_2024.csv")
    return Cases.of(Inputs(records, flares=flares, scale=LISTED), M48, STEP)
