"""Flares by an LSTM on SHARP keywords: the protocol, its cases and its page."""
