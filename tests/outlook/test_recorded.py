"""The live run on replies that the archives really gave. They are read in place from HELIASTER_DATA."""

import json
import logging

import pandas as pd
import pytest

from heliaster.flares.live.archives import observe
from heliaster.services import Session
from tests.outlook import replies

RECORDED_AT = pd.Timestamp("2026-07-03T03:00")
FEEDS = {
    "xray-flares": "xray-flares-7-day.json",
    "solar_regions": "solar_regions.json",
    "solar_probabilities": "solar_probabilities.json",
}


@pytest.fixture
def recorded(data):
    return {name: (data / "flares/replies/swpc" / file).read_bytes() for name, file in FEEDS.items()}


@pytest.mark.filterwarnings("error::heliaster.errors.DataWarning")
def test_swpcs_recorded_feeds_are_read_without_a_warning(archives, travel, recorded, caplog):
    travel(RECORDED_AT, serve=False)
    for name, reply in recorded.items():
        archives.on(name, reply)
    with caplog.at_level(logging.INFO):
        observed = observe(RECORDED_AT, Session.quick())
    assert len(observed.flares) == len(json.loads(recorded["xray-flares"]))
    assert 14479 in observed.summaries["noaa_ar"].tolist()
    assert (observed.problems["summaries"], observed.problems["swpc"], caplog.text) == ("", "", "")


def test_the_made_up_feeds_have_the_fields_of_the_recorded_ones(sun, recorded):
    made_up = replies.swpc_feeds(sun.flares, sun.summaries, replies.AT)
    for name, reply in recorded.items():
        assert set(made_up[name][0]) == set(json.loads(reply)[0])
