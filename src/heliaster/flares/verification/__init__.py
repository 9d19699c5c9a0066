"""Scores of forecasts, and of the keywords that they rest on."""

from heliaster.flares.verification.verifying import Verification, verify

__all__ = ["Verification", "verify"]
