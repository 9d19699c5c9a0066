"""Chart axes for numbers, probabilities, times and categories, with ticks at round values."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import numpy.typing as npt
import pandas as pd

_DAY = pd.Timedelta(days=1)


@dataclass(frozen=True)
class Axis:
    """One axis of a chart, for numbers or times.

    Attributes
    ----------
    low, high : float or Timestamp
        The value at the left or bottom end, and the value at the right or top end.
    ticks : sequence of tuple
        The value and the label of each tick.
    logarithmic : bool
        Whether the scale is logarithmic.
    title : str
        The name of the quantity, with its unit.
    """

    low: Any
    high: Any
    ticks: Sequence[tuple[Any, str]] = ()
    logarithmic: bool = False
    title: str = ""

    def percent(self, values: npt.ArrayLike) -> np.ndarray:
        """Return each value's position along the axis, from 0 at `low` to 100 at `high`, clipped to that range."""
        low, high = self._ends
        positions = 100 * (self._linear(values) - low) / (high - low)
        return np.minimum(np.maximum(positions, 0), 100)

    @cached_property
    def marks(self) -> list[tuple[float, str]]:
        """Each tick's position in percent and its label. The list is cached, because many charts share an axis."""
        places = self.percent([value for value, _ in self.ticks]).round(2).tolist()
        return [(place, text) for place, (_, text) in zip(places, self.ticks, strict=True)]

    @cached_property
    def longest_label(self) -> int:
        """The number of characters in the longest tick label."""
        return max((len(text) for _, text in self.ticks), default=0)

    @cached_property
    def _ends(self) -> np.ndarray:
        return self._linear([self.low, self.high])

    def _linear(self, values: npt.ArrayLike) -> np.ndarray:
        """Convert values to numbers that are evenly spaced along the axis: seconds, logarithms or the values
        themselves.
        """
        if not isinstance(self.low, Real):
            return (np.asarray(values, "datetime64[s]") - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        numbers = np.asarray(values, float)
        return np.log10(numbers.clip(float(min(self.low, self.high)))) if self.logarithmic else numbers


def numbers(*values: npt.ArrayLike, title: str = "", reverse: bool = False, spec: str = ",g") -> Axis:
    """Return a linear axis that covers all the finite `values`, with a few ticks at round numbers.

    Without any finite value, the axis runs from 0 to 1. `reverse` puts the highest value at the left or
    the bottom, and `spec` is the format of the tick labels, such as ".0%".

    >>> [label for _, label in numbers([0.13, 0.72], 0, spec=".0%").ticks]
    ['0%', '20%', '40%', '60%', '80%']
    """
    known = np.concatenate([np.asarray(part, float).ravel() for part in values])
    known = known[np.isfinite(known)]
    lowest, highest = (float(known.min()), float(known.max())) if len(known) else (0.0, 1.0)
    if lowest == highest:
        margin = abs(lowest) / 10 or 1
        highest += margin
        if lowest != 0:
            lowest -= margin
    span = highest - lowest
    power = 10.0 ** math.floor(math.log10(span / 4))
    # The step is the smallest round number that divides the span into at most five parts.
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if span / (power * factor) <= 5)
    ticks = [step * count for count in range(math.floor(lowest / step), math.ceil(highest / step) + 1)]
    low, high = (ticks[-1], ticks[0]) if reverse else (ticks[0], ticks[-1])
    labels = [format(tick, spec).replace("-", "\N{MINUS SIGN}", int(tick < 0)) for tick in ticks]
    return Axis(low, high, list(zip(ticks, labels, strict=True)), title=title)


def chances(title: str = "") -> Axis:
    """Return an axis of probabilities, from 0 to 100%."""
    return Axis(0, 1, [(quarter / 4, f"{25 * quarter}%") for quarter in range(5)], title=title)


def times(first: pd.Timestamp, last: pd.Timestamp, title: str = "") -> Axis:
    """Return a time axis from `first` to `last`, with ticks at days, months or years according to its length.

    >>> [label for _, label in times(pd.Timestamp("2008-06-01"), pd.Timestamp("2031-01-01")).ticks]
    ['2010', '2015', '2020', '2025', '2030']
    """
    if last - first < _DAY:
        first, last = first - _DAY, last + _DAY
    days = (last - first) / _DAY
    if days <= 75:
        starts = pd.date_range(first.ceil("D"), last, freq="D" if days <= 12 else "W-MON")
        return Axis(first, last, [(day, f"{day.day} {day:%b}") for day in starts], title=title)
    step = next((months for months in (1, 3, 6, 12, 24, 60, 120, 240) if days / 30.4 / months <= 8), 600)
    months = pd.date_range(first.ceil("D"), last, freq="MS")
    starts = months[(12 * months.year + months.month - 1) % step == 0]
    labels = starts.strftime("%b %Y" if step < 12 else "%Y")
    return Axis(first, last, list(zip(starts, labels, strict=True)), title=title)


def categories(names: Sequence[str], title: str = "", reverse: bool = False) -> Axis:
    """Return an axis with the `names` at the positions 0, 1, 2 and so on. With `reverse`, a y axis reads
    downwards.
    """
    low, high = -0.5, max(len(names), 1) - 0.5
    if reverse:
        low, high = high, low
    return Axis(low, high, list(enumerate(map(str, names))), title=title)
