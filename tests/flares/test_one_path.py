"""Every method is trained and forecasts on the same path, by region or by HARP."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from heliaster import flares
from heliaster.errors import InputError
from heliaster.flares.data.keywords import CORE_KEYWORDS
from heliaster.flares.features.columns import with_keywords
from heliaster.flares.features.labels import Target, labels_of
from heliaster.flares.features.regions import training_samples
from heliaster.flares.forecasting.layout import COLUMNS
from heliaster.flares.inputs import read_inputs
from heliaster.flares.method import make_method
from tests.flares.causality import assert_no_look_ahead

UNTIL, NOW = "2031-04-01", pd.Timestamp("2031-04-15T06:00")
APRIL = {"start": "2031-04-02", "end": "2031-04-30", "every": "13h"}
QUICK = {
    "rate": {"members": 2, "epochs": 2},
    "ensemble": {"targets": [("C", 24), ("M", 24)]},
    "logistic": {},
    "svm": {"steps": 1},
    "c45": {"steps": 1},
    "xgboost": {"rounds": 20, "steps": 1},
    "random-forest": {"trees": 10, "steps": 1},
    "lstm": {"units": 8, "epochs": 3, "steps": 4, "learning_rate": 0.02},
    "keyword-network": {"epochs": 2, "batch_size": 64},
}


@pytest.mark.parametrize(
    ("name", "by"), [*((name, "region") for name in QUICK), ("rate", "harp"), ("svm", "harp")]
)
def test_a_method_gives_the_whole_table_with_summaries(simulated, summaries, tmp_path, name, by):
    if name in ("lstm", "keyword-network"):
        pytest.importorskip("torch")
    model = flares.train(*simulated, summaries=summaries, method=name, by=by, until=UNTIL, **QUICK[name])
    model.save(tmp_path / "saved.model")
    table, reopened = (
        flares.forecast(*simulated, summaries=summaries, model=each, **APRIL)
        for each in (model, tmp_path / "saved.model")
    )
    pd.testing.assert_frame_equal(table, reopened)
    assert list(table) == list(COLUMNS)
    by_time = table.groupby(["issue_time", "flare_class", "horizon_h"])
    assert by_time["noaa_ars"].first().eq("").all()
    pd.testing.assert_frame_equal(
        by_time[["probability", "alert"]].first(), by_time[["probability", "alert"]].max()
    )
    assert table["drivers"].str.contains("raised by").any()
    assert not table["drivers"].str.contains(r"\bnan\b", case=False).any()
    strong = table[(table["flare_class"] == "M") & (table["horizon_h"] == table["horizon_h"].min())]
    assert flares.verify(strong, simulated[1]).scores["auc"][0] > 0.6


@pytest.fixture(scope="module")
def logistic(simulated, summaries):
    return flares.train(*simulated, summaries=summaries, method="logistic", until=UNTIL)


def test_a_classifier_by_region_is_consistent_and_causal(simulated, summaries, logistic):
    table = flares.forecast(*simulated, summaries=summaries, model=logistic, **APRIL)
    cube = table["probability"].to_numpy().reshape(-1, 3, 3)
    assert (np.diff(cube, axis=1) <= 0).all()
    assert (np.diff(cube, axis=2) >= 0).all()
    assert_no_look_ahead(logistic, *simulated, NOW, summaries=summaries)


def test_a_classifier_is_flagged_without_an_input_that_it_always_had(simulated, logistic):
    table = flares.forecast(*simulated, model=logistic, at=NOW)
    assert table.dropna(subset="harpnum")["flags"].str.contains("outside_training").all()


def test_a_classifier_learns_from_summaries_alone(simulated, summaries):
    model = flares.train(None, simulated[1], summaries=summaries, method="logistic", until=UNTIL)
    table = flares.forecast(None, simulated[1], summaries=summaries, model=model, at=NOW)
    assert (model.takes, set(table["series"])) == (("summaries", "flares"), {"summaries"})


def test_good_is_true_where_there_is_no_flag(simulated, summaries):
    records, events, summaries = (table.drop(columns="simulated") for table in (*simulated, summaries))
    table = flares.forecast(records, events, summaries=summaries, **APRIL)
    assert table["good"].dtype == bool
    assert table["good"].equals(table["flags"] == "")
    assert 0 < table["good"].mean() < 1


@pytest.mark.parametrize("name", ["rate", "logistic"])
@pytest.mark.parametrize("group", ["keywords", "spots", "history", "position"])
def test_a_group_that_is_left_out_does_not_matter(simulated, summaries, name, group):
    records, events = simulated
    given = {"sharp": records, "events": events, "summaries": summaries}
    changes = {
        "keywords": {"sharp": records.assign(**{keyword: 2 * records[keyword] for keyword in CORE_KEYWORDS})},
        "spots": {"summaries": summaries.assign(spot_class="Fkc", mag_class="BGD")},
        "history": {"events": events.assign(goes_class=events["goes_class"].str.replace("M", "X"))},
        "position": {"summaries": summaries.assign(location=summaries["location"].str.replace("W0", "W1"))},
    }
    model = flares.train(**given, method=name, until="2031-03-01", without=group, **QUICK[name])
    for changed, change in changes.items():
        before, after = (
            flares.forecast(**inputs, model=model, at=NOW).set_index(["noaa_ars", "flare_class", "horizon_h"])
            for inputs in (given, given | change)
        )
        difference = (before["probability"] - after["probability"]).drop("", level="noaa_ars").abs().max()
        assert (difference == 0) == (changed == group), changed


def test_an_ablation_that_could_have_no_effect_is_refused():
    with pytest.raises(InputError, match="keywords, spots, history, position, columns"):
        make_method("logistic", without="sunspots")
    with pytest.raises(InputError, match="makes its own features"):
        TooSure(without="history")


@dataclass
class TooSure(flares.Method):
    """Ranks by magnetic flux, and gives chances that are far too high."""

    def fit(self, samples, labels):
        return self

    def predict_proba(self, samples):
        flux = samples.latest(["USFLUX"])["USFLUX"].fillna(1e21).to_numpy()
        return (flux / (flux + 1e21))[:, None].repeat(len(self.targets), axis=1)


def test_a_bare_method_is_calibrated_and_gets_alerts_and_the_full_disk(simulated, summaries):
    model = flares.train(*simulated, summaries=summaries, method=TooSure(), until=UNTIL)
    table = flares.forecast(
        *simulated, summaries=summaries, model=model, flare_class="M", horizon_h=24, **APRIL
    )
    regions = table[table["noaa_ars"] != ""]
    assert regions["probability"].mean() < 0.4  # The method itself gives about 0.9.
    assert 0 < regions["alert"].mean() < 1
    assert len(table) - len(regions) >= table["issue_time"].nunique()


def test_the_default_method_learns_no_flare_of_a_region_that_it_is_not_given(simulated, summaries):
    def held_out(events):
        inputs = read_inputs(simulated[0], events, summaries).until(pd.Timestamp("2031-03-01"))
        samples = training_samples(inputs, "region", pd.Timedelta(hours=7))
        samples = samples[samples.active & (samples.table["noaa_ars"] != "29010").to_numpy()]
        method = make_method("rate", targets=[Target("M", 24)], without="history", **QUICK["rate"])
        labels = labels_of(samples, method.targets)
        known = ~np.isnan(labels[:, 0])
        return method.fit(samples[known], labels[known]).held_out_

    events = simulated[1]
    stronger = events.assign(goes_class=events["goes_class"].mask(events["noaa_ar"] == 29010, "X2.0"))
    assert not stronger.equals(events)
    np.testing.assert_array_equal(held_out(events), held_out(stronger))


def test_a_feature_function_runs_in_training_and_in_forecasts(simulated, summaries):
    @flares.register_feature("rise", needs=["USFLUX"])
    def rise(records):
        return np.log(records["USFLUX"]).diff(15).fillna(0)

    model = flares.train(*simulated, summaries=summaries, method="logistic", keywords=["rise"], until=UNTIL)
    assert (
        flares.forecast(*simulated, summaries=summaries, model=model, **APRIL)["drivers"]
        .str.contains("by rise")
        .any()
    )
    assert_no_look_ahead(model, *simulated, NOW, summaries=summaries)


def test_a_feature_function_means_the_same_on_records_12_minutes_apart():
    flares.register_feature("step", needs=["USFLUX"])(
        lambda records: records["USFLUX"].diff().fillna(0) / 1e20
    )
    times = pd.date_range("2031-01-01", periods=40, freq="12min")
    live = pd.DataFrame({"HARPNUM": 1, "T_REC": times, "USFLUX": 1e22 + 1e20 * np.arange(40)})
    fine, coarse = (
        with_keywords(flares.read_sharp(each, series="nrt"), ["step"]) for each in (live, live[::8])
    )
    assert coarse["step"].tolist() == pytest.approx([0, 8, 8, 8, 8])
    assert fine["step"].tolist() == pytest.approx([0] * 8 + [8] * 32)


@pytest.mark.parametrize(
    "function",
    [
        lambda records: records["USFLUX"].shift(-1).fillna(0),
        lambda records: records["USFLUX"] / records["USFLUX"].max(),
        lambda records: records["USFLUX"].rolling(3, center=True, min_periods=1).mean(),
    ],
)
def test_a_feature_function_that_looks_ahead_is_refused(simulated, function):
    flares.register_feature("peek")(function)
    with pytest.raises(InputError, match="The feature peek looks ahead"):
        flares.train(*simulated, method="logistic", keywords=["peek"])
