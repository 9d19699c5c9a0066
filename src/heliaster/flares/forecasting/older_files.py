"""Flare model files of formats 1 and 2, which are converted to the present format when they are opened."""

from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from heliaster.core.files import PathLike, read_bytes, replacing
from heliaster.core.model_file import MAX_MODEL_BYTES, ModelFile
from heliaster.flares.data.events.coverage import DAY, NEVER
from heliaster.flares.data.keywords import KEYWORDS, STRESS_RATIOS, log_values
from heliaster.flares.features.groups import MCINTOSH_RANKS, driver_of
from heliaster.flares.features.history import history_features, region_history_known
from heliaster.flares.features.labels import consistent
from heliaster.flares.features.regions import Regions, RegionSamples
from heliaster.flares.features.samples import Samples, pick
from heliaster.flares.forecasting.drivers import FLARE_FLUX, SPOT_AREA
from heliaster.flares.forecasting.model import FlareModel
from heliaster.flares.inputs import INPUTS
from heliaster.flares.method import Method
from heliaster.flares.methods.ensemble.features import influences_by_driver
from heliaster.flares.methods.estimators import prefixed
from heliaster.flares.methods.logistic_fit import logits_of, sigmoid

_DEGREES_A_DAY = 13.2


def open_older_file(file: ModelFile, path: PathLike, method: Method | None) -> FlareModel:
    """Convert an opened model `file` of format 1 or 2, which was read from `path`, and return its model."""
    file.card["uses_fragments"] = True
    built_in_method = "" if "defined_in" in file.card else file.card["method"]
    model_arrays = {"thresholds": file.arrays.pop("thresholds")}
    percentiles = (
        _convert_rate(file, model_arrays)
        if built_in_method == "rate"
        else _convert_other(file, model_arrays, built_in_method)
    )
    model_arrays["percentiles"] = np.array(list(percentiles.values()))
    file.card["percentiles_of"] = list(percentiles)
    file.arrays |= prefixed("model.", model_arrays)
    if built_in_method != "regression":
        return FlareModel.of_file(file, method)

    file.card |= {"by": "region", "takes": ["summaries", "flares"]}
    file.arrays["model.alerts.region_tss"] = model_arrays["thresholds"]
    model = FlareModel.of_file(file, SummaryRegression(**file.card["settings"]))
    parts = {field.name: getattr(model, field.name) for field in fields(model)}
    return SummaryModel(**parts, content=read_bytes(path, MAX_MODEL_BYTES))


def _convert_other(
    file: ModelFile, model_arrays: dict[str, np.ndarray], built_in_method: str
) -> dict[str, np.ndarray]:
    """Upgrade an older model file's card and arrays to today's format, in place, for any method but `rate`.

    The result holds the percentiles that each SHARP keyword had in the model's training data.
    """
    takes = ["sharp", "flares"] if built_in_method in ("ensemble", "fusion") else ["sharp"]
    file.card |= {"by": "harp", "takes": takes, "disk_alerts_with_regions": False}
    if built_in_method in ("resnet34", "inception-v4", "multimodal", "fusion"):
        file.card["settings"]["recipe"] = "paper"
    model_arrays["alerts.harp_tss"] = model_arrays["thresholds"]
    if "disk_thresholds" in file.arrays:
        model_arrays["alerts.disk_tss"] = file.arrays.pop("disk_thresholds")
        model_arrays["disk.with_history"] = file.arrays.pop("disk_with_history")
        model_arrays["disk.without_history"] = file.arrays.pop("disk_without_history")
    percentiles = {}
    for keyword, about in file.card["inputs"].items():
        if "deciles" in about:
            values = np.interp(range(101), range(0, 101, 10), about["deciles"])
            percentiles[keyword] = log_values(pd.DataFrame({keyword: values}), [keyword])[:, 0]
    return percentiles


def _convert_rate(file: ModelFile, model_arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Convert the card and arrays of a `rate` model, in place. Return the percentiles that its drivers quote."""
    arrays, keywords = file.arrays, file.card["settings"]["keywords"]
    takes = [name for name, learned in zip(INPUTS, arrays.pop("learned"), strict=True) if learned]
    file.card |= {"by": "region", "takes": takes, "disk_alerts_with_regions": True}
    for scope, by_rule in zip(("region", "harp", "disk"), arrays.pop("alerts"), strict=True):
        for rule, thresholds in zip(("hss", "tss"), by_rule, strict=True):
            model_arrays[f"alerts.{scope}_{rule}"] = thresholds.ravel()

    arrays["classes"] = np.array(["C", "C3", "M", "M3", "X", "X3", "X10"])
    names = _rate_feature_names(keywords)
    for network, own_names in names.items():
        arrays[f"{network}_features"] = np.array(own_names)
    of_features = dict(zip(names["regions"], arrays["percentiles"].T, strict=True))
    arrays["typical"] = arrays.pop("percentiles")[50]
    percentiles = {keyword: of_features[f"{driver_of(keyword)}/{keyword}"] for keyword in keywords}
    return percentiles | {name: of_features[name] for name in (SPOT_AREA, FLARE_FLUX)}


def _rate_feature_names(keywords: list[str]) -> dict[str, list[str]]:
    """Return the names of the features of each network of `rate`, in order. Format 2 did not store these names."""

    def named(driver: str, names: str) -> list[str]:
        return [f"{driver}/{name}" for name in names.split()]

    field = []
    for keyword in keywords:
        level = driver_of(keyword)
        trend = "trend" if keyword in KEYWORDS else level
        field += [f"{level}/{keyword}", f"{level}/highest_{keyword}", f"{trend}/change_{keyword}"]
    field += [
        f"field/{upper}_over_{lower}" for upper, lower in STRESS_RATIOS if {upper, lower} <= set(keywords)
    ]
    field += named("known", "nrt record_age tracked")
    flares = [f"flares/{name}_{days}d" for days in (0.25, 1, 4) for name in ("C", "C3", "M", "flux")]
    flares += named("flares", "largest recent size C_quarter_days C_days M_days")
    sun = (
        "C_2d M_2d background_2d C_10d M_10d background_10d unassigned stray_0.5d stray_2d "
        "size_1d weak_1d below_C_1d size_5d weak_5d below_C_5d flux area"
    )
    eras = named("known", "since_2010 since_2020")
    regions = [
        *named("known", "sharp summaries flares numbered in_summaries due position"),
        *named("position", "longitude west_50 east_50 west_70 east_70 west_85 east_85"),
        *named("spots", "area peak extent count symmetric unipolar group penumbra interior B G D"),
        *named("spotless", "spotless age"),
        *named("change", "new_1d area_1d count_1d G_1d D_1d new_2d area_2d count_2d G_2d D_2d"),
        *named("return", "weight peak count G D"),
        *named("share", "regions area log_area spots"),
        *flares,
        *named("share", "flares others"),
        *named("return", "C M flux"),
        *field,
        *named("sun", sun),
        *eras,
    ]
    disk = [
        *named("known", "sharp summaries flares nrt regions"),
        *named("sun", sun),
        *eras,
        *named("sun alone", sun),
        *named("spots", "none area_7d area_21d"),
        *named("regions", "C24 M24 X24 due"),
    ]
    return {"harps": [*field, *flares, "known/flares"], "regions": regions, "disk": disk}


@dataclass(repr=False)
class SummaryModel(FlareModel):
    """A model of format 1 that forecasts from region summaries.

    The present format cannot hold this kind of model, so `save` writes back the original file's bytes,
    `content`.
    """

    content: bytes = b""

    def samples(self, regions: Regions) -> Samples:
        """Return the regions that had spots in a summary of the last 24 hours. This model forecasts no others."""
        age = regions["issue_time"] - pick(regions.spots.issued, regions["summary"], NEVER)
        return regions.samples("region")[age < DAY]

    def save(self, path: PathLike) -> None:
        with replacing(path) as draft:
            draft.write_bytes(self.content)


@dataclass
class SummaryRegression(Method):
    """A logistic regression on a region's spot area, McIntosh and magnetic classes, and any known flare history."""

    @property
    def name(self) -> str:
        return "regression"

    def predict_proba(self, samples: Samples) -> np.ndarray:
        features, known = self._features(samples)
        return consistent(sigmoid(self._logits(features.to_numpy(), known)), self.targets)

    def influences(self, samples: Samples, typical: dict[str, float]) -> dict[str, np.ndarray]:
        features, known = self._features(samples)
        usual = self.arrays_["typical"][: features.shape[1]]
        return influences_by_driver(lambda inputs: self._logits(inputs, known), features, usual)

    def restore(self, arrays: dict[str, np.ndarray], weights: dict[str, bytes]) -> None:
        self.arrays_ = {name: arrays[name] for name in ("typical", "with_history", "without_history")}

    def _features(self, samples: Samples) -> tuple[pd.DataFrame, np.ndarray]:
        """Return the features of the spots and of the flare history, and whether each sample's history is known."""
        known = region_history_known(samples.table, samples.flares)
        parts = [_spot_features(samples), *([history_features(samples)] if known.any() else [])]
        return pd.concat(parts, axis=1), known

    def _logits(self, inputs: np.ndarray, known: np.ndarray) -> np.ndarray:
        weights = self.arrays_["without_history"]
        logits = logits_of(inputs[:, : len(weights) - 1], weights)
        if known.any():
            logits[known] = logits_of(inputs[known], self.arrays_["with_history"])
        return logits


def _spot_features(samples: Samples) -> pd.DataFrame:
    """Return the features from each region's summary, as a table whose columns are pairs of driver and name."""
    assert isinstance(samples, RegionSamples)
    spots, summary = samples.regions.spots, samples.regions["summary"][samples.rows]
    region = spots.table.take(summary).reset_index(drop=True)
    letters = region["spot_class"].str
    days = (samples.issue_times - spots.issued[summary]) / DAY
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
    by_driver = {driver: pd.DataFrame(part) for driver, part in features.items()}
    return pd.concat(by_driver, axis=1).astype("float64")
