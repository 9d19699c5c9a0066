"""Recognise the quantity that a column or FITS extension holds, and its unit and medium, from its name."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product

from heliaster.errors import InputError
from heliaster.spectra.io.grid import Medium
from heliaster.spectra.io.instrument import FLUXES, NOISE, WAVELENGTHS, Instrument
from heliaster.spectra.io.wavelengths import is_wavelength_unit, medium_named
from heliaster.tables import Choices, choice, match_columns, unit_of

_WAVES = ("wavelength", "wave", "wavelengths", "wl", "wvl", "wav", "lambda", "lam", "\u03bb", "waveobs")
_MEDIA = ("vacuum", "vac", "air", "", "obs", "rest")
_UNITS = ("", "a", "aa", "ang", "angstrom", "nm", "um", "micron")
_WAVELENGTH_NAMES = {
    **{f"{wave}_{medium}_{unit}": (medium, unit) for medium, wave, unit in product(_MEDIA, _WAVES, _UNITS)},
    **{f"{medium}_wavelength": (medium, "") for medium in _MEDIA},
    "awav": ("air", ""),
    "spectral_axis": ("", ""),
    "dispersion": ("", ""),
    **{unit: ("", unit) for unit in ("angstrom", "angstroms", "nm")},
}
"""Each name of a wavelength column, with the medium and the unit that the name declares."""
_NORMALISED = ("norm_flux", "flux_norm", "normalized_flux", "normalised_flux")
_FLUXES = ("flam", "f_lambda", "fnu", "intensity", "spectrum", "spec", "counts", "sci", "data")
_ERRORS = ("err", "error", "errors", "sigma", "sig", "unc", "uncertainty", "uncert", "noise", "std")

COLUMNS: dict[str, tuple[str, ...]] = {
    "wavelength": tuple(_WAVELENGTH_NAMES),
    "loglam": ("log_wavelength", "log_wave", "log_lambda"),
    "flux": (*_FLUXES, "flux_density", "flux_reduced", *_NORMALISED),
    "magnitude": ("mag", "magnitudes", "ab_mag", "mag_ab", "m_ab", "st_mag"),
    "ivar": ("inverse_variance", "invvar", "flux_ivar"),
    "flux_err": (
        *(f"flux_{word}" for word in _ERRORS),
        *("e_flux", "err_flux", "sigma_flux", "stat_error", "stat_err", "prop_err", "errs"),
        *_ERRORS,
        *("err_reduced", "mag_err", "e_mag"),
    ),
    "variance": ("var", "flux_var", "flux_variance", "stat"),
    "mask": ("ormask", "andmask", "qual", "quality", "dq", "bad", "bad_pixel"),
    "dataqual": (),
    "fwhm": (),
    "file": ("filename",),
    "rv": ("radial_velocity", "vrad", "v_helio"),
    "z": ("redshift",),
    **dict.fromkeys(("coeff0", "coeff1", "obsid", "ra", "dec", "mjd"), ()),
}
"""Each role (the quantity that a column holds), with the other column names that it goes by, likeliest first."""

_PER_HERTZ = re.compile(r"(?i)[mnu\u00b5\u03bc]?jy|janskys?|hz|f_?nu|(nano)?magg(y|ies)")
_MAGNITUDES = re.compile(r"(?i)(ab|st)?_?mags?|magnitudes?")


@dataclass(frozen=True)
class WavelengthLabel:
    """The medium and unit that a wavelength column's name declares, as in `wave_vac` or `Wavelength (nm, air)`."""

    medium: Medium | None = None
    unit: str = ""
    logarithmic: bool = False


def roles_of(file: str, labels: Sequence[str], instrument: Instrument) -> dict[str, str]:
    """Map each role, such as "flux", to its column among `labels`. The user's choices come before the usual names."""
    choices = Choices(instrument.pixel_columns)
    positions = match_columns(labels, COLUMNS, choices)
    roles = {role: labels[position] for role, position in positions.items() if position is not None}
    return chosen_first(file, roles, labels, choices)


def chosen_first(file: str, roles: dict[str, str], labels: Sequence[str], choices: Choices) -> dict[str, str]:
    """Return `roles` without the alternatives to a role that the user chose, such as `ivar` if `flux_err` was chosen.

    Raise an error if the user chose a column that is not among the file's `labels`.
    """
    for role, name in choices.columns.items():
        if name and ("columns", role) not in choices.used:
            raise InputError(
                f"{file}: {choice(role, name)} names none of the file's columns. Choose from {', '.join(labels[:12])}."
            )
    overridden: set[str] = set()
    for alternatives in (WAVELENGTHS, FLUXES, NOISE):
        if choices.columns.keys() & alternatives:
            overridden |= set(alternatives) - choices.columns.keys()
    return {role: label for role, label in roles.items() if role not in overridden}


def holds_spectrum(roles: Mapping[str, object]) -> bool:
    """Tell whether `roles` include both wavelengths and fluxes."""
    return bool(roles.keys() & WAVELENGTHS and roles.keys() & FLUXES)


@lru_cache(maxsize=256)
def wavelength_label(label: str) -> WavelengthLabel:
    """Return the medium and unit that the name of a wavelength column declares.

    A name counts only if the whole of it is known, such as `wave_air`. Text in brackets counts only if it holds
    nothing but a unit, a medium and the word log.
    """
    spellings = dict.fromkeys(_WAVELENGTH_NAMES, ())
    known = next(iter(match_columns([label], spellings, Choices())), "")
    named_medium, named_unit = _WAVELENGTH_NAMES.get(known, ("", ""))
    words = [word for word in re.split(r"[\s,;()]+", unit_of(label)) if word.lower() not in ("", "in")]
    media = [word for word in words if medium_named(word)]
    logarithms = [word for word in words if word.lower() in ("log", "log10", "ln")]
    unit = " ".join(word for word in words if word not in media + logarithms)
    if unit and not is_wavelength_unit(unit):
        return WavelengthLabel(medium_named(named_medium), named_unit)
    return WavelengthLabel(
        medium_named(media[0] if media else named_medium), unit or named_unit, bool(logarithms)
    )


def is_per_hertz(label: str) -> bool:
    """Tell whether a flux column is called fnu, or has a unit such as mJy or erg/s/cm2/Hz."""
    name = re.split(r"\s*[(\[]", label)[0]
    return any(map(_PER_HERTZ.fullmatch, [name, *re.findall(r"[^\W\d]+", unit_of(label))]))


def is_in_magnitudes(label: str) -> bool:
    """Tell whether a flux column has a unit such as mag, ABmag or mag(AB)."""
    return any(map(_MAGNITUDES.fullmatch, re.findall(r"[^\W\d]+", unit_of(label))))
