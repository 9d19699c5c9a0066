import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from heliaster.errors import InputError
from heliaster.flares.method import make_method
from heliaster.flares.methods.thresholds import best_tss_threshold, corner_threshold
from heliaster.flares.verification.metrics import score
from tests.flare_methods.inputs import KEYWORDS, samples_of, small_method

TRAIN, TEST = slice(0, 1000), slice(1000, None)


@pytest.fixture(scope="module")
def planted():
    """Regions that flare when the first keyword is high."""
    generator = np.random.default_rng(0)
    levels = generator.normal(size=(2000, 1, 2))
    labels = generator.random(2000) < 1 / (1 + np.exp(6 - 5 * levels[:, 0, 0]))
    return samples_of(levels + generator.normal(0, 0.1, (2000, 16, 2))), labels.astype(np.float32)


def skill(method, samples, labels, taught):
    method.set_params(keywords=KEYWORDS).fit(samples[TRAIN], taught[TRAIN, None])
    test = samples[TEST]
    return score(labels[TEST], method.predict_proba(test)[:, 0], method.predict(test)[:, 0])


def test_learns_a_planted_signal(method, planted):
    scores = skill(method, *planted, taught=planted[1])
    assert scores["auc"] > 0.8
    assert scores["tss"] > 0.6
    assert scores["bss"] > 0.4


@pytest.mark.parametrize("count", [300, 600, 1000])
def test_the_ensemble_learns_from_few_flares(planted, count):
    samples, labels = planted
    ensemble = make_method("ensemble", keywords=KEYWORDS, targets=[("M", 48)])
    probability = ensemble.fit(samples[:count], labels[:count, None]).predict_proba(samples[TEST])[:, 0]
    assert score(labels[TEST], probability, probability > 0.5)["bss"] > 0.4


def test_held_out_labels_never_reach_the_estimator(method, planted):
    samples, labels = planted[0][:400], planted[1][:400, None]
    held = np.arange(400) >= 300
    # Early stopping may look at them, so it is given nothing to choose from.
    method.set_params(
        keywords=KEYWORDS, **{name: 1 for name in ("epochs", "rounds") if hasattr(method, name)}
    )
    scores = method.fit(samples, labels, held).scores(samples)
    assert np.isnan(method.held_out_[:, 0]).tolist() == (~held).tolist()
    flipped = np.where(held[:, None], 1 - labels, labels)
    np.testing.assert_array_equal(method.fit(samples, flipped, held).scores(samples), scores)


def test_lstm_learns_a_signal_that_is_only_in_the_order():
    generator = np.random.default_rng(2)
    sequences, labels = generator.normal(size=(2000, 16, 2)), np.float32(generator.random(2000) < 0.3)
    # All regions draw their values alike. Those that flare then have them rising, up to an ordinary last one.
    sequences[labels == 1, :-1] = np.sort(sequences[labels == 1, :-1], axis=1)
    assert skill(small_method("lstm"), samples_of(sequences), labels, labels)["auc"] > 0.97
    disordered = samples_of(generator.permuted(sequences, axis=1))
    assert skill(small_method("lstm"), disordered, labels, labels)["auc"] == pytest.approx(0.5, abs=0.07)


def test_lstm_output_is_too_high_until_calibrated(planted):
    samples, labels = planted
    lstm = small_method("lstm", keywords=KEYWORDS).fit(samples[TRAIN], labels[TRAIN, None])
    probability = lstm.predict_proba(samples[TEST])
    assert probability.mean() == pytest.approx(labels[TEST].mean(), abs=0.03)
    assert lstm.uncalibrated(probability).mean() > labels[TEST].mean() + 0.04


def test_the_seed_decides_the_result(method, planted):
    samples, labels = planted[0][:300], planted[1][:300, None]
    first, again, other = (
        method.set_params(keywords=KEYWORDS, seed=seed).fit(samples, labels).predict_proba(samples)
        for seed in (1, 1, 2)
    )
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


def test_forest_arrays_and_svm_agree_with_scikit_learn(planted):
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.svm import SVC

    samples, labels = planted[0][:500], planted[1][:500]
    held = np.arange(500) >= 400
    forest, svm = (
        small_method(name, keywords=KEYWORDS, **settings).fit(samples, labels[:, None], held)
        for name, settings in (("random-forest", {}), ("svm", {"per_class": 400}))
    )
    seen, new = (svm.features_.transform(samples[rows]) for rows in (~held, held))
    peer = RandomForestClassifier(15, min_samples_leaf=5, max_samples=400, random_state=0).fit(
        seen, labels[~held]
    )
    np.testing.assert_allclose(forest.estimator_.trees_.predict(new), peer.predict_proba(new)[:, 1])
    peer = SVC(gamma="auto", class_weight="balanced").fit(seen, labels[~held])
    np.testing.assert_allclose(
        svm.scores(samples[held]), peer.decision_function(new) - peer.intercept_, atol=0.01
    )
    assert roc_auc_score(labels[held], svm.scores(samples[held])) > 0.9


def test_threshold_is_nearest_the_corner():
    labels, probability = np.array([0, 0, 0, 1, 0, 1, 1]), np.array([0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7])
    # Alerting from 0.4 is a quarter from the corner; from 0.6, a third.
    assert corner_threshold(labels, probability) == pytest.approx(0.35)


def test_the_best_tss_threshold_beats_every_other():
    generator = np.random.default_rng(0)
    probability = generator.random(200).round(2)
    labels = generator.random(200) < probability**3
    tss = [score(labels, probability, probability >= level)["tss"] for level in probability]
    assert score(labels, probability, probability >= best_tss_threshold(labels, probability))["tss"] == max(
        tss
    )


def test_one_flaring_region_is_too_few(planted):
    labels = np.zeros((50, 1))
    labels[3] = 1
    with pytest.raises(InputError, match="Give more regions"):
        small_method("logistic", keywords=KEYWORDS).fit(planted[0][:50], labels)
