"""Simulated sunspot records and space-weather files. They support no claim of skill."""

import numpy as np
import pandas as pd


def simulated_monthly(start="1749-01", end="2024-12", seed=0):
    """Skewed humps of random height and length, with the scatter of monthly means."""
    generator = np.random.default_rng(seed)
    months = pd.period_range(start, end, freq="M")
    cycles = [
        generator.uniform(100, 250)
        * np.sin(np.pi * np.linspace(0, 1, generator.integers(120, 145)) ** 0.7) ** 2
        for _ in range(len(months) // 120 + 2)
    ]
    level = np.concatenate(cycles)[60 : 60 + len(months)] + 6
    return pd.Series(((np.sqrt(level) + generator.normal(size=len(months))) ** 2).round(1), months)


def silso_text(monthly):
    return "".join(
        f"{month.year};{month.month:02d};{month.year + month.month / 13:.3f};{value:6.1f}; -1.0;   -1;1\n"
        for month, value in monthly.items()
    )


def cssi_text(monthly, last_day=None, scatter=None):
    """Each day has its month's number, a flux of 65 + 0.6 times that, and an Ap of 7.

    With a generator as `scatter`, the numbers vary from day to day.
    """
    days = pd.date_range(monthly.index[0].start_time, last_day or monthly.index[-1].end_time)
    numbers = monthly.reindex(days.to_period("M")).ffill()
    if scatter is not None:
        numbers *= scatter.uniform(0.8, 1.2, len(days))
    rows = [
        f"{day} 2000  1{' 20' * 8} 160{'   7' * 9} 0.4 2{number:4.0f}{65 + 0.6 * number:6.1f} 0"
        + f"{65 + 0.6 * number:6.1f}" * 5
        for day, number in zip(days.strftime("%Y %m %d"), numbers, strict=True)
    ]
    header = [
        "DATATYPE CssiSpaceWeather",
        "VERSION 1.2",
        f"NUM_OBSERVED_POINTS {len(rows)}",
        "BEGIN OBSERVED",
    ]
    return "\n".join([*header, *rows, "END OBSERVED", "BEGIN MONTHLY_PREDICTED", "END MONTHLY_PREDICTED", ""])
