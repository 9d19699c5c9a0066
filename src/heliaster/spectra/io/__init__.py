"""Read spectra and catalogues from files, and resample the spectra onto a model's wavelength grid."""
