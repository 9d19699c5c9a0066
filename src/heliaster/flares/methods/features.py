"""What a classifier's estimator is given for each sample."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from heliaster.flares.features import groups
from heliaster.flares.features.samples import Samples
from heliaster.flares.features.windows import STEPS, Windows
from heliaster.flares.inputs import INPUTS

_LARGEST_SCORE = 6


class Features:
    """Turns samples into an estimator's inputs. Subclass it for features of your own.

    Attributes
    ----------
    without : the groups that these features leave out. An ablation is refused unless this is the method's own.
    table_width : how many columns of the feature table follow the keywords.
    """

    without: tuple[str, ...] = ()
    table_width = 0

    def fit(self, samples: Samples) -> Self:
        """Learn what `transform` needs from the training samples."""
        return self

    def transform(self, samples: Samples) -> Any:
        """Return one input for each sample, as an array or anything else that masks and slices select from."""
        raise NotImplementedError

    def made_typical(self, samples: Samples, typical: dict[str, float]) -> Iterator[tuple[str, Any]]:
        """Yield each driver, with the inputs in which that driver has its `typical` value."""
        for keyword, value in typical.items():
            yield keyword, self.transform(samples.with_records(samples.records.assign(**{keyword: value})))

    def flags(self, samples: Samples) -> dict[str, np.ndarray]:
        """Return a mask of the samples for each caveat that these features know of."""
        return {}

    def blank(self) -> Any:
        """Return inputs to try a restored estimator on. They show whether a file's parts fit together."""
        return []

    def dump(self) -> dict[str, np.ndarray]:
        """Return what `fit` learned."""
        return {}

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        """Take back what `dump` gave."""


@dataclass
class StandardisedTable:
    """The feature table as standard scores, in which a value that is not known is 0.

    Attributes
    ----------
    names : the features, as from `groups.feature_names`.
    centre, scale, median : (features,) from training. The scale is 0 for a feature that never varied.
    """

    names: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    median: np.ndarray

    @classmethod
    def fit(cls, samples: Samples, keywords: Sequence[str], without: Sequence[str]) -> Self:
        """Measure the features that any of the training samples has."""
        table = groups.feature_table(samples, keywords, without).dropna(axis=1, how="all")
        varies = table.min() < table.max()
        scale = (1 / table.std(ddof=0)).where(varies, 0)
        measures = (values.to_numpy(np.float32) for values in (table.mean(), scale, table.median()))
        return cls(groups.feature_names(table), *measures)

    def values(self, samples: Samples, keywords: Sequence[str], without: Sequence[str]) -> pd.DataFrame:
        """Return these features of the samples, in their own units."""
        return groups.select_features(groups.feature_table(samples, keywords, without), self.names)

    def scores(self, values: np.ndarray) -> np.ndarray:
        """Return the standard scores of (samples, features) values."""
        scores = np.clip((values - self.centre) * self.scale, -_LARGEST_SCORE, _LARGEST_SCORE)
        return np.nan_to_num(scores, copy=False)

    def made_typical(self, values: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
        """Yield each driver, with the scores in which that driver's known features are at their medians."""
        drivers, numbers = values.columns.get_level_values("driver"), values.to_numpy()
        for driver in drivers.unique().drop(groups.KNOWN, errors="ignore"):
            replaced = (drivers == driver) & ~np.isnan(numbers)
            yield driver, self.scores(np.where(replaced, self.median, numbers))

    def lacks_an_input(self, values: pd.DataFrame) -> np.ndarray:
        """Mark the samples that lack an input which every training sample had."""
        says_if_known = np.isin(self.names, [f"{groups.KNOWN}/{name}" for name in INPUTS])
        always_known = says_if_known & (self.centre == 1)
        return (values.to_numpy()[:, always_known] == 0).any(axis=1)

    def dump(self) -> dict[str, np.ndarray]:
        """Return the arrays to store."""
        return {f"table_{name}": array for name, array in vars(self).items()}

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray]) -> Self | None:
        """Take back what `dump` gave, or return None if the arrays hold no table."""
        if "table_names" not in arrays:
            return None
        return cls(
            arrays["table_names"], arrays["table_centre"], arrays["table_scale"], arrays["table_median"]
        )


@dataclass
class KeywordsAndTable(Features):
    """Each sample's keywords, followed by its row of the feature table. A subclass arranges the keywords.

    The published methods saw nothing but the keywords. So HARPs that are trained without summaries get no table.
    """

    keywords: tuple[str, ...]
    without: tuple[str, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        self.keywords = groups.kept_keywords(self.keywords, self.without)
        self.table_: StandardisedTable | None = None

    def arranged(self, samples: Samples, table_scores: np.ndarray | None) -> Any:
        """Return the estimator's inputs, from the samples' records and the (samples, features) `table_scores`."""
        raise NotImplementedError

    def fit(self, samples: Samples) -> Self:
        if not samples.records_alone:
            self._use(StandardisedTable.fit(samples, self.keywords, self.without))
        return self

    def transform(self, samples: Samples) -> Any:
        if self.table_ is None:
            return self.arranged(samples, None)
        values = self.table_.values(samples, self.keywords, self.without)
        return self.arranged(samples, self.table_.scores(values.to_numpy()))

    def made_typical(self, samples: Samples, typical: dict[str, float]) -> Iterator[tuple[str, Any]]:
        typical = {keyword: value for keyword, value in typical.items() if keyword in self.keywords}
        if self.table_ is None:
            yield from super().made_typical(samples, typical)
            return
        values = self.table_.values(samples, self.keywords, self.without)
        for driver, table_scores in self.table_.made_typical(values):
            own = {
                keyword: value for keyword, value in typical.items() if groups.driver_of(keyword) == driver
            }
            yield driver, self.arranged(samples.with_records(samples.records.assign(**own)), table_scores)

    def flags(self, samples: Samples) -> dict[str, np.ndarray]:
        if self.table_ is None:
            return {}
        values = self.table_.values(samples, self.keywords, self.without)
        return {"outside_training": self.table_.lacks_an_input(values)}

    def dump(self) -> dict[str, np.ndarray]:
        return {} if self.table_ is None else self.table_.dump()

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        self._use(StandardisedTable.restore(arrays))

    def _use(self, table: StandardisedTable | None) -> None:
        self.table_ = table
        self.table_width = 0 if table is None else len(table.names)


@dataclass
class LatestValues(KeywordsAndTable):
    """The keywords of each sample's latest record as they are, and 0 for a region that has no record."""

    def arranged(self, samples: Samples, table_scores: np.ndarray | None) -> np.ndarray:
        latest = np.nan_to_num(samples.latest(self.keywords).to_numpy(np.float64))
        return latest if table_scores is None else np.hstack([latest, table_scores])


@dataclass
class StandardisedWindows(KeywordsAndTable):
    """Each sample's last `steps` records, with every keyword at zero mean and unit spread in training.

    Attributes
    ----------
    flat : give (samples, steps x keywords) arrays, oldest record first. Otherwise `Windows`, which copy nothing.
    """

    steps: int = STEPS
    step_minutes: int = 96
    flat: bool = True

    def fit(self, samples: Samples) -> Self:
        latest = pd.DataFrame(Windows.of(samples, self.keywords, 1).flat(), dtype=np.float64)
        self.centre_ = latest.mean().fillna(0).to_numpy(np.float64)
        self.spread_ = latest.std(ddof=0).where(latest.min() < latest.max(), 1).to_numpy(np.float64)
        return super().fit(samples)

    def arranged(self, samples: Samples, table_scores: np.ndarray | None) -> np.ndarray | Windows:
        windows = Windows.of(samples, self.keywords, self.steps, pd.Timedelta(minutes=self.step_minutes))
        return self._standardised(replace(windows, context=table_scores))

    def blank(self) -> np.ndarray | Windows:
        table_scores = np.zeros((1, self.table_width), np.float32)
        return self._standardised(Windows(self.centre_[None], np.zeros((1, self.steps), int), table_scores))

    def dump(self) -> dict[str, np.ndarray]:
        return {"centre": self.centre_, "spread": self.spread_} | super().dump()

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        self.centre_ = arrays["centre"].reshape(len(self.keywords))
        self.spread_ = arrays["spread"].reshape(len(self.keywords))
        super().restore(arrays)

    def _standardised(self, windows: Windows) -> np.ndarray | Windows:
        standardised = windows.standardised(self.centre_, self.spread_)
        return standardised.flat() if self.flat else standardised
