"""Cases out to another framework, and its predictions back in."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from heliaster import flares
from heliaster.errors import DataWarning, InputError
from heliaster.flares.comparison.outside import outside_predictions
from heliaster.flares.comparison.trial import make_trial
from heliaster.flares.methods.logistic_fit import sigmoid


@pytest.fixture(scope="module")
def trial(simulated):
    return make_trial(*simulated, every="1d")


@pytest.fixture(scope="module")
def oracle(trial):
    cases = trial.test_cases()
    return cases[["issue_time", "harpnum", "noaa_ars"]].assign(probability=0.1 + 0.8 * cases["happened"])


def test_round_trip_through_another_framework(heliaster, inputs, simulated, tmp_path):
    options = [*inputs, "--every", "1d", "--keywords", "TOTPOT,USFLUX"]
    assert heliaster("flares", "compare", *options, "--export", tmp_path / "cases.npz").code == 0
    data = np.load(tmp_path / "cases.npz")
    windows = data["values"][data["rows"]]
    own = simulated[0].query(f"HARPNUM == {data['harpnum'][5]} and T_REC <= '{data['issue_time'][5]}'")
    np.testing.assert_allclose(windows[5, :, 0], np.log10(own["TOTPOT"].tail(16) + 1e20), rtol=1e-6)

    table = pd.DataFrame({key: data[key] for key in ("issue_time", "harpnum", "noaa_ars")})
    for train, test in zip(data["train"], data["test"], strict=True):
        fitted = LogisticRegression().fit(windows[train, -1], data["labels"][train])
        table.loc[test, "probability"] = fitted.predict_proba(windows[test, -1])[:, 1]
    table.sample(frac=1, random_state=0).to_csv(tmp_path / "mine.csv", index=False)
    options += ["--method", "logistic", "--predictions", tmp_path / "mine.csv", "--out", tmp_path / "s.csv"]
    assert heliaster("flares", "compare", *options).code == 0
    scores = pd.read_csv(tmp_path / "s.csv", index_col="method")
    assert scores.at["mine", "cases"] == data["test"].sum()
    assert scores.at["mine", "auc"] > 0.75


def test_own_alerts_and_probabilities_can_stand(trial, oracle):
    assert not outside_predictions(oracle.assign(alert="no"), trial)["alert"].any()
    as_given = outside_predictions(oracle, trial, recalibrate=False)
    assert as_given["probability"].tolist() == oracle["probability"].tolist()


@pytest.fixture(scope="module")
def weighted(trial):
    """Predictions for every case that rank well, but are far too high, as a class-weighted network's are."""
    table = trial.table()
    scores = 2 * table["label"] + np.random.default_rng(0).normal(size=len(table))
    return table.assign(probability=sigmoid(scores + 3))


def test_outside_predictions_are_calibrated_from_earlier_cases(trial, weighted):
    given, fair = (
        flares.compare(trial, methods=[], predictions=table, recalibrate=recalibrate).scores.iloc[0]
        for table, recalibrate in (
            (weighted.assign(alert=weighted["probability"] > 0.5), False),
            (weighted, True),
        )
    )
    assert given["tss"] < 0.1 and given["bss"] < 0
    # Two unit normal distributions that are 2 apart allow 0.68.
    assert fair["tss"] == pytest.approx(0.68, abs=0.1)
    assert fair["bss"] > 0.4


def test_a_first_fold_is_calibrated_from_its_own_past(trial, weighted):
    only = replace(trial, folds=trial.folds[:1])
    with pytest.warns(DataWarning, match="too few earlier predictions"):
        scores = flares.compare(only, methods=[], predictions=weighted[only.folds[0].test]).scores
    assert scores["tss"][0] > 0.4


@pytest.mark.parametrize("day", ["2032-07-01", "2032-11-01"])
def test_no_later_outcome_moves_an_outside_prediction(trial, weighted, day):
    tested = weighted[trial.folds[0].test | trial.folds[1].test]
    unsettled = weighted["issue_time"] + pd.Timedelta(hours=48) > day
    flipped = replace(trial.cases, labels=np.where(unsettled, 1 - trial.cases.labels, trial.cases.labels))
    first, second = (outside_predictions(tested, one) for one in (trial, replace(trial, cases=flipped)))
    earlier = trial.test_cases()["issue_time"] <= day
    pd.testing.assert_frame_equal(first[earlier], second[earlier])
    assert not first.equals(second)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table.iloc[2:], "no prediction for 2 of"),
        (
            lambda table: pd.concat([table, table.head(1).assign(probability=0.5)]),
            "two different predictions for 1",
        ),
        (lambda table: table.drop(columns="harpnum"), "no column harpnum"),
        (lambda table: table.assign(probability=7), "not between 0 and 1"),
        (lambda table: table.assign(horizon_h=24), "no forecast to score"),
    ],
)
def test_predictions_that_do_not_fit_are_refused(trial, oracle, spoil, message):
    with pytest.raises(InputError, match=message):
        outside_predictions(spoil(oracle), trial)


@given(st.integers(0, 99), st.integers(0, 3), st.text(max_size=8))
def test_any_cell_is_read_or_refused(trial, oracle, row, column, cell):
    table = oracle.astype(str)
    table.iloc[row, column] = cell
    try:
        assert outside_predictions(table, trial)["probability"].between(0, 1).all()
    except InputError as error:
        assert "\n" not in str(error)
