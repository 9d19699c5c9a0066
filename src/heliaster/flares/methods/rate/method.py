"""The default method: one model for any mix of inputs, any class and any horizon."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from heliaster.core.methods import State, setting
from heliaster.errors import InputError
from heliaster.flares.data.events.classes import class_name, least_flux
from heliaster.flares.data.events.coverage import within
from heliaster.flares.features.groups import KNOWN, feature_names, feature_table, harp_table
from heliaster.flares.features.labels import ALL_TARGETS, Target, labels_of, main_column
from heliaster.flares.features.regions import Regions, RegionSamples
from heliaster.flares.features.samples import Samples
from heliaster.flares.features.splits import group_folds, region_groups, time_blocks
from heliaster.flares.method import Chances, Method
from heliaster.flares.methods.rate import grid
from heliaster.flares.methods.rate.network import Network
from heliaster.flares.methods.rate.rows import BIN_OFFSETS, Rows
from heliaster.flares.methods.rate.training_sets import strongest_flares, strongest_on_disk, training_sets
from heliaster.flares.methods.thresholds import rate_thresholds

HARP_WEIGHT = 0.5
"""How far, in the logarithm, the regions of a HARP are moved towards adding up to the HARP's own forecast."""

# There are fewer HARPs than regions, and fewer disks still, so those networks pass over their rows more often.
_PASSES = {"regions": 1, "harps": 1.5, "disk": 3}
_DISK_HIDDEN = 8
_FIRST_TWO_DAYS = grid.HOURS <= 48
_FEWEST_REGIONS = 4
_NO_RATES = np.zeros((0, len(grid.FLUXES), len(grid.HOURS)))


class _TrainingSet(NamedTuple):
    """A network's `rows`, the `strongest` flare after each, its fold, and whether the network may learn from it."""

    rows: Rows
    strongest: np.ndarray
    folds: np.ndarray
    usable: np.ndarray


@dataclass
class Rate(Method):
    """Small neural networks that give the rate of flares as a function of their size and of the lead time.

    For a region with features x, the rate of flares that reach the flux F, in the bin of lead time b, is

        r(F, b) = softplus(sum over k of a_k(x) phi_k(F, b) + log(v_b w_b)),

    where phi_k is a polynomial basis in log flux and log lead time, a_k(x) is the mean output of the networks, w_b
    is the bin's length in days, and v_b is the share of the bin for which the region is in view. The chance of such
    a flare within the horizon H is

        P(F, H) = 1 - exp(-sum of r(F, b) over the bins that end by H).

    One set of networks forecasts regions, a second whole HARPs, and a third corrects the sum of the regions' rates
    into the full disk's. Each learns from the same years several times over, with one input or another left out,
    so a forecast takes whatever is known.

    Attributes
    ----------
    networks_ : the networks of the "regions", the "harps" and the "disk". Training by HARP gives only the second.
    feature_names_ : the features that each network takes.
    typical_ : the median of each feature of the regions, or else of the HARPs.
    weakest_ : the flux, in W/m2, of the weakest class that the flare list held.
    """

    targets: tuple[Target, ...] = ALL_TARGETS
    members: int = setting(8, 2, 64)
    hidden: int = setting(48, 1, 512)
    epochs: int = setting(4, 1, 100)
    weight_decay: float = setting(0.4, 0, 10)
    threshold_days: int = setting(365, 1, 36_500)

    sample_every: ClassVar = pd.Timedelta(hours=8)
    usual_by: ClassVar = "region"
    reads_history: ClassVar = True
    honours_without: ClassVar = True

    def __post_init__(self) -> None:
        super().__post_init__()
        grid.check_targets(self.targets)
        self.networks_: dict[str, Network] = {}
        self.feature_names_: dict[str, np.ndarray] = {}

    @property
    def learned_targets(self) -> tuple[Target, ...]:
        # Trained by HARP, the method has no full disk of its own, and the shared one knows only `targets`.
        return grid.TARGETS if "disk" in self.networks_ else self.targets

    def fit(self, samples: Samples, labels: np.ndarray) -> Self:
        """Learn from the sizes and times of the flares in the samples' flare list, which must give these `labels`."""
        flares, scale = samples.flares, samples.inputs.scale
        if flares is None or not np.array_equal(labels_of(samples, self.targets), labels, equal_nan=True):
            raise InputError(
                f"The method {self.name} learns from the times and sizes in a flare list, not from labels of "
                "your own. Choose `method='ensemble'`."
            )
        weakest_asked = min((target.flare_class for target in self.targets), key=least_flux)
        weakest = next((name for name in ("C", "M") if flares.lists_class(name, scale)), weakest_asked)
        self.weakest_ = np.array(least_flux(weakest))
        covered = flares.coverage.spans(weakest, scale, regions=True)
        settled = within(covered, samples.issue_times, grid.HOURS[-1])
        if samples.table["noaa_ars"][settled & samples.active].nunique() < _FEWEST_REGIONS:
            raise InputError(
                f"Training needs at least {_FEWEST_REGIONS} numbered regions whose next {grid.HOURS[-1]} hours the "
                "flare list covers. Give more data."
            )

        self.networks_, self.feature_names_ = {}, {}
        if isinstance(samples, RegionSamples):
            self._held_out_rates = self._fit_regions(samples, covered)
        else:
            self._held_out_rates = self._fit_harps(samples, labels, settled)
        self.held_out_ = grid.probabilities(self._held_out_rates.of_samples, self.targets)
        active = samples.active
        self.thresholds_ = rate_thresholds(samples.table[active], labels[active], self.threshold_days)
        return self

    def predict_proba(self, samples: Samples) -> np.ndarray:
        return self.chances(samples, self.targets).of_samples

    def chances(self, samples: Samples, targets: Sequence[Target]) -> Chances:
        if not isinstance(samples, RegionSamples):
            return Chances(grid.probabilities(self._rates("harps", self._harp_rows(samples)), targets))
        regions, harps = samples.regions, samples.regions.harps
        rows = Rows.of_regions(regions, self.keywords, self.without)
        of_harps = _NO_RATES
        if "harps" in self.networks_:
            of_harps = self._rates("harps", self._harp_rows(harps[harps.numbered]))
        of_regions, of_harps = _reconciled(
            regions, rows.keyword_weight, self._rates("regions", rows), of_harps
        )
        of_disk = self._rates("disk", Rows.of_disk(regions, of_regions, self.without))
        return _as_probabilities(Chances(of_regions[samples.rows], of_harps, of_disk), targets)

    def held_out_chances(self) -> Chances:
        return _as_probabilities(self._held_out_rates, self.learned_targets)

    def check_targets(self, targets: Sequence[Target]) -> None:
        grid.check_targets(targets)
        if "disk" not in self.networks_:
            super().check_targets(targets)
        if any(least_flux(target.flare_class) < self.weakest_ for target in targets):
            raise InputError(
                f"The model learned only from flares of {class_name(float(self.weakest_))} or stronger. "
                "Choose another `flare_class=`."
            )

    def influences(self, samples: Samples, typical: dict[str, float]) -> dict[str, np.ndarray]:
        """Return how far each driver moves the log hazard of an M flare within a day, for every target alike."""
        if isinstance(samples, RegionSamples):
            name, chosen = "regions", samples.rows
            rows = Rows.of_regions(samples.regions, self.keywords, self.without)
        else:
            name, chosen = "harps", np.arange(len(samples))
            rows = self._harp_rows(samples)
        network, rows = self.networks_[name], rows.selected(self.feature_names_[name])

        def log_hazard(scores: np.ndarray, offsets: np.ndarray) -> np.ndarray:
            hazards = grid.hazards(network.rates(scores, offsets))
            return np.log(grid.at_targets(hazards, [Target("M", 24)]))

        values, drivers = rows.features.to_numpy(), rows.features.columns.get_level_values("driver")
        scores = rows.scores(network)
        typical_scores = rows.scores(network, np.where(np.isnan(values), values, self.typical_))
        actual = log_hazard(scores, rows.offsets)
        influences = {}
        for driver in drivers.unique().drop(KNOWN):
            offsets = BIN_OFFSETS if driver == "position" else rows.offsets
            move = actual - log_hazard(np.where(drivers == driver, typical_scores, scores), offsets)
            influences[driver] = np.broadcast_to(move[chosen], (len(samples), len(self.targets)))
        return influences

    def dump(self) -> State:
        arrays = {"weakest": self.weakest_, "typical": self.typical_}
        for name, network in self.networks_.items():
            arrays |= network.dump(name)
            arrays[f"{name}_features"] = self.feature_names_[name]
        return arrays, {}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        self.weakest_ = arrays["weakest"]
        self.typical_ = arrays["typical"]
        for name in _PASSES:
            if f"{name}_first" in arrays:
                self.networks_[name] = Network.restore(name, arrays)
                self.feature_names_[name] = arrays[f"{name}_features"]

    def _fit_harps(self, harps: Samples, labels: np.ndarray, settled: np.ndarray) -> Chances:
        """Learn whole HARPs, with and without their flare history. Return their held-out rates."""
        flared = labels[:, main_column(self.targets)]
        folds = group_folds(region_groups(harps.table), flared, self.members, self.seed)
        strongest = strongest_flares(harps, harps.inputs)
        make_table = harp_table if harps.records_alone else feature_table
        sets = []
        for inputs in (harps.inputs, replace(harps.inputs, flares=None)):
            features = make_table(replace(harps, inputs=inputs), self.keywords, self.without)
            sets.append(_TrainingSet(Rows.of_harps(features), strongest, folds, settled))
        self.typical_ = _medians(sets[0].rows.features)
        return Chances(self._learn("harps", sets)[0])

    def _fit_regions(self, samples: RegionSamples, covered: np.ndarray) -> Chances:
        """Learn the regions, their HARPs and the full disk, within the `covered` spans. Return the held-out rates."""
        inputs = samples.inputs
        first, last = samples.issue_times.min(), samples.issue_times.max()

        def settled(times: np.ndarray) -> np.ndarray:
            return (first <= times) & (times <= last) & within(covered, times, grid.HOURS[-1])

        def folds(times: np.ndarray) -> np.ndarray:
            return time_blocks(times, first, last, fewest=2 * self.members) % self.members

        def training_set(rows: Rows, own: Samples) -> _TrainingSet:
            usable = settled(own.issue_times) & ~_of_other_regions(own, samples)
            return _TrainingSet(rows, strongest_flares(own, inputs), folds(own.issue_times), usable)

        mixes = training_sets(samples, samples.times[settled(samples.times)])
        region_sets = [
            training_set(Rows.of_regions(regions, self.keywords, self.without), regions.samples("region"))
            for regions in mixes
        ]
        self.typical_ = _medians(region_sets[0].rows.features.take(samples.rows[samples.active]))
        keyword_weights = [each.rows.keyword_weight for each in region_sets]
        for regions in mixes:
            regions.feature_tables.clear()
        region_rates = self._learn("regions", region_sets)

        numbered_harps = [regions.harps[regions.harps.numbered] for regions in mixes]
        harp_rates = [_NO_RATES] * len(mixes)
        if len(numbered_harps[0]):
            harp_sets = [training_set(self._harp_rows(harps), harps) for harps in numbered_harps]
            harp_rates = self._learn("harps", harp_sets)
        reconciled = list(map(_reconciled, mixes, keyword_weights, region_rates, harp_rates))

        disk_sets = []
        for regions, (of_regions, _) in zip(mixes, reconciled, strict=True):
            rows, times = Rows.of_disk(regions, of_regions, self.without), regions.times
            disk_sets.append(
                _TrainingSet(rows, strongest_on_disk(times, inputs), folds(times), settled(times))
            )
        of_disk = self._learn("disk", disk_sets)[0]
        of_regions, of_harps = reconciled[0]
        return Chances(of_regions[samples.rows], of_harps, of_disk)

    def _learn(self, name: str, sets: list[_TrainingSet]) -> list[np.ndarray]:
        """Train the network `name` on all the `sets`, and return the held-out rates of each.

        The list is emptied, so that its memory is free during training.
        """
        rows = Rows.joined([each.rows for each in sets])
        strongest = np.concatenate([each.strongest for each in sets])
        folds = np.concatenate([each.folds for each in sets])
        usable = np.concatenate([each.usable for each in sets])
        ends = np.cumsum([len(each.folds) for each in sets])
        sets.clear()

        generator = np.random.default_rng(self.seed)
        hidden = _DISK_HIDDEN if name == "disk" else self.hidden
        network = Network.untrained(rows.features.to_numpy(), self.members, hidden, generator, usable)
        self.networks_[name], self.feature_names_[name] = network, feature_names(rows.features)
        scores, offsets = rows.scores(network), rows.offsets
        del rows
        epochs = _PASSES[name] * self.epochs
        rates = network.fit(scores, offsets, strongest, folds, epochs, self.weight_decay, generator, usable)
        return np.split(rates, ends[:-1])

    def _harp_rows(self, harps: Samples) -> Rows:
        # Beside the regions' network, the HARPs' needs no spots or position of its own.
        make_table = harp_table if "regions" in self.networks_ else feature_table
        return Rows.of_harps(make_table(harps, self.keywords, self.without))

    def _rates(self, name: str, rows: Rows) -> np.ndarray:
        return rows.selected(self.feature_names_[name]).rates(self.networks_[name])


def _as_probabilities(rates: Chances, targets: Sequence[Target]) -> Chances:
    """Turn the (rows, sizes, bins) rates of each part into (rows, targets) probabilities."""
    of_samples, of_harps, of_disk = rates
    return Chances(
        grid.probabilities(of_samples, targets),
        None if of_harps is None else grid.probabilities(of_harps, targets),
        None if of_disk is None else grid.probabilities(of_disk, targets),
    )


def _medians(features: pd.DataFrame) -> np.ndarray:
    return np.nan_to_num(features.median().to_numpy(np.float32))


def _of_other_regions(candidates: Samples, given: RegionSamples) -> np.ndarray:
    """Mark the `candidates` whose flares are those of a region that the `given` samples leave out, as a fold does."""
    left_out = np.setdiff1d(given.regions["noaa_ar"], given.regions["noaa_ar"][given.rows])
    rows, numbers = candidates.flaring_numbers()
    return np.bincount(rows[np.isin(numbers, left_out)], minlength=len(candidates)) > 0


def _reconciled(
    regions: Regions, keyword_weight: np.ndarray, of_regions: np.ndarray, of_numbered_harps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Scale each HARP's regions towards the HARP's own rates, which need no guess of each region's share of the field.

    Returns
    -------
    The rates of the regions, and those of all the HARPs.
    """
    summed = regions.by_harp(of_regions)
    of_harps = summed.copy()
    if len(of_numbered_harps):
        of_harps[regions.harps.numbered] = of_numbered_harps
    own_total = of_harps[..., _FIRST_TWO_DAYS].sum(axis=-1) + grid.TINY
    summed_total = summed[..., _FIRST_TWO_DAYS].sum(axis=-1) + grid.TINY
    # The last row serves the regions that have no HARP, whose `harp` is -1.
    ratios = np.vstack([own_total / summed_total, np.ones(len(grid.FLUXES))])
    exponent = HARP_WEIGHT * keyword_weight * regions.neighbours_known * regions.numbered
    factors = ratios[regions["harp"]] ** exponent[:, None]
    of_regions = (of_regions * factors[..., None]).astype(of_regions.dtype)

    adds_up = regions.by_harp(regions.neighbours_known) > 0
    return of_regions, np.where(adds_up[:, None, None], regions.by_harp(of_regions), of_harps)
