"""Read spectra that are stored as FITS images.

The wavelengths may be given by header cards, by an extension of their own, or by the first row of the image.
"""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from heliaster.core.progress import without_input_notes
from heliaster.spectra.io.formats import iraf
from heliaster.spectra.io.formats.file_arrays import FileArrays
from heliaster.spectra.io.formats.header import AXIS_MEDIA, Header
from heliaster.spectra.io.formats.names import COLUMNS, roles_of
from heliaster.spectra.io.formats.unnamed import arrays_of_table
from heliaster.spectra.io.instrument import FLUXES, NOISE, PER_PIXEL, WAVELENGTHS, Instrument
from heliaster.spectra.io.spectrum import check_pixel_count
from heliaster.tables import Choices, Table

# On an axis such as WAVE-LOG, a first value in this range is the log10 of a wavelength, contrary to the standard.
_LOG_ANGSTROMS = (3.3, 4)


def header_cards(hdus: Any, hdu: Any) -> dict[str, Any]:
    """Return the cards of the primary header, updated with those of `hdu`. Cards that cannot be parsed are skipped."""
    from astropy.io.fits import VerifyError

    cards = {}
    for card in (*hdus[0].header.cards, *(() if hdu is hdus[0] else hdu.header.cards)):
        try:
            if " " not in card.keyword:  # ESO's hundreds of long keywords are slow, and none is needed
                cards[card.keyword] = card.value
        except VerifyError:
            continue
    return cards


def image_arrays(file: str, hdus: Any, instrument: Instrument) -> FileArrays | None:
    """Read a file's flux image, with any images of noise, mask or wavelength that are named so and have its shape.

    Return None if the file has no image that is a spectrum with known wavelengths.
    """
    images = [hdu for hdu in hdus if hdu.is_image and hdu.shape]
    if not images:
        return None
    cards = header_cards(hdus, images[0])
    if len(images) == 1 and _is_stack_of_columns(images[0].data, cards):
        return _stacked_arrays(file, images[0].data, cards, instrument)
    by_name = {hdu.name: hdu for hdu in reversed(images)}
    roles = roles_of(file, list(reversed(by_name)), instrument)
    named = {role: by_name[label] for role, label in roles.items() if role in PER_PIXEL}
    flux_role = next((role for role in FLUXES if role in named), "flux")
    main = named.setdefault(flux_role, images[0])
    cards = header_cards(hdus, main)
    flux, bands = _split_bands(file, main.data, cards)
    if flux.ndim not in (1, 2):
        return None
    check_pixel_count(file, flux.shape[-1])
    arrays = {role: np.squeeze(hdu.data) for role, hdu in named.items()} | bands | {flux_role: flux}
    arrays = {
        role: values for role, values in arrays.items() if values.shape in (flux.shape, flux.shape[-1:])
    }
    labels = {role: f"{hdu.name} ({hdu.header.get('BUNIT', '')})" for role, hdu in named.items()}
    if not arrays.keys() & WAVELENGTHS:
        axis = _wavelength_axis(file, hdus, main, cards, flux.shape)
        if axis is None:
            return None
        arrays["wavelength"], unit = axis
        labels["wavelength"] = f"wavelength ({unit})"
    return FileArrays(
        file, {role: values.astype(float) for role, values in arrays.items()}, labels, Header.of(cards)
    )


def _is_stack_of_columns(data: np.ndarray, cards: dict[str, Any]) -> bool:
    """Tell whether an image is a table of two to eight columns saved as one array, with rising wavelengths first."""
    if data.ndim != 2 or not 2 <= min(data.shape) <= 8 < max(data.shape) or "WAT2_001" in cards:
        return False
    first = data[0] if len(data) == min(data.shape) else data[:, 0]
    return bool(np.mean(np.diff(first) > 0) > 0.98)


def _stacked_arrays(file: str, data: np.ndarray, cards: dict[str, Any], instrument: Instrument) -> FileArrays:
    """Read an image as a table without a header: wavelength, flux and perhaps noise, or the user's numbered columns."""
    frame = pd.DataFrame((data.T if len(data) == min(data.shape) else data).astype(float))
    frame.columns = ["wavelength", *map(str, frame.columns[1:] + 1)]
    with without_input_notes():
        table = Table.of(file, frame, COLUMNS, Choices(instrument.pixel_columns))
    return arrays_of_table(replace(table, has_header=False), Header.of(cards))


def _split_bands(
    file: str, data: np.ndarray, cards: dict[str, Any]
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return an image's flux, and its noise arrays by role.

    IRAF and early SDSS files stack flux and noise as bands of one image, and name each band in a header card.
    """
    prefix = {2: "ARRAY", 3: "BANDID"}.get(data.ndim)
    if f"{prefix}1" not in cards:
        return np.squeeze(data), {}
    # IRAF follows a band's name with its details, as in "sigma - background fit, weights variance, clean yes".
    names = [str(cards.get(f"{prefix}{number}")).partition(" - ")[0] for number in range(1, len(data) + 1)]
    roles = roles_of(file, list(dict.fromkeys(names)), Instrument())
    noise = {role: np.squeeze(data[names.index(name)]) for role, name in roles.items() if role in NOISE}
    return np.squeeze(data[0]), noise


def _wavelength_axis(
    file: str, hdus: Any, hdu: Any, cards: dict[str, Any], shape: tuple[int, ...]
) -> tuple[np.ndarray, str] | None:
    """Return the wavelengths that the header gives an image's longest axis, with their unit, or None if it gives none.

    The unit begins with "log" if the values are logarithms.
    """
    if cards.get("CTYPE1") in ("MULTISPE", "MULTISPEC"):
        return iraf.multispec_wavelengths(file, cards, shape), iraf.axis_unit(cards)
    if len(shape) == 2 and "APNUM2" not in cards:  # IRAF numbers the rows that are extracted spectra
        return None
    count = max(hdu.shape)
    axis = len(hdu.shape) - hdu.shape.index(count)
    kind, start = str(cards.get(f"CTYPE{axis}", "")), cards.get(f"CRVAL{axis}")
    cards["CTYPE1"] = kind
    starts_as_logarithm = kind.endswith("-LOG") and _LOG_ANGSTROMS[0] < (start or 0) < _LOG_ANGSTROMS[1]
    if re.fullmatch(rf"({'|'.join(AXIS_MEDIA)})-\w{{3}}", kind) and not starts_as_logarithm:
        from astropy.wcs import WCS

        system = WCS(hdu.header, hdus).sub([axis])
        return system.wcs_pix2world(np.arange(count), 0)[0], str(system.wcs.cunit[0])
    step = cards.get(f"CD{axis}_{axis}") or cards.get(f"CDELT{axis}", 0) * cards.get(f"PC{axis}_{axis}", 1)
    only_counts_pixels = (start, step) in ((0, 1), (1, 1))
    if start is None or not step or only_counts_pixels:
        return None
    reference_pixel = float(cards.get(f"CRPIX{axis}", 1))
    values = float(start) + float(step) * (np.arange(count) + 1 - reference_pixel)
    unit = str(cards.get(f"CUNIT{axis}") or iraf.axis_unit(cards))
    return values, f"log {unit}" if starts_as_logarithm or cards.get("DC-FLAG") == 1 else unit
