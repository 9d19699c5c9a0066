"""A trained flare model: a fitted method with its calibration, full-disk model and alert thresholds."""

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
    """A trained flare model. `train` and `load_model` return one, and `forecast` uses it.

    Attributes
    ----------
    method
        The fitted method, which forecasts regions or HARPs.
    disk
        The model that turns the regions' probabilities into that of the full disk. It is None if the method
        forecasts the full disk itself, or if training had no flare list.
    card
        A description of the training. "by" is "region" or "harp", "takes" lists the kinds of input, "inputs"
        has each keyword's unit and range, "scale" is the GOES scale, "training" has the period and the number
        of samples, "data" has the checksums of the input files, and "scores" has the skill on held-out
        samples.
    alerts
        The alert thresholds, as probabilities with one value for each of the method's `learned_targets`. A
        key joins a scope and the score that its thresholds maximise, such as "region_hss" or "disk_tss".
    percentiles
        The percentiles 0 to 100, in the training data, of each quantity that the column `drivers` quotes.
    scalings
        The Platt scaling of each target, or None if the method calibrates its own probabilities.
    days
        The model that forecasts each UTC day separately, or None if training could not fit one.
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
        """One line that names the method, the number of training samples and the training period."""
        first, last = self.training_span
        training = self.card["training"]
        noun = "simulated samples" if training["simulated"] else "samples"
        return f"{self.method.name}, trained on {training['samples']:,} {noun} from {first:%Y-%m-%d} to {last:%Y-%m-%d}"

    @property
    def training_span(self) -> tuple[pd.Timestamp, pd.Timestamp]:
        """The first and the last issue time of the training samples, in UTC."""
        first, last = (pd.Timestamp(self.card["training"][end]).tz_localize(None) for end in ("from", "to"))
        return first, last

    @property
    def by(self) -> str:
        """The unit that the model forecasts: "region" for each NOAA region, or "harp" for each whole HARP."""
        return str(self.card["by"])

    @property
    def takes(self) -> tuple[str, ...]:
        """The kinds of input that the model was trained on, among "sharp", "summaries" and "flares"."""
        return tuple(self.card["takes"])

    def kept(self, inputs: Inputs) -> Inputs:
        """Return `inputs` without the kinds of input that the model does not use, or records that lack its keywords."""
        # A model of HARPs still takes positions from the summaries, and the full disk's activity from the flares.
        own = inputs if self.by == "harp" else inputs.only(self.takes)
        return with_usable_records(own, self.method.keywords)

    def usable(self, inputs: Inputs) -> Inputs:
        """Check a user's inputs, and return the part of them that the model can use.

        An `InputError` is raised if the model cannot forecast from these inputs. A warning names any kind of
        input that is ignored because the model was not trained on it.
        """
        given, trained_on = set(inputs.given), set(self.takes)
        main = self.takes[0]
        # A model of regions can do without its main input, unless the regions come from a kind that it ignores.
        others_suffice = self.by == "region" and given & trained_on and given - {"flares"} <= trained_on
        if main not in given and not others_suffice:
            raise InputError(
                f"This {self.method.name} model forecasts from {_INPUT_WORDS[main]}, and none were given. "
                f"Give them with `{main}=`."
            )
        kept = self.kept(inputs)
        if unused := [_INPUT_WORDS[name] for name in inputs.given if name not in kept.given]:
            warn(f"The model did not learn from {' or '.join(unused)}, so the forecast ignores that input.")
        return kept

    def samples(self, regions: Regions) -> Samples:
        """Return one sample for each region or each HARP that the model forecasts, at each issue time."""
        return regions.samples(self.by)

    def predict(self, samples: Samples, targets: Sequence[Target]) -> Chances:
        """Return the calibrated probability of each target for the samples, for their HARPs and for the full disk."""
        self.method.check_targets(targets)
        # Calibration and the full-disk model need all of the method's own targets, even if fewer are asked for.
        all_targets = tuple(dict.fromkeys([*self.method.targets, *targets]))
        raw = self.method.chances(samples, all_targets)
        of_samples, of_harps, of_disk = self.completed(samples, raw, all_targets)
        columns = [all_targets.index(target) for target in targets]
        return Chances(
            of_samples[:, columns],
            None if of_harps is None else of_harps[:, columns],
            None if of_disk is None else of_disk[:, columns],
        )

    def completed(self, samples: Samples, chances: Chances, targets: Sequence[Target]) -> Chances:
        """Turn the method's raw probabilities into final probabilities for the samples, the HARPs and the full disk.

        The probabilities are calibrated if the model has `scalings`. They are then made consistent, so that a
        weaker class or a longer horizon is never less likely. HARPs and the full disk are derived from the
        regions, unless the method forecasts them itself.
        """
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
        """Return the probability at which an alert begins for each target, with shape (targets,).

        Parameters
        ----------
        scope
            What is forecast: "region", "harp" or "disk".
        rule
            The score that the thresholds maximise: "hss" for the Heidke skill score, or "tss" for the true
            skill statistic. None takes the model's default thresholds.
        targets
            The pairs of flare class and horizon.
        """
        if rule is None and scope == self.by and set(targets) <= set(self.method.targets):
            return self.method.thresholds_[[self.method.targets.index(target) for target in targets]]
        if rule is None:
            rule = "hss" if self.by == "region" and f"{scope}_hss" in self.alerts else "tss"
        if f"{scope}_{rule}" not in self.alerts:
            raise InputError(
                f"This {self.method.name} model has no alert threshold for the best Heidke skill score, "
                "because its training held out too few forecasts to choose one. Set `alert_at=` to a "
                "probability, such as 0.3."
            )
        return interpolated(self.alerts[f"{scope}_{rule}"], self.method.learned_targets, targets)

    def save(self, path: PathLike) -> None:
        """Write the model to one file, which `load_model` opens.

        Parameters
        ----------
        path
            The file to write, such as "my.model". An existing file is replaced.
        """
        file = Method.registry.store(self.method)
        file.card |= self.card | {"percentiles_of": list(self.percentiles)}
        model_arrays = {
            "thresholds": self.method.thresholds_,
            "percentiles": np.array(list(self.percentiles.values())),
        }
        model_arrays |= prefixed("alerts.", self.alerts)
        if self.disk is not None:
            model_arrays |= prefixed("disk.", self.disk.dump())
        if self.days is not None:
            model_arrays |= prefixed("days.", vars(self.days))
        if self.scalings is not None:
            model_arrays["scalings"] = calibration.scalings_as_array(self.scalings)
        file.arrays |= prefixed("model.", model_arrays)
        write_model(path, "flares", file)

    @staticmethod
    def load(path: PathLike, method: Method | None = None) -> "FlareModel":
        """Open a model file of any format version.

        If the model's method is not registered by name, pass an unfitted instance of that method as `method`.
        """
        with open_model(path, "flares") as file:
            if file.card["format_version"] == FORMAT_VERSION:
                return FlareModel.of_file(file, method)
            from heliaster.flares.forecasting.older_files import open_older_file

            return open_older_file(file, path, method)

    @classmethod
    def of_file(cls, file: ModelFile, method: Method | None = None) -> "FlareModel":
        """Build a model from the card and arrays of an opened file in the present format."""
        model_arrays = parts_with_prefix("model.", file.arrays)
        check_finite(model_arrays)
        method_arrays = {name: array for name, array in file.arrays.items() if not name.startswith("model.")}
        if method is None:
            method = Method.registry.restore(ModelFile(file.card, method_arrays, file.weights))
        else:
            method.restore(method_arrays, file.weights)
        method.thresholds_ = model_arrays["thresholds"].reshape(len(method.targets))
        disk = parts_with_prefix("disk.", model_arrays)
        days = parts_with_prefix("days.", model_arrays)
        alerts = {
            name: thresholds.reshape(len(method.learned_targets))
            for name, thresholds in parts_with_prefix("alerts.", model_arrays).items()
        }
        scalings = None
        if "scalings" in model_arrays:
            scalings = calibration.scalings_from_array(model_arrays["scalings"], len(method.targets))
        return cls(
            method=method,
            disk=FullDisk(**disk) if disk else None,
            card={part: file.card[part] for part in _CARD},
            alerts=alerts,
            percentiles=dict(zip(file.card["percentiles_of"], model_arrays["percentiles"], strict=True)),
            scalings=scalings,
            days=Days(**days) if days else None,
        )


def load_model(model: PathLike | FlareModel | None = None) -> FlareModel:
    """Open a flare model.

    Parameters
    ----------
    model
        The path of a model file. None opens the model that ships with Heliaster. A `FlareModel` is returned
        as it is.

    Returns
    -------
    FlareModel
        The trained model, to give to `forecast` as `model=`.

    Examples
    --------
    >>> load_model().card["inputs"]["USFLUX"]["unit"]
    'Mx'
    """
    if model is None:
        return _shipped()
    return model if isinstance(model, FlareModel) else FlareModel.load(model)


@cache
def _shipped() -> FlareModel:
    return FlareModel.load(SHIPPED_MODEL)
