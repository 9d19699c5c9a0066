"""Measure stellar parameters, with errors and quality flags, from LAMOST and other optical spectra.

A *label* is a quantity that a model measures, such as Teff, log g or [Fe/H]. Start with `measure`.
"""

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
