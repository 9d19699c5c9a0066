"""Logistic regression and boosted trees on keywords, their trends and flare history."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from heliaster.core.methods import State, setting
from heliaster.errors import InputError
from heliaster.flares.data.events.classes import CLASS_FLUX
from heliaster.flares.features.features import history_features, moves_by_driver
from heliaster.flares.features.history import region_history_known
from heliaster.flares.features.labels import ALL_TARGETS, Target, coming_flux, consistent, main_column
from heliaster.flares.features.samples import Samples
from heliaster.flares.features.splits import group_folds, region_groups
from heliaster.flares.method import Method
from heliaster.flares.methods.ensemble.features import magnetic_features
from heliaster.flares.methods.ensemble.linear_and_trees import LinearAndTrees
from heliaster.flares.methods.thresholds import rate_thresholds

_FOLDS = 4
_WITH_HISTORY, _WITHOUT_HISTORY = "with_history", "without_history"


@dataclass
class HarpEnsemble(Method):
    """Two members: one with flare history, and one for samples whose history is not known.

    Alerts begin at the flare rate of the last `threshold_days` of training. A year suits the year that
    follows; a model that will serve for longer needs more.
    """

    targets: tuple[Target, ...] = ALL_TARGETS
    threshold_days: int = setting(365, 1, 36_500)

    sample_every: ClassVar = pd.Timedelta(hours=8)

    def fit(self, samples: Samples, labels: np.ndarray) -> Self:
        main = main_column(self.targets)
        folds = group_folds(region_groups(samples.table), labels[:, main], _FOLDS, self.seed)
        if len(np.unique(folds)) < _FOLDS:
            raise InputError(f"Training needs labelled records of at least {_FOLDS} regions. Give more data.")
        grades = self._grades(samples, labels[:, main], self.targets[main].horizon_h)
        everything, known = np.ones(len(samples), bool), region_history_known(samples.table, samples.flares)
        self.members_: dict[str, LinearAndTrees] = {}
        self.typical_: dict[str, np.ndarray] = {}
        held_out = np.empty(labels.shape)
        for name, rows in ((_WITHOUT_HISTORY, everything), (_WITH_HISTORY, known)):
            if len(np.unique(folds[rows])) == _FOLDS:
                features = self._features(samples[rows], name).to_numpy()
                self.members_[name], held_out[rows] = LinearAndTrees.fit(
                    features, labels[rows], grades[rows], folds[rows], self.seed
                )
                self.typical_[name] = np.median(features, axis=0)
        self.held_out_ = consistent(held_out, self.targets)
        self.thresholds_ = rate_thresholds(samples.table, labels, self.threshold_days)
        return self

    def predict_proba(self, samples: Samples) -> np.ndarray:
        probability = np.empty((len(samples), len(self.targets)))
        for name, rows, features in self._parts(samples):
            probability[rows] = self.members_[name].predict(features.to_numpy())
        return consistent(probability, self.targets)

    def influences(self, samples: Samples, typical: dict[str, float]) -> dict[str, np.ndarray]:
        moves: dict[str, np.ndarray] = {}
        for name, rows, features in self._parts(samples):
            own = moves_by_driver(self.members_[name].log_odds, features, self.typical_[name])
            for driver, move in own.items():
                moves.setdefault(driver, np.zeros((len(samples), len(self.targets))))[rows] = move
        return moves

    def flags(self, samples: Samples) -> dict[str, np.ndarray]:
        return {"no_flare_history": ~self._has_history(samples)}

    def dump(self) -> State:
        arrays: dict[str, np.ndarray] = {}
        weights: dict[str, bytes] = {}
        for name, member in self.members_.items():
            member_arrays, member_weights = member.dump(name)
            arrays |= member_arrays | {f"{name}_typical": self.typical_[name]}
            weights |= member_weights
        return arrays, weights

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        names = [_WITHOUT_HISTORY, *([_WITH_HISTORY] if f"{_WITH_HISTORY}_typical" in arrays else [])]
        self.members_ = {name: LinearAndTrees.restore(name, arrays, weights) for name in names}
        self.typical_ = {name: arrays[f"{name}_typical"] for name in names}

    def _has_history(self, samples: Samples) -> np.ndarray:
        return region_history_known(samples.table, samples.flares) & (_WITH_HISTORY in self.members_)

    def _parts(self, samples: Samples) -> Iterator[tuple[str, np.ndarray, pd.DataFrame]]:
        """Yield each member's name, the mask of the samples that it answers for, and their features."""
        known = self._has_history(samples)
        for name, rows in ((_WITH_HISTORY, known), (_WITHOUT_HISTORY, ~known)):
            if rows.any():
                yield name, rows, self._features(samples[rows], name)

    def _features(self, samples: Samples, member: str) -> pd.DataFrame:
        magnetic = magnetic_features(samples, self.keywords)
        return (
            pd.concat([magnetic, history_features(samples)], axis=1) if member == _WITH_HISTORY else magnetic
        )

    @staticmethod
    def _grades(samples: Samples, labels: np.ndarray, hours: int) -> np.ndarray:
        """Return what the trees learn: the main label, and the coming flares' summed flux against C and X."""
        grades = [np.nan_to_num(labels)]
        if samples.flares is not None:
            flux = coming_flux(samples.table, samples.flares, hours)
            grades += [flux / (flux + half_way) for half_way in (2 * CLASS_FLUX["C"], CLASS_FLUX["X"] / 2)]
        return np.column_stack(grades)
