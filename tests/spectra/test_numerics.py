from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.distance import cdist

from heliaster.spectra.diagnostics.rare_stars import RrLyraeSignature
from heliaster.spectra.diagnostics.uncertainty import error_loss, error_targets, errors_and_correlations
from heliaster.spectra.io.grid import LAMOST, LIGHT_KM_S
from heliaster.spectra.io.resampling import on_grid
from heliaster.spectra.io.visits import number_stars
from heliaster.spectra.preprocessing.batch import signal_to_noise
from heliaster.spectra.preprocessing.continuum import NormalisedFlux, at_rest, continuum_of
from heliaster.spectra.preprocessing.velocity import standard_templates
from heliaster.spectra.preprocessing.wavelets import denoised_flux, paper_pixels
from heliaster.spectra.regression.neighbours import distance_to_nearest
from heliaster.spectra.regression.perceptrons import fit_perceptrons, forward, gradients

WINDOW = standard_templates().window
WAVELENGTH = WINDOW.wavelength


def batch_of(model, stars, velocities=None):
    return model.preparation.batch(list(on_grid(stars, model.window.grid)), velocities)


@pytest.mark.parametrize("rv", [-1400, -20, 0, 333])
def test_the_rest_frame_shift_matches_a_spline(unseen, rv):
    smooth = replace(unseen[0][0], flux=np.sin(LAMOST.wavelength / 5).astype("f4"))
    expected = CubicSpline(LAMOST.wavelength / (1 + rv / LIGHT_KM_S), smooth.flux)(WAVELENGTH)
    np.testing.assert_allclose(at_rest([smooth], np.array([rv]), WINDOW)[0][0], expected, atol=1e-3)


@pytest.mark.parametrize("stated", [np.nan, 3e5, 400, -1300])
def test_missing_and_wrong_velocities_are_found(unseen, stated):
    stars = unseen[0][:30]
    speeds, _ = standard_templates().brought_to_rest([replace(star, rv=stated) for star in stars])
    assert np.abs(speeds - [star.rv for star in stars]).mean() < 10


def test_the_continuum_is_a_gaussian_smoothing():
    flux = np.random.default_rng(0).uniform(1, 3, (2, len(WAVELENGTH))).astype("f4")
    blue = slice(200, 1500)
    expected = gaussian_filter1d(flux, 40)
    np.testing.assert_allclose(
        continuum_of(flux, np.ones_like(flux), WINDOW)[:, blue], expected[:, blue], rtol=1e-3
    )


def test_coefficients_match_weighted_least_squares_with_the_prior(model, unseen):
    pca, flux = model.preparation.pca, batch_of(model, unseen[0][:1]).flux
    weight = np.repeat(np.linspace(20, 400, len(model.window) // 16), 16).astype("f4")
    design = np.vstack([pca.components.T * np.sqrt(weight)[:, None], np.diag(1 / pca.spreads)])
    wanted = np.r_[(flux.values[0] - pca.mean) * np.sqrt(weight), 0 * pca.spreads]
    found = pca.transform(NormalisedFlux(flux.values, weight[None], model.window))[0]
    np.testing.assert_allclose(found, np.linalg.lstsq(design, wanted)[0], atol=1e-4)


def test_a_perceptron_learns_the_same_alone_and_in_a_stack():
    generator = np.random.default_rng(0)
    inputs, weights = generator.standard_normal((50, 3), np.float32), generator.random((3, 50))
    together, alone = (
        fit_perceptrons(inputs, inputs[:, :2], weights[seeds], seeds, hidden=(4,), steps=20)
        for seeds in ([0, 1, 2], [1])
    )
    np.testing.assert_allclose(forward(together, inputs)[1], forward(alone, inputs)[0], atol=1e-5)


def test_gradients_match_finite_differences():
    generator = np.random.default_rng(0)
    layers = [generator.normal(size=shape) for shape in ((4, 5), (6, 4), (5, 2))]
    inputs, targets = generator.normal(size=(7, 3)), 9 + generator.normal(size=(7, 2))
    nudges = [1e-6 * generator.normal(size=layer.shape) for layer in layers]

    def loss(sign):
        moved = [layer + sign * nudge for layer, nudge in zip(layers, nudges, strict=True)]
        return np.abs(forward(moved, inputs) - targets).sum(axis=1).mean()

    expected = sum(
        (slope * nudge).sum() for slope, nudge in zip(gradients(layers, inputs, targets), nudges, strict=True)
    )
    assert (loss(1) - loss(-1)) / 2 == pytest.approx(expected, rel=1e-5)


def test_nearest_distances_match_scipy_and_skip_a_star_s_own_visits():
    points, stars = np.random.default_rng(0).normal(size=(300, 4)), np.arange(300) // 2
    distances = np.sort(np.where(stars[:, None] == stars, np.inf, cdist(points, points)))
    for rank in (1, 5):
        np.testing.assert_allclose(
            distance_to_nearest(points, points, rank=rank, stars=(stars, stars)), distances[:, rank - 1]
        )


def test_errors_and_correlations_recover_a_known_law_despite_wrong_labels():
    generator = np.random.default_rng(0)
    inputs = generator.standard_normal((20_000, 1), np.float32)
    sigma = 0.1 * np.exp(inputs / 2)
    residuals = sigma * generator.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], len(inputs))
    residuals[::100] = [50, -50]
    options = {"hidden": (8,), "steps": 600, "loss": partial(error_loss, 2), "start": np.array([-2, -2, 0])}
    layers = fit_perceptrons(inputs, error_targets(residuals), np.ones((1, len(inputs))), [0], **options)
    errors, correlations = errors_and_correlations(forward(layers, inputs)[0], 2)
    assert np.quantile(errors / sigma, [0.05, 0.95]) == pytest.approx([1, 1], abs=0.15)
    assert correlations.mean() == pytest.approx(0.6, abs=0.07)


def test_wavelet_denoising_matches_pywavelets_own_threshold(model, unseen):
    import pywt

    star = replace(unseen[0][0], rv=0)
    flux = star.flux[LAMOST.pixels_between(3850, 8800)].astype(float)
    smooth, *details = pywt.wavedec(flux, "db4", level=3)
    threshold = np.median(np.abs(details[-1])) / 0.6745 * np.sqrt(2 * np.log(len(flux)))
    expected = pywt.waverec([smooth, *(pywt.threshold(part, threshold) for part in details)], "db4")[
        : len(flux)
    ]
    np.testing.assert_allclose(
        denoised_flux(batch_of(model, [star], np.zeros(1)), paper_pixels(model.window))[0],
        expected / np.linalg.norm(expected),
        atol=1e-6,
    )


def test_signal_to_noise_ignores_masked_pixels(unseen):
    star = replace(
        unseen[0][0], flux=np.full(len(LAMOST), 6, "f4"), ivar=np.arange(len(LAMOST)) % 2 * np.float32(25)
    )
    red = replace(star, ivar=star.ivar * (LAMOST.wavelength > 5700) * 4)
    assert signal_to_noise([star, red], WINDOW) == pytest.approx([30, 60])


def test_scattered_masked_pixels_are_no_gap(model, unseen):
    star, pixels = replace(unseen[0][0], ivar=np.ones(len(LAMOST), "f4")), np.arange(len(LAMOST))
    masked = [
        replace(star, ivar=star.ivar * kept)
        for kept in (pixels % 10 > 0, model.window.wavelength[len(model.window) // 2] < LAMOST.wavelength)
    ]
    batch = batch_of(model, masked, np.zeros(2))
    assert batch.gaps.mean(axis=1) == pytest.approx([0, 0.5], abs=0.01)
    assert batch.coverage == pytest.approx([0.6, 0.44], abs=0.01)


def test_a_signature_is_measured_apart_from_what_varies_among_dwarfs():
    generator = np.random.default_rng(0)
    own, shared = 0.05 * WINDOW.line_profiles([4400, 4550], 1.5)

    def residuals(count, *amounts):
        values = (
            np.outer(amounts[0], own)
            + np.outer(amounts[1], shared)
            + generator.normal(0, 0.003, (count, len(own)))
        )
        return NormalisedFlux(values, np.full_like(values, 0.003**-2), WINDOW)

    signature = RrLyraeSignature.learn(
        residuals(2000, [1], [1]), residuals(300, [0], generator.normal(0, 3, 300))
    )
    examples, dwarfs = residuals(400, [1], [1]), residuals(400, [0], [2])
    strength, error = signature.strength(examples, 0 * examples.values)
    assert strength.mean() == pytest.approx(1, abs=0.05)
    assert strength.std() == pytest.approx(error.mean(), rel=0.15)
    assert abs(signature.strength(dwarfs, 0 * dwarfs.values)[0].mean()) < 0.15


def test_stars_are_told_apart_by_id_and_else_by_position():
    ids = pd.Series(["a", "a", "b", None, None, None, None, None])
    ra = np.array([10, 20, 20, 359.9999, 0.0001, 0.01, np.nan, np.nan])
    assert number_stars(ids, ra, np.zeros(8)).tolist() == [0, 0, 1, 2, 2, 3, 4, 5]
