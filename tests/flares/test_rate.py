"""The default method's arithmetic, against answers that are known."""

import numpy as np
import pytest
import xgboost
from sklearn.metrics import cohen_kappa_score, log_loss

from heliaster.errors import InputError
from heliaster.flares.features.labels import Target, region_labels
from heliaster.flares.features.regions import training_samples
from heliaster.flares.forecasting.alerts import best_thresholds
from heliaster.flares.inputs import read_inputs
from heliaster.flares.method import make_method
from heliaster.flares.methods.hazard_fit import fit_log_hazard
from heliaster.flares.methods.rate.grid import WIDTHS, Grid
from heliaster.flares.methods.rate.network import Network
from heliaster.flares.methods.rate.trees import Trees

GRID = Grid()
OFFSETS = np.log(WIDTHS / 24).astype("f4")


def poisson_rates(per_day):
    """Rates of a Poisson process whose flares above a flux number `per_day` x (C1 / flux)."""
    return per_day[:, None, None] * (1e-6 / GRID.fluxes[:, None]) * WIDTHS / 24


def poisson_flares(per_day, generator):
    expected = per_day[:, None] * WIDTHS / 24
    return np.maximum.accumulate(1e-6 * expected / generator.exponential(size=expected.shape), axis=1)


def test_classes_and_horizons_between_the_knots_follow_a_power_law():
    chances = GRID.probabilities(poisson_rates(np.array([4.0])), [Target("M2", 18), Target("C2", 60)])
    assert chances[0] == pytest.approx(-np.expm1([-4 / 20 * 18 / 24, -4 / 2 * 60 / 24]))


def test_the_gradients_are_those_of_the_cross_entropy():
    generator = np.random.default_rng(0)
    scores, strongest = generator.normal(size=(30, 4)), poisson_flares(np.full(30, 5.0), generator)
    network = Network(
        GRID,
        *(
            np.float64(array)
            for array in Network.untrained(GRID, scores, 1, 5, generator, np.ones(30, bool)).dump("").values()
        ),
    )
    network.bias -= 2

    def loss():
        chances = -np.expm1(-network.rates(scores, OFFSETS).cumsum(axis=-1))
        return log_loss(GRID.happened(strongest).ravel(), chances.ravel(), normalize=False) / len(scores)

    for array, gradient in zip(
        network.weights, network.gradients(scores[None], OFFSETS, strongest[None]), strict=True
    ):
        step, before = generator.normal(0, 1e-6, array.shape), loss()
        array += step
        assert loss() - before == pytest.approx((gradient * step).sum(), rel=1e-3)


def test_the_network_recovers_a_poisson_process():
    generator = np.random.default_rng(0)
    features = generator.normal(size=(20_000, 3)).astype("f4")
    per_day = np.exp(features[:, 0] - 1)
    usable = np.ones(len(features), bool)
    network = Network.untrained(GRID, features, 2, 8, generator, usable)
    offsets, folds = np.broadcast_to(OFFSETS, (len(features), 1, len(OFFSETS))), np.arange(len(features)) % 2
    held_out = network.fit(
        features, offsets, poisson_flares(per_day, generator), folds, 12, 0.1, generator, usable
    )
    targets = [Target("C", 6), Target("M", 24), Target("M5", 12), Target("X", 72)]
    learned, true = (GRID.probabilities(rates, targets) for rates in (held_out, poisson_rates(per_day)))
    assert learned.mean(axis=0) == pytest.approx(true.mean(axis=0), rel=0.15)
    assert np.median(np.abs(np.log(learned / true))) < 0.12


def test_the_default_threshold_has_the_best_heidke_skill():
    generator = np.random.default_rng(0)
    per_day = np.exp(generator.normal(-1, 1.5, 50_000))
    rates, strongest = poisson_rates(per_day), poisson_flares(per_day, generator)
    chance, flared = GRID.probabilities(rates, [Target("M", 24)])[:, 0], strongest[:, 2] >= 1e-5
    times = np.arange(len(rates)).astype("datetime64[s]")
    thresholds = best_thresholds(chance[:, None], 1.0 * flared[:, None], times, 365)
    heidke, true_skill = thresholds["hss"][0], thresholds["tss"][0]
    best = max(cohen_kappa_score(flared, chance >= level) for level in np.arange(0.05, 0.6, 0.05))
    assert cohen_kappa_score(flared, chance >= heidke) > best - 0.005
    assert true_skill == pytest.approx(flared.mean(), rel=0.01)


def test_labels_that_are_not_the_flare_lists_are_refused(simulated):
    method = make_method("rate", targets=[("M", 24)])
    samples = training_samples(read_inputs(*simulated), "harp", method.sample_every)
    with pytest.raises(InputError, match="method='ensemble'"):
        method.fit(samples, 1 - region_labels(samples.table, samples.flares, method.targets))


def test_the_trees_give_xgboosts_own_log_odds_with_missing_values_too():
    generator = np.random.default_rng(0)
    features = generator.normal(size=(700, 4)).round(1).astype("f4")
    labels = features[:, 0] * features[:, 1] + generator.normal(size=700) > 0
    features[generator.random(features.shape) < 0.2] = np.nan
    data = xgboost.DMatrix(features, labels, base_margin=np.zeros(700))
    booster = xgboost.train({"objective": "binary:logistic", "max_depth": 5, "nthread": 1}, data, 15)
    expected = booster.predict(data, output_margin=True)
    assert Trees.of_booster(booster).log_odds(features) == pytest.approx(expected, abs=1e-5)


def test_a_hazard_regression_recovers_its_weights_and_keeps_its_prior_without_outcomes():
    generator = np.random.default_rng(0)
    regressors = np.column_stack([np.ones(40_000), generator.normal(size=40_000)])
    offset = generator.normal(-1, 1, 40_000)
    happened = 1.0 * (generator.poisson(np.exp(offset + regressors @ [-2, 0.7])) > 0)
    prior = np.array([0.3, 0])
    assert fit_log_hazard(regressors, offset, happened, prior, 1) == pytest.approx([-2, 0.7], abs=0.05)
    assert fit_log_hazard(regressors, offset, happened * np.nan, prior, 1) == pytest.approx(prior)
