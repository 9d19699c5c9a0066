"""The HARPS files of user_files/spectra, with their stars' benchmark Teff, log g and [Fe/H]."""

HARPS = [
    ("Sun_HARPS", [5772, 4.44, 0.0]),
    ("HARPS.GBOG_Procyon", [6554, 4.0, 0.01]),
    ("HARPS.GBOG_alfTau", [3927, 1.11, -0.37]),
]
