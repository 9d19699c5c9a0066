"""The summary models that earlier releases stored. They open and forecast, and nothing trains them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from heliaster.core.methods import State
from heliaster.flares.data.summaries import ISSUED_AFTER
from heliaster.flares.features.features import history_features, moves_by_driver
from heliaster.flares.features.history import region_history_known
from heliaster.flares.features.labels import consistent
from heliaster.flares.features.observed import Observed
from heliaster.flares.features.samples import Samples
from heliaster.flares.method import Method
from heliaster.flares.methods.logistic_fit import logits_of, sigmoid
from heliaster.flares.methods.rate.features import MCINTOSH_RANKS

STORED_NAME = "regression"
FLAGS = {"summaries_only": True, "short_history": False, "stale": False, "single_region": False}
_DEGREES_A_DAY = 13.2


def _spot_features(samples: Samples) -> pd.DataFrame:
    """Return features from the summary alone. Columns are (driver, name); a driver is what a person is told."""
    region = samples.latest(["area", "spots", "extent", "spot_class", "mag_class", "longitude"])
    letters, days = region["spot_class"].str, samples.record_age / pd.Timedelta(days=1)
    seen_at = region["longitude"].fillna(0)
    longitude = seen_at + _DEGREES_A_DAY * days
    features = {
        "the size of its spot group": {
            "area": np.log(region["area"].fillna(0) + 10),
            "spots": np.log1p(region["spots"].fillna(1)),
            "extent": np.log1p(region["extent"].fillna(1)),
        },
        "its McIntosh class": {
            **{
                name: letters[place].map(ranks).fillna(1)
                for place, (name, ranks) in enumerate(MCINTOSH_RANKS.items())
            },
            "symmetric": letters[1].isin(["S", "H"]),
        },
        "its magnetic class": {letter: region["mag_class"].str.contains(letter) for letter in "BGD"},
        "its place on the disc": {
            "longitude": longitude / 90,
            "setting": np.clip(longitude - 55, 0, 50) / 50,
            "hidden": np.clip(longitude - 80, 0, 30) / 30,
            "foreshortened": np.clip(seen_at.abs() - 50, 0, 40) / 40,
            "days": days,
        },
    }
    return pd.concat({driver: pd.DataFrame(part) for driver, part in features.items()}, axis=1).astype(
        "float64"
    )


def summary_samples(observed: Observed, times: pd.DatetimeIndex) -> Samples:
    """Make a sample of each region with spots, as if it were a HARP and its summaries were records."""
    assert observed.summaries is not None
    spotted = observed.summaries.dropna(subset="spot_class").reset_index(drop=True)
    records = spotted.assign(
        series="summaries",
        harpnum=spotted["noaa_ar"],
        noaa_ars=spotted["noaa_ar"].astype("str"),
        time=spotted["valid"] + ISSUED_AFTER,
        LON_FWT=spotted["longitude"],
    )
    return Observed(records, None, observed.flares).harps(times)


@dataclass
class SummaryRegression(Method):
    """Logistic regression on a region's spots and classes, with its flare history where that is known."""

    @property
    def name(self) -> str:
        return STORED_NAME

    def predict_proba(self, samples: Samples) -> np.ndarray:
        features, known = self._features(samples)
        return consistent(sigmoid(self._logits(features.to_numpy(), known)), self.targets)

    def influences(self, samples: Samples, typical: dict[str, float]) -> dict[str, np.ndarray]:
        features, known = self._features(samples)
        usual = self.arrays_["typical"][: features.shape[1]]
        return moves_by_driver(lambda inputs: self._logits(inputs, known), features, usual)

    def flags(self, samples: Samples) -> dict[str, np.ndarray]:
        return {"no_flare_history": ~region_history_known(samples.table, samples.flares)}

    def dump(self) -> State:
        return dict(self.arrays_), {}

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        self.arrays_ = {name: arrays[name] for name in ("typical", "with_history", "without_history")}

    def _features(self, samples: Samples) -> tuple[pd.DataFrame, np.ndarray]:
        """Return the features, the spots' first, and the mask of the samples whose history is known."""
        known = region_history_known(samples.table, samples.flares)
        parts = [_spot_features(samples), *([history_features(samples)] if known.any() else [])]
        return pd.concat(parts, axis=1), known

    def _logits(self, inputs: np.ndarray, known: np.ndarray) -> np.ndarray:
        weights = self.arrays_["without_history"]
        logits = logits_of(inputs[:, : len(weights) - 1], weights)
        if known.any():
            logits[known] = logits_of(inputs[known], self.arrays_["with_history"])
        return logits
