"""From files and catalogues to spectra on LAMOST's wavelength grid."""
