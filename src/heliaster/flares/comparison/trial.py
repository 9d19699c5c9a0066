"""The cases and folds of a comparison, which other frameworks can use too."""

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
    """Labelled `cases` that all have `keywords`, and their `folds`. `split` and `outcome` describe them in words."""

    cases: Cases
    folds: list[Fold]
    keywords: tuple[str, ...]
    split: str
    outcome: str = "M or stronger within 48 h"

    def __repr__(self) -> str:
        return f"<Trial: {len(self.cases):,} cases. {self.outcome}, by {self.split}>"

    def table(self) -> pd.DataFrame:
        """Return one row a case.

        It has the `KEYS`, the region's `group`, the `label`, the latest record's features in their own units, the
        `HISTORY` if there is a flare list, and for each fold a column such as `fold_2013`: "train", "test" or "".
        By region or with summaries, it also has every feature that the methods get, named "group.driver.name".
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
        """Return (cases, steps, keywords) in float32, oldest first, with log10 of the keywords that span decades.

        With `history`, the `HISTORY` as of each record follows the keywords. A region's window is that of its HARP,
        and is NaN if it has none.
        """
        return self._windows(steps, cadence, history).sequences()

    def splits(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return each fold's training and test positions among the cases, as scikit-learn's `cv=` takes them."""
        return [(np.flatnonzero(fold.train), np.flatnonzero(fold.test)) for fold in self.folds]

    def with_folds(self, splits: Iterable[tuple[Any, Any]]) -> Self:
        """Return the trial with your own folds: pairs of training and test positions, or masks, of the cases."""
        folds = given_folds(splits, len(self.cases))
        return replace(self, folds=folds, split="the given folds" + warn_of_shared_regions(self.cases, folds))

    def for_targets(self, targets: Sequence[Target]) -> list[Self]:
        """Return a trial for each target, all of the same cases: those that the flare list settles for every one."""
        samples = self.cases.samples
        if samples.flares is None:
            raise InputError(
                "A table's own labels are of one class and horizon. Give one of each, or `events=`."
            )
        labels = labels_of(samples, targets)
        settled = ~np.isnan(labels).any(axis=1)
        for target, column in zip(targets, labels.T, strict=True):
            if not (column[settled] == 1).any():
                why = samples.flares.why_unsettled(target.flare_class, samples.inputs.scale)
                raise InputError(f"{samples.flares.name}: settles no case for all of these classes. {why}")
        folds = [fold._replace(train=fold.train[settled], test=fold.test[settled]) for fold in self.folds]
        return [
            replace(self, cases=Cases(samples[settled], column[settled], target), folds=folds)
            for target, column in zip(targets, labels.T, strict=True)
        ]

    def test_cases(self) -> pd.DataFrame:
        """Return the keys, `fold`, region `group` and what `happened` of each tested case, fold after fold."""
        table = self.cases.samples.table[KEYS].assign(group=self.cases.groups, happened=self.cases.labels)
        return pd.concat([table[fold.test].assign(fold=fold.name) for fold in self.folds], ignore_index=True)

    def export(self, path: PathLike, steps: int = STEPS, cadence: str | pd.Timedelta = STEP) -> None:
        """Write the `table`, or to a NumPy .npz file the windows, as `values[rows]`.

        Also in that file: `keywords`; each case's `labels`, `groups` and `KEYS`; the names of the `folds` and their
        (folds, cases) masks `train` and `test`; and with a flare list, `history[rows]` and its `history_names`.
        """
        if Path(path).suffix != ".npz":
            write_table(self.table(), path)
            return
        windows, table = (
            self._windows(steps, cadence, self.cases.samples.flares is not None),
            self.cases.samples.table,
        )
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
        samples, most = self.cases.samples, _MOST_WINDOW_CELLS // (len(self.cases) * len(self.keywords))
        if steps not in range(1, most + 1):
            raise InputError(f"`steps=` cannot be {steps}. For this many cases, give from 1 to {most:,}.")
        windows = Windows.of(samples, self.keywords, steps, parse_step(cadence, "cadence"))
        if not history:
            return windows
        if samples.flares is None:
            raise InputError("Flare history needs a flare list. Give `events=`.")
        # The regions that have no record share one more row of `values`, which stays NaN.
        past = np.full((len(windows.values), len(HISTORY)), np.nan, np.float32)
        if len(samples.records):
            of_records = _history(samples_of_records(samples.records, samples.flares))
            past[: len(samples.records)] = np.column_stack(list(of_records.values()))
        return replace(windows, values=np.hstack([windows.values, past]))


def _history(samples: Samples) -> dict[str, np.ndarray]:
    """Return the region's flares of each class or stronger, and their peak fluxes in C1.0 that fade by 1/e a day."""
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
    """Label the records and split them into folds in which no region is on both sides.

    Parameters
    ----------
    columns, timezone, time_format : as for `read_sharp`.
    sharp, summaries, series, harps, images, events, scale, reprocessed, covers : as for `train`. `sharp` may
        also be SWAN-SF's folders.
    by : whether a case is a NOAA "region" or a "harp". By default it is a region if there are summaries.
    label : the column that holds the table's own labels, in place of `events`.
    keywords : any numeric columns. By default the usual six, or all where the table lacks those.
    split : "years", the default, tests on each of `years` after learning from earlier cases. "regions" deals whole
        regions into `folds` folds, five by default. SWAN-SF's default tests each partition after the earlier ones.
    folds : a number of folds, or the column that names each row's fold or says "train" or "test".
    horizon_h : 48 by default, and 24 for SWAN-SF's instances.
    every : the time between the cases of a region. By default that is a day by region, from 01:00, and 96 minutes
        by HARP. Each row that has its own label is a case.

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
        raise InputError(f"There is no split {split!r}. Choose years or regions.")
    if column is not None and (split or years):
        raise InputError("A column of folds is the whole split. Leave out `split=` and `years=`.")
    if column is None and (years if split == "regions" else folds) is not None:
        raise InputError(
            "`years=` goes with `split='years'`, and `folds=` with `split='regions'`. Give one pair."
        )
    with reading_choices(columns, timezone, time_format) as choices:
        cases, keywords, outcome, own = read_cases(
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
    if column is not None and own is None:
        raise InputError(f"The column {column} names no fold. Fill it in.")
    if own is not None and not (split or years) and (column or own.nunique() > 1):
        made = named_folds(own, in_turn=column is None)
        words = f"the column {column}" if column else "each partition after the earlier ones"
        words += warn_of_shared_regions(cases, made)
    elif split == "regions" or (own is not None and not (split or years)):
        made = region_folds(cases, folds if isinstance(folds, int) else None)
        words = f"{len(made)} folds of whole regions"
    else:
        made = year_folds(cases, years or None)
        words = f"walk-forward tests on {', '.join(fold.name for fold in made)}"
    if images is not None:
        made = with_images_only(made, cases)
        words += ", on the cases that have an image"
    for fold in made:
        if fold.until is not None:
            log.info("The forecasts of %s come from models trained until %s.", fold.name, iso(fold.until))
    return Trial(cases, made, keywords, words, outcome)
