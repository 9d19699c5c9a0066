"""These ask the real archives, so they run only with `pytest -m live`."""

from datetime import datetime

import pytest

from heliaster import cycle, flares, outlook
from heliaster.flares.fetch import fetch
from heliaster.services import Session, hek, ngdc
from heliaster.spectra.fetch import fetch as fetch_spectra

pytestmark = pytest.mark.live


def test_todays_outlook_lacks_nothing():
    assert outlook.run(session=Session(timeout=60, tries=2)).problems == {}


def test_the_day_of_an_x_flare_comes_with_its_records(tmp_path):
    fetched = fetch("2014-10-24", "2014-10-24", tmp_path)
    assert flares.read_sharp(fetched.sharp)["noaa_ars"].str.contains("12192").any()
    (tmp_path / "hek.json").write_bytes(hek.flares(Session(), datetime(2014, 10, 24), datetime(2014, 10, 25)))
    (tmp_path / "ngdc.txt").write_bytes(ngdc.yearly_report(Session(), 2014))
    for source in (fetched.events, tmp_path / "hek.json", tmp_path / "ngdc.txt"):
        assert "X3.1" in set(flares.read_events(source).table["goes_class"])


def test_celestrak_answers():
    assert cycle.latest_space_weather(Session())[1] == ""


def test_both_surveys_give_a_spectrum(tmp_path):
    assert fetch_spectra([206401225, "266-51602-31"], tmp_path)["problem"].tolist() == ["", ""]
