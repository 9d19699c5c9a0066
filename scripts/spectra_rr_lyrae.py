"""Read the RR Lyrae spectra with which the shipped stellar model's `horizontal_branch` flag is trained and scored."""

from pathlib import Path

import numpy as np
import pandas as pd

from heliaster.spectra import Spectrum


def read_rr_lyrae(path: Path) -> tuple[list[Spectrum], pd.DataFrame]:
    """Return the RR Lyrae spectra of Liu et al. (2020) in a .npz file, and their catalogue in the same order.

    The spectra are continuum-normalised and have no errors, so each pixel gets an error of 1 / (S/N).
    """
    catalogue = pd.read_csv(path.with_suffix(".csv"))
    log_start = round(float(np.log10(catalogue["wave0"][0])), 4)
    with np.load(path, allow_pickle=False) as pack:
        fluxes = pack["flux"].astype(float)
    spectra = [
        Spectrum.from_lamost(flux, np.full(len(flux), snr**2), log_start)
        for flux, snr in zip(fluxes, catalogue["snr_der"], strict=True)
    ]
    return spectra, catalogue
