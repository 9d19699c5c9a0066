"""One spectrum on LAMOST's grid, and the way there from arrays."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from heliaster.errors import InputError
from heliaster.spectra.io import estimation, grid
from heliaster.spectra.io.grid import Medium
from heliaster.spectra.io.resampling import resample
from heliaster.spectra.io.wavelengths import in_angstroms, optical_order

MAX_PIXELS = 2_000_000
AIR_TO_VACUUM_KM_S = 83.0
_PIXELS_AT_ONCE = 2**17  # keeps the working arrays in the processor's cache


@dataclass(frozen=True)
class Instrument:
    """What a user says of spectra that are not LAMOST's or SDSS's own files.

    Attributes
    ----------
    medium : "air" or "vacuum", for files that do not say.
    fwhm, resolving_power : the width of a line in angstroms, or wavelength over that. Either outranks the file.
    columns : the column, or its number from 1, for roles such as `flux`. Other roles are a catalogue's.
    """

    medium: Medium | None = None
    fwhm: float | None = None
    resolving_power: float | None = None
    columns: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.medium not in (None, "air", "vacuum"):
            raise InputError(f"`medium=` is air or vacuum, not {self.medium!r}.")
        if self.fwhm is not None and self.resolving_power is not None:
            raise InputError("Give `fwhm=` or `resolving_power=`, not both.")
        if self.fwhm is not None and not 0 < self.fwhm <= 100:
            raise InputError(
                f"`fwhm={self.fwhm:g}` is no line width in angstroms, from 0 to 100. For R, use `resolving_power=`."
            )
        if self.resolving_power is not None and not self.resolving_power >= 50:
            raise InputError(
                f"`resolving_power={self.resolving_power:g}` is below 50. For a width in angstroms, use `fwhm=`."
            )


@dataclass
class Spectrum:
    """A spectrum as observed, on LAMOST's grid of heliocentric vacuum wavelengths.

    Attributes
    ----------
    flux, ivar : (3909,) float32, in any unit. Zero inverse variance masks a pixel.
    file : the name that its row carries.
    ra, dec : degrees.
    rv : the heliocentric velocity that its file states, in km/s, or NaN.
    excess_blur : by how much its lines are broader than LAMOST's: a Gaussian's sigma in pixels.
    foreign : whether another instrument than LAMOST took it.
    rv_floor : km/s by which its wavelength scale is in doubt.
    notes : what had to be assumed in reading it.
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
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        covered = grid.WAVELENGTH[self.ivar > 0]
        span = f"{covered[0]:,.0f} to {covered[-1]:,.0f} A" if len(covered) else self.flag or "empty"
        return f"<Spectrum {self.file}{': ' if self.file else ''}{span}>"

    @classmethod
    def from_pixels(cls, flux: np.ndarray, ivar: np.ndarray, first: int, **details: Any) -> Self:
        """Take values that lie on the grid already, from its pixel `first` on."""
        flux, ivar = _on_grid(flux, ivar, first)
        return cls(flux, ivar, **details)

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
        **details: Any,
    ) -> "Spectrum":
        """Bring a spectrum onto the grid.

        Parameters
        ----------
        wavelength : (pixels,) heliocentric, in angstroms or as an astropy quantity.
        flux, ivar : (pixels,). Without inverse variances, the noise is estimated from the flux.
        medium : "air" or "vacuum". Without it, the velocity is in doubt by 83 km/s.
        mask : (pixels,) true or non-zero where a pixel is bad.
        fwhm, resolving_power : the width of a line in angstroms, or wavelength over that. Without either, it
            is estimated from the flux.
        details : `file`, `obsid`, `ra`, `dec` and `rv`.

        Examples
        --------
        >>> Spectrum.from_arrays(np.arange(4000, 6001), np.ones(2001), medium="vacuum", fwhm=2.5)
        <Spectrum 4,000 to 5,999 A>
        """
        rows: list[Any] = [None if part is None else np.ma.asarray(part)[None] for part in (flux, ivar, mask)]
        observed = Observed(details.get("file") or "the spectrum", in_angstroms(wavelength), *rows)
        return observed.spectra(Instrument(medium, fwhm, resolving_power), [details])[0]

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
    def unreadable(cls, file: str, problem: str, flag: str = "unreadable") -> Self:
        """Stand in for a spectrum that could not be read, so that it still gets its row."""
        return cls.from_pixels(np.zeros(0), np.zeros(0), 0, file=file, flag=flag, problem=problem)


@dataclass
class Observed:
    """Spectra on their own pixels, with what their file declares.

    Attributes
    ----------
    wavelength : (pixels,) angstroms, in any order.
    flux, ivar, mask : (spectra, pixels).
    fwhm : (pixels,) angstroms.
    usual_medium : what files of this kind have, for when nothing says.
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

    def spectra(self, instrument: Instrument, details: list[dict[str, Any]]) -> list[Spectrum]:
        """Bring each onto the grid, with its `details`: file, obsid, ra, dec and rv."""
        shape = (len(details), self.wavelength.size)
        arrays = [part for part in (self.flux, self.ivar, self.mask) if part is not None]
        if self.wavelength.ndim != 1 or any(part.shape != shape for part in arrays):
            raise InputError(
                f"{self.name}: wavelength, flux, noise and mask must be single rows of one length."
            )
        check_pixel_count(self.name, shape[1])
        with np.errstate(all="ignore"):
            measured = zip(self._on_grid(instrument), details, strict=True)
            return [Spectrum(**(fields | given)) for fields, given in measured]

    def _on_grid(self, instrument: Instrument) -> Iterator[dict[str, Any]]:
        order = optical_order(self.name, self.wavelength)
        wavelength, medium = self.wavelength[order], self.medium or instrument.medium
        # LAMOST's own pixels tell both their medium and their resolution.
        start, end = np.log10(wavelength[[0, -1]])
        first = None if medium == "air" else grid.first_pixel(start, end, len(wavelength))
        fwhm = self._stated_fwhm(instrument, order)
        common: dict[str, Any] = {"foreign": first is None or fwhm is not None, "rv_floor": self.rv_floor}
        notes = []
        if first is None and medium is None:
            medium, common["rv_floor"] = self.usual_medium, math.hypot(self.rv_floor, AIR_TO_VACUUM_KM_S)
            notes.append(
                f"the wavelengths are taken to be in {medium}, so rv is in doubt by 83 km/s. Give `medium=`"
            )
        if first is None and fwhm is None:
            notes.append("the resolution is estimated from the flux. Give `fwhm=` or `resolving_power=`")
        common["notes"] = tuple(notes)
        if medium == "air":
            wavelength = grid.air_to_vacuum(wavelength)
        step = _PIXELS_AT_ONCE // len(wavelength) + 1
        for row in range(0, len(self.flux), step):
            given = (self.flux, self.ivar, self.mask)
            flux, ivar = _tidy(
                wavelength, *(None if a is None else a[row : row + step, order] for a in given)
            )
            if common["foreign"]:
                flux, ivar, blurs = _matched(wavelength, flux, ivar, fwhm)
            else:
                blurs = np.zeros(len(flux))
            placed = _on_grid(flux, ivar, 0 if common["foreign"] else first or 0)
            for values, weights, blur in zip(*placed, blurs.tolist(), strict=True):
                yield common | {"flux": values, "ivar": weights, "excess_blur": blur}

    def _stated_fwhm(self, instrument: Instrument, order: np.ndarray | slice) -> np.ndarray | None:
        if instrument.resolving_power:
            return self.wavelength[order] / instrument.resolving_power
        if instrument.fwhm:
            return np.full_like(self.wavelength[order], instrument.fwhm)
        return None if self.fwhm is None else self.fwhm[order]


def inverse_variance(spectrum: Any) -> np.ndarray | None:
    """Return that of a specutils spectrum, whatever the kind and unit of its uncertainty."""
    from astropy.nddata import InverseVariance

    if spectrum.uncertainty is None:
        return None
    with np.errstate(divide="ignore"):
        return spectrum.uncertainty.represent_as(InverseVariance).quantity.to_value(spectrum.flux.unit**-2)


def check_pixel_count(name: str, count: int) -> None:
    if count > MAX_PIXELS:
        raise InputError(f"{name}: more than the limit of {MAX_PIXELS:,} pixels. Bin it first.")


def _on_grid(flux: np.ndarray, ivar: np.ndarray, first: int) -> tuple[np.ndarray, np.ndarray]:
    with np.errstate(all="ignore"):
        flux, ivar = grid.place(flux, first), grid.place(ivar, first)
        masked = ~((ivar > 0) & np.isfinite(flux * flux * ivar))
    flux[masked] = ivar[masked] = 0
    return flux, ivar


def _tidy(wavelength: np.ndarray, flux: Any, ivar: Any, mask: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return float32 flux near 1, bridged across bad pixels, and inverse variance, which is zero at them."""
    good = ~np.ma.getmaskarray(flux)
    flux = np.asarray(flux, np.result_type(flux, np.float32))
    size = np.abs(flux)
    good &= size < (1e100 if flux.dtype == np.float64 else 1e33)
    if ivar is None:
        good &= ~_gaps(flux, size)
    else:
        ivar = np.ma.filled(ivar.astype(float), 0)
        good &= (ivar > 0) & (ivar < np.inf)
    if mask is not None:
        good &= ~(np.abs(np.ma.filled(mask, 0).astype(np.float32)) > 0)
    size[~good] = 0
    # Physical units such as 1e-17 erg would overflow float32 once squared and inverted.
    unit = size.sum(axis=1, keepdims=True) / good.sum(axis=1, keepdims=True).astype(size.dtype)
    unit[~(unit > 0)] = 1
    flux = (flux / unit).astype(np.float32, copy=False)
    for row in np.flatnonzero(~good.all(axis=1)):
        kept, bad = good[row], ~good[row]
        flux[row, bad] = np.interp(wavelength[bad], wavelength[kept], flux[row, kept]) if kept.any() else 0
    weights = 1 / np.square(estimation.noise(flux)) if ivar is None else (ivar * unit * unit).clip(max=1e30)
    return flux, np.where(good, weights.astype(np.float32, copy=False), np.float32(0))


def _gaps(flux: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Without a noise column, the marks of a gap are zeros, or a run of one tiny or negative value."""
    level = np.fmax.reduce(flux[:, :: len(flux[0]) // 16 + 1], axis=1, keepdims=True)
    runs = (flux[:, 1:] == flux[:, :-1]) & (flux[:, 1:] < 1e-3 * level)
    gaps = size == 0
    if runs.any():
        gaps[:, 1:] |= runs
        gaps[:, :-1] |= runs
    return gaps


def _matched(
    wavelength: np.ndarray, flux: np.ndarray, ivar: np.ndarray, fwhm: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Resample with the stated line width, or with each spectrum's own estimate, and give each one's blur."""
    widths = np.nan_to_num(estimation.line_widths(wavelength, flux)) if fwhm is None else np.zeros(len(flux))
    (values, weights), blurs = np.empty((2, len(flux), grid.PIXELS), np.float32), np.empty(len(flux))
    for width in np.unique(widths):
        rows = slice(None) if fwhm is not None else widths == width
        lines = np.full_like(wavelength, width) if width else fwhm
        values[rows], weights[rows], blurs[rows] = resample(wavelength, flux[rows], ivar[rows], lines)
    return values, weights, blurs
