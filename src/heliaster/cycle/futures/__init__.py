"""Possible futures of the sunspot number, F10.7 and Ap, from which every monthly percentile is read."""
