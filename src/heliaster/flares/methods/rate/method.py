"""One model for any mix of inputs, any class and any horizon."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from heliaster.core.methods import State, setting
from heliaster.errors import InputError
from heliaster.flares.data.events import FlareList
from heliaster.flares.data.events.classes import LISTED, MODERN, class_name, least_flux
from heliaster.flares.features.labels import ALL_TARGETS, Target, main_column, region_labels
from heliaster.flares.features.observed import INPUTS, Observed
from heliaster.flares.features.regions import Regions
from heliaster.flares.features.samples import STALE_AFTER, Samples
from heliaster.flares.features.splits import group_folds, region_groups
from heliaster.flares.method import Method
from heliaster.flares.methods.rate import features, grid, lessons
from heliaster.flares.methods.rate.alerts import RULES, SCOPES, best_thresholds
from heliaster.flares.methods.rate.network import Network
from heliaster.flares.methods.rate.rows import Rows

# There are fewer HARPs than regions and fewer disks still, so their networks go over them more often.
_HARP_PASSES, _DISK_PASSES, _DISK_HIDDEN = 1.5, 3, 8
_HARP_SAY = 0.5
"""How far, in the logarithm, the regions of a HARP are moved to add up to its own forecast."""
_TWO_DAYS = grid.HOURS <= 48
_FOLD_LENGTH = np.timedelta64(54, "D")  # two rotations, so that few regions lie in two folds
_FEWEST_REGIONS = 4
_NO_RATES = np.zeros((0, len(grid.FLUXES), len(grid.HOURS)))
_ARRAYS, _NETWORKS = ("learned", "weakest", "percentiles", "alerts"), ("harps", "regions", "disk")
_RANKED_BY = [Target("M", 24)]


class Rates(NamedTuple):
    """The (rows, sizes, bins) rates of `Regions`, and of their HARPs."""

    regions: np.ndarray
    harps: np.ndarray


class HeldOut(NamedTuple):
    """The training `regions` with all inputs, and their (rows, targets) held-out `probability` and `labels`."""

    regions: Regions
    probability: np.ndarray
    labels: np.ndarray


@dataclass
class Rate(Method):
    """Networks that give the rate of flares by size and lead time: of each HARP, each region and the full disk.

    They learn from the same years several times over, with one input or another left out, so they take
    whatever is known. Alerts for the best true skill statistic begin at the flare rate of the last
    `threshold_days` of training: a year suits the year that follows, and a model for longer needs more.

    Attributes
    ----------
    harps_, regions_, disk_ : the networks. It has the first if it saw records, and only that after `fit`.
    learned_ : whether it learned from each of `INPUTS`.
    weakest_ : the flux, in W/m2, of the weakest class that the flare list held.
    percentiles_ : (101, features) of the numbered regions that have spots or records.
    alerts_ : (scopes, rules, sizes, horizons) thresholds.
    """

    targets: tuple[Target, ...] = ALL_TARGETS
    members: int = setting(8, 2, 64)
    hidden: int = setting(48, 1, 512)
    epochs: int = setting(4, 1, 100)
    weight_decay: float = setting(0.4, 0, 10)
    threshold_days: int = setting(365, 1, 36_500)

    sample_every: ClassVar = pd.Timedelta(hours=8)

    def __post_init__(self) -> None:
        super().__post_init__()
        grid.check_targets(self.targets)
        self.harps_: Network | None = None
        self.disk_: Network | None = None

    def fit_observed(self, observed: Observed, scale: str) -> HeldOut:
        """Learn the HARPs, the regions and the full disk, with classes on today's `scale` or as "listed"."""
        assert observed.flares is not None
        asked = min((target.flare_class for target in self.targets), key=least_flux)
        weakest = next((name for name in ("C", "M") if observed.flares.lists_class(name, scale)), asked)
        mixes = lessons.mixes(observed, weakest, scale)
        everything, flares, active = mixes[0], mixes[0].flares, mixes[0].active
        strongest = [lessons.strongest_by_region(regions, flares, scale) for regions in mixes]
        _check_enough(everything.table["noaa_ars"][active], strongest[0][active], flares)
        self.learned_ = everything.inputs[list(INPUTS)].any().to_numpy()
        self.weakest_ = np.array(least_flux(weakest))
        first, last = everything.times[[0, -1]]
        block = min(_FOLD_LENGTH, (last - first) / self.members / 2) + np.timedelta64(1, "h")

        def folds(times: np.ndarray | pd.Series) -> np.ndarray:
            return (np.asarray(times) - first) // block % self.members

        rows = [self.rows(regions) for regions in mixes]
        usual = rows[0].features[active].quantile(np.linspace(0, 1, 101))
        self.percentiles_ = np.nan_to_num(usual.to_numpy(np.float32))
        trust = [own.trust for own in rows]
        self.regions_, own_rates = self._learn(
            rows, strongest, [folds(regions["issue_time"]) for regions in mixes]
        )
        harps = [regions.harps[_numbered(regions.harps)] for regions in mixes]
        of_harps = self._fit_harps(harps, flares, scale, [folds(own.table["issue_time"]) for own in harps])
        rates = [_reconciled(*parts) for parts in zip(mixes, trust, own_rates, of_harps, strict=True)]
        on_disk = [lessons.strongest_on_disk(regions.times, flares, scale) for regions in mixes]
        rows = [Rows.of_disk(regions, own.regions) for regions, own in zip(mixes, rates, strict=True)]
        self.disk_, of_disks = self._learn(
            rows, on_disk, [folds(regions.times) for regions in mixes], _DISK_PASSES, _DISK_HIDDEN
        )
        days = self.threshold_days
        by_region = best_thresholds(
            rates[0].regions[active], strongest[0][active], everything["issue_time"][active], days
        )
        by_harp = (
            self._harp_alerts(everything.harps, rates[0].harps, flares, scale) if len(harps[0]) else by_region
        )
        self.alerts_ = np.stack(
            [by_region, by_harp, best_thresholds(of_disks[0], on_disk[0], everything.times, days)]
        )
        self.thresholds_ = self.thresholds("region", "hss", self.targets)
        labels = region_labels(everything.table, flares, self.targets, scale)
        return HeldOut(everything, grid.probabilities(rates[0].regions, self.targets), labels)

    def fit(self, samples: Samples, labels: np.ndarray) -> Self:
        """Learn whole HARPs alone, as `compare` gives them. The sizes and times come from their flare list."""
        flares, scale = self._source_of(samples, labels)
        _check_enough(samples.table["noaa_ars"], lessons.strongest_by_harp(samples, flares, scale), flares)
        main = labels[:, main_column(self.targets)]
        folds = group_folds(region_groups(samples.table), main, self.members, self.seed)
        rates = self._fit_harps([samples, replace(samples, flares=None)], flares, scale, [folds] * 2)[0]
        self.alerts_ = np.stack([self._harp_alerts(samples, rates, flares, scale)] * len(SCOPES))
        self.held_out_ = grid.probabilities(rates, self.targets)
        self.thresholds_ = self.thresholds("harp", "tss", self.targets)
        return self

    def predict_proba(self, samples: Samples) -> np.ndarray:
        return grid.probabilities(self._harp_rates(samples), self.targets)

    def rows(self, regions: Regions) -> Rows:
        """Return what the regions' network is given."""
        return Rows.of_regions(regions, self.keywords)

    def rates(self, regions: Regions, rows: Rows) -> Rates:
        """Return the rates of the regions, whose `rows` those are, and of their HARPs."""
        of_harps = self._harp_rates(regions.harps[_numbered(regions.harps)])
        return _reconciled(regions, rows.trust, rows.rates(self.regions_), of_harps)

    def disk_rates(self, regions: Regions, rates: Rates) -> np.ndarray:
        """Return the full disk's (times, sizes, bins) rates, from those of the regions."""
        assert self.disk_ is not None
        return Rows.of_disk(regions, rates.regions).rates(self.disk_)

    def thresholds(self, scope: str, rule: str, targets: Sequence[Target]) -> np.ndarray:
        """Return where alerts begin for one of `SCOPES`, by one of `RULES`."""
        return grid.at_targets(self.alerts_[SCOPES.index(scope), RULES.index(rule)], targets)

    def check_targets(self, targets: Sequence[Target]) -> None:
        """Refuse what it cannot forecast."""
        grid.check_targets(targets)
        if any(least_flux(target.flare_class) < self.weakest_ for target in targets):
            raise InputError(
                f"The model learned only from flares of {class_name(float(self.weakest_))} or stronger. "
                "Choose another `flare_class=`."
            )

    def moves(self, rows: Rows) -> pd.DataFrame:
        """Return how far each driver moves each region's log hazard of an M flare, against a typical region."""

        def log_hazard(scores: np.ndarray, offsets: np.ndarray) -> np.ndarray:
            hazards = grid.hazards(self.regions_.rates(scores, offsets))
            return np.log(grid.at_targets(hazards, _RANKED_BY)[:, 0])

        values, drivers = rows.features.to_numpy(), rows.features.columns.get_level_values(0)
        scores = rows.scores(self.regions_)
        typical = rows.scores(self.regions_, np.where(np.isnan(values), values, self.percentiles_[50]))
        actual, moves = log_hazard(scores, rows.offsets), {}
        for driver in drivers.unique().drop(features.KNOWN):
            offsets = np.log(grid.WIDTHS / 24) if driver == "position" else rows.offsets
            moves[driver] = actual - log_hazard(np.where(drivers == driver, typical, scores), offsets)
        return pd.DataFrame(moves)

    def dump(self) -> State:
        state = {name: getattr(self, f"{name}_", None) for name in (*_ARRAYS, *_NETWORKS)}
        arrays = {name: value for name, value in state.items() if isinstance(value, np.ndarray)}
        for name, value in state.items():
            arrays |= value.dump(name) if isinstance(value, Network) else {}
        return arrays, {}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        vars(self).update({f"{name}_": arrays[name] for name in _ARRAYS if name in arrays})
        vars(self).update(
            {f"{name}_": Network.restore(name, arrays) for name in _NETWORKS if f"{name}_first" in arrays}
        )

    def _learn(
        self,
        parts: list[Rows],
        strongest: Sequence[np.ndarray],
        folds: Sequence[np.ndarray],
        passes: float = 1,
        hidden: int | None = None,
    ) -> tuple[Network, list[np.ndarray]]:
        """Train a network on all `parts`, and return it with the held-out rates of each. It empties that list."""
        rows, generator = Rows.joined(parts), np.random.default_rng(self.seed)
        parts.clear()
        network = Network.untrained(rows.features.to_numpy(), self.members, hidden or self.hidden, generator)
        scores, offsets = rows.scores(network), rows.offsets
        del rows
        flared, epochs = np.concatenate(strongest), passes * self.epochs
        rates = network.fit(
            scores, offsets, flared, np.concatenate(folds), epochs, self.weight_decay, generator
        )
        return network, np.split(rates, np.cumsum([len(part) for part in strongest[:-1]]))

    def _fit_harps(
        self, parts: Sequence[Samples], flares: FlareList, scale: str, folds: Sequence[np.ndarray]
    ) -> list[np.ndarray]:
        if not len(parts[0]):
            return [_NO_RATES] * len(parts)
        rows = [Rows.of_harps(harps, self.keywords) for harps in parts]
        strongest = [lessons.strongest_by_harp(harps, flares, scale) for harps in parts]
        self.harps_, rates = self._learn(rows, strongest, folds, _HARP_PASSES)
        return rates

    def _harp_rates(self, harps: Samples) -> np.ndarray:
        return _NO_RATES if self.harps_ is None else Rows.of_harps(harps, self.keywords).rates(self.harps_)

    def _harp_alerts(self, harps: Samples, rates: np.ndarray, flares: FlareList, scale: str) -> np.ndarray:
        fresh = _numbered(harps) & (harps.record_age <= STALE_AFTER).to_numpy()
        strongest, times = (
            lessons.strongest_by_harp(harps, flares, scale),
            harps.table["issue_time"].to_numpy(),
        )
        return best_thresholds(rates[fresh], strongest[fresh], times[fresh], self.threshold_days)

    def _source_of(self, samples: Samples, labels: np.ndarray) -> tuple[FlareList, str]:
        """Return the flare list, and the scale on which it gives these labels."""
        for scale in (MODERN, LISTED):
            if samples.flares is not None and np.array_equal(
                region_labels(samples.table, samples.flares, self.targets, scale), labels, equal_nan=True
            ):
                return samples.flares, scale
        raise InputError(
            f"The method {self.name} learns from the times and sizes in a flare list, not from labels of "
            "your own. Choose `method='ensemble'`."
        )


def _numbered(harps: Samples) -> np.ndarray:
    return (harps.table["noaa_ars"] != "").to_numpy()


def _reconciled(
    regions: Regions, trust: np.ndarray, rates: np.ndarray, of_numbered_harps: np.ndarray
) -> Rates:
    """Scale each HARP's regions towards its own forecast, in which the field is not shared out by guesswork."""
    summed = regions.by_harp(rates)
    whole = summed.copy()
    if len(of_numbered_harps):
        whole[_numbered(regions.harps)] = of_numbered_harps
    ratios = (whole[..., _TWO_DAYS].sum(axis=-1) + grid.TINY) / (
        summed[..., _TWO_DAYS].sum(axis=-1) + grid.TINY
    )
    say = _HARP_SAY * trust * regions.truly_grouped * (regions["noaa_ar"] > 0)
    factors = np.vstack([ratios, np.ones(len(grid.FLUXES))])[regions["harp"]] ** say[:, None]
    rates = (rates * factors[..., None]).astype(rates.dtype)
    adds_up = regions.by_harp(regions.truly_grouped) > 0
    return Rates(rates, np.where(adds_up[:, None, None], regions.by_harp(rates), whole))


def _check_enough(regions: pd.Series, strongest: np.ndarray, flares: FlareList) -> None:
    if not grid.happened(strongest).any():
        raise InputError(
            f"{flares.name}: no flare follows any record or summary in its NOAA regions. Check that the list "
            "has region numbers and covers their dates, and that records have NOAA_ARS or `harps=`."
        )
    if regions.nunique() < _FEWEST_REGIONS:
        raise InputError(f"Training needs at least {_FEWEST_REGIONS} numbered regions. Give more data.")
