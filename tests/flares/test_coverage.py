"""What flare lists and summaries cover: in made-up cases, and over the whole real record."""

import numpy as np
import pandas as pd
import pytest

from heliaster import flares, outlook
from heliaster.errors import DataWarning, InputError
from heliaster.flares.data.summaries import ISSUED_AFTER
from heliaster.flares.data.summaries.completeness import continued_to
from heliaster.flares.features.history import regions_listed, sun_history_known
from heliaster.flares.features.labels import Target, disk_labels, region_labels
from heliaster.flares.features.spots import Spots
from heliaster.flares.live import read_observations

DAY = pd.Timedelta(days=1)
BUSY = pd.DataFrame(
    {"start": pd.date_range("2024-01-01", "2024-02-20", freq="3h"), "goes_class": "C1.5", "noaa_ar": 13550}
)


def moments(*times):
    return pd.to_datetime(times, format="ISO8601").to_numpy()


def settled(events, flare_class, *times, scale="modern"):
    return (~np.isnan(disk_labels(moments(*times), events, [Target(flare_class, 24)], scale)[:, 0])).tolist()


def test_a_list_is_current_for_ten_of_its_pauses_but_labels_only_to_its_last_flare():
    times = moments("2023-12-31", "2024-01-05", "2024-02-21", "2024-02-22")
    events = flares.read_events(BUSY)
    np.testing.assert_allclose(events.coverage.days_running(times), [np.nan, 4, 51, np.nan])
    assert settled(events, "M", "2024-02-19", "2024-02-19T01:00") == [True, False]
    stated = flares.read_events(BUSY, covers="2024-01-01/2024-03-01")
    np.testing.assert_allclose(stated.coverage.days_running(times), [np.nan, 4, 51, 52])


@pytest.mark.parametrize("cut", ["2024-01-20T01:00", "2024-02-20T12:00", "2024-03-01"])
def test_until_changes_nothing_before_its_time_and_covers_nothing_after(cut):
    events, times = flares.read_events(BUSY), pd.date_range("2024-01-01", "2024-03-05", freq="h").to_numpy()
    expected = np.where(times <= np.datetime64(cut), events.coverage.days_running(times), np.nan)
    np.testing.assert_array_equal(events.until(pd.Timestamp(cut)).coverage.days_running(times), expected)


def test_a_flare_that_is_still_rising_at_until_is_neither_counted_nor_ruled_out():
    rising = {"start": pd.Timestamp("2024-01-20T00:50"), "peak": "2024-01-20T01:10", "goes_class": "X1.0"}
    events = flares.read_events(pd.concat([BUSY, pd.DataFrame([rising])])).until(
        pd.Timestamp("2024-01-20T01:00")
    )
    assert "X1.0" not in events.table["goes_class"].tolist()
    assert settled(events, "X", "2024-01-19T00:40", "2024-01-19T01:00") == [True, False]


def test_a_gap_is_unknown_until_the_user_says_that_it_was_quiet():
    holed = BUSY[~BUSY["start"].between("2024-01-20", "2024-01-25")]
    times = ("2024-01-18", "2024-01-19", "2024-01-22", "2024-01-26")
    with pytest.warns(DataWarning, match="a gap from 2024-01-19T21:00Z to 2024-01-25T03:00Z"):
        events = flares.read_events(holed)
    assert settled(events, "M", *times) == [True, False, False, True]
    assert sun_history_known(moments(*times), events).tolist() == [True, True, False, False]
    assert all(settled(flares.read_events(holed, covers=("2024-01-01", "2024-02-20")), "M", *times))
    parts = flares.read_events(BUSY, covers=["2024-01-01/2024-01-21", ("2024-01-25", "2024-02-20")])
    assert settled(parts, "M", *times) == [True, True, False, True]


@pytest.mark.parametrize(
    ("weakest", "unlisted", "listed"), [("M1.1", "C9", "M"), ("M5.2", "M4", "M5"), ("C5.0", "C", "C5")]
)
def test_a_list_settles_nothing_below_its_class(weakest, unlisted, listed):
    table = BUSY.assign(goes_class=weakest)
    events = flares.read_events(table)
    assert settled(events, unlisted, "2024-01-20") + settled(events, listed, "2024-01-20") == [False, True]
    assert not sun_history_known(moments("2024-01-20"), events).any()
    assert settled(flares.read_events(table, covers="2024-01-01/2024-02-20/C1"), "C", "2024-01-20") == [True]


def test_an_old_list_of_m_flares_lacks_some_of_todays():
    table = BUSY.assign(start=BUSY["start"] - pd.DateOffset(years=10), goes_class="M1.0", noaa_ar=11950)
    events = flares.read_events(table)
    assert settled(events, "M", "2014-01-20") == [False]
    assert "`scale='listed'`" in events.why_unsettled("M")
    assert settled(events, "M", "2014-01-20", scale="listed") == [True]
    assert settled(flares.read_events(table, reprocessed=True), "M", "2014-01-20") == [True]


def test_a_list_may_change_its_class_or_stop_naming_regions():
    late, times = BUSY["start"] > "2024-02-01", ("2024-01-20", "2024-02-10")
    events = flares.read_events(BUSY.assign(goes_class=np.where(late, "M1.0", "C1.5")))
    assert settled(events, "C", *times) + settled(events, "M", *times) == [True, False, True, True]
    events = flares.read_events(BUSY.assign(noaa_ar=np.where(late, 0, 13550)))
    rows = pd.DataFrame({"issue_time": moments(*times), "noaa_ars": "13550"})
    np.testing.assert_array_equal(region_labels(rows, events, [Target("C", 24)])[:, 0], [1, np.nan])
    assert regions_listed(moments(*times), events).tolist() == [True, False]


@pytest.mark.parametrize("covers", ["2024-01-01", "2024-02-01/2024-01-01", "summaries:2024-01-01/2024-02-01"])
def test_a_statement_that_is_unclear_or_has_no_effect_is_refused(covers):
    with pytest.raises(InputError, match="`covers=`"):
        flares.forecast(events=BUSY, covers=covers)


def group(region, day, location="N10W20", area=10):
    sizes = {"spot_class": "Bxo" if area < 100 else "Ekc", "extent": 3, "spots": 2, "mag_class": "B"}
    return {"date": day, "region": region, "location": location, "area": area} | sizes


@pytest.mark.parametrize(
    ("last", "following", "state"),
    [
        (group(12750, "2019-10-01"), group(12751, "2019-12-20"), "spotless"),
        (group(12750, "2019-10-01", "N10W85", 500), group(12751, "2019-12-20"), "spotless"),
        (group(12750, "2019-10-01", "N10W20", 500), group(12751, "2019-12-20"), "missing"),
        (group(12750, "2019-10-01"), group(12790, "2019-12-20"), "missing"),
        (group(12749, "2019-09-01"), group(12750, "2019-10-01"), "missing"),
    ],
)
def test_days_without_rows_are_spotless_only_where_they_can_be(last, following, state):
    sun = Spots(flares.read_summaries(pd.DataFrame([last, following]))).sun(moments("2019-10-20")).iloc[0]
    assert (sun["spotless"], pd.isna(sun["issued"])) == (state == "spotless", state == "missing")


@pytest.mark.parametrize(("area", "spotless"), [(10, True), (500, False)])
def test_a_feed_reaches_to_the_time_it_was_fetched(area, spotless):
    summaries = flares.read_summaries(pd.DataFrame([group(12750, "2019-10-01", area=area)]))
    continued = continued_to(summaries, pd.Timestamp("2019-10-20T06:00"))
    assert Spots(continued).sun(moments("2019-10-20T06:00"))["spotless"].tolist() == [spotless]


def test_one_spotless_report_gives_a_quiet_forecast(tmp_path):
    report = (
        ":Issued: 2019 Dec 01 0030 UTC\nNmbr Location  Lo  Area  Z   LL   NN Mag Type\nNone\nIA. H-alpha\n"
    )
    (tmp_path / "srs.txt").write_text(report)
    for summaries in (tmp_path / "srs.txt", flares.read_summaries(tmp_path / "srs.txt")):
        table = flares.forecast(summaries=summaries, flare_class="M", horizon_h=24)
        assert table[["noaa_ars", "inputs"]].to_numpy().tolist() == [["", "summaries"]]
        assert table["probability"].item() < 0.05


def test_one_area_that_is_far_too_large_is_flagged():
    groups = [group(12750, "2019-10-01", area=1000) | {"spot_class": "Bxo"}]
    groups += [group(region, "2019-10-01") for region in (12751, 12752)]
    table = flares.forecast(summaries=pd.DataFrame(groups), flare_class="M", horizon_h=24)
    assert table["noaa_ars"][table["flags"].str.contains("outside_training")].tolist() == ["12750"]


def test_old_summaries_are_a_problem_of_the_outlook(simulated, summaries, tmp_path):
    old = summaries.assign(date=pd.to_datetime(summaries["date"]) - 365 * DAY)
    today = outlook.run(read_observations(*simulated, old), at="2031-02-20T06:00", log=tmp_path)
    assert today.problems["Region summaries"] == "SWPC's region summary for 2031-02-20 is missing."


@pytest.mark.parametrize(
    ("first", "days"), [("2024-05-01", 11), ("2023-07-10", 4), ("2014-10-20", 5), ("2001-04-01", 20)]
)
def test_days_cut_from_the_real_list_are_found(archive, first, days):
    table, first = archive.flares.table, pd.Timestamp(first)
    with pytest.warns(DataWarning, match="has a gap"):
        events = flares.read_events(table[~table["start"].between(first, first + days * DAY)])
    assert settled(events, "M", first - 4 * DAY, first + DAY, first + (days + 2) * DAY) == [True, False, True]


def test_verify_refuses_m1_forecasts_with_a_list_from_m5_up(archive, heliaster, tmp_path):
    archive.flares.table.query("start > '2024' and flux >= 5e-5").to_csv(tmp_path / "m5.csv", index=False)
    forecasts = pd.DataFrame({"issue_time": pd.date_range("2024-05-01", "2024-05-30"), "probability": 0.7})
    forecasts.to_csv(tmp_path / "f.csv", index=False)
    command = ["flares", "verify", tmp_path / "f.csv", "--events", tmp_path / "m5.csv", "--horizon", 24]
    assert "only flares of M5.0 or stronger" in heliaster(*command, "--class", "M").err
    assert heliaster(*command, "--class", "M5").code == 0
    assert heliaster(*command, "--class", "M", "--covers", "2024-01-01/2024-12-31/M1").code == 0


def test_the_storm_of_may_2024_keeps_its_history(archive):
    at = pd.Timestamp("2024-05-10T00:40")
    for events in (archive.flares, archive.flares.table.query("'2024-04-20' < start and peak <= @at")):
        table = flares.forecast(
            events=events, summaries=archive.summaries, at=at, flare_class="X", horizon_h=24
        )
        assert table.set_index("noaa_ars").loc["13664", "probability"] > 0.3


def test_the_real_list_has_history_at_every_third_hour(archive):
    times = pd.date_range("1997-01-01T00:40", "2025-01-02", freq="3h").to_numpy()
    assert (sun_history_known(times, archive.flares) & regions_listed(times, archive.flares)).all()


@pytest.fixture(scope="module")
def replay(archive):
    inputs = {"sharp": archive.records, "events": archive.flares, "summaries": archive.summaries}
    return flares.forecast(
        **inputs, start="1997-01-01T01:40", end="2024-12-31T01:40", flare_class="M", horizon_h=24
    )


def test_every_day_from_1997_to_2024_has_a_forecast_from_all_that_was_observed(replay):
    disk = replay[(replay["noaa_ars"] == "") & replay["harpnum"].isna()]
    assert len(disk) == len(pd.date_range("1997-01-01", "2024-12-31"))
    assert replay["probability"].between(0, 1).all()
    assert replay["inputs"].str.endswith("summaries flares").all()
    assert not replay["flags"].str.contains("no_flare_history|no_regions").any()
    # Before SDO's records, only a missing summary can be stale.
    stale = disk["issue_time"][disk["flags"].str.contains("stale") & (disk["issue_time"] < "2010")]
    assert stale.dt.strftime("%F").tolist() == ["1997-11-23", "1998-08-09", "2001-08-28", "2004-09-22"]


def test_no_regions_chance_jumps_without_a_cause(replay, archive):
    regions = replay[replay["noaa_ars"] != ""].astype({"noaa_ars": "int64"})
    before = regions.assign(issue_time=regions["issue_time"] + DAY)
    pairs = regions.merge(before, on=["noaa_ars", "issue_time"], suffixes=("", "_before"))
    jumps = pairs[(pairs["probability"] - pairs["probability_before"]).abs() > 0.25]
    assert len(jumps) < 0.02 * len(pairs)
    looks = ["area", "spot_class", "spots", "mag_class"]
    for jump in jumps[~(jumps["record_time"] > jumps["issue_time"] - DAY)].itertuples():
        reports = archive.summaries[archive.summaries["noaa_ar"].to_numpy() == jump.noaa_ars]
        reports = reports[
            (reports["valid"] + ISSUED_AFTER).between(jump.issue_time - 2 * DAY, jump.issue_time)
        ]
        spots_changed = len(reports) == 1 or len(reports.drop_duplicates(looks)) == 2
        assert spots_changed or "near_limb" in jump.flags, jump
