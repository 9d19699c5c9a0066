"""Collections of LAMOST spectra packed as NAME.npz beside NAME.csv: what the shipped model is made from."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from heliaster.errors import InputError
from heliaster.spectra.io.formats.lamost import velocity_of
from heliaster.spectra.io.grid import LAMOST
from heliaster.spectra.io.resampling import on_grid
from heliaster.spectra.io.spectrum import Spectrum


def read_pack(path: Path) -> tuple[list[Spectrum], pd.DataFrame]:
    """Return the spectra of a .npz file, on LAMOST's whole grid, and their catalogue, row for row."""
    try:
        catalogue = pd.read_csv(path.with_suffix(".csv"))
        with np.load(path, allow_pickle=False) as pack:
            flux, ivar = pack["flux"], pack["ivar_scaled"] * pack["ivar_scale"][:, None].astype(np.float32)
            ivar[(pack["andmask"] | pack["ormask"]) > 0] = 0
        spectra = [
            Spectrum.from_lamost(
                flux[row.Index, : row.npix],
                ivar[row.Index, : row.npix],
                row.coeff0,
                file=row.filename,
                obsid=row.obsid,
                ra=row.ra,
                dec=row.dec,
                rv=velocity_of(row.z),
            )
            for row in catalogue.itertuples()
        ]
        return list(on_grid(spectra, LAMOST)), catalogue
    except (OSError, ValueError, LookupError, AttributeError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: not a whole pack of spectra with its .csv. Copy both again.") from error
