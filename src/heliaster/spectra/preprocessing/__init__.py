"""Prepare observed spectra for regression: shift them to the rest frame, normalise them, and fit PCA coefficients."""
