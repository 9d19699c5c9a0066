"""The method `ensemble`: logistic regression and boosted trees on SHARP keywords, their trends and flare history."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from heliaster.core.methods import State, setting
from heliaster.errors import InputError
from heliaster.flares.data.events.classes import CLASS_FLUX
from heliaster.flares.features.groups import kept_keywords
from heliaster.flares.features.history import history_features, region_history_known
from heliaster.flares.features.labels import ALL_TARGETS, Target, coming_flux, consistent, main_column
from heliaster.flares.features.samples import Samples
from heliaster.flares.features.splits import group_folds, region_groups
from heliaster.flares.method import Method
from heliaster.flares.methods.ensemble.features import influences_by_driver, magnetic_features
from heliaster.flares.methods.ensemble.linear_and_trees import LinearAndTrees
from heliaster.flares.methods.features import StandardisedTable
from heliaster.flares.methods.thresholds import rate_thresholds

_FOLDS = 4
_WITH_HISTORY, _WITHOUT_HISTORY = "with_history", "without_history"


@dataclass
class HarpEnsemble(Method):
    """A flare method that takes a weighted mean of logistic regression and boosted trees.

    It has two members. One member uses the region's earlier flares, and the other forecasts the samples whose flare
    history is unknown. When trained by HARP without region summaries, the members learn from `magnetic_features` and
    the flare history. Otherwise they learn from the shared `feature_table`.

    Attributes
    ----------
    threshold_days
        The number of days, at the end of training, whose flare rate sets the alert threshold. One year suits a model
        that will serve for the next year. A model that will serve for longer needs a longer period.
    """

    targets: tuple[Target, ...] = ALL_TARGETS
    threshold_days: int = setting(365, 1, 36_500)

    sample_every: ClassVar = pd.Timedelta(hours=8)
    reads_history: ClassVar = True
    honours_without: ClassVar = True

    def fit(self, samples: Samples, labels: np.ndarray) -> Self:
        main = main_column(self.targets)
        folds = group_folds(region_groups(samples.table), labels[:, main], _FOLDS, self.seed)
        if len(np.unique(folds)) < _FOLDS:
            raise InputError(
                f"Training the method {self.name} needs labelled records of at least {_FOLDS} regions. Give "
                "observations of more active regions."
            )
        soft_labels = self._soft_labels(samples, labels[:, main], self.targets[main].horizon_h)
        everything = np.ones(len(samples), bool)
        known = self._history_known(samples)
        self.table_ = (
            None if samples.records_alone else StandardisedTable.fit(samples, self.keywords, self.without)
        )
        self.members_: dict[str, LinearAndTrees] = {}
        self.typical_: dict[str, np.ndarray] = {}
        held_out = np.empty(labels.shape)
        for name, rows in ((_WITHOUT_HISTORY, everything), (_WITH_HISTORY, known)):
            if len(np.unique(folds[rows])) == _FOLDS:
                features = self._features(samples[rows], name).to_numpy()
                self.members_[name], held_out[rows] = LinearAndTrees.fit(
                    features, labels[rows], soft_labels[rows], folds[rows], self.seed
                )
                self.typical_[name] = np.median(features, axis=0)
        self.held_out_ = consistent(held_out, self.targets)
        self.thresholds_ = rate_thresholds(samples.table, labels, self.threshold_days)
        return self

    def predict_proba(self, samples: Samples) -> np.ndarray:
        probability = np.empty((len(samples), len(self.targets)))
        for name, rows, features in self._samples_by_member(samples):
            probability[rows] = self.members_[name].predict(features.to_numpy())
        return consistent(probability, self.targets)

    def influences(self, samples: Samples, typical: dict[str, float]) -> dict[str, np.ndarray]:
        influences: dict[str, np.ndarray] = {}
        for name, rows, features in self._samples_by_member(samples):
            for driver, influence in self._member_influences(samples[rows], name, features).items():
                if driver not in influences:
                    influences[driver] = np.zeros((len(samples), len(self.targets)))
                influences[driver][rows] = influence
        return influences

    def flags(self, samples: Samples) -> dict[str, np.ndarray]:
        if self.table_ is not None:
            values = self.table_.values(samples, self.keywords, self.without)
            return {"outside_training": self.table_.lacks_an_input(values)}
        return {} if "history" in self.without else {"no_flare_history": ~self._has_history(samples)}

    def dump(self) -> State:
        arrays = {} if self.table_ is None else self.table_.dump()
        weights: dict[str, bytes] = {}
        for name, member in self.members_.items():
            member_arrays, member_weights = member.dump(name)
            arrays |= member_arrays | {f"{name}_typical": self.typical_[name]}
            weights |= member_weights
        return arrays, weights

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        names = [_WITHOUT_HISTORY]
        if f"{_WITH_HISTORY}_typical" in arrays:
            names.append(_WITH_HISTORY)
        self.members_ = {name: LinearAndTrees.restore(name, arrays, weights) for name in names}
        self.typical_ = {name: arrays[f"{name}_typical"] for name in names}
        self.table_ = StandardisedTable.restore(arrays)

    def _history_known(self, samples: Samples) -> np.ndarray:
        """Return a mask of the samples whose flare history is known and is not left out by `without`."""
        return region_history_known(samples.table, samples.flares) & ("history" not in self.without)

    def _has_history(self, samples: Samples) -> np.ndarray:
        """Return a mask of the samples that are forecast by the member that uses flare history."""
        return self._history_known(samples) & (_WITH_HISTORY in self.members_)

    def _samples_by_member(self, samples: Samples) -> Iterator[tuple[str, np.ndarray, pd.DataFrame]]:
        """Yield each member's name, a mask of the samples that the member forecasts, and those samples' features."""
        known = self._has_history(samples)
        for name, rows in ((_WITH_HISTORY, known), (_WITHOUT_HISTORY, ~known)):
            if rows.any():
                yield name, rows, self._features(samples[rows], name)

    def _features(self, samples: Samples, member: str) -> pd.DataFrame:
        if self.table_ is not None:
            values = self.table_.values(samples, self.keywords, self.without)
            scores = self.table_.scores(values.to_numpy()) * self._columns_used_by(member, values)
            return pd.DataFrame(scores, columns=values.columns)
        magnetic = magnetic_features(samples, kept_keywords(self.keywords, self.without))
        if member == _WITHOUT_HISTORY:
            return magnetic
        return pd.concat([magnetic, history_features(samples)], axis=1)

    def _member_influences(
        self, samples: Samples, member: str, features: pd.DataFrame
    ) -> dict[str, np.ndarray]:
        """Return the change in one member's log odds that each driver causes, relative to its typical value."""
        log_odds = self.members_[member].log_odds
        if self.table_ is None:
            return influences_by_driver(log_odds, features, self.typical_[member])
        values = self.table_.values(samples, self.keywords, self.without)
        actual = log_odds(features.to_numpy())
        is_used = self._columns_used_by(member, values)
        return {
            driver: actual - log_odds(scores * is_used) for driver, scores in self.table_.made_typical(values)
        }

    @staticmethod
    def _columns_used_by(member: str, table: pd.DataFrame) -> np.ndarray:
        """Return a mask of the feature table's columns that a member uses. Only one member uses the flare history."""
        return (table.columns.get_level_values("group") != "history") | (member == _WITH_HISTORY)

    @staticmethod
    def _soft_labels(samples: Samples, labels: np.ndarray, hours: int) -> np.ndarray:
        """Return the values from 0 to 1 that the boosted trees learn, with one row for each sample.

        The first column is the main target's label. With a flare list, two more columns hold F / (F + F0), where F
        is the summed peak flux of the region's flares in the next `hours`, and F0 is the flux of C2 and of M5.
        """
        soft_labels = [np.nan_to_num(labels)]
        if samples.flares is not None:
            flux = coming_flux(samples, hours)
            soft_labels += [
                flux / (flux + half_way) for half_way in (2 * CLASS_FLUX["C"], CLASS_FLUX["X"] / 2)
            ]
        return np.column_stack(soft_labels)
