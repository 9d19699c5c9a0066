"""Methods compared on the same cases, with paired intervals for their differences."""

from heliaster.flares.comparison.issued import compare_issued
from heliaster.flares.comparison.result import Comparison
from heliaster.flares.comparison.running import compare
from heliaster.flares.experiments import Trial, make_trial

__all__ = ["Comparison", "Trial", "compare", "compare_issued", "make_trial"]
