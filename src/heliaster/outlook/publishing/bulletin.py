"""The bulletin: a short plain-text forecast of flares, F10.7 and Ap, ready to be sent to readers."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from heliaster.core.wording import listed
from heliaster.cycle.futures.three_hourly import STORM_AP
from heliaster.cycle.space_weather import BURST_RATIO, THREE_HOURLY
from heliaster.flares.data.forecasts import is_full_disk
from heliaster.flares.forecasting.days import MOST_DAYS
from heliaster.flares.forecasting.display import location, main_rows, main_target, percent
from heliaster.flares.forecasting.flags import MEANINGS
from heliaster.outlook import sources, storms
from heliaster.outlook.comparison import BLACKOUT_LEVELS
from heliaster.outlook.issued import OURS
from heliaster.outlook.result import Outlook
from heliaster.reports.cycle.words import STORM_LIMITS
from heliaster.reports.flare_forecast.listed_flares import OLD_SCALE, flares_between

_WIDTH, _LABEL_WIDTH, _CELL_WIDTH = 72, 28, 11
_DAY = pd.Timedelta(days=1)
_MOST_REGIONS = 3
# The bulletin names a region if its chance of an M flare is at least this high.
_NOTABLE_PROBABILITY = 0.1
_NO_INDICES = "There is no forecast of F10.7 and Ap, because their record is missing or too old."
_NO_AP = "There is no forecast of Ap, because its record is too old."
_NOT_LIVE = {
    "replay": "REPLAY. This forecast was made afterwards, from archived data.",
    "simulated": "SIMULATED. This is an example, and not a real forecast.",
}
# These flags of the full disk get no sentence, because other parts of the bulletin cover them.
_SAID_ELSEWHERE = ("simulated", "flagged_regions")


def bulletin_text(outlook: Outlook) -> str:
    """Return the bulletin, in lines of at most 72 characters."""
    heading = [
        "HELIASTER SPACE WEATHER FORECAST",
        f"Issued {_day(outlook.at)} {outlook.at:%Y at %H:%M} UTC. All days and times are UTC.",
        _NOT_LIVE.get(outlook.kind, ""),
    ]
    blocks = [
        "\n".join(filter(None, heading)),
        _paragraph(*_missing_data(outlook)),
        "FLARES AND RADIO BLACKOUTS",
        _paragraph(*_recent_flares(outlook), str(outlook.nowcast.inputs.in_progress or "")),
        *_flare_forecast(outlook),
        _paragraph(*_other_forecasters(outlook)),
        "RADIO FLUX AND GEOMAGNETIC ACTIVITY",
        *_indices(outlook),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _missing_data(outlook: Outlook) -> list[str]:
    """Return sentences that name the missing data, and warn that the flare probabilities may be too low."""
    if not outlook.problems:
        return []
    sentences = [f"Missing or out of date: {listed(list(outlook.problems))}."]
    if outlook.flares is not None and outlook.lacking:
        sentences.append("The chances of flares use only the remaining data, and may be too low.")
    return sentences


def _recent_flares(outlook: Outlook) -> list[str]:
    """Return sentences that count the flares of the last 24 hours and name the strongest."""
    sentences = []
    if sources.FLARES in outlook.problems:
        sentences.append("The flare list is not up to date, so there may have been flares that it lacks.")
    recent = flares_between(outlook.nowcast.inputs.flares, outlook.at - _DAY, outlook.at)
    letters = [name[0] for name in recent["goes_class"]]
    counts = {letter: letters.count(letter) for letter in "XMC" if letter in letters}
    if counts:
        flare = recent.loc[recent["flux"].idxmax()]
        origin = "" if pd.isna(flare["noaa_ar"]) else f", from AR {int(flare['noaa_ar'])}"
        strongest = f"{flare['goes_class']} on {_day_and_time(flare['time'])}{origin}"
        if sum(counts.values()) == 1:
            sentences.append(f"The last 24 hours had one flare of class C or stronger: {strongest}.")
        else:
            of_each = listed([f"{count} {letter}" for letter, count in counts.items()])
            sentences.append(f"The last 24 hours had {of_each} flares. The strongest was {strongest}.")
        if flare["listed_as"]:
            sentences.append(OLD_SCALE)
    return sentences or ["No C, M or X flare is listed for the last 24 hours."]


def _flare_forecast(outlook: Outlook) -> list[str]:
    """Return the flare forecast's blocks of text: a summary, the full disk's table, and any caveats."""
    if outlook.flares is None:
        return [
            _paragraph(
                "There is no flare forecast, because no data is fresh enough. That does not mean a quiet Sun."
            )
        ]
    rows = main_rows(outlook.flares)
    flags = " ".join(rows["flags"][is_full_disk(rows)]).split()
    caveats = [MEANINGS.get(flag, "") for flag in flags if flag not in _SAID_ELSEWHERE]
    return [_paragraph(*_full_disk(outlook), *_regions(outlook)), _flare_table(outlook), _paragraph(*caveats)]


def _full_disk(outlook: Outlook) -> list[str]:
    """Return sentences on the full disk's flare probability, with yesterday's probability if that was logged."""
    assert outlook.flares is not None
    flare_class, hours = main_target(outlook.flares)
    states = []
    if outlook.spotless:
        states.append("spotless")
    if outlook.quiet:
        states.append("quiet")
    sentences = [f"The Sun is {listed(states)}."] if states else []
    for disk in outlook.changes.query("region == 'Full disk' and flare_class == @flare_class").itertuples():
        chance = f"The chance of a flare of class {flare_class} or stronger in the next {hours} hours is"
        before = ""
        # A fall that missing data has caused must not read as a calmer Sun.
        if outlook.yesterday.issued and pd.notna(disk.before) and not outlook.lacking:
            before = f" (it was {percent(disk.before)} on {_day_and_time(outlook.yesterday.time)})"
        sentences.append(f"{chance} {percent(disk.probability)}{before}.")
    return sentences


def _regions(outlook: Outlook) -> list[str]:
    """Return sentences on the regions likeliest to flare, the regions that have just set, and those without data."""
    sentences = []
    notable = outlook.regions[outlook.regions["probability"] >= _NOTABLE_PROBABILITY].head(_MOST_REGIONS)
    described = [f"{percent(row.probability)} for {_region(row, outlook.at)}" for row in notable.itertuples()]
    if described:
        first = notable.iloc[0]
        sentences.append(
            f"By region, the chance of {first['flare_class']} or stronger within {first['horizon_h']} hours is "
            f"{listed(described)}."
        )
    just_set = outlook.just_set[outlook.just_set["set_time"] > outlook.at - 2 * _DAY]
    if len(just_set):
        verb = "has" if len(just_set) == 1 else "have"
        sentences.append(f"{listed(list(just_set['region']))} {verb} gone over the west limb.")
    if unknown := [name for name in outlook.without_data["region"] if name.startswith("AR ")]:
        sentences.append(f"There is no usable data for {listed(unknown)}.")
    return sentences


def _region(region: Any, at: pd.Timestamp) -> str:
    """Return the name and position of one row of `Outlook.regions`, such as "AR 13664 (S19W10)"."""
    if pd.notna(region.due_time):
        when = "on" if region.due_time >= at.normalize() else "since"
        return f"old AR {region.noaa_ars} (due at the east limb {when} {_day(region.due_time)})"
    facts = [region.limb or location(region.latitude, region.longitude)]
    if not region.noaa_ars:
        facts.append(f"perhaps {region.may_be}" if region.may_be else "no NOAA number")
    known = ", ".join(filter(None, facts))
    return f"{region.region} ({known})" if known else region.region


def _flare_table(outlook: Outlook) -> str:
    """Return the text table of the full disk's probabilities of flares and radio blackouts.

    The columns are UTC days, or horizons if the model cannot forecast single days.
    """
    assert outlook.flares is not None
    if outlook.days is None:
        disk = outlook.flares[is_full_disk(outlook.flares)]
        title = "Chance within"
        windows = disk["horizon_h"].astype("str") + " h"
    else:
        disk = outlook.days[is_full_disk(outlook.days)]
        title = "Chance on each day"
        windows = disk["window_start"].map(_day).mask(disk["day"] == 0, "Rest of day")
    if disk.empty:
        return _paragraph("This model gives no chance for the full disk.")
    columns = list(windows.unique())
    rows = {}
    for flare_class, of_class in disk.groupby("flare_class", sort=False):
        chances = dict(zip(windows[of_class.index], of_class["probability"].map(percent), strict=True))
        rows[flare_class] = [chances.get(column, "-") for column in columns]
    flare_rows = {
        "X flare" if name == "X" else f"{name} flare or stronger": cells for name, cells in rows.items()
    }
    blackout_rows = {
        f"Radio blackout {level}": rows[name] for name, level in BLACKOUT_LEVELS.items() if name in rows
    }
    return _table(title, columns, flare_rows | blackout_rows)


def _other_forecasters(outlook: Outlook) -> list[str]:
    """Return a sentence for each other forecaster, with the chances of M and X flares on the next whole UTC day."""
    first_day = outlook.at.ceil("D")
    chances = outlook.by_day
    theirs = chances[(chances["region"] == "Full disk") & (chances["date"] == first_day)]
    theirs = theirs[(theirs["forecaster"] != OURS) & theirs["flare_class"].isin(list(BLACKOUT_LEVELS))]
    sentences = []
    for name, rows in theirs.groupby("forecaster", sort=False):
        figures = [f"{percent(row.probability)} for {row.flare_class}" for row in rows.itertuples()]
        sentences.append(f"For {_day(first_day)}, {name} gives {listed(figures)} flares.")
    return sentences


def _indices(outlook: Outlook) -> list[str]:
    """Return the blocks of text on F10.7, Ap and storms, for the days of the flare forecast."""
    if outlook.daily is None:
        return [_paragraph(_NO_INDICES)]
    last_day = outlook.at.ceil("D") + (MOST_DAYS - 1) * _DAY
    table = outlook.daily.table.assign(date=pd.to_datetime(outlook.daily.table["date"]))
    # From noon on, today is left out, because the forecast knows nothing of the hours that have passed.
    first_day = (outlook.at + _DAY / 2).normalize()
    coming = table[table["date"].between(first_day, last_day)]
    if coming.empty:
        return [_paragraph(_NO_INDICES)]
    rows = {}
    for index, label in (("f107_obs", "F10.7, sfu"), ("ap", "Ap")):
        if coming[index].notna().all():
            rows[label] = [f"{value:.0f}" for value in coming[index]]
            bands = zip(coming[f"{index}_p05"], coming[f"{index}_p95"], strict=True)
            rows[f"  90% range of {label.partition(',')[0]}"] = [
                f"{low:.0f}-{high:.0f}" for low, high in bands
            ]
    # The storm chances ignore coronal mass ejections. After strong flares they would be too low, so they are left out.
    if "Ap" in rows and not outlook.ejection_caution:
        rows["Storm, G1 or above"] = list(coming["chance_g1"].map(percent))
        rows["Storm, G3 or above"] = list(coming["chance_g3"].map(percent))
    return [
        _paragraph(*_last_observed(outlook), outlook.daily.staleness),
        _storm_caution(outlook),
        _table("Forecast", list(coming["date"].map(_day)), rows),
        _paragraph(STORM_LIMITS if "Ap" in rows else _NO_AP),
    ]


def _last_observed(outlook: Outlook) -> list[str]:
    """Return sentences on F10.7, Ap and any geomagnetic storm on the last day with observations."""
    assert outlook.daily is not None
    day = outlook.daily.as_of
    observed = outlook.daily.space_weather.observed.loc[day]
    values = {"F10.7 was {:.0f} sfu": observed["f107_obs"], "Ap was {:.0f}": observed["ap"]}
    known = [words.format(value) for words, value in values.items() if pd.notna(value)]
    sentences = [f"On {_day(day)}, the last day observed, {listed(known)}."] if known else []
    if observed["f107_obs"] > BURST_RATIO * outlook.daily.table["f107_obs"].iloc[0]:
        sentences.append("A radio burst probably raised that flux.")
    highest_ap = observed[THREE_HOURLY].max()
    if highest_ap >= STORM_AP["chance_g3"]:
        sentences.append("That day had a geomagnetic storm of level G3 or above.")
    elif highest_ap >= STORM_AP["chance_g1"]:
        sentences.append("That day had a geomagnetic storm of level G1 or G2.")
    return sentences


def _storm_caution(outlook: Outlook) -> str:
    """Return the paragraph that replaces the storm probabilities after a strong flare, or else ""."""
    if not outlook.ejection_caution:
        return ""
    return _paragraph(
        f"CAUTION: {outlook.ejection_caution}",
        "Storms are therefore not forecast here.",
        f"In the past, {percent(storms.STORM_RATES['G1'])} of the days after such flares had a storm of G1 or above,",
        f"and {percent(storms.STORM_RATES['G3'])} had one of G3 or above.",
    )


def _table(title: str, columns: Sequence[str], rows: Mapping[str, Sequence[str]]) -> str:
    """Return a plain-text table with `title` in its corner. `rows` maps each row's label to its cells."""
    lines = [
        label.ljust(_LABEL_WIDTH) + "".join(cell.rjust(_CELL_WIDTH) for cell in cells)
        for label, cells in [(title, columns), *rows.items()]
    ]
    return "\n".join(lines)


def _paragraph(*sentences: str) -> str:
    """Join the sentences that are not empty, and wrap them to the bulletin's width."""
    return textwrap.fill(" ".join(filter(None, sentences)), _WIDTH, break_on_hyphens=False)


def _day(time: pd.Timestamp) -> str:
    return f"{time.day} {time:%b}"


def _day_and_time(time: pd.Timestamp) -> str:
    return f"{_day(time)} at {time:%H:%M}"
