"""Gradient-boosted trees that XGBoost trains and NumPy evaluates, so that a forecast never has to load XGBoost."""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

if TYPE_CHECKING:
    import xgboost

_DEPTH, _ROUNDS, _BINS = 5, 80, 32
_PARAMETERS = {
    "objective": "binary:logistic",
    "max_depth": _DEPTH,
    "max_bin": _BINS,
    "eta": 0.1,
    "colsample_bytree": 0.3,
    "subsample": 0.6,
    "min_child_weight": 20,
    "reg_lambda": 30,
    # With one thread, the trees do not depend on how many cores the machine has.
    "nthread": 1,
}
# The (rows, trees) work arrays of this many rows fit in the processor's cache.
_ROWS_AT_ONCE = 256


@dataclass
class Trees:
    """The nodes of all the boosted trees of one classifier, numbered in one sequence.

    At each node, a row goes to `left_child` if its `feature` is below `threshold`, and otherwise to the node after
    `left_child`. A leaf is its own left child and has a threshold that no feature reaches, so a row stays there.

    Attributes
    ----------
    roots
        The index of each tree's first node, of shape (trees,).
    feature, threshold, left_child
        The split at each node, of shape (nodes,).
    missing_goes_right
        Whether a row goes right at each node if its feature is NaN.
    value
        The amount that each leaf adds to the log odds of the rows that reach it.
    """

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    left_child: np.ndarray
    missing_goes_right: np.ndarray
    value: np.ndarray

    @classmethod
    def fit(cls, features: np.ndarray, labels: np.ndarray, prior_log_odds: np.ndarray, seed: int) -> Self:
        """Train boosted trees on (n, features) values and labels of 0 or 1.

        The trees learn a correction, which is added to each row's `prior_log_odds`.
        """
        import xgboost

        data = xgboost.QuantileDMatrix(features, labels, base_margin=prior_log_odds, max_bin=_BINS, nthread=1)
        return cls.of_booster(xgboost.train(_PARAMETERS | {"seed": seed}, data, _ROUNDS))

    @classmethod
    def of_booster(cls, booster: "xgboost.Booster") -> Self:
        """Copy the trees of a trained XGBoost model into arrays."""
        trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]

        def of_all_nodes(field: str) -> np.ndarray:
            return np.concatenate([tree[field] for tree in trees])

        sizes = [len(tree["left_children"]) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        is_leaf = of_all_nodes("left_children") < 0
        left_child = of_all_nodes("left_children") + np.repeat(roots, sizes)
        # XGBoost keeps a split's threshold and a leaf's value in the same field.
        condition = of_all_nodes("split_conditions").astype(np.float32)
        return cls(
            roots=roots,
            feature=of_all_nodes("split_indices"),
            threshold=np.where(is_leaf, np.finfo(np.float32).max, condition),
            left_child=np.where(is_leaf, np.arange(len(is_leaf)), left_child),
            missing_goes_right=~is_leaf & (of_all_nodes("default_left") == 0),
            value=np.where(is_leaf, condition, 0),
        )

    def log_odds(self, features: np.ndarray) -> np.ndarray:
        """Return the trees' summed correction to the log odds, for each row of the float32 (n, features) values."""
        # Each feature is laid out twice, with NaN as -inf in the first copy and as +inf in the second. A node reads
        # the copy that sends a missing value to the correct side.
        column = self.feature + features.shape[1] * self.missing_goes_right
        sums = np.zeros(len(features))
        for start in range(0, len(features), _ROWS_AT_ONCE):
            rows = features[start : start + _ROWS_AT_ONCE]
            missing = np.isnan(rows)
            values = np.hstack([np.where(missing, -np.inf, rows), np.where(missing, np.inf, rows)])
            row_starts = np.arange(len(rows))[:, None] * values.shape[1]
            values = values.ravel()
            nodes = self.roots
            for _ in range(_DEPTH):
                goes_right = values.take(row_starts + column.take(nodes)) >= self.threshold.take(nodes)
                nodes = self.left_child.take(nodes) + goes_right
            sums[start : start + len(rows)] = self.value.take(nodes).sum(axis=1, dtype=np.float64)
        return sums
