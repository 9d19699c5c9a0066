"""Spectra in FITS images: with a wavelength axis, with an extension of wavelengths, or as rows of one array."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from heliaster.core.progress import without_input_notes
from heliaster.spectra.io.formats import iraf
from heliaster.spectra.io.formats.cells import Cells
from heliaster.spectra.io.formats.header import AXIS_MEDIA, Header
from heliaster.spectra.io.formats.names import COLUMNS, roles_of
from heliaster.spectra.io.formats.unnamed import cells_of_table
from heliaster.spectra.io.instrument import FLUXES, NOISE, PER_PIXEL, WAVELENGTHS, Instrument
from heliaster.spectra.io.spectrum import check_pixel_count
from heliaster.tables import Choices, Table

_LOG_ANGSTROMS = (3.3, 4)  # a start in this range is a logarithm, whatever the axis is called


def header_cards(hdus: Any, hdu: Any) -> dict[str, Any]:
    """Return the cards of an HDU over those of the primary, but for any that cannot be parsed."""
    from astropy.io.fits import VerifyError

    cards = {}
    for card in (*hdus[0].header.cards, *(() if hdu is hdus[0] else hdu.header.cards)):
        try:
            if " " not in card.keyword:  # ESO's hundreds of long keywords are slow, and none is needed
                cards[card.keyword] = card.value
        except VerifyError:
            continue
    return cards


def image_cells(file: str, hdus: Any, instrument: Instrument) -> Cells | None:
    """Read the image that holds the flux, with the images of its shape whose names give them a role."""
    images = [hdu for hdu in hdus if hdu.is_image and hdu.shape]
    if not images:
        return None
    cards = header_cards(hdus, images[0])
    if len(images) == 1 and _is_stack_of_columns(images[0].data, cards):
        return _stacked_cells(file, images[0].data, cards, instrument)
    by_name = {hdu.name: hdu for hdu in reversed(images)}
    roles = roles_of(file, list(reversed(by_name)), instrument)
    named = {role: by_name[label] for role, label in roles.items() if role in PER_PIXEL}
    brightness = next((role for role in FLUXES if role in named), "flux")
    main = named.setdefault(brightness, images[0])
    cards = header_cards(hdus, main)
    flux, bands = _split_bands(file, main.data, cards)
    if flux.ndim not in (1, 2):
        return None
    check_pixel_count(file, flux.shape[-1])
    arrays = {role: np.squeeze(hdu.data) for role, hdu in named.items()} | bands | {brightness: flux}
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
    return Cells(
        file, {role: values.astype(float) for role, values in arrays.items()}, labels, Header.of(cards)
    )


def _is_stack_of_columns(data: np.ndarray, cards: dict[str, Any]) -> bool:
    """Tell whether an image is a few columns saved as one array, of which the first rises as wavelengths do."""
    if data.ndim != 2 or not 2 <= min(data.shape) <= 8 < max(data.shape) or "WAT2_001" in cards:
        return False
    first = data[0] if len(data) == min(data.shape) else data[:, 0]
    return bool(np.mean(np.diff(first) > 0) > 0.98)


def _stacked_cells(file: str, data: np.ndarray, cards: dict[str, Any], instrument: Instrument) -> Cells:
    """Read wavelength, flux and perhaps noise, or the columns that the user chose by number."""
    frame = pd.DataFrame((data.T if len(data) == min(data.shape) else data).astype(float))
    frame.columns = ["wavelength", *map(str, frame.columns[1:] + 1)]
    with without_input_notes():
        table = Table.of(file, frame, COLUMNS, Choices(instrument.pixel_columns))
    return cells_of_table(replace(table, has_header=False), Header.of(cards))


def _split_bands(
    file: str, data: np.ndarray, cards: dict[str, Any]
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return the flux and any noise. IRAF and the early SDSS stack these as bands, and name each in a card."""
    prefix = {2: "ARRAY", 3: "BANDID"}.get(data.ndim)
    if f"{prefix}1" not in cards:
        return np.squeeze(data), {}
    # IRAF writes "sigma - background fit, weights variance, clean yes".
    names = [str(cards.get(f"{prefix}{number}")).partition(" - ")[0] for number in range(1, len(data) + 1)]
    roles = roles_of(file, list(dict.fromkeys(names)), Instrument())
    noise = {role: np.squeeze(data[names.index(name)]) for role, name in roles.items() if role in NOISE}
    return np.squeeze(data[0]), noise


def _wavelength_axis(
    file: str, hdus: Any, hdu: Any, cards: dict[str, Any], shape: tuple[int, ...]
) -> tuple[np.ndarray, str] | None:
    """Return the values along an image's long axis, and their unit as a column's header would give it."""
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
    if start is None or not step or (start, step) in ((0, 1), (1, 1)):
        return None
    values = float(start) + float(step) * (np.arange(count) + 1 - float(cards.get(f"CRPIX{axis}", 1)))
    unit = str(cards.get(f"CUNIT{axis}") or iraf.axis_unit(cards))
    return values, f"log {unit}" if starts_as_logarithm or cards.get("DC-FLAG") == 1 else unit
