"""Samples whose outcome is known, for one target."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from heliaster.errors import InputError
from heliaster.flares.data.events import FlareList
from heliaster.flares.features.labels import Target, region_labels
from heliaster.flares.features.samples import Samples, first_in_period, training_samples
from heliaster.flares.features.splits import region_groups


@dataclass(frozen=True)
class Cases:
    """`samples` with their (samples,) `labels`, 0 or 1, for `target`."""

    samples: Samples
    labels: np.ndarray
    target: Target

    @classmethod
    def of(
        cls, records: pd.DataFrame, flares: FlareList, target: Target, every: pd.Timedelta, scale: str
    ) -> Self:
        """Make a sample of each region `every` so often, and keep those that the flare list settles."""
        samples = training_samples(records, flares, every)
        cases = cls(samples, region_labels(samples.table, flares, [target], scale)[:, 0], target)
        if not (cases.labels == 1).any():
            raise InputError(
                f"{flares.name}: no {target.flare_class} flare follows any record in its NOAA regions. Check the "
                "list's dates and region numbers, and that the records have NOAA_ARS or `harps=`."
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
        """Keep each HARP's first case in every period of that length."""
        return self[first_in_period(self.samples.table, "issue_time", every)]
