"""The default method: one model for any mix of inputs, any class and any horizon."""

from collections.abc import Sequence, Sized
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from heliaster.core.blas import one_blas_thread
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
from heliaster.flares.methods.rate import corrections
from heliaster.flares.methods.rate.corrections import TreeForecast, TreeInput
from heliaster.flares.methods.rate.grid import HOURS, TINY, Grid, check_horizons, first_day
from heliaster.flares.methods.rate.network import Network
from heliaster.flares.methods.rate.rows import BIN_OFFSETS, Rows, known_longitude
from heliaster.flares.methods.rate.training_sets import (
    TrainingSet,
    of_other_regions,
    strongest_flares,
    strongest_on_disk,
    with_inputs_left_out,
)
from heliaster.flares.methods.thresholds import rate_thresholds

# Each network passes over its rows this many times for each of `epochs`. There are fewer HARPs than regions, and
# fewer disks still.
_PASSES = {"regions": 1, "harps": 2, "disk": 5}
_DISK_HIDDEN = 8
_FEWEST_REGIONS = 4


@dataclass
class Rate(Method):
    """The rate of flares as a function of their size and of the lead time, from small neural networks and trees.

    For a region with the features x, the rate of flares that reach the flux F, in the bin of lead time b, is

        r(F, b) = softplus(sum over k of a_k(x) phi_k(F, b) + log(v_b w_b)) * g(F) * t(F, b) * s(F).

    Here phi_k is a polynomial basis in log flux and log lead time, and a_k(x) is the mean output of the networks. The
    bin is w_b days long, and the region is in view for the share v_b of it. The three `corrections` follow:

        g(F) = (the rate of the region's HARP / the sum of its regions' rates) ** 0.5, fading to 1 at the limb,
        t(F, b) = 1 - u_b + u_b * (the hazard in 24 hours from boosted trees / that from the networks),
        s(F) = exp(c_0 + c_1 [no flare history] + c_2 [east limb] + c_3 [west limb]) from M5 up, and 1 below.

    The trees' share u_b is 0.4 in the first 24 hours, and 0.2 later. The chance of at least one such flare within
    the horizon H is

        P(F, H) = 1 - exp(-sum of r(F, b) over the bins that end by H).

    One set of networks forecasts regions, a second whole HARPs, and a third corrects the sum of the regions' rates
    into the full disk's. Each learns from the same years several times over, with one input or another left out,
    so a forecast takes whatever is known.

    Attributes
    ----------
    grid_ : the sizes F at which the rates are computed.
    networks_ : the networks of the "regions", the "harps" and the "disk". Training by HARP gives only the second.
    feature_names_ : the features that each network takes. The trees take those of the regions.
    trees_ : the boosted trees, or None if training had too few flares for them.
    strong_weights_ : the coefficients c, fitted to held-out rates.
    typical_ : the median of each feature of the regions, or else of the HARPs.
    weakest_ : the flux, in W/m2, of the weakest class that the flare list held.
    """

    targets: tuple[Target, ...] = ALL_TARGETS
    members: int = setting(8, 2, 64)
    hidden: int = setting(48, 1, 512)
    epochs: int = setting(3, 1, 100)
    weight_decay: float = setting(0.4, 0, 10)
    threshold_days: int = setting(365, 1, 36_500)

    sample_every: ClassVar = pd.Timedelta(hours=8)
    usual_by: ClassVar = "region"
    reads_history: ClassVar = True
    honours_without: ClassVar = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_horizons(self.targets)
        self.grid_ = Grid()
        self.trees_: TreeForecast | None = None
        self.strong_weights_: np.ndarray | None = None
        self.networks_: dict[str, Network] = {}
        self.feature_names_: dict[str, np.ndarray] = {}

    @property
    def learned_targets(self) -> tuple[Target, ...]:
        # Trained by HARP, the method has no full disk of its own, and the shared one knows only `targets`.
        return self.grid_.targets if "disk" in self.networks_ else self.targets

    @one_blas_thread()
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
        settled = within(covered, samples.issue_times, HOURS[-1])
        if samples.table["noaa_ars"][settled & samples.active].nunique() < _FEWEST_REGIONS:
            raise InputError(
                f"Training needs at least {_FEWEST_REGIONS} numbered regions whose next {HOURS[-1]} hours the "
                "flare list covers. Give more data."
            )

        self.grid_, self.trees_, self.strong_weights_ = Grid(), None, None
        self.networks_, self.feature_names_ = {}, {}
        if isinstance(samples, RegionSamples):
            self._held_out_rates = self._fit_regions(samples, covered)
        else:
            self._held_out_rates = self._fit_harps(samples, labels, settled)
        self.held_out_ = self.grid_.probabilities(self._held_out_rates.of_samples, self.targets)
        active = samples.active
        self.thresholds_ = rate_thresholds(samples.table[active], labels[active], self.threshold_days)
        return self

    def predict_proba(self, samples: Samples) -> np.ndarray:
        return self.chances(samples, self.targets).of_samples

    @one_blas_thread()
    def chances(self, samples: Samples, targets: Sequence[Target]) -> Chances:
        if not isinstance(samples, RegionSamples):
            return self._as_probabilities(Chances(self._rates("harps", self._harp_rows(samples))), targets)
        regions = samples.regions
        rows = Rows.of_regions(regions, self.keywords, self.without).selected(self.feature_names_["regions"])
        of_numbered_harps = None
        if "harps" in self.networks_:
            of_numbered_harps = self._rates("harps", self._harp_rows(regions.harps[regions.harps.numbered]))

        rates = rows.rates(self.networks_["regions"])
        rates = corrections.scaled_to_harps(regions, rates, of_numbered_harps, rows.keyword_weight)
        if self.trees_ is not None:
            rates = self.trees_.averaged(self.grid_, TreeInput.of(rows, self._has_history(regions)), rates)
        if self.strong_weights_ is not None:
            regressors = self._strong_flare_regressors(regions)
            rates = corrections.with_strong_flares_calibrated(
                self.grid_, regressors, rates, self.strong_weights_
            )

        of_harps = _harp_rates(regions, rates, of_numbered_harps)
        of_disk = self._rates("disk", Rows.of_disk(self.grid_, regions, rates, self.without))
        return self._as_probabilities(Chances(rates[samples.rows], of_harps, of_disk), targets)

    def held_out_chances(self) -> Chances:
        return self._as_probabilities(self._held_out_rates, self.learned_targets)

    def check_targets(self, targets: Sequence[Target]) -> None:
        check_horizons(targets)
        if "disk" not in self.networks_:
            super().check_targets(targets)
        if any(least_flux(target.flare_class) < self.weakest_ for target in targets):
            raise InputError(
                f"The model learned only from flares of {class_name(float(self.weakest_))} or stronger. "
                "Choose another `flare_class=`."
            )

    @one_blas_thread()
    def influences(self, samples: Samples, typical: dict[str, float]) -> dict[str, np.ndarray]:
        """Return how far each driver moves the networks' log hazard of an M flare in a day, for all targets alike."""
        if isinstance(samples, RegionSamples):
            name, chosen = "regions", samples.rows
            rows = Rows.of_regions(samples.regions, self.keywords, self.without)
        else:
            name, chosen = "harps", np.arange(len(samples))
            rows = self._harp_rows(samples)
        network, rows = self.networks_[name], rows.selected(self.feature_names_[name])

        def log_hazard(scores: np.ndarray, offsets: np.ndarray) -> np.ndarray:
            rates_of_m_flares = network.rates(scores, offsets)[:, self.grid_.classes.index("M")]
            return np.log(first_day(rates_of_m_flares) + TINY)

        values, drivers = rows.features.to_numpy(), rows.features.columns.get_level_values("driver")
        scores = rows.scores(network)
        typical_scores = rows.scores(network, np.where(np.isnan(values), values, self.typical_))
        actual = log_hazard(scores, rows.offsets)
        influences = {}
        for driver in drivers.unique().drop(KNOWN):
            offsets = BIN_OFFSETS if driver == "position" else rows.offsets
            move = actual - log_hazard(np.where(drivers == driver, typical_scores, scores), offsets)
            influences[driver] = np.broadcast_to(move[chosen, None], (len(samples), len(self.targets)))
        return influences

    def dump(self) -> State:
        arrays = {"classes": np.array(self.grid_.classes), "weakest": self.weakest_, "typical": self.typical_}
        for name, network in self.networks_.items():
            arrays |= network.dump(name)
            arrays[f"{name}_features"] = self.feature_names_[name]
        if self.trees_ is not None:
            arrays |= self.trees_.dump()
        if self.strong_weights_ is not None:
            arrays["strong_weights"] = self.strong_weights_
        return arrays, {}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        self.grid_ = Grid(tuple(arrays["classes"].tolist()))
        self.weakest_ = arrays["weakest"]
        self.typical_ = arrays["typical"]
        self.trees_ = TreeForecast.restore(arrays)
        self.strong_weights_ = arrays.get("strong_weights")
        for name in _PASSES:
            if f"{name}_first" in arrays:
                self.networks_[name] = Network.restore(self.grid_, name, arrays)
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
            sets.append(TrainingSet(Rows.of_harps(features), strongest, folds, settled))
        self.typical_ = _medians(sets[0].rows.features)
        return Chances(self._learn("harps", TrainingSet.joined(sets))[: len(harps)])

    def _fit_regions(self, samples: RegionSamples, covered: np.ndarray) -> Chances:
        """Learn the regions, their HARPs and the full disk, within the `covered` spans. Return the held-out rates."""
        inputs = samples.inputs
        first, last = samples.issue_times.min(), samples.issue_times.max()

        def settled(times: np.ndarray) -> np.ndarray:
            return (first <= times) & (times <= last) & within(covered, times, HOURS[-1])

        def folds(times: np.ndarray) -> np.ndarray:
            return time_blocks(times, first, last, fewest=2 * self.members) % self.members

        def training_set(rows: Rows, own: Samples) -> TrainingSet:
            usable = settled(own.issue_times) & ~of_other_regions(own, samples)
            return TrainingSet(rows, strongest_flares(own, inputs), folds(own.issue_times), usable)

        def region_set(regions: Regions) -> TrainingSet:
            rows = Rows.of_regions(regions, self.keywords, self.without)
            # The joined set holds these features from here on, so the memory of this copy is given back.
            regions.feature_tables.clear()
            return training_set(rows, regions.samples("region"))

        def disk_set(regions: Regions, rates: np.ndarray) -> TrainingSet:
            rows, times = Rows.of_disk(self.grid_, regions, rates, self.without), regions.times
            return TrainingSet(rows, strongest_on_disk(times, inputs), folds(times), settled(times))

        # The first copy has all the inputs, and the samples are among its rows.
        copies = with_inputs_left_out(samples, samples.times[settled(samples.times)])
        of_regions = TrainingSet.joined([region_set(regions) for regions in copies])
        self.typical_ = _medians(of_regions.rows.features.take(samples.rows[samples.active]))
        rates = self._learn("regions", of_regions)

        harps = [regions.harps[regions.harps.numbered] for regions in copies]
        of_numbered_harps = None
        if len(harps[0]):
            of_harps = TrainingSet.joined([training_set(self._harp_rows(own), own) for own in harps])
            harp_rates = _split(self._learn("harps", of_harps), harps)
            keyword_weights = _split(of_regions.rows.keyword_weight, copies)
            scaled = map(
                corrections.scaled_to_harps, copies, _split(rates, copies), harp_rates, keyword_weights
            )
            rates = np.concatenate(list(scaled))
            of_numbered_harps = harp_rates[0]
        rates_of_copies = _split(self._fit_corrections(copies, of_regions, rates), copies)

        of_disks = TrainingSet.joined(list(map(disk_set, copies, rates_of_copies)))
        disk_rates = self._learn("disk", of_disks)[: len(samples.times)]
        rates = rates_of_copies[0]
        return Chances(
            rates[samples.rows], _harp_rates(samples.regions, rates, of_numbered_harps), disk_rates
        )

    def _fit_corrections(self, copies: list[Regions], data: TrainingSet, rates: np.ndarray) -> np.ndarray:
        """Fit the trees and the calibration of strong flares. Return the held-out `rates` as those correct them."""
        rows, strongest, folds, usable = data
        has_history = np.concatenate([self._has_history(regions) for regions in copies])
        self.trees_, rates = TreeForecast.fit(
            self.grid_, TreeInput.of(rows, has_history), rates, strongest, folds, usable, self.seed
        )
        regressors = np.vstack([self._strong_flare_regressors(regions) for regions in copies])
        self.strong_weights_ = corrections.fit_strong_flares(
            self.grid_, regressors[usable], rates[usable], strongest[usable]
        )
        return corrections.with_strong_flares_calibrated(self.grid_, regressors, rates, self.strong_weights_)

    def _learn(self, name: str, data: TrainingSet) -> np.ndarray:
        """Train the network `name`, and return its held-out rates."""
        rows, strongest, folds, usable = data
        generator = np.random.default_rng(self.seed)
        hidden = _DISK_HIDDEN if name == "disk" else self.hidden
        features = rows.features.to_numpy()
        network = Network.untrained(self.grid_, features, self.members, hidden, generator, usable)
        self.networks_[name] = network
        self.feature_names_[name] = feature_names(rows.features)
        epochs = _PASSES[name] * self.epochs
        return network.fit(
            rows.scores(network), rows.offsets, strongest, folds, epochs, self.weight_decay, generator, usable
        )

    def _has_history(self, regions: Regions) -> np.ndarray:
        return regions.available["flares"].to_numpy() & ("history" not in self.without)

    def _strong_flare_regressors(self, regions: Regions) -> np.ndarray:
        longitude = known_longitude(regions, self.without)
        return corrections.strong_flare_regressors(longitude, regions["due"], self._has_history(regions))

    def _harp_rows(self, harps: Samples) -> Rows:
        # Beside the regions' network, the HARPs' needs no spots or position of its own.
        make_table = harp_table if "regions" in self.networks_ else feature_table
        return Rows.of_harps(make_table(harps, self.keywords, self.without))

    def _rates(self, name: str, rows: Rows) -> np.ndarray:
        return rows.selected(self.feature_names_[name]).rates(self.networks_[name])

    def _as_probabilities(self, rates: Chances, targets: Sequence[Target]) -> Chances:
        """Turn the (rows, sizes, bins) rates of each part into (rows, targets) probabilities."""
        of_samples, of_harps, of_disk = rates
        return Chances(
            self.grid_.probabilities(of_samples, targets),
            None if of_harps is None else self.grid_.probabilities(of_harps, targets),
            None if of_disk is None else self.grid_.probabilities(of_disk, targets),
        )


def _medians(features: pd.DataFrame) -> np.ndarray:
    return np.nan_to_num(features.median().to_numpy(np.float32))


def _split(values: np.ndarray, parts: Sequence[Sized]) -> list[np.ndarray]:
    """Cut `values` into pieces that are as long as the `parts`."""
    return np.split(values, np.cumsum([len(part) for part in parts[:-1]]))


def _harp_rates(regions: Regions, of_regions: np.ndarray, of_numbered_harps: np.ndarray | None) -> np.ndarray:
    """Return each HARP's rates: the sum of its regions', or its own if it is not known which regions it holds."""
    rates = regions.by_harp(of_regions)
    if of_numbered_harps is not None:
        regions_unknown = regions.by_harp(regions.neighbours_known) == 0
        numbered = regions.harps.numbered
        rates[numbered & regions_unknown] = of_numbered_harps[regions_unknown[numbered]]
    return rates
