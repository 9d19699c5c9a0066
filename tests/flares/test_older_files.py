"""Models that 37b321d (format 1) and 38c9efb (format 2) stored, against the tables that those releases gave."""

from pathlib import Path

import pandas as pd
import pytest

from heliaster import flares
from heliaster.errors import InputError

FIXTURES = Path(__file__).with_name("fixtures")
SHARP, SUMMARIES, EVENTS = (FIXTURES / f"simulated_{name}.csv" for name in ("sharp", "summaries", "flares"))


def assert_as_pinned(table, name):
    pinned = pd.read_csv(FIXTURES / name, dtype={"noaa_ars": "str", "harpnum": "Int64"}).fillna(
        {"noaa_ars": ""}
    )
    pd.testing.assert_frame_equal(table[pinned.columns], pinned, atol=1e-5)


def test_a_model_of_records():
    assert_as_pinned(
        flares.forecast(SHARP, EVENTS, model=FIXTURES / "format_1.model"), "format_1_expected.csv"
    )


@pytest.mark.parametrize(
    ("method", "targets"), [("rate", {"flare_class": ["C", "M5"], "horizon_h": [12, 48]}), ("logistic", {})]
)
def test_a_model_of_format_2_also_after_saving_it_again(tmp_path, method, targets):
    flares.load_model(FIXTURES / f"{method}_v2.model").save(tmp_path / "again.model")
    for model in (FIXTURES / f"{method}_v2.model", tmp_path / "again.model"):
        table = flares.forecast(SHARP, EVENTS, summaries=SUMMARIES, model=model, **targets)
        assert_as_pinned(table, f"{method}_v2_expected.csv")


def test_a_model_of_summaries_also_after_saving_it_again(tmp_path):
    flares.load_model(FIXTURES / "summaries_v1.model").save(tmp_path / "again.model")
    at = flares.read_sharp(SHARP)["time"].max().normalize() + pd.Timedelta(hours=6)
    for model in (FIXTURES / "summaries_v1.model", tmp_path / "again.model"):
        table = flares.forecast(events=EVENTS, summaries=SUMMARIES, model=model, at=at)
        assert_as_pinned(table, "summaries_v1_expected.csv")


def test_it_takes_a_choice_of_its_own_targets_and_a_fixed_alert():
    options = {"model": FIXTURES / "format_1.model", "flare_class": "M"}
    table = flares.forecast(SHARP, EVENTS, **options, horizon_h=48, alert_at=0.5)
    assert table["alert"].equals((table["probability"] >= 0.5).astype("int64"))
    assert set(table["horizon_h"]) == {48}
    with pytest.raises(InputError, match="does not forecast M within 12 h"):
        flares.forecast(SHARP, EVENTS, **options, horizon_h=12)
    with pytest.raises(InputError, match="forecasts whole HARPs"):
        flares.forecast(SHARP, EVENTS, **options, by="region")


def test_summaries_tell_it_of_the_limb():
    summaries = pd.read_csv(SUMMARIES).assign(location="N10W80")
    table = flares.forecast(SHARP, EVENTS, summaries=summaries, model=FIXTURES / "format_1.model")
    assert table.query("noaa_ars == '29013'")["flags"].str.contains("near_limb").all()
