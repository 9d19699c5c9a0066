import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score

from heliaster import flares
from heliaster.errors import InputError, LeakageWarning
from heliaster.flares.comparison.trial import HISTORY
from heliaster.flares.method import DEFAULT_METHOD, make_method

OPTIONS = {"split": "regions", "folds": 3, "every": "8h"}


@pytest.fixture(scope="module")
def trial(world):
    return flares.make_trial(*world[:2], keywords=["TOTPOT", "mine"], **OPTIONS)


def test_rank_finds_a_users_column_unasked(world):
    ranking = flares.rank(world[0].assign(CRLN_OBS=1.0), world[1], keep=1)
    assert ranking.selected == ("mine",)
    assert not {"CRLN_OBS", "LON_FWT", "harpnum"} & set(ranking.table["keyword"])


@pytest.mark.parametrize("method", ["logistic", "ensemble", DEFAULT_METHOD])
def test_a_column_is_trained_on_and_forecast_from(world, method, tmp_path):
    records, events, _ = world
    flares.train(records, events, method=method, keywords=["totpot", "MINE"]).save(tmp_path / "m.model")
    low, high = (
        flares.forecast(records.assign(mine=value), events, model=tmp_path / "m.model", at="2031-01-20")
        for value in (-2e24, 2e24)
    )
    assert high["probability"].mean() > low["probability"].mean() + 0.1
    with pytest.raises(InputError, match="MINE"):
        flares.forecast(records.drop(columns="mine"), model=tmp_path / "m.model")


def test_a_method_object_keeps_its_keywords_and_a_name_takes_the_trials(trial):
    methods = {"without": make_method("logistic", keywords=["TOTPOT"]), "with": "logistic"}
    assert flares.compare(trial, methods=methods).scores["auc_difference_low"][1] > 0
    with pytest.raises(InputError, match="lacks USFLUX"):
        flares.compare(trial, methods=[make_method("logistic", keywords=["USFLUX"])])


def test_the_table_has_values_history_and_folds(world, trial):
    records, events, _ = world
    table = trial.table()
    for row in table.sample(20, random_state=0).itertuples():
        own = records[
            (records["HARPNUM"] == row.harpnum) & (records["T_REC"] - pd.Timedelta("37s") <= row.issue_time)
        ]
        assert (row.mine, row.USFLUX) == tuple(own[["mine", "USFLUX"]].iloc[-1])
        strong = events[
            (events["noaa_ar"] == int(row.noaa_ars)) & events["goes_class"].str[0].isin(["M", "X"])
        ]
        assert (
            row.M_flares_7d
            == (row.issue_time - strong["peak"]).between(pd.Timedelta(0), pd.Timedelta("7D")).sum()
        )
    assert (table.groupby("harpnum")["fold_1"].nunique() == 1).all()
    assert ((table.filter(like="fold_") == "test").sum(axis=1) == 1).all()
    inputs = table[["mine"]] / 1e24
    assert cross_val_score(LogisticRegression(), inputs, table["label"], cv=trial.splits()).min() > 0.9


def test_windows_of_any_length_and_cadence(world, trial):
    windows, last = trial.windows(steps=3, cadence="192min", history=True), trial.table().iloc[-1]
    assert windows.shape == (len(trial.cases), 3, 2 + len(HISTORY))
    own = world[0].query(
        f"HARPNUM == {last['harpnum']} and T_REC <= '{last['issue_time'] + pd.Timedelta('1min')}'"
    )
    np.testing.assert_allclose(windows[-1, :, 1], own["mine"].iloc[[-5, -3, -1]], rtol=1e-6)
    with pytest.raises(InputError, match="`steps=` cannot be"):
        trial.windows(steps=10**9)


def test_later_flares_are_in_no_history(world, trial):
    records, events, _ = world
    moved = events.assign(goes_class=events["goes_class"].mask(events["peak"] > "2031-01-25", "X5.0"))
    # A list of X flares alone would settle no forecast of M flares.
    moved = flares.read_events(
        moved, covers=f"{events['start'].min().isoformat()}/{events['start'].max().isoformat()}/C"
    )
    other = flares.make_trial(records, moved, keywords=trial.keywords, **OPTIONS)
    earlier = trial.table()["issue_time"] <= "2031-01-25"
    first, second = trial.windows(history=True), other.windows(history=True)
    np.testing.assert_array_equal(first[earlier], second[earlier])
    assert (first != second).any()


def test_the_command_exports_a_table_and_windows(world, heliaster, tmp_path):
    world[0].to_csv(tmp_path / "sharp.csv", index=False)
    world[1].to_csv(tmp_path / "flares.csv", index=False)
    options = ["flares", "compare", "--sharp", tmp_path / "sharp.csv", "--events", tmp_path / "flares.csv"]
    options += ["--split", "regions", "--every", "1d", "--export"]
    assert heliaster(*options, tmp_path / "t.csv").code == 0
    assert heliaster(*options, tmp_path / "w.npz", "--steps", 5, "--cadence", "6h").code == 0
    table, arrays = pd.read_csv(tmp_path / "t.csv"), np.load(tmp_path / "w.npz")
    assert arrays["history"][arrays["rows"]].shape == (len(table), 5, len(HISTORY))
    assert table["label"].tolist() == arrays["labels"].tolist()
    again = flares.make_trial(tmp_path / "t.csv", label="label", folds="fold_2")
    assert again.folds[0].test.tolist() == arrays["test"][1].tolist()


def test_folds_of_rows_are_warned_of(trial):
    with pytest.warns(LeakageWarning, match="put 24 regions in both a training set and its test set"):
        trial.with_folds(KFold(3, shuffle=True, random_state=0).split(trial.table()))


@pytest.mark.parametrize("splits", [[], [([0], [0])], [([0], [10**6])], [([0], [1]), ([2], [1])], [1, 2]])
def test_impossible_folds_are_refused(trial, splits):
    with pytest.raises(InputError, match="fold"):
        trial.with_folds(splits)
