import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from heliaster import flares
from heliaster.errors import InputError
from heliaster.flares.comparison.result import Comparison
from heliaster.flares.comparison.trial import make_trial
from heliaster.flares.method import make_method

QUICK = {"every": "8h"}


@pytest.fixture(scope="module")
def comparison(simulated):
    methods = {
        "logistic": "logistic",
        "mine": GaussianNB(),
        "twin": make_method("logistic"),
        "none": DummyClassifier(),
    }
    return flares.compare(*simulated, methods, split="regions", folds=3, **QUICK)


def test_all_methods_face_the_same_cases(comparison):
    keys = ["issue_time", "harpnum", "fold", "happened"]
    first, *others = (rows[keys].reset_index(drop=True) for _, rows in comparison.cases.groupby("method"))
    assert len(others) == 3
    assert all(first.equals(other) for other in others)
    assert not first.duplicated(["issue_time", "harpnum"]).any()


def test_scores_and_differences(comparison):
    scores, mine = comparison.scores.set_index("method"), comparison.cases.query("method == 'mine'")
    assert scores.at["mine", "auc"] == pytest.approx(roc_auc_score(mine["happened"], mine["probability"]))
    assert scores.at["mine", "auc"] > 0.65
    errors = comparison.cases.eval("(probability - happened) ** 2").groupby(comparison.cases["method"]).mean()
    gain = (errors["logistic"] - errors["mine"]) / mine["happened"].var(ddof=0)
    assert scores.at["mine", "bss_difference"] == pytest.approx(gain, abs=1e-4)
    assert scores.at["none", "auc_difference_high"] < -0.1
    # An unpaired interval would give the same method a spread against itself.
    assert scores.at["twin", "tss_low"] < scores.at["twin", "tss_high"]
    assert not scores.filter(like="_difference").loc["twin"].any()


def test_a_method_that_learns_regions_by_heart_has_no_skill():
    """Each region has its own constant keywords, which say nothing of whether it flares."""
    generator, days = np.random.default_rng(0), pd.date_range("2031-01-01", periods=6)
    regions = pd.DataFrame({"HARPNUM": range(300), "NOAA_ARS": 29_000 + np.arange(300), "series": "nrt"})
    records = regions.assign(R_VALUE=5 * generator.random(300)).merge(pd.Series(days, name="time"), "cross")
    starts = pd.Series(pd.date_range("2030-12-30T12:00", periods=12), name="start")
    flaring = regions.loc[::2, ["NOAA_ARS"]].set_axis(["noaa_ar"], axis=1)
    events = flaring.merge(starts, "cross").assign(goes_class="M1.0")
    events["start"] += pd.to_timedelta(events["noaa_ar"] - 29_000, "min")
    options = {"keywords": ["R_VALUE"], "split": "regions", "every": "24h"}
    scores = flares.compare(records, events, [KNeighborsClassifier(1)], **options).scores
    assert scores["auc"][0] == pytest.approx(0.5, abs=0.1)


def test_alerts_begin_at_the_flare_rate_in_training_for_any_class(simulated):
    options = {"flare_class": "c5.0", "horizon_h": 12, "years": [2033], **QUICK}
    trial, result = make_trial(*simulated, **options), flares.compare(*simulated, "logistic", **options)
    training = trial.table().query("fold_2033 == 'train'")
    last_year = training[training["issue_time"] > training["issue_time"].max() - pd.Timedelta(days=365)]
    rate = max(training["label"].mean(), last_year["label"].mean())
    clear = result.cases[(result.cases["probability"] - rate).abs() > 0.005]
    assert clear["alert"].tolist() == (clear["probability"] > rate).tolist()
    assert result.description.startswith("C5 or stronger within 12 h")


@pytest.mark.parametrize(("hours", "reference"), [(12, "rate"), (96, "ensemble")])
def test_the_default_is_the_reference_where_it_reaches(simulated, hours, reference):
    result = flares.compare(*simulated, flare_class="M2", horizon_h=hours, years=[2033], every="1d")
    assert result.reference == reference
    assert result.scores["auc"].min() > 0.6


def test_intervals_resample_regions_not_rows():
    generator = np.random.default_rng(0)
    once = pd.DataFrame({"group": range(60), "happened": np.arange(60) % 2, "alert": 1})
    once = pd.concat(once.assign(method=name, probability=generator.random(60)) for name in "ab")
    narrow, wide = (Comparison(once.iloc[np.arange(120).repeat(copies)], "").scores for copies in (20, 1))
    pd.testing.assert_frame_equal(narrow.filter(like="bss"), wide.filter(like="bss"))


def test_walk_forward_learns_only_from_settled_cases_of_other_regions(simulated):
    records, events = simulated
    # A HARP of 2031 and one of 2033 now share a region.
    records = records.assign(NOAA_ARS=records["NOAA_ARS"].replace(29_002, 29_045))
    # Between these few regions the Sun is silent for weeks, which would look like gaps in the list.
    events = flares.read_events(events, covers="2031-01-01/2034-01-01")
    trial = make_trial(records, events, horizon_h=300, **QUICK)
    table = trial.cases.samples.table
    assert [fold.name for fold in trial.folds] == ["2032", "2033"]
    for fold in trial.folds:
        train, test = table[fold.train], table[fold.test]
        assert train["issue_time"].max() + pd.Timedelta(hours=300) < pd.Timestamp(fold.name)
        assert set(test["issue_time"].dt.year) == {int(fold.name)}
        assert not set(train["noaa_ars"]) & set(test["noaa_ars"])


def test_later_data_changes_neither_selection_nor_predictions(simulated):
    records, events = simulated
    later = records["T_REC"] > "2032-07-01"
    altered = records.assign(TOTPOT=records["TOTPOT"].mask(later, 1e23))
    first, second = (
        flares.compare(table, flare_list, "logistic", years=[2032], select=2, **QUICK).cases.query(
            "issue_time < '2032-06-01'"
        )
        for table, flare_list in ((records, events), (altered, events[events["start"] < "2032-07-01"]))
    )
    assert len(first) > 100
    pd.testing.assert_frame_equal(first, second)


def test_a_users_estimator_is_left_unfitted_and_cannot_be_saved(simulated, tmp_path):
    estimator = LogisticRegression()
    model = flares.train(*simulated, method=estimator, steps=1)
    assert not hasattr(estimator, "coef_")
    with pytest.raises(InputError, match="register"):
        model.save(tmp_path / "m.model")


@pytest.mark.parametrize("entry", [LinearRegression(), GaussianNB, 3])
def test_what_is_no_classifier_is_refused(simulated, entry):
    with pytest.raises(InputError, match="is not a method"):
        flares.compare(*simulated, [entry])


def test_command_writes_table_and_page(heliaster, inputs, tmp_path):
    outputs = ["--out", tmp_path / "s.csv", "--report", tmp_path / "r.html"]
    options = [
        "--method",
        "ensemble,xgboost",
        "--set",
        "rounds=5",
        "--years",
        "2033",
        "--class",
        "m",
        "--horizon",
        24,
    ]
    result = heliaster("flares", "compare", *inputs, *options, "--every", "1d", *outputs)
    assert result.code == 0
    assert "M or stronger within 24 h, by walk-forward tests on 2033" in result.out
    assert pd.read_csv(tmp_path / "s.csv")["method"].tolist() == ["ensemble", "xgboost"]
    page = (tmp_path / "r.html").read_text()
    assert "Differences from ensemble" in page
    assert "simulated" in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--method lstn", "no method 'lstn'"),
        ("--method svm,svm", "methods or tables are called svm"),
        ("--method ,", "nothing to compare"),
        ("--set trees=3", "has a setting trees"),
        ("--split rows", "no split 'rows'"),
        ("--folds 3", "--folds only with --split regions"),
        ("--split regions --folds 1000", "cannot be split into 1000 folds"),
        ("--years 2031", "Too few regions flared before 2031"),
        ("--years 2020", "2020 cannot be tested, because no case"),
        ("--years 2033-2032", "not a list of years"),
        ("--reference svm", "not one of the compared methods"),
        ("--without sunspots", "--without cannot be 'sunspots'"),
        ("--seeds 0", "--seeds cannot be 0"),
        ("--by disk", "Choose region or harp"),
        ("--class B", "no class 'B'"),
        ("--horizon 0", "horizon cannot be 0"),
        ("--keywords R_VALUE", "no values of R_VALUE"),
        ("--select 0", "at least one"),
        ("--export cases.npz", "only writes the cases"),
        ("--steps 4", "go with --export"),
        ("--label TOTPOT", "labels must come from one place"),
    ],
)
def test_bad_options_get_one_line_and_no_output(heliaster, inputs, tmp_path, options, message):
    result = heliaster("flares", "compare", *inputs, *options.split(), "--out", tmp_path / "s.csv")
    assert result.code == 1
    assert message in result.err.splitlines()[-1]
    assert not list(tmp_path.iterdir())
