"""The methods `c45` and `random-forest`: decision trees on a time window of SHARP keywords."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from heliaster.core.methods import State, setting
from heliaster.flares.methods.classifier import Classifier
from heliaster.flares.methods.logistic_fit import logit
from heliaster.flares.methods.windowed.trees import Trees

# The trees' mean is kept this far from 0 and 1, because the extreme log odds there would dominate the calibration.
_PROBABILITY_MARGIN = 0.002


@dataclass
class TreeVote:
    """An estimator whose score is the log odds of the mean prediction of one or more decision trees.

    Attributes
    ----------
    grow
        The function that makes the trees from the inputs and their labels.
    features
        The number of input columns, against which the trees of a model file are checked.
    """

    grow: Callable[[np.ndarray, np.ndarray], Trees]
    features: int

    def fit(self, inputs: np.ndarray, labels: np.ndarray) -> None:
        self.trees_ = self.grow(inputs, labels)

    def decision_function(self, inputs: np.ndarray) -> np.ndarray:
        mean_prediction = self.trees_.predict(inputs)
        return logit(_PROBABILITY_MARGIN + (1 - 2 * _PROBABILITY_MARGIN) * mean_prediction)

    def dump(self) -> State:
        return self.trees_.dump(), {}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        self.trees_ = Trees.restore(arrays, self.features)


@dataclass
class C45(Classifier):
    """A flare method that fits one C4.5 decision tree. The default settings are those of Quinlan's own program.

    Attributes
    ----------
    min_cases
        The fewest samples on either side of a split.
    confidence
        The confidence factor of the pruning. A lower value prunes more of the tree.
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
    """A flare method that fits scikit-learn's random forest, and keeps the trees as plain arrays.

    Attributes
    ----------
    trees
        The number of trees.
    min_cases
        The fewest samples in a leaf.
    per_tree
        The largest number of samples that are drawn for each tree. This limit loses little, because consecutive
        samples of a region are nearly equal.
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
        forest.fit(inputs, labels)
        return Trees.join([_as_arrays(member.tree_) for member in forest.estimators_])


def _as_arrays(tree: Any) -> Trees:
    """Copy the nodes of one fitted scikit-learn tree into a `Trees` object."""
    children = np.column_stack([tree.children_left, tree.children_right])
    return Trees(np.zeros(1, int), children, tree.feature, tree.threshold, tree.value[:, 0, 1])
