"""The class `Spectrum`, and the steps that turn raw arrays into spectra."""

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
AIR_TO_VACUUM_KM_S = 83.0  # the velocity error from mistaking air wavelengths for vacuum ones
PIXELS_AT_ONCE = 2**17  # keeps the working arrays in the processor's cache


@dataclass
class Spectrum:
    """One observed spectrum. Make a spectrum with `read_spectra`, `from_arrays` or `from_specutils`.

    Attributes
    ----------
    wavelength
        Vacuum wavelengths in angstroms, in increasing order, shape (pixels,).
    flux, ivar
        The flux in an arbitrary unit, and its inverse variance, as float32 of shape (pixels,). Both are zero at a
        masked pixel.
    fwhm
        The full width at half maximum of an unresolved line in angstroms, shape (pixels,), or None if unknown.
    file
        The name under which the spectrum appears in results and messages.
    obsid
        The archive's id of the spectrum, or None.
    ra, dec
        Right ascension and declination in degrees, or NaN.
    mjd
        The modified Julian date of the observation, or NaN.
    rv
        The radial velocity in km/s that the file states, or NaN. It is 0 if the archive has already shifted the
        spectrum to the star's rest frame.
    removed_velocity
        For a spectrum that its archive has shifted to the rest frame: the velocity that was removed and its error, in
        km/s. Both are NaN if the file does not give them. For any other spectrum, None.
    flag, problem
        For a file that could not be read: the flag "unreadable", and a message that gives the cause. Such a spectrum
        has no pixels. Otherwise both are empty.
    other_instrument
        Whether the spectrum comes from any instrument other than LAMOST's low-resolution spectrographs.
    rv_floor
        The systematic error of the wavelength scale in km/s, such as 83 if it is not known whether the wavelengths
        are in air or in vacuum. This error is added in quadrature to the error of the measured velocity.
    notes
        The assumptions that were made in reading the spectrum. `measure` reports them as warnings.
    excess_blur
        How much broader the lines are than the model expects, as the sigma of a Gaussian in the model's pixels. This
        value is set when the spectrum is resampled onto the model's wavelength grid.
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
        """Make a spectrum from flux and inverse variance (pixels,) that have LAMOST's pixel size and resolution.

        The first pixel lies at `10 ** log_start` angstroms. `details` are other attributes, such as `file` and `rv`.
        """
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
        """Make a spectrum from arrays of wavelength and flux.

        Parameters
        ----------
        wavelength
            Heliocentric wavelengths, shape (pixels,), as plain numbers or as an astropy quantity.
        flux
            Flux per unit wavelength, counts or normalised flux, shape (pixels,).
        ivar
            The inverse variance of the flux, shape (pixels,). By default, the noise is estimated from the flux.
        medium
            Whether the wavelengths are in "air" or in "vacuum". By default air is assumed, and 83 km/s is added to
            the error of the velocity.
        mask
            True or non-zero where a pixel is bad, shape (pixels,).
        fwhm
            The full width at half maximum of an unresolved line, in angstroms. If you give neither `fwhm` nor
            `resolving_power`, the resolution is estimated from the flux.
        resolving_power
            R = wavelength / FWHM, as an alternative to `fwhm`.
        wavelength_unit
            The unit of the wavelengths, such as "nm". The unit is needed only for plain numbers from 900 to 2,500,
            which could be either angstroms or nanometres.
        **details
            Any of the attributes `file`, `obsid`, `ra`, `dec`, `mjd` and `rv`.

        Returns
        -------
        Spectrum
            The spectrum, with vacuum wavelengths in angstroms, and with its flux scaled to a mean of about 1.

        Examples
        --------
        >>> Spectrum.from_arrays(np.arange(4000, 6001), np.linspace(1, 2, 2001), medium="vacuum", fwhm=2.5)
        <Spectrum 4,000 to 6,000 A>
        """
        instrument = Instrument(medium, fwhm, resolving_power, wavelength_unit=wavelength_unit)
        name = details.get("file") or "the spectrum"
        rows: list[Any] = [None if part is None else np.ma.asarray(part)[None] for part in (flux, ivar, mask)]
        angstroms = in_angstroms(name, wavelength, wavelength_unit or "")
        return Observed(name, angstroms, *rows).spectra(instrument, [details])[0]

    @classmethod
    def from_specutils(cls, spectrum: Any, **options: Any) -> "Spectrum":
        """Make a spectrum from a specutils object, keeping its uncertainty and its mask.

        Parameters
        ----------
        spectrum : specutils.Spectrum
            A spectrum with one-dimensional flux.
        **options
            The keyword arguments of `from_arrays`, such as `medium` and `fwhm`.

        Returns
        -------
        Spectrum
            The spectrum, with vacuum wavelengths in angstroms, and with its flux scaled to a mean of about 1.
        """
        return cls.from_arrays(
            spectrum.spectral_axis,
            spectrum.flux.value,
            inverse_variance(spectrum),
            mask=spectrum.mask,
            **options,
        )

    @classmethod
    def unreadable(cls, file: str, problem: str) -> Self:
        """Return an empty placeholder for a spectrum that could not be read, so that the results still list it."""
        nothing = np.zeros(0, np.float32)
        return cls(nothing, nothing, nothing, file=file, flag="unreadable", problem=problem)


@dataclass
class Observed:
    """The raw arrays of one or more spectra with the same wavelengths, before they are sorted and cleaned.

    Attributes
    ----------
    name
        The file's name, for messages.
    wavelength
        Wavelengths in angstroms, in any order, shape (pixels,).
    flux, ivar, mask
        The flux, its inverse variance, and non-zero marks at bad pixels, shape (spectra, pixels). `ivar` and `mask`
        may be None.
    medium
        Whether the file declares wavelengths in "air" or in "vacuum", or None if it does not say.
    fwhm
        The line width in angstroms that the file declares, shape (pixels,), or None.
    usual_medium
        The medium to assume if neither the user nor the file states one.
    rv_floor, notes
        The attributes of the same names in `Spectrum`.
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
        """Return a `Spectrum` for each row of flux. `details` holds each row's other attributes, such as `rv`."""
        shape = (len(details), self.wavelength.size)
        arrays = [part for part in (self.flux, self.ivar, self.mask) if part is not None]
        if self.wavelength.ndim != 1 or any(part.shape != shape for part in arrays):
            raise InputError(
                f"{self.name}: the arrays of wavelength, flux, noise and mask do not match in shape. Give "
                "one-dimensional arrays that all have the same length."
            )
        check_pixel_count(self.name, shape[1])
        with np.errstate(all="ignore"):
            order = rising_order(self.name, self.wavelength)
            shared = self._shared_fields(instrument, order)
            rows = zip(self._cleaned_rows(order), details, strict=True)
            return [Spectrum(flux=flux, ivar=ivar, **(shared | given)) for (flux, ivar), given in rows]

    def _shared_fields(self, instrument: Instrument, order: np.ndarray | slice) -> dict[str, Any]:
        """Return the `Spectrum` attributes that all rows share, such as their vacuum wavelengths and resolution.

        The user's options decide the medium and the resolution. Next comes what the file declares. If neither says,
        a spectrum with exactly LAMOST's pixels is taken to be a LAMOST spectrum.
        """
        wavelength, notes, rv_floor = self.wavelength[order], list(self.notes), self.rv_floor
        medium = instrument.medium or self.medium
        if self.medium not in (None, medium):
            notes.append(
                f"the file declares {self.medium} wavelengths, but they were read as {medium} wavelengths because you "
                f"gave `medium={medium}`"
            )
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
                f"nothing says whether the wavelengths are in air or in vacuum. They are taken to be in {medium}, "
                f"which adds {AIR_TO_VACUUM_KM_S:.0f} km/s to the error of the radial velocity. Give `medium=air` or "
                "`medium=vacuum`"
            )
        return {
            "wavelength": air_to_vacuum(wavelength) if medium == "air" else wavelength,
            "fwhm": fwhm,
            "other_instrument": other_instrument,
            "rv_floor": rv_floor,
            "notes": tuple(notes),
        }

    def _cleaned_rows(self, order: np.ndarray | slice) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each row's cleaned flux and inverse variance, for the pixels that `order` selects and sorts."""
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
    """Return the wavelengths and FWHMs, in angstroms, of `count` LAMOST pixels that start at `10 ** log_start`.

    The arrays are cached and read-only, because many files share them.
    """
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
        raise InputError(
            f"{name}: the spectrum has more than the limit of {MAX_PIXELS:,} pixels. Rebin it to fewer pixels."
        )
