"""Comparisons of flare methods on the same cases and folds, and the ranking of SHARP keywords."""

from heliaster.flares.comparison.issued import compare_issued

__all__ = ["compare_issued"]
