"""The labelled images and keywords on which the multimodal paper can be reproduced."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from heliaster.core.files import PathLike
from heliaster.core.progress import without_input_notes
from heliaster.errors import InputError
from heliaster.flares.data.keywords import CORE_KEYWORDS, PAPER_KEYWORDS
from heliaster.flares.features.cases import Cases
from heliaster.flares.features.columns import with_keywords
from heliaster.flares.features.labels import M48
from heliaster.flares.features.samples import samples_of_records
from heliaster.flares.images.locations import file_name
from heliaster.flares.images.solar_storm2 import read_solar_storm2
from heliaster.flares.inputs import read_sharp
from heliaster.flares.methods.magnetograms.image_classifier import has_image
from heliaster.tables import read_table

_PATCHES = "paired_sharp_nrt.csv"
_PATCHES_TESTED_FROM = pd.Timestamp("2026-03-20")


class DataSet(NamedTuple):
    """Cases that all have an image and `keywords`. No region is on both sides."""

    training: Cases
    test: Cases
    keywords: tuple[str, ...]
    description: str


@without_input_notes()
def read_data_set(folder: PathLike, size: int) -> DataSet:
    """Read SOLAR-STORM2, or else the 2026 patches, from anywhere in `folder`. Images are cached at `size`."""
    folder = Path(folder)
    if _find(folder, "train_para_input*") and _find(folder, "train_output*"):
        return _solar_storm2(folder, size)
    if index := _find(folder, _PATCHES):
        return _patches(index, size)
    raise InputError(
        f"{folder}: holds neither SOLAR-STORM2's train_para_input and train_output files nor {_PATCHES}. "
        "Give the folder of one of those data sets."
    )


def _find(folder: Path, pattern: str) -> Path | None:
    return min(folder.rglob(pattern), default=None)


def _patches(index: Path, size: int) -> DataSet:
    table = read_table(index, {"file": [], "m_48h": []})
    table.require("file", "m_48h")
    labels = table.numbers("m_48h").set_axis(table.text("file"))
    cases = _cases(read_sharp(index, images=index), CORE_KEYWORDS, labels, size)
    test = _first_seen(cases) >= _PATCHES_TESTED_FROM
    description = f"Patches of 64 x 64 pixels, tested on the regions from {_PATCHES_TESTED_FROM:%Y-%m-%d} on"
    return _split(cases, test, CORE_KEYWORDS, description)


def _solar_storm2(folder: Path, size: int) -> DataSet:
    """Its test labels were never published. Without them, the last fifth of the training regions stands in."""
    parts = [
        files
        for part in ("train", "test")
        if all(files := [_find(folder, f"{part}_{kind}*") for kind in ("para_input", "output")])
    ]
    parameters, answers = (
        [read_solar_storm2(path) for path in paths if path] for paths in zip(*parts, strict=True)
    )
    records = read_sharp(parameters, images=[folder, *sorted(folder.rglob("*.zip"))], clean=False)
    cases = _cases(records, PAPER_KEYWORDS, pd.concat(answers).set_index("file")["label"], size)
    if len(parts) == 2:
        test = cases.samples.table["harpnum"].isin(answers[1]["HARPNUM"]).to_numpy()
        return _split(cases, test, PAPER_KEYWORDS, "SOLAR-STORM2, tested on its own test set")
    born = _first_seen(cases)
    test = born >= pd.Series(np.unique(born)).quantile(0.8)
    return _split(
        cases, test, PAPER_KEYWORDS, "SOLAR-STORM2's training set, tested on its last fifth of regions"
    )


def _cases(records: pd.DataFrame, keywords: tuple[str, ...], labels: pd.Series, size: int) -> Cases:
    """Label each record by the name of its image."""
    samples = samples_of_records(with_keywords(records, keywords))
    samples = samples[has_image(samples, size)]
    names = samples.latest(["image"])["image"].map(file_name)
    cases = Cases(samples, names.map(labels[~labels.index.duplicated()]).to_numpy(np.float32), M48)
    return cases[np.isin(cases.labels, [0, 1])]


def _first_seen(cases: Cases) -> np.ndarray:
    return cases.samples.table.groupby("harpnum")["issue_time"].transform("min").to_numpy()


def _split(cases: Cases, test: np.ndarray, keywords: tuple[str, ...], description: str) -> DataSet:
    if not (cases.labels[test].any() and cases.labels[~test].any()):
        raise InputError(f"{description}: training and test each need a flare. Give the whole data set.")
    return DataSet(cases[~test], cases[test], keywords, description)
