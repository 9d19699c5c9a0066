"""The text files of the SOLAR-STORM2 data set: one line an image, its name and then numbers."""

import re

import pandas as pd

from heliaster.core.files import PathLike, read_text
from heliaster.errors import InputError
from heliaster.flares.data.keywords import PAPER_KEYWORDS
from heliaster.flares.images.names import parse_names
from heliaster.tables import parse_table


def read_solar_storm2(path: PathLike) -> pd.DataFrame:
    """Read a parameter file (`*_para_input.txt`) or a label file (`*_output.txt`), gzipped or not.

    Returns
    -------
    `file`, `series`, `HARPNUM` and `T_REC` (TAI), then the papers' ten keywords or `label` (1: an M1.0+ flare
    within 48 hours). Anonymised names get the placeholders that `parse_names` describes.
    """
    text = read_text(path).strip()
    width = len(text.partition("\n")[0].split())
    values = {2: ["label"], 11: list(PAPER_KEYWORDS)}.get(width)
    if values is None:
        raise InputError(
            f"{path}: the first line is not an image's name and then a label or ten keywords. Check the file."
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
