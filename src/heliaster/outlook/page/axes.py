"""The axes that the page's charts share."""

import math

import pandas as pd

from heliaster.outlook.page.chart import Axis

CHANCE = Axis(0, 1, [(0, "0"), (0.5, "50%"), (1, "100%")])


def days(first: pd.Timestamp, last: pd.Timestamp, every: str = "D") -> Axis:
    """Return a time axis with ticks at midnights."""
    ticks = pd.date_range(first.ceil("D"), last, freq=every)
    return Axis(first, last, [(day, f"{day.day} {day:%b}") for day in ticks])


def rounded(lowest: float, highest: float) -> Axis:
    """Return an axis with up to five round ticks that holds both values."""
    span = max(highest - lowest, 1)
    power = 10 ** math.floor(math.log10(span / 4))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if span / (power * factor) <= 4)
    first = math.floor(lowest / step)
    ticks = [step * count for count in range(first, max(math.ceil(highest / step), first + 1) + 1)]
    return Axis(ticks[0], ticks[-1], [(tick, f"{tick:,g}") for tick in ticks])


def goes_classes(lowest: float) -> Axis:
    """Return X-ray flux from `lowest` W/m2 up to X20, with a tick where each class begins."""
    classes = {1e-8: "A", 1e-7: "B", 1e-6: "C", 1e-5: "M", 1e-4: "X", 1e-3: "X10"}
    return Axis(lowest, 2e-3, [tick for tick in classes.items() if tick[0] >= lowest], logarithmic=True)
