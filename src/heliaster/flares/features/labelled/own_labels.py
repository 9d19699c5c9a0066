"""Tables that bring their own labels or folds."""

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
"""The columns of numbers in which labels and folds travel with their records."""

_YES = ("1", "1.0", "+1", "true", "yes", "positive", "fl")
_MINUS_ONE = ("-1", "-1.0")
_NO = ("0", "0.0", *_MINUS_ONE, "false", "no", "negative", "nf", "n", "fq")
_FIRST_STAND_IN_HARP = 1_000_000
_LEAST_TELLING_AUC = 0.65


@dataclass(frozen=True, repr=False)
class Instances(Samples):
    """Samples that see nothing before the table's own `first_record`.

    Where rows were picked by their outcome, whether an earlier one exists would give the label away.
    """

    def first_records(self) -> np.ndarray:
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
    """Read records that keep the user's columns as `LABEL` and `FOLD`, and the names that `FOLD` indexes."""
    asked = [name for name in (label, fold) if name is not None]
    columns = dict.fromkeys(asked, ()) | dict(COLUMNS)
    tables = [with_prime_keys(read_table(source, columns, choices)) for source in each_source(sources)]
    for table in tables:
        table.require(*asked, remedy="Check its spelling.")
    folds = [] if fold is None else sorted({name for table in tables for name in table.text(fold).dropna()})
    if label is not None and series is None and all(declared_series(table).isna().all() for table in tables):
        # A method that learns from one series alone learns the same whichever series that is.
        series = DEFINITIVE
    tagged: list[Table] = []
    for table in tables:
        tags = {}
        if fold is not None:
            tags[FOLD] = table.text(fold).map({name: code for code, name in enumerate(folds)})
        if label is not None:
            tags[LABEL] = _labels(table, label, flare_class)
        if label is not None and "HARPNUM" not in table:
            table = _with_stand_in_harps(table, rows_before=sum(map(len, tagged)))
        tagged.append(replace(table, frame=table.frame.assign(**tags)))
    # Whoever labelled the rows has chosen them, so none is dropped for its quality.
    return records_of(tagged, series=series, harps=harps, clean=label is None), folds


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
    if (auc := _clock_predicts(cases)) is None:
        return cases
    warn(
        f"{name}: the time of day alone predicts the label (AUC {auc:.2f}), so its rows were picked with the outcome "
        "known, and scores will be higher than a forecast's. Methods see each row alone.",
        LeakageWarning,
    )
    table = cases.samples.table
    return Cases(Instances(table.assign(first_record=table["record"]), samples.inputs), cases.labels, target)


def _clock_predicts(cases: Cases) -> float | None:
    """Return the AUC of the other regions' flare rate in the same half hour of the day, if it is beyond chance."""
    times, flared = cases.samples.table["issue_time"].dt, cases.labels == 1
    table = cases.samples.table.assign(
        slot=times.hour * 2 + times.minute // 30, group=cases.groups, flared=flared
    )
    every, own = (table.groupby(keys)["flared"] for keys in ("slot", ["slot", "group"]))
    flares, count = (every.transform(total) - own.transform(total) for total in ("sum", "size"))
    ranks = ((flares + flared.mean()) / (count + 1)).rank()
    auc = (ranks[flared].mean() - (flared.sum() + 1) / 2) / (~flared).sum()
    # Chance moves an AUC by about 0.29 over the root of the rarer outcome's count.
    chance = 0.5 + 3 * 0.29 / np.sqrt(min(flared.sum(), (~flared).sum()))
    return float(auc) if auc > max(_LEAST_TELLING_AUC, chance) else None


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
    # Beside 1, -1 means no flare. Beside 0 as well, it may mean that, or that the outcome is unknown.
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
    """Give a table with no HARP numbers one for each NOAA region, or else one for each row."""
    times = record_times(table)
    table = with_regions(table, "NOAA_ARS", times)
    harps = pd.Series(_FIRST_STAND_IN_HARP + rows_before + np.arange(len(table)), table.frame.index)
    if "NOAA_ARS" in table:
        first_region = region_lists(table, "NOAA_ARS", times).str.partition(",")[0]
        harps = pd.to_numeric(first_region, errors="coerce").fillna(harps).astype("int64")
    else:
        warn(
            f"{table.name}: no column names the region, so one region's rows may lie on both sides of a fold. Add "
            f"one, or choose it with {choice('HARPNUM')}.",
            LeakageWarning,
        )
    return table.assign(HARPNUM=harps)
