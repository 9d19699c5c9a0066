"""Any other FITS spectrum: tables and images through astropy, and other archives' layouts through specutils."""

import threading
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from heliaster.errors import InputError
from heliaster.spectra.io.formats.cells import Cells
from heliaster.spectra.io.formats.fits_images import header_cards, image_cells
from heliaster.spectra.io.formats.gaia import read_rvs
from heliaster.spectra.io.formats.header import Header
from heliaster.spectra.io.formats.names import holds_spectrum, roles_of
from heliaster.spectra.io.formats.sdss_v import is_sdss_v, read_sdss_v
from heliaster.spectra.io.formats.tables import cells_of_columns
from heliaster.spectra.io.instrument import Instrument
from heliaster.spectra.io.notes import with_fixed_layout
from heliaster.spectra.io.orders import are_parts
from heliaster.spectra.io.spectrum import Observed, Spectrum, inverse_variance
from heliaster.spectra.io.wavelengths import in_angstroms
from heliaster.tables import choice

DESI_FWHM = 1.6  # angstroms, in the resolution matrices of its coadds
_MALFORMED: tuple[Any, ...] = (OSError, ValueError, TypeError, LookupError, AttributeError, AssertionError)
_filtering = threading.Lock()  # the warning filters belong to the whole process


def read_fits(file: str, instrument: Instrument) -> list[Spectrum]:
    """Read a file that is not LAMOST's or SDSS's."""
    from astropy.io import fits
    from astropy.utils.exceptions import AstropyWarning

    try:
        with (
            _filtering,
            warnings.catch_warnings(action="ignore", category=AstropyWarning),
            fits.open(file, ignore_missing_simple=True) as hdus,
        ):
            if "FIBERMAP" in hdus and (arms := [arm for arm in "BRZ" if f"{arm}_FLUX" in hdus]):
                return _desi(file, hdus, arms, instrument)
            if is_sdss_v(hdus):
                return [with_fixed_layout(one, instrument) for one in read_sdss_v(file, hdus, instrument)]
            if spectra := _gaia(file, hdus, instrument):
                return spectra
            cells = _table_cells(file, hdus, instrument) or image_cells(file, hdus, instrument)
            return cells.read(instrument) if cells else _by_specutils(file, hdus, instrument)
    except InputError:
        raise
    except (*_MALFORMED, fits.VerifyError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"{file}: its FITS header does not fit its data ({cause}). Check the file."
        ) from error


def _table_cells(file: str, hdus: Any, instrument: Instrument) -> Cells | None:
    """Read the first table of wavelength and flux, with any later tables that hold its other arms or orders."""
    parts, lacking_choice = [], None
    for hdu in hdus:
        if not hasattr(hdu, "columns"):
            continue
        try:
            roles = roles_of(file, hdu.columns.names, instrument)
        except InputError as error:
            lacking_choice = lacking_choice or error
            continue
        if holds_spectrum(roles):
            parts.append(_cells_of_hdu(file, hdus, hdu, roles))
    if lacking_choice and not parts:
        raise lacking_choice
    return _end_to_end(parts) or next(iter(parts), None)


def _cells_of_hdu(file: str, hdus: Any, hdu: Any, roles: dict[str, str]) -> Cells:
    cards = header_cards(hdus, hdu)
    header = Header.of(cards)
    if "wavelength" in roles:
        # ESO's tables say in a column's UCD that its wavelengths are in air.
        ucd = str(cards.get(f"TUCD{hdu.columns.names.index(roles['wavelength']) + 1}"))
        header = replace(header, medium="air") if "obs.atmos" in ucd.split(";") else header
    columns = {label: hdu.data[label] for label in roles.values()}
    return cells_of_columns(
        file, roles, columns, {label: hdu.columns[label].unit for label in columns}, header
    )


def _end_to_end(parts: list[Cells]) -> Cells | None:
    """Join the cells of a spectrum's arms or orders. Return None for cells that are not that."""
    alike = all(
        part.labels == parts[0].labels and part.arrays.keys() == parts[0].arrays.keys() for part in parts
    )
    if not alike or not are_parts([np.ravel(part.arrays.get("wavelength", [])) for part in parts]):
        return None
    arrays = {
        role: np.concatenate([part.arrays[role] for part in parts], axis=-1) for role in parts[0].arrays
    }
    return replace(parts[0], arrays=arrays)


def _by_specutils(file: str, hdus: Any, instrument: Instrument) -> list[Spectrum]:
    from astropy.io import registry
    from specutils import SpectrumList

    # Its readers for any table and any image would take a picture's rows for spectra, and JWST's claim all files.
    formats = registry.identify_format("read", SpectrumList, file, None, [file], {})
    known = [name for name in formats if not name.startswith(("wcs1d", "tabular", "iraf", "JWST"))]
    if not known:
        raise InputError(f"{file}: {_contents(hdus)}.")
    parts, header = SpectrumList.read(file, format=known[0]), Header.of(header_cards(hdus, hdus[0]))
    cells = [_cells_of_specutils(file, part, header) for part in parts]
    if joined := _end_to_end(cells):
        cells = [joined]
    spectra = [
        spectrum for part in cells for spectrum in part.read(replace(instrument, wavelength_unit=None))
    ]
    if len(cells) > 1:
        spectra = [replace(spectrum, file=f"{file}#{row}") for row, spectrum in enumerate(spectra, 1)]
    return [with_fixed_layout(spectrum, instrument) for spectrum in spectra]


def _cells_of_specutils(file: str, part: Any, header: Header) -> Cells:
    arrays = {
        "wavelength": in_angstroms(file, part.spectral_axis),
        "flux": part.flux.value,
        "ivar": inverse_variance(part),
        "mask": part.mask,
    }
    labels = {"wavelength": "wavelength (angstrom)", "flux": f"flux ({part.flux.unit})"}
    return Cells(
        file, {role: values for role, values in arrays.items() if values is not None}, labels, header
    )


def _desi(file: str, hdus: Any, arms: list[str], instrument: Instrument) -> list[Spectrum]:
    """Read a DESI coadd, with a spectrum for each target. specutils could, but takes two seconds to import."""
    wavelength, flux, ivar = (
        np.hstack([hdus[f"{arm}_{part}"].data for arm in arms]) for part in ("WAVELENGTH", "FLUX", "IVAR")
    )
    mask = np.hstack([hdus[f"{arm}_MASK"].data for arm in arms]) if f"{arms[0]}_MASK" in hdus else None
    targets = hdus["FIBERMAP"].data
    observed = Observed(file, wavelength, flux, ivar, mask, "vacuum", np.full_like(wavelength, DESI_FWHM))
    rows = zip(*(targets[name].tolist() for name in ("TARGETID", "TARGET_RA", "TARGET_DEC")), strict=True)
    details = [
        {"file": f"{file}#{row}", "obsid": target, "ra": ra, "dec": dec}
        for row, (target, ra, dec) in enumerate(rows, 1)
    ]
    return [with_fixed_layout(spectrum, instrument) for spectrum in observed.spectra(instrument, details)]


def _gaia(file: str, hdus: Any, instrument: Instrument) -> list[Spectrum] | None:
    """Read Gaia's RVS spectra. The file of a single star has its id in the header."""
    if len(hdus) < 2 or not hasattr(hdus[1], "columns") or "flux_error" not in hdus[1].columns.names:
        return None
    columns = {name: hdus[1].data[name] for name in hdus[1].columns.names}
    return read_rvs(file, {"source_id": [hdus[1].header.get("SOURCEID")]} | columns, instrument)


def _contents(hdus: Any) -> str:
    """Say what a file holds in place of a spectrum."""
    for hdu in hdus:
        if hasattr(hdu, "columns"):
            names = ", ".join(hdu.columns.names[:8])
            return (
                f"its table has no columns wavelength and flux, only {names}. Name them with {choice('flux')}"
            )
        if hdu.is_image and hdu.shape:
            shape = [length for length in hdu.shape if length > 1]
            if len(shape) > 1:
                return f"an image of {' by '.join(map(str, shape))} pixels, not an extracted spectrum. Extract it first"
            return "its image has no wavelength axis (CRVAL1 and CDELT1). Calibrate it first"
    return "it holds no data. Check the file"
