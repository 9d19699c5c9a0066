"""Decision trees as plain arrays, which a model file can hold."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

LEAF = -1


@dataclass(frozen=True)
class Trees:
    """The nodes of one or more trees. A child always comes after its parent.

    Attributes
    ----------
    roots : (trees,) the first node of each.
    children : (nodes, 2) where to go when `feature` is at most `threshold`, and otherwise; LEAF at a leaf.
    value : (nodes,) a leaf's share of positives.
    """

    roots: np.ndarray
    children: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    value: np.ndarray

    @classmethod
    def join(cls, parts: Sequence["Trees"]) -> Self:
        offsets = np.cumsum([0, *(len(part.value) for part in parts[:-1])])
        moved = [
            vars(part)
            | {
                "roots": part.roots + by,
                "children": np.where(part.children == LEAF, LEAF, part.children + by),
            }
            for part, by in zip(parts, offsets, strict=True)
        ]
        return cls(*(np.concatenate([part[field.name] for part in moved]) for field in fields(cls)))

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """Return the mean leaf value over the trees, for (samples, features) inputs."""
        nodes = np.tile(self.roots, len(inputs))
        moving = np.arange(len(nodes))
        while len(moving := moving[self.children[nodes[moving], 0] != LEAF]):
            at = nodes[moving]
            above = inputs[moving // len(self.roots), self.feature[at]] > self.threshold[at]
            nodes[moving] = self.children[at, above.view(np.uint8)]
        return self.value[nodes].reshape(len(inputs), -1).mean(axis=1)

    def dump(self) -> dict[str, np.ndarray]:
        return {f"trees_{name}": array for name, array in vars(self).items()}

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray], features: int) -> Self:
        """Take back what `dump` gave, refusing trees in which a walk could get lost."""
        trees = cls(*(arrays[f"trees_{field.name}"] for field in fields(cls)))
        nodes = len(trees.value)
        forks = np.flatnonzero(trees.children.reshape(nodes, 2)[:, 0] != LEAF)
        onward = (forks[:, None] < trees.children[forks]) & (trees.children[forks] < nodes)
        known = np.isin(trees.feature[forks], np.arange(features))
        if not (len(trees.roots) and onward.all() and known.all() and len(trees.threshold) == nodes):
            raise ValueError("the trees are damaged")
        return trees
