"""Read the text files of the SOLAR-STORM2 data set. Each line has an image's file name and then numbers."""

import re

import pandas as pd

from heliaster.core.files import PathLike, read_text
from heliaster.errors import InputError
from heliaster.flares.data.keywords import PAPER_KEYWORDS
from heliaster.flares.images.names import parse_names
from heliaster.tables import parse_table


def read_solar_storm2(path: PathLike) -> pd.DataFrame:
    """Read one text file of the SOLAR-STORM2 data set.

    Parameters
    ----------
    path : a file of keywords (`*_para_input.txt`) or of labels (`*_output.txt`). It may be gzipped.

    Returns
    -------
    A table with one row for each image, and the columns `file`, `series`, `HARPNUM` and `T_REC` (TAI). A file of
    keywords adds ten SHARP keywords. A file of labels adds `label`, which is 1 if a flare of M1.0 or more followed
    within 48 hours. The test set's anonymous regions become HARPs from 900,001 on, with days counted from 2016-01-01.
    """
    text = read_text(path).strip()
    width = len(text.partition("\n")[0].split())
    values = {2: ["label"], 11: list(PAPER_KEYWORDS)}.get(width)
    if values is None:
        raise InputError(
            f"{path}: the first line must hold an image's name and then either a label or ten keywords. "
            "Check that this is a file of SOLAR-STORM2."
        )
    columns = ["file", *values]
    lines = re.sub(r"[^\S\n]+", " ", text)
    table = parse_table(f"{' '.join(columns)}\n{lines}", str(path), dict.fromkeys(columns, ()))
    rows = parse_names(table.text("file")).drop(columns="segment")
    if (bad := rows["T_REC"].isna()).any():
        table.refuse("file", bad, "does not name a HARP and a time. Check the file.")
    rows.insert(0, "file", table.text("file"))
    rows[values] = pd.DataFrame(table.numbers_of(values))
    if "label" in rows and (bad := ~rows["label"].isin([0, 1])).any():
        table.refuse("label", bad, "is neither 0 nor 1. Correct it.")
    rows.attrs["name"] = str(path)
    return rows
