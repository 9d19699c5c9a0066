"""One reader for each kind of file that spectra come in."""
