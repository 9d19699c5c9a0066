"""Read a pack: many LAMOST spectra in one file NAME.npz, with their catalogue in NAME.csv.

The shipped stellar model is trained on packs, and `heliaster reproduce spectra-krr` accepts one.
"""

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
    """Return the spectra of the .npz file `path` on LAMOST's wavelength grid, and their catalogue in the same order."""
    try:
        catalogue = pd.read_csv(path.with_suffix(".csv"))
        with np.load(path, allow_pickle=False) as pack:
            flux = pack["flux"]
            ivar = pack["ivar_scaled"] * pack["ivar_scale"][:, None].astype(np.float32)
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
        raise InputError(
            f"{path}: this .npz file of spectra, or the .csv catalogue of the same name, is missing or damaged. "
            "Copy both files again."
        ) from error
