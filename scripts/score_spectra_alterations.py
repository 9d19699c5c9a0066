"""Test the shipped model's flags: distort the spectra of bright test stars, and count wrong answers with no flag.

Usage: python scripts/score_spectra_alterations.py $HELIASTER_DATA

An answer is silently wrong if it has no flag, although the distortion moved a stellar parameter by more than three
times its stated error. Where a second star's light is added, that star is also a test star, and differs each time.
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d as smooth
from scipy.ndimage import median_filter

from heliaster import spectra
from heliaster.spectra import Spectrum
from heliaster.spectra.io.grid import LAMOST, LIGHT_KM_S
from heliaster.spectra.io.packs import read_pack

Alteration = Callable[[Spectrum], np.ndarray]
"""A function that returns a star's distorted flux on LAMOST's grid."""

LABELS = ["teff", "logg", "feh"]
VISUAL, JOIN = LAMOST.pixels_between(5000, 5500), LAMOST.pixels_between(5800, 5900)
RED_ARM = LAMOST.wavelength > 5850


def flux_of(star: Spectrum, km_s: float = 0) -> np.ndarray:
    """Return a star's flux, interpolated across masked pixels, shifted by `km_s`, and scaled to 1 in `VISUAL`."""
    good = star.ivar > 0
    flux = np.interp(LAMOST.wavelength / (1 + km_s / LIGHT_KM_S), LAMOST.wavelength[good], star.flux[good])
    return flux / np.median(flux[VISUAL])


def lines(depths: dict[float, float], sigma: float) -> np.ndarray:
    """Return Gaussian lines of width `sigma` angstroms on LAMOST's grid. `depths` maps each wavelength to a depth."""
    return sum(
        depth * np.exp(-0.5 * ((LAMOST.wavelength - line) / sigma) ** 2) for line, depth in depths.items()
    )


def alterations(stars: Callable[[str], list[Spectrum]]) -> dict[str, Alteration]:
    """Return each distortion under its description. `stars` returns the test stars that match a pandas query."""

    def companion(kind: str, share: float, bound: bool = True) -> Alteration:
        """Replace a `share` of the light by another star's. A `bound` companion has the first star's velocity."""
        others = cycle(stars(kind))

        def alter(star: Spectrum) -> np.ndarray:
            other = next(others)
            return (1 - share) * flux_of(star) + share * flux_of(other, bound * star.rv - other.rv)

        return alter

    def red_arm_of(kind: str) -> Alteration:
        """Replace the red arm by that of another star, scaled to match where the arms join."""
        whole = companion(kind, 1)

        def alter(star: Spectrum) -> np.ndarray:
            own, other = flux_of(star), whole(star)
            return np.where(RED_ARM, other * own[JOIN].mean() / other[JOIN].mean(), own)

        return alter

    def of_flux(change: Callable[[np.ndarray], np.ndarray]) -> Alteration:
        return lambda star: change(flux_of(star))

    f_star, sun = "6300 < teff < 7000 and feh > -0.5", "5650 < teff < 5900 and logg > 4.2 and abs(feh) < 0.2"
    nebula = lines({6564.6: 0.2, 6585: 0.08, 4862.7: 0.06, 5008: 0.12}, 1.5)
    return {
        "an F star gives 30%": companion(f_star, 0.3),
        "a K dwarf gives 30%": companion("teff < 5200 and logg > 4", 0.3),
        "a giant gives 30%": companion("teff < 5100 and logg < 3.2", 0.3),
        "moonlight gives 25%": companion(sun, 0.25, bound=False),
        "the red arm is an F star's": red_arm_of(f_star),
        "the red arm is 30% too bright": of_flux(lambda flux: flux * (1 + 0.3 * RED_ARM)),
        # The model's checks were not trained on the distortions below.
        "a nebula's lines were taken off with the sky": of_flux(lambda flux: flux - nebula),
        "a running median of 5 pixels": of_flux(lambda flux: median_filter(flux, 5)),
        "a continuum fitted too closely": of_flux(lambda flux: flux * smooth(flux, 60) / smooth(flux, 20)),
        "a detector's response to the power 0.93": of_flux(lambda flux: np.abs(flux) ** 0.93),
        "strong CH and CN bands": of_flux(lambda flux: flux * (1 - lines({4295: 0.3, 4195: 0.2}, 23))),
    }


def main(folder: Path) -> None:
    everything, table = read_pack(folder / "packs" / "lamost_dr10_afg.npz")
    bright = table.query("split == 'test' and snrg > 50")

    def stars(kind: str) -> list[Spectrum]:
        return [everything[row] for row in bright.query(kind).index]

    def measure(alter: Alteration) -> pd.DataFrame:
        levels = (np.median(star.flux[VISUAL][star.ivar[VISUAL] > 0]) for star in ordinary)
        pairs = zip(ordinary, levels, strict=True)
        return spectra.measure([replace(star, flux=np.float32(level * alter(star))) for star, level in pairs])

    ordinary = stars("4400 < teff < 6800 and feh > -1")
    before = measure(flux_of)
    print(f"{len(before)} stars, of which {(before['flags'] != '').mean():.0%} are flagged as observed")
    for name, alter in alterations(stars).items():
        after = measure(alter)
        moved = [(after[label] - before[label]).abs() > 3 * after[f"{label}_err"] for label in LABELS]
        flagged = after["flags"] != ""
        silently_wrong = np.any(moved, axis=0) & ~flagged
        print(f"{name:46} {flagged.mean():4.0%} flagged {silently_wrong.mean():4.0%} silently wrong")


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "spectra")
