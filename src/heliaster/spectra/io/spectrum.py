"""One spectrum, and how to make it from arrays or from specutils."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from heliaster.errors import InputError
from heliaster.spectra.io import grid
from heliaster.spectra.io.grid import Medium

MAX_PIXELS = 2_000_000
MIN_PIXELS = 10


class UnstatedMediumError(InputError):
    """Nothing says whether wavelengths are in air or vacuum. The two differ by 83 km/s."""


@dataclass
class Spectrum:
    """A spectrum as observed, on LAMOST's grid of heliocentric vacuum wavelengths.

    Attributes
    ----------
    flux, ivar : (3909,) float32, in any unit. Zero inverse variance masks a pixel.
    file : the name that its row carries.
    ra, dec : degrees.
    rv : heliocentric velocity in km/s. NaN has it measured.
    excess_blur : how much its lines are known to be broader than LAMOST's: a Gaussian's sigma in pixels at 5,000 A.
    foreign : whether another instrument than LAMOST took it.
    rv_floor : km/s by which its wavelength scale is in doubt.
    flag, problem : for a file that could not be read, a word and the message. All its pixels are masked.
    """

    flux: np.ndarray
    ivar: np.ndarray
    file: str = ""
    obsid: int | None = None
    ra: float = math.nan
    dec: float = math.nan
    rv: float = math.nan
    flag: str = ""
    problem: str = ""
    excess_blur: float = 0.0
    foreign: bool = False
    rv_floor: float = 0.0

    def __repr__(self) -> str:
        covered = grid.WAVELENGTH[self.ivar > 0]
        span = f"{covered[0]:,.0f} to {covered[-1]:,.0f} A" if len(covered) else self.flag or "empty"
        return f"<Spectrum {self.file}{': ' if self.file else ''}{span}>"

    @classmethod
    def from_pixels(cls, flux: np.ndarray, ivar: np.ndarray, first: int, **details: Any) -> Self:
        """Take values that lie on the grid already, from its pixel `first` on."""
        with np.errstate(all="ignore"):
            flux, ivar = grid.place(flux, first), grid.place(ivar, first)
            masked = ~((ivar > 0) & np.isfinite(flux * flux * ivar))
        flux[masked] = ivar[masked] = 0
        return cls(flux, ivar, **details)

    @classmethod
    def from_arrays(
        cls,
        wavelength: ArrayLike,
        flux: ArrayLike,
        ivar: ArrayLike | None = None,
        *,
        medium: Medium | None,
        mask: ArrayLike | None = None,
        fwhm: float | None = None,
        **details: Any,
    ) -> Self:
        """Bring a spectrum onto the grid.

        Parameters
        ----------
        wavelength : (pixels,) heliocentric, in angstroms.
        flux, ivar : (pixels,). Without inverse variances, the noise is estimated from the flux.
        medium : "air" or "vacuum".
        mask : (pixels,) true or non-zero where a pixel is bad.
        fwhm : the width of its lines in angstroms, for a spectrum that is sharper than LAMOST's.
        details : `file`, `obsid`, `ra`, `dec` and `rv`.
        """
        name = details.get("file") or "the spectrum"
        if medium not in ("air", "vacuum"):
            raise UnstatedMediumError(
                f"{name}: say whether the wavelengths are in air or vacuum, with `medium='air'` or "
                "`medium='vacuum'`."
            )
        if fwhm is not None and not fwhm > 0:
            raise InputError(f"`fwhm={fwhm}`: give the width of a line in angstroms, above zero.")
        with np.errstate(all="ignore"):
            waves, fluxes, weights = _tidy(name, wavelength, flux, ivar, mask)
            if medium == "air":
                waves = grid.air_to_vacuum(waves)
            if fwhm is not None:
                fluxes = grid.broaden(waves, fluxes, fwhm)
            first = grid.first_pixel(math.log10(waves[0]), math.log10(waves[-1]), len(waves))
            if first is None:
                first, (fluxes, weights) = 0, grid.rebin(waves, fluxes, weights)
        return cls.from_pixels(fluxes, weights, first, **details)

    @classmethod
    def from_specutils(cls, spectrum: Any, *, medium: Medium | None, **options: Any) -> Self:
        """Take a one-dimensional `specutils.Spectrum` with its uncertainty and mask; see `from_arrays`."""
        from astropy import units
        from astropy.nddata import InverseVariance

        noise = spectrum.uncertainty
        with np.errstate(divide="ignore"):
            ivar = None if noise is None else noise.represent_as(InverseVariance).array
        wavelength = spectrum.spectral_axis.to_value(units.AA, units.spectral())
        return cls.from_arrays(
            wavelength, spectrum.flux.value, ivar, medium=medium, mask=spectrum.mask, **options
        )

    @classmethod
    def unreadable(cls, file: str, problem: str, flag: str = "unreadable") -> Self:
        """Stand in for a spectrum that could not be read, so that it still gets its row."""
        return cls.from_pixels(np.zeros(0), np.zeros(0), 0, file=file, flag=flag, problem=problem)


def check_pixel_count(name: str, count: int) -> None:
    if count > MAX_PIXELS:
        raise InputError(f"{name}: more than the limit of {MAX_PIXELS:,} pixels. Bin it first.")


def _tidy(
    name: str, wavelength: ArrayLike, flux: ArrayLike, ivar: ArrayLike | None, mask: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return rising wavelengths, flux that is bridged across bad pixels, and inverse variance."""
    waves = np.asarray(wavelength, float)
    given = [np.full(waves.shape, usual) if part is None else part for part, usual in ((ivar, 1), (mask, 0))]
    if waves.ndim != 1 or any(np.shape(part) != waves.shape for part in (flux, *given)):
        raise InputError(f"{name}: wavelength, flux, noise and mask must be single rows of one length.")
    check_pixel_count(name, len(waves))
    order = np.argsort(waves, kind="stable")
    order = order[(waves[order] > 1000) & (waves[order] < 20_000)]
    columns = np.array([np.ma.asarray(part, float).filled(np.nan) for part in (waves, flux, *given)])
    waves, fluxes, weights, marks = columns[:, order]
    if len(waves) < MIN_PIXELS:
        raise InputError(f"{name}: hardly any pixels at optical wavelengths. Give them in angstroms.")
    if (np.diff(waves) < 1e-6).any():
        raise InputError(f"{name}: a wavelength appears twice. Give one merged spectrum.")
    # Without inverse variances, exact zeros are the only mark of a gap.
    good = (np.abs(fluxes) < 1e100) & (weights > 0) & np.isfinite(weights) & ~(np.abs(marks) > 0)
    good &= (fluxes != 0) | (ivar is not None)
    if not good.any():
        return waves, np.zeros_like(waves), np.zeros_like(waves)
    # Physical units such as 1e-17 erg would overflow float32 once squared and inverted.
    unit = np.abs(fluxes[good]).mean() or 1
    fluxes = np.interp(waves, waves[good], fluxes[good] / unit)
    weights = _inverse_variance(fluxes) if ivar is None else weights * unit**2
    return waves, fluxes, np.where(good, weights, 0)


def _inverse_variance(flux: np.ndarray) -> np.ndarray:
    """Estimate the noise from each pixel's neighbours but one, as DER_SNR does (Stoehr et al. 2008)."""
    from scipy.ndimage import median_filter

    roughness = np.pad(np.abs(2 * flux[2:-2] - flux[:-4] - flux[4:]), 2, "edge")
    return np.maximum(0.6052 * median_filter(roughness, 201), 1e-3) ** -2
