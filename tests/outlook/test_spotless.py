"""A live run on a Sun without spots."""

from heliaster import outlook
from tests.outlook import replies
from tests.outlook.replies import AT, DAY


def serve_spotless_sun(archives, regions, flares):
    archives.on("mharp", {"count": 0, "status": 0})
    archives.on("solar_regions", regions or "[]")
    archives.on("edited_events", replies.events_feed(flares, AT))
    archives.on("xray-flares", replies.xray_flares_feed(flares, AT))


def test_a_feed_of_plage_alone_is_a_spotless_sun(today, sun):
    plage = sun.summaries.assign(area=None, spot_class=None, extent=None, number_spots=None, mag_class=None)
    serve_spotless_sun(today, replies.regions_feed(plage, AT), sun.flares.assign(goes_class="B2.0"))
    found = outlook.run()
    assert (found.problems, set(found.flares["flags"]), len(found.regions)) == ({}, {""}, 0)
    assert found.flares.query("flare_class == 'M'")["probability"].max() < 0.05


def test_an_empty_feed_is_a_spotless_sun_only_beside_a_quiet_flare_list(today, sun, travel):
    serve_spotless_sun(today, [], sun.flares.assign(goes_class="B2.0"))
    quiet = outlook.run()
    assert quiet.problems == {}
    assert set(quiet.flares["flags"]) == {""}
    travel(AT + DAY / 24)
    serve_spotless_sun(today, [], sun.flares)
    flaring = outlook.run()
    assert flaring.flares is None
    assert "lists no region" in flaring.problems["Region summaries"]
