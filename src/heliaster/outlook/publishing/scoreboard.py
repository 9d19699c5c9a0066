"""Write flare forecasts as the ISES XML messages that CCMC's Flare Scoreboard accepts, one for each window."""

from collections import defaultdict
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import pandas as pd

from heliaster.flares.data.forecasts import is_full_disk
from heliaster.flares.forecasting.display import location
from heliaster.outlook.result import Outlook

# On the Scoreboard "M" means M alone, and "M+" M or stronger.
_BINS = {"C": "C+", "M": "M+", "X": "X"}
_TIME = "%Y-%m-%dT%H:%M:%SZ"


def scoreboard_xml(outlook: Outlook, hours: int) -> str | None:
    """Return the Scoreboard message for the `hours` after the issue time, or None if they were not forecast."""
    if outlook.flares is None or (rows := outlook.flares[outlook.flares["horizon_h"] == hours]).empty:
        return None
    return _message(outlook, rows, outlook.at, outlook.at + pd.Timedelta(hours=hours))


def scoreboard_day_xml(outlook: Outlook, day: int) -> str | None:
    """Return the Scoreboard message for one UTC day, or None if the model cannot forecast single days.

    Day 1 is the first whole UTC day from the issue time on.
    """
    if outlook.days is None:
        return None
    rows = outlook.days[outlook.days["day"] == day]
    return _message(outlook, rows, rows["window_start"].iloc[0], rows["window_end"].iloc[0])


def _message(outlook: Outlook, rows: pd.DataFrame, start: pd.Timestamp, end: pd.Timestamp) -> str:
    """Return the XML message for the forecast `rows` of one window. HARPs with no NOAA number are left out."""
    issued = outlook.at.strftime(_TIME)
    message = Element("message")
    forecast = SubElement(message, "forecast")
    basis = "SRS" if outlook.nowcast.why_no_sharp else "SHARP"
    suffix = "" if outlook.kind == "live" else f"_{outlook.kind}"
    SubElement(forecast, "method").text = f"Heliaster_{basis}{suffix}"
    SubElement(forecast, "issuetime").text = issued
    window = SubElement(forecast, "predictionwindow")
    SubElement(window, "starttime").text = start.strftime(_TIME)
    SubElement(window, "endtime").text = end.strftime(_TIME)
    chances: dict[str, dict[str, float]] = defaultdict(dict)
    for row in rows[is_full_disk(rows) | (rows["noaa_ars"] != "")].itertuples():
        chances[row.noaa_ars].setdefault(row.flare_class, row.probability)
    if "" in chances:
        _add_entries(_add_group(forecast, "Full Disk"), chances[""])
    # If two HARPs share a NOAA number, the higher probability is sent. A returning region has no new number yet.
    regions = outlook.regions[(outlook.regions["noaa_ars"] != "") & outlook.regions["due_time"].isna()]
    numbered = regions.assign(number=regions["noaa_ars"].str.split(",")).explode("number")
    for region in numbered.drop_duplicates("number").itertuples():
        group = _add_group(forecast, "Region")
        source = SubElement(group, "sourceregion")
        last_four_digits = f"{int(region.number) % 10_000:04d}"
        SubElement(source, "id", scheme="NOAA_AR_numbering_scheme").text = last_four_digits
        if place := location(region.latitude, region.longitude):
            SubElement(source, "location", time=issued).text = place
        _add_entries(group, chances[region.noaa_ars])
    indent(message)
    return tostring(message, encoding="unicode") + "\n"


def _add_group(forecast: Element, kind: str) -> Element:
    """Add and return the XML element for the "Full Disk" or for one "Region"."""
    group = SubElement(forecast, "group")
    SubElement(group, "forecasttype").text = kind
    return group


def _add_entries(group: Element, chances: dict[str, float]) -> None:
    """Add an XML entry to `group` for each flare class in `chances`, with the class's probability."""
    for flare_class, name in _BINS.items():
        if flare_class in chances:
            entry = SubElement(group, "entry")
            SubElement(entry, "fluxbin", name=name)
            SubElement(SubElement(entry, "probability"), "value").text = f"{chances[flare_class]:.4f}"
