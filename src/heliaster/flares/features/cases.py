"""Cases: the samples for which it is known whether a flare followed."""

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
    """Samples with their observed outcomes, for one flare class and one horizon.

    Attributes
    ----------
    samples
        The regions or HARPs, each at an issue time.
    labels
        An array of shape (samples,): 1 where a flare followed, and 0 where none did.
    target
        The flare class and the horizon that the labels refer to.
    """

    samples: Samples
    labels: np.ndarray
    target: Target

    @classmethod
    def of(cls, inputs: Inputs, target: Target, every: pd.Timedelta, by: str = "harp") -> Self:
        """Make a case of each HARP or active region at issue times that are `every` apart.

        `by` is "harp" or "region". A sample is left out if the flare list does not cover its whole forecast window.
        """
        assert inputs.flares is not None
        samples = training_samples(inputs, by, every)
        samples = samples[samples.active]
        cases = cls(samples, labels_of(samples, [target])[:, 0], target)
        if not (cases.labels == 1).any():
            raise InputError(
                f"{inputs.flares.name}: no {target.flare_class} flare follows any sample in that sample's NOAA "
                "regions, so there is nothing to learn from. Check the flare list's dates and region numbers, and "
                "that the SHARP records have the column NOAA_ARS or come with `harps=`."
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
        """The group number of each case. Cases of HARPs that share a NOAA region are in the same group."""
        return region_groups(self.samples.table)

    @property
    def simulated(self) -> bool:
        """Whether any case comes from simulated data."""
        return bool(self.samples.simulated.any())

    def thinned(self, every: pd.Timedelta) -> Self:
        """Return only the first case of each HARP or region in each period of the length `every`."""
        return self[self.samples.first_in_period(every)]
