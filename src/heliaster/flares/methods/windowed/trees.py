"""Decision trees as plain arrays, which a model file can hold."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

LEAF = -1


@dataclass(frozen=True)
class Trees:
    """The nodes of one or more decision trees, numbered in one sequence in which a child comes after its parent.

    Attributes
    ----------
    roots
        The index of each tree's first node, of shape (trees,).
    children
        The indices of each node's left and right child, of shape (nodes, 2). Both are `LEAF` at a leaf.
    feature, threshold
        The test at each node, of shape (nodes,). A sample goes left if its `feature` is at most `threshold`.
    value
        The share of each leaf's training samples that a flare followed, of shape (nodes,).
    """

    roots: np.ndarray
    children: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    value: np.ndarray

    @classmethod
    def join(cls, parts: Sequence["Trees"]) -> Self:
        """Combine several sets of trees into one forest, and renumber their nodes."""
        roots, children = [], []
        first_node = 0
        for part in parts:
            roots.append(part.roots + first_node)
            children.append(np.where(part.children == LEAF, LEAF, part.children + first_node))
            first_node += len(part.value)
        return cls(
            roots=np.concatenate(roots),
            children=np.concatenate(children),
            feature=np.concatenate([part.feature for part in parts]),
            threshold=np.concatenate([part.threshold for part in parts]),
            value=np.concatenate([part.value for part in parts]),
        )

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """Return, for each row of the (samples, features) inputs, the mean value of the leaves that the row reaches."""
        # Each pair of a sample and a tree makes one walk from the root. All the walks descend a level at a time.
        nodes = np.tile(self.roots, len(inputs))
        walks = np.flatnonzero(self.children[nodes, 0] != LEAF)
        while len(walks):
            current = nodes[walks]
            samples = walks // len(self.roots)
            goes_right = inputs[samples, self.feature[current]] > self.threshold[current]
            nodes[walks] = self.children[current, goes_right.view(np.uint8)]
            walks = walks[self.children[nodes[walks], 0] != LEAF]
        return self.value[nodes].reshape(len(inputs), -1).mean(axis=1)

    def dump(self) -> dict[str, np.ndarray]:
        """Return the arrays of the trees by name, to be saved in a model file."""
        return {f"trees_{name}": array for name, array in vars(self).items()}

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray], features: int) -> Self:
        """Rebuild the trees from a model file's arrays, for inputs that have `features` columns.

        Raise a `ValueError` if a node points to an earlier node, a missing node or a missing feature.
        """
        trees = cls(*(arrays[f"trees_{field.name}"] for field in fields(cls)))
        nodes = len(trees.value)
        forks = np.flatnonzero(trees.children.reshape(nodes, 2)[:, 0] != LEAF)
        children_follow = (forks[:, None] < trees.children[forks]) & (trees.children[forks] < nodes)
        features_exist = np.isin(trees.feature[forks], np.arange(features))
        if not (
            len(trees.roots)
            and children_follow.all()
            and features_exist.all()
            and len(trees.threshold) == nodes
        ):
            raise ValueError("the trees are damaged")
        return trees
