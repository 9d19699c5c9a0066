"""Stellar parameters by kernel ridge regression: the protocol and its page."""
