"""Any other FITS spectrum: tables and images through astropy, and other archives' layouts through specutils."""

import re
import threading
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from heliaster.errors import InputError
from heliaster.spectra.io.formats.columns import NOISE, PER_PIXEL, Cells, Header, chosen_names, standard_names
from heliaster.spectra.io.formats.tables import cells_of_columns
from heliaster.spectra.io.spectrum import Instrument, Observed, Spectrum, check_pixel_count, inverse_variance
from heliaster.spectra.io.wavelengths import are_arms, in_angstroms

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
            cells = next(_tables(file, hdus, instrument), None) or next(_images(file, hdus), None)
            return cells.read(instrument) if cells else _by_specutils(file, hdus, instrument)
    except InputError:
        raise
    except (*_MALFORMED, fits.VerifyError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"{file}: its FITS header does not fit its data ({cause}). Check the file."
        ) from error


def _cards(hdus: Any, hdu: Any) -> dict[str, Any]:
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


def _tables(file: str, hdus: Any, instrument: Instrument) -> Iterator[Cells]:
    for hdu in hdus:
        labels = chosen_names(file, hdu.columns.names, instrument) if hasattr(hdu, "columns") else {}
        if "flux" in labels and labels.keys() & {"wavelength", "loglam"}:
            cards, columns = _cards(hdus, hdu), {label: hdu.data[label] for label in labels.values()}
            # ESO's tables say in a column's UCD that its wavelengths are in air.
            ucd = cards.get(f"TUCD{hdu.columns.names.index(labels.get('wavelength', labels['flux'])) + 1}")
            header = Header.of(cards | {"WAT1_001": ucd})
            yield cells_of_columns(
                file, labels, columns, {label: hdu.columns[label].unit for label in columns}, header
            )


def _images(file: str, hdus: Any) -> Iterator[Cells]:
    """An image is the flux. Others of its shape are its noise, mask or wavelengths, if their names say so."""
    images = {hdu.name: hdu for hdu in reversed(hdus) if hdu.is_image and hdu.shape}
    named = {name: images[label] for name, label in standard_names(list(images)).items() if name in PER_PIXEL}
    hdu = named.get("flux") or next((hdu for hdu in hdus if hdu.is_image and hdu.shape), None)
    if hdu is None:
        return
    cards = _cards(hdus, hdu)
    arrays = {name: np.squeeze(values) for name, values in _bands(hdu.data, cards).items()}
    shape = arrays["flux"].shape
    named = {
        name: other for name, other in named.items() if np.squeeze(other.data).shape in (shape, shape[-1:])
    }
    arrays = {name: np.squeeze(other.data) for name, other in named.items()} | arrays
    labels = {
        name: f"{other.name} ({other.header.get('BUNIT', '')})"
        for name, other in (named | {"flux": hdu}).items()
    }
    if not shape or len(shape) > 2:
        return
    check_pixel_count(file, shape[-1])
    if not arrays.keys() & {"wavelength", "loglam"}:
        if str(cards.get("CTYPE1")).startswith("MULTISPE"):
            arrays["wavelength"] = _iraf_orders(hdu.header, arrays["flux"])
        elif (len(shape) == 1 or "APNUM2" in cards) and (axis := _axis(hdus, hdu, cards)) is not None:
            arrays["wavelength"] = axis
        elif len(shape) == 2 and min(shape) <= 3 < max(shape):  # wavelength and flux, saved as one array
            rows = arrays["flux"] if shape[0] <= 3 else arrays["flux"].T
            if not (np.diff(rows[0]) > 0).all():
                return
            arrays = {"wavelength": rows[0], "flux": rows[1]}
        else:
            return
    yield Cells(
        file, {name: values.astype(float) for name, values in arrays.items()}, labels, Header.of(cards)
    )


def _bands(data: np.ndarray, cards: dict[str, Any]) -> dict[str, np.ndarray]:
    """IRAF and the early SDSS put a spectrum's sky and errors behind it, and name each in a card."""
    prefix = {2: "ARRAY", 3: "BANDID"}.get(data.ndim)
    if f"{prefix}1" not in cards:
        return {"flux": data}
    noise: dict[str, np.ndarray] = {}
    for place, band in enumerate(data[1:], 2):
        words = str(cards.get(f"{prefix}{place}")).partition(" - ")[0].split()
        noise |= {name: band for name in standard_names(words) if name in NOISE}
    return {"flux": data[0]} | noise


def _axis(hdus: Any, hdu: Any, cards: dict[str, Any]) -> np.ndarray | None:
    """Return the angstroms along an image's long axis."""
    count = max(hdu.shape)
    axis = len(hdu.shape) - hdu.shape.index(count)
    kind, start = str(cards.get(f"CTYPE{axis}", "")), cards.get(f"CRVAL{axis}")
    cards["CTYPE1"] = kind
    if re.fullmatch(r"(WAVE|AWAV|FREQ|WAVN|ENER)-\w{3}", kind) and not (
        kind.endswith("LOG") and 3.3 < (start or 0) < 4
    ):
        from astropy.wcs import WCS

        system = WCS(hdu.header, hdus).sub([axis])
        return in_angstroms(system.wcs_pix2world(np.arange(count), 0)[0], str(system.wcs.cunit[0]))
    step = cards.get(f"CD{axis}_{axis}") or cards.get(f"CDELT{axis}", 0) * cards.get(f"PC{axis}_{axis}", 1)
    if start is None or not step or ((start, step) in ((0, 1), (1, 1))):
        return None
    unit = re.search(r"units=(\w+)|$", str(cards.get("WAT1_001")))
    values = float(start) + float(step) * (np.arange(count) + 1 - float(cards.get(f"CRPIX{axis}", 1)))
    return in_angstroms(values, str(cards.get(f"CUNIT{axis}") or (unit and unit[1]) or ""))


def _iraf_orders(header: Any, flux: np.ndarray) -> np.ndarray:
    from astropy.io import fits
    from specutils.io.default_loaders.wcs_fits import non_linear_multispec_fits

    orders = non_linear_multispec_fits(fits.HDUList([fits.PrimaryHDU(np.atleast_2d(flux), header)]))
    return in_angstroms(orders.spectral_axis).reshape(flux.shape)


def _by_specutils(file: str, hdus: Any, instrument: Instrument) -> list[Spectrum]:
    from astropy.io import registry
    from specutils import SpectrumList

    # Its readers for any table and any image would take a picture's rows for spectra, and JWST's claim all files.
    formats = registry.identify_format("read", SpectrumList, file, None, [file], {})
    known = [name for name in formats if not name.startswith(("wcs1d", "tabular", "iraf", "JWST"))]
    if not known:
        raise InputError(f"{file}: {_contents(hdus)}. Give a spectrum with its wavelengths.")
    parts, header = SpectrumList.read(file, format=known[0]), Header.of(_cards(hdus, hdus[0]))
    cells = [Cells(file, _arrays(part), {"flux": f"flux ({part.flux.unit})"}, header) for part in parts]
    if len(cells) > 1 and are_arms([part.arrays["wavelength"] for part in cells]):
        joined = {name: np.concatenate([part.arrays[name] for part in cells], -1) for name in cells[0].arrays}
        cells = [replace(cells[0], arrays=joined)]
    spectra = [spectrum for part in cells for spectrum in part.read(instrument)]
    return (
        spectra
        if len(cells) == 1
        else [replace(one, file=f"{file}#{row}") for row, one in enumerate(spectra, 1)]
    )


def _arrays(part: Any) -> dict[str, np.ndarray]:
    arrays = {"flux": part.flux.value, "ivar": inverse_variance(part), "mask": part.mask}
    return {"wavelength": in_angstroms(part.spectral_axis)} | {
        name: a for name, a in arrays.items() if a is not None
    }


def _desi(file: str, hdus: Any, arms: list[str], instrument: Instrument) -> list[Spectrum]:
    """specutils reads these too, but takes two seconds to import."""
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
    return observed.spectra(instrument, details)


def _contents(hdus: Any) -> str:
    """Say what a file holds in place of a spectrum."""
    for hdu in hdus:
        if hasattr(hdu, "columns"):
            return f"its table has no columns wavelength and flux, only {', '.join(hdu.columns.names[:8])}"
        if hdu.is_image and hdu.shape:
            shape = [length for length in hdu.shape if length > 1]
            if len(shape) > 1:
                return f"an image of {' by '.join(map(str, shape))} pixels, not an extracted spectrum"
            return "its image has no wavelength axis (CRVAL1 and CDELT1)"
    return "it holds no data"
