"""Scores of anyone's forecasts."""

from heliaster.flares.verification.result import Verification
from heliaster.flares.verification.verifying import verify

__all__ = ["Verification", "verify"]
