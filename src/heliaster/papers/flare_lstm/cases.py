"""The two sets of cases on which the LSTM paper is reproduced."""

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
    """Return SOLAR-STORM2's training and test rows with their own labels, as one fold."""
    parts = [_labelled_rows(data / "papers_split" / f"{part}.parquet") for part in ("train", "test")]
    rows = pd.concat([parts[0].assign(test=False), parts[1].assign(test=True)])
    records = read_sharp(rows, series="definitive", clean=False)
    answers = records[["harpnum", "time"]].merge(rows.drop_duplicates(["harpnum", "time"]))
    cases = Cases(samples_of_records(records), answers["label"].to_numpy(np.float32), M48)
    test = answers["test"].to_numpy()
    return Trial(cases, [Fold("test", ~test, test)], PAPER_KEYWORDS, "SOLAR-STORM2's split")


def _labelled_rows(path: Path) -> pd.DataFrame:
    table = read_table(path, {**COLUMNS, "label": []})
    table.require("label", *PAPER_KEYWORDS)
    labels = table.numbers("label")
    if (bad := ~labels.isin([0, 1])).any():
        table.refuse("label", bad, "is not 0 or 1. Correct it.")
    values = pd.DataFrame(table.numbers_of(PAPER_KEYWORDS))
    rows = values.assign(harpnum=harp_numbers(table), time=record_times(table), label=labels)
    # A patch with no strong field has no means. Zeros keep it among the published number of test rows.
    return rows[values.notna().any(axis=1)].fillna(0)


def described_cases(data: Path) -> Cases:
    """Return what the text describes: all regions from May 2010 to May 2017, with classes as listed then."""
    records = read_sharp(data / "sharp" / "definitive_96min_2010_2019.parquet")
    records = with_keywords(records[records["time"].between(*_SPAN)].reset_index(drop=True), PAPER_KEYWORDS)
    flares = read_events(data / "events" / "swpc_flares_2010_2024.csv")
    return Cases.of(Inputs(records, flares=flares, scale=LISTED), M48, STEP)
