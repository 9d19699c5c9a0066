"""Quinlan's C4.5 (release 8) for numeric features and two classes.

It differs from a CART with entropy in how it chooses: by gain ratio, among the features whose gain is at
least average after paying for the choice of a threshold. It then prunes by pessimistic error estimates.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, xlogy

from heliaster.flares.methods.windowed.trees import LEAF, Trees

# Far beyond any real tree, and within Python's recursion limit.
_DEEPEST = 250


class Split(NamedTuple):
    """Cases whose `feature` is at most `threshold` go left."""

    feature: int
    threshold: float


@dataclass
class Node:
    """A leaf, or a fork with its `split` and two `branches`."""

    split: Split | None = None
    branches: tuple["Node", ...] = ()


def fit_c45(inputs: np.ndarray, labels: np.ndarray, min_cases: int = 2, confidence: float = 0.25) -> Trees:
    """Grow and prune a tree on (cases, features) inputs and labels of 0 or 1."""
    cases = TrainingCases(inputs, labels, min_cases, confidence)
    everything = np.arange(len(labels))
    return cases.as_arrays(cases.prune(cases.grow(cases.sorted_rows()), everything)[0])


def pessimistic_errors(cases: int, positives: int, confidence: float) -> float:
    """Return the errors to expect of a leaf: its size times the upper confidence limit of its error rate."""
    wrong = min(positives, cases - positives)
    return cases * betaincinv(wrong + 1, cases - wrong, 1 - confidence) if cases else 0


class TrainingCases:
    """The cases that a tree is grown on and pruned by."""

    def __init__(self, inputs: np.ndarray, labels: np.ndarray, min_cases: int, confidence: float) -> None:
        self.columns, self.labels = np.ascontiguousarray(inputs.T), labels.astype(np.int32)
        self.min_cases, self.confidence = min_cases, confidence
        counts = np.arange(len(labels) + 1)
        self._n_log_n = xlogy(counts, counts) / np.log(2)

    def sorted_rows(self) -> np.ndarray:
        """Return (features, cases) rows in each feature's order. Splitting keeps it, so one sort serves."""
        return np.argsort(self.columns, axis=1).astype(np.int32)

    def grow(self, order: np.ndarray, depth: int = 0) -> Node:
        split = self.best_split(order) if depth < _DEEPEST else None
        if split is None:
            return Node()
        left = (self.columns[split.feature] <= split.threshold)[order]
        sides = [order[side].reshape(len(order), -1) for side in (left, ~left)]
        # Without this, a lopsided tree would hold a copy of the table at every level.
        del order, left
        return Node(split, (self.grow(sides.pop(0), depth + 1), self.grow(sides.pop(), depth + 1)))

    def best_split(self, order: np.ndarray) -> Split | None:
        """Choose the split of the cases in `order`, as from `sorted_rows`, or None if none is worth making."""
        cases, positives = order.shape[1], int(self.labels[order[0]].sum())
        least = max(self.min_cases, min(25, int(np.ceil(0.1 * cases / 2))))
        if positives in (0, cases) or cases < 2 * least:
            return None
        bits, sizes = np.empty(len(order)), np.empty(len(order), int)
        # A few features at a time, to stay within the processor's cache.
        together = max(1, 2**16 // cases)
        for start in range(0, len(order), together):
            some = slice(start, start + together)
            bits[some], sizes[some] = self._best_cuts(self.columns[some], order[some], positives, least)
        useful = bits > 1e-9
        if not useful.any():
            return None
        eligible = bits >= bits[useful].mean() * (1 - 1e-9)
        feature = int(np.argmax(np.where(eligible, bits / self._information(cases, sizes), -1)))
        return Split(feature, float(self.columns[feature, order[feature, sizes[feature] - 1]]))

    def _best_cuts(
        self, columns: np.ndarray, order: np.ndarray, positives: int, least: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each feature's best gain, in bits over all the cases, and how many of them go left."""
        cases = order.shape[1]
        sizes, last, following = (
            np.arange(least, cases - least + 1),
            slice(least - 1, -least),
            slice(least, cases - least + 1),
        )
        values = np.take_along_axis(columns, order, axis=1)
        possible = values[:, last] < values[:, following]
        left = self.labels[order].cumsum(axis=1)[:, last]
        remaining = self._information(sizes, left) + self._information(cases - sizes, positives - left)
        remaining[~possible] = np.inf
        cost_of_choosing = np.log2(np.maximum(possible.sum(axis=1), 1))
        gain = self._information(cases, positives) - remaining.min(axis=1) - cost_of_choosing
        return gain, sizes[remaining.argmin(axis=1)]

    def _information(self, cases: np.ndarray | int, part: np.ndarray | int) -> np.ndarray:
        """Return the bits needed to say which `part` of the `cases` are of one kind."""
        return self._n_log_n[cases] - self._n_log_n[part] - self._n_log_n[cases - part]

    def prune(self, node: Node, rows: np.ndarray) -> tuple[Node, float]:
        """Return the pruned node and its expected errors. A fork may give way to a leaf or its larger branch."""
        as_leaf = self._errors(Node(), rows)
        if node.split is None:
            return node, as_leaf
        sides = self._sides(node.split, rows)
        branches, errors = zip(*map(self.prune, node.branches, sides), strict=True)
        larger = branches[len(sides[1]) > len(sides[0])]
        as_branch = self._errors(larger, rows)
        # C4.5 prefers the simpler tree unless it is worse by a tenth of a case.
        if as_leaf <= min(as_branch, sum(errors)) + 0.1:
            return Node(), as_leaf
        if as_branch <= sum(errors) + 0.1:
            return self.prune(larger, rows)
        return Node(node.split, branches), sum(errors)

    def _errors(self, node: Node, rows: np.ndarray) -> float:
        if node.split is None:
            return pessimistic_errors(len(rows), int(self.labels[rows].sum()), self.confidence)
        return sum(map(self._errors, node.branches, self._sides(node.split, rows)))

    def _sides(self, split: Split, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        left = self.columns[split.feature, rows] <= split.threshold
        return rows[left], rows[~left]

    def as_arrays(self, root: Node) -> Trees:
        """Lay the tree out, each leaf with its share of positives after Laplace's correction."""
        queue, children, splits, values = [(root, np.arange(len(self.labels)))], [], [], []
        for node, rows in queue:
            children.append((len(queue), len(queue) + 1) if node.split else (LEAF, LEAF))
            splits.append(node.split or Split(0, 0))
            values.append((self.labels[rows].sum() + 1) / (len(rows) + 2))
            if node.split:
                queue += zip(node.branches, self._sides(node.split, rows), strict=True)
        features, thresholds = map(np.array, zip(*splits, strict=True))
        return Trees(np.zeros(1, int), np.array(children), features, thresholds, np.array(values))
