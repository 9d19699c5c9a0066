"""Scores of forecasts, and of the keywords that they rest on."""

from heliaster.flares.verification.result import Verification
from heliaster.flares.verification.verifying import verify

__all__ = ["Verification", "verify"]
