"""Kinds of star that are too rare for the networks to learn how far off they read: their flags and least errors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NotRequired, Self, TypedDict

import numpy as np

from heliaster.spectra.preprocessing.continuum import NormalisedFlux, blurred
from heliaster.spectra.preprocessing.window import HYDROGEN, Window

_HOT_K = 11_500
_BLUE_BRANCH_K, _BLUE_BRANCH_FEH = 7000, -0.9  # too hot for an old turn-off star
_RED_BRANCH_K, _RED_BRANCH_LOGG, _RED_BRANCH_FEH = 5800, 3.4, -0.75  # too bright for an old subgiant
_SIGNATURE_K, _SIGNATURE_FEH = (5700, 7500), -0.5
_BLUE = (4000, 4925)
_CORE_ANGSTROMS, _BROAD_PIXELS, _USUAL_PATTERNS = 14, 20, 40
_LEAST_STRENGTH = 0.54  # about halfway between dwarfs and RR Lyrae stars


@dataclass(frozen=True)
class RrLyraeSignature:
    """How RR Lyrae stars differ from the dwarfs that they read as: more Fe II and Ti II, and less CH.

    Attributes
    ----------
    pattern : (pixels,) their mean residual from 4,000 to 4,925 A.
    weights : (pixels,) that pattern, less the ways in which dwarfs differ among themselves.
    """

    pattern: np.ndarray
    weights: np.ndarray

    @classmethod
    def learn(cls, examples: NormalisedFlux, dwarfs: NormalisedFlux) -> Self:
        """Both hold residuals from the model spectra. Those of the `dwarfs` should have little noise."""
        total = (examples.values * examples.ivar).sum(axis=0, keepdims=True)
        (pattern,) = _metal_lines(total / (examples.ivar.sum(axis=0) + 1), examples.window)
        _, sizes, usual = np.linalg.svd(
            _metal_lines(dwarfs.values * (dwarfs.ivar > 0), dwarfs.window), full_matrices=False
        )
        sizes, usual = sizes[:_USUAL_PATTERNS], usual[:_USUAL_PATTERNS]
        return cls(pattern, pattern - (usual @ pattern * (1 - (sizes[-1] / sizes) ** 2)) @ usual)

    def strength(self, flux: NormalisedFlux, model: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return how strong it is in each spectrum, 0 for a dwarf and 1 for the examples, and the error of that."""
        blue = flux.window.pixels_between(*_BLUE)
        ivar, residuals = flux.ivar[:, blue], flux.values[:, blue] - model[:, blue]
        unit = (ivar @ (self.weights * self.pattern)).clip(min=1e-9)
        return (residuals * ivar) @ self.weights / unit, np.sqrt(ivar @ self.weights**2) / unit


class ErrorFloor(TypedDict):
    """The least `errors` of stars whose labels lie from `lower` to `upper`. Each has a number for every label.

    `covers` says that the errors were measured on thinly covered stars too, which then need no flag.
    """

    lower: list[float]
    upper: list[float]
    errors: list[float]
    covers: NotRequired[bool]


def apply_error_floors(values: np.ndarray, errors: np.ndarray, floors: Sequence[ErrorFloor]) -> np.ndarray:
    """Raise the `errors` of `values`, both (spectra, labels) in their own units."""
    for floor in floors:
        errors = np.where(_inside(values, floor)[:, None], np.maximum(errors, floor["errors"]), errors)
    return errors


def covered_by_floors(values: np.ndarray, floors: Sequence[ErrorFloor]) -> np.ndarray:
    """Mark the stars whose least errors already allow for how few like them the training had."""
    marked = np.zeros(len(values), bool)
    for floor in floors:
        if floor.get("covers"):
            marked |= _inside(values, floor)
    return marked


def _inside(values: np.ndarray, floor: ErrorFloor) -> np.ndarray:
    return ((values >= floor["lower"]) & (values < floor["upper"])).all(axis=1)


def rare_star_flags(
    labels: Mapping[str, np.ndarray],
    signature: tuple[np.ndarray, np.ndarray] | None,
    coolest_dwarf: float = 0,
) -> dict[str, np.ndarray]:
    """Flag the stars that low-resolution spectra are known to mistake. `signature` is a `RrLyraeSignature.strength`.

    Below `coolest_dwarf`, in kelvins, the model has no dwarf with a known [Fe/H].
    """
    teff, logg, feh = (np.asarray(labels.get(name, np.nan)) for name in ("teff", "logg", "feh"))
    branch = (teff > _BLUE_BRANCH_K) & (feh < _BLUE_BRANCH_FEH)
    branch = branch | (teff > _RED_BRANCH_K) & (logg < _RED_BRANCH_LOGG) & (feh < _RED_BRANCH_FEH)
    if signature is not None:
        strength, error = signature
        # The more metal-poor a star, the likelier it is one, and the less evidence is asked. For normal
        # noise, the prior log odds against an RR Lyrae star move the limit in proportion to the variance.
        seen = (
            strength
            > np.interp(feh, [-1, -0.5], [_LEAST_STRENGTH, 0.7])
            + np.interp(feh, [-1.2, -0.5], [1, 4]) * error**2
        )
        branch |= seen & (teff > _SIGNATURE_K[0]) & (teff < _SIGNATURE_K[1]) & (feh < _SIGNATURE_FEH)
    return {
        "hot_star": teff > _HOT_K,
        "cool_star": (teff < coolest_dwarf) & (logg > 3.5),
        "horizontal_branch": branch & (teff <= _HOT_K),
    }


def _metal_lines(residuals: np.ndarray, window: Window) -> np.ndarray:
    """Keep the narrow features in the blue. Pulsation changes hydrogen lines, and normalisation the broad shapes."""
    blue = window.pixels_between(*_BLUE)
    kept = (np.abs(window.wavelength[blue, None] - HYDROGEN).min(axis=1) > _CORE_ANGSTROMS).astype(
        np.float32
    )[None]
    lines = residuals[:, blue] * kept
    return (lines - blurred(lines, _BROAD_PIXELS) / blurred(kept, _BROAD_PIXELS)) * kept
