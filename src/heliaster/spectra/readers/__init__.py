"""One reader for each format that spectra come in."""
