"""Simulated regions and flares, for examples, tests and timing. They support no claim of skill."""

import numpy as np
import pandas as pd

from heliaster.flares.data.events.classes import CLASS_FLUX
from heliaster.flares.data.sharp import STEP

# Numbers that real regions will not reach for decades.
FIRST_HARP, FIRST_REGION = 90_001, 29_001
_RECORDS_A_DAY = 15
_RECORDS_PER_REGION = 12 * _RECORDS_A_DAY


def simulate(
    regions: int = 40, *, start: str = "2031-01-01", days_apart: float = 2, seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Simulate the SHARP records and the flares of a sequence of active regions.

    Each region crosses the disc in 12 days, and flares at a rate that rises steeply with its free magnetic
    energy.

    Parameters
    ----------
    regions
        The number of regions.
    start
        The date on which the first region appears.
    days_apart
        The time between the appearances of two regions, in days.
    seed
        The seed of the random numbers.

    Returns
    -------
    tuple of pandas.DataFrame
        The near-real-time SHARP records, 96 minutes apart, and the flare list. Both have a column `simulated`.
    """
    generator = np.random.default_rng(seed)
    records, flares = [], []
    for region in range(regions):
        born = pd.Timestamp(start) + round(region * days_apart * _RECORDS_A_DAY) * STEP
        region_records = _region_records(generator, born).assign(
            HARPNUM=FIRST_HARP + region, NOAA_ARS=FIRST_REGION + region % 999
        )
        records.append(region_records)
        flares.append(_region_flares(generator, region_records))
    sharp = pd.concat(records, ignore_index=True).assign(series="nrt", simulated=True)
    keys = ["HARPNUM", "T_REC", "NOAA_ARS", "series", "simulated"]
    events = pd.concat(flares).sort_values("start", ignore_index=True).assign(simulated=True)
    return sharp[[*keys, *sharp.columns.drop(keys)]], events


def summaries_of(records: pd.DataFrame) -> pd.DataFrame:
    """Return simulated daily region summaries that match the SHARP `records` from `simulate`."""
    days = records[records["T_REC"] == records["T_REC"].dt.normalize()]
    area = (days["USFLUX"] / 1e21).round() * 10
    size = np.digitize(area, [50, 150, 400])
    stress = np.digitize(days["TOTPOT"], [4e23, 1e24])
    latitude = days["LAT_FWT"].map(lambda north: f"{'S' if north < 0 else 'N'}{abs(north):02.0f}")
    longitude = days["LON_FWT"].map(lambda west: f"{'E' if west < 0 else 'W'}{abs(west):02.0f}")
    columns = {
        "date": days["T_REC"].dt.strftime("%Y-%m-%d"),
        "region": days["NOAA_ARS"],
        "location": latitude + longitude,
        "area": area.astype(int),
        "spot_class": np.take(["Cso", "Dao", "Dai", "Ekc"], size),
        "extent": 4 + 3 * size,
        "spots": (1 + area // 20).astype(int),
        "mag_class": np.take(["Beta", "Beta-Gamma", "Beta-Gamma-Delta"], stress),
    }
    return pd.DataFrame(columns).assign(simulated=True).sort_values(["date", "region"], ignore_index=True)


def _region_records(generator: np.random.Generator, born: pd.Timestamp) -> pd.DataFrame:
    """Simulate one region's SHARP keywords. Its flux rises and falls, and its magnetic stress is a random walk."""
    days = np.arange(_RECORDS_PER_REGION) / _RECORDS_A_DAY
    peak_day = generator.uniform(5, 10)
    flux = generator.normal(22.4, 0.3) - ((days - peak_day) / 9) ** 2
    stress = generator.normal(0, 0.12) + np.cumsum(generator.normal(0, 0.006, len(days)))

    def keyword(offset: float, stress_power: float, noise: float) -> np.ndarray:
        return 10 ** (flux + offset + stress_power * stress + generator.normal(0, noise, len(days)))

    return pd.DataFrame(
        {
            "T_REC": pd.date_range(born, periods=len(days), freq=STEP),
            "TOTUSJH": keyword(-19.1, 1, 0.015),
            "TOTPOT": keyword(1.15, 2, 0.015),
            "TOTUSJZ": keyword(-8.8, 0.5, 0.015),
            "ABSNJZH": keyword(-20.1, 2.5, 0.08),
            "SAVNCPP": keyword(-9.4, 2, 0.08),
            "USFLUX": keyword(0, 0, 0.01),
            "LAT_FWT": generator.choice([-1, 1]) * generator.uniform(8, 25),
            "LON_FWT": 13.3 * (days - 6),
        }
    )


def _region_flares(generator: np.random.Generator, records: pd.DataFrame) -> pd.DataFrame:
    """Draw one region's flares from a Poisson process whose rate rises with the free energy, TOTPOT."""
    per_day = 0.3 + 2 * np.minimum(records["TOTPOT"] / 4e23, 4) ** 1.5
    parents = records.loc[records.index.repeat(generator.poisson(per_day / _RECORDS_A_DAY))]
    start = parents["T_REC"] + pd.to_timedelta(generator.integers(0, 96, len(parents)), "min")
    # Flare sizes follow a power law, whose lower end rises with the free energy.
    flux = 8e-7 * (1 + parents["TOTPOT"] / 1e24) * (1 + generator.pareto(1.1, len(parents)))
    classes = []
    for value in np.minimum(flux, 9e-4):
        letter = max((name for name in CLASS_FLUX if CLASS_FLUX[name] <= value), key=CLASS_FLUX.__getitem__)
        classes.append(f"{letter}{min(value / CLASS_FLUX[letter], 9.9):.1f}")
    peak = start + pd.Timedelta(minutes=8)
    return pd.DataFrame({"start": start, "peak": peak, "goes_class": classes, "noaa_ar": parents["NOAA_ARS"]})
