"""One model for any mix of inputs, any class and any horizon."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from heliaster.core.methods import State, setting
from heliaster.errors import InputError
from heliaster.flares.data.events.classes import LISTED, MODERN, least_flux
from heliaster.flares.method import Method
from heliaster.flares.methods.rate import features, grid, lessons
from heliaster.flares.methods.rate.alerts import RULES, SCOPES, best_thresholds
from heliaster.flares.methods.rate.network import Network
from heliaster.flares.methods.rate.rows import Rows
from heliaster.flares.samples import STALE_AFTER, Samples
from heliaster.flares.samples.labels import ALL_TARGETS, Target, main_column, region_labels
from heliaster.flares.samples.observed import INPUTS, Observed
from heliaster.flares.samples.regions import Regions
from heliaster.flares.samples.splits import group_folds, region_groups

# The full disk has fewer rows and features, so its network is smaller and goes over them more often.
_DISK_HIDDEN, _DISK_PASSES = 8, 3
_FOLD_DAYS = 54  # two rotations, so that few regions lie in two folds
_FEWEST_REGIONS = 4
_RANKED_BY = [Target("M", 24)]


class HeldOut(NamedTuple):
    """The training `regions` with all inputs, and their (rows, targets) held-out `probability` and `labels`."""

    regions: Regions
    probability: np.ndarray
    labels: np.ndarray


@dataclass
class Rate(Method):
    """Networks that give each region's rate of flares by size and lead time, and then the full disk's.

    They learn from the same years several times over, with one input or another left out, so they take
    whatever is known. Alerts for the best true skill statistic begin at the flare rate of the last
    `threshold_days` of training: a year suits the year that follows, and a model for longer needs more.

    Attributes
    ----------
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
        self.disk_: Network | None = None

    def fit_observed(self, observed: Observed, scale: str) -> HeldOut:
        """Learn the regions and the full disk, with classes on today's `scale` or as "listed"."""
        mixes = lessons.mixes(observed)
        everything, flares = mixes[0], mixes[0].flares
        strongest = [lessons.strongest_by_region(regions, flares, scale) for regions in mixes]
        self._check_enough(everything, strongest[0])
        days = (everything.times - everything.times[0]) / np.timedelta64(1, "D")
        fold_length = np.timedelta64(int(24 * min(_FOLD_DAYS, days[-1] / self.members / 2)) + 1, "h")
        folds = [(regions.times - everything.times[0]) // fold_length % self.members for regions in mixes]
        rates = self._fit_regions(
            mixes, strongest, [fold[r["moment"]] for r, fold in zip(mixes, folds, strict=True)]
        )
        on_disk = [lessons.strongest_on_disk(regions.times, flares, scale) for regions in mixes]
        rows = Rows.joined([Rows.of_disk(*pair) for pair in zip(mixes, rates, strict=True)])
        self.disk_, disk_rates = self._network(
            rows, np.concatenate(on_disk), np.concatenate(folds), _DISK_HIDDEN, _DISK_PASSES * self.epochs
        )
        self._fit_alerts(everything, rates[0], strongest[0])
        self.alerts_[SCOPES.index("disk")] = best_thresholds(
            disk_rates[: len(everything.times)], on_disk[0], everything.times, self.threshold_days
        )
        self.thresholds_ = self.thresholds("region", "hss", self.targets)
        labels = region_labels(everything.table, flares, self.targets, scale)
        return HeldOut(everything, grid.probabilities(rates[0], self.targets), labels)

    def fit(self, samples: Samples, labels: np.ndarray) -> Self:
        """Learn from whole HARPs, as `compare` gives them. The sizes and times come from their flare list."""
        scale = self._scale_of(samples, labels)
        mixes = [Regions.whole(samples), Regions.whole(replace(samples, flares=None))]
        strongest = lessons.strongest_by_region(mixes[0], mixes[0].flares, scale)
        self._check_enough(mixes[0], strongest)
        main = labels[:, main_column(self.targets)]
        folds = group_folds(region_groups(samples.table), main, self.members, self.seed)
        rates = self._fit_regions(mixes, [strongest] * 2, [folds] * 2)[0]
        self._fit_alerts(mixes[0], rates, strongest)
        self.held_out_ = grid.probabilities(rates, self.targets)
        self.thresholds_ = self.thresholds("harp", "tss", self.targets)
        return self

    def predict_proba(self, samples: Samples) -> np.ndarray:
        return grid.probabilities(self.rates(self.rows(Regions.whole(samples))), self.targets)

    def rows(self, regions: Regions) -> Rows:
        return Rows.of_regions(regions, self.keywords)

    def rates(self, rows: Rows) -> np.ndarray:
        """Return each region's (sizes, bins) rates."""
        return _precise_rates(self.regions_, rows)

    def disk_rates(self, regions: Regions, rates: np.ndarray) -> np.ndarray:
        """Return the full disk's (times, sizes, bins) rates, from those of the regions."""
        assert self.disk_ is not None
        return _precise_rates(self.disk_, Rows.of_disk(regions, rates))

    def thresholds(self, scope: str, rule: str, targets: Sequence[Target]) -> np.ndarray:
        """Return where alerts begin for one of `SCOPES`, by one of `RULES`."""
        return grid.at_targets(self.alerts_[SCOPES.index(scope), RULES.index(rule)], targets)

    def check_targets(self, targets: Sequence[Target]) -> None:
        """Refuse what it cannot forecast."""
        grid.check_targets(targets)
        if any(least_flux(target.flare_class) < self.weakest_ for target in targets):
            raise InputError("The model learned from M and X flares only. Choose another `flare_class=`.")

    def moves(self, rows: Rows) -> pd.DataFrame:
        """Return how far each driver moves each region's log hazard of an M flare, against a typical region."""

        def log_hazard(scores: np.ndarray, offsets: np.ndarray) -> np.ndarray:
            return np.log(grid.at_targets(grid.hazards(self.regions_.rates(scores, offsets)), _RANKED_BY))[
                :, 0
            ]

        values, drivers = rows.features.to_numpy(), rows.features.columns.get_level_values(0)
        scores = rows.scores(self.regions_)
        typical = rows.scores(self.regions_, np.where(np.isnan(values), values, self.percentiles_[50]))
        actual, moves = log_hazard(scores, rows.offsets), {}
        for driver in drivers.unique().drop(features.KNOWN):
            offsets = np.log(grid.WIDTHS / 24) if driver == "position" else rows.offsets
            moves[driver] = actual - log_hazard(np.where(drivers == driver, typical, scores), offsets)
        return pd.DataFrame(moves)

    def dump(self) -> State:
        arrays = {name: getattr(self, f"{name}_") for name in ("learned", "weakest", "percentiles", "alerts")}
        return arrays | self.regions_.dump("regions") | (self.disk_.dump("disk") if self.disk_ else {}), {}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        self.learned_, self.weakest_ = arrays["learned"], arrays["weakest"]
        self.percentiles_, self.alerts_ = arrays["percentiles"], arrays["alerts"]
        self.regions_ = Network.restore("regions", arrays)
        self.disk_ = Network.restore("disk", arrays) if "disk_first" in arrays else None

    def _fit_regions(
        self, mixes: Sequence[Regions], strongest: Sequence[np.ndarray], folds: Sequence[np.ndarray]
    ) -> list[np.ndarray]:
        """Return the held-out rates of each mix of inputs. The first has them all."""
        everything, rows = mixes[0], Rows.joined([self.rows(regions) for regions in mixes])
        self.learned_ = everything.inputs[list(INPUTS)].any().to_numpy()
        self.weakest_ = np.array(least_flux("C" if everything.flares.lists_class("C") else "M"))
        usual = rows.features.iloc[np.flatnonzero(everything.active)]
        self.percentiles_ = np.nan_to_num(usual.quantile(np.linspace(0, 1, 101)).to_numpy(np.float32))
        self.regions_, rates = self._network(
            rows, np.concatenate(strongest), np.concatenate(folds), self.hidden, self.epochs
        )
        return np.split(rates, np.cumsum([len(regions) for regions in mixes[:-1]]))

    def _network(
        self, rows: Rows, strongest: np.ndarray, folds: np.ndarray, hidden: int, epochs: int
    ) -> tuple[Network, np.ndarray]:
        generator = np.random.default_rng(self.seed)
        network = Network.untrained(rows.features.to_numpy(), self.members, hidden, generator)
        scores = rows.scores(network)
        return network, network.fit(
            scores, rows.offsets, strongest, folds, epochs, self.weight_decay, generator
        )

    def _fit_alerts(self, regions: Regions, rates: np.ndarray, strongest: np.ndarray) -> None:
        usual, harps = regions.active, regions.harps
        own = best_thresholds(
            rates[usual], strongest[usual], regions["issue_time"][usual], self.threshold_days
        )
        self.alerts_ = np.stack([own] * len(SCOPES))
        fresh = ((harps.record_age <= STALE_AFTER) & (harps.table["noaa_ars"] != "")).to_numpy()
        if fresh.any():
            by_harp = np.zeros((len(harps), strongest.shape[1]), strongest.dtype)
            np.maximum.at(by_harp, regions.members["harp"], strongest[regions.members["region"]])
            self.alerts_[SCOPES.index("harp")] = best_thresholds(
                regions.by_harp(rates)[fresh],
                by_harp[fresh],
                harps.table["issue_time"].to_numpy()[fresh],
                self.threshold_days,
            )

    def _scale_of(self, samples: Samples, labels: np.ndarray) -> str:
        """Find the scale on which the flare list gives these labels."""
        for scale in (MODERN, LISTED):
            if samples.flares is not None and np.array_equal(
                region_labels(samples.table, samples.flares, self.targets, scale), labels, equal_nan=True
            ):
                return scale
        raise InputError(
            f"The method {self.name} learns from the times and sizes in a flare list, not from labels of "
            "your own. Choose `method='ensemble'`."
        )

    @staticmethod
    def _check_enough(regions: Regions, strongest: np.ndarray) -> None:
        usual = regions.active
        if not grid.happened(strongest[usual]).any():
            raise InputError(
                f"{regions.flares.name}: no flare follows any record or summary in its NOAA regions. Check that "
                "the list has region numbers and covers their dates, and that records have NOAA_ARS or `harps=`."
            )
        if regions.table["noaa_ars"][usual].nunique() < _FEWEST_REGIONS:
            raise InputError(f"Training needs at least {_FEWEST_REGIONS} numbered regions. Give more data.")


def _precise_rates(network: Network, rows: Rows) -> np.ndarray:
    """In single precision, a row's last digits would depend on how many others are forecast with it."""
    return network.rates(rows.scores(network).astype(np.float64), rows.offsets)
