"""Readers of SHARP records, flare lists, region summaries and forecast tables."""
