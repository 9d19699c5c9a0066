"""Wavelengths as files give them: in any unit, in air or vacuum, in any order, in arms that overlap."""

import re
from typing import Any

import numpy as np

from heliaster.errors import InputError
from heliaster.spectra.io import grid
from heliaster.spectra.io.grid import Medium

MIN_PIXELS = 10
_USED = (3500, 9400)
_SPELLINGS = {
    1.0: r"a|aa|\u00e5|ang|angs|[a\u00e5]ngstr(o|\u00f6|oe)ms?",
    10.0: r"nm|nanomet(er|re)s?",
    1e4: r"[u\u00b5\u03bc]m|microns?|micromet(er|re)s?",
    1e10: r"m|met(er|re)s?",
}
_PIXELS_PER_ARM = 50


def medium_in(label: str) -> Medium | None:
    """Find the medium in a header such as "Wavelength (air)" or "wave_vac"."""
    found = re.search(r"(?i)(air|awav|obs\.atmos)|vac", label)
    return found and ("air" if found[1] else "vacuum")


def in_angstroms(values: Any, unit: str = "") -> np.ndarray:
    """Convert by the unit that a quantity has or the text `unit` names, and else by the size of the values.

    Only one of angstroms, nanometres, microns, metres and the two logarithms puts them in the optical.
    """
    unit = str(getattr(values, "unit", None) or unit)
    values = np.ma.asarray(getattr(values, "value", values), float).filled(np.nan)
    with np.errstate(all="ignore"):
        logarithms = [lambda: 10**values, lambda: np.exp(values)]
        if convert := _converter(unit):
            readings = [lambda: convert(values), *(lambda undo=undo: convert(undo()) for undo in logarithms)]
        else:
            readings = [*(lambda scale=scale: scale * values for scale in _SPELLINGS), *logarithms]
        best = readings[0]()
        for reading in readings[1:] if _optical_span(best) < 0.1 else ():
            best = max(best, reading(), key=_optical_span)
    return best


def optical_order(name: str, wavelength: np.ndarray) -> np.ndarray | slice:
    """Return the pixels to use, in rising order. Where arms or orders overlap, each keeps its own half."""
    if (np.diff(wavelength) > 1e-6).all():
        order: Any = slice(*np.searchsorted(wavelength, _USED))
    else:
        order = np.flatnonzero((wavelength > _USED[0]) & (wavelength < _USED[1]))
        order = order[_without_overlaps(wavelength[order])]
        order = order[np.argsort(wavelength[order], kind="stable")]
    if len(wavelength[order]) < MIN_PIXELS:
        known = wavelength[np.isfinite(wavelength)]
        span = f"runs from {known.min():,.6g} to {known.max():,.6g} A, with" if len(known) else "has"
        raise InputError(
            f"{name}: it {span} hardly any optical pixels. Check its wavelengths and their unit."
        )
    if (np.diff(wavelength[order]) < 1e-6).any():
        raise InputError(f"{name}: a wavelength appears twice. Give one merged spectrum.")
    return order


def are_arms(parts: list[np.ndarray]) -> bool:
    """Tell the arms or orders of one spectrum, each of which reaches further, from spectra side by side."""
    with np.errstate(invalid="ignore"):
        spans = sorted((part[part > 0].min(initial=np.inf), part[part > 0].max(initial=0)) for part in parts)
        starts, ends = np.array(spans).T
        return bool((np.minimum(np.diff(starts), np.diff(ends)) > 0.1 * (ends - starts)[1:]).all())


def _without_overlaps(wavelength: np.ndarray) -> np.ndarray:
    steps = np.diff(wavelength)
    breaks = np.flatnonzero(steps * np.sign(np.sign(steps).sum()) <= 0) + 1
    if not 0 < len(breaks) < len(wavelength) / _PIXELS_PER_ARM:
        return np.ones(len(wavelength), bool)
    arms = np.split(wavelength, breaks)
    if not are_arms(arms):
        return np.ones(len(wavelength), bool)
    starts, ends = np.sort([[arm.min() for arm in arms], [arm.max() for arm in arms]])
    cuts = (starts[1:] + ends[:-1]) / 2
    return np.concatenate([np.searchsorted(cuts, arm) == np.searchsorted(starts, arm.min()) for arm in arms])


def _converter(unit: str) -> Any:
    """Return the function from `unit` to angstroms, or None if the text names no unit."""
    unit = re.sub(r"(?i)\b(in|air|vac(uum)?|log(10)?|ln)\b|[,()\[\]]", " ", unit).strip()
    for scale, spelling in _SPELLINGS.items():
        if re.fullmatch(spelling, unit.lower()):
            return lambda values: scale * values
    if not unit:
        return None
    from astropy import units

    parsed = units.Unit(unit, parse_strict="silent")
    if not parsed.is_equivalent(units.AA, units.spectral()):
        return None
    return lambda values: parsed.to(units.AA, values, units.spectral())


def _optical_span(wavelength: np.ndarray) -> float:
    """Return the share of the grid that lies between pixels, if there are enough of them."""
    inside = wavelength[(wavelength > grid.WAVELENGTH[0]) & (wavelength < grid.WAVELENGTH[-1])]
    return float(np.ptp(inside) / np.ptp(grid.WAVELENGTH)) if len(inside) >= MIN_PIXELS else 0.0
