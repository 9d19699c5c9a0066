"""A trained flare model, and its file."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Self

import pandas as pd

from heliaster.core.files import PathLike
from heliaster.core.model_file import ModelFile, check_finite, open_model, write_model
from heliaster.flares.features.observed import INPUTS
from heliaster.flares.forecasting.disk import DiskModel
from heliaster.flares.forecasting.format1 import STORED_NAME, SummaryRegression
from heliaster.flares.method import Method
from heliaster.flares.methods.rate.method import Rate

SHIPPED_MODEL = Path(__file__).with_name("shipped.model")


@dataclass
class FlareModel:
    """What `train` returns and `forecast` uses.

    Attributes
    ----------
    method : the fitted forecaster of regions.
    disk : the full-disk calibration, of a method that forecasts whole HARPs, if it supports one.
    card : `inputs` with their units and ranges, the GOES `scale`, the `training` span, `data` checksums and
        cross-validated `scores`.
    """

    method: Method
    disk: DiskModel | None
    card: dict[str, Any]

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
        """The first and last issue time that it learned from."""
        first, last = (pd.Timestamp(self.card["training"][end]).tz_localize(None) for end in ("from", "to"))
        return first, last

    @property
    def by_region(self) -> bool:
        """Whether it forecasts each NOAA region from any mix of inputs, and not only whole HARPs."""
        return isinstance(self.method, Rate) and self.method.disk_ is not None

    @property
    def rate(self) -> Rate:
        """The method of a model that is `by_region`."""
        assert isinstance(self.method, Rate)
        return self.method

    @property
    def takes(self) -> tuple[str, ...]:
        """Which of "sharp", "summaries" and "flares" it uses. Methods of whole HARPs flag the limb by summaries."""
        if self.by_region:
            return tuple(name for name, learned in zip(INPUTS, self.rate.learned_, strict=True) if learned)
        return INPUTS[isinstance(self.method, SummaryRegression) :]

    def save(self, path: PathLike) -> None:
        """Write the model as one file."""
        if isinstance(self.method, SummaryRegression):
            file = ModelFile(
                {"method": STORED_NAME, "settings": self.method.get_params()}, *self.method.dump()
            )
        else:
            file = Method.registry.store(self.method)
        file.card |= self.card
        file.arrays |= {"thresholds": self.method.thresholds_} | (self.disk.dump() if self.disk else {})
        write_model(path, "flares", file)

    @classmethod
    def load(cls, path: PathLike, method: Method | None = None) -> Self:
        """Open a model file. `method` is an unfitted instance, for one that is not registered by name."""
        with open_model(path, "flares") as file:
            if file.card["method"] == STORED_NAME and "defined_in" not in file.card:
                method = SummaryRegression(**file.card["settings"])
            if method is None:
                method = Method.registry.restore(file)
            else:
                method.restore(file.arrays, file.weights)
            method.thresholds_ = file.arrays["thresholds"].reshape(len(method.targets))
            check_finite({"thresholds": method.thresholds_})
            card = {part: file.card[part] for part in ("inputs", "scale", "training", "data", "scores")}
            return cls(method, DiskModel.restore(file.arrays), card)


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
