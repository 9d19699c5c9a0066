"""Nothing that happens after the issue time may change an outlook or a live forecast."""

import re

import pandas as pd
import pytest

from heliaster import flares, outlook
from heliaster.flares.live import read_observations
from tests.flares.causality import with_another_future, with_other_summaries
from tests.outlook import replies
from tests.outlook.replies import AT, DAY

MIDNIGHT = AT.normalize()
MINUTE = pd.Timedelta(minutes=1)


def replay(at, records, events, summaries, log):
    return outlook.run(read_observations(records, events, summaries), at=at, log=log)


def published(found, folder):
    outlook.publish(found, folder)
    differs_each_run = r'urn:uuid:[\w-]+|data-made="[^"]*"'
    return {path.name: re.sub(differs_each_run, "", path.read_text()) for path in folder.glob("[!.]*.*")}


@pytest.mark.parametrize("moment", ["before the day's summary", "during a flare"])
def test_no_published_file_of_a_replay_depends_on_later_data(sun, tmp_path, moment):
    next_flare = sun.flares["start"][sun.flares["start"] > AT].iloc[0]
    at = next_flare.ceil("min") + MINUTE if moment == "during a flare" else MIDNIGHT + 10 * MINUTE
    records, events = with_another_future(sun.records, sun.flares, at, seed=1)
    summaries = with_other_summaries(sun.summaries, at, seed=1)
    whole = replay(at, sun.records, sun.flares, sun.summaries, tmp_path / "log")
    changed = replay(at, records, events, summaries, tmp_path / "other_log")
    assert published(whole, tmp_path / "whole") == published(changed, tmp_path / "changed")


def test_the_forecast_beside_swpc_has_no_number_that_a_harp_got_after_midnight(sun, tmp_path):
    records = sun.records.drop(columns=["LAT_FWT", "LON_FWT"])
    unnumbered = (records["HARPNUM"] == 90_018) & (records["T_REC"] <= MIDNIGHT + 60 * MINUTE)
    records = records.assign(NOAA_ARS=records["NOAA_ARS"].mask(unnumbered, 0))
    at_midnight = replay(MIDNIGHT, records, sun.flares, sun.summaries, tmp_path)
    later = replay(AT, records, sun.flares, sun.summaries, tmp_path)
    pd.testing.assert_frame_equal(later.beside_swpc, at_midnight.beside_swpc)


def test_a_live_run_for_an_earlier_hour_uses_nothing_since(today, sun):
    earlier = AT - DAY / 4
    replies.serve_jsoc(today, sun.records.query("HARPNUM != 90021 or T_REC > @earlier"), AT)
    today.on(r"nrt\[90016\]", b"")
    found = outlook.run(at=earlier)
    seen = sun.records[
        sun.records["HARPNUM"].isin(found.flares["harpnum"]) & (sun.records["T_REC"] <= earlier)
    ]
    expected = flares.forecast(seen, sun.flares, summaries=sun.summaries, at=earlier)
    assert found.flares["probability"].tolist() == expected["probability"].tolist()
    assert not found.flares["harpnum"].isin([90_021]).any()
    assert found.nowcast.inputs.current_harps.empty
