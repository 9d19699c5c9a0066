"""Read tables of SHARP records that have the user's own column of labels, or of cross-validation folds."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from heliaster.errors import InputError, LeakageWarning, warn
from heliaster.flares.data.events.classes import class_flux, reaches
from heliaster.flares.data.noaa import region_lists, with_regions
from heliaster.flares.data.series import DEFINITIVE, declared_series
from heliaster.flares.data.sharp import COLUMNS, records_of
from heliaster.flares.data.sharp.keys import record_times, with_prime_keys
from heliaster.flares.data.sources import Sources, each_source
from heliaster.flares.features.cases import Cases
from heliaster.flares.features.labels import Target
from heliaster.flares.features.samples import Samples, samples_of_records
from heliaster.tables import Choices, Table, choice, read_table

LABEL, FOLD = "own_label", "own_fold"
"""The names of the numeric columns that keep the user's label and fold with each record, while records are sorted."""

_YES = ("1", "1.0", "+1", "true", "yes", "positive", "fl")
_MINUS_ONE = ("-1", "-1.0")
_NO = ("0", "0.0", *_MINUS_ONE, "false", "no", "negative", "nf", "n", "fq")
# Made-up HARP numbers start far above any real HARP or NOAA number.
_FIRST_STAND_IN_HARP = 1_000_000
# If the time of day alone predicts the labels with an AUC above this, the rows were chosen by their outcome.
_SUSPICIOUS_AUC = 0.65


@dataclass(frozen=True, repr=False)
class Instances(Samples):
    """Samples whose time series begin at the row in the table's column `first_record`, and see no earlier record.

    This is for data sets whose rows were chosen by their outcome. There, the mere existence of an earlier record
    would reveal the label.
    """

    def first_records(self) -> np.ndarray:
        """Return the row in `records` of the first record that each sample may see."""
        return self.table["first_record"].to_numpy()


def tagged_records(
    sources: Sources,
    label: str | None,
    fold: str | None,
    flare_class: str,
    series: str | None,
    harps: Sources | None,
    choices: Choices,
) -> tuple[pd.DataFrame, list[str]]:
    """Read SHARP records together with the user's columns `label` and `fold`, either of which may be None.

    Returns
    -------
    records : pandas.DataFrame
        The records, with the labels as 0 or 1 in the column `LABEL`, and the folds as numbers in the column `FOLD`.
    folds : list of str
        The user's name for each fold number.
    """
    asked = [name for name in (label, fold) if name is not None]
    columns = dict.fromkeys(asked, ()) | dict(COLUMNS)
    tables = [with_prime_keys(read_table(source, columns, choices)) for source in each_source(sources)]
    for table in tables:
        table.require(*asked, remedy="Check the spelling of the column's name.")
    folds = [] if fold is None else sorted({name for table in tables for name in table.text(fold).dropna()})
    if label is not None and series is None and all(declared_series(table).isna().all() for table in tables):
        # A model of this table alone is the same whichever SHARP series it is, so the user need not say.
        series = DEFINITIVE
    tagged: list[Table] = []
    for table in tables:
        tags = {}
        if fold is not None:
            tags[FOLD] = table.text(fold).map({name: code for code, name in enumerate(folds)})
        if label is not None:
            tags[LABEL] = _read_labels(table, label, flare_class)
        if label is not None and "HARPNUM" not in table:
            table = _with_stand_in_harps(table, rows_before=sum(map(len, tagged)))
        tagged.append(replace(table, frame=table.frame.assign(**tags)))
    # Whoever labelled the rows has chosen them, so none is dropped for its quality.
    return records_of(tagged, series=series, harps=harps, clean=label is None), folds


def labelled_cases(records: pd.DataFrame, target: Target) -> Cases:
    """Make a case of each record that has a label, and warn if the rows seem to have been chosen by their outcome."""
    labels = records.reindex(columns=[LABEL])[LABEL].to_numpy(np.float32)
    samples = samples_of_records(records.drop(columns=LABEL, errors="ignore"))
    cases = Cases(samples, labels, target)[~np.isnan(labels)]
    name = records.attrs["name"]
    if len(np.unique(cases.labels)) < 2:
        raise InputError(
            f"{name}: the labels must include rows with a flare and rows without. Check `label=` and `flare_class=`."
        )
    if (auc := _time_of_day_auc(cases)) is None:
        return cases
    warn(
        f"{name}: the time of day alone predicts the label (AUC {auc:.2f}), so the rows were probably chosen "
        "with their outcomes known. Scores will be higher than those of real forecasts. To limit this, methods see "
        "each row without the region's earlier rows.",
        LeakageWarning,
    )
    table = cases.samples.table
    instances = Instances(table.assign(first_record=table["record"]), samples.inputs)
    return Cases(instances, cases.labels, target)


def _time_of_day_auc(cases: Cases) -> float | None:
    """Return the AUC with which the time of day predicts the labels, or None if chance could explain it.

    Each case is predicted by the flare rate of the other regions' cases in the same half hour of the day.
    """
    times = cases.samples.table["issue_time"].dt
    flared = cases.labels == 1
    half_hour = times.hour * 2 + times.minute // 30
    table = cases.samples.table.assign(half_hour=half_hour, group=cases.groups, flared=flared)
    all_regions = table.groupby("half_hour")["flared"]
    own_region = table.groupby(["half_hour", "group"])["flared"]
    other_flares = all_regions.transform("sum") - own_region.transform("sum")
    other_cases = all_regions.transform("size") - own_region.transform("size")
    flare_rate = (other_flares + flared.mean()) / (other_cases + 1)
    # This is the Mann-Whitney formula for the AUC.
    auc = (flare_rate.rank()[flared].mean() - (flared.sum() + 1) / 2) / (~flared).sum()
    # By chance, an AUC scatters by about 0.29 / sqrt(n), where n is the count of the rarer outcome.
    chance = 0.5 + 3 * 0.29 / np.sqrt(min(flared.sum(), (~flared).sum()))
    return float(auc) if auc > max(_SUSPICIOUS_AUC, chance) else None


def _read_labels(table: Table, column: str, flare_class: str) -> pd.Series:
    """Read a column of labels as 1, 0 or NaN.

    A cell may be a usual spelling of yes or no, or the class of the strongest flare that followed, which is
    compared with `flare_class`.
    """
    text = table.text(column)
    labels = text.str.lower().map(dict.fromkeys(_YES, 1.0) | dict.fromkeys(_NO, 0.0)).astype("float64")
    classes = text.str.upper().where(text.str.fullmatch(r"(?i)[ABCMX](\d+(\.\d+)?)?")).dropna()
    if flare_class[1:] and (classes == flare_class[0]).any():
        table.refuse(
            column,
            text.str.upper() == flare_class[0],
            f"may or may not reach {flare_class}. Give the flare's full class, with its number.",
        )
    labels[classes.index] = reaches(class_flux(classes).to_numpy(), flare_class).astype(float)
    if len(classes):
        # In a column of flare classes, "None" means that no flare followed, and not that the label is missing.
        labels[table.frame[column].astype("str").str.strip().str.lower() == "none"] = 0
    if (bad := labels.isna() & text.notna()).any():
        table.refuse(column, bad, "is not a label. Write 1 or 0, or the class of the strongest flare.")
    # In a column of 1 and -1, the -1 means no flare. If the column also has 0, the -1 may mean an unknown outcome.
    minus_one = text.isin(_MINUS_ONE)
    if minus_one.any() and (labels[~minus_one] == 0).any():
        table.refuse(
            column,
            minus_one,
            "could mean no flare or no label, because other rows say no flare in another way. Write 0 for no "
            "flare, and leave an unknown label empty.",
        )
    return labels


def _with_stand_in_harps(table: Table, rows_before: int) -> Table:
    """Add made-up HARP numbers to a table that has none: one for each NOAA region, or else one for each row."""
    times = record_times(table)
    table = with_regions(table, "NOAA_ARS", times)
    harps = pd.Series(_FIRST_STAND_IN_HARP + rows_before + np.arange(len(table)), table.frame.index)
    if "NOAA_ARS" in table:
        first_region = region_lists(table, "NOAA_ARS", times).str.partition(",")[0]
        harps = pd.to_numeric(first_region, errors="coerce").fillna(harps).astype("int64")
    else:
        warn(
            f"{table.name}: no column names the region, so rows of one region may lie on both sides of the "
            "split into training and test sets, which inflates the scores. Add a column of HARP numbers, or name "
            f"that column with {choice('HARPNUM')}.",
            LeakageWarning,
        )
    return table.assign(HARPNUM=harps)
