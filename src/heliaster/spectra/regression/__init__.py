"""Regressions on plain arrays, which the stellar methods and their error estimates share."""
