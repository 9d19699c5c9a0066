"""The least errors of kinds of star that are too rare for the networks to learn how far off they read."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np


class ErrorFloor(TypedDict):
    """The least `errors` of stars whose labels lie from `lower` to `upper`. Each has a number for every label."""

    lower: list[float]
    upper: list[float]
    errors: list[float]


def floored(values: np.ndarray, errors: np.ndarray, floors: Sequence[ErrorFloor]) -> np.ndarray:
    """Raise the `errors` of `values`, both (spectra, labels) in their own units."""
    for floor in floors:
        inside = ((values >= floor["lower"]) & (values < floor["upper"])).all(axis=1, keepdims=True)
        errors = np.where(inside, np.maximum(errors, floor["errors"]), errors)
    return errors
