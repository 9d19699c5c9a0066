"""The default method on a real year that it has not seen."""

import numpy as np
import pandas as pd
import pytest

from heliaster import flares
from heliaster.flares.features.labels import Target, disk_labels
from heliaster.flares.features.spots import Spots
from heliaster.flares.forecasting.table import Request, forecast_table
from heliaster.flares.methods.rate.method import Rate
from scripts.score_flare_years import LONGITUDE_BANDS, MIXES, brier_skill, walk_forward


@pytest.fixture(scope="module")
def cases(archive):
    return walk_forward(archive, 2023, 2023, Rate(members=3, epochs=2))


def assert_reliable(cases, slack=0.1):
    """For every target, the flares that were forecast must match those that came, in low and high forecasts."""
    for _, rows in cases.groupby(["target", cases["probability"].to_numpy() > 0.2]):
        # A region's forecasts err together, so the noise is that of whole regions.
        errors = (rows["probability"] - rows["happened"]).groupby(rows["noaa_ar"].to_numpy()).sum()
        # Where no flare came, those errors hide the noise of counting. One flare shows in two cases or more.
        counting = 2 * (rows["probability"] * (1 - rows["probability"])).sum()
        variance = (errors**2).sum() if rows["happened"].any() else counting
        assert abs(errors.sum()) <= slack * rows["happened"].sum() + 2.5 * np.sqrt(variance)


@pytest.mark.parametrize("mix", MIXES, ids=" + ".join)
def test_each_mix_of_inputs_is_skilful_and_reliable(cases, mix):
    rows = cases[cases["mix"] == " + ".join(mix)]
    assert brier_skill(rows.query("target == 'M24'")) > (0.18 if "flares" in mix else 0.07)
    # Without summaries, the low forecasts of this year run high. The accuracy page gives the size of that bias.
    assert_reliable(rows, slack=0.2 if mix == ("sharp", "flares") else 0.1)


def test_each_band_of_longitude_is_reliable(cases):
    rows = cases[cases["mix"] == " + ".join(MIXES[0])]
    for _, band in rows.groupby(pd.cut(rows["longitude"], LONGITUDE_BANDS).array):
        assert_reliable(band)


def test_the_check_of_reliability_can_fail(cases):
    rows = cases[cases["mix"] == " + ".join(MIXES[0])]
    with pytest.raises(AssertionError):
        assert_reliable(rows.assign(probability=rows["probability"] * 0.7))


def m24(archive, at):
    inputs = {"events": archive.flares, "summaries": archive.summaries.query("valid > '2024-03'")}
    records = archive.records.query("'2024-04' < time < '2024-11'")
    return flares.forecast(records, **inputs, at=at, flare_class="M", horizon_h=24).set_index("noaa_ars")


def test_13664_stays_a_risk_at_the_limb_and_is_awaited(archive):
    setting = m24(archive, "2024-05-14T16:00").loc["13664"]
    assert setting["probability"] > 0.4
    assert "near_limb" in setting["flags"]
    assert m24(archive, "2024-05-27T06:00").loc["13664", "due_time"].day == 27
    assert m24(archive, "2024-05-29T01:00").loc["13697", "previous_ar"] == 13664


def test_a_fragment_that_takes_the_number_of_13901_does_not_make_it_quiet(archive):
    # Until 11-20 12:47 its HARP held a twentieth of the region's flux, and the chance fell from 0.75 to 0.08.
    asked = {
        "start": "2024-11-19T09:00",
        "end": "2024-11-21T09:00",
        "every": "3h",
        "flare_class": "M",
        "horizon_h": 24,
    }
    asked |= {"events": archive.flares, "summaries": archive.summaries.query("valid > '2024-10'")}
    with_records, without = (
        flares.forecast(records, **asked).query("noaa_ars == '13901'").set_index("issue_time")
        for records in (archive.records.query("'2024-11' < time < '2024-12'"), None)
    )
    fragment = slice(None, "2024-11-20T15:00")
    assert with_records["probability"][fragment].to_numpy() == pytest.approx(without["probability"][fragment])
    assert set(with_records["inputs"][fragment]) == {"summaries flares"}
    assert with_records["harpnum"].iloc[-1] == 11123


def test_each_days_chance_is_its_own_and_follows_13664_over_the_limb(archive):
    inputs = {"events": archive.flares, "summaries": archive.summaries.query("valid > '2024-03'")}
    records = archive.records.query("'2024-04' < time < '2024-06'")
    # At the second time, the region is at 88 degrees west, and day 3 finds it well behind the limb.
    table = flares.forecast(
        records, **inputs, start="2024-05-09", end="2024-05-14", every="5D", flare_class="M", days=3
    )
    central, setting = table.query("noaa_ars == '13664'")["probability"].to_numpy().reshape(2, 3)
    assert central.min() > 0.6
    assert setting[0] > 0.6
    assert setting[2] < 0.25


def test_13842_stands_out_of_its_harp(archive):
    table = m24(archive, "2024-10-03")
    shared = table[table["harpnum"].isin([table.loc["13842", "harpnum"]])]
    assert len(shared) > 4
    assert shared["probability"].idxmax() == "13842"


@pytest.mark.parametrize("mix", [("summaries", "flares"), ("summaries",)], ids=" + ".join)
def test_the_shipped_full_disk_expects_as_few_flares_as_spotless_days_have(archive, mix):
    times, target = pd.date_range("2018-01-01T01:00", "2020-12-31"), Target("C", 24)
    table = forecast_table(flares.load_model(), archive.only(mix), times, Request((target,), drivers=False))
    spotless = Spots(archive.summaries).sun(times.to_numpy())["spotless"].to_numpy()
    expected = table.query("noaa_ars == ''")["probability"][spotless].mean()
    came = np.nanmean(disk_labels(times.to_numpy(), archive.flares, [target])[spotless])
    assert expected == pytest.approx(came, abs=0.025)


@pytest.mark.parametrize(("keyword", "factor"), [("TOTUSJH", 10), ("TOTUSJH", 0.1), ("TOTPOT", 10)])
def test_forecasts_are_flagged_from_when_a_keyword_changes_its_unit(archive, keyword, factor):
    records = archive.records.query("'2025-03-01' < time < '2025-03-21'")
    changed = records.assign(
        **{keyword: records[keyword] * np.where(records["time"] > "2025-03-06", factor, 1)}
    )
    table = flares.forecast(changed, start="2025-03-05", end="2025-03-20", every="15D").dropna(
        subset="harpnum"
    )
    flagged = table["flags"].str.contains("outside_training").groupby(table["issue_time"]).mean()
    assert flagged.tolist() == [0, 1]
