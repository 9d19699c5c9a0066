"""A C4.5 decision tree on a window of keywords."""

from dataclasses import dataclass

from heliaster.flares.method import setting
from heliaster.flares.methods.windowed.base import Labelled
from heliaster.flares.methods.windowed.tree_classifier import TreeClassifier


@dataclass
class C45(TreeClassifier):
    """The defaults are Quinlan's.

    Attributes
    ----------
    min_cases : the fewest samples on either side of a split.
    confidence : the lower it is, the more is pruned.
    """

    min_cases: int = setting(2, 1, 1_000_000)
    confidence: float = setting(0.25, 1e-6, 0.5)

    def learn(self, training: Labelled, validation: Labelled) -> None:
        from heliaster.flares.methods.windowed.c45_tree import fit_c45

        self.trees_ = fit_c45(training.windows.flat(), training.labels, self.min_cases, self.confidence)


METHOD = C45
