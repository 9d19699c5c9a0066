"""Tables that bring their own labels or folds."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from heliaster.errors import InputError, LeakageWarning, warn
from heliaster.flares.data.events.classes import class_flux, reaches
from heliaster.flares.data.noaa import region_lists
from heliaster.flares.data.sharp import COLUMNS
from heliaster.flares.data.sources import Sources, each_source
from heliaster.flares.experiments.leaks import clock_predicts
from heliaster.flares.samples import Samples, samples_of_records
from heliaster.flares.samples.cases import Cases
from heliaster.flares.samples.labels import Target
from heliaster.tables import Table, read_table

LABEL, FOLD = "own_label", "own_fold"
"""The columns of numbers in which labels and folds pass through `read_sharp`."""

_YES = ("1", "1.0", "+1", "true", "yes", "positive", "fl")
_NO = ("0", "0.0", "-1", "-1.0", "false", "no", "negative", "nf", "n", "fq")
_FIRST_STAND_IN_HARP = 1_000_000


@dataclass(frozen=True, repr=False)
class Instances(Samples):
    """Samples that see nothing before the table's own `first_record`.

    Where rows were picked by their outcome, whether an earlier one exists would give the label away.
    """

    def first_records(self) -> np.ndarray:
        return self.table["first_record"].to_numpy()


def tagged_tables(
    sources: Sources, label: str | None, fold: str | None, flare_class: str
) -> tuple[list[pd.DataFrame], list[str]]:
    """Return the tables with those columns as `LABEL` and `FOLD`, and the folds' names, which `FOLD` indexes."""
    asked = {role: name for role, name in ((LABEL, label), (FOLD, fold)) if name is not None}
    columns = (
        {name: [] for name in asked.values()} | dict(COLUMNS) | {"time": [*COLUMNS["time"], "issue_time"]}
    )
    tables = [read_table(source, columns) for source in each_source(sources)]
    for table in tables:
        table.require(*asked.values(), remedy=f"Its columns are {', '.join(map(str, table.frame))}.")
    folds = [] if fold is None else sorted({name for table in tables for name in table.text(fold).dropna()})
    frames, rows_before = [], 0
    for table in tables:
        frame = table.frame
        if fold is not None:
            frame = frame.assign(
                **{FOLD: table.text(fold).map({name: code for code, name in enumerate(folds)})}
            )
        if label is not None:
            frame = frame.drop(columns=label).assign(**{LABEL: _labels(table, label, flare_class)})
            frame = frame.assign(**_stand_in_harps(table, rows_before))
        frame.attrs["name"] = table.name
        frames.append(frame if fold is None or fold in COLUMNS else frame.drop(columns=fold, errors="ignore"))
        rows_before += len(frame)
    return frames, folds


def labelled_cases(records: pd.DataFrame, target: Target) -> Cases:
    """Make a case of each record that has a `LABEL`."""
    labels = records.reindex(columns=[LABEL])[LABEL].to_numpy(np.float32)
    samples = samples_of_records(records.drop(columns=LABEL, errors="ignore"))
    cases = Cases(samples, labels, target)[~np.isnan(labels)]
    name = records.attrs["name"]
    if len(np.unique(cases.labels)) < 2:
        raise InputError(
            f"{name}: needs rows with a flare and rows without. Check `label=` and `flare_class=`."
        )
    if (auc := clock_predicts(cases)) is None:
        return cases
    warn(
        f"{name}: the time of day alone predicts the label (AUC {auc:.2f}), so its rows were picked with the outcome "
        "known, and scores will be higher than a forecast's. Methods see each row alone.",
        LeakageWarning,
    )
    table = cases.samples.table
    return Cases(Instances(table.assign(first_record=table["record"]), samples.records), cases.labels, target)


def _labels(table: Table, column: str, flare_class: str) -> pd.Series:
    """Read yes and no in their usual spellings, or the strongest class that followed."""
    text = table.text(column)
    labels = text.str.lower().map(dict.fromkeys(_YES, 1.0) | dict.fromkeys(_NO, 0.0)).astype("float64")
    classes = text.str.upper().where(text.str.fullmatch(r"(?i)[ABCMX](\d+(\.\d+)?)?")).dropna()
    if flare_class[1:] and (classes == flare_class[0]).any():
        table.refuse(
            column, text.str.upper() == flare_class[0], f"may or may not reach {flare_class}. Give its size."
        )
    labels[classes.index] = reaches(class_flux(classes).to_numpy(), flare_class).astype(float)
    if len(classes):  # among classes, the word says that none followed
        labels[table.frame[column].astype("str").str.strip().str.lower() == "none"] = 0
    if (bad := labels.isna() & text.notna()).any():
        table.refuse(column, bad, "is not a label. Write 1 or 0, or the class of the strongest flare.")
    return labels


def _stand_in_harps(table: Table, rows_before: int) -> dict[str, pd.Series]:
    """Give a table with no HARPs one for each NOAA region, or else for each row."""
    first_cells = table.frame.head(1).astype("str").to_numpy().ravel()
    if (
        "HARPNUM" in table
        or Path(table.name).stem.isdecimal()
        or any("hmi.sharp" in str(cell) for cell in first_cells)
    ):
        return {}
    own = pd.Series(_FIRST_STAND_IN_HARP + rows_before + np.arange(len(table)), table.frame.index)
    if "NOAA_ARS" in table:
        regions = pd.to_numeric(region_lists(table, "NOAA_ARS").str.partition(",")[0], errors="coerce")
        return {"HARPNUM": regions.fillna(own).astype("int64")}
    warn(
        f"{table.name}: no column names the region, so one region's rows may lie on both sides of a fold. Add "
        "HARPNUM or NOAA_AR.",
        LeakageWarning,
    )
    return {"HARPNUM": own}
