"""Decide when a flare alert begins and ends, and write the text of its notices.

An alert begins when the probability of an M or X flare reaches the model's alert level. The alert ends
once the window of the last forecast that reached the level has passed, but never while data that the alert
used is missing.
"""

import re
from typing import Any

import pandas as pd

from heliaster.core.wording import listed
from heliaster.flares.data.events.classes import least_flux
from heliaster.flares.features.spots import DEGREES_A_DAY
from heliaster.flares.forecasting.display import location, main_target, percent, region_names
from heliaster.flares.forecasting.flags import MEANINGS
from heliaster.flares.inputs import INPUTS
from heliaster.outlook import sources
from heliaster.outlook.publishing.notices.state import Alert, News, Notices, spelled_time, stored_time
from heliaster.outlook.result import Outlook
from heliaster.tables import iso

SHORTEST_ALERT = pd.Timedelta(hours=24)

_FULL_DISK = "Full disk"
_LIMB_DEGREES = 90
_SOURCES = {"sharp": sources.SHARP, "summaries": sources.SUMMARIES, "flares": sources.FLARES}


def update_alerts(notices: Notices, outlook: Outlook) -> list[News]:
    """Update the standing alerts in `notices`. Return the alerts that begin, X before M, and then the alerts
    that end.
    """
    if outlook.flares is None:
        return []
    hours = main_target(outlook.flares).horizon_h
    hold = max(pd.Timedelta(hours=hours), SHORTEST_ALERT)
    rows = _watched_rows(outlook.flares, hours)
    lacking = {name for name in INPUTS if _SOURCES[name] in outlook.problems}

    # A replay of an earlier date drops the alerts of later dates, and sends no notice of that.
    alerts = [alert for alert in notices.alerts if stored_time(alert.last_reached) <= outlook.at + hold]
    alerts = _renamed_alerts(alerts, rows)

    changes = []
    for row in rows:
        if not row.alert:
            continue
        alert = _alert_of(row, alerts)
        if alert is None:
            alert = Alert(row.flare_class, row.region, row.region, iso(outlook.at))
            _update_region(alert, row)
            alerts.append(alert)
            changes.append(_alert_notice(alert, row, rows))
        alert.last_reached = iso(outlook.at)
        alert.inputs = sorted({*alert.inputs, *row.inputs.split()})

    notices.alerts = []
    for alert in alerts:
        has_run_out = outlook.at - stored_time(alert.last_reached) >= hold
        if has_run_out and lacking.isdisjoint(alert.inputs):
            changes.append(_cleared_notice(alert, _row_of(alert, rows), outlook.at))
        else:
            notices.alerts.append(alert)
    return changes


def _renamed_alerts(alerts: list[Alert], rows: list[Any]) -> list[Alert]:
    """Rename the alerts after their regions' present names, and merge alerts that now belong to the same region."""
    by_name: dict[tuple[str, str], Alert] = {}
    for alert in alerts:
        if (row := _row_of(alert, rows)) is not None:
            _update_region(alert, row)
        first = by_name.setdefault((alert.flare_class, alert.region), alert)
        first.last_reached = max(first.last_reached, alert.last_reached)
        first.inputs = sorted({*first.inputs, *alert.inputs})
    return list(by_name.values())


def _alert_of(row: Any, alerts: list[Alert]) -> Alert | None:
    """Return the standing alert for a forecast row's region and flare class, or None.

    The HARP's name also counts as a match, because JSOC sometimes omits a HARP's NOAA number from a few
    records.
    """
    for alert in alerts:
        if alert.flare_class == row.flare_class and row.region in (alert.region, alert.harp):
            return alert
    return None


def _watched_rows(table: pd.DataFrame, hours: int) -> list[Any]:
    """Return the forecast rows for M and X flares within `hours`, strongest class first and then likeliest first."""
    rows = table[table["horizon_h"] == hours]
    rows = rows.assign(region=region_names(rows), flux=rows["flare_class"].map(least_flux))
    # C flares get no notices, because they are nearly certain for years around a solar maximum.
    rows = rows[rows["flux"] >= least_flux("M")]
    return list(rows.sort_values(["flux", "probability"], ascending=False, kind="stable").itertuples())


def _row_of(alert: Alert, rows: list[Any]) -> Any:
    """Return the forecast row of an alert's region, even if the region has been renamed, or None if it is gone."""
    of_class = [row for row in rows if row.flare_class == alert.flare_class]
    same_name = [row for row in of_class if row.region == alert.region]
    renamed = [row for row in of_class if _single_names(alert.region) & _possible_names(row)]
    return next(iter(same_name + renamed), None)


def _single_names(region: str) -> set[str]:
    """Split the name of a HARP with several NOAA regions.

    >>> sorted(_single_names("AR 13664, 13668"))
    ['AR 13664', 'AR 13668']
    """
    if not region.startswith("AR "):
        return {region}
    return {f"AR {number}" for number in re.findall(r"\d+", region)}


def _possible_names(row: Any) -> set[str]:
    """Return every name that a row's region may have had: its NOAA numbers, its HARP, and its last rotation's
    number.
    """
    names = _single_names(row.region)
    if pd.notna(row.harpnum):
        names.add(f"HARP {row.harpnum}")
    if pd.notna(row.previous_ar):
        names.add(f"Old AR {row.previous_ar}")
    return names


def _update_region(alert: Alert, row: Any) -> None:
    """Update an alert from its region's forecast row: the name, the HARP, and when the region reaches the
    west limb.
    """
    alert.region = row.region
    if pd.notna(row.harpnum):
        alert.harp = f"HARP {row.harpnum}"
    if pd.notna(row.longitude) and pd.isna(row.due_time):
        days_to_the_limb = (_LIMB_DEGREES - row.longitude) / DEGREES_A_DAY
        alert.sets_at = iso((row.issue_time + pd.Timedelta(days=days_to_the_limb)).round("h"))


def _alert_notice(alert: Alert, row: Any, rows: list[Any]) -> News:
    """Write the notice that an alert has begun, with its probability, its causes and any caveats."""
    sentences = [_chance_sentence(row)]
    if row.region == _FULL_DISK:
        regions = [each for each in rows if each.flare_class == row.flare_class and each is not row]
        if regions:
            sentences.append(
                f"The likeliest source is {_in_words(regions[0].region)}, at {percent(regions[0].probability)}."
            )
    else:
        sentences += _reasons(row.drivers)
    sentences += [MEANINGS[flag] for flag in row.flags.split() if flag in MEANINGS]
    return _news("alert", alert, sentences)


def _cleared_notice(alert: Alert, row: Any, at: pd.Timestamp) -> News:
    """Write the notice that an alert is cleared. `row` is the region's forecast, or None if the region is gone."""
    name = _in_words(alert.region)
    name = name[0].upper() + name[1:]
    sentences = []
    if alert.first_name != alert.region:
        sentences.append(f"This alert began under the name {_in_words(alert.first_name)}.")
    if alert.sets_at and (sets_at := stored_time(alert.sets_at)) <= at:
        sentences.append(f"{name} set behind the west limb on {sets_at.day} {sets_at:%B %Y}.")
    elif row is None:
        sentences.append(f"{name} is no longer among the regions that are forecast.")
    if row is not None:
        sentences.append(_chance_sentence(row))
    last_reached = spelled_time(stored_time(alert.last_reached))
    sentences.append(f"The last forecast to reach the alert level was that of {last_reached}.")
    return _news("cleared", alert, sentences)


def _news(topic: str, alert: Alert, sentences: list[str]) -> News:
    """Give an alert's notice its title. The `topic` is "alert" or "cleared"."""
    title = f"{topic.capitalize()}: {alert.flare_class} flares from {_in_words(alert.region)}"
    return News(topic, f"{alert.flare_class} {alert.first_name}", title, " ".join(sentences), alert.region)


def _chance_sentence(row: Any) -> str:
    """Return a sentence that gives a forecast row's region, flare class, probability and window."""
    source = _in_words(row.region)
    if pd.notna(row.due_time):
        source += f" (due at the east limb on {row.due_time.day} {row.due_time:%B})"
    elif position := location(row.latitude, row.longitude):
        source += f" ({position})"
    return (
        f"The chance of a flare of class {row.flare_class} or stronger from {source} is {percent(row.probability)} "
        f"in the {row.horizon_h} hours from {spelled_time(row.issue_time)}."
    )


def _in_words(region: str) -> str:
    """Return a region's name for use within a sentence, such as "the Sun" for "Full disk"."""
    return "the Sun" if region == _FULL_DISK else region.replace("Old", "old")


def _reasons(drivers: str) -> list[str]:
    """Turn the text of a forecast's `drivers` column into sentences, without the details in brackets.

    >>> _reasons("raised by its spots (Fkc); lowered by its position; raised by flare history (2 M in 48 h)")
    ['The risk is raised by its spots and flare history.', 'The risk is lowered by its position.']
    """
    phrases = re.sub(r" \([^()]*\)", "", drivers).split("; ")
    sentences = []
    for verb in ("raised by ", "lowered by "):
        causes = [phrase.removeprefix(verb) for phrase in phrases if phrase.startswith(verb)]
        if causes:
            sentences.append(f"The risk is {verb}{listed(causes)}.")
    return sentences
