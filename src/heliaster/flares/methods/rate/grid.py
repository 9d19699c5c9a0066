"""Flare rates on a grid of sizes and lead times, from which every class and horizon follows.

A rate is the integrated hazard of a first flare within one bin of lead time. So the chance of a flare is
1 - exp(-sum of the rates), and the rates of several regions add.
"""

from collections.abc import Sequence

import numpy as np

from heliaster.errors import InputError
from heliaster.flares.features.labels import Target, interpolated

FLUXES = np.array([1e-6, 3e-6, 1e-5, 3e-5, 1e-4, 3e-4, 1e-3])
"""C1 to X10, in W/m2."""
HOURS = np.array([6, 12, 24, 48, 72])
"""Where each bin of lead time ends."""
WIDTHS = np.diff(HOURS, prepend=0)
MIDDLES = HOURS - WIDTHS / 2
TARGETS = tuple(
    Target(flare_class, int(hours))
    for flare_class in ("C", "C3", "M", "M3", "X", "X3", "X10")
    for hours in HOURS
)
"""The cells of the grid, in the order of a flattened (sizes, horizons) array."""
TINY = 1e-9


def check_targets(targets: Sequence[Target]) -> None:
    """Refuse a horizon outside the grid."""
    for target in targets:
        if not HOURS[0] <= target.horizon_h <= HOURS[-1]:
            raise InputError(
                f"The method rate forecasts {HOURS[0]} to {HOURS[-1]} hours ahead, not {target.horizon_h}. "
                "Choose another `horizon_h=`, or train `method='ensemble'`."
            )


def happened(strongest: np.ndarray) -> np.ndarray:
    """Turn the (..., horizons) flux of the strongest flare into (..., sizes, horizons) outcomes."""
    return strongest[..., None, :] >= (FLUXES[:, None] * (1 - 1e-6)).astype(np.float32)


def probabilities(rates: np.ndarray, targets: Sequence[Target]) -> np.ndarray:
    """Turn (n, sizes, bins) rates into (n, targets) chances, which rise with the horizon and fall with the class."""
    return -np.expm1(-at_targets(hazards(rates), targets))


def hazards(rates: np.ndarray) -> np.ndarray:
    """Return (n, sizes, horizons) sums of the rates, none above that of a weaker flare."""
    return np.minimum.accumulate(rates.cumsum(axis=-1), axis=-2)


def at_targets(cells: np.ndarray, targets: Sequence[Target]) -> np.ndarray:
    """Interpolate positive (..., sizes, horizons) values to (..., targets), as power laws of flux and of time."""
    return interpolated(cells.reshape(*cells.shape[:-2], len(TARGETS)), TARGETS, targets)
