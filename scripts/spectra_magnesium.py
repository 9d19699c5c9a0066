"""Add [Mg/Fe] to the shipped stellar model, from MILES stars. `train_spectra_model.py` calls `add_magnesium`."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import KFold, cross_val_predict

from heliaster.spectra import Spectrum, StellarModel
from heliaster.spectra.diagnostics.residuals import Residuals
from heliaster.spectra.io.resampling import on_grid
from heliaster.spectra.magnesium import FittedSpectra, Magnesium, MagnesiumFeatures, in_range

LABELS = ["teff", "logg", "feh"]
# The columns of published [Mg/Fe]: from the Hypatia Catalog, from Venn et al., and from JINAbase.
SOURCES = ["mgfe_hyp", "mgfe_venn", "mgfe_jina"]
# Teff, log g and [M/H] of the synthetic stars whose responses are averaged: cool ones, and weak-lined ones.
COOL = [(4400, 2.0, 0.0), (4800, 2.5, -0.3), (5300, 3.4, 0.0)]
WEAK_LINED = [(5800, 3.4, -0.3), (5000, 2.3, -1.3), (5700, 3.4, -1.2)]
OTHER_ELEMENTS = ["tim", "cam", "mh", "nam", "cm"]
STEP = 0.15  # dex; an abundance is raised and lowered by this much to find the flux's response
MIN_SNR = 50


def on_one_scale(table: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Return each star's mean [Mg/Fe] over the three catalogues, and the zero-point offset of each catalogue.

    The offsets are fitted to the stars that are in at least two catalogues, and are subtracted before averaging. Their
    mean, weighted by the size of each catalogue, is zero.
    """
    values, offsets = table[SOURCES], pd.Series(0.0, SOURCES)
    shared = values[values.count(axis=1) > 1]
    for _ in range(100):
        offsets = shared.sub((shared - offsets).mean(axis=1), axis=0).mean()
    offsets -= np.average(offsets, weights=values.count())
    return (values - offsets).mean(axis=1), offsets.round(3)


def synthetic_giant(weights: dict[str, np.ndarray], labels: np.ndarray) -> np.ndarray:
    """Return the normalised flux of a synthetic giant. The emulator has a network for each of three Teff ranges."""
    part = int(np.searchsorted([4100, 4950], labels[0]))
    values = (labels - weights["xmin"][part]) / (weights["xmax"][part] - weights["xmin"][part]) - 0.5
    for layer in (0, 1):
        values = weights[f"w{layer}"][part] @ values + weights[f"b{layer}"][part]
        values = np.maximum(values, 0.01 * values)
    return weights["w2"][part].astype(float) @ values + weights["b2"][part]


def responses(folder: Path, wavelength: np.ndarray) -> np.ndarray:
    """Return the fractional change of flux per dex of abundance, shape (7, pixels).

    The first two rows are for magnesium, in cool and in weak-lined stars. The other rows are for `OTHER_ELEMENTS`.
    """
    weights = dict(np.load(folder / "giant_emulator.npz"))

    def response(element: str, stars: list[tuple[float, float, float]]) -> np.ndarray:
        step = STEP * (weights["label_names"] == element)
        changes = []
        for star in stars:
            labels = np.pad(star, (0, len(step) - 3))
            richer, poorer = synthetic_giant(weights, labels + step), synthetic_giant(weights, labels - step)
            changes.append((richer - poorer) / (richer + poorer) / STEP)
        return np.interp(wavelength, weights["wave_vac"], np.mean(changes, axis=0))

    others = [response(element, COOL + WEAK_LINED) for element in OTHER_ELEMENTS]
    return np.array([response("mgm", COOL), response("mgm", WEAK_LINED), *others])


def fitted(
    model: StellarModel, spectra: list[Spectrum], rows: pd.DataFrame, chosen: pd.Series
) -> FittedSpectra:
    """Return the `chosen` spectra with their model spectra at the labels in `rows`."""
    resampled = on_grid([spectra[row] for row in np.flatnonzero(chosen)], model.window.grid)
    batch = model.preparation.batch(list(resampled))
    labels = rows.loc[chosen, LABELS].to_numpy()
    residuals = Residuals.of(batch, model.scale.standardise(labels), model.checks.emulator)
    return FittedSpectra(batch, labels, residuals)


def trend(labels: pd.DataFrame, known: np.ndarray) -> np.ndarray:
    """Predict each star's [Mg/Fe] from its published `labels` alone, by cross-validation, as a baseline."""
    scaled = (labels - labels.mean()) / labels.std()
    ridge, folds = KernelRidge(kernel="rbf", gamma=0.2, alpha=0.3), KFold(20, shuffle=True, random_state=0)
    return known.mean() + cross_val_predict(ridge, scaled, known - known.mean(), cv=folds)


def held_out(
    features: MagnesiumFeatures, stars: FittedSpectra, known: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each star's [Mg/Fe] and its error by 20-fold cross-validation. Each fold finds its own outliers."""
    points, information = features(stars)
    values, errors = np.empty((2, len(known)))
    for kept, held in KFold(20, shuffle=True, random_state=0).split(known):
        regression = Magnesium.learn(features, points[kept], known[kept])
        values[held], errors[held] = regression.at(points[held], information[held])
    return values, errors


def scores_of(
    measured: np.ndarray, errors: np.ndarray, known: np.ndarray, guess: np.ndarray
) -> dict[str, float]:
    """Score the `measured` [Mg/Fe] and the baseline's `guess` against the `known` values. Each is (stars,), in dex."""
    absolute_errors = np.abs(measured - known)
    scores = {
        "mae": absolute_errors.mean(),
        "mae_of_trend": np.abs(guess - known).mean(),
        "correlation_of_departures": np.corrcoef(measured - guess, known - guess)[0, 1],
        "within_1sigma": (absolute_errors <= errors).mean(),
    }
    return {name: round(float(score), 4) for name, score in scores.items()}


def add_magnesium(model: StellarModel, folder: Path, spectra: list[Spectrum], rows: pd.DataFrame) -> None:
    """Add [Mg/Fe] to the model, and print its cross-validated scores.

    `rows` holds the cross-validated Teff, log g and [Fe/H] of the training `spectra`.
    """
    table = pd.read_csv(folder / "miles_abundances.csv").set_index("miles_id")
    abundances, offsets = on_one_scale(table)
    known = rows["miles_id"].map(abundances)
    ordinary = in_range(rows[LABELS].to_numpy()) & (rows["snr"] > MIN_SNR) & (rows["flags"] == "")
    features = MagnesiumFeatures.learn(
        fitted(model, spectra, rows, ordinary), responses(folder, model.window.wavelength)
    )
    stars, values = fitted(model, spectra, rows, known.notna()), known.dropna().to_numpy()
    model.magnesium = Magnesium.learn(features, features(stars)[0], values)

    measured, errors = held_out(features, stars, values)
    published = rows.loc[known.notna(), [f"{name}_true" for name in LABELS]]
    guess = trend(published, values)
    scores = scores_of(measured, errors, values, guess)
    model.card["labels"]["mg_fe"] = {
        "unit": "dex",
        "range": [round(values.min(), 2), round(values.max(), 2)],
        "spectra": len(values),
    }
    model.card["magnesium"] = {"offsets": offsets.to_dict(), "held_out_scores": scores}
    print(f"\n[Mg/Fe] of {len(values)} held-out MILES stars: {scores}\nOffsets: {offsets.to_dict()}")
    print(
        "Beside the trend with [Fe/H] alone:",
        scores_of(measured, errors, values, trend(published[["feh_true"]], values)),
    )
    sources = rows.loc[known.notna(), "miles_id"].map(table[SOURCES].count(axis=1)).to_numpy()
    parts = (part[sources > 1] for part in (measured, errors, values, guess))
    print(f"The {np.sum(sources > 1)} stars with two or three sources:", scores_of(*parts))
