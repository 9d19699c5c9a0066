"""Combine the repeated spectra (visits) of each star, and test whether its radial velocity varies."""

import numpy as np
import pandas as pd

from heliaster.errors import InputError
from heliaster.spectra.diagnostics.rows import COLUMNS
from heliaster.spectra.io.catalogue import STAR_IDS, spellings_of, star_ids
from heliaster.spectra.io.visits import number_stars
from heliaster.tables import Table, describe

SNR_OF_EQUAL_ERRORS = 20
"""The S/N at which a label's random error equals its systematic error, which is the same on every visit."""

FALSE_ALARM_CHANCE = 0.001
"""A star's velocity is called variable if the chi-squared test of a constant velocity gives a smaller p-value."""

_MOST_DECIMALS = 30  # A user's label may be tiny in its own unit.
_STAR_COLUMNS = {
    "file": ("", "The star's first file"),
    "visits": ("", "The number of the star's spectra that could be measured"),
    "rv": ("km/s", "Weighted mean of the visits' radial velocities"),
    "rv_chi2": ("", "Reduced chi-squared of the visits' velocities about their mean"),
    "rv_range": ("km/s", "The highest of the visits' velocities minus the lowest"),
    "rv_variable": ("", "True if the velocities differ by more than their errors allow, as in a binary"),
    "good": ("", "True if the labels come from visits without flags"),
    "flags": ("", "The flags of the visits from which the labels come"),
}


def per_star(rows: pd.DataFrame) -> pd.DataFrame:
    """Combine the measurements of repeated spectra (visits) into one row for each star.

    Rows belong to the same star if they have the same `star_id`, `uid` or `gaia_source_id`, which
    `measure` copies from your `catalogue`. Without an id, rows within 3 arcseconds belong to the same star.

    Each label is the weighted mean of the star's unflagged visits, or of all its visits if all are flagged.
    More visits reduce a label's random error, but not its systematic error. The velocity is the weighted
    mean of all the visits, because the spectra of a binary are often flagged.

    Parameters
    ----------
    rows : DataFrame
        The table that `measure` returns.

    Returns
    -------
    DataFrame
        One row for each star, with its number of `visits`, its mean labels and velocity, and their errors.
        `rv_variable` is true if the velocities differ by more than their errors allow (p < 0.001).

    Examples
    --------
    >>> from heliaster import spectra
    >>> stars = per_star(spectra.measure("demo/spectra/simulated"))
    >>> stars[["visits", "teff", "rv_variable", "good"]].shape[1]
    4
    """
    if missing := [name for name in ("file", "obsid", "ra", "dec", "rv", "snr", "good") if name not in rows]:
        raise InputError(
            f"The table has no column {missing[0]}. Give `per_star` the whole table that `spectra.measure` returns."
        )
    # The model's labels stand before `snr`. Later columns may come from the user's catalogue.
    own_columns = list(rows.columns[: list(rows.columns).index("snr")])
    labels = [name for name in own_columns if f"{name}_err" in own_columns and name != "rv"]
    visits = _distinct_visits(rows, labels)
    by_star = visits.groupby("star")
    label_visits = visits[visits["good"] | ~by_star["good"].transform("any")]

    stars = by_star[[name for name in ("file", "star_id", "ra", "dec") if name in visits]].first()
    stars["visits"] = by_star.size()
    for label in labels:
        mean, error = _weighted_mean(label_visits, label)
        decimals = _decimals_of(visits[[label, f"{label}_err"]])
        stars[label], stars[f"{label}_err"] = mean.round(decimals), error.round(decimals)
    stars = stars.join(_velocities(visits))
    stars["good"] = by_star["good"].any()
    stars["flags"] = _all_flags(label_visits).reindex(stars.index, fill_value="")

    units, meanings = rows.attrs.get("units", {}), rows.attrs.get("descriptions", {})
    inherited = {name: (units.get(name, ""), meaning) for name, meaning in meanings.items()}
    return describe(
        stars.reset_index(drop=True), COLUMNS | inherited | _STAR_COLUMNS, **rows.attrs.get("identity", {})
    )


def _distinct_visits(rows: pd.DataFrame, labels: list[str]) -> pd.DataFrame:
    """Keep the catalogue's spectra for which any of the parameters in `labels` was measured, each only once.

    The new column `star` is a running index, which is the same for all the spectra of one star.
    """
    ids = star_ids(Table.of("the catalogue", rows, spellings_of(STAR_IDS))).to_numpy()
    visits = rows.assign(star_id=ids, flags=rows["flags"].fillna("")).dropna(subset=labels, how="all")
    visits = visits[visits["obsid"].isna() | ~visits.duplicated(["obsid", "mjd", "snr"])]
    visits["star"] = number_stars(visits["star_id"], visits["ra"].to_numpy(), visits["dec"].to_numpy())
    return visits if visits["star_id"].notna().any() else visits.drop(columns="star_id")


def _weighted_mean(visits: pd.DataFrame, name: str) -> tuple[pd.Series, pd.Series]:
    """Return each star's weighted mean of the column `name`, and the error of that mean.

    A visit's variance is the sum of a systematic floor s^2, which all the star's visits share, and its own
    noise n^2. The floor comes from the visit with the smallest error e: s^2 = e^2 / (1 + (20 / snr)^2).
    The mean has the weights 1 / n^2, and the variance s^2 + 1 / sum(1 / n^2).
    """
    visits = visits.dropna(subset=[name, f"{name}_err"]).sort_values(f"{name}_err")
    star = visits["star"]
    variance = visits[f"{name}_err"].astype(float).clip(lower=1e-9) ** 2
    snr = visits["snr"].clip(0.1, 1000).fillna(1000)
    own_floor = variance / (1 + (SNR_OF_EQUAL_ERRORS / snr) ** 2)
    floor = own_floor.groupby(star).transform("first")
    weight = 1 / (variance - floor)
    total_weight = weight.groupby(star).sum()
    mean = (weight * visits[name]).groupby(star).sum() / total_weight
    return mean, np.sqrt(floor.groupby(star).first() + 1 / total_weight)


def _decimals_of(values: pd.DataFrame) -> int:
    """Return the number of decimals to which a label and its error were rounded, and at least one."""
    numbers = values.to_numpy(float)
    for decimals in range(1, _MOST_DECIMALS):
        if np.allclose(numbers.round(decimals), numbers, rtol=1e-12, atol=0, equal_nan=True):
            return decimals
    return _MOST_DECIMALS


def _velocities(visits: pd.DataFrame) -> pd.DataFrame:
    """Return each star's mean velocity, and the chi-squared test of a constant velocity."""
    from scipy.special import chdtrc

    star, velocity = visits["star"], visits["rv"].where(visits["rv_err"] > 0)
    weight = (visits["rv_err"] ** -2.0).where(velocity.notna())
    mean = (weight * velocity).groupby(star).sum(min_count=1) / weight.groupby(star).sum()
    count = velocity.groupby(star).count()
    degrees_of_freedom = (count - 1).where(count > 1)
    chi2 = (weight * (velocity - star.map(mean)) ** 2).groupby(star).sum()
    # The mean of a varying velocity is only as sure as the scatter of the visits allows.
    scatter_error = np.sqrt(chi2 / degrees_of_freedom / weight.groupby(star).sum())
    formal_error = _weighted_mean(visits, "rv")[1].reindex(mean.index)
    velocity_range = velocity.groupby(star).max() - velocity.groupby(star).min()
    return pd.DataFrame(
        {
            "rv": mean.round(2),
            "rv_err": np.fmax(formal_error, scatter_error).round(2),
            "rv_chi2": (chi2 / degrees_of_freedom).round(2),
            "rv_range": velocity_range.where(count > 1).round(2),
            "rv_variable": chdtrc(degrees_of_freedom, chi2) < FALSE_ALARM_CHANCE,
        }
    )


def _all_flags(visits: pd.DataFrame) -> pd.Series:
    """Return, for each flagged star, the distinct flags of its visits, separated by spaces."""
    flagged = visits[~visits["good"]]
    words = (
        flagged.assign(word=flagged["flags"].str.split()).explode("word").drop_duplicates(["star", "word"])
    )
    return words.groupby("star")["word"].agg(" ".join).astype("str")
