"""Trials and their folds, methods compared on the same cases, and keywords ranked."""

from heliaster.flares.comparison.issued import compare_issued

__all__ = ["compare_issued"]
