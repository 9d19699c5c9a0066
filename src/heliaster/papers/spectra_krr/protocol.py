"""The experiment of Li, Tu, Hu, Liu and Zhao, who measure stellar parameters by kernel ridge regression.

The spectra are denoised with wavelets, normalised, and reduced to 300 principal components. Kernel ridge regression
is then compared with support vector regression, over 50 random splits into 70% training and 30% test stars.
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
from heliaster.spectra.io.spectrum import Spectrum
from heliaster.spectra.methods.paper import tuned_ridge
from heliaster.spectra.methods.svr import Svr
from heliaster.spectra.preprocessing.continuum import at_rest
from heliaster.spectra.preprocessing.velocity import standard_templates, stated_velocities
from heliaster.spectra.preprocessing.wavelets import PAPER_RANGE, denoised, principal_axes
from heliaster.spectra.preprocessing.window import Window
from heliaster.spectra.training import TrainingSet, training_set

# The paper's ranges of effective temperature (K), surface gravity (dex) and metallicity (dex).
RANGES = {"teff": (3763, 8363), "logg": (0.319, 4.897), "feh": (-2.477, 0.62)}
PUBLISHED_TEFF_MAE = {"krr": 82.9897, "svr": 144.2308}  # K
SPLITS, TEST_SHARE, COMPONENTS = 50, 0.3, 300
LABELS = list(RANGES)
_MIN_STARS = 30
_QUICK_STARS, _QUICK_SPLITS = 400, 3
_TUNING_SHARE, _MAX_TUNING_STARS = 0.4, 2000
_REFITTED_SPLITS = (
    5  # this many splits are repeated with the principal components fitted to the training stars
)


@dataclass(frozen=True)
class Reproduction:
    """The results of the paper's experiment.

    Attributes
    ----------
    stars
        The number of stars that were used.
    quick
        Whether this was a quick run, with fewer stars and splits.
    splits
        The mean absolute error (`mae`) and the mean squared error (`mse`) for each method, split and stellar parameter.
    first_split
        For each method, the measured parameters of the first split's test stars. The known values are in columns such
        as `teff_true`.
    pca_refit
        Kernel ridge's mean absolute error over the first five splits, with the principal components fitted once to all
        stars, and fitted to each split's training stars.
    """

    stars: int
    quick: bool
    splits: pd.DataFrame
    first_split: dict[str, pd.DataFrame]
    pca_refit: pd.DataFrame

    @property
    def summary(self) -> pd.DataFrame:
        """The errors of each method and stellar parameter, averaged over the splits, beside the published errors."""
        groups = self.splits.groupby(["method", "label"], sort=False)
        table = groups.agg(mae=("mae", "mean"), mae_sd=("mae", "std"), mse=("mse", "mean")).reset_index()
        return table.assign(
            published_mae=table["method"].map(PUBLISHED_TEFF_MAE).where(table["label"] == "teff")
        )


def reproduce(data: Path, quick: bool = False) -> Reproduction:
    """Run the paper's experiment, on one spectrum of each star whose parameters lie in the paper's ranges.

    Parameters
    ----------
    data
        A folder of FITS spectra with a table labels.csv, or a folder with the pack lamost_dr10_afg.npz.
    quick
        Whether to use only 3 splits of at most 400 stars.

    Returns
    -------
    Reproduction
        The errors of kernel ridge regression and of support vector regression on the test stars.
    """
    generator = np.random.default_rng(0)
    stars = _read(data)
    in_range = np.all([stars.labels[name].between(*ends) for name, ends in RANGES.items()], axis=0)
    is_first_visit = ~pd.Series(stars.stars).duplicated()
    rows = generator.permutation(np.flatnonzero(in_range & is_first_visit))
    if quick:
        rows = rows[:_QUICK_STARS]
    if len(rows) < _MIN_STARS:
        ranges = ", ".join(f"{name} from {low} to {high}" for name, (low, high) in RANGES.items())
        raise InputError(
            f"{data}: only {len(rows)} stars have parameters in the paper's ranges ({ranges}). Give at least "
            f"{_MIN_STARS} such stars."
        )
    flux = _denoised_flux([stars.spectra[row] for row in rows])
    labels = stars.labels.iloc[rows].reset_index(drop=True)
    spread = labels.std().to_numpy() + 1e-9
    targets = (labels.to_numpy() - labels.mean().to_numpy()) / spread

    # The paper does not give its hyperparameters. They are tuned on the first stars, which no split tests on.
    tuning = min(int(_TUNING_SHARE * len(rows)), _MAX_TUNING_STARS)
    tests = [
        tuning + generator.choice(len(rows) - tuning, round(TEST_SHARE * len(rows)), replace=False)
        for _ in range(_QUICK_SPLITS if quick else SPLITS)
    ]
    features = _features(flux, slice(None))
    tuned = tuned_ridge(features[:tuning], targets[:tuning])
    ridge = KernelRidge(alpha=tuned.alpha_, kernel="rbf", gamma=tuned.gamma_)
    residuals = {
        "krr": hold_out_residuals(ridge, features, targets, tests),
        "svr": _svr_residuals(features, targets, tests),
    }
    refitted = [_refitted_residuals(ridge, flux, targets, test) for test in tests[:_REFITTED_SPLITS]]

    def mae(by_split: list[np.ndarray]) -> np.ndarray:
        return np.abs(np.vstack(by_split)).mean(axis=0) * spread

    known = labels.iloc[tests[0]]
    first_split = {}
    for method, by_split in residuals.items():
        measured = known - by_split[0] * spread
        first_split[method] = measured.join(known.add_suffix("_true"))
    pca_refit = pd.DataFrame(
        {
            "label": LABELS,
            "mae_pca_once": mae(residuals["krr"][:_REFITTED_SPLITS]),
            "mae_pca_per_split": mae(refitted),
        }
    )
    return Reproduction(len(rows), quick, _scores(residuals, spread), first_split, pca_refit)


def _denoised_flux(spectra: list[Spectrum]) -> np.ndarray:
    """Return the denoised flux (stars, pixels) in the rest frame. A velocity that no file states is measured."""
    spectra = list(on_grid(spectra, LAMOST))
    templates, velocities = standard_templates(), stated_velocities(spectra)
    if np.isnan(velocities).any():
        velocities = np.where(np.isnan(velocities), templates.brought_to_rest(spectra)[0], velocities)
    return denoised(*at_rest(spectra, velocities, templates.window, LAMOST.pixels_between(*PAPER_RANGE)))


def _scores(residuals: dict[str, list[np.ndarray]], spread: np.ndarray) -> pd.DataFrame:
    """Return the mean absolute and mean squared error for each method, split and stellar parameter.

    `residuals` holds each method's standardised residuals (test stars, 3) for each split. `spread` is the standard
    deviation of each parameter, which brings the residuals back to physical units.
    """
    scores = []
    for method, by_split in residuals.items():
        for split, standardised in enumerate(by_split, 1):
            for label, errors in zip(LABELS, (standardised * spread).T, strict=True):
                mae, mse = np.abs(errors).mean(), (errors**2).mean()
                scores.append((method, split, label, mae, mse))
    return pd.DataFrame(scores, columns=["method", "split", "label", "mae", "mse"])


def _read(data: Path) -> TrainingSet:
    """Read the pack of LAMOST DR10 spectra under the folder `data`, or else its FITS files with their labels.csv."""
    if pack := next(data.rglob("lamost_dr10_afg.npz"), None):
        spectra, table = read_pack(pack)
        return TrainingSet(spectra, table[LABELS], table["star_id"].to_numpy(), Window.of_lamost())
    tables = [Catalogue(path, LABELS).table for path in sorted(data.rglob("labels.csv"))]
    labelled = [table for table in tables if all(name in table for name in LABELS)]
    if not labelled:
        raise InputError(
            f"{data}: the folder holds no labels.csv with the columns teff, logg and feh. Put such a table beside the "
            "FITS files, with a column filename or obsid."
        )
    # Each table numbers its own stars, so the ids of two tables could clash. Stars are matched by position instead.
    frame = pd.concat([table.frame.drop(columns="star_id", errors="ignore") for table in labelled])
    return training_set(data, frame, LABELS)


def _features(flux: np.ndarray, fitted_on: slice | np.ndarray) -> np.ndarray:
    """Return each star's principal component coefficients. The components are fitted to the rows `fitted_on`."""
    mean, axes = principal_axes(flux[fitted_on], COMPONENTS)
    return (flux - mean) @ axes


def _svr_residuals(features: np.ndarray, targets: np.ndarray, tests: list[np.ndarray]) -> list[np.ndarray]:
    """Return known minus predicted targets (test stars, 3) of support vector regression, for each split in `tests`."""
    baseline, residuals = Svr(), []
    kernel_matrix = Kernel("rbf", baseline.gamma)(features, features)
    for test in track(tests, "Support vector regression"):
        train = np.setdiff1d(np.arange(len(targets)), test)
        known, asked = kernel_matrix[np.ix_(train, train)], kernel_matrix[np.ix_(test, train)]
        predicted = [baseline.machine("precomputed").fit(known, y).predict(asked) for y in targets[train].T]
        residuals.append(targets[test] - np.transpose(predicted))
    return residuals


def _refitted_residuals(
    ridge: KernelRidge, flux: np.ndarray, targets: np.ndarray, test: np.ndarray
) -> np.ndarray:
    """Return kernel ridge's residuals on one split, with the principal components fitted to its training stars."""
    train = np.setdiff1d(np.arange(len(targets)), test)
    features = _features(flux, train)
    return targets[test] - ridge.fit(features[train], targets[train]).predict(features[test])
