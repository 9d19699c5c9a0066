"""A C4.5 decision tree and a random forest, on a window of keywords."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from heliaster.core.methods import State, setting
from heliaster.flares.methods.classifier import Classifier
from heliaster.flares.methods.logistic_fit import logit
from heliaster.flares.methods.windowed.trees import Trees

# A unanimous vote is not certainty, and its log odds would lever the calibration.
_DOUBT = 0.002


@dataclass
class TreeVote:
    """The estimator of the trees that `grow` makes from inputs of `features` columns and their labels."""

    grow: Callable[[np.ndarray, np.ndarray], Trees]
    features: int

    def fit(self, inputs: np.ndarray, labels: np.ndarray) -> None:
        self.trees_ = self.grow(inputs, labels)

    def decision_function(self, inputs: np.ndarray) -> np.ndarray:
        return logit(_DOUBT + (1 - 2 * _DOUBT) * self.trees_.predict(inputs))

    def dump(self) -> State:
        return self.trees_.dump(), {}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        self.trees_ = Trees.restore(arrays, self.features)


@dataclass
class C45(Classifier):
    """The defaults are Quinlan's.

    Attributes
    ----------
    min_cases : the fewest samples on either side of a split.
    confidence : the lower it is, the more is pruned.
    """

    min_cases: int = setting(2, 1, 1_000_000)
    confidence: float = setting(0.25, 1e-6, 0.5)

    def make_estimator(self) -> TreeVote:
        return TreeVote(self._grow, self.input_width(self.steps))

    def _grow(self, inputs: np.ndarray, labels: np.ndarray) -> Trees:
        from heliaster.flares.methods.windowed.c45_tree import fit_c45

        return fit_c45(inputs, labels, self.min_cases, self.confidence)


@dataclass
class RandomForest(Classifier):
    """scikit-learn's forest, kept as arrays.

    Attributes
    ----------
    min_cases : the fewest samples in a leaf.
    per_tree : draw at most this many samples for each tree. Neighbouring samples are nearly copies anyway.
    """

    trees: int = setting(100, 1, 10_000)
    min_cases: int = setting(5, 1, 1_000_000)
    per_tree: int = setting(10_000, 2, 100_000_000)

    def make_estimator(self) -> TreeVote:
        return TreeVote(self._grow, self.input_width(self.steps))

    def _grow(self, inputs: np.ndarray, labels: np.ndarray) -> Trees:
        from sklearn.ensemble import RandomForestClassifier

        forest = RandomForestClassifier(
            self.trees,
            min_samples_leaf=self.min_cases,
            max_samples=min(self.per_tree, len(labels)),
            random_state=self.seed,
            n_jobs=-1,
        )
        return Trees.join([_as_arrays(member.tree_) for member in forest.fit(inputs, labels)])


def _as_arrays(tree: Any) -> Trees:
    children = np.column_stack([tree.children_left, tree.children_right])
    return Trees(np.zeros(1, int), children, tree.feature, tree.threshold, tree.value[:, 0, 1])
