"""The classes that turn samples into the inputs of a `Classifier`'s estimator."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from heliaster.flares.features import groups
from heliaster.flares.features.samples import Samples
from heliaster.flares.features.windows import STEPS, Windows
from heliaster.flares.inputs import INPUTS

_LARGEST_SCORE = 6  # Standardised values are clipped at this many standard deviations from the mean.


class Features:
    """The base class of the objects that turn samples into an estimator's inputs.

    For features of your own, subclass it, provide `transform`, and return an instance from
    `Classifier.make_features`.

    Attributes
    ----------
    without
        The groups of features that `transform` leaves out. Training is refused if this differs from the method's
        setting `without`, because the method would then use an input that the user has excluded.
    table_width
        The number of columns from `feature_table` that follow the keywords in each sample's inputs.
    """

    without: tuple[str, ...] = ()
    table_width = 0

    def fit(self, samples: Samples) -> Self:
        """Learn from the training samples whatever `transform` needs, such as each feature's mean. Return `self`."""
        return self

    def transform(self, samples: Samples) -> Any:
        """Return the estimator's inputs, with one row for each sample.

        The result may be an array, or any other object whose rows can be selected by a boolean mask or a slice.
        """
        raise NotImplementedError

    def made_typical(self, samples: Samples, typical: dict[str, float]) -> Iterator[tuple[str, Any]]:
        """Yield the name of each keyword, with the estimator's inputs after that keyword is set to its `typical` value.

        The change in the forecast then shows how much that keyword drives the forecast.
        """
        for keyword, value in typical.items():
            yield keyword, self.transform(samples.with_records(samples.records.assign(**{keyword: value})))

    def flags(self, samples: Samples) -> dict[str, np.ndarray]:
        """Return the flags that these features raise, each with a boolean mask of the samples that get the flag."""
        return {}

    def blank(self) -> Any:
        """Return dummy inputs of the right width. A loaded estimator is tried on them, to detect a damaged file."""
        return []

    def dump(self) -> dict[str, np.ndarray]:
        """Return the arrays that `fit` learned, by name, to be saved in a model file."""
        return {}

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        """Set the fitted state from the arrays that `dump` saved in a model file."""


@dataclass
class StandardisedTable:
    """The statistics that standardise each column of `feature_table` to zero mean and unit variance.

    A feature's standard score is (value - centre) * scale, clipped to the range from -6 to 6. An unknown value has
    the score 0.

    Attributes
    ----------
    names
        The name of each feature, from `groups.feature_names`.
    centre, median
        The mean and the median of each feature in training.
    scale
        One over each feature's standard deviation in training, or 0 for a feature that never varied.
    """

    names: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    median: np.ndarray

    @classmethod
    def fit(cls, samples: Samples, keywords: Sequence[str], without: Sequence[str]) -> Self:
        """Compute the statistics of every feature that is known for at least one of the training samples."""
        table = groups.feature_table(samples, keywords, without).dropna(axis=1, how="all")
        varies = table.min() < table.max()
        scale = (1 / table.std(ddof=0)).where(varies, 0)
        return cls(
            names=groups.feature_names(table),
            centre=table.mean().to_numpy(np.float32),
            scale=scale.to_numpy(np.float32),
            median=table.median().to_numpy(np.float32),
        )

    def values(self, samples: Samples, keywords: Sequence[str], without: Sequence[str]) -> pd.DataFrame:
        """Return the samples' feature table before standardising, with the same columns as in training."""
        return groups.select_features(groups.feature_table(samples, keywords, without), self.names)

    def scores(self, values: np.ndarray) -> np.ndarray:
        """Standardise a (samples, features) array of values. A missing value becomes 0."""
        scores = np.clip((values - self.centre) * self.scale, -_LARGEST_SCORE, _LARGEST_SCORE)
        return np.nan_to_num(scores, copy=False)

    def made_typical(self, values: pd.DataFrame) -> Iterator[tuple[str, np.ndarray]]:
        """Yield the name of each driver, with the standard scores after its features are set to their training medians.

        A driver is a set of related features, such as those made from one keyword. Unknown values stay unknown.
        """
        drivers, numbers = values.columns.get_level_values("driver"), values.to_numpy()
        for driver in drivers.unique().drop(groups.KNOWN, errors="ignore"):
            replaced = (drivers == driver) & ~np.isnan(numbers)
            yield driver, self.scores(np.where(replaced, self.median, numbers))

    def lacks_an_input(self, values: pd.DataFrame) -> np.ndarray:
        """Return a mask of the samples that lack an input, such as the flare list, which every training sample had."""
        # Each input has an indicator column, which is 1 where the input is known and 0 where it is missing.
        is_indicator = np.isin(self.names, [f"{groups.KNOWN}/{name}" for name in INPUTS])
        always_known = is_indicator & (self.centre == 1)
        return (values.to_numpy()[:, always_known] == 0).any(axis=1)

    def dump(self) -> dict[str, np.ndarray]:
        """Return the names and statistics of the features as arrays, to be saved in a model file."""
        return {f"table_{name}": array for name, array in vars(self).items()}

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray]) -> Self | None:
        """Rebuild the statistics from a model file's arrays. Return None if the model has no feature table."""
        if "table_names" not in arrays:
            return None
        return cls(
            arrays["table_names"], arrays["table_centre"], arrays["table_scale"], arrays["table_median"]
        )


@dataclass
class KeywordsAndTable(Features):
    """The base class of inputs that consist of a sample's SHARP keywords and its standardised row of `feature_table`.

    A subclass lays out the keywords, in `arranged`. The published methods used nothing but the keywords, so the
    feature table is left out when training by HARP without region summaries.
    """

    keywords: tuple[str, ...]
    without: tuple[str, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        self.keywords = groups.kept_keywords(self.keywords, self.without)
        self.table_: StandardisedTable | None = None

    def arranged(self, samples: Samples, table_scores: np.ndarray | None) -> Any:
        """Return the estimator's inputs: the samples' keywords, followed by any (samples, features) `table_scores`."""
        raise NotImplementedError

    def fit(self, samples: Samples) -> Self:
        if not samples.records_alone:
            self._set_table(StandardisedTable.fit(samples, self.keywords, self.without))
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
            of_driver = {name: value for name, value in typical.items() if groups.driver_of(name) == driver}
            typical_samples = samples.with_records(samples.records.assign(**of_driver))
            yield driver, self.arranged(typical_samples, table_scores)

    def flags(self, samples: Samples) -> dict[str, np.ndarray]:
        if self.table_ is None:
            return {}
        values = self.table_.values(samples, self.keywords, self.without)
        return {"outside_training": self.table_.lacks_an_input(values)}

    def dump(self) -> dict[str, np.ndarray]:
        return {} if self.table_ is None else self.table_.dump()

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        self._set_table(StandardisedTable.restore(arrays))

    def _set_table(self, table: StandardisedTable | None) -> None:
        self.table_ = table
        self.table_width = 0 if table is None else len(table.names)


@dataclass
class LatestValues(KeywordsAndTable):
    """Inputs that hold the unscaled keywords of each sample's latest SHARP record, or zeros if there is no record."""

    def arranged(self, samples: Samples, table_scores: np.ndarray | None) -> np.ndarray:
        latest = np.nan_to_num(samples.latest(self.keywords).to_numpy(np.float64))
        return latest if table_scores is None else np.hstack([latest, table_scores])


@dataclass
class StandardisedWindows(KeywordsAndTable):
    """Inputs that hold each sample's last SHARP records, with every keyword standardised by its training statistics.

    Attributes
    ----------
    steps, step_minutes
        The number of records in a window, and the minutes between those records.
    flat
        If True, the inputs are an array of shape (samples, steps x keywords), with the oldest record first. If
        False, they are a `Windows` object, which saves memory by keeping only one copy of each record.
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
        window_of_mean_record = Windows(self.centre_[None], np.zeros((1, self.steps), int), table_scores)
        return self._standardised(window_of_mean_record)

    def dump(self) -> dict[str, np.ndarray]:
        return {"centre": self.centre_, "spread": self.spread_} | super().dump()

    def restore(self, arrays: dict[str, np.ndarray]) -> None:
        self.centre_ = arrays["centre"].reshape(len(self.keywords))
        self.spread_ = arrays["spread"].reshape(len(self.keywords))
        super().restore(arrays)

    def _standardised(self, windows: Windows) -> np.ndarray | Windows:
        standardised = windows.standardised(self.centre_, self.spread_)
        return standardised.flat() if self.flat else standardised
