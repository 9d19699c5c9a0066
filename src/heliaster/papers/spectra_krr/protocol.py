"""Li, Tu, Hu, Liu and Zhao: stellar parameters by kernel ridge, against support vector regression.

Wavelet denoising, flux normalisation, 300 principal components, then 50 random 70/30 splits.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from heliaster.core.progress import track
from heliaster.errors import InputError
from heliaster.kernel_ridge import Kernel, KernelRidge, hold_out_residuals
from heliaster.spectra.io.catalogue import Catalogue
from heliaster.spectra.io.grid import LAMOST
from heliaster.spectra.io.packs import read_pack
from heliaster.spectra.io.resampling import on_grid
from heliaster.spectra.methods.paper import tuned_ridge
from heliaster.spectra.methods.svr import Svr
from heliaster.spectra.preprocessing.continuum import at_rest
from heliaster.spectra.preprocessing.velocity import standard_templates, stated_velocities
from heliaster.spectra.preprocessing.wavelets import PAPER_RANGE, denoised, principal_axes
from heliaster.spectra.preprocessing.window import Window
from heliaster.spectra.training import TrainingSet, training_set

RANGES = {"teff": (3763, 8363), "logg": (0.319, 4.897), "feh": (-2.477, 0.62)}
PUBLISHED_TEFF_MAE = {"krr": 82.9897, "svr": 144.2308}
SPLITS, TEST_SHARE, COMPONENTS = 50, 0.3, 300
LABELS = list(RANGES)
_TUNING_SHARE, _MOST_TUNING_STARS = 0.4, 2000
_REFITTED_SPLITS = 5


@dataclass(frozen=True)
class Reproduction:
    """The outcome of the protocol.

    Attributes
    ----------
    splits : MAE and MSE for each method, split and label.
    first_split : each method's test rows of the first split, with the known labels in `<label>_true`.
    pca_refit : kernel ridge's MAE over the first splits, with PCA fitted once and fitted to each training set.
    """

    stars: int
    quick: bool
    splits: pd.DataFrame
    first_split: dict[str, pd.DataFrame]
    pca_refit: pd.DataFrame

    @property
    def summary(self) -> pd.DataFrame:
        """The paper's two tables: errors averaged over the splits."""
        groups = self.splits.groupby(["method", "label"], sort=False)
        table = groups.agg(mae=("mae", "mean"), mae_sd=("mae", "std"), mse=("mse", "mean")).reset_index()
        return table.assign(
            published_mae=table["method"].map(PUBLISHED_TEFF_MAE).where(table["label"] == "teff")
        )


def reproduce(data: Path, quick: bool = False) -> Reproduction:
    """Run the protocol on one spectrum of each star in the paper's ranges."""
    generator, stars = np.random.default_rng(0), _read(data)
    inside = np.all([stars.labels[name].between(*ends) for name, ends in RANGES.items()], axis=0)
    rows = np.flatnonzero(inside & ~pd.Series(stars.stars).duplicated())
    rows = generator.permutation(rows)[: 400 if quick else None]
    if len(rows) < 30:
        raise InputError(f"{data}: only {len(rows)} stars lie in the paper's ranges. Give at least 30.")
    spectra = list(on_grid((stars.spectra[row] for row in rows), LAMOST))
    templates, speeds = standard_templates(), stated_velocities(spectra)
    if np.isnan(speeds).any():
        speeds = np.where(np.isnan(speeds), templates.brought_to_rest(spectra)[0], speeds)
    flux = denoised(*at_rest(spectra, speeds, templates.window, LAMOST.pixels_between(*PAPER_RANGE)))
    labels = stars.labels.iloc[rows].reset_index(drop=True)
    centre, spread = labels.mean().to_numpy(), labels.std().to_numpy() + 1e-9
    targets = (labels.to_numpy() - centre) / spread

    # The paper gives no settings. The stars that they are tuned on stay in every training set.
    tuning = min(int(_TUNING_SHARE * len(rows)), _MOST_TUNING_STARS)
    tests = [
        tuning + generator.choice(len(rows) - tuning, round(TEST_SHARE * len(rows)), replace=False)
        for _ in range(3 if quick else SPLITS)
    ]
    features = _features(flux, slice(None))
    tuned = tuned_ridge(features[:tuning], targets[:tuning])
    ridge = KernelRidge(alpha=tuned.alpha_, kernel="rbf", gamma=tuned.gamma_)
    residuals = {
        "krr": hold_out_residuals(ridge, features, targets, tests),
        "svr": _svr_residuals(features, targets, tests),
    }
    refitted = [_refitted_residuals(ridge, flux, targets, test) for test in tests[:_REFITTED_SPLITS]]

    def mae(parts: list[np.ndarray]) -> np.ndarray:
        return np.abs(np.vstack(parts)).mean(axis=0) * spread

    scores = [
        {
            "method": method,
            "split": split + 1,
            "label": name,
            "mae": np.abs(miss).mean(),
            "mse": (miss**2).mean(),
        }
        for method, parts in residuals.items()
        for split, part in enumerate(parts)
        for name, miss in zip(LABELS, (part * spread).T, strict=True)
    ]
    known = labels.iloc[tests[0]]
    return Reproduction(
        len(rows),
        quick,
        pd.DataFrame(scores),
        {
            method: (known - parts[0] * spread).join(known.add_suffix("_true"))
            for method, parts in residuals.items()
        },
        pd.DataFrame(
            {
                "label": LABELS,
                "mae_pca_once": mae(residuals["krr"][:_REFITTED_SPLITS]),
                "mae_pca_per_split": mae(refitted),
            }
        ),
    )


def _read(data: Path) -> TrainingSet:
    """Read the DR10 pack under `data` or, failing that, FITS files with a labels.csv in or below it."""
    if pack := next(data.rglob("lamost_dr10_afg.npz"), None):
        spectra, table = read_pack(pack)
        return TrainingSet(spectra, table[LABELS], table["star_id"].to_numpy(), Window.of_lamost())
    tables = [Catalogue(path, LABELS).table for path in sorted(data.rglob("labels.csv"))]
    labelled = [table for table in tables if all(name in table for name in LABELS)]
    if not labelled:
        raise InputError(
            f"{data}: holds no labels.csv with teff, logg and feh. Put one beside the FITS files."
        )
    # Each table numbers its own stars, so positions tell them apart instead.
    frame = pd.concat([table.frame.drop(columns="star_id", errors="ignore") for table in labelled])
    return training_set(data, frame, LABELS)


def _features(flux: np.ndarray, fitted_on: slice | np.ndarray) -> np.ndarray:
    mean, axes = principal_axes(flux[fitted_on], COMPONENTS)
    return (flux - mean) @ axes


def _svr_residuals(features: np.ndarray, targets: np.ndarray, tests: list[np.ndarray]) -> list[np.ndarray]:
    baseline, residuals = Svr(), []
    gram = Kernel("rbf", baseline.gamma)(features, features)
    for test in track(tests, "Support vector regression"):
        train = np.setdiff1d(np.arange(len(targets)), test)
        known, asked = gram[np.ix_(train, train)], gram[np.ix_(test, train)]
        predicted = [baseline.machine("precomputed").fit(known, y).predict(asked) for y in targets[train].T]
        residuals.append(targets[test] - np.transpose(predicted))
    return residuals


def _refitted_residuals(
    ridge: KernelRidge, flux: np.ndarray, targets: np.ndarray, test: np.ndarray
) -> np.ndarray:
    train = np.setdiff1d(np.arange(len(targets)), test)
    features = _features(flux, train)
    return targets[test] - ridge.fit(features[train], targets[train]).predict(features[test])
