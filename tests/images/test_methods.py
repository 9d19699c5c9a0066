import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from heliaster import flares
from heliaster.errors import InputError
from heliaster.flares.data.simulation import simulate, summaries_of
from heliaster.flares.features.labels import M48, region_labels
from heliaster.flares.features.samples import samples_of_records
from heliaster.flares.images.simulated import write_pictures_of, write_vector_record
from heliaster.flares.method import make_method
from heliaster.flares.methods.logistic_fit import sigmoid
from heliaster.flares.methods.magnetograms.shift import fit_shift
from tests.flares.causality import assert_no_look_ahead

UNTIL = pd.Timestamp("2031-02-01")
# The tests' networks are tiny, and need a higher learning rate than ResNet34.
TRAINING = {"epochs": 45, "batch_size": 16, "learning_rate": 0.01}
FUSED = TRAINING | {"keyword_epochs": 1, "resnet_size": 32, "inception": False}
SETTINGS = {
    "resnet34": TRAINING | {"size": 32},
    "keyword-network": {"epochs": 1},
    "multimodal": FUSED,
    "fusion": FUSED | {"targets": [("M", 24), ("M", 48)]},
}


def images_for(method, records):
    return None if method == "keyword-network" else records[["file"]]


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """Every third record, with a picture that shows an inversion line if an M flare follows."""
    records, events = simulate(32, days_apart=1.5)
    records = records[::3].reset_index(drop=True)
    samples = samples_of_records(flares.read_sharp(records))
    labels = region_labels(samples.table, flares.read_events(events), [M48])[:, 0]
    records["file"] = write_pictures_of(records, labels == 1, tmp_path_factory.mktemp("images"))
    return records, events, labels


@pytest.fixture(scope="module")
def models(world, small_networks):
    records, events, _ = world
    return {
        name: flares.train(records, events, images=images_for(name, records), until=UNTIL, method=name, **own)
        for name, own in SETTINGS.items()
    }


@pytest.fixture(scope="module")
def later(world):
    """The samples of the regions that no model has seen, and their labels."""
    records, events, labels = world
    samples = samples_of_records(
        flares.read_sharp(records, images=records[["file"]]), flares.read_events(events)
    )
    new = (records.groupby("HARPNUM")["T_REC"].transform("min") > UNTIL).to_numpy() & ~np.isnan(labels)
    return samples[new], labels[new]


def test_the_image_methods_learn_what_only_the_images_show(models, later):
    samples, labels = later
    fusion = models["fusion"].method
    assert roc_auc_score(labels, models["resnet34"].method.predict_proba(samples)) > 0.95
    assert (
        roc_auc_score(labels, fusion.predict_proba(samples)[:, 1])
        > roc_auc_score(labels, fusion.ensemble_.predict_proba(samples)[:, 1]) + 0.03
    )
    alerts = models["multimodal"].method.predict(samples)[:, 0]
    assert labels[alerts].mean() > labels[~alerts].mean() + 0.3


@pytest.mark.parametrize("name", ["resnet34", "multimodal", "fusion"])
def test_by_region_a_region_without_an_image_is_forecast_from_the_rest(world, small_networks, tmp_path, name):
    records, events, _ = world
    given = {"sharp": records, "events": events, "summaries": summaries_of(records)}
    quick = SETTINGS[name] | {"epochs": 1, "targets": [("M", 24), ("M", 48)]}
    model = flares.train(**given, images=records[["file"]], until=UNTIL, method=name, **quick)
    model.save(tmp_path / "saved.model")
    table, reopened = (
        flares.forecast(**given, images=records[["file"]], model=each, at="2031-02-05")
        for each in (model, tmp_path / "saved.model")
    )
    pd.testing.assert_frame_equal(table, reopened)
    assert table["noaa_ars"][0] == ""
    blind = flares.forecast(**given, model=model, at="2031-02-05").query("noaa_ars != '' and horizon_h == 24")
    assert blind["flags"].str.contains("no_image").all()
    assert blind["probability"].nunique() > 2


def test_patches_of_noaa_regions_need_no_sharp_records(world, small_networks):
    records, events, _ = world
    index = records[["file", "T_REC"]].assign(noaa_ar=records["NOAA_ARS"])
    given = {"events": events, "summaries": summaries_of(records), "images": index}
    model = flares.train(**given, until=UNTIL, method="fusion", resnet_size=32, horizon_h=48)
    table = flares.forecast(**given, model=model, at="2031-02-05").query("noaa_ars != ''")
    blind = flares.forecast(**given | {"images": None}, model=model, at="2031-02-05").query("noaa_ars != ''")
    seen = table[~table["flags"].str.contains("no_image")].merge(blind, on=["noaa_ars", "flare_class"])
    assert len(seen) > 3
    assert (seen["probability_x"] != seen["probability_y"]).all()


def test_held_out_labels_never_reach_a_network(later, small_networks):
    samples, labels = later[0][::3], later[1][::3]
    held, method = np.arange(len(labels)) % 2 == 0, make_method("resnet34", size=32, epochs=1)
    first, second = (
        method.fit(samples, taught[:, None], held).scores(samples)
        for taught in (labels, np.where(held, 1 - labels, labels))
    )
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("name", SETTINGS)
@settings(max_examples=3)
@given(hours=st.integers(0, 400), seed=st.integers(0, 100))
def test_nothing_after_the_issue_time_matters(world, models, name, hours, seed):
    records, events, _ = world
    time, model = UNTIL + pd.Timedelta(hours=hours), models[name]
    assert_no_look_ahead(model, records, events, time, seed, images=images_for(name, records))


@pytest.mark.parametrize("name", ["multimodal", "fusion"])
def test_later_images_do_not_matter(world, models, name):
    records, events, _ = world
    forecast = partial(flares.forecast, records, events, model=models[name], at=UNTIL)
    past = records[records["T_REC"] <= UNTIL]
    pd.testing.assert_frame_equal(forecast(images=records[["file"]]), forecast(images=past[["file"]]))


def test_compare_takes_images(world, small_networks):
    records, events, _ = world
    images = records[["file"]][::2]
    options = {"images": images, "split": "regions", "folds": 2, "settings": SETTINGS["resnet34"]}
    scores = flares.compare(records, events, ["logistic", "resnet34"], **options).scores
    assert scores["auc_difference"][1] > 0
    assert scores["cases"][0] <= len(images)


def test_the_rules_do_not_depend_on_which_times_are_asked_for(models, later):
    samples, method = later[0], models["multimodal"].method
    np.testing.assert_array_equal(method.predict(samples[::7]), method.predict(samples)[::7])


def test_without_an_image_the_fusion_is_the_default_forecaster(world, models, tmp_path):
    records, events, _ = world
    now = records[records["T_REC"] == UNTIL]
    (tmp_path / Path(now["file"].iloc[0]).name).write_text("damaged")
    images = [tmp_path, *now["file"].iloc[2:]]
    fused = flares.forecast(records, events, model=models["fusion"], at=UNTIL, images=images)
    default = flares.FlareModel(models["fusion"].method.ensemble_, None, models["fusion"].card)
    default.method.thresholds_ = models["fusion"].method.thresholds_
    both = fused.merge(flares.forecast(records, events, model=default, at=UNTIL), on=["harpnum", "horizon_h"])
    blind = ~both["harpnum"].isin(now["HARPNUM"].iloc[2:]).to_numpy(bool)
    np.testing.assert_array_equal(both["probability_x"] == both["probability_y"], blind)
    np.testing.assert_array_equal(both["flags_x"].str.contains("no_image"), blind)


@pytest.mark.parametrize("name", ["resnet34", "multimodal"])
def test_a_missing_image_is_flagged_and_not_read_as_quiet(world, models, name):
    table = flares.forecast(*world[:2], model=models[name], at=UNTIL)
    assert table["flags"][1:].str.contains("no_image").all()
    assert table["probability"].max() > 0.2


def test_fits_files_are_flagged_by_a_model_that_saw_only_pictures(world, models, tmp_path):
    records = world[0][:1]
    write_vector_record(tmp_path, records["HARPNUM"][0], records["T_REC"][0], (16, 16))
    for images, flagged in ((tmp_path, True), (records["file"][0], False)):
        table = flares.forecast(records, images=images, model=models["fusion"])
        assert ("other_image_format" in table["flags"].iloc[-1]) == flagged


@pytest.mark.parametrize("name", SETTINGS)
def test_a_saved_model_forecasts_the_same(models, later, name, tmp_path):
    models[name].save(tmp_path / "m.model")
    loaded, samples = flares.load_model(tmp_path / "m.model").method, later[0][:80]
    np.testing.assert_allclose(
        loaded.predict_proba(samples), models[name].method.predict_proba(samples), atol=1e-5
    )


def test_the_page_shows_where_the_network_looked(world, models, heliaster, tmp_path):
    records = world[0][world[0]["HARPNUM"] == world[0]["HARPNUM"].max()]
    records.to_parquet(tmp_path / "sharp.parquet")
    models["fusion"].save(tmp_path / "m.model")
    inputs = ["--sharp", tmp_path / "sharp.parquet", "--images", Path(records["file"].iloc[0]).parent]
    result = heliaster(
        "flares", "forecast", *inputs, "--model", tmp_path / "m.model", "--report", tmp_path / "f.html"
    )
    assert result.code == 0
    assert "integrated gradients" in (tmp_path / "f.html").read_text()


def test_a_killed_network_resumes_and_ends_the_same(later, small_networks, monkeypatch, caplog):
    from heliaster.flares.methods.magnetograms import cnn, recipes

    def log_odds():
        images = later[0].latest(["image"])["image"]
        network = cnn.ImageNetwork("resnet34", 32, epochs=3, batch_size=len(images), learning_rate=0.01)
        network.fit(images, later[1])
        return network.decision_function(images)

    def flip_once(images, generator):
        monkeypatch.setattr(recipe, "augmented", lambda *_: sys.exit())
        return flip(images, generator)

    recipe = recipes.RECIPES["default"]
    unbroken, flip = log_odds(), recipe.augmented
    monkeypatch.setattr(cnn, "_CHECKPOINT_ABOVE_PIXELS", 0)
    monkeypatch.setattr(recipe, "augmented", flip_once)
    with pytest.raises(SystemExit):
        log_odds()
    monkeypatch.setattr(recipe, "augmented", flip)
    with caplog.at_level("INFO", "heliaster"):
        np.testing.assert_array_equal(log_odds(), unbroken)
    assert "Resuming after epoch 1" in caplog.text


def test_the_shift_recovers_a_planted_weight_and_ignores_noise():
    generator = np.random.default_rng(0)
    scores, log_odds = generator.normal(3, 2, (20_000, 2)), generator.normal(-1, 1, 20_000)
    flared = generator.random(20_000) < sigmoid(log_odds + 0.5 * scores[:, 0] - 1.5)
    np.testing.assert_allclose(fit_shift(scores, log_odds, flared, sample_weight=1), [0.5, 0, -1.5], atol=0.1)
    assert abs(fit_shift(scores[:6], log_odds[:6], flared[:6], sample_weight=1 / 6)[0]) < 0.25


def test_contrary_held_out_regions_never_turn_a_network_upside_down(later, small_networks):
    samples = later[0]
    energy = samples.latest(["TOTPOT"])["TOTPOT"].to_numpy()
    held, strong = np.arange(len(samples)) % 3 == 0, energy > np.median(energy)
    method = make_method("keyword-network", epochs=2).fit(samples, (strong ^ held)[:, None] * 1.0, held)
    assert roc_auc_score(strong, method.predict_proba(samples)) > 0.9


def test_training_without_images_names_the_option(world, small_networks):
    with pytest.raises(InputError, match="`images=`"):
        flares.train(*world[:2], method="fusion")


@pytest.mark.parametrize(("name", "size"), [("inception-v4", 64), ("resnet34", 5000)])
def test_an_impossible_size_is_refused(name, size):
    with pytest.raises(InputError, match="size cannot be"):
        make_method(name, size=size)


def test_an_unknown_recipe_is_refused():
    with pytest.raises(InputError, match="Choose default or paper"):
        make_method("fusion", recipe="best")
