"""Sunspots by a multivariate, multi-step LSTM: the protocol, its grid of fits and its page."""
