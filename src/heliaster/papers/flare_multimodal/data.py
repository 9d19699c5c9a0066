"""Read the labelled images and SHARP keywords on which the multimodal paper is reproduced."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from heliaster.core.files import PathLike
from heliaster.core.progress import without_input_notes
from heliaster.errors import InputError
from heliaster.flares.comparison.folds import Fold, region_folds
from heliaster.flares.data.events import read_events
from heliaster.flares.data.events.classes import LISTED
from heliaster.flares.data.keywords import PAPER_KEYWORDS
from heliaster.flares.features.cases import Cases
from heliaster.flares.features.columns import with_keywords
from heliaster.flares.features.labels import M48, region_labels
from heliaster.flares.features.samples import Samples, samples_of_records
from heliaster.flares.images.locations import file_name
from heliaster.flares.images.solar_storm2 import read_solar_storm2
from heliaster.flares.inputs import read_sharp
from heliaster.flares.methods.magnetograms.image_classifier import has_image

_EUV_FOLDER = "aia094_2012"
_EUV_RECORDS = "flares/sharp/definitive_96min_2010_2019.parquet"
_EUV_FLARES = "flares/events/swpc_flares_2010_2024.csv"


class DataSet(NamedTuple):
    """The data of a reproduction.

    Attributes
    ----------
    cases : labelled samples, each with an image and the paper's ten keywords.
    folds : splits into training and test cases. No region is on both sides of a split.
    description : the data set and its split, in words.
    """

    cases: Cases
    folds: list[Fold]
    description: str


@without_input_notes()
def read_data_set(folder: PathLike, size: int, folds: int) -> DataSet:
    """Find and read a data set under `folder`: SOLAR-STORM2 if it is there, and otherwise the EUV patches of 2012.

    The images are cached at `size` pixels a side. The EUV patches are split into `folds` folds of whole regions.
    SOLAR-STORM2 has a single split of its own.
    """
    folder = Path(folder)
    if _find(folder, "train_para_input*") and _find(folder, "train_output*"):
        return _solar_storm2(folder, size)
    if patches := (folder if folder.resolve().name == _EUV_FOLDER else _find(folder, _EUV_FOLDER)):
        return _euv_patches(patches, size, folds)
    raise InputError(
        f"{folder}: this folder holds neither SOLAR-STORM2's train_para_input and train_output files "
        f"nor the folder {_EUV_FOLDER}. Give the folder of one of those data sets."
    )


def _find(folder: Path, pattern: str) -> Path | None:
    return min(folder.rglob(pattern), default=None)


def _euv_patches(folder: Path, size: int, folds: int) -> DataSet:
    """Pair the EUV patches with SHARP records and label them. As in the paper, flare classes are not rescaled."""
    records = read_sharp(_find_upwards(folder, _EUV_RECORDS), images=folder / "index.csv")
    samples = _with_images(records, size)
    labels = region_labels(samples.table, read_events(_find_upwards(folder, _EUV_FLARES)), [M48], LISTED)[
        :, 0
    ]
    cases = Cases(samples, labels, M48)[~np.isnan(labels)]
    description = (
        f"EUV images of 2012 (AIA 94 A), which are not magnetograms, in {folds} folds of whole regions"
    )
    return DataSet(cases, region_folds(cases, folds), description)


def _find_upwards(folder: Path, name: str) -> Path:
    """Return the file at the relative path `name`, looking in `folder` and then in each folder above it."""
    for parent in (folder.absolute(), *folder.absolute().parents):
        if (parent / name).is_file():
            return parent / name
    raise InputError(f"{folder}: these images need the file {name}. Put it in this folder, or in one above.")


def _solar_storm2(folder: Path, size: int) -> DataSet:
    """Read SOLAR-STORM2. If its unpublished test labels are absent, test on the last fifth of the training regions."""
    parameters = []
    label_tables = []
    for part in ("train", "test"):
        parameter_file = _find(folder, f"{part}_para_input*")
        label_file = _find(folder, f"{part}_output*")
        if parameter_file and label_file:
            parameters.append(read_solar_storm2(parameter_file))
            label_tables.append(read_solar_storm2(label_file))
    records = read_sharp(parameters, images=[folder, *sorted(folder.rglob("*.zip"))], clean=False)
    samples = _with_images(records, size)
    label_of_file = pd.concat(label_tables).drop_duplicates("file").set_index("file")["label"]
    labels = samples.images.map(file_name).map(label_of_file).to_numpy(np.float32)
    cases = Cases(samples, labels, M48)[np.isin(labels, [0, 1])]

    if len(label_tables) == 2:
        test = cases.samples.table["harpnum"].isin(label_tables[1]["HARPNUM"]).to_numpy()
        description = "SOLAR-STORM2, tested on its own test set"
    else:
        first_seen = cases.samples.table.groupby("harpnum")["issue_time"].transform("min")
        test = (first_seen >= first_seen.drop_duplicates().quantile(0.8)).to_numpy()
        description = "SOLAR-STORM2's training set, tested on its last fifth of regions"
    if not (cases.labels[test].any() and cases.labels[~test].any()):
        raise InputError(
            f"{description}: the training and test cases must each include a flare. Give the whole data set."
        )
    return DataSet(cases, [Fold("test", ~test, test)], description)


def _with_images(records: pd.DataFrame, size: int) -> Samples:
    """Make a sample of each record that has the paper's keywords and a readable image."""
    samples = samples_of_records(with_keywords(records, PAPER_KEYWORDS))
    return samples[has_image(samples, size)]
