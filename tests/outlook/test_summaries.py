from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from heliaster import flares
from heliaster.errors import InputError
from heliaster.flares import read_summaries
from heliaster.flares.data.forecasts import read_swpc_forecasts
from heliaster.tables import write_table
from tests.outlook import replies
from tests.outlook.replies import AT, DAY

REPORT = """:Product: 0210SRS.txt
:Issued: 2031 Feb 10 0030 UTC
I.  Regions with Sunspots.  Locations Valid at 09/2400Z
Nmbr Location  Lo  Area  Z   LL   NN Mag Type
9018 S14W06   247  0740 Fkc  21   58 Beta-Gamma-Delta
9019 N07E59   181  0070 Hax  02    Alpha
IA. H-alpha Plages without Spots.  Locations Valid at 09/2400Z Feb
Nmbr  Location  Lo
9016  N22W65   306
"""
with_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def forecast_summaries(summaries, events, at=AT):
    return flares.forecast(events=events, summaries=summaries, at=at)


def test_a_native_report(tmp_path):
    (tmp_path / "SRS.txt").write_text(REPORT, newline="\r\n")
    big, small = read_summaries(tmp_path).to_dict("records")
    assert list(big.values())[:10] == [19018, AT.normalize(), "S14W06", -14, 6, 740, 21, 58, "FKC", "BGD"]
    assert (small["longitude"], small["mag_class"], pd.isna(small["spots"])) == (-59, "A", True)


def test_a_cut_off_report_is_refused(tmp_path):
    (tmp_path / "SRS.txt").write_text(REPORT[:220])
    with pytest.raises(InputError, match=r"SRS\.txt.*cut off"):
        read_summaries(tmp_path)


@pytest.mark.parametrize("column", ["location", "spot_class", "mag_class", "region", "date"])
def test_a_cell_that_means_nothing_is_refused(sun, column):
    with pytest.raises(InputError, match="'unclear', is not"):
        read_summaries(sun.summaries.assign(**{column: "unclear"}))


def test_the_feed_dates_a_summary_a_day_earlier_than_tables_do(sun):
    table = read_summaries(sun.summaries[sun.summaries["date"].between(AT - 30 * DAY, AT)])
    pd.testing.assert_frame_equal(
        read_summaries(pd.DataFrame(replies.regions_feed(sun.summaries, AT))), table
    )


def test_what_was_read_reads_again(sun, tmp_path):
    summaries = read_summaries(pd.DataFrame(replies.regions_feed(sun.summaries, AT, (60, 20, 1))))
    write_table(summaries, tmp_path / "again.csv")
    pd.testing.assert_frame_equal(read_summaries(tmp_path / "again.csv"), summaries)


def test_recorded_feeds_and_lists(data):
    feed = pd.read_json(data / "flares/replies/swpc/solar_regions.json").query("longitude.abs() < 100")
    summaries = read_summaries(data / "flares/replies/swpc/solar_regions.json")
    assert sorted(summaries.query("longitude.abs() < 100")["longitude"]) == sorted(-feed["longitude"])
    assert summaries.query("noaa_ar == 14479").iloc[-1][["mag_class", "m_flare_probability"]].tolist() == [
        "BGD",
        35,
    ]
    forecasts = read_swpc_forecasts(data / "flares/replies/swpc/solar_probabilities.json")
    last = forecasts[forecasts["issued"] == "2025-10-21T22:00"].query("flare_class == 'C'")
    assert (last["day"].dt.day.tolist(), last["probability"].tolist()) == ([22, 23, 24], [0.8, 0.85, 0.85])
    assert (
        len(read_summaries(data / "flares/regions/swpc_srs_2010_2019.tar.xz").query("noaa_ar == 12192")) == 14
    )


@with_files
@given(st.integers(0, len(REPORT)), st.integers(0, 30), st.text(max_size=6))
def test_any_report_is_read_or_refused(tmp_path, place, length, text):
    (tmp_path / "SRS.txt").write_text(REPORT[:place] + text + REPORT[place + length :], errors="replace")
    with suppress(InputError):
        table = forecast_summaries(read_summaries(tmp_path / "SRS.txt"), None)
        assert table["probability"].between(0, 1).all()


@given(st.data())
def test_any_feed_is_read_or_refused(sun, data):
    cells = st.none() | st.integers() | st.floats() | st.text(max_size=6) | st.just([1])
    feeds = {
        read_summaries: replies.regions_feed(sun.summaries, AT)[:2],
        read_swpc_forecasts: replies.probabilities_feed(AT),
    }
    for read, feed in feeds.items():
        feed[0][data.draw(st.sampled_from(sorted(feed[0])))] = data.draw(cells)
        with suppress(InputError):
            assert len(read(pd.DataFrame(feed, dtype=object)))


def test_forecasts_are_consistent_and_favour_complex_regions(sun):
    table = forecast_summaries(read_summaries(sun.summaries), flares.read_events(sun.flares))
    chances = table["probability"].to_numpy().reshape(-1, 3, 3)
    assert (np.diff(chances, axis=1) <= 0).all()
    assert (np.diff(chances, axis=2) >= 0).all()
    assert (chances[0] >= chances[1:]).all()
    assert table["harpnum"].isna().all()
    grown = sun.summaries.assign(spot_class="Fkc", mag_class="BGD", area=sun.summaries["area"] * 3)
    assert (
        forecast_summaries(read_summaries(grown), flares.read_events(sun.flares))["probability"].sum()
        > chances.sum()
    )


@given(st.integers(0, 48 * 60))
@settings(max_examples=5)
def test_nothing_after_the_issue_time_changes_a_forecast(sun, minutes):
    at = AT.normalize() + pd.Timedelta(minutes=minutes)
    summaries, events = sun.summaries.copy(), sun.flares.copy()
    summaries.loc[summaries["date"] + pd.Timedelta(minutes=30) > at, ["area", "spot_class"]] = 2000, "Fkc"
    events.loc[events["peak"] > at, "goes_class"] = "X9.0"
    pd.testing.assert_frame_equal(
        *(
            forecast_summaries(read_summaries(regions), flares.read_events(flared), at)
            for regions, flared in ((sun.summaries, sun.flares), (summaries, events))
        )
    )
