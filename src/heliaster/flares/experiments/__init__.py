"""Labelled cases and leak-free folds, from records with a flare list, tables with their own labels, or SWAN-SF."""

from heliaster.flares.experiments.reading import read_cases
from heliaster.flares.experiments.trial import Trial, make_trial

__all__ = ["Trial", "make_trial", "read_cases"]
