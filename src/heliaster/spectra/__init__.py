"""Stellar parameters, with errors and flags, from LAMOST and other low-resolution optical spectra."""

from heliaster.spectra.evaluation import Evaluation, evaluate
from heliaster.spectra.io.sources import read_spectra
from heliaster.spectra.io.spectrum import Spectrum
from heliaster.spectra.measuring import measure
from heliaster.spectra.methods import Method, register
from heliaster.spectra.model import StellarModel
from heliaster.spectra.plots import plot_kiel, plot_spectrum
from heliaster.spectra.stars import per_star
from heliaster.spectra.survey import measure_survey
from heliaster.spectra.training import train

__all__ = [
    "Evaluation",
    "Method",
    "Spectrum",
    "StellarModel",
    "evaluate",
    "measure",
    "measure_survey",
    "per_star",
    "plot_kiel",
    "plot_spectrum",
    "read_spectra",
    "register",
    "train",
]
