"""A random forest on a window of keywords."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from heliaster.flares.method import setting
from heliaster.flares.methods.windowed.base import Labelled
from heliaster.flares.methods.windowed.tree_classifier import TreeClassifier
from heliaster.flares.methods.windowed.trees import Trees


@dataclass
class RandomForest(TreeClassifier):
    """scikit-learn's forest, kept as arrays.

    Attributes
    ----------
    min_cases : the fewest samples in a leaf.
    per_tree : draw at most this many samples for each tree. Neighbouring samples are nearly copies anyway.
    """

    trees: int = setting(100, 1, 10_000)
    min_cases: int = setting(5, 1, 1_000_000)
    per_tree: int = setting(10_000, 2, 100_000_000)

    def learn(self, training: Labelled, validation: Labelled) -> None:
        from joblib import parallel_config
        from sklearn.ensemble import RandomForestClassifier

        forest = RandomForestClassifier(
            self.trees,
            min_samples_leaf=self.min_cases,
            max_samples=min(self.per_tree, len(training.labels)),
            random_state=self.seed,
        )
        # On a cluster, single trees are not worth sending to other workers.
        with parallel_config(backend="threading", n_jobs=-1):
            forest.fit(training.windows.flat(), training.labels)
        self.trees_ = Trees.join([_as_arrays(member.tree_) for member in forest])


def _as_arrays(tree: Any) -> Trees:
    children = np.column_stack([tree.children_left, tree.children_right])
    return Trees(np.zeros(1, int), children, tree.feature, tree.threshold, tree.value[:, 0, 1])


METHOD = RandomForest
