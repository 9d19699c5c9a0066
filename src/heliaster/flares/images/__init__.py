"""Magnetograms: their files, the SHARP keywords in their pixels, and the networks that look at them."""
