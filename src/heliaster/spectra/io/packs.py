"""Collections of LAMOST spectra packed as NAME.npz beside NAME.csv: what the shipped model is made from."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from heliaster.errors import InputError
from heliaster.spectra.io import grid
from heliaster.spectra.io.formats.survey_files import velocity_of
from heliaster.spectra.io.spectrum import Spectrum


def read_pack(path: Path) -> tuple[list[Spectrum], pd.DataFrame]:
    """Return the spectra of a .npz file and their catalogue, row for row."""
    try:
        catalogue = pd.read_csv(path.with_suffix(".csv"))
        with np.load(path, allow_pickle=False) as pack:
            flux, ivar = pack["flux"], pack["ivar_scaled"] * pack["ivar_scale"][:, None].astype(np.float32)
            ivar[(pack["andmask"] | pack["ormask"]) > 0] = 0
        return [
            Spectrum.from_pixels(
                flux[row.Index, : row.npix],
                ivar[row.Index, : row.npix],
                round((row.coeff0 - grid.LOG_START) / grid.LOG_STEP),
                file=row.filename,
                obsid=row.obsid,
                ra=row.ra,
                dec=row.dec,
                rv=velocity_of(row.z),
            )
            for row in catalogue.itertuples()
        ], catalogue
    except (OSError, ValueError, LookupError, AttributeError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: not a whole pack of spectra with its .csv. Copy both again.") from error


def read_rr_lyrae(path: Path) -> tuple[list[Spectrum], pd.DataFrame]:
    """Return the same for the RR Lyrae stars of Liu et al. (2020), which are normalised and have no errors."""
    catalogue = pd.read_csv(path.with_suffix(".csv"))
    first = round(float(grid.position(catalogue["wave0"][0])))
    with np.load(path, allow_pickle=False) as pack:
        pairs = zip(pack["flux"].astype(float), catalogue["snr_der"], strict=True)
    return [Spectrum.from_pixels(flux, np.full(len(flux), snr**2), first) for flux, snr in pairs], catalogue
