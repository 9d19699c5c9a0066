"""One spectrum on its own pixels, and the way there from arrays."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from heliaster.errors import InputError
from heliaster.spectra.io.cleaning import cleaned
from heliaster.spectra.io.grid import LAMOST, Medium, lamost_fwhm
from heliaster.spectra.io.instrument import Instrument
from heliaster.spectra.io.orders import rising_order
from heliaster.spectra.io.wavelengths import air_to_vacuum, in_angstroms

MAX_PIXELS = 2_000_000
AIR_TO_VACUUM_KM_S = 83.0
PIXELS_AT_ONCE = 2**17  # keeps the working arrays in the processor's cache


@dataclass
class Spectrum:
    """A spectrum as observed. Make one with `from_arrays`, `from_specutils` or `read_spectra`.

    Attributes
    ----------
    wavelength : (pixels,) angstroms in vacuum, rising.
    flux, ivar : (pixels,) float32 flux in any unit, and its inverse variance. Both are zero at a masked pixel.
    fwhm : (pixels,) the width of an unresolved line in angstroms, or None if nothing states it.
    file : the name that its row carries.
    ra, dec : degrees.
    mjd : the modified Julian date of the observation, or NaN.
    rv : the velocity that its file states for these pixels, in km/s, or NaN.
    removed_velocity : for a spectrum that its archive has moved to rest, the km/s that were taken out and their
        error. Both are NaN if the file does not say.
    flag, problem : for a file that could not be read, a word and the message. Such a spectrum has no pixels.
    other_instrument : whether it comes from another instrument than LAMOST's low-resolution spectrographs.
    rv_floor : the km/s by which its wavelength scale is in doubt.
    notes : what had to be assumed in reading it.
    excess_blur : once it is on a model's grid, by how much its lines are broader than the grid's, as the sigma
        of a Gaussian in pixels.
    """

    wavelength: np.ndarray
    flux: np.ndarray
    ivar: np.ndarray
    fwhm: np.ndarray | None = None
    file: str = ""
    obsid: int | None = None
    ra: float = math.nan
    dec: float = math.nan
    rv: float = math.nan
    flag: str = ""
    problem: str = ""
    other_instrument: bool = False
    rv_floor: float = 0.0
    notes: tuple[str, ...] = ()
    excess_blur: float = 0.0
    mjd: float = math.nan
    removed_velocity: tuple[float, float] | None = None

    def __repr__(self) -> str:
        covered = self.wavelength[self.ivar > 0]
        span = f"{covered[0]:,.0f} to {covered[-1]:,.0f} A" if len(covered) else self.flag or "empty"
        return f"<Spectrum {self.file}{': ' if self.file else ''}{span}>"

    @classmethod
    def from_lamost(
        cls, flux: np.ndarray, ivar: np.ndarray, log_start: float = LAMOST.log_start, **details: Any
    ) -> Self:
        """Take values on LAMOST's own pixels, of which the first lies at 10 ** `log_start` angstroms."""
        with np.errstate(all="ignore"):
            flux, ivar = flux.astype(np.float32), ivar.astype(np.float32)
            masked = ~((ivar > 0) & np.isfinite(flux * flux * ivar))
        flux[masked] = ivar[masked] = 0
        wavelength, fwhm = lamost_pixels(log_start, len(flux))
        return cls(wavelength, flux, ivar, fwhm, **details)

    @classmethod
    def from_arrays(
        cls,
        wavelength: ArrayLike,
        flux: ArrayLike,
        ivar: ArrayLike | None = None,
        *,
        medium: Medium | None = None,
        mask: ArrayLike | None = None,
        fwhm: float | None = None,
        resolving_power: float | None = None,
        wavelength_unit: str | None = None,
        **details: Any,
    ) -> "Spectrum":
        """Make a spectrum from arrays.

        Parameters
        ----------
        wavelength : (pixels,) heliocentric, in angstroms or as an astropy quantity.
        flux, ivar : (pixels,). Without inverse variances, the noise is estimated from the flux.
        medium : "air" or "vacuum". Without it, the velocity is in doubt by 83 km/s.
        mask : (pixels,) true or non-zero where a pixel is bad.
        fwhm, resolving_power : the width of a line in angstroms, or wavelength over that. Without either, the
            width is estimated from the flux.
        wavelength_unit : such as "nm". It is needed only for plain numbers from 900 to 2,500.
        details : `file`, `obsid`, `ra`, `dec`, `mjd` and `rv`.

        Examples
        --------
        >>> Spectrum.from_arrays(np.arange(4000, 6001), np.linspace(1, 2, 2001), medium="vacuum", fwhm=2.5)
        <Spectrum 4,000 to 6,000 A>
        """
        instrument = Instrument(medium, fwhm, resolving_power, wavelength_unit=wavelength_unit)
        name = details.get("file") or "the spectrum"
        rows: list[Any] = [None if part is None else np.ma.asarray(part)[None] for part in (flux, ivar, mask)]
        observed = Observed(name, in_angstroms(name, wavelength, wavelength_unit or ""), *rows)
        return observed.spectra(instrument, [details])[0]

    @classmethod
    def from_specutils(cls, spectrum: Any, **options: Any) -> "Spectrum":
        """Take a one-dimensional `specutils.Spectrum` with its uncertainty and mask; see `from_arrays`."""
        return cls.from_arrays(
            spectrum.spectral_axis,
            spectrum.flux.value,
            inverse_variance(spectrum),
            mask=spectrum.mask,
            **options,
        )

    @classmethod
    def unreadable(cls, file: str, problem: str) -> Self:
        """Stand in for a spectrum that could not be read, so that it still gets its row."""
        nothing = np.zeros(0, np.float32)
        return cls(nothing, nothing, nothing, file=file, flag="unreadable", problem=problem)


@dataclass
class Observed:
    """Spectra that share their wavelengths, with what their file declares.

    Attributes
    ----------
    name : the file's name in messages.
    wavelength : (pixels,) angstroms, in any order.
    flux, ivar, mask : (spectra, pixels).
    medium, fwhm : the declared medium, and the declared line width (pixels,) in angstroms.
    usual_medium : the medium to assume if nothing states one.
    rv_floor, notes : as on a `Spectrum`.
    """

    name: str
    wavelength: np.ndarray
    flux: Any
    ivar: Any = None
    mask: Any = None
    medium: Medium | None = None
    fwhm: np.ndarray | None = None
    usual_medium: Medium = "air"
    rv_floor: float = 0.0
    notes: tuple[str, ...] = ()

    def spectra(self, instrument: Instrument, details: list[dict[str, Any]]) -> list[Spectrum]:
        """Return a spectrum for each row, with that row's `details`: fields such as file, ra and rv."""
        shape = (len(details), self.wavelength.size)
        arrays = [part for part in (self.flux, self.ivar, self.mask) if part is not None]
        if self.wavelength.ndim != 1 or any(part.shape != shape for part in arrays):
            raise InputError(
                f"{self.name}: wavelength, flux, noise and mask must be single rows of one length."
            )
        check_pixel_count(self.name, shape[1])
        with np.errstate(all="ignore"):
            order = rising_order(self.name, self.wavelength)
            shared = self._shared_fields(instrument, order)
            rows = zip(self._cleaned_rows(order), details, strict=True)
            return [Spectrum(flux=flux, ivar=ivar, **(shared | given)) for (flux, ivar), given in rows]

    def _shared_fields(self, instrument: Instrument, order: np.ndarray | slice) -> dict[str, Any]:
        """Settle the medium and the resolution: by the user's word, then by the file's, then by the pixels."""
        wavelength, notes, rv_floor = self.wavelength[order], list(self.notes), self.rv_floor
        medium = instrument.medium or self.medium
        if self.medium not in (None, medium):
            notes.append(f"the file declares {self.medium} wavelengths, but `medium={medium}` was followed")
        fwhm = instrument.line_widths(wavelength)
        if fwhm is None and self.fwhm is not None:
            fwhm = self.fwhm[order]
        other_instrument = True
        if medium != "air" and LAMOST.first_pixel(wavelength) is not None:
            medium = "vacuum"
            if fwhm is None:
                fwhm, other_instrument = lamost_fwhm(wavelength), False
        if medium is None:
            medium, rv_floor = self.usual_medium, math.hypot(rv_floor, AIR_TO_VACUUM_KM_S)
            notes.append(
                f"the wavelengths are taken to be in {medium}, so rv is in doubt by 83 km/s. Give `medium=`"
            )
        return {
            "wavelength": air_to_vacuum(wavelength) if medium == "air" else wavelength,
            "fwhm": fwhm,
            "other_instrument": other_instrument,
            "rv_floor": rv_floor,
            "notes": tuple(notes),
        }

    def _cleaned_rows(self, order: np.ndarray | slice) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        wavelength = self.wavelength[order]
        step = PIXELS_AT_ONCE // len(wavelength) + 1
        for start in range(0, len(self.flux), step):
            flux, ivar, mask = (
                None if values is None else values[start : start + step, order]
                for values in (self.flux, self.ivar, self.mask)
            )
            yield from zip(*cleaned(wavelength, flux, ivar, mask), strict=True)


@lru_cache(maxsize=256)
def lamost_pixels(log_start: float, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the wavelengths and line widths of a LAMOST file, in angstroms. Many files share these arrays."""
    wavelength = 10 ** (log_start + LAMOST.log_step * np.arange(count))
    fwhm = lamost_fwhm(wavelength)
    wavelength.flags.writeable = fwhm.flags.writeable = False
    return wavelength, fwhm


def inverse_variance(spectrum: Any) -> np.ndarray | None:
    """Return the inverse variance of a specutils spectrum, whatever the kind and unit of its uncertainty."""
    from astropy.nddata import InverseVariance

    if spectrum.uncertainty is None:
        return None
    with np.errstate(divide="ignore"):
        return spectrum.uncertainty.represent_as(InverseVariance).quantity.to_value(spectrum.flux.unit**-2)


def check_pixel_count(name: str, count: int) -> None:
    """Refuse a spectrum of more than `MAX_PIXELS` pixels."""
    if count > MAX_PIXELS:
        raise InputError(f"{name}: more than the limit of {MAX_PIXELS:,} pixels. Bin it first.")
