"""Flags and minimum errors for kinds of star that are too rare for the error networks to learn."""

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
    """A matched filter that tells RR Lyrae stars from the metal-poor dwarfs that the model mistakes them for.

    RR Lyrae stars have stronger Fe II and Ti II lines than those dwarfs, and a weaker CH band.

    Attributes
    ----------
    pattern : ndarray of shape (pixels,)
        The mean residual of RR Lyrae stars from their model spectra, from 4,000 to 4,925 A.
    weights : ndarray of shape (pixels,)
        The filter: `pattern`, with the directions in which dwarfs differ among themselves suppressed.
    """

    pattern: np.ndarray
    weights: np.ndarray

    @classmethod
    def learn(cls, examples: NormalisedFlux, dwarfs: NormalisedFlux) -> Self:
        """Learn the filter from the residuals (flux minus model) of RR Lyrae `examples` and of `dwarfs` of high S/N."""
        total = (examples.values * examples.ivar).sum(axis=0, keepdims=True)
        (pattern,) = _metal_lines(total / (examples.ivar.sum(axis=0) + 1), examples.window)
        dwarf_lines = _metal_lines(dwarfs.values * (dwarfs.ivar > 0), dwarfs.window)
        _, singular_values, directions = np.linalg.svd(dwarf_lines, full_matrices=False)
        singular_values, directions = singular_values[:_USUAL_PATTERNS], directions[:_USUAL_PATTERNS]
        suppression = 1 - (singular_values[-1] / singular_values) ** 2
        return cls(pattern, pattern - (directions @ pattern * suppression) @ directions)

    def strength(self, flux: NormalisedFlux, model: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the strength of the RR Lyrae pattern in each spectrum, and its error, each of shape (spectra,).

        The strength is 0 for a dwarf and 1 for a typical RR Lyrae star. `model` holds the model spectra.
        """
        blue = flux.window.pixels_between(*_BLUE)
        ivar, residuals = flux.ivar[:, blue], flux.values[:, blue] - model[:, blue]
        unit = (ivar @ (self.weights * self.pattern)).clip(min=1e-9)
        return (residuals * ivar) @ self.weights / unit, np.sqrt(ivar @ self.weights**2) / unit


class ErrorFloor(TypedDict):
    """The minimum `errors` of stars whose labels lie between `lower` and `upper`. Each list has an item per label.

    If `covers` is true, the minimum errors already allow for the scarcity of such training stars, so the stars do
    not get the flag `thinly_covered`.
    """

    lower: list[float]
    upper: list[float]
    errors: list[float]
    covers: NotRequired[bool]


def apply_error_floors(values: np.ndarray, errors: np.ndarray, floors: Sequence[ErrorFloor]) -> np.ndarray:
    """Raise each star's `errors` to the minimum for its labels `values`. Both have shape (spectra, labels)."""
    for floor in floors:
        errors = np.where(_inside(values, floor)[:, None], np.maximum(errors, floor["errors"]), errors)
    return errors


def covered_by_floors(values: np.ndarray, floors: Sequence[ErrorFloor]) -> np.ndarray:
    """Mark the stars whose minimum errors take the place of the flag `thinly_covered`."""
    marked = np.zeros(len(values), bool)
    for floor in floors:
        if floor.get("covers"):
            marked |= _inside(values, floor)
    return marked


def _inside(values: np.ndarray, floor: ErrorFloor) -> np.ndarray:
    """Mark the stars whose labels all lie in the region to which an error floor applies."""
    within_bounds = (values >= floor["lower"]) & (values < floor["upper"])
    return np.asarray(within_bounds.all(axis=1))


def rare_star_flags(
    labels: Mapping[str, np.ndarray],
    signature: tuple[np.ndarray, np.ndarray] | None,
    coolest_dwarf: float = 0,
) -> dict[str, np.ndarray]:
    """Return the masks of the flags `hot_star`, `cool_star` and `horizontal_branch`.

    `signature` is the result of `RrLyraeSignature.strength`, or None if the model has no such filter.
    `coolest_dwarf` is the Teff, in K, of the coolest training dwarf with a known [Fe/H].
    """
    teff, logg, feh = (np.asarray(labels.get(name, np.nan)) for name in ("teff", "logg", "feh"))
    blue_branch = (teff > _BLUE_BRANCH_K) & (feh < _BLUE_BRANCH_FEH)
    red_branch = (teff > _RED_BRANCH_K) & (logg < _RED_BRANCH_LOGG) & (feh < _RED_BRANCH_FEH)
    branch = blue_branch | red_branch
    if signature is not None:
        strength, error = signature
        # A more metal-poor star is likelier to be an RR Lyrae star, so it needs less evidence. For Gaussian
        # noise, the prior log odds move the threshold in proportion to the variance.
        threshold = np.interp(feh, [-1, -0.5], [_LEAST_STRENGTH, 0.7])
        threshold += np.interp(feh, [-1.2, -0.5], [1, 4]) * error**2
        is_candidate = (teff > _SIGNATURE_K[0]) & (teff < _SIGNATURE_K[1]) & (feh < _SIGNATURE_FEH)
        branch |= is_candidate & (strength > threshold)
    return {
        "hot_star": teff > _HOT_K,
        "cool_star": (teff < coolest_dwarf) & (logg > 3.5),
        "horizontal_branch": branch & (teff <= _HOT_K),
    }


def _metal_lines(residuals: np.ndarray, window: Window) -> np.ndarray:
    """Keep only the narrow metal lines of residual spectra, from 4,000 to 4,925 A.

    Hydrogen lines are zeroed because pulsation changes them. Broad shapes are removed because they depend on the
    continuum normalisation.
    """
    blue = window.pixels_between(*_BLUE)
    distance_to_hydrogen = np.abs(window.wavelength[blue, None] - HYDROGEN).min(axis=1)
    kept = (distance_to_hydrogen > _CORE_ANGSTROMS).astype(np.float32)[None]
    lines = residuals[:, blue] * kept
    return (lines - blurred(lines, _BROAD_PIXELS) / blurred(kept, _BROAD_PIXELS)) * kept
