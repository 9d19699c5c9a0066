"""Tune The Cannon and SLAM on the DR10 training stars, and score them on all the test stars.

Neither installs beside Heliaster, so this runs in an environment of its own, on Python 3.11:

    pip install astroslam==1.2022.1228.1 TheCannon==0.7.3 numpy==1.23.5 'scipy<1.12' 'pandas<2.1' \
        'astropy<6' 'matplotlib<3.8'
    python scripts/score_spectra_peers.py $HELIASTER_DATA cannon    # or: slam

Each combination of settings is fitted to four fifths of the training stars, and validated on the other fifth. Its
score is the sum of log(mean absolute error) over Teff, log g and [Fe/H]. The best combination is then fitted to all
the training stars.
"""

import collections.abc
import contextlib
import io
import itertools
import sys
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

LABELS = ["teff", "logg", "feh"]
WAVELENGTH = 10 ** np.arange(np.log10(3850), np.log10(6800), 1e-4)
BLUE_ARM = (WAVELENGTH > 3900) & (WAVELENGTH < 5800)
CONTINUUM_PIXELS = 40  # about the 50 A of Ho et al. (2017), who used The Cannon on LAMOST
PAPER_RANGE_K = (3763, 8363)


class Stars(NamedTuple):
    """Normalised rest-frame flux and its inverse variance (stars, pixels), with Teff, log g and [Fe/H] (stars, 3)."""

    flux: np.ndarray
    ivar: np.ndarray
    labels: np.ndarray

    def take(self, rows):
        return Stars(*(part[rows] for part in self))

    def pixels(self, columns):
        return Stars(self.flux[:, columns], self.ivar[:, columns], self.labels.copy())


def read_stars(path):
    """Return a pack's spectra in the rest frame, divided by their Gaussian-smoothed continuum, and its catalogue."""
    table, pack = pd.read_csv(path.with_suffix(".csv")), dict(np.load(path))
    weights = pack["ivar_scaled"] * pack["ivar_scale"][:, None] * ((pack["andmask"] | pack["ormask"]) == 0)
    flux, ivar = np.empty((2, len(table), len(WAVELENGTH)))
    for star in table.itertuples():
        rest = 10 ** (star.coeff0 + star.coeff1 * np.arange(star.npix)) / (1 + star.z)
        flux[star.Index] = np.interp(WAVELENGTH, rest, pack["flux"][star.Index, : star.npix])
        weight = weights[star.Index, : star.npix]
        ivar[star.Index] = np.interp(WAVELENGTH, rest, weight) * (
            np.interp(WAVELENGTH, rest, weight > 0) == 1
        )
    good = (ivar > 0) * 1.0
    continuum = gaussian_filter1d(flux * good, CONTINUUM_PIXELS) / gaussian_filter1d(good, CONTINUUM_PIXELS)
    good = (ivar > 0) & (continuum > 0)
    normalised = np.where(good, flux / continuum, 1), np.where(good, ivar * continuum**2, 0)
    return Stars(*normalised, table[LABELS].to_numpy()), table


def cannon(training, unknown, with_red_arm, min_snr, max_teff):
    """Train The Cannon, and return its labels (stars, 3) for the `unknown` stars."""
    from TheCannon.dataset import Dataset
    from TheCannon.model import CannonModel

    columns = BLUE_ARM | with_red_arm
    training = training.take(np.median(training.ivar[:, BLUE_ARM], axis=1) ** 0.5 >= min_snr)
    training = training.take(training.labels[:, 0] <= max_teff)
    training, unknown = training.pixels(columns), unknown.pixels(columns)
    data = Dataset(WAVELENGTH[columns], None, *training, None, unknown.flux, unknown.ivar)
    data.set_label_names(LABELS)
    model = CannonModel(2, useErrors=False)
    model.train(data)
    # One start often ends in a false minimum, so the best of several is taken.
    starts = np.array([[0, 0, 0], [-1, 0, 0], [2, -1, -1], [-1, -3, -1.0]])
    fits = [(model.infer_labels(data, start)[1], data.test_label_vals) for start in starts]
    chi2, labels = map(np.array, zip(*fits, strict=True))
    return labels[chi2.argmin(axis=0), np.arange(chi2.shape[1])]


def slam(training, unknown, C, gamma, step=1):
    """Train SLAM on every `step`-th pixel of the blue arm, and return its labels (stars, 3) for the `unknown` stars."""
    collections.Set, collections.Mapping = collections.abc.Set, collections.abc.Mapping  # gone in Python 3.10
    from slam import Slam, predict
    from slam.model import SlamModel

    SlamModel.cross_val_score = lambda *_: 0  # SLAM's own fails on weights, and no label needs it
    columns = np.flatnonzero(BLUE_ARM)[::step]
    training, unknown = training.pixels(columns), unknown.pixels(columns)
    model = Slam(WAVELENGTH[columns], *training, mask_conv=(1, 1))
    model.train_pixels(cv=1, n_jobs=1, verbose=0, C=C, gamma=gamma, epsilon=0.2)
    starts = model.predict_labels_quick(unknown.flux.copy(), unknown.ivar.copy())
    own, predict.predict_spectrum = predict.predict_spectrum, all_pixels_at_once(model, gamma)
    trial = model.tr_labels_scaled[0]
    np.testing.assert_allclose(predict.predict_spectrum(model.sms, trial), own(model.sms, trial), atol=1e-8)
    # An ivar_eps of 1 would drop the noisy stars.
    found = model.predict_labels_multi(starts, unknown.flux, unknown.ivar, ivar_eps=1e-3)
    predict.predict_spectrum = own
    return np.array([np.ravel(star["x"]) for star in found])


def all_pixels_at_once(model, gamma):
    """Return a function that gives SLAM's model spectrum by one matrix product, in place of a slow call per pixel."""
    machines = [pixel.regressor for pixel in model.sms]
    vectors = np.vstack([machine.support_vectors_ for machine in machines])
    centres, places = np.unique(vectors, axis=0, return_inverse=True)
    pixels = np.repeat(np.arange(len(machines)), [len(machine.support_) for machine in machines])
    dual = np.zeros((len(centres), len(machines)))
    np.add.at(dual, (places, pixels), np.hstack([machine.dual_coef_[0] for machine in machines]))
    offsets = np.hstack([machine.intercept_ for machine in machines])

    def spectrum(_, labels, mask=True):
        kernel = np.exp(-gamma * ((centres - labels) ** 2).sum(axis=1))
        return np.where(mask, kernel @ dual + offsets, np.nan)[None]

    return spectrum


# Each peer's function, the settings to try, and options that speed up the trials: SLAM's use every eighth pixel.
PEERS = {
    "cannon": (
        cannon,
        {"with_red_arm": [False, True], "min_snr": [0, 30, 60], "max_teff": [7500, 8363, 99999]},
        {},
    ),
    "slam": (slam, {"C": [1, 3, 10], "gamma": [0.2, 0.5, 1.2]}, {"step": 8}),
}


def errors(peer, training, unknown, **settings):
    """Return a peer's absolute errors (stars, 3) on the `unknown` stars."""
    with contextlib.redirect_stdout(io.StringIO()):
        return np.abs(peer(training, unknown, **settings) - unknown.labels)


def main(data, name):
    stars, table = read_stars(data / "spectra/packs/lamost_dr10_afg.npz")
    peer, choices, trial_options = PEERS[name]
    training = (table["split"] == "train").to_numpy()
    validation = training & (table["star_id"] % 5 == 0).to_numpy()
    trials = []
    for values in itertools.product(*choices.values()):
        settings = dict(zip(choices, values, strict=True))
        found = errors(
            peer, stars.take(training & ~validation), stars.take(validation), **settings, **trial_options
        )
        trials.append((np.log(found.mean(axis=0)).sum(), settings))
        print(settings, found.mean(axis=0).round(3), flush=True)
    best, test = min(trials, key=lambda trial: trial[0])[1], stars.take(~training)
    found = pd.DataFrame(errors(peer, stars.take(training), test, **best), columns=LABELS)
    in_range = pd.Series(test.labels[:, 0]).between(*PAPER_RANGE_K)
    print(f"\n{name}, {best}: mean absolute error")
    for rows in (found, found[in_range]):
        print(f"{len(rows)} test stars:", rows.mean().round(3).to_dict())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(Path(sys.argv[1]), sys.argv[2])
