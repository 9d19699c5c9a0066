"""The cases and folds of a comparison, which other frameworks can use too."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from heliaster.core.files import PathLike, replacing
from heliaster.errors import InputError
from heliaster.flares.comparison.folds import Fold, region_folds, year_folds
from heliaster.flares.data.events import EventSources, read_events
from heliaster.flares.data.events.classes import MODERN
from heliaster.flares.data.keywords import CORE_KEYWORDS
from heliaster.flares.data.sources import Sources
from heliaster.flares.inputs import read_sharp
from heliaster.flares.method import parse_keywords
from heliaster.flares.samples import with_keywords
from heliaster.flares.samples.cases import Cases
from heliaster.flares.samples.issue_times import parse_step
from heliaster.flares.samples.labels import parse_target
from heliaster.flares.samples.windows import Windows

KEYS = ["issue_time", "series", "harpnum", "noaa_ars"]


@dataclass(frozen=True)
class Trial:
    """Labelled `cases` that all have `keywords`, and their `folds`. `split` says in words how those were made."""

    cases: Cases
    folds: list[Fold]
    keywords: tuple[str, ...]
    split: str

    def __repr__(self) -> str:
        return f"<Trial: {len(self.cases):,} cases, {self.split}>"

    def test_cases(self) -> pd.DataFrame:
        """Return the keys, `fold`, region `group` and what `happened` of each tested case, fold after fold."""
        table = self.cases.samples.table[KEYS].assign(group=self.cases.groups, happened=self.cases.labels)
        return pd.concat([table[fold.test].assign(fold=fold.name) for fold in self.folds], ignore_index=True)

    def export(self, path: PathLike) -> None:
        """Write windows, labels and folds as a NumPy .npz file, in which `values[rows]` is (cases, 16, keywords).

        Also in it: `keywords`; each case's `labels`, `groups`, `issue_time`, `series`, `harpnum` and `noaa_ars`;
        the names of the `folds`, and their (folds, cases) masks `train` and `test`.
        """
        windows, table = Windows.of(self.cases.samples, self.keywords), self.cases.samples.table
        names, train, test = map(np.array, zip(*self.folds, strict=True))
        arrays = {
            "values": windows.values,
            "rows": windows.rows,
            "keywords": np.array(self.keywords),
            "labels": self.cases.labels.astype(np.int8),
            "groups": self.cases.groups,
            **{key: table[key].to_numpy(str if table[key].dtype == "str" else None) for key in KEYS},
            "folds": names,
            "train": train,
            "test": test,
        }
        with replacing(path) as draft, draft.open("wb") as stream:
            np.savez(stream, **arrays)


def make_trial(
    sharp: Sources,
    events: EventSources,
    *,
    keywords: Sequence[str] = CORE_KEYWORDS,
    split: str = "years",
    years: Sequence[int] | None = None,
    folds: int | None = None,
    flare_class: str = "M",
    horizon_h: int = 48,
    every: str | pd.Timedelta = "96min",
    scale: str = MODERN,
    series: str | None = None,
    harps: Sources | None = None,
    images: Sources | None = None,
) -> Trial:
    """Label the records and split them into folds.

    Parameters
    ----------
    sharp, series, harps, images, events, scale : as for `train`.
    split : "years" tests on each of `years` after learning from earlier cases. "regions" deals whole regions
        into `folds` folds, five by default.
    every : the time between the cases of a region.
    """
    if split not in ("years", "regions"):
        raise InputError(f"There is no split {split!r}. Choose years or regions.")
    if (folds if split == "years" else years) is not None:
        raise InputError(
            "`years=` goes with `split='years'`, and `folds=` with `split='regions'`. Give one pair."
        )
    target, step = parse_target(flare_class, horizon_h), parse_step(every)
    keywords = parse_keywords(keywords)
    records = with_keywords(read_sharp(sharp, series=series, harps=harps, images=images), keywords)
    cases = Cases.of(records, read_events(events), target, step, scale)
    if split == "regions":
        dealt = region_folds(cases, 5 if folds is None else folds)
        return Trial(cases, dealt, keywords, f"{len(dealt)} folds of whole regions")
    yearly = year_folds(cases, years or None)
    return Trial(cases, yearly, keywords, f"walk-forward tests on {', '.join(fold.name for fold in yearly)}")
