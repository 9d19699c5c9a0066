"""Optical spectra of SDSS Data Release 17."""

from heliaster.services import checks
from heliaster.services.session import NotFoundError, Session
from heliaster.services.settings import Archive

SDSS = Archive("SDSS", "https://data.sdss.org/sas/dr17/")

# The survey and pipeline version that a plate is filed under. An id does not say which.
_REDUCTIONS = (("sdss", "26"), ("eboss", "v5_13_2"), ("sdss", "104"), ("sdss", "103"))


def file_name(plate: int, mjd: int, fibre: int) -> str:
    return f"spec-{plate:04d}-{mjd:d}-{fibre:04d}.fits"


def spectrum(session: Session, plate: int, mjd: int, fibre: int) -> bytes:
    """Return the co-added spectrum's FITS file, without the single exposures."""
    name = file_name(plate, mjd, fibre)
    for survey, pipeline in _REDUCTIONS:
        path = f"{survey}/spectro/redux/{pipeline}/spectra/lite/{plate:04d}/{name}"
        try:
            return session.get(SDSS, path, checks.fits).content
        except NotFoundError:
            continue
    raise NotFoundError(f"SDSS DR17 has no {name}. Check the plate, MJD and fibre.")
