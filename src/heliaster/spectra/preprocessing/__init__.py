"""From spectra as observed to what methods learn from: rest frame, continuum and PCA coefficients."""
