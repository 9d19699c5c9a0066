"""Read FITS spectra that are not in the formats of `survey_files`.

astropy opens the tables and images. The loaders of specutils are the last resort, for other archives' formats.
"""

import threading
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from heliaster.errors import InputError
from heliaster.spectra.io.formats.file_arrays import FileArrays
from heliaster.spectra.io.formats.fits_images import header_cards, image_arrays
from heliaster.spectra.io.formats.gaia import read_rvs
from heliaster.spectra.io.formats.header import Header
from heliaster.spectra.io.formats.names import holds_spectrum, roles_of
from heliaster.spectra.io.formats.sdss_v import is_sdss_v, read_sdss_v
from heliaster.spectra.io.formats.tables import arrays_of_columns
from heliaster.spectra.io.instrument import Instrument
from heliaster.spectra.io.notes import with_fixed_layout
from heliaster.spectra.io.orders import are_parts
from heliaster.spectra.io.spectrum import Observed, Spectrum, inverse_variance
from heliaster.spectra.io.wavelengths import in_angstroms
from heliaster.tables import choice

DESI_FWHM = 1.6  # angstroms, as the resolution matrices of DESI's coadded spectra give it
_MALFORMED: tuple[Any, ...] = (OSError, ValueError, TypeError, LookupError, AttributeError, AssertionError)
_warning_filter_lock = threading.Lock()  # all threads share Python's warning filters


def read_fits(file: str, instrument: Instrument) -> list[Spectrum]:
    """Read the spectra in a FITS file from DESI, SDSS-V, Gaia or another archive, or in a plain table or image."""
    from astropy.io import fits
    from astropy.utils.exceptions import AstropyWarning

    try:
        with (
            _warning_filter_lock,
            warnings.catch_warnings(action="ignore", category=AstropyWarning),
            fits.open(file, ignore_missing_simple=True) as hdus,
        ):
            if "FIBERMAP" in hdus and (arms := [arm for arm in "BRZ" if f"{arm}_FLUX" in hdus]):
                return _read_desi(file, hdus, arms, instrument)
            if is_sdss_v(hdus):
                return [
                    with_fixed_layout(spectrum, instrument)
                    for spectrum in read_sdss_v(file, hdus, instrument)
                ]
            if spectra := _read_gaia(file, hdus, instrument):
                return spectra
            found = _table_arrays(file, hdus, instrument) or image_arrays(file, hdus, instrument)
            return found.read(instrument) if found else _read_with_specutils(file, hdus, instrument)
    except InputError:
        raise
    except (*_MALFORMED, fits.VerifyError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"{file}: the FITS header does not match the data in the file ({cause}). Save or download the file again."
        ) from error


def _table_arrays(file: str, hdus: Any, instrument: Instrument) -> FileArrays | None:
    """Read the first table that has wavelength and flux, joined to any later tables with other arms or orders."""
    parts, missing_column_error = [], None
    for hdu in hdus:
        if not hasattr(hdu, "columns"):
            continue
        try:
            roles = roles_of(file, hdu.columns.names, instrument)
        except InputError as error:
            missing_column_error = missing_column_error or error
            continue
        if holds_spectrum(roles):
            parts.append(_arrays_of_hdu(file, hdus, hdu, roles))
    if missing_column_error and not parts:
        raise missing_column_error
    return _join_parts(parts) or next(iter(parts), None)


def _arrays_of_hdu(file: str, hdus: Any, hdu: Any, roles: dict[str, str]) -> FileArrays:
    """Read the columns of one FITS table. `roles` gives the column name for each role."""
    cards = header_cards(hdus, hdu)
    header = Header.of(cards)
    if "wavelength" in roles:
        # ESO's tables say in a column's UCD that its wavelengths are in air.
        ucd = str(cards.get(f"TUCD{hdu.columns.names.index(roles['wavelength']) + 1}"))
        header = replace(header, medium="air") if "obs.atmos" in ucd.split(";") else header
    columns = {label: hdu.data[label] for label in roles.values()}
    return arrays_of_columns(
        file, roles, columns, {label: hdu.columns[label].unit for label in columns}, header
    )


def _join_parts(parts: list[FileArrays]) -> FileArrays | None:
    """Concatenate tables that are the arms or orders of one spectrum. Return None if the tables are anything else."""
    alike = all(
        part.labels == parts[0].labels and part.arrays.keys() == parts[0].arrays.keys() for part in parts
    )
    if not alike or not are_parts([np.ravel(part.arrays.get("wavelength", [])) for part in parts]):
        return None
    arrays = {
        role: np.concatenate([part.arrays[role] for part in parts], axis=-1) for role in parts[0].arrays
    }
    return replace(parts[0], arrays=arrays)


def _read_with_specutils(file: str, hdus: Any, instrument: Instrument) -> list[Spectrum]:
    """Read a file with the specutils loader for its archive, or raise an error that says why it holds no spectrum."""
    from astropy.io import registry
    from specutils import SpectrumList

    # The generic loaders are left out, because they would read the rows of a sky image as spectra. The JWST
    # loaders are left out, because they claim to recognise every file.
    formats = registry.identify_format("read", SpectrumList, file, None, [file], {})
    known = [name for name in formats if not name.startswith(("wcs1d", "tabular", "iraf", "JWST"))]
    if not known:
        raise InputError(f"{file}: {_why_no_spectrum(hdus)}.")
    parts = SpectrumList.read(file, format=known[0])
    header = Header.of(header_cards(hdus, hdus[0]))
    found = [_arrays_of_specutils(file, part, header) for part in parts]
    if joined := _join_parts(found):
        found = [joined]
    spectra = [
        spectrum for part in found for spectrum in part.read(replace(instrument, wavelength_unit=None))
    ]
    if len(found) > 1:
        spectra = [replace(spectrum, file=f"{file}#{row}") for row, spectrum in enumerate(spectra, 1)]
    return [with_fixed_layout(spectrum, instrument) for spectrum in spectra]


def _arrays_of_specutils(file: str, part: Any, header: Header) -> FileArrays:
    arrays = {
        "wavelength": in_angstroms(file, part.spectral_axis),
        "flux": part.flux.value,
        "ivar": inverse_variance(part),
        "mask": part.mask,
    }
    labels = {"wavelength": "wavelength (angstrom)", "flux": f"flux ({part.flux.unit})"}
    return FileArrays(
        file, {role: values for role, values in arrays.items() if values is not None}, labels, header
    )


def _read_desi(file: str, hdus: Any, arms: list[str], instrument: Instrument) -> list[Spectrum]:
    """Read one spectrum for each target of a DESI file. specutils could do this, but takes two seconds to import."""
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


def _read_gaia(file: str, hdus: Any, instrument: Instrument) -> list[Spectrum] | None:
    """Read Gaia's RVS spectra, or return None for any other file. A file of one star has its id in the header."""
    if len(hdus) < 2 or not hasattr(hdus[1], "columns") or "flux_error" not in hdus[1].columns.names:
        return None
    columns = {name: hdus[1].data[name] for name in hdus[1].columns.names}
    return read_rvs(file, {"source_id": [hdus[1].header.get("SOURCEID")]} | columns, instrument)


def _why_no_spectrum(hdus: Any) -> str:
    """Return the part of an error message that says what a FITS file holds in place of a spectrum, and what to do."""
    for hdu in hdus:
        if hasattr(hdu, "columns"):
            names = ", ".join(hdu.columns.names[:8])
            return (
                f"the FITS table has no columns wavelength and flux, only {names}. Say which columns to read with "
                f"{choice('wavelength')} and {choice('flux')}"
            )
        if hdu.is_image and hdu.shape:
            lengths = [str(length) for length in hdu.shape if length > 1]
            if len(lengths) > 1:
                return (
                    f"the file holds an image of {' by '.join(lengths)} pixels, not an extracted spectrum. Extract a "
                    "one-dimensional spectrum from the image first"
                )
            return (
                "the FITS image has no wavelength axis (the header cards CRVAL1 and CDELT1). Calibrate the "
                "spectrum's wavelengths first"
            )
    return "the FITS file holds no data, only headers. Check that this is the file you meant"
