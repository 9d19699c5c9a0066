from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

from heliaster import flares
from heliaster.errors import DataWarning, InputError, ServiceError
from heliaster.flares.data.keywords import CORE_KEYWORDS
from heliaster.tables import write_table
from tests.flares.causality import assert_no_look_ahead, with_another_future, with_other_summaries

NOW = pd.Timestamp("2031-04-15T06:00")
APRIL = {"start": "2031-04-02", "end": "2031-04-30", "every": "13h"}
MIXES = [mix for size in (1, 2, 3) for mix in combinations(["sharp", "summaries", "events"], size)]


def m24(table):
    return table[(table["flare_class"] == "M") & (table["horizon_h"] == 24)].set_index("noaa_ars")


@pytest.fixture
def inputs(simulated, summaries):
    """Every input, without the mark that flags all rows."""
    tables = {"sharp": simulated[0], "summaries": summaries, "events": simulated[1]}
    return {name: table.drop(columns="simulated") for name, table in tables.items()}


@given(st.integers(0, 60 * 24 * 100), st.integers(0, 1000), st.booleans(), st.booleans())
def test_nothing_after_the_issue_time_matters(
    simulated, summaries, model, minutes, seed, during_a_flare, alone
):
    records, events = simulated
    time = pd.Timestamp("2031-01-05") + pd.Timedelta(minutes=minutes)
    if during_a_flare:
        time = events["start"][events["start"] > time].iloc[0] + pd.Timedelta(minutes=3)
    assert_no_look_ahead(model, records, events, time, seed, None if alone else summaries)


def test_a_range_of_times_sees_nothing_after_each(simulated, summaries, model):
    middle = pd.Timestamp("2031-04-12T07:00")
    times = {"start": middle - pd.Timedelta(days=2), "end": middle + pd.Timedelta(days=9), "every": "12h"}
    whole = flares.forecast(*simulated, summaries=summaries, model=model, **times)
    records, events = with_another_future(*simulated, middle, seed=2)
    others = with_other_summaries(summaries, middle, seed=2)
    changed = flares.forecast(records, events, summaries=others, model=model, **times)
    pd.testing.assert_frame_equal(*(table[table["issue_time"] <= middle] for table in (whole, changed)))


def test_ranking_ignores_everything_after_until(simulated):
    until = pd.Timestamp("2031-02-15")
    records, events = with_another_future(*simulated, until, seed=1)
    events = pd.concat([events, simulated[1].query("start > @until")])  # so that the list does not end
    changed = flares.rank(records, events, until=until)
    pd.testing.assert_frame_equal(flares.rank(*simulated, until=until).table, changed.table)


def test_a_summary_counts_from_half_past_midnight(simulated, summaries, model):
    assert_no_look_ahead(model, *simulated, pd.Timestamp("2031-04-15T00:29"), 1, summaries)


def test_a_harp_that_is_numbered_later_has_no_number_yet(inputs):
    numbers = inputs["sharp"][["HARPNUM", "T_REC", "NOAA_ARS", "series"]]
    known, later = (
        numbers[numbers["HARPNUM"] != 90_050],
        numbers[numbers["T_REC"] > NOW + pd.Timedelta("1min")],
    )
    inputs |= {"sharp": inputs["sharp"].drop(columns=["NOAA_ARS", "LAT_FWT"]), "at": NOW}
    tables = [flares.forecast(**inputs, harps=harps) for harps in (known, pd.concat([known, later]))]
    pd.testing.assert_frame_equal(*tables)
    assert tables[0].query("harpnum == 90050")["noaa_ars"].eq("").all()


@pytest.mark.parametrize("with_summaries", [True, False])
def test_a_definitive_list_of_regions_does_not_foretell(inputs, with_summaries):
    records = inputs.pop("sharp").assign(series="definitive")
    inputs |= {"at": NOW} | ({} if with_summaries else {"summaries": None})
    foretelling = records.assign(NOAA_ARS=records["NOAA_ARS"].astype(str) + ",29900")
    plain, told = (m24(flares.forecast(own, **inputs))["probability"] for own in (records, foretelling))
    assert ("29900" in told) != with_summaries
    kept = plain.index.drop("" * (not with_summaries), errors="ignore")
    pd.testing.assert_series_equal(told[kept], plain[kept])


def test_training_ignores_everything_after_until(simulated, summaries, model):
    until = pd.Timestamp("2031-04-01")
    records, events = with_another_future(*simulated, until, seed=1)
    events = pd.concat([events, simulated[1].query("start > @until")])  # so that the list does not end
    other = flares.train(records, events, summaries=with_other_summaries(summaries, until, 1), until=until)
    pd.testing.assert_frame_equal(
        *(flares.forecast(*simulated, model=each, at=NOW) for each in (model, other))
    )


@pytest.mark.parametrize("mix", MIXES, ids=" ".join)
def test_any_mix_of_inputs_gives_a_consistent_forecast(inputs, model, mix):
    classes, horizons = ["C", "C4.5", "M", "M5", "X", "X10"], [6, 9, 12, 24, 30, 72]
    given = {name: inputs[name] for name in mix}
    table = flares.forecast(**given, model=model, flare_class=classes, horizon_h=horizons, **APRIL)
    assert set(table["inputs"].head(1)) == {" ".join(mix).replace("events", "flares")}
    cube = table["probability"].to_numpy().reshape(-1, len(classes), len(horizons))
    assert (np.diff(cube, axis=1) <= 0).all()
    assert (np.diff(cube, axis=2) >= 0).all()
    by_time = table.groupby(["issue_time", "flare_class", "horizon_h"])[["probability", "alert"]]
    pd.testing.assert_frame_equal(by_time.first(), by_time.max())  # the full disk comes first
    if mix != ("events",):
        assert flares.verify(table, inputs["events"], flare_class="M", horizon_h=24).scores["auc"][0] > 0.65


def test_a_target_is_the_same_whatever_else_is_asked_for(inputs):
    alone = flares.forecast(**inputs, at=NOW, flare_class="m1.0", horizon_h=24)
    pd.testing.assert_frame_equal(m24(alone), m24(flares.forecast(**inputs, at=NOW)))


def test_a_range_in_pieces_equals_its_single_times(inputs, monkeypatch):
    monkeypatch.setattr("heliaster.flares.forecasting.table._TIMES_PER_BATCH", 7)
    table = flares.forecast(**inputs, **APRIL)
    for time in table["issue_time"].unique()[::13]:
        own = table[table["issue_time"] == time].reset_index(drop=True)
        pd.testing.assert_frame_equal(own, flares.forecast(**inputs, at=time))


def test_a_large_table_is_written_as_a_small_one_is(inputs, monkeypatch, tmp_path):
    write_table(flares.forecast(**inputs, **APRIL), tmp_path / "small.csv")
    monkeypatch.setattr("heliaster.flares.forecasting.layout._MOST_PLAIN_ROWS", 0)
    monkeypatch.setattr("heliaster.tables.writing._ROWS_AT_ONCE", 1000)
    large = flares.forecast(**inputs, **APRIL)
    write_table(large, tmp_path / "large.csv")
    assert (tmp_path / "large.csv").read_text() == (tmp_path / "small.csv").read_text()
    assert len(flares.verify(large, inputs["events"], flare_class="M", horizon_h=24).cases) > 100


def test_records_beyond_a_day_and_a_finer_cadence_change_nothing(inputs):
    records = inputs.pop("sharp")
    between = records.assign(T_REC=records["T_REC"] + pd.Timedelta(minutes=12), USFLUX=records["USFLUX"] * 3)
    at = NOW.normalize()
    finer = pd.concat([records, between[between["HARPNUM"].duplicated(keep="last")]])
    expected = flares.forecast(records, **inputs, at=at)
    for other in (finer, records[records["T_REC"] > at - pd.Timedelta(hours=26)]):
        pd.testing.assert_frame_equal(flares.forecast(other, **inputs, at=at), expected)


def test_each_region_of_a_harp_has_its_own_row_and_the_harp_their_union(inputs):
    records = inputs.pop("sharp").query("HARPNUM != 90049")
    records = records.assign(NOAA_ARS=records["NOAA_ARS"].astype(str).replace("29050", "29049,29050"))
    regions, harps = (m24(flares.forecast(records, **inputs, at=NOW, by=by)) for by in ("region", "harp"))
    pair = regions.loc[["29049", "29050"]]
    assert pair["harpnum"].tolist() == [90_050] * 2
    assert pair["probability"].nunique() == 2
    either = 1 - (1 - pair["probability"]).prod()
    assert harps.loc["29049,29050", "probability"] == pytest.approx(either, abs=1e-5)
    assert harps["harpnum"].iloc[1:].is_unique


def test_a_region_with_no_harp_is_forecast_from_its_summary(inputs):
    inputs["sharp"] = inputs["sharp"].query("HARPNUM != 90050")
    row = m24(flares.forecast(**inputs, at=NOW)).loc["29050"]
    assert row[["series", "inputs", "flags"]].tolist() == ["summaries", "summaries flares", ""]
    assert pd.isna(row["harpnum"])


def test_a_setting_region_is_forecast_for_the_time_that_it_stays_in_view(inputs):
    def chances(location):
        summaries = inputs["summaries"].assign(location=location)
        table = flares.forecast(summaries=summaries, at=NOW, flare_class="M", horizon_h=[24, 72])
        return table.query("noaa_ars == '29050'")["probability"].to_numpy()

    central, setting = chances("S15W10"), chances("S15W88")
    assert central[1] > 1.3 * central[0]
    assert setting[1] < min(1.15 * setting[0], central[1])


def scaled(records, factor):
    return records.assign(**{keyword: records[keyword] * factor for keyword in CORE_KEYWORDS})


def test_keywords_count_for_nothing_at_the_limb(inputs):
    def chance(longitude, factor):
        records = scaled(inputs["sharp"], factor).assign(LON_FWT=longitude)
        return m24(flares.forecast(records, inputs["events"], at=NOW)).loc["29050", "probability"]

    assert chance(0, 0.2) < 0.9 * chance(0, 1)
    assert chance(91, 0.2) == chance(91, 1)


def test_missing_history_is_flagged_and_not_read_as_quiet(simulated):
    records, events = simulated
    unknown = m24(flares.forecast(records, at=NOW))
    ended = m24(flares.forecast(records, events[events["start"] < "2031-04-01"], at=NOW))
    quiet = m24(flares.forecast(records, events.assign(noaa_ar=28000), at=NOW))
    assert unknown["flags"].str.contains("no_flare_history").all()
    pd.testing.assert_frame_equal(ended, unknown)
    assert not quiet["flags"].str.contains("no_flare_history").any()
    assert quiet["probability"].iloc[1] < unknown["probability"].iloc[1]


@pytest.mark.parametrize(
    ("change", "flags"),
    [
        (lambda records: records, ""),
        (lambda records: records.tail(1), "short_history"),
        (lambda records: records.head(-4), "stale"),
        (lambda records: records.assign(LON_FWT=-80), "near_limb"),
        (lambda records: records.assign(NOAA_ARS="MISSING"), "no_noaa_number"),
        (lambda records: scaled(records, 15), "outside_training"),
    ],
)
def test_flags_of_records(inputs, change, flags):
    one = inputs["sharp"].query("HARPNUM == 90050 and T_REC <= @NOW")
    table = m24(flares.forecast(change(one), inputs["events"], at=NOW))
    assert table["flags"].iloc[1] == flags
    assert ("flagged_regions" in table["flags"].iloc[0]) == bool(flags)


@pytest.mark.parametrize(
    ("change", "flags"),
    [
        (lambda summaries: summaries, ""),
        (lambda summaries: summaries.assign(location="N10W75"), "near_limb"),
        (lambda summaries: summaries.query("date >= '2031-04-15'"), "short_history"),
        (lambda summaries: summaries.query("date < '2031-04-15'"), "stale"),
    ],
)
def test_flags_of_summaries(inputs, change, flags):
    inputs["summaries"] = change(inputs["summaries"])
    table = m24(flares.forecast(**inputs, at=NOW))
    assert table.loc["29050", "flags"] == flags
    assert table.loc["", "flags"] != "" or not flags


def test_alerts_follow_the_rule_asked_for(inputs):
    tables = {rule: flares.forecast(**inputs, **APRIL, alert_at=rule) for rule in (None, "tss", 0.3)}
    assert tables[0.3]["alert"].equals((tables[0.3]["probability"] >= 0.3).astype("int64"))
    usual, eager = (
        tables[rule].query("flare_class != 'C' and noaa_ars != ''")["alert"] for rule in (None, "tss")
    )
    assert (usual <= eager).all()
    assert 0 < usual.sum() < eager.sum() / 1.5


def test_drivers_give_units_and_a_percentile(inputs):
    drivers = m24(flares.forecast(**inputs, **APRIL))["drivers"]
    for pattern in (
        r"\(USFLUX \S+ Mx, \d+\w\w percentile",
        r"\d+ millionths of a hemisphere, \d+\w\w percentile",
    ):
        assert drivers.str.contains(pattern).any()
    assert not drivers.str.contains("nan").any()


def test_any_numeric_column_can_be_a_feature(simulated):
    records, events = simulated
    strong = events[events["goes_class"].str[0].isin(["M", "X"])].astype({"start": records["T_REC"].dtype})
    coming = pd.merge_asof(
        records.sort_values("T_REC"),
        strong,
        left_on="T_REC",
        right_on="start",
        left_by="NOAA_ARS",
        right_by="noaa_ar",
        direction="forward",
        suffixes=("", "_flare"),
    )
    told = coming[records.columns].assign(
        oracle=1e24 * (coming["start"] - coming["T_REC"] < pd.Timedelta("1D"))
    )
    model = flares.train(told, events, until="2031-04-01", keywords=["USFLUX", "oracle"])
    table = flares.forecast(told, events, model=model, **APRIL)
    assert flares.verify(table, events, flare_class="M", horizon_h=24).scores["auc"][0] > 0.95
    assert table["drivers"].str.contains("raised by oracle").any()


def test_the_full_disk_is_there_at_every_time(simulated, model):
    with pytest.warns(DataWarning, match="Only the full disk was forecast at 3 of the 6"):
        table = m24(flares.forecast(*simulated, model=model, start="2030-12-29", end="2031-01-03")).loc[""]
    assert table["flags"].str.contains("no_regions").tolist() == [True] * 3 + [False] * 3
    with pytest.raises(InputError, match="no SHARP record in the 24 hours before any time"):
        flares.forecast(*simulated, model=model, start="2030-01-01", end="2030-02-01")


def test_a_model_does_without_inputs_that_it_never_saw(inputs):
    model = flares.train(events=inputs["events"], summaries=inputs["summaries"])
    with pytest.warns(DataWarning, match="did not learn from SHARP records"):
        assert flares.forecast(**inputs, model=model, at=NOW)["harpnum"].isna().all()
    with pytest.raises(InputError, match="Give them with `summaries=`"):
        flares.forecast(inputs["sharp"], inputs["events"], model=model, at=NOW)


def test_a_list_of_strong_flares_teaches_no_weak_ones(simulated):
    records, events = simulated
    with pytest.warns(DataWarning, match="will not forecast C flares"):
        model = flares.train(records, events[events["goes_class"].str[0].isin(["M", "X"])])
    assert set(flares.forecast(records, model=model, at=NOW)["flare_class"]) == {"M", "X"}
    with pytest.raises(InputError, match=r"only from flares of M1\.0"):
        flares.forecast(records, model=model, at=NOW, flare_class="C5")


@pytest.mark.parametrize(
    "option",
    [{"horizon_h": 5}, {"horizon_h": 73}, {"flare_class": "B5"}, {"by": "spot"}, {"alert_at": 30}],
    ids=str,
)
def test_what_cannot_be_forecast_is_refused(simulated, option):
    with pytest.raises(InputError, match=str(*option.values())):
        flares.forecast(*simulated, at=NOW, **option)


def test_with_no_inputs_the_archives_are_asked():
    with pytest.raises(ServiceError, match="No fresh data"):
        flares.forecast(offline=True)
    with pytest.raises(InputError, match="`sharp=`"):
        flares.forecast(start="2031-01-01")


def test_an_ecsv_forecast_names_its_units_and_model(simulated, model, tmp_path):
    write_table(flares.forecast(*simulated, model=model, at=NOW), tmp_path / "f.ecsv")
    table = Table.read(tmp_path / "f.ecsv")
    assert table["horizon_h"].unit == "h"
    assert all(column.description for column in table.itercols())
    assert table.meta["model"].startswith("rate, trained on")


def test_a_saved_model_forecasts_the_same(simulated, model, tmp_path):
    model.save(tmp_path / "m.model")
    tables = (flares.forecast(*simulated, model=each, at=NOW) for each in (model, tmp_path / "m.model"))
    pd.testing.assert_frame_equal(*tables)
    assert clone(model.method) == model.method
