"""Quinlan's C4.5 decision tree (release 8), for numeric features and two classes.

C4.5 differs from scikit-learn's CART trees in how it chooses a split. Each feature's information gain is reduced by
the bits needed to name its threshold. Among the features with at least the average gain, the highest gain ratio wins.
The grown tree is then pruned by pessimistic estimates of its errors.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, xlogy

from heliaster.flares.methods.windowed.trees import LEAF, Trees

# This depth is far beyond that of any real tree, and within Python's recursion limit.
_MAX_DEPTH = 250


class Split(NamedTuple):
    """The test at a node of the tree. A case goes left if its value of `feature` is at most `threshold`."""

    feature: int
    threshold: float


@dataclass
class Node:
    """A node of the tree. A leaf has no `split`, and any other node has a `split` and its left and right `branches`."""

    split: Split | None = None
    branches: tuple["Node", ...] = ()


def fit_c45(inputs: np.ndarray, labels: np.ndarray, min_cases: int = 2, confidence: float = 0.25) -> Trees:
    """Grow and prune a C4.5 tree on (cases, features) inputs and labels of 0 or 1.

    `min_cases` is the fewest cases on either side of a split. A lower `confidence` prunes more of the tree.
    """
    cases = TrainingCases(inputs, labels, min_cases, confidence)
    grown = cases.grow(cases.sorted_rows())
    pruned, _ = cases.prune(grown, np.arange(len(labels)))
    return cases.as_arrays(pruned)


def pessimistic_errors(cases: int, positives: int, confidence: float) -> float:
    """Return C4.5's estimate of a leaf's errors: its number of cases times the upper limit of its error rate.

    The limit is the error rate at which so few training errors would occur with the probability `confidence`.
    """
    wrong = min(positives, cases - positives)
    return cases * betaincinv(wrong + 1, cases - wrong, 1 - confidence) if cases else 0


class TrainingCases:
    """The training cases of one C4.5 tree, with the steps that grow and prune the tree."""

    def __init__(self, inputs: np.ndarray, labels: np.ndarray, min_cases: int, confidence: float) -> None:
        self.columns = np.ascontiguousarray(inputs.T)
        self.labels = labels.astype(np.int32)
        self.min_cases = min_cases
        self.confidence = confidence
        # Every entropy is made of terms n log2(n) for whole numbers n, so those are computed once.
        counts = np.arange(len(labels) + 1)
        self._n_log_n = xlogy(counts, counts) / np.log(2)

    def sorted_rows(self) -> np.ndarray:
        """Return the indices that sort the cases by each feature, of shape (features, cases).

        A split keeps this order on both of its sides, so the cases are sorted only once for the whole tree.
        """
        return np.argsort(self.columns, axis=1).astype(np.int32)

    def grow(self, order: np.ndarray, depth: int = 0) -> Node:
        """Grow an unpruned tree from the cases in `order`, which lists their indices as `sorted_rows` does."""
        split = self.best_split(order) if depth < _MAX_DEPTH else None
        if split is None:
            return Node()
        left = (self.columns[split.feature] <= split.threshold)[order]
        sides = [order[side].reshape(len(order), -1) for side in (left, ~left)]
        # Each array is released before the recursion. Otherwise a lopsided tree would hold a copy at every level.
        del order, left
        return Node(split, (self.grow(sides.pop(0), depth + 1), self.grow(sides.pop(), depth + 1)))

    def best_split(self, order: np.ndarray) -> Split | None:
        """Return the split with the best gain ratio, or None if no split gains information.

        `order` lists the indices of the node's cases, as `sorted_rows` does.
        """
        cases = order.shape[1]
        positives = int(self.labels[order[0]].sum())
        # C4.5 wants a tenth of the mean number of cases per class on each side, but never demands more than 25.
        fewest_per_side = max(self.min_cases, min(25, int(np.ceil(0.1 * cases / 2))))
        if positives in (0, cases) or cases < 2 * fewest_per_side:
            return None
        gains = np.empty(len(order))
        left_sizes = np.empty(len(order), int)
        # The features are taken a few at a time, so that the work arrays stay within the processor's cache.
        features_at_once = max(1, 2**16 // cases)
        for start in range(0, len(order), features_at_once):
            batch = slice(start, start + features_at_once)
            cuts = self._best_cuts(self.columns[batch], order[batch], positives, fewest_per_side)
            gains[batch], left_sizes[batch] = cuts
        useful = gains > 1e-9
        if not useful.any():
            return None
        eligible = gains >= gains[useful].mean() * (1 - 1e-9)
        gain_ratios = gains / self._information(cases, left_sizes)
        feature = int(np.argmax(np.where(eligible, gain_ratios, -1)))
        last_case_on_left = order[feature, left_sizes[feature] - 1]
        return Split(feature, float(self.columns[feature, last_case_on_left]))

    def _best_cuts(
        self, columns: np.ndarray, order: np.ndarray, positives: int, fewest_per_side: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Find each feature's best threshold. Return its gain, in bits over all cases, and how many cases go left."""
        cases = order.shape[1]
        left_sizes = np.arange(fewest_per_side, cases - fewest_per_side + 1)
        last_on_left = slice(fewest_per_side - 1, -fewest_per_side)
        first_on_right = slice(fewest_per_side, cases - fewest_per_side + 1)
        values = np.take_along_axis(columns, order, axis=1)
        # No threshold can separate two equal values.
        possible = values[:, last_on_left] < values[:, first_on_right]
        left_positives = self.labels[order].cumsum(axis=1)[:, last_on_left]
        remaining = self._information(left_sizes, left_positives)
        remaining += self._information(cases - left_sizes, positives - left_positives)
        remaining[~possible] = np.inf
        cost_of_choosing = np.log2(np.maximum(possible.sum(axis=1), 1))
        gain = self._information(cases, positives) - remaining.min(axis=1) - cost_of_choosing
        return gain, left_sizes[remaining.argmin(axis=1)]

    def _information(self, cases: np.ndarray | int, part: np.ndarray | int) -> np.ndarray:
        """Return the number of `cases` times the entropy, in bits, of dividing them into `part` and the rest."""
        return self._n_log_n[cases] - self._n_log_n[part] - self._n_log_n[cases - part]

    def prune(self, node: Node, rows: np.ndarray) -> tuple[Node, float]:
        """Prune the subtree at `node`, and return it with its estimated errors on the cases in `rows`.

        A subtree is replaced by a leaf or by its larger branch, if that is expected to make no more errors.
        """
        errors_as_leaf = self._errors(Node(), rows)
        if node.split is None:
            return node, errors_as_leaf
        sides = self._sides(node.split, rows)
        branches, errors = zip(*map(self.prune, node.branches, sides), strict=True)
        larger = branches[len(sides[1]) > len(sides[0])]
        errors_as_branch = self._errors(larger, rows)
        # C4.5 prefers the simpler tree unless it is worse by a tenth of a case.
        if errors_as_leaf <= min(errors_as_branch, sum(errors)) + 0.1:
            return Node(), errors_as_leaf
        if errors_as_branch <= sum(errors) + 0.1:
            return self.prune(larger, rows)
        return Node(node.split, branches), sum(errors)

    def _errors(self, node: Node, rows: np.ndarray) -> float:
        """Return the pessimistic estimate of the errors that the subtree at `node` makes on the cases in `rows`."""
        if node.split is None:
            return pessimistic_errors(len(rows), int(self.labels[rows].sum()), self.confidence)
        return sum(map(self._errors, node.branches, self._sides(node.split, rows)))

    def _sides(self, split: Split, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Divide the cases in `rows` into those that go left and those that go right."""
        left = self.columns[split.feature, rows] <= split.threshold
        return rows[left], rows[~left]

    def as_arrays(self, root: Node) -> Trees:
        """Convert the tree to arrays. A leaf's value is its smoothed share of flares, (flares + 1) / (cases + 2)."""
        children, splits, values = [], [], []
        # The queue grows during the loop, so the nodes are numbered breadth first.
        queue = [(root, np.arange(len(self.labels)))]
        for node, rows in queue:
            children.append((len(queue), len(queue) + 1) if node.split else (LEAF, LEAF))
            splits.append(node.split or Split(0, 0))
            values.append((self.labels[rows].sum() + 1) / (len(rows) + 2))
            if node.split:
                queue += zip(node.branches, self._sides(node.split, rows), strict=True)
        features, thresholds = map(np.array, zip(*splits, strict=True))
        return Trees(np.zeros(1, int), np.array(children), features, thresholds, np.array(values))
