"""The readers for each file format that spectra come in."""
