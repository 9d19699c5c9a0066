"""Regions followed through summaries that are small enough to work out by hand."""

import numpy as np
import pandas as pd
import pytest

from heliaster import flares
from heliaster.flares.features.regions import Regions
from heliaster.flares.inputs import Inputs
from heliaster.flares.methods.rate.training_sets import strongest_flares


def passage(region, first_day, latitude, longitudes, area=600):
    days = pd.date_range(first_day, periods=len(longitudes))
    places = [f"{latitude}{'WE'[degrees < 0]}{abs(degrees):02}" for degrees in longitudes]
    spots = {"area": area, "spot_class": "Fkc", "extent": 16, "spots": 30, "mag_class": "BGD"}
    return pd.DataFrame({"date": days, "region": region, "location": places} | spots)


# 29100 is at W87 on 02-14, so at the east limb 183 / 13.2 = 13.9 days later. A companion keeps each day listed.
BACKGROUND = pd.concat(
    passage(
        29_000 + week, pd.Timestamp("2031-01-08") + week * pd.Timedelta("7D"), "N30", range(-39, 40, 13), 200
    )
    for week in range(9)
)
OLD = passage(29_100, "2031-02-10", "S19", [34, 48, 62, 75, 87])
NEW = passage(29_120, "2031-03-01", "S18", [-74, -61, -48, -35])
STRANGER = passage(29_121, "2031-03-01", "N12", [-74, -61])


def forecast(at, *summaries, events=None, covers=None):
    table = flares.forecast(
        events=events, summaries=pd.concat([BACKGROUND, *summaries]), at=at, covers=covers
    )
    return table.query("flare_class == 'M' and horizon_h == 48").set_index("noaa_ars")


@pytest.mark.parametrize(
    ("at", "state"),
    [
        ("2031-02-14T23:00", "in view"),
        ("2031-02-15T06:00", "absent"),
        ("2031-02-24T12:00", "absent"),
        ("2031-02-25T12:00", "due"),
        ("2031-03-01T00:29", "due"),
        ("2031-03-01T00:30", "absent"),
    ],
)
def test_a_region_sets_and_is_due_until_it_has_a_new_number(at, state):
    due = forecast(at, OLD, NEW)["due_time"].notna()
    assert {None: "absent", False: "in view", True: "due"}[due.to_dict().get("29100")] == state


def test_a_region_that_is_due_has_its_place_and_time_and_raises_the_full_disk():
    table = forecast("2031-02-27T12:00", OLD)
    row = table.loc["29100"]
    assert row["longitude"] == pytest.approx(87 + 13.5 * 13.2 - 360, abs=0.1)
    assert abs(row["due_time"] - pd.Timestamp("2031-02-27T20:45")) < pd.Timedelta("10min")
    assert "due_to_return" in row["flags"]
    assert "old AR 29100 due to return" in table.loc["", "drivers"]
    assert table.loc["", "probability"] > forecast("2031-02-27T12:00").loc["", "probability"] + 0.01


def test_a_returning_region_inherits_its_past():
    starts = pd.date_range("2031-01-20", "2031-03-02", freq="6h")
    old = (starts > "2031-02-11") & (starts < "2031-02-15")
    events = pd.DataFrame({"start": starts, "goes_class": np.where(old, "M5.0", "C1.2"), "noaa_ar": 28_000})
    own = events.assign(noaa_ar=np.where(old, 29_100, 28_000))
    quiet, violent = (forecast("2031-02-27T12:00", OLD, events=past).loc["29100"] for past in (events, own))
    assert violent["probability"] > 1.05 * quiet["probability"]
    table = forecast("2031-03-01T01:00", OLD, NEW, STRANGER, events=own)
    assert table.loc[["29120", "29121"], "previous_ar"].tolist() == [29_100, pd.NA]


def test_a_region_that_lost_its_spots_is_followed_at_a_lower_risk():
    lasting = passage(29_200, "2031-02-10", "S10", [-30, -17, -4, 9, 22], area=40)
    spotted, spotless = (forecast("2031-02-14T06:00", own).loc["29200"] for own in (lasting, lasting[:2]))
    assert spotless["longitude"] == pytest.approx(spotted["longitude"], abs=1)
    assert spotless["probability"] < spotted["probability"] / 2
    assert "having no spots" in spotless["drivers"]


def test_a_spotless_day_has_a_quiet_full_disk():
    last = passage(29_300, "2031-04-01", "N05", [30, 43], area=10).assign(
        spot_class="Axx", mag_class="A", spots=1
    )
    table = forecast("2031-04-12", last, covers="2031-04-01/2031-04-12")
    assert table.index.tolist() == [""]
    assert "no_regions" not in table["flags"].iloc[0]
    assert table["probability"].iloc[0] < 0.05


def test_a_region_that_is_due_learns_from_the_flares_of_its_new_number():
    events = pd.DataFrame(
        [
            ("2031-02-28T05:00", "M2.0", 29_120),
            ("2031-03-01T05:00", "X1.0", 29_120),
            ("2031-02-28T01:00", "X5", 29_121),
        ],
        columns=["start", "goes_class", "noaa_ar"],
    )
    observed = Inputs(
        None, flares.read_summaries([BACKGROUND, OLD, NEW, STRANGER]), flares.read_events(events)
    )
    regions = Regions.at(observed, pd.DatetimeIndex(["2031-02-27T21:00"]))
    (strongest,) = strongest_flares(regions.samples("region"), observed)[regions["noaa_ar"] == 29_100]
    assert strongest == pytest.approx([0, 2e-5, 2e-5, 1e-4, 1e-4])


@pytest.mark.parametrize(("latitude", "joined"), [(-12, True), (-19, False), (10, False), (np.nan, False)])
def test_a_harp_that_awaits_its_number_is_the_region_at_its_place(latitude, joined):
    keywords = {
        "TOTUSJH": 900,
        "TOTPOT": 2e23,
        "TOTUSJZ": 2e13,
        "ABSNJZH": 90,
        "SAVNCPP": 4e12,
        "USFLUX": 1e22,
    }
    times = pd.date_range("2031-02-10T20:00", "2031-02-12T00:48", freq="96min")
    place = {"LAT_FWT": latitude, "LON_FWT": np.linspace(-18, -2, len(times))}
    records = pd.DataFrame({"HARPNUM": 7, "T_REC": times, "NOAA_ARS": "MISSING"} | keywords | place)
    summaries = pd.concat([BACKGROUND, passage(29_200, "2031-02-12", "S10", [-4], area=40)])
    table = flares.forecast(records, summaries=summaries, series="nrt", flare_class="M", horizon_h=24)
    assert table.dropna(subset="harpnum")["noaa_ars"].tolist() == ["29200" if joined else ""]
    assert (table["noaa_ars"] == "29200").sum() == 1


def test_the_full_disk_is_quieter_after_weeks_without_spots_than_just_after_the_last():
    last = passage(29_300, "2031-03-17", "N05", [30, 43], area=10).assign(
        spot_class="Axx", mag_class="A", spots=1
    )
    soon, later = (
        forecast(at, last, covers="2031-03-17/2031-04-15").loc["", "probability"]
        for at in ("2031-03-21", "2031-04-15")
    )
    assert later < 0.8 * soon
