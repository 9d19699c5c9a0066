"""The three corrections of the regions' rates, in the order in which they are made."""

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
"""How far, in the logarithm, the regions of a HARP are moved towards adding up to the HARP's own rates."""
TREE_WEIGHTS = np.where(HOURS <= 24, 0.4, 0.2)
"""The trees' share in the mean with the networks, in each bin of lead time. They learn only the first 24 hours."""

_FIRST_TWO_DAYS = HOURS <= 48
# The classes that the trees forecast, with the log odds from which they start for a day in view.
_TREE_PRIORS = {"C": -1, "M": -4}
# With fewer training rows before an M flare, trees would only pull the networks towards the mean.
_FEWEST_ROWS_BEFORE_M_FLARES = 1000
# The trees are not shown keywords that count for less than this.
_LEAST_KEYWORD_WEIGHT = 0.3
_STRONG_FLUX = 2e-5
_STRONG_PENALTY = 10


def scaled_to_harps(
    regions: Regions, rates: np.ndarray, of_numbered_harps: np.ndarray | None, keyword_weight: np.ndarray
) -> np.ndarray:
    """Scale each HARP's regions towards the HARP's own rates, which need no guess of how the field is shared."""
    if of_numbered_harps is None:
        return rates
    numbered = regions.harps.numbered
    own_total = of_numbered_harps[..., _FIRST_TWO_DAYS].sum(axis=-1) + TINY
    summed_total = regions.by_harp(rates[..., _FIRST_TWO_DAYS].sum(axis=-1))[numbered] + TINY
    # The extra last row serves the regions that have no HARP, whose `harp` is -1.
    ratios = np.ones((len(regions.harps) + 1, rates.shape[1]))
    ratios[np.flatnonzero(numbered)] = own_total / summed_total
    exponent = HARP_WEIGHT * keyword_weight * regions.neighbours_known * regions.numbered
    return _scaled(rates, ratios[regions["harp"]] ** exponent[:, None])


class TreeInput(NamedTuple):
    """What the trees are given. They forecast only regions whose flare history is known, and gain nothing for others.

    Attributes
    ----------
    rows : the positions of those regions among all.
    features : their (rows, features) values, with NaN for the keywords of a region near the limb.
    log_days_in_view : the logarithm of the part of the next 24 hours for which each is in view.
    """

    rows: np.ndarray
    features: np.ndarray
    log_days_in_view: np.ndarray

    @classmethod
    def of(cls, rows: Rows, has_history: np.ndarray) -> Self:
        """Take the input from the regions' `rows`."""
        chosen = np.flatnonzero(has_history)
        features = np.ascontiguousarray(rows.features.to_numpy()[chosen])
        near_limb = rows.keyword_weight[chosen] < _LEAST_KEYWORD_WEIGHT
        features[np.ix_(near_limb, rows.from_records)] = np.nan
        return cls(chosen, features, np.log(first_day(np.exp(rows.offsets[chosen, 0]))))


@dataclass
class TreeForecast:
    """Boosted trees for a C flare and for an M flare within 24 hours, whose hazards are averaged with the networks'.

    The ratio of the two hazards of an M flare also serves for all stronger flares.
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
        """Fit the trees, and return them with the held-out `rates` after the mean. Too few flares give no trees.

        The arrays have a row for every region. For the held-out mean, trees are also fitted to each half of the folds.
        """
        happened = grid.happened(strongest[given.rows])[..., DAY_HORIZON]
        labels = {name: happened[:, grid.classes.index(name)] for name in _TREE_PRIORS}
        if (labels["M"] & usable[given.rows]).sum() < _FEWEST_ROWS_BEFORE_M_FLARES:
            return None, rates
        # Most rows are of quiet regions and teach little, so a row is drawn by the networks' chance of a C flare.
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
        """Return the (regions, sizes, bins) `rates`, with those of the `given` regions moved towards the trees'."""
        own_rates = rates[given.rows]
        log_ratios = []
        for name, prior in _TREE_PRIORS.items():
            log_odds = self.trees[name].log_odds(given.features) + given.log_days_in_view + prior
            hazard = np.logaddexp(0, log_odds)
            log_ratios.append(np.log(hazard / (first_day(own_rates[:, grid.classes.index(name)]) + TINY)))
        of_c, of_m = log_ratios
        # This is 0 at C1 and 1 from M1 on.
        nearness_to_m = ramp(np.log10(grid.fluxes), -6, -5)
        ratios = np.exp(np.outer(of_c, 1 - nearness_to_m) + np.outer(of_m, nearness_to_m))
        rates = rates.copy()
        rates[given.rows] = own_rates * (1 - TREE_WEIGHTS + TREE_WEIGHTS * ratios[..., None])
        return rates

    def dump(self) -> dict[str, np.ndarray]:
        """Return the arrays to store."""
        arrays: dict[str, np.ndarray] = {}
        for name, trees in self.trees.items():
            arrays |= prefixed(f"trees.{name}.", vars(trees))
        return arrays

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray]) -> Self | None:
        """Take back what `dump` gave, if the model has trees."""
        if not parts_with_prefix("trees.", arrays):
            return None
        return cls({name: Trees(**parts_with_prefix(f"trees.{name}.", arrays)) for name in _TREE_PRIORS})


def strong_flare_regressors(longitude: np.ndarray, due: np.ndarray, has_history: np.ndarray) -> np.ndarray:
    """Return the (regions, 4) circumstances in which strong flares are a larger share of all than the networks learn.

    They are a constant, a missing flare history, and nearness to the east and to the west limb. The networks miss
    these effects, because the many weak flares dominate their loss.
    """
    in_view = np.nan_to_num(longitude) * ~due
    return np.column_stack([np.ones(len(due)), ~has_history, ramp(in_view, -50, -80), ramp(in_view, 50, 80)])


def fit_strong_flares(
    grid: Grid, regressors: np.ndarray, rates: np.ndarray, strongest: np.ndarray
) -> np.ndarray:
    """Return the weights of the `regressors` that best calibrate the held-out `rates` of M5 and stronger flares."""
    strong = grid.fluxes > _STRONG_FLUX
    hazards = first_day(rates[:, strong]) + TINY
    happened = grid.happened(strongest)[:, strong, DAY_HORIZON]
    # The two weakest of these sizes, M5 and X1, have nearly all the flares.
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
    """Multiply (rows, sizes, bins) rates by (rows, sizes) factors."""
    return rates * factors[..., None].astype(rates.dtype)
