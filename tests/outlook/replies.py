"""The archives' replies for one moment, built from tables of records, flares and summaries."""

import io
import re
from functools import cache
from pathlib import Path

import pandas as pd
from PIL import Image, ImageDraw

from heliaster.cycle.io.bundled import bundled_record
from heliaster.flares.data.events.classes import least_flux
from heliaster.flares.data.simulation import FIRST_REGION, simulate
from tests.services.loopback import jsoc_reply

AT = pd.Timestamp("2031-02-10T10:00")
DAY = pd.Timedelta(days=1)
ACTIVE = AT - 13 * DAY
"""A time at which the simulated Sun alerts."""


def simulated_sun(regions=24, days_apart=2, start="2031-01-01", first_region=19_001):
    """Return simulated records, flares and summaries, not marked as simulated, since no archive marks them."""
    records, flares = simulate(regions, start=start, days_apart=days_apart)
    # SWPC's feeds hold only a region's last four digits.
    records = records.drop(columns="simulated").assign(
        NOAA_ARS=records["NOAA_ARS"] - FIRST_REGION + first_region
    )
    flares = flares.drop(columns="simulated").assign(noaa_ar=flares["noaa_ar"] - FIRST_REGION + first_region)
    flares.loc[(flares["start"] - AT).abs().idxmin(), "goes_class"] = "M2.0"
    daily = records[records["T_REC"] == records["T_REC"].dt.normalize()]
    big = daily["TOTPOT"] > 5e23
    places = zip(daily["LAT_FWT"], daily["LON_FWT"], strict=True)
    summaries = pd.DataFrame(
        {
            "date": daily["T_REC"],
            "region": daily["NOAA_ARS"],
            "location": [f"{'NS'[b < 0]}{abs(b):02.0f}{'WE'[w < 0]}{abs(w):02.0f}" for b, w in places],
            "area": (daily["USFLUX"] / 1e20).round(-1),
            "spot_class": big.map({True: "Ekc", False: "Cso"}),
            "extent": 5 + 8 * big,
            "number_spots": 4 + 20 * big,
            "mag_class": big.map({True: "BGD", False: "B"}),
        }
    )
    return records, flares, summaries


def sharp_reply(records):
    return jsoc_reply(
        records.assign(T_REC=records["T_REC"].dt.strftime("%Y.%m.%d_%H:%M:%S_TAI")).to_dict("list")
    )


def serve_jsoc(archives, records, at):
    """Answer for the HARPs of the last frame before `at`."""
    known = records[records["T_REC"] <= at]
    frame = known[known["T_REC"] == known["T_REC"].max()]
    archives.on("mharp", sharp_reply(frame[["T_REC", "HARPNUM", "NOAA_ARS"]]))
    for harpnum in frame["HARPNUM"]:
        archives.on(rf"sharp_720s_nrt\[{harpnum}\]", harp_reply(known[known["HARPNUM"] == harpnum]))


def harp_reply(records):
    """Answer with one HARP's records, or with those from the start of the span that is asked for."""

    def reply(handler):
        start = re.search(r"\[([\d.]+)_([\d:]+)_TAI/", handler.query["ds"])
        return (
            sharp_reply(records[records["T_REC"] >= " ".join(start.groups())])
            if start
            else sharp_reply(records)
        )

    return reply


def serve_months(archives, records, flares):
    """Answer JSOC's queries for a span of days, and NCEI's for daily event files."""

    def span(handler):
        first, days = re.search(r"\[([\d.]+)_00:00:00_TAI/(\d+)d@96m\]", handler.query["ds"]).groups()
        start = pd.Timestamp(first)
        found = records[records["T_REC"].between(start, start + int(days) * DAY, inclusive="left")]
        reply = sharp_reply(found.filter(handler.query["key"].split(",")))
        for segment in filter(None, handler.query.get("seg", "").split(",")):
            paths = [f"/SUM1/D{row}/S00000/{segment}.fits" for row in found.index]
            reply.get("segments", []).append({"name": segment, "values": paths})
        return reply

    by_day = dict(list(flares.groupby(flares["start"].dt.normalize())))

    def daily(handler):
        day = pd.Timestamp(re.search(r"(\d{8})events", handler.path)[1])
        lines = [f":Product: {day:%Y%m%d}events.txt", f":Date: {day:%Y %m %d}"]
        for row in by_day.get(day, flares[:0]).itertuples():
            clocks = f"{row.start:%H%M}   {row.peak:%H%M}      {row.peak:%H%M}"
            lines.append(
                f"1000 {clocks}  G16  5   XRA  1-8A  {row.goes_class}  1.0E-03  {row.noaa_ar % 10_000}"
            )
        return "\n".join(lines) + "\n"

    archives.on("@96m", span)
    archives.on(r"\d{8}events.txt", daily)


def events_feed(flares, at):
    listed = flares[flares["peak"].between(at - 30 * DAY, at)]
    return [
        {
            "begin_datetime": row.start.isoformat(),
            "max_datetime": row.peak.isoformat(),
            "end_datetime": (row.peak + pd.Timedelta(minutes=10)).isoformat(),
            "bin": 1000,
            "observatory": "G16",
            "type": "XRA",
            "particulars1": row.goes_class,
            "particulars2": "1.0E-03",
            "region": int(row.noaa_ar) % 10_000 or None,
        }
        for row in listed.itertuples()
    ]


def xray_flares_feed(flares, at):
    listed = flares[flares["peak"].between(at - 7 * DAY, at)]
    return [
        {
            "time_tag": f"{row.start:%FT%TZ}",
            "begin_time": f"{row.start:%FT%TZ}",
            "begin_class": "B5.0",
            "max_time": f"{row.peak:%FT%TZ}",
            "max_class": row.goes_class,
            "max_xrlong": least_flux(row.goes_class),
            "max_ratio": 0.1,
            "max_ratio_time": f"{row.peak:%FT%TZ}",
            "current_int_xrlong": 0.001,
            "end_time": f"{row.peak + pd.Timedelta(minutes=10):%FT%TZ}",
            "end_class": "B9.0",
            "satellite": 18,
        }
        for row in listed.itertuples()
    ]


@cache
def xrays_feed(at):
    """Both bands, every 10 minutes: B5.0 in the one that gives the class."""
    return [
        {"time_tag": f"{time:%FT%TZ}", "energy": energy, "flux": flux}
        for time in pd.date_range(at - 7 * DAY, at, freq="10min")
        for energy, flux in (("0.05-0.4nm", 2e-8), ("0.1-0.8nm", 5e-7))
    ]


def serve_picture(archives, taken, jpeg=None):
    archives.on("image_times", {"first": "20100501_000000", "last": f"{taken:%Y%m%d_%H%M%S}"})
    archives.on(f"sdo/{taken:%Y/%m/%d/%Y%m%d_%H%M%S}_Ic_4k.jpg", jpeg or picture())


def picture(cut_off=0, pixels=1024):
    """Return a JPEG like SDO's: an orange disc and a caption. `cut_off` pixels of its top are in Earth's shadow."""
    image, jpeg = Image.new("RGB", (1024, 1024)), io.BytesIO()
    pen = ImageDraw.Draw(image)
    pen.ellipse((40, 40, 984, 984), "#f08c14")
    pen.rectangle((0, 0, 1024, cut_off), "black")
    pen.text((8, 1005), "SDO/HMI Quick-Look Continuum", "white")
    image.resize((pixels, pixels), Image.Resampling.NEAREST).save(jpeg, "JPEG")
    return jpeg.getvalue()


def regions_feed(summaries, at, chances=None):
    """Spell summaries as solar_regions.json does, with the same `chances` of C, M and X for every region."""
    listed = summaries[summaries["date"].between(at - 30 * DAY, at)]
    feed = listed.assign(
        observed_date=(listed["date"] - DAY).dt.strftime("%Y-%m-%d"), region=listed["region"] % 10_000
    )
    percents = dict(zip((f"{name}_flare_probability" for name in "cmx"), chances or [None] * 3, strict=True))
    north, east = feed["location"].str[0] == "N", feed["location"].str[3] == "E"
    others = {
        "latitude": feed["location"].str[1:3].astype(int) * (2 * north - 1),
        "longitude": feed["location"].str[4:].astype(int) * (2 * east - 1),
        "carrington_longitude": 100,
        "old_carrington_longitude": 100,
        "status": "f",
        "proton_probability": 1,
        "first_date": feed["observed_date"] + "T18:00:00",
    }
    others |= dict.fromkeys(["mag_string", "proton_events"])
    others |= dict.fromkeys(["c_xray_events", "m_xray_events", "x_xray_events", "s_flares", "protons"], 0)
    others |= {f"impulse_flares_{importance}": 0 for importance in range(1, 5)}
    return feed.drop(columns="date").assign(**percents, **others).to_dict("records")


def probabilities_feed(at):
    """M is 31, 32 and 33 % for days 1 to 3 in the last forecast before `at`, and 9 % in the placeholder after."""
    last = (at - pd.Timedelta(hours=22)).normalize()

    def row(date, m_class):
        chances = {"c": [99] * 3, "m": m_class, "x": [5] * 3}
        days = {f"{name}_class_{day + 1}_day": chances[name][day] for name in chances for day in range(3)}
        protons = {f"10mev_protons_{day}_day": 1 for day in (1, 2, 3)}
        return {"date": date.isoformat(), **days, **protons, "polar_cap_absorption": "green"}

    return [row(last + DAY, [9] * 3), row(last, [31, 32, 33]), row(last - DAY, [21, 22, 23])]


def swpc_feeds(flares, summaries, at):
    return {
        "edited_events": events_feed(flares, at),
        "xray-flares": xray_flares_feed(flares, at),
        "xray-flares-latest": xray_flares_feed(flares, at)[-1:],
        "xrays-7-day": xrays_feed(at),
        "solar_regions": regions_feed(summaries, at, (60, 20, 1)),
        "solar_probabilities": probabilities_feed(at),
    }


def serve_swpc(archives, flares, summaries, at):
    for name, rows in swpc_feeds(flares, summaries, at).items():
        archives.on(name, rows)


def serve_silso(archives, at):
    archives.on("SN_m_tot", silso_text(at.to_period("M") - 1))


@cache
def silso_text(last):
    """Spell the bundled record, and its last eleven years again up to the `last` month."""
    monthly = bundled_record().monthly.to_dict()
    for month in pd.period_range(max(monthly) + 1, last):
        monthly[month] = monthly[month - 132]
    lines = (
        f"{m.year};{m.month:02d};{m.year + (m.month - 0.5) / 12:.3f};{v:6.1f}; -1.0;   -1;1\n"
        for m, v in monthly.items()
    )
    return "".join(lines)


def feed_titles(folder):
    """Read a site's feed with an independent parser, and return its titles, oldest first."""
    import feedparser

    feed = feedparser.parse((Path(folder) / "feed.xml").read_bytes())
    assert (feed.version, feed.bozo) == ("atom10", False)
    assert len({entry.id for entry in feed.entries}) == len(feed.entries)
    assert all(entry.updated_parsed for entry in (feed.feed, *feed.entries))
    return [entry.title for entry in reversed(feed.entries)]
