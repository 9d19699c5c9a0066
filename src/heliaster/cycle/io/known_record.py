"""Check a user's file against the bundled record, to catch values that are not what their column says.

The comparison detects version 1 sunspot numbers, Kp given as Ap, and observed F10.7 mistaken for adjusted F10.7.
"""

import numpy as np
import pandas as pd

from heliaster.core.progress import input_notes
from heliaster.cycle.io.bundled import bundled_space_weather, known_numbers
from heliaster.errors import InputError, warn
from heliaster.tables import Table, choice

# Fractions of the version 2 total sunspot number. Version 1 is 0.6 of it before 1947, and about 0.7 since.
_LOWEST_VERSION_1, _LOWEST_VERSION_2, _HIGHEST_VERSION_2 = 0.57, 0.82, 1.25
_FEW_SPOTS = 30  # a ratio of smaller sunspot numbers means little
_MONTHS_TO_DOUBT = 132

# To compare scales, a column needs this many values in common with the bundled record, and this correlation with it.
# Observed months correlate at 0.9 with the fitted curves that replace the bundled record before 1957.
_SAME_MONTHS = (3, 0.75)
_SAME_DAYS = (14, 0.9)

# For each column, the largest relative difference from the bundled days, and what the message asks for instead.
_SCALES = {
    "f107_obs": (0.05, "the observed flux in sfu"),
    "f107_adj": (0.05, "the adjusted flux in sfu, without URSI's factor of 0.9"),
    "f107": (0.05, "the flux in sfu, without URSI's factor of 0.9"),
    "ap": (0.2, "the day's Ap, not Kp"),
}
_FLUX_KINDS = {"f107_obs": "the observed flux", "f107_adj": "the flux adjusted to 1 AU"}
_MIN_DAYS_FOR_FLUX_KIND = 5
_HIGHEST_USUAL_FLUX = 400  # no five days on record have had so high a median
_HIGHEST_KP = 9
_USUAL_CALM_DAYS = 14
_LONGEST_CALM_DAYS = 100  # since 1957, Ap has stayed at 9 or less for at most 88 days running


def require_total_number(table: Table, role: str, monthly: pd.Series) -> None:
    """Raise `InputError` if the `monthly` values of the column `role` are not version 2 total sunspot numbers."""
    known = known_numbers().reindex(monthly.index)
    scale = _scale(monthly, known, *_SAME_MONTHS, lowest=_FEW_SPOTS)
    if scale is None and (monthly + known).count() >= _MONTHS_TO_DOUBT:
        warn(
            f"{table.name}: the series does not follow the known sunspot record. "
            "Check its dates, and that the right column was read."
        )
    elif wrong_kind := _wrong_kind_of_number(scale):
        raise InputError(
            f"{table.name}: the column {table.header(role)!r} holds {wrong_kind}. "
            f"Give the version 2 total sunspot number, as in SILSO's SN_m_tot_V2.0.csv.{table.offer(role)}"
        )


def checked_days(table: Table, days: pd.DataFrame) -> pd.DataFrame:
    """Check a table's consecutive `days` against the bundled record, and return them ready for use.

    F10.7 or Ap on a wrong scale raises `InputError`. Sunspot numbers on a wrong scale are dropped with a warning,
    because other sources can supply them. A column `f107` of unstated kind is copied to `f107_obs` or `f107_adj`,
    whichever it matches.
    """
    known = bundled_space_weather().observed.reindex(days.index)
    known["f107"] = known["f107_obs"]
    for role, (tolerance, remedy) in _SCALES.items():
        scale = _scale(days[role], known[role], *_SAME_DAYS)
        if scale and abs(scale - 1) > tolerance:
            problem = f"holds {scale:.2g} times the published values for the same days"
        elif days[role].median() > _HIGHEST_USUAL_FLUX:
            problem = f"is mostly above {_HIGHEST_USUAL_FLUX}, which is too high for F10.7 or Ap"
        else:
            continue
        raise InputError(f"{table.name}: the column {table.header(role)!r} {problem}. Give {remedy}.")
    _refuse_kp(table, days["ap"], known["ap"])
    if wrong_kind := _wrong_kind_of_number(_scale(days["ssn"], known["ssn"], *_SAME_DAYS)):
        warn(f"{table.name}: the column {table.header('ssn')!r} holds {wrong_kind}, and is not used.")
        days = days.assign(ssn=np.nan)
    return _with_flux_of_known_kind(table, days, known)


def _scale(
    given: pd.Series, known: pd.Series, fewest: int, correlation: float, lowest: float = 0
) -> float | None:
    """Return the median ratio of `given` to `known`, over the dates on which `known` is above `lowest`.

    The result is None if there are fewer than `fewest` such dates, or if the square roots of the two series do
    not correlate above `correlation`.
    """
    pairs = np.array([given, known])
    pairs = pairs[:, np.isfinite(pairs).all(axis=0)]
    large = pairs[:, pairs[1] > lowest]
    both_vary = large.shape[1] >= fewest and np.ptp(pairs, axis=1).all()
    if not both_vary or np.corrcoef(np.sqrt(pairs))[0, 1] <= correlation:
        return None
    return float(np.median(large[0] / large[1]))


def _wrong_kind_of_number(scale: float | None) -> str:
    """Describe what a column that is `scale` times the version 2 sunspot number holds, or return "" if it is right."""
    if scale is None or _LOWEST_VERSION_2 <= scale <= _HIGHEST_VERSION_2:
        return ""
    if scale > 1:
        kind = "another quantity"
    elif scale >= _LOWEST_VERSION_1:
        kind = "version 1 numbers"
    else:
        kind = "one hemisphere, or a count of another kind"
    return f"{kind} ({scale:.0%} of the version 2 total)"


def _refuse_kp(table: Table, ap: pd.Series, known: pd.Series) -> None:
    """Raise `InputError` if a column of Ap never exceeds 9, and so seems to hold Kp.

    The column passes if it matches the bundled days, has three-hourly ap beside it, or is a calm spell of under
    14 days. Up to 100 days also pass if the user named the column as Ap.
    """
    ap = ap.dropna()
    differences = (ap - known).dropna().abs()
    is_known = len(differences) > 0 and differences.max() < 1
    if ap.empty or ap.max() > _HIGHEST_KP or "ap1" in table or is_known:
        return
    header = repr(table.header("ap"))
    problem = f"{table.name}: the column {header} never exceeds {_HIGHEST_KP} in {len(ap)} days, so it seems to hold Kp"
    if len(ap) > _LONGEST_CALM_DAYS:
        raise InputError(f"{problem}. Give the day's Ap, not Kp.")
    is_a_calm_spell = len(ap) < _USUAL_CALM_DAYS and (ap % 1 == 0).all()  # Ap is a whole number
    if not is_a_calm_spell and "ap" not in table.chosen:
        raise InputError(
            f"{problem}. Give the day's Ap, not Kp. If it is Ap, say so with {choice('ap', header)}."
        )


def _with_flux_of_known_kind(table: Table, days: pd.DataFrame, known: pd.DataFrame) -> pd.DataFrame:
    """Return `days` with F10.7 in the right column. The observed and the adjusted flux differ by up to 3.4%.

    A flux of unstated kind is identified from the `known` days. A flux that cannot be identified, or that
    contradicts its header, raises `InputError`. If the user named the column, a contradiction only gives a
    warning.
    """
    stated_roles = [role for role in _FLUX_KINDS if role in table]
    for role in stated_roles:
        kind = _flux_kind(days[role], known)
        if kind not in (role, None):
            header = repr(table.header(role))
            problem = (
                f"{table.name}: the column {header} is given as {_FLUX_KINDS[role]}, "
                f"but matches {_FLUX_KINDS[kind]} in the published record."
            )
            if role not in table.chosen:
                raise InputError(f"{problem} Say which it is, such as with {choice(kind, header)}.")
            warn(problem)
    if stated_roles:
        return days
    kind = _flux_kind(days["f107"], known)
    if kind is None:
        header = repr(table.header("f107"))
        raise InputError(
            f"{table.name}: the F10.7 in column {header} could be the observed flux or the one adjusted to 1 AU. "
            f"Say which, with {choice('f107_obs', header)} or {choice('f107_adj', header)}."
        )
    input_notes.info(
        f"{table.name}: the column {table.header('f107')!r} matches {_FLUX_KINDS[kind]} in the published record, "
        "and is read as that."
    )
    return days.assign(**{kind: days["f107"]})


def _flux_kind(flux: pd.Series, known: pd.DataFrame) -> str | None:
    """Return "f107_obs" or "f107_adj", whichever column of the `known` days matches `flux`, or None for neither."""
    difference = known["f107_adj"] - known["f107_obs"]
    # This is 0 for an observed flux and 1 for an adjusted one. Days on which the two nearly agree tell nothing.
    position = ((flux - known["f107_obs"]) / difference.where(difference.abs() > 1)).dropna()
    for kind, expected in (("f107_obs", 0), ("f107_adj", 1)):
        if len(position) >= _MIN_DAYS_FOR_FLUX_KIND and (position - expected).abs().median() < 0.25:
            return kind
    return None
