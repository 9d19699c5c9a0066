import pandas as pd
import pytest

from heliaster import flares
from heliaster.errors import InputError
from heliaster.flares.comparison import compare_issued
from heliaster.flares.data.simulation import simulate, summaries_of

RECORDS, EVENTS = simulate(24, start="2031-11-20")
DAYS = pd.date_range("2032-01-01", "2032-01-10")
# Region 29001 has long set, so it has no record.
REGIONAL = pd.DataFrame(
    [(day, region, 0.3) for day in DAYS for region in (29_001, 29_021, 29_022)],
    columns=["issue_time", "noaa_ars", "probability"],
)


@pytest.fixture(scope="module")
def comparisons():
    issued = {"regions": REGIONAL, "disk": pd.DataFrame({"issue_time": DAYS, "probability": 0.5})}
    return compare_issued(issued, RECORDS, EVENTS)


def test_ours_is_what_an_earlier_model_forecast_three_hours_before(comparisons):
    model = flares.train(RECORDS, EVENTS, until="2031-12-31T21:00")
    forecast = flares.forecast(RECORDS, EVENTS, model=model, at="2032-01-04T21:00")
    expected = forecast.query("flare_class == 'M' and horizon_h == 24").set_index("noaa_ars")
    for name, region in (("regions", "29021"), ("disk", "")):
        cases = comparisons[name].cases.set_index(["method", "issue_time", "noaa_ars"])
        ours = cases.loc["heliaster", "2032-01-05", region]
        assert (
            ours[["probability", "alert"]].tolist() == expected.loc[region, ["probability", "alert"]].tolist()
        )


def test_both_are_judged_on_the_same_region_days(comparisons):
    cases = comparisons["regions"].cases
    assert set(cases["noaa_ars"]) == {"29001", "29021", "29022"}
    assert cases.groupby("noaa_ars")["unknown"].all().tolist() == [True, False, False]
    assert comparisons["regions"].scores["cases"].tolist() == [len(cases) / 2] * 2
    strong = EVENTS[EVENTS["goes_class"].str[0].isin(["M", "X"])]
    flared = set(zip(strong["start"].dt.floor("D"), strong["noaa_ar"].astype(str), strict=True))
    assert cases["happened"].tolist() == [
        day in flared for day in zip(cases["issue_time"], cases["noaa_ars"], strict=True)
    ]


def test_the_days_summary_knows_a_region_that_was_numbered_that_day():
    # Region 29023 first appears at the midnight that begins 2032-01-03.
    issued = {
        "new": pd.DataFrame(
            {"issue_time": ["2032-01-03"] * 2, "noaa_ars": [29_022, 29_023], "probability": 0.3}
        )
    }
    for same_day in (False, True):
        result = compare_issued(
            issued, RECORDS, EVENTS, summaries=summaries_of(RECORDS), same_day_summaries=same_day
        )
        assert result["new"].cases["unknown"].tolist() == [False, not same_day] * 2


def test_forecasts_outside_the_records_are_refused():
    with pytest.raises(InputError, match="No SHARP record or region summary covers the forecasts of 2035"):
        compare_issued({"late": REGIONAL.assign(issue_time="2035-06-01")}, RECORDS, EVENTS)


def test_verify_sets_the_default_beside_forecasts_of_any_class(heliaster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    RECORDS.to_parquet("sharp.parquet")
    EVENTS.to_parquet("flares.parquet")
    REGIONAL.assign(model="theirs").to_csv("issued.csv", index=False)
    line = "flares verify issued.csv --class C5 --horizon 24 --events flares.parquet --sharp sharp.parquet"
    result = heliaster(*line.split(), "--out", "scores.csv")
    assert result.code == 0, result.err
    ours, theirs = pd.read_csv("scores.csv").iloc[:2].itertuples()
    expected = compare_issued({"theirs": REGIONAL}, RECORDS, EVENTS, flare_class="C5")["theirs"].scores
    assert (ours.forecaster, theirs.reference, theirs.paired_cases) == (
        "heliaster",
        "heliaster",
        len(REGIONAL),
    )
    assert [theirs.bss, ours.bss] == pytest.approx(expected["bss"].tolist(), abs=1e-5)
