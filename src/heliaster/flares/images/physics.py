"""The formulas of the SHARP keywords, after Bobra et al. (2014) and, for R_VALUE, Schrijver (2007).

Arrays have shape (rows, columns) on the cylindrical equal-area grid, with x to the west and y to the north.
Where JSOC's pipeline departs from those papers, this module follows the pipeline, because forecasting models are
trained on JSOC's values.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from heliaster.flares.images.potential import Horizontal, jsoc_potential

_VECTOR = ("Br", "Bt", "Bp", "bitmap", "conf_disambig")
SEGMENTS_NEEDED = {
    "TOTUSJH": _VECTOR,
    "TOTPOT": _VECTOR,
    "TOTUSJZ": _VECTOR,
    "ABSNJZH": _VECTOR,
    "SAVNCPP": _VECTOR,
    "USFLUX": ("Br", "bitmap", "conf_disambig"),
    "AREA_ACR": ("bitmap",),
    "MEANPOT": _VECTOR,
    "R_VALUE": ("magnetogram",),
    "SHRGT45": _VECTOR,
}

_MU_0 = 4e-7 * np.pi
_TESLA_PER_GAUSS = 1e-4
_INSIDE_REGION, _ACTIVE_INSIDE_REGION = 30, 34  # bitmap codes
_CONFIDENT = 70  # conf_disambig code
_STRONG_GAUSS = 150
_MDI_PIXEL_ARCSEC = 2.0
_R_SIGMA_PIXELS = 10 / 2.3548  # a full width at half maximum of ten MDI pixels, 15 Mm


@dataclass(frozen=True)
class PixelScale:
    """The length of a pixel's side in heliographic degrees, in arcseconds at the disc's centre, and in metres."""

    degrees: float
    arcsec: float
    metres: float

    @classmethod
    def from_header(cls, header: Mapping[str, float]) -> "PixelScale":
        """Compute the scale from the cards CDELT1, RSUN_REF, RSUN_OBS and DSUN_OBS of a SHARP FITS header."""
        degrees, radius = float(header["CDELT1"]), float(header["RSUN_REF"])
        arcsec = 3600 * np.degrees(np.arctan(radius * np.radians(degrees) / float(header["DSUN_OBS"])))
        return cls(degrees, arcsec, arcsec * radius / float(header["RSUN_OBS"]))

    @property
    def square_cm(self) -> float:
        """The area of a pixel in square centimetres."""
        return (100 * self.metres) ** 2


def sharp_keywords(
    segments: Mapping[str, np.ndarray],
    scale: PixelScale,
    potential: Callable[[np.ndarray], Horizontal] = jsoc_potential,
) -> dict[str, float]:
    """Compute each SHARP keyword whose segments are present, in JSOC's units.

    Parameters
    ----------
    segments : the images of one record, by JSOC's segment names. Fields are in gauss.
    scale : the size of a pixel.
    potential : a function that returns the potential field (Bx, By) of a vertical field.
    """

    def possible(keyword: str) -> bool:
        return all(name in segments for name in SEGMENTS_NEEDED[keyword])

    values = {}
    if possible("R_VALUE"):
        values["R_VALUE"] = r_value(segments["magnetogram"], scale)
    if possible("AREA_ACR"):
        hemispheres = np.radians(scale.degrees) ** 2 / (2 * np.pi)
        values["AREA_ACR"] = 1e6 * hemispheres * np.sum(segments["bitmap"] == _ACTIVE_INSIDE_REGION)
    if possible("USFLUX"):
        b_z = segments["Br"]
        trusted = (segments["bitmap"] >= _INSIDE_REGION) & (segments["conf_disambig"] >= _CONFIDENT)
        values["USFLUX"] = np.nansum(np.abs(b_z[trusted])) * scale.square_cm
        if possible("TOTUSJZ"):
            b_x, b_y = segments["Bp"], -segments["Bt"]
            values |= _currents(b_x, b_y, b_z, trusted, scale)
            values |= _non_potentiality((b_x, b_y, b_z), potential(b_z), trusted, scale)
    return {name: float(value) for name, value in values.items()}


def r_value(line_of_sight: np.ndarray, scale: PixelScale) -> float:
    """Compute Schrijver's R from a line-of-sight magnetogram in gauss.

    R_VALUE is log10 of the sum of the unsigned field, weighted by nearness to a strong polarity inversion line.
    A region that has no such line gets 0.
    """
    step = max(round(_MDI_PIXEL_ARCSEC / scale.arcsec), 1)
    rows, columns = (length // step for length in line_of_sight.shape)
    field = np.nan_to_num(line_of_sight[::step, ::step][:rows, :columns])
    near_positive, near_negative = (
        ndimage.maximum_filter(sign * field > _STRONG_GAUSS, 3) for sign in (1, -1)
    )
    line = np.zeros(field.shape)
    line[1:-1, 1:-1] = (near_positive & near_negative)[1:-1, 1:-1]
    weight = ndimage.gaussian_filter(line, _R_SIGMA_PIXELS, mode="constant", radius=20)
    return np.log10(max(np.sum(weight * np.abs(field)), 1))


def _currents(
    b_x: np.ndarray, b_y: np.ndarray, b_z: np.ndarray, trusted: np.ndarray, scale: PixelScale
) -> dict[str, float]:
    """Compute the keywords of vertical current and current helicity, summed over the mask `trusted`.

    The vertical current density is Jz = (dBy/dx - dBx/dy) / mu0, and the helicity density is Bz (dBy/dx - dBx/dy).
    """
    curl = (np.gradient(b_y, axis=1) - np.gradient(b_x, axis=0))[trusted] / scale.metres  # G/m
    amperes = curl * _TESLA_PER_GAUSS / _MU_0 * scale.metres**2
    vertical = b_z[trusted]
    net_by_polarity = abs(np.nansum(amperes[vertical > 0])) + abs(np.nansum(amperes[vertical <= 0]))
    return {
        "TOTUSJZ": np.nansum(np.abs(amperes)),
        "TOTUSJH": np.nansum(np.abs(vertical * curl)),
        "ABSNJZH": abs(np.nansum(vertical * curl)),
        # JSOC's value lacks one factor of the pixel's area in square arcseconds.
        "SAVNCPP": net_by_polarity / scale.arcsec**2,
    }


def _non_potentiality(
    field: tuple[np.ndarray, ...], potential: Horizontal, trusted: np.ndarray, scale: PixelScale
) -> dict[str, float]:
    """Compute the keywords that compare the observed `field` (Bx, By, Bz) with the potential field.

    The excess energy density is |B - B_potential|^2 / (8 pi). TOTPOT is its integral over the mask `trusted`, and
    MEANPOT is its mean. SHRGT45 is the percentage of pixels in which the two fields differ by more than 45 degrees.
    """
    trusted = trusted & np.isfinite(sum(field))
    if not trusted.any():
        return {"TOTPOT": 0.0, "MEANPOT": np.nan, "SHRGT45": np.nan}
    observed = np.stack([component[trusted] for component in field])
    current_free = np.stack([potential[0][trusted], potential[1][trusted], observed[2]])
    energy_density = np.sum((observed - current_free) ** 2, axis=0) / (8 * np.pi)  # erg/cm^3
    lengths = np.linalg.norm(observed, axis=0) * np.linalg.norm(current_free, axis=0)
    sheared = np.sum(observed * current_free, axis=0) < lengths * np.cos(np.radians(45))
    return {
        "TOTPOT": energy_density.sum() * scale.square_cm,
        "MEANPOT": energy_density.mean(),
        "SHRGT45": 100 * sheared.mean(),
    }
