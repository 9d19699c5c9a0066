"""The default flare method, `rate`, which forecasts any class and horizon from whichever inputs are available."""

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

# The setting `epochs` is multiplied by these numbers, because the HARPs and the full disk have fewer training rows.
_EPOCH_FACTORS = {"regions": 1, "harps": 2, "disk": 5}
_DISK_HIDDEN_UNITS = 8
_FEWEST_REGIONS = 4


@dataclass
class Rate(Method):
    """A flare method that learns the rate of flares as a function of their peak flux and of the lead time.

    For a region with the features x, the rate of flares that reach the peak flux F, in the bin of lead time b, is::

        r(F, b) = softplus(sum over k of a_k(x) phi_k(F, b) + log(v_b w_b)) * g(F) * t(F, b) * s(F)

    Here phi_k is a polynomial basis in log flux and log lead time, and a_k(x) is the mean output of several small
    neural networks. The bin is w_b days long, and v_b is the share of the region's flares that can then be seen from
    the Earth. The three factors are the corrections in the module `corrections`::

        g(F) = (the rate of the region's HARP / the sum of its regions' rates) ** 0.5, fading to 1 at the limb
        t(F, b) = 1 - u_b + u_b * (the 24-hour hazard from boosted trees / the 24-hour hazard from the networks)
        s(F) = exp(c_0 + c_1 [no flare history] + c_2 [east limb] + c_3 [west limb]) from M5 up, and 1 below

    The trees' share u_b is 0.4 in the first 24 hours, and 0.2 later. The probability of at least one such flare
    within the horizon H is::

        P(F, H) = 1 - exp(-sum of r(F, b) over the bins that end by H)

    One set of networks forecasts NOAA regions, and a second forecasts whole HARPs. A third turns the sum of the
    regions' rates into the rate of the full disk. Each set is trained on several copies of the data, with different
    inputs left out of each copy, so a forecast can use whichever inputs are available.

    Parameters
    ----------
    members
        The number of networks in each set. Each network is trained without one of that many folds of the data.
    hidden
        The number of hidden units in each network of the regions and of the HARPs.
    epochs
        The number of passes over the regions' training rows.
    weight_decay
        The weight decay of the AdamW optimiser.
    threshold_days
        The number of days, at the end of training, whose flare rate sets the alert threshold of the rule "tss".

    Attributes
    ----------
    grid_
        The flare classes at which the rates are computed.
    networks_
        The sets of networks, under the keys "regions", "harps" and "disk". Training by HARP gives only "harps".
    feature_names_
        The names of the features that each set of networks takes. The trees take the features of "regions".
    trees_
        The boosted trees, or None if training was by HARP or had too few flares.
    strong_weights_
        The coefficients c_0 to c_3, which are fitted to held-out rates.
    typical_
        The median in training of each feature of the regions, or of the HARPs when training by HARP.
    weakest_
        The peak flux, in W/m2, of the weakest class that the training flare list held in full.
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
        # When trained by HARP, the method relies on the model's full-disk regression, which knows only `targets`.
        return self.grid_.targets if "disk" in self.networks_ else self.targets

    @one_blas_thread()
    def fit(self, samples: Samples, labels: np.ndarray) -> Self:
        """Train the method on the times and peak fluxes of the flares in the samples' flare list.

        The `labels` must be those that the same flare list gives. Other labels raise an `InputError`.
        """
        flares, scale = samples.flares, samples.inputs.scale
        if flares is None or not np.array_equal(labels_of(samples, self.targets), labels, equal_nan=True):
            raise InputError(
                f"The method {self.name} learns from the times and classes in a flare list, so it cannot use labels "
                "of your own. Choose `method='ensemble'`, which can."
            )
        weakest_asked = min((target.flare_class for target in self.targets), key=least_flux)
        weakest = next((name for name in ("C", "M") if flares.lists_class(name, scale)), weakest_asked)
        self.weakest_ = np.array(least_flux(weakest))
        covered = flares.coverage.spans(weakest, scale, regions=True)
        outcome_known = within(covered, samples.issue_times, HOURS[-1])
        if samples.table["noaa_ars"][outcome_known & samples.active].nunique() < _FEWEST_REGIONS:
            raise InputError(
                f"Training needs at least {_FEWEST_REGIONS} numbered regions, and a flare list that covers the "
                f"{HOURS[-1]} hours after their observations. Give observations of more NOAA regions, or a longer "
                "flare list."
            )

        self.grid_, self.trees_, self.strong_weights_ = Grid(), None, None
        self.networks_, self.feature_names_ = {}, {}
        if isinstance(samples, RegionSamples):
            self._held_out_rates = self._fit_regions(samples, covered)
        else:
            self._held_out_rates = self._fit_harps(samples, labels, outcome_known)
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
                f"The model learned only from flares of {class_name(float(self.weakest_))} or stronger, so it cannot "
                "forecast weaker flares. Choose a stronger `flare_class=`."
            )

    @one_blas_thread()
    def influences(self, samples: Samples, typical: dict[str, float]) -> dict[str, np.ndarray]:
        """Return the change in the log rate of M flares that each driver causes, relative to its median in training.

        The rate is that of the networks in the first 24 hours, before the corrections. The change is repeated in
        every column of each (samples, targets) array.
        """
        if isinstance(samples, RegionSamples):
            name, chosen = "regions", samples.rows
            rows = Rows.of_regions(samples.regions, self.keywords, self.without)
        else:
            name, chosen = "harps", np.arange(len(samples))
            rows = self._harp_rows(samples)
        network = self.networks_[name]
        rows = rows.selected(self.feature_names_[name])

        def log_hazard(scores: np.ndarray, offsets: np.ndarray) -> np.ndarray:
            rates_of_m_flares = network.rates(scores, offsets)[:, self.grid_.classes.index("M")]
            return np.log(first_day(rates_of_m_flares) + TINY)

        values = rows.features.to_numpy()
        drivers = rows.features.columns.get_level_values("driver")
        scores = rows.scores(network)
        typical_scores = rows.scores(network, np.where(np.isnan(values), values, self.typical_))
        actual = log_hazard(scores, rows.offsets)
        influences = {}
        for driver in drivers.unique().drop(KNOWN):
            # A region at a typical position is in full view.
            offsets = BIN_OFFSETS if driver == "position" else rows.offsets
            change = actual - log_hazard(np.where(drivers == driver, typical_scores, scores), offsets)
            influences[driver] = np.broadcast_to(change[chosen, None], (len(samples), len(self.targets)))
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
        for name in _EPOCH_FACTORS:
            if f"{name}_first" in arrays:
                self.networks_[name] = Network.restore(self.grid_, name, arrays)
                self.feature_names_[name] = arrays[f"{name}_features"]

    def _fit_harps(self, harps: Samples, labels: np.ndarray, outcome_known: np.ndarray) -> Chances:
        """Train the HARPs' networks on two copies of the data, with and without flare history.

        Return the held-out rates of the copy that has the history.
        """
        flared = labels[:, main_column(self.targets)]
        folds = group_folds(region_groups(harps.table), flared, self.members, self.seed)
        strongest = strongest_flares(harps, harps.inputs)
        make_table = harp_table if harps.records_alone else feature_table
        sets = []
        for inputs in (harps.inputs, replace(harps.inputs, flares=None)):
            features = make_table(replace(harps, inputs=inputs), self.keywords, self.without)
            sets.append(TrainingSet(Rows.of_harps(features), strongest, folds, outcome_known))
        self.typical_ = _medians(sets[0].rows.features)
        held_out_rates = self._train_networks("harps", TrainingSet.joined(sets))
        return Chances(held_out_rates[: len(harps)])

    def _fit_regions(self, samples: RegionSamples, covered: np.ndarray) -> Chances:
        """Train the networks of the regions, the HARPs and the full disk, and return their held-out rates.

        `covered` holds the time spans in which the flare list is complete. Only those spans are learned from.
        """
        inputs = samples.inputs
        first, last = samples.issue_times.min(), samples.issue_times.max()

        def outcome_known(times: np.ndarray) -> np.ndarray:
            return (first <= times) & (times <= last) & within(covered, times, HOURS[-1])

        def folds(times: np.ndarray) -> np.ndarray:
            return time_blocks(times, first, last, fewest=2 * self.members) % self.members

        def training_set(rows: Rows, own: Samples) -> TrainingSet:
            """Pair the network's `rows` with the flares that followed `own`, the samples that the rows describe."""
            usable = outcome_known(own.issue_times) & ~of_other_regions(own, samples)
            return TrainingSet(rows, strongest_flares(own, inputs), folds(own.issue_times), usable)

        def region_set(regions: Regions) -> TrainingSet:
            rows = Rows.of_regions(regions, self.keywords, self.without)
            # The joined set holds these features from here on, so this copy's cache can be freed.
            regions.feature_tables.clear()
            return training_set(rows, regions.samples("region"))

        def disk_set(regions: Regions, rates: np.ndarray) -> TrainingSet:
            rows, times = Rows.of_disk(self.grid_, regions, rates, self.without), regions.times
            return TrainingSet(rows, strongest_on_disk(times, inputs), folds(times), outcome_known(times))

        # The first copy has all the inputs, and the samples are among its rows.
        copies = with_inputs_left_out(samples, samples.times[outcome_known(samples.times)])
        of_regions = TrainingSet.joined([region_set(regions) for regions in copies])
        self.typical_ = _medians(of_regions.rows.features.take(samples.rows[samples.active]))
        rates = self._train_networks("regions", of_regions)

        harps = [regions.harps[regions.harps.numbered] for regions in copies]
        of_numbered_harps = None
        if len(harps[0]):
            of_harps = TrainingSet.joined([training_set(self._harp_rows(own), own) for own in harps])
            harp_rates = _split(self._train_networks("harps", of_harps), harps)
            keyword_weights = _split(of_regions.rows.keyword_weight, copies)
            region_rates = _split(rates, copies)
            scaled = map(corrections.scaled_to_harps, copies, region_rates, harp_rates, keyword_weights)
            rates = np.concatenate(list(scaled))
            of_numbered_harps = harp_rates[0]
        rates = self._fit_corrections(copies, of_regions, rates)
        rates_of_copies = _split(rates, copies)

        of_disks = TrainingSet.joined(list(map(disk_set, copies, rates_of_copies)))
        disk_rates = self._train_networks("disk", of_disks)[: len(samples.times)]
        rates = rates_of_copies[0]
        rates_of_all_harps = _harp_rates(samples.regions, rates, of_numbered_harps)
        return Chances(rates[samples.rows], rates_of_all_harps, disk_rates)

    def _fit_corrections(self, copies: list[Regions], data: TrainingSet, rates: np.ndarray) -> np.ndarray:
        """Fit the boosted trees and the calibration of strong flares. Return the held-out `rates` after both."""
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

    def _train_networks(self, name: str, data: TrainingSet) -> np.ndarray:
        """Train the set of networks for "regions", "harps" or "disk", and return each row's held-out rates."""
        rows, strongest, folds, usable = data
        generator = np.random.default_rng(self.seed)
        hidden = _DISK_HIDDEN_UNITS if name == "disk" else self.hidden
        features = rows.features.to_numpy()
        network = Network.untrained(self.grid_, features, self.members, hidden, generator, usable)
        self.networks_[name] = network
        self.feature_names_[name] = feature_names(rows.features)
        epochs = _EPOCH_FACTORS[name] * self.epochs
        return network.fit(
            rows.scores(network), rows.offsets, strongest, folds, epochs, self.weight_decay, generator, usable
        )

    def _has_history(self, regions: Regions) -> np.ndarray:
        """Return a mask of the regions whose flare history is known and is not left out by `without`."""
        return regions.available["flares"].to_numpy() & ("history" not in self.without)

    def _strong_flare_regressors(self, regions: Regions) -> np.ndarray:
        longitude = known_longitude(regions, self.without)
        return corrections.strong_flare_regressors(longitude, regions["due"], self._has_history(regions))

    def _harp_rows(self, harps: Samples) -> Rows:
        # If the regions have their own networks, those use the spots and positions, so the HARPs' networks need not.
        make_table = harp_table if "regions" in self.networks_ else feature_table
        return Rows.of_harps(make_table(harps, self.keywords, self.without))

    def _rates(self, name: str, rows: Rows) -> np.ndarray:
        return rows.selected(self.feature_names_[name]).rates(self.networks_[name])

    def _as_probabilities(self, rates: Chances, targets: Sequence[Target]) -> Chances:
        """Turn the rates of the samples, the HARPs and the full disk into (rows, targets) probabilities."""
        of_samples, of_harps, of_disk = rates
        return Chances(
            self.grid_.probabilities(of_samples, targets),
            None if of_harps is None else self.grid_.probabilities(of_harps, targets),
            None if of_disk is None else self.grid_.probabilities(of_disk, targets),
        )


def _medians(features: pd.DataFrame) -> np.ndarray:
    return np.nan_to_num(features.median().to_numpy(np.float32))


def _split(values: np.ndarray, parts: Sequence[Sized]) -> list[np.ndarray]:
    """Split `values` into consecutive pieces that have the lengths of the `parts`."""
    return np.split(values, np.cumsum([len(part) for part in parts[:-1]]))


def _harp_rates(regions: Regions, of_regions: np.ndarray, of_numbered_harps: np.ndarray | None) -> np.ndarray:
    """Return the (HARPs, classes, bins) rates of every HARP, as the sum of the rates of its regions.

    If it is unknown which regions a HARP holds at the issue time, the HARP takes the rates from the HARPs' networks.
    """
    rates = regions.by_harp(of_regions)
    if of_numbered_harps is not None:
        regions_unknown = regions.by_harp(regions.neighbours_known) == 0
        numbered = regions.harps.numbered
        rates[numbered & regions_unknown] = of_numbered_harps[regions_unknown[numbered]]
    return rates
