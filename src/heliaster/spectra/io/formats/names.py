"""The names that columns and FITS extensions go by, and what a name or its unit declares."""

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
"""Each role with its other names, the likeliest first."""

_PER_HERTZ = re.compile(r"(?i)[mnu\u00b5\u03bc]?jy|janskys?|hz|f_?nu|(nano)?magg(y|ies)")
_MAGNITUDES = re.compile(r"(?i)(ab|st)?_?mags?|magnitudes?")


@dataclass(frozen=True)
class WavelengthLabel:
    """What the header of a wavelength column declares, such as `wave_vac` or `Wavelength (nm, air)`."""

    medium: Medium | None = None
    unit: str = ""
    logarithmic: bool = False


def roles_of(file: str, labels: Sequence[str], instrument: Instrument) -> dict[str, str]:
    """Return the label of each role, by the user's choice or else by its name."""
    choices = Choices(instrument.pixel_columns)
    places = match_columns(labels, COLUMNS, choices)
    return chosen_first(
        file, {role: labels[at] for role, at in places.items() if at is not None}, labels, choices
    )


def chosen_first(file: str, roles: dict[str, str], labels: Sequence[str], choices: Choices) -> dict[str, str]:
    """Refuse a file that lacks a chosen column, and drop the roles that stand in for a chosen one."""
    for role, name in choices.columns.items():
        if name and ("columns", role) not in choices.used:
            raise InputError(
                f"{file}: {choice(role, name)} names none of its columns, {', '.join(labels[:12])}."
            )
    rivals = {role for kind in (WAVELENGTHS, FLUXES, NOISE) if choices.columns.keys() & kind for role in kind}
    return {role: label for role, label in roles.items() if role in choices.columns or role not in rivals}


def holds_spectrum(roles: Mapping[str, object]) -> bool:
    """Tell whether `roles` include both wavelengths and fluxes."""
    return bool(roles.keys() & WAVELENGTHS and roles.keys() & FLUXES)


@lru_cache(maxsize=256)
def wavelength_label(label: str) -> WavelengthLabel:
    """Read a whole known name, and brackets that hold nothing but a unit, a medium and the word log."""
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
