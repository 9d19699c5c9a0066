import warnings

import numpy as np
import pandas as pd
import pytest

from heliaster import flares
from heliaster.errors import InputError, LeakageWarning
from heliaster.flares.method import DEFAULT_METHOD


@pytest.fixture(scope="module")
def table(world):
    """Every fifth record with its label, and no HARPNUM."""
    records, _, flared = world
    labelled = records.assign(Flared=flared.astype(int)).rename(columns={"NOAA_ARS": "NOAA_AR"})
    return labelled.drop(columns=["HARPNUM", "series"])[::5].sample(frac=1, random_state=0)


def test_labels_stay_with_their_rows_and_regions_stay_whole(table):
    with warnings.catch_warnings(action="error", category=LeakageWarning):
        cases = flares.make_trial(table, label="flared", split="regions").table()
    assert cases.set_index("mine")["label"].to_dict() == table.set_index("mine")["Flared"].to_dict()
    assert (cases.groupby("noaa_ars")["fold_1"].nunique() == 1).all()


@pytest.mark.parametrize(
    ("no", "yes"),
    [
        (False, True),
        ("no", "Yes"),
        (-1, 1),
        ("Negative", "Positive"),
        ("C9.9", "M1.0"),
        ("N", "X"),
        ("None", "m"),
    ],
)
def test_labels_in_their_usual_spellings(table, no, yes):
    spelt = table.assign(Flared=table["Flared"].map({0: no, 1: yes}))
    labels = flares.make_trial(spelt, label="Flared", split="regions").cases.labels
    assert (len(labels), labels.sum()) == (len(table), table["Flared"].sum())


def test_a_row_with_no_label_is_no_case(table):
    partly = table.assign(Flared=table["Flared"].where(np.arange(len(table)) >= 7))
    assert len(flares.make_trial(partly, label="Flared", split="regions").cases) == len(table) - 7


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"Flared": 2}, {}, "is not a label"),
        ({"Flared": lambda rows: np.resize([-1, 0, 1], len(rows))}, {}, "no flare or no label"),
        ({"Flared": lambda rows: np.resize(["-1", "N", "M2.0"], len(rows))}, {}, "no flare or no label"),
        (
            {"part": lambda rows: np.resize(["train", "test", "valley"], len(rows))},
            {"folds": "part"},
            "'valley'",
        ),
        ({"Flared": 0}, {}, "rows with a flare"),
        ({"Flared": "M"}, {"flare_class": "M5"}, "may or may not reach M5"),
        ({}, {"label": "outcome"}, "no column outcome"),
        ({}, {"label": None, "series": "nrt"}, "HARPNUM"),
        ({}, {"keywords": ["TOTPOT", "flared"]}, "cannot be a feature"),
        ({"part": lambda rows: np.resize(["train", "test", "tset"], len(rows))}, {"folds": "part"}, "'tset'"),
        ({"part": "a"}, {"folds": "part"}, "has 1 different value,"),
    ],
)
def test_unclear_tables_are_refused(table, change, options, message):
    with pytest.raises(InputError, match=message):
        flares.make_trial(table.assign(**change), **{"label": "Flared"} | options)


def test_a_column_of_folds_by_command(table, heliaster, tmp_path):
    table.assign(part=np.where(table["NOAA_AR"] % 3 == 0, "Test", "train")).to_csv(tmp_path / "t.csv")
    options = ["--sharp", tmp_path / "t.csv", "--label", "Flared"]
    result = heliaster(
        "flares", "compare", *options, "--folds", "part", "--keywords", "mine", "--out", tmp_path / "s.csv"
    )
    scores = pd.read_csv(tmp_path / "s.csv")
    assert scores["cases"].tolist() == [(table["NOAA_AR"] % 3 == 0).sum()] * 2
    assert scores["auc"].min() > 0.95
    assert "in both a training set" not in result.err
    assert "--keywords mine" in heliaster("flares", "rank", *options, "--keep", 1).err


def test_a_model_is_trained_on_own_labels(world, table, heliaster, tmp_path):
    table.to_parquet(tmp_path / "t.parquet")
    options = ["--sharp", tmp_path / "t.parquet", "--label", "Flared", "--keywords", "mine", "--horizon", 36]
    assert (
        heliaster("flares", "train", *options, "--until", "2031-02-10", "--out", tmp_path / "m.model").code
        == 0
    )
    model = flares.load_model(tmp_path / "m.model")
    assert model.training_span[1] <= pd.Timestamp("2031-02-08T12:00")
    forecast = flares.forecast(world[0], model=model, start="2031-02-11")
    assert flares.verify(forecast, world[1]).scores.loc[0, ["horizon_h", "auc"]].tolist() == [
        36,
        pytest.approx(1, abs=0.1),
    ]
    with pytest.raises(InputError, match="ensemble"):
        flares.train(table, label="Flared", method=DEFAULT_METHOD)


def test_own_folds_with_a_flare_list_and_a_region_on_both_sides(world):
    records = world[0].assign(week=world[0]["T_REC"].dt.day // 16)
    with pytest.warns(LeakageWarning, match="in both a training set and its test set"):
        trial = flares.make_trial(records, world[1], folds="week")
    assert [fold.name for fold in trial.folds] == ["0", "1"]
    assert "week" not in trial.table()


def test_a_table_with_no_region_is_warned_of(table):
    with pytest.warns(LeakageWarning, match="no column names the region"):
        flares.make_trial(table.drop(columns="NOAA_AR"), label="Flared", split="regions")


def test_a_clock_that_gives_the_label_away_is_warned_of_and_kept_from_the_methods(table):
    clock = pd.to_timedelta(np.where(table["Flared"], "10:00:00", "23:48:00"))
    with pytest.warns(LeakageWarning, match="time of day"):
        trial = flares.make_trial(
            table.assign(T_REC=table["T_REC"].dt.floor("D") + clock), label="Flared", split="regions"
        )
    assert not np.ptp(trial.windows(), axis=1).any()


def test_the_real_table_of_25_keywords(data):
    with pytest.warns(LeakageWarning, match="time of day"):
        trial = flares.make_trial(
            data / "flares/sharp/samples/bobra25_daily_2010_2019.parquet",
            label="FlareNumber",
            keywords=["TOTBSQ", "TOTFZ"],
        )
    assert len(trial.cases) == pytest.approx(8874, abs=10)
    assert flares.compare(trial, methods=["xgboost"]).scores["auc"][0] > 0.75


def test_a_columns_name_may_have_spaces(table, heliaster, tmp_path):
    table.rename(columns={"mine": "my twist"}).to_parquet(tmp_path / "t.parquet")
    options = ["--sharp", tmp_path / "t.parquet", "--label", "Flared", "--keep", 1]
    assert "--keywords 'my twist,'" in heliaster("flares", "rank", *options, "--keywords", "my twist,").err
