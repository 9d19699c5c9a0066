"""Samples whose outcome is known, for one target."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from heliaster.errors import InputError
from heliaster.flares.features.labels import Target, labels_of
from heliaster.flares.features.regions import training_samples
from heliaster.flares.features.samples import Samples
from heliaster.flares.features.splits import region_groups
from heliaster.flares.inputs import Inputs


@dataclass(frozen=True)
class Cases:
    """`samples` with their (samples,) `labels`, 0 or 1, for `target`."""

    samples: Samples
    labels: np.ndarray
    target: Target

    @classmethod
    def of(cls, inputs: Inputs, target: Target, every: pd.Timedelta, by: str = "harp") -> Self:
        """Make a case of each HARP, or of each active region, `every` so often, where the flare list settles it."""
        assert inputs.flares is not None
        samples = training_samples(inputs, by, every)
        samples = samples[samples.active]
        cases = cls(samples, labels_of(samples, [target])[:, 0], target)
        if not (cases.labels == 1).any():
            raise InputError(
                f"{inputs.flares.name}: no {target.flare_class} flare follows any record in its NOAA regions. Check "
                "the list's dates and region numbers, and that the records have NOAA_ARS or `harps=`."
            )
        return cases[~np.isnan(cases.labels)]

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"<Cases: {len(self):,} for {self.target}, {self.labels.sum():,.0f} with a flare>"

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(self, samples=self.samples[rows], labels=self.labels[rows])

    @cached_property
    def groups(self) -> np.ndarray:
        """A number for each set of HARPs that share a NOAA region."""
        return region_groups(self.samples.table)

    @property
    def simulated(self) -> bool:
        return bool(self.samples.simulated.any())

    def thinned(self, every: pd.Timedelta) -> Self:
        """Keep the first case of each HARP or region in every period of that length."""
        return self[self.samples.first_in_period(every)]
