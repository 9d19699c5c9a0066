"""The three corrections that the default method applies to the regions' rates, in the order of their use.

The rates are scaled towards those of the region's HARP, averaged with boosted trees, and calibrated for strong flares.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from heliaster.core.parallel import in_threads
from heliaster.flares.features.groups import ramp
from heliaster.flares.features.regions import Regions
from heliaster.flares.methods.estimators import parts_with_prefix, prefixed
from heliaster.flares.methods.hazard_fit import fit_log_hazard
from heliaster.flares.methods.rate.grid import DAY_HORIZON, HOURS, TINY, Grid, first_day
from heliaster.flares.methods.rate.rows import Rows
from heliaster.flares.methods.rate.trees import Trees

HARP_WEIGHT = 0.5
"""A region's rates are multiplied by (its HARP's rate / the summed rate of the HARP's regions) to this power."""
TREE_WEIGHTS = np.where(HOURS <= 24, 0.4, 0.2)
"""The weight of the boosted trees in their mean with the networks, for each bin of lead time. The weight is lower
after 24 hours, because the trees learn only the first day."""

_FIRST_TWO_DAYS = HOURS <= 48
# The trees forecast these classes, and start from these log odds for a region that is in view all day.
_TREE_PRIORS = {"C": -1, "M": -4}
# If an M flare follows fewer training rows than this, trees would only pull the forecasts towards their mean.
_FEWEST_ROWS_BEFORE_M_FLARES = 1000
# Near the limb, where the keywords' weight is below this, the trees get NaN in place of the keywords.
_LEAST_KEYWORD_WEIGHT = 0.3
# This flux, in W/m2, lies between the grid's M1 and M5.
_STRONG_FLUX = 2e-5
_STRONG_PENALTY = 10


def scaled_to_harps(
    regions: Regions, rates: np.ndarray, of_numbered_harps: np.ndarray | None, keyword_weight: np.ndarray
) -> np.ndarray:
    """Scale the regions' rates so that their sum in each HARP comes nearer to the HARP's own rate.

    The SHARP keywords describe a whole HARP, so the HARP's own forecast needs no guess of how the magnetic field is
    shared among its regions. Near the limb the scaling fades out, in step with `keyword_weight`.

    `rates` has the shape (regions, classes, bins). `of_numbered_harps` holds the rates of the HARPs that have a NOAA
    number, or is None if the model has no networks for HARPs.
    """
    if of_numbered_harps is None:
        return rates
    numbered = regions.harps.numbered
    total_of_harp = of_numbered_harps[..., _FIRST_TWO_DAYS].sum(axis=-1) + TINY
    total_of_regions = regions.by_harp(rates[..., _FIRST_TWO_DAYS].sum(axis=-1))[numbered] + TINY
    # The extra last row serves the regions that have no HARP, whose `harp` is -1.
    ratios = np.ones((len(regions.harps) + 1, rates.shape[1]))
    ratios[np.flatnonzero(numbered)] = total_of_harp / total_of_regions
    exponent = HARP_WEIGHT * keyword_weight * regions.neighbours_known * regions.numbered
    return _scaled(rates, ratios[regions["harp"]] ** exponent[:, None])


class TreeInput(NamedTuple):
    """The input of the boosted trees.

    It holds only the regions whose flare history is known, because the trees add no skill for other regions.

    Attributes
    ----------
    rows
        The indices of these regions among all the regions.
    features
        Their (rows, features) values, with NaN for the keywords of a region near the limb.
    log_days_in_view
        The logarithm of the share of the next 24 hours for which each region is in view.
    """

    rows: np.ndarray
    features: np.ndarray
    log_days_in_view: np.ndarray

    @classmethod
    def of(cls, rows: Rows, has_history: np.ndarray) -> Self:
        """Make the trees' input from the networks' `rows`, for the regions that the mask `has_history` marks."""
        chosen = np.flatnonzero(has_history)
        features = np.ascontiguousarray(rows.features.to_numpy()[chosen])
        near_limb = rows.keyword_weight[chosen] < _LEAST_KEYWORD_WEIGHT
        features[np.ix_(near_limb, rows.from_records)] = np.nan
        days_in_view = first_day(np.exp(rows.offsets[chosen, 0]))
        return cls(chosen, features, np.log(days_in_view))


@dataclass
class TreeForecast:
    """Boosted trees that forecast a C flare and an M flare within 24 hours, to be averaged with the networks.

    Stronger classes have no trees of their own. Their rates are multiplied by the same factor as those of M flares.
    """

    trees: dict[str, Trees]

    @classmethod
    def fit(
        cls,
        grid: Grid,
        given: TreeInput,
        rates: np.ndarray,
        strongest: np.ndarray,
        folds: np.ndarray,
        usable: np.ndarray,
        seed: int,
    ) -> tuple[Self | None, np.ndarray]:
        """Fit the trees. Return them, and the networks' held-out `rates` after averaging with the trees.

        If there are too few M flares, return None and the unchanged rates. `strongest`, `folds` and `usable` are as
        in `TrainingSet`, with a row for every region. So that the returned rates are still held out, further trees
        are fitted to the even folds and to the odd folds, and each half is averaged with the other half's trees.
        """
        happened = grid.happened(strongest[given.rows])[..., DAY_HORIZON]
        labels = {name: happened[:, grid.classes.index(name)] for name in _TREE_PRIORS}
        if (labels["M"] & usable[given.rows]).sum() < _FEWEST_ROWS_BEFORE_M_FLARES:
            return None, rates
        # Most rows are of quiet regions and teach little. So the trees learn from a random subset, in which a row's
        # chance of being drawn is the networks' probability of a C flare.
        # The draw does not look at the outcome, so it leaves the probabilities unbiased.
        chance_of_c_flare = -np.expm1(-first_day(rates[given.rows, 0]))
        draws = np.random.default_rng(seed).random(len(given.rows))
        drawn = usable[given.rows] & (draws < np.clip(chance_of_c_flare, 0.02, 0.5))

        def fitted(chosen: np.ndarray) -> dict[str, Trees]:
            features, exposure = given.features[chosen], given.log_days_in_view[chosen]
            return {
                name: Trees.fit(features, labels[name][chosen], exposure + prior, seed)
                for name, prior in _TREE_PRIORS.items()
            }

        even_fold = folds[given.rows] % 2 == 0
        of_all, of_odd, of_even = in_threads(fitted, [drawn, drawn & ~even_fold, drawn & even_fold], jobs=2)
        for trees, unseen in ((of_odd, even_fold), (of_even, ~even_fold)):
            held_out = TreeInput(*(values[unseen] for values in given))
            rates = cls(trees).averaged(grid, held_out, rates)
        return cls(of_all), rates

    def averaged(self, grid: Grid, given: TreeInput, rates: np.ndarray) -> np.ndarray:
        """Return the networks' (regions, classes, bins) `rates`, averaged with the trees' for the `given` regions."""
        network_rates = rates[given.rows]
        log_ratios = []
        for name, prior in _TREE_PRIORS.items():
            log_odds = self.trees[name].log_odds(given.features) + given.log_days_in_view + prior
            tree_hazard = np.logaddexp(0, log_odds)
            network_hazard = first_day(network_rates[:, grid.classes.index(name)]) + TINY
            log_ratios.append(np.log(tree_hazard / network_hazard))
        of_c, of_m = log_ratios
        # The log ratio is interpolated in log flux between C1 and M1, and stays constant above M1.
        nearness_to_m = ramp(np.log10(grid.fluxes), -6, -5)
        ratios = np.exp(np.outer(of_c, 1 - nearness_to_m) + np.outer(of_m, nearness_to_m))
        rates = rates.copy()
        rates[given.rows] = network_rates * (1 - TREE_WEIGHTS + TREE_WEIGHTS * ratios[..., None])
        return rates

    def dump(self) -> dict[str, np.ndarray]:
        """Return the arrays of the trees by name, to be saved in a model file."""
        arrays: dict[str, np.ndarray] = {}
        for name, trees in self.trees.items():
            arrays |= prefixed(f"trees.{name}.", vars(trees))
        return arrays

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray]) -> Self | None:
        """Rebuild the trees from a model file's arrays. Return None if the model has no trees."""
        if not parts_with_prefix("trees.", arrays):
            return None
        return cls({name: Trees(**parts_with_prefix(f"trees.{name}.", arrays)) for name in _TREE_PRIORS})


def strong_flare_regressors(longitude: np.ndarray, due: np.ndarray, has_history: np.ndarray) -> np.ndarray:
    """Return the (regions, 4) regressors that calibrate the rates of M5 and stronger flares.

    The columns are a constant, a missing flare history, nearness to the east limb, and nearness to the west limb. In
    these cases, strong flares are a larger share of all flares than the networks predict. The networks miss this,
    because the many weak flares dominate their loss. `due` marks the regions that are still on the far side.
    """
    longitude_in_view = np.nan_to_num(longitude) * ~due
    near_east_limb = ramp(longitude_in_view, -50, -80)
    near_west_limb = ramp(longitude_in_view, 50, 80)
    return np.column_stack([np.ones(len(due)), ~has_history, near_east_limb, near_west_limb])


def fit_strong_flares(
    grid: Grid, regressors: np.ndarray, rates: np.ndarray, strongest: np.ndarray
) -> np.ndarray:
    """Return the weights of the `regressors` that best calibrate the held-out `rates` of M5 and stronger flares."""
    strong = grid.fluxes > _STRONG_FLUX
    hazards = first_day(rates[:, strong]) + TINY
    happened = grid.happened(strongest)[:, strong, DAY_HORIZON]
    # Only the two weakest of these classes, M5 and X1, are fitted, since they have nearly all the flares.
    return fit_log_hazard(
        np.vstack([regressors, regressors]),
        np.log(hazards[:, :2].T.ravel()),
        happened[:, :2].T.ravel(),
        np.zeros(regressors.shape[1]),
        _STRONG_PENALTY,
    )


def with_strong_flares_calibrated(
    grid: Grid, regressors: np.ndarray, rates: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Multiply the rates of M5 and stronger flares by exp(regressors @ weights)."""
    return _scaled(rates, np.exp(np.outer(regressors @ weights, grid.fluxes > _STRONG_FLUX)))


def _scaled(rates: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Multiply (rows, classes, bins) rates by (rows, classes) factors."""
    return rates * factors[..., None].astype(rates.dtype)
