"""The client of the Sloan Digital Sky Survey (SDSS), for the optical spectra of its Data Release 17."""

from heliaster.services import checks
from heliaster.services.session import NotFoundError, Session
from heliaster.services.settings import Archive

SDSS = Archive("SDSS", "https://data.sdss.org/sas/dr17/")

# A plate is filed under one of these surveys and pipeline versions. Its number does not say which, so each is tried.
_REDUCTIONS = (("sdss", "26"), ("eboss", "v5_13_2"), ("sdss", "104"), ("sdss", "103"))


def file_name(plate: int, mjd: int, fibre: int) -> str:
    """Return the name that SDSS gives to the spectrum of a plate, a modified Julian date and a fibre."""
    return f"spec-{plate:04d}-{mjd:d}-{fibre:04d}.fits"


def spectrum(session: Session, plate: int, mjd: int, fibre: int) -> bytes:
    """Download the FITS file of a co-added spectrum, in the "lite" version that leaves out the single exposures."""
    name = file_name(plate, mjd, fibre)
    for survey, pipeline in _REDUCTIONS:
        path = f"{survey}/spectro/redux/{pipeline}/spectra/lite/{plate:04d}/{name}"
        try:
            return session.get(SDSS, path, checks.fits).content
        except NotFoundError:
            continue
    raise NotFoundError(f"SDSS DR17 has no {name}. Check the plate, MJD and fibre.")
