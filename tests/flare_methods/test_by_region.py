"""Comparisons by NOAA region, with several targets and seeds, and with ablations."""

import numpy as np
import pytest
from sklearn.metrics import brier_score_loss

from heliaster import flares
from heliaster.errors import HeliasterWarning
from heliaster.flares.data.simulation import simulate, summaries_of
from heliaster.flares.method import make_method

RECORDS, EVENTS = simulate(50, start="2031-10-10")
SUMMARIES = summaries_of(RECORDS)
INPUTS = {"sharp": RECORDS, "events": EVENTS, "summaries": SUMMARIES}
DAY = {"horizon_h": 24, "years": [2032]}


@pytest.fixture(scope="module")
def trial():
    return flares.make_trial(**INPUTS, **DAY)


@pytest.mark.parametrize("name", ["rate", "logistic"])
def test_it_scores_the_forecast_that_users_get(trial, name):
    cases = flares.compare(**INPUTS, methods=[name], **DAY).cases
    model = flares.train(**INPUTS, method=name, flare_class="M", horizon_h=24, until=trial.folds[0].until)
    span = {"start": cases["issue_time"].min(), "end": cases["issue_time"].max()}
    forecast = flares.forecast(**INPUTS, model=model, alert_at="tss", **span)
    both = cases.merge(forecast, on=["issue_time", "noaa_ars", "flare_class", "horizon_h"])
    assert len(both) == len(cases) > 100
    np.testing.assert_allclose(both["probability_x"], both["probability_y"], atol=1e-5)
    assert both["alert_x"].tolist() == both["alert_y"].tolist()


def test_no_tested_region_was_seen_in_training(trial):
    fold, table = trial.folds[0], trial.table()
    assert table["issue_time"][table["noaa_ars"].isin(table["noaa_ars"][fold.test])].min() > fold.until
    assert table["issue_time"][fold.train].max() < fold.until


def test_each_class_and_seed_is_scored_apart():
    methods = ["logistic", "xgboost"]
    result = flares.compare(
        **INPUTS, methods=methods, flare_class=["C", "M"], seeds=2, reference="xgboost", **DAY
    )
    scores = result.scores.set_index(["flare_class", "method"])
    assert scores.index.tolist() == [(letter, name) for letter in "CM" for name in ("xgboost", "logistic")]
    runs = result.cases.query("flare_class == 'M' and method == 'logistic'").groupby("seed")
    skills = [
        1 - brier_score_loss(run["happened"], run["probability"]) / run["happened"].var(ddof=0)
        for _, run in runs
    ]
    row = scores.loc["M", "logistic"]
    assert row["bss"] == pytest.approx(np.mean(skills))
    assert row["bss_seed_std"] == pytest.approx(np.std(skills, ddof=1))
    assert row["bss_seed_std"] > 0
    assert row["bss_difference"] == pytest.approx(row["bss"] - scores.at[("M", "xgboost"), "bss"])
    assert row["cases"] == runs.size()[0]
    assert scores.at[("C", "logistic"), "hits"] > row["hits"]
    assert len(result.by_fold()) == 4


def test_three_ways_to_an_ablation_agree(trial):
    mine = make_method("logistic", without=["keywords", "history"])
    methods = {"all": "logistic", "named": "logistic:without=keywords+history", "made": mine}
    paired = flares.compare(trial, methods=methods).scores.set_index("method")["brier"]
    alone = flares.compare(trial, methods="logistic", without=["keywords", "history"]).scores["brier"][0]
    assert paired["named"] == paired["made"] == alone != paired["all"]


def test_an_ablation_of_inputs_that_were_not_given_is_pointed_out():
    with pytest.warns(HeliasterWarning, match="no features of the group spots"):
        flares.compare(RECORDS, EVENTS, "logistic", without="spots", every="1d", **DAY)


def test_outside_predictions_are_matched_by_region(trial):
    table = trial.table()
    assert "spots.spots.area" in table
    table = table.assign(probability=0.1 + 0.8 * table["label"])[["issue_time", "noaa_ars", "probability"]]
    scores = flares.compare(trial, methods=[], predictions=table[::-1], recalibrate=False).scores
    assert scores["brier"][0] == pytest.approx(0.01)


def test_command_compares_summaries_alone_and_writes_latex(heliaster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SUMMARIES.to_csv("summaries.csv", index=False)
    EVENTS.to_csv("flares.csv", index=False)
    command = "flares compare --summaries summaries.csv --events flares.csv --years 2032".split()  # noqa: SIM905
    options = "--method logistic,logistic:without=history --class C --class M --out t.tex --report r.html"
    result = heliaster(*command, *options.split())
    assert result.code == 0, result.err
    assert "C or stronger within 48 h" in result.out
    assert (tmp_path / "t.tex").read_text().count("& logistic without history &") == 2
    assert heliaster(*command, "--export", "cases.npz").code == 0
    assert set(np.load("cases.npz")["harpnum"]) == {-1}
    assert "Give SHARP records with --sharp" in heliaster(*command, "--by", "harp").err
