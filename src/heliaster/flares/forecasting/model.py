"""A trained flare model: a method, the steps that every method gets, and the model's file."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from heliaster.core.files import PathLike
from heliaster.core.model_file import FORMAT_VERSION, ModelFile, check_finite, open_model, write_model
from heliaster.errors import InputError, warn
from heliaster.flares.features.columns import with_usable_records
from heliaster.flares.features.labels import Target, consistent, interpolated
from heliaster.flares.features.regions import Regions, RegionSamples
from heliaster.flares.features.samples import Samples
from heliaster.flares.forecasting.days import Days
from heliaster.flares.forecasting.disk import FullDisk, hazard_of
from heliaster.flares.inputs import Inputs
from heliaster.flares.method import Chances, Method
from heliaster.flares.methods import calibration
from heliaster.flares.methods.estimators import parts_with_prefix, prefixed
from heliaster.flares.methods.logistic_fit import logit

SHIPPED_MODEL = Path(__file__).with_name("shipped.model")

_CARD = (
    "by",
    "takes",
    "disk_alerts_with_regions",
    "uses_fragments",
    "inputs",
    "scale",
    "training",
    "data",
    "scores",
)
_INPUT_WORDS = {"sharp": "SHARP records", "summaries": "region summaries", "flares": "flare history"}


@dataclass
class FlareModel:
    """What `train` returns and `forecast` uses.

    Attributes
    ----------
    method : the fitted method.
    disk : how the full disk follows from the regions. It is None if the method forecasts the full disk itself, or
        if training had no flare list.
    card : what the model was trained `by`, the inputs that it `takes`, its `inputs` with their units and ranges,
        the GOES `scale`, the `training` span, the `data` checksums and the held-out `scores`.
    alerts : the thresholds of the method's `learned_targets`, under names such as "region_hss" and "disk_tss".
    percentiles : the 101 percentiles in training of each value that a driver quotes.
    scalings : each target's calibration, for a method that does not calibrate itself.
    days : how the chance of each UTC day follows from the method's, if training could fit that.
    """

    method: Method
    disk: FullDisk | None
    card: dict[str, Any]
    alerts: dict[str, np.ndarray] = field(default_factory=dict)
    percentiles: dict[str, np.ndarray] = field(default_factory=dict)
    scalings: list[calibration.PlattScaling] | None = None
    days: Days | None = None

    def __repr__(self) -> str:
        return f"<FlareModel: {self.identity}>"

    @property
    def identity(self) -> str:
        """The method and what it learned from, in a line."""
        first, last = self.training_span
        samples = f"{self.card['training']['samples']:,}" + " simulated" * self.card["training"]["simulated"]
        return f"{self.method.name}, trained on {samples} samples from {first:%Y-%m-%d} to {last:%Y-%m-%d}"

    @property
    def training_span(self) -> tuple[pd.Timestamp, pd.Timestamp]:
        """The first and last issue time that the model learned from."""
        first, last = (pd.Timestamp(self.card["training"][end]).tz_localize(None) for end in ("from", "to"))
        return first, last

    @property
    def by(self) -> str:
        """What the model forecasts: each "region", or each whole "harp"."""
        return str(self.card["by"])

    @property
    def takes(self) -> tuple[str, ...]:
        """Which of "sharp", "summaries" and "flares" the method learned from."""
        return tuple(self.card["takes"])

    def kept(self, inputs: Inputs) -> Inputs:
        """Keep the inputs, and the records, that the model can use."""
        # A model of HARPs still takes positions from the summaries, and the full disk's activity from the flares.
        own = inputs if self.by == "harp" else inputs.only(self.takes)
        return with_usable_records(own, self.method.keywords)

    def usable(self, inputs: Inputs) -> Inputs:
        """Return what is `kept` of a user's inputs. Refuse them if that is too little, and warn of any left out."""
        given, main = set(inputs.given), self.takes[0]
        others_suffice = (
            self.by == "region" and given & set(self.takes) and given - {"flares"} <= set(self.takes)
        )
        if main not in given and not others_suffice:
            raise InputError(
                f"This {self.method.name} model forecasts from {_INPUT_WORDS[main]}. Give `{main}=`."
            )
        kept = self.kept(inputs)
        if unused := [_INPUT_WORDS[name] for name in inputs.given if name not in kept.given]:
            warn(f"The model did not learn from {' or '.join(unused)}, so the forecast does without.")
        return kept

    def samples(self, regions: Regions) -> Samples:
        """Return the samples that the model forecasts."""
        return regions.samples(self.by)

    def predict(self, samples: Samples, targets: Sequence[Target]) -> Chances:
        """Return the calibrated and consistent probabilities of the samples, of their HARPs and of the full disk."""
        self.method.check_targets(targets)
        # The steps need all of the method's own targets, even if fewer are asked for.
        known = tuple(dict.fromkeys([*self.method.targets, *targets]))
        of_samples, of_harps, of_disk = self.completed(samples, self.method.chances(samples, known), known)
        columns = [known.index(target) for target in targets]
        return Chances(
            of_samples[:, columns],
            None if of_harps is None else of_harps[:, columns],
            None if of_disk is None else of_disk[:, columns],
        )

    def completed(self, samples: Samples, chances: Chances, targets: Sequence[Target]) -> Chances:
        """Apply the steps that every method gets to the method's own `chances`."""
        of_samples, of_harps, of_disk = chances
        if self.scalings is not None:
            of_samples = calibration.scaled(self.scalings, logit(of_samples))
        of_samples = consistent(of_samples, targets)
        if of_harps is None and isinstance(samples, RegionSamples):
            hazards = np.zeros((len(samples.regions), len(targets)))
            hazards[samples.rows] = hazard_of(of_samples)
            of_harps = -np.expm1(-samples.regions.by_harp(hazards))
        if self.disk is not None:
            of_disk = self.disk.predict_proba(samples, of_samples)
        if of_disk is not None:
            # A flare in any region is also a flare on the disk.
            of_disk = of_disk.copy()
            with np.errstate(invalid="ignore"):
                np.maximum.at(of_disk, np.searchsorted(samples.times, samples.issue_times), of_samples)
                if isinstance(samples, RegionSamples) and of_harps is not None:
                    np.maximum.at(of_disk, samples.regions.harp_time_index, of_harps)
            of_disk = consistent(of_disk, targets)
        return Chances(of_samples, of_harps, of_disk)

    def thresholds(self, scope: str, rule: str | None, targets: Sequence[Target]) -> np.ndarray:
        """Return the (targets,) probabilities at which alerts begin.

        Parameters
        ----------
        scope : "region", "harp" or "disk".
        rule : the skill to maximise, "hss" or "tss", or None for the model's usual thresholds.
        """
        if rule is None and scope == self.by and set(targets) <= set(self.method.targets):
            return self.method.thresholds_[[self.method.targets.index(target) for target in targets]]
        if rule is None:
            rule = "hss" if self.by == "region" and f"{scope}_hss" in self.alerts else "tss"
        if f"{scope}_{rule}" not in self.alerts:
            raise InputError(
                f"This {self.method.name} model has no threshold for the Heidke skill. Give `alert_at=` a probability."
            )
        return interpolated(self.alerts[f"{scope}_{rule}"], self.method.learned_targets, targets)

    def save(self, path: PathLike) -> None:
        """Write the model as one file."""
        file = Method.registry.store(self.method)
        file.card |= self.card | {"percentiles_of": list(self.percentiles)}
        steps = {
            "thresholds": self.method.thresholds_,
            "percentiles": np.array(list(self.percentiles.values())),
        }
        steps |= prefixed("alerts.", self.alerts)
        if self.disk is not None:
            steps |= prefixed("disk.", self.disk.dump())
        if self.days is not None:
            steps |= prefixed("days.", vars(self.days))
        if self.scalings is not None:
            steps["scalings"] = calibration.scalings_as_array(self.scalings)
        file.arrays |= prefixed("model.", steps)
        write_model(path, "flares", file)

    @staticmethod
    def load(path: PathLike, method: Method | None = None) -> "FlareModel":
        """Open a model file. `method` is an unfitted instance, for a method that is not registered by name."""
        with open_model(path, "flares") as file:
            if file.card["format_version"] == FORMAT_VERSION:
                return FlareModel.of_file(file, method)
            from heliaster.flares.forecasting.older_files import open_older_file

            return open_older_file(file, path, method)

    @classmethod
    def of_file(cls, file: ModelFile, method: Method | None = None) -> "FlareModel":
        """Rebuild a model from the content of a file of the present format."""
        steps = parts_with_prefix("model.", file.arrays)
        check_finite(steps)
        own_arrays = {name: array for name, array in file.arrays.items() if not name.startswith("model.")}
        if method is None:
            method = Method.registry.restore(ModelFile(file.card, own_arrays, file.weights))
        else:
            method.restore(own_arrays, file.weights)
        method.thresholds_ = steps["thresholds"].reshape(len(method.targets))
        disk = parts_with_prefix("disk.", steps)
        days = parts_with_prefix("days.", steps)
        scalings = steps.get("scalings")
        return cls(
            method,
            FullDisk(**disk) if disk else None,
            {part: file.card[part] for part in _CARD},
            {
                name: array.reshape(len(method.learned_targets))
                for name, array in parts_with_prefix("alerts.", steps).items()
            },
            dict(zip(file.card["percentiles_of"], steps["percentiles"], strict=True)),
            None if scalings is None else calibration.scalings_from_array(scalings, len(method.targets)),
            Days(**days) if days else None,
        )


def load_model(model: PathLike | FlareModel | None = None) -> FlareModel:
    """Open a model file, or the shipped model when none is named.

    >>> load_model().card["inputs"]["USFLUX"]["unit"]
    'Mx'
    """
    if model is None:
        return _shipped()
    return model if isinstance(model, FlareModel) else FlareModel.load(model)


@cache
def _shipped() -> FlareModel:
    return FlareModel.load(SHIPPED_MODEL)
