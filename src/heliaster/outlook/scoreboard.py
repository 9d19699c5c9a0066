"""The ISES XML that CCMC's Flare Scoreboard takes: one message for each forecast window."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

import pandas as pd

from heliaster.flares.data.forecasts import is_full_disk
from heliaster.outlook.regions import location
from heliaster.outlook.result import Outlook

# On the Scoreboard "M" means M alone, and "M+" M or stronger.
_BINS = {"C": "C+", "M": "M+", "X": "X"}
_TIME = "%Y-%m-%dT%H:%M:%SZ"


def scoreboard_xml(outlook: Outlook, hours: int) -> str | None:
    """Return the message for a horizon, if it was forecast. HARPs with no NOAA number are left out."""
    if outlook.flares is None or (rows := outlook.flares[outlook.flares["horizon_h"] == hours]).empty:
        return None
    issued, message = outlook.at.strftime(_TIME), Element("message")
    forecast = SubElement(message, "forecast")
    basis = "SRS" if outlook.nowcast.why_no_sharp else "SHARP"
    SubElement(forecast, "method").text = f"Heliaster_{basis}" + f"_{outlook.kind}" * (outlook.kind != "live")
    SubElement(forecast, "issuetime").text = issued
    window = SubElement(forecast, "predictionwindow")
    SubElement(window, "starttime").text = issued
    SubElement(window, "endtime").text = (outlook.at + pd.Timedelta(hours=hours)).strftime(_TIME)
    if len(whole_disk := rows[is_full_disk(rows)]):
        _add_entries(_add_group(forecast, "Full Disk"), whole_disk)
    # Where two HARPs carry the same numbers, the riskier one speaks for them.
    for region in outlook.regions.query("noaa_ars != ''").drop_duplicates("noaa_ars").itertuples():
        group = _add_group(forecast, "Region")
        for number in sorted(map(int, region.noaa_ars.split(",")), key=lambda number: number != region.main):
            source = SubElement(group, "sourceregion")
            SubElement(source, "id", scheme="NOAA_AR_numbering_scheme").text = f"{number % 10_000:04d}"
            if place := location(region.latitude, region.longitude):
                SubElement(source, "location", time=issued).text = place
        _add_entries(group, rows[rows["noaa_ars"] == region.noaa_ars])
    indent(message)
    return tostring(message, encoding="unicode") + "\n"


def _add_group(forecast: Element, kind: str) -> Element:
    group = SubElement(forecast, "group")
    SubElement(group, "forecasttype").text = kind
    return group


def _add_entries(group: Element, rows: pd.DataFrame) -> None:
    for row in rows.drop_duplicates("flare_class").itertuples():
        entry = SubElement(group, "entry")
        SubElement(entry, "fluxbin", name=_BINS[row.flare_class])
        SubElement(SubElement(entry, "probability"), "value").text = f"{row.probability:.4f}"
