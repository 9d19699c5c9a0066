"""Every method through `train`, its file and `forecast`."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from heliaster import flares
from heliaster.core.model_file import open_model, write_model
from heliaster.errors import InputError
from heliaster.flares.data.simulation import simulate
from tests.flare_methods.inputs import METHODS
from tests.flares.causality import assert_no_look_ahead

FIXTURES = Path(__file__).with_name("fixtures")
RECORDS, EVENTS = simulate(12, seed=3)
TIME = pd.Timestamp("2031-01-16T03:00")
PINNED = {
    "lstm": [0.81425, 0.78791, 0.78719],
    "svm": [0.62501, 0.62103, 0.50928],
    "c45": [0.45289, 0.45289, 0.44166],
    "xgboost": [0.55792, 0.55792, 0.54809],
    "random-forest": [0.76785, 0.57764, 0.57764],
    "logistic": [0.76122, 0.73428, 0.70238],
}


def fixture_model(name):
    if name == "lstm":
        pytest.importorskip("torch")
    return FIXTURES / f"{name}.model"


def test_train_and_forecast_from_the_command_line(method, heliaster, inputs, tmp_path):
    settings = [f"--set={name}={value}" for name, value in METHODS[method.name].items()]
    options = ["--method", method.name, "--keywords", "totpot,USFLUX", "--until", "2031-12-31", *settings]
    assert heliaster("flares", "train", *inputs, *options, "--out", tmp_path / "m.model").code == 0
    assert flares.load_model(tmp_path / "m.model").method.keywords == ("TOTPOT", "USFLUX")
    options = ["--model", tmp_path / "m.model", "--from", "2032-01-01", "--out", tmp_path / "f.csv"]
    assert heliaster("flares", "forecast", *inputs, *options).code == 0
    assert flares.verify(tmp_path / "f.csv", inputs[3]).scores["auc"][0] > 0.65


def test_a_saved_model_forecasts_the_same(method, tmp_path):
    model = flares.train(RECORDS, EVENTS, method=method)
    model.save(tmp_path / "m.model")
    pd.testing.assert_frame_equal(
        flares.forecast(RECORDS, model=model, at=TIME),
        flares.forecast(RECORDS, model=tmp_path / "m.model", at=TIME),
    )


@pytest.mark.parametrize("name", METHODS)
def test_format_1_still_gives_its_predictions(name):
    forecast = flares.forecast(RECORDS, model=fixture_model(name), at=TIME)
    assert forecast["probability"].head(3).tolist() == pytest.approx(PINNED[name], abs=1e-4)


@pytest.mark.parametrize("name", METHODS)
def test_no_look_ahead(name):
    model = flares.load_model(fixture_model(name))
    for seed, hours in enumerate((0, 37, 101)):
        assert_no_look_ahead(model, RECORDS, EVENTS, TIME + pd.Timedelta(hours=hours), seed)


@pytest.mark.parametrize("name", METHODS)
def test_a_model_with_a_part_cut_short_is_refused(name, tmp_path):
    with open_model(fixture_model(name), "flares") as file:
        parts = [(parts, key) for parts in (file.arrays, file.weights) for key in parts]
    for parts_of_a_kind, key in parts:
        whole = parts_of_a_kind[key]
        parts_of_a_kind[key] = whole[: len(whole) // 2]
        write_model(tmp_path / "m.model", "flares", file)
        parts_of_a_kind[key] = whole
        # Half of a forest's roots are a smaller forest.
        if (name, key) != ("random-forest", "trees_roots"):
            with pytest.raises(InputError, match="damaged"):
                flares.load_model(tmp_path / "m.model")


@given(st.sampled_from(["roots", "children", "feature"]), st.integers(0, 999), st.integers(-3, 200))
def test_altered_trees_are_refused_or_still_forecast(tmp_path_factory, part, place, value):
    path = tmp_path_factory.mktemp("trees") / "m.model"
    with open_model(fixture_model("random-forest"), "flares") as file:
        array = file.arrays[f"trees_{part}"]
    array.flat[place % array.size] = value
    write_model(path, "flares", file)
    try:
        trees = flares.load_model(path).method.estimator_.trees_
    except InputError as error:
        assert "damaged" in str(error)
    else:
        assert trees.predict(np.random.default_rng(0).normal(size=(200, 96))).shape == (200,)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("steps=0", "steps cannot be 0"),
        ("steps=2.5", "whole number"),
        ("steps=1000000000", "from 1 to 240"),
        ("penalty=high", "penalty cannot be high"),
        ("seed=-1", "seed cannot be -1"),
        ("epochs=3", "no setting epochs"),
        ("keywords=[]", "Use --keywords"),
    ],
)
def test_a_bad_setting_gets_one_line(heliaster, inputs, tmp_path, setting, message):
    result = heliaster(
        "flares", "train", *inputs, "--method=logistic", "--set", setting, "--out", tmp_path / "m"
    )
    assert result.code == 1
    assert message in result.err


def test_a_classifier_needs_a_keyword(simulated):
    with pytest.raises(InputError, match="no keywords"):
        flares.train(*simulated, method="logistic", keywords=[])


def test_without_pytorch_the_lstm_says_how_to_install_it():
    script = "import sys; sys.modules['torch'] = None; from heliaster import flares; flares.load_model(sys.argv[1])"
    run = subprocess.run(
        [sys.executable, "-c", script, FIXTURES / "lstm.model"], capture_output=True, text=True
    )
    assert "needs the 'deep' extra" in run.stderr
