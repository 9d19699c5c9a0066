"""Verification of flare forecasts from any source: skill scores, their intervals, and plots."""

from heliaster.flares.verification.result import Verification
from heliaster.flares.verification.verifying import verify

__all__ = ["Verification", "verify"]
