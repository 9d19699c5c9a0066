"""Flares from keywords and magnetograms together: the protocol, its data and its page."""
