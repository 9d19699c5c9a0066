"""Trials: the labelled cases and the folds of a comparison, which can also be exported to other frameworks."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from heliaster.core.files import PathLike, replacing
from heliaster.errors import InputError
from heliaster.flares.comparison.folds import (
    Fold,
    given_folds,
    named_folds,
    region_folds,
    warn_of_shared_regions,
    with_images_only,
    year_folds,
)
from heliaster.flares.data.events import EventSources
from heliaster.flares.data.events.classes import CLASSES, MODERN
from heliaster.flares.data.events.coverage import Covers
from heliaster.flares.data.sharp import STEP
from heliaster.flares.data.sources import Sources
from heliaster.flares.features.cases import Cases
from heliaster.flares.features.groups import feature_table
from heliaster.flares.features.history import region_history_known, region_past
from heliaster.flares.features.issue_times import parse_step
from heliaster.flares.features.labelled.reading import feature_columns, read_cases
from heliaster.flares.features.labels import Target, labels_of
from heliaster.flares.features.samples import Samples, samples_of_records
from heliaster.flares.features.windows import STEPS, Windows
from heliaster.tables import ColumnChoices, PerFile, iso, reading_choices, write_table

log = logging.getLogger(__name__)

KEYS = ["issue_time", "series", "harpnum", "noaa_ars"]
HISTORY = (
    *(f"{letter}_flares_{days}d" for days in (1, 7) for letter in CLASSES),
    "flare_index",
    "history_known",
)

_MOST_WINDOW_CELLS = 2**29


@dataclass(frozen=True)
class Trial:
    """A set of labelled cases with their training and test folds. `make_trial` returns a trial.

    A case is one HARP, or one NOAA region, at one issue time. Its label is 1 if a flare followed, and
    otherwise 0.

    Attributes
    ----------
    cases
        The labelled cases.
    folds
        The folds. Each has a `name`, and boolean arrays `train` and `test` of shape (cases,).
    keywords
        The columns of the SHARP records that the methods may learn from.
    split
        A phrase that describes the folds, such as "5 folds of whole regions".
    outcome
        A phrase that describes the label, such as "M or stronger within 48 h".
    """

    cases: Cases
    folds: list[Fold]
    keywords: tuple[str, ...]
    split: str
    outcome: str = "M or stronger within 48 h"

    def __repr__(self) -> str:
        return f"<Trial: {len(self.cases):,} cases. {self.outcome}, by {self.split}>"

    def table(self) -> pd.DataFrame:
        """Return the cases as a DataFrame, with one row for each case.

        Returns
        -------
        pandas.DataFrame
            `issue_time`, `series`, `harpnum` and `noaa_ars` identify the case. `label` is 0 or 1, and `group`
            numbers the active region. The keywords of the latest record follow, in their own units. With a
            flare list, columns such as `M_flares_1d` give the region's flare history. If the cases are NOAA
            regions or there are summaries, every feature that the methods get has a column, such as
            `spots.change.area_1d`. Each fold has a column, such as `fold_2013`, that holds "train", "test" or
            an empty string.
        """
        samples = self.cases.samples
        features = list(dict.fromkeys([*self.keywords, *feature_columns(samples.records, 0)]))
        table = samples.table[KEYS].assign(group=self.cases.groups, label=self.cases.labels.astype(np.int64))
        roles = {
            f"fold_{fold.name}": np.select([fold.train, fold.test], ["train", "test"], "")
            for fold in self.folds
        }
        values = samples.latest([feature for feature in features if feature not in table])
        table = table.join(values).assign(**_history(samples))
        if not samples.records_alone:
            groups = feature_table(samples, self.keywords)
            table = table.join(groups.set_axis(groups.columns.map(".".join), axis=1))
        table = table.assign(**roles)
        table.attrs = {}
        return table

    def windows(
        self, steps: int = STEPS, cadence: str | pd.Timedelta = STEP, history: bool = False
    ) -> np.ndarray:
        """Return each case's recent SHARP records as a time series, for a sequence model.

        Parameters
        ----------
        steps
            The number of records in each window, which ends at the case's latest record.
        cadence
            The time between the records of a window, such as "96min" or "3h".
        history
            True appends eight columns of flare history after the keywords, as known at the time of each
            record.

        Returns
        -------
        numpy.ndarray
            A float32 array of shape (cases, steps, keywords), oldest record first. SHARP keywords that span
            decades are given as log10. A NOAA region gets the window of its HARP, or NaN if it has no HARP.
        """
        return self._windows(steps, cadence, history).sequences()

    def splits(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return the indices of each fold's training cases and test cases, in the form of scikit-learn's `cv=`."""
        return [(np.flatnonzero(fold.train), np.flatnonzero(fold.test)) for fold in self.folds]

    def with_folds(self, splits: Iterable[tuple[Any, Any]]) -> Self:
        """Return a copy of the trial that has your own folds.

        Parameters
        ----------
        splits
            One pair (training cases, test cases) for each fold, as a scikit-learn splitter yields them. Each
            of the two is an array of indices of the cases, or a boolean array of shape (cases,).

        Returns
        -------
        Trial
            The same cases with the new folds. A `LeakageWarning` is given if a fold trains and tests on one
            region.
        """
        folds = given_folds(splits, len(self.cases))
        return replace(self, folds=folds, split="the given folds" + warn_of_shared_regions(self.cases, folds))

    def for_targets(self, targets: Sequence[Target]) -> list[Self]:
        """Return one trial for each pair of flare class and horizon, all with the same cases and folds.

        A case is kept only if the flare list shows its outcome for every one of the `targets`.
        """
        samples = self.cases.samples
        if samples.flares is None:
            raise InputError(
                "A column of labels holds the outcome for only one flare class and one horizon, but "
                "several were asked for. Give one class and one horizon, or give a flare list with "
                "`events=`."
            )
        labels = labels_of(samples, targets)
        labelled = ~np.isnan(labels).any(axis=1)
        for target, column in zip(targets, labels.T, strict=True):
            if not (column[labelled] == 1).any():
                why = samples.flares.why_unsettled(target.flare_class, samples.inputs.scale)
                raise InputError(
                    f"{samples.flares.name}: this flare list shows no {target.flare_class} flare among the "
                    f"cases whose outcome is known for every class and horizon that you asked for. {why}"
                )
        folds = [fold._replace(train=fold.train[labelled], test=fold.test[labelled]) for fold in self.folds]
        return [
            replace(self, cases=Cases(samples[labelled], column[labelled], target), folds=folds)
            for target, column in zip(targets, labels.T, strict=True)
        ]

    def test_cases(self) -> pd.DataFrame:
        """Return the test cases of all the folds, one fold after another.

        The columns are `issue_time`, `series`, `harpnum`, `noaa_ars`, `group` (a number for the active
        region), `happened` (the label) and `fold`.
        """
        table = self.cases.samples.table[KEYS].assign(group=self.cases.groups, happened=self.cases.labels)
        return pd.concat([table[fold.test].assign(fold=fold.name) for fold in self.folds], ignore_index=True)

    def export(self, path: PathLike, steps: int = STEPS, cadence: str | pd.Timedelta = STEP) -> None:
        """Write the cases and folds to a file, to train a model in another framework.

        A file that ends in .npz gets the windows of `Trial.windows`. Windows overlap, so each record is
        stored once in the array `values`, and ``values[rows]`` gives the windows. The file also has the names
        of the `keywords`; each case's `labels`, `groups`, `issue_time`, `series`, `harpnum` and `noaa_ars`;
        the names of the `folds`; and the boolean arrays `train` and `test`, of shape (folds, cases). With a
        flare list, ``history[rows]`` gives the windows of flare history, and `history_names` names their
        columns.

        A file with any other ending, such as .csv or .parquet, gets the DataFrame of `Trial.table`.

        Parameters
        ----------
        path
            The file to write.
        steps, cadence
            The number of records in a window and the time between them. Only an .npz file uses these
            arguments.
        """
        if Path(path).suffix != ".npz":
            write_table(self.table(), path)
            return
        has_flare_list = self.cases.samples.flares is not None
        windows = self._windows(steps, cadence, history=has_flare_list)
        table = self.cases.samples.table
        values, history = np.hsplit(windows.values, [len(self.keywords)])
        # NumPy has no missing integer, so a region without a HARP has -1.
        table = table.assign(harpnum=table["harpnum"].fillna(-1).astype(np.int64))
        arrays = {
            "values": values,
            "rows": windows.rows,
            "keywords": np.array(self.keywords),
            **({"history": history, "history_names": np.array(HISTORY)} if history.size else {}),
            "labels": self.cases.labels.astype(np.int8),
            "groups": self.cases.groups,
            **{key: table[key].to_numpy(str if table[key].dtype == "str" else None) for key in KEYS},
            "folds": np.array([fold.name for fold in self.folds]),
            "train": np.array([fold.train for fold in self.folds]),
            "test": np.array([fold.test for fold in self.folds]),
        }
        with replacing(path) as draft, draft.open("wb") as stream:
            np.savez(stream, **arrays)

    def _windows(self, steps: int, cadence: str | pd.Timedelta, history: bool) -> Windows:
        samples = self.cases.samples
        most_steps = _MOST_WINDOW_CELLS // (len(self.cases) * len(self.keywords))
        if steps not in range(1, most_steps + 1):
            raise InputError(
                f"`steps=` cannot be {steps}. Give the number of records in a window, from 1 to "
                f"{most_steps:,}. Longer windows of {len(self.cases):,} cases would take too much memory."
            )
        windows = Windows.of(samples, self.keywords, steps, parse_step(cadence, "cadence"))
        if not history:
            return windows
        if samples.flares is None:
            raise InputError(
                "The windows cannot include flare history, because the trial has no flare list. Make the "
                "trial with `events=`."
            )
        # The regions that have no record share one more row of `values`, which stays NaN.
        past = np.full((len(windows.values), len(HISTORY)), np.nan, np.float32)
        if len(samples.records):
            of_records = _history(samples_of_records(samples.records, samples.flares))
            past[: len(samples.records)] = np.column_stack(list(of_records.values()))
        return replace(windows, values=np.hstack([windows.values, past]))


def _history(samples: Samples) -> dict[str, np.ndarray]:
    """Return the `HISTORY` columns of each sample, or nothing if there is no flare list.

    The columns count the region's flares of each class or stronger in the last day and week. `flare_index`
    sums their peak fluxes in units of C1.0, with an e-folding time of one day. `history_known` is 0 where the
    flare list does not cover the region's past.
    """
    if samples.flares is None:
        return {}
    past = region_past(samples.table, samples.flares)
    counts = [past.count(letter, days) for days in (1, 7) for letter in CLASSES]
    known = region_history_known(samples.table, samples.flares).astype(np.int64)
    return dict(zip(HISTORY, [*counts, past.decayed(past.size, 1), known], strict=True))


def make_trial(
    sharp: Sources | None = None,
    events: EventSources | None = None,
    *,
    summaries: Sources | None = None,
    by: str | None = None,
    label: str | None = None,
    keywords: Sequence[str] | None = None,
    split: str | None = None,
    years: Sequence[int] | None = None,
    folds: int | str | None = None,
    flare_class: str = "M",
    horizon_h: int | None = None,
    every: str | pd.Timedelta | None = None,
    scale: str = MODERN,
    series: str | None = None,
    harps: Sources | None = None,
    images: Sources | None = None,
    reprocessed: bool = False,
    covers: Covers = None,
    columns: ColumnChoices = None,
    timezone: PerFile = None,
    time_format: PerFile = None,
) -> Trial:
    """Label the cases for a comparison of methods, and split them into training and test folds.

    A case is one HARP, or one NOAA region, at one issue time. In the folds that this function makes, no
    region is in both the training set and the test set.

    Parameters
    ----------
    sharp
        SHARP records (see `read_sharp`), or the folders of the SWAN-SF data set.
    events
        The list of flares, which labels the cases. See `read_events`.
    summaries
        SWPC's daily region summaries. See `read_summaries`.
    by
        "region" makes a case of each NOAA region, and "harp" of each HARP. The default is "region" if there
        are summaries, and otherwise "harp".
    label
        The column of `sharp` that holds your own labels, in place of `events`.
    keywords
        The numeric columns of the records to learn from. The default is TOTUSJH, TOTPOT, TOTUSJZ, ABSNJZH,
        SAVNCPP and USFLUX, or all the numeric columns if the records lack those keywords.
    split
        "years", the default, tests each year with a model trained on earlier cases. "regions" splits whole
        regions into folds. For SWAN-SF, the default tests each partition with a model trained on the earlier
        partitions.
    years
        The years to test, with ``split="years"``. The default is every year before which ten regions had
        flared.
    folds
        The number of folds, with ``split="regions"``. The default is five. Or the name of a column that gives
        each row's fold, or that says "train" or "test".
    flare_class
        A case is labelled 1 if a flare of this class or stronger follows.
    horizon_h
        The hours after the issue time within which the flare must start. The default is 48, or 24 for
        SWAN-SF's instances.
    every
        The time between the cases of one region or HARP. The default is one day for regions, at 01:00 UTC,
        and 96 minutes for HARPs. With `label`, each labelled row is a case by default.
    scale
        "modern" judges every flare by its class on today's GOES scale. "listed" uses the class that was
        published at the time.
    series, harps, images, columns, timezone, time_format
        How to read the records and their magnetograms. See `read_sharp`.
    reprocessed, covers
        How to read the flare list. See `read_events`.

    Returns
    -------
    Trial
        The labelled cases and their folds, to give to `compare` or to export.

    Examples
    --------
    >>> inputs = "demo/flares/simulated_sharp.csv", "demo/flares/simulated_flares.csv"
    >>> trial = make_trial(*inputs, split="regions", every="24h")
    >>> table = trial.table()[["label", "USFLUX", "M_flares_1d", "fold_1"]]
    >>> trial.windows(steps=8, cadence="3h").shape[1:]
    (8, 6)
    """
    column = folds if isinstance(folds, str) else None
    if split not in (None, "years", "regions"):
        raise InputError(
            f"There is no split {split!r}. Choose years, to test each year on a model of the earlier years, "
            "or regions, to split whole regions into folds."
        )
    if column is not None and (split or years):
        raise InputError(
            "`folds=` names a column, which already says how the cases are split. Leave out `split=` and "
            "`years=`."
        )
    if column is None and (years if split == "regions" else folds) is not None:
        raise InputError(
            "`years=` applies only with `split='years'`, and a number of `folds=` only with "
            "`split='regions'`. Change the split, or leave out the option that does not apply."
        )
    with reading_choices(columns, timezone, time_format) as choices:
        cases, keywords, outcome, fold_names = read_cases(
            sharp,
            events,
            summaries=summaries,
            by=by,
            keywords=keywords,
            label=label,
            fold=column,
            flare_class=flare_class,
            horizon_h=horizon_h,
            every=every,
            scale=scale,
            series=series,
            harps=harps,
            images=images,
            reprocessed=reprocessed,
            covers=covers,
            choices=choices,
        )
    if column is not None and fold_names is None:
        raise InputError(
            f"The column {column} is empty, so it cannot define the folds. Give each row the name of a "
            "fold, or train or test."
        )
    # SWAN-SF's partitions are folds too, unless the user chose a split. A single partition is split by region.
    has_own_folds = fold_names is not None and not (split or years)
    if fold_names is not None and has_own_folds and (column or fold_names.nunique() > 1):
        trial_folds = named_folds(fold_names, in_turn=column is None)
        description = f"the column {column}" if column else "each partition after the earlier ones"
        description += warn_of_shared_regions(cases, trial_folds)
    elif split == "regions" or has_own_folds:
        trial_folds = region_folds(cases, folds if isinstance(folds, int) else None)
        description = f"{len(trial_folds)} folds of whole regions"
    else:
        trial_folds = year_folds(cases, years or None)
        description = f"walk-forward tests on {', '.join(fold.name for fold in trial_folds)}"
    if images is not None:
        trial_folds = with_images_only(trial_folds, cases)
        description += ", on the cases that have an image"
    for fold in trial_folds:
        if fold.until is not None:
            log.info(
                "The year %s is forecast by models that are trained on the observations up to %s.",
                fold.name,
                iso(fold.until),
            )
    return Trial(cases, trial_folds, keywords, description, outcome)
