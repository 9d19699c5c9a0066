from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

from heliaster import flares
from heliaster.errors import DataWarning, InputError, ServiceError
from heliaster.flares.verification.metrics import score
from heliaster.tables import write_table
from tests.flares.causality import assert_no_look_ahead

NOW = pd.Timestamp("2031-04-15")
FIXTURES = Path(__file__).with_name("fixtures")


def m24(table):
    return table[(table["flare_class"] == "M") & (table["horizon_h"] == 24)].set_index("harpnum")


@given(st.integers(0, 60 * 24 * 100), st.integers(0, 1000), st.booleans())
def test_nothing_after_the_issue_time_matters(simulated, model, minutes, seed, during_a_flare):
    records, events = simulated
    time = pd.Timestamp("2031-01-05") + pd.Timedelta(minutes=minutes)
    if during_a_flare:
        time = events["start"][events["start"] > time].iloc[0] + pd.Timedelta(minutes=3)
    assert_no_look_ahead(model, records, events, time, seed)


def test_training_ignores_everything_after_until(simulated, model):
    records, events = simulated
    later = records["T_REC"] > "2031-04-01 00:01"
    other = flares.train(
        records.assign(TOTPOT=records["TOTPOT"].mask(later, 1e20)),
        events.assign(goes_class=events["goes_class"].mask(events["start"] > "2031-04-01", "X1.0")),
        until="2031-04-01",
    )
    pd.testing.assert_frame_equal(
        *(flares.forecast(*simulated, model=each, at=NOW) for each in (model, other))
    )


def test_the_model_learns_and_its_probabilities_agree_with_each_other(simulated, model):
    table = flares.forecast(*simulated, model=model, start="2031-04-02", end="2031-05-01", every="12h")
    cube = table["probability"].to_numpy().reshape(-1, 3, 3)
    assert (np.diff(cube, axis=1) <= 0).all()
    assert (np.diff(cube, axis=2) >= 0).all()
    by_time = table.groupby(["issue_time", "flare_class", "horizon_h"])["probability"]
    assert (by_time.first() == by_time.max()).all()  # the full disk comes first
    scores = flares.verify(table, simulated[1], flare_class="M", horizon_h=48).scores
    assert scores["auc"][0] > 0.7


def test_finer_cadence_and_later_noaa_numbers_change_nothing(simulated, model):
    records, events = simulated
    between = records.assign(T_REC=records["T_REC"] + pd.Timedelta(minutes=12), USFLUX=records["USFLUX"] * 3)
    between = between[between["HARPNUM"].duplicated(keep="last")]
    expected = flares.forecast(records, events, model=model, at=NOW)
    finer = flares.forecast(pd.concat([records, between]), events, model=model, at=NOW)
    pd.testing.assert_frame_equal(finer, expected)
    renumbered = records.assign(NOAA_ARS=records["NOAA_ARS"].astype(str) + ",28000")
    assert flares.forecast(renumbered, events, model=model, at=NOW)["probability"].equals(
        expected["probability"]
    )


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
        (lambda records: records.assign(NOAA_ARS="MISSING"), "no_noaa_number no_flare_history"),
        (lambda records: records.assign(ABSNJZH=2e4), "outside_training"),
    ],
)
def test_flags(simulated, change, flags):
    records, events = simulated
    one = records[(records["HARPNUM"] == 90_050) & (records["T_REC"] <= NOW)].drop(columns="simulated")
    assert m24(flares.forecast(change(one), events, at=NOW))["flags"].iloc[1] == flags


def test_a_range_skips_times_without_records(simulated, model):
    with pytest.warns(DataWarning, match="Skipped 3 of 6"):
        table = flares.forecast(*simulated, model=model, start="2030-12-29", end="2031-01-03")
    assert table["issue_time"].dt.day.unique().tolist() == [1, 2, 3]
    with pytest.raises(InputError, match="no record in the 24 hours before any time"):
        flares.forecast(*simulated, model=model, start="2030-01-01", end="2030-02-01")


def test_with_no_inputs_the_archives_are_asked(simulated):
    with pytest.raises(ServiceError, match="No fresh data"):
        flares.forecast(offline=True)
    with pytest.raises(InputError, match="`sharp=`"):
        flares.forecast(events=simulated[1])


def test_an_ecsv_forecast_names_its_units_and_model(simulated, model, tmp_path):
    write_table(flares.forecast(*simulated, model=model, at=NOW), tmp_path / "f.ecsv")
    table = Table.read(tmp_path / "f.ecsv")
    assert table["horizon_h"].unit == "h"
    assert all(column.description for column in table.itercols())
    assert table.meta["model"].startswith("ensemble, trained on")


def test_a_saved_model_forecasts_the_same(simulated, model, tmp_path):
    model.save(tmp_path / "m.model")
    tables = (flares.forecast(*simulated, model=each, at=NOW) for each in (model, tmp_path / "m.model"))
    pd.testing.assert_frame_equal(*tables)
    assert clone(model.method) == model.method


def test_a_format_1_model_keeps_its_predictions():
    inputs = FIXTURES / "simulated_sharp.csv", FIXTURES / "simulated_flares.csv"
    table = flares.forecast(*inputs, model=FIXTURES / "format_1.model")
    np.testing.assert_allclose(
        table["probability"], np.loadtxt(FIXTURES / "format_1_expected.txt"), atol=1e-5
    )


def test_skill_on_2024(data):
    folder = data / "flares"
    records = flares.read_sharp(sorted((folder / "sharp").glob("*_96min_*.parquet")))
    events = flares.read_events(folder / "events/swpc_flares_2010_2024.csv")
    model = flares.train(records, events, until="2023-12-15")
    table = flares.forecast(records, events, model=model, start="2024-01-01", end="2024-12-31")
    assert "13664" in m24(table[table["issue_time"] == "2024-05-08"])["noaa_ars"].iloc[1]
    cases = pd.read_csv(folder / "benchmark_2024.csv", parse_dates=["issue_time"])
    rows = cases.merge(
        table[(table["flare_class"] == "M") & (table["horizon_h"] == 48)], on=["issue_time", "harpnum"]
    )
    assert len(rows) == len(cases)
    assert score(rows["m48"], rows["probability"], rows["alert"])["bss"] > 0.5
