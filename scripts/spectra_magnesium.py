"""Teach the shipped stellar model [Mg/Fe]. `train_spectra_model.py` calls this."""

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
SOURCES = ["mgfe_hyp", "mgfe_venn", "mgfe_jina"]
# Teff, log g and [M/H] of the synthetic stars whose responses are averaged: cool ones, and weak-lined ones.
COOL = [(4400, 2.0, 0.0), (4800, 2.5, -0.3), (5300, 3.4, 0.0)]
WEAK_LINED = [(5800, 3.4, -0.3), (5000, 2.3, -1.3), (5700, 3.4, -1.2)]
OTHER_ELEMENTS = ["tim", "cam", "mh", "nam", "cm"]
STEP = 0.15
LEAST_SNR = 50


def on_one_scale(table: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Return each star's [Mg/Fe], and the offsets of the three sources that were taken off before averaging.

    The offsets are fitted to the stars that two sources share. Their mean over all values is zero.
    """
    values, offsets = table[SOURCES], pd.Series(0.0, SOURCES)
    shared = values[values.count(axis=1) > 1]
    for _ in range(100):
        offsets = shared.sub((shared - offsets).mean(axis=1), axis=0).mean()
    offsets -= np.average(offsets, weights=values.count())
    return (values - offsets).mean(axis=1), offsets.round(3)


def synthetic_giant(weights: dict[str, np.ndarray], labels: np.ndarray) -> np.ndarray:
    """Return the normalised flux of the giant emulator, which has a network for each of three temperature ranges."""
    part = int(np.searchsorted([4100, 4950], labels[0]))
    values = (labels - weights["xmin"][part]) / (weights["xmax"][part] - weights["xmin"][part]) - 0.5
    for layer in (0, 1):
        values = weights[f"w{layer}"][part] @ values + weights[f"b{layer}"][part]
        values = np.maximum(values, 0.01 * values)
    return weights["w2"][part].astype(float) @ values + weights["b2"][part]


def responses(folder: Path, wavelength: np.ndarray) -> np.ndarray:
    """Return the relative change of the flux for one dex of magnesium, twice, and of each other element."""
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
    some = on_grid([spectra[row] for row in np.flatnonzero(chosen)], model.window.grid)
    batch, labels = model.preparation.batch(list(some)), rows.loc[chosen, LABELS].to_numpy()
    return FittedSpectra(
        batch, labels, Residuals.of(batch, model.scale.standardise(labels), model.checks.emulator)
    )


def trend(labels: pd.DataFrame, known: np.ndarray) -> np.ndarray:
    """Guess each star's [Mg/Fe] from its published `labels`, and from other stars alone."""
    scaled = (labels - labels.mean()) / labels.std()
    ridge, folds = KernelRidge(kernel="rbf", gamma=0.2, alpha=0.3), KFold(20, shuffle=True, random_state=0)
    return known.mean() + cross_val_predict(ridge, scaled, known - known.mean(), cv=folds)


def held_out(
    description: MagnesiumFeatures, stars: FittedSpectra, known: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Measure each star with a regression that knows nothing of its value, not even which values look wrong."""
    points, information = description(stars)
    values, errors = np.empty((2, len(known)))
    for kept, held in KFold(20, shuffle=True, random_state=0).split(known):
        regression = Magnesium.learn(description, points[kept], known[kept])
        values[held], errors[held] = regression.at(points[held], information[held])
    return values, errors


def scores_of(
    measured: np.ndarray, errors: np.ndarray, known: np.ndarray, guess: np.ndarray
) -> dict[str, float]:
    """Score `measured` values against the `known` ones, beside the `guess` of a trend. Each is (stars,), in dex."""
    misses = np.abs(measured - known)
    scores = {
        "mae": misses.mean(),
        "mae_of_trend": np.abs(guess - known).mean(),
        "correlation_of_departures": np.corrcoef(measured - guess, known - guess)[0, 1],
        "within_1sigma": (misses <= errors).mean(),
    }
    return {name: round(float(score), 4) for name, score in scores.items()}


def add_magnesium(model: StellarModel, folder: Path, spectra: list[Spectrum], rows: pd.DataFrame) -> None:
    """Add [Mg/Fe] to the model, and print its held-out scores. `rows` are the held-out rows of `spectra`."""
    table = pd.read_csv(folder / "miles_abundances.csv").set_index("miles_id")
    abundances, offsets = on_one_scale(table)
    known = rows["miles_id"].map(abundances)
    ordinary = in_range(rows[LABELS].to_numpy()) & (rows["snr"] > LEAST_SNR) & (rows["flags"] == "")
    description = MagnesiumFeatures.learn(
        fitted(model, spectra, rows, ordinary), responses(folder, model.window.wavelength)
    )
    stars, values = fitted(model, spectra, rows, known.notna()), known.dropna().to_numpy()
    model.magnesium = Magnesium.learn(description, description(stars)[0], values)

    measured, errors = held_out(description, stars, values)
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
