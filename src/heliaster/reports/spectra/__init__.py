"""The reports of the `spectra` commands: a browser of measured stars, and the scores of an evaluation."""
