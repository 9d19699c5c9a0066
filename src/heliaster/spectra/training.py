"""Train a model on a user's spectra and labels."""

import hashlib
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from heliaster.errors import InputError, warn
from heliaster.spectra.evaluation import accuracy
from heliaster.spectra.io import notes
from heliaster.spectra.io.catalogue import Catalogue
from heliaster.spectra.io.grid import Medium
from heliaster.spectra.io.instrument import Instrument, Range, parse_range
from heliaster.spectra.io.resampling import on_grid
from heliaster.spectra.io.sources import Chunk, Sources, chunks
from heliaster.spectra.io.spectrum import Spectrum
from heliaster.spectra.io.visits import number_stars
from heliaster.spectra.methods import FEWEST_STARS, METHODS
from heliaster.spectra.model import DEFAULT_METHOD, StellarModel
from heliaster.spectra.preprocessing.batch import is_empty
from heliaster.spectra.preprocessing.label_scale import UNITS
from heliaster.spectra.preprocessing.window import Window
from heliaster.tables import ColumnNames, TableSource

log = logging.getLogger(__name__)

MAX_TRAINING_SPECTRA = 50_000
MAX_TRAINING_PIXELS = 400_000_000
# A cropped spectrum keeps 5% more wavelength at each end, for resampling and velocity shifts.
_CROP_MARGIN = 1.05


@dataclass(frozen=True)
class TrainingSet:
    """Spectra matched to their known labels, ready to train a stellar model.

    Attributes
    ----------
    spectra : list of Spectrum
        The spectra, each with flux in `window`.
    labels : DataFrame
        A row for each spectrum and a column for each label. A missing label is NaN.
    stars : ndarray of shape (spectra,)
        The number of each spectrum's star.
    window : Window
        The pixels that the model will read.
    weights : ndarray of shape (spectra,), optional
        How much each spectrum counts in training.
    published : DataFrame, optional
        The labels as they were published, if `labels` were shifted onto one scale.
    """

    spectra: list[Spectrum]
    labels: pd.DataFrame
    stars: np.ndarray
    window: Window
    weights: np.ndarray | None = None
    published: pd.DataFrame | None = None

    def fit(self, method: str = DEFAULT_METHOD, **settings: Any) -> StellarModel:
        """Train a model, and record the training data's checksum and the cross-validation scores in `model.card`."""
        model = StellarModel.fit(
            self.spectra,
            self.labels,
            self.stars,
            self.window,
            self.weights,
            method,
            self.published,
            **settings,
        )
        digest = hashlib.sha256(self.labels.to_numpy(float).tobytes())
        for spectrum in self.spectra:
            digest.update(spectrum.flux.tobytes())
        model.card["training"]["sha256"] = digest.hexdigest()
        model.card["held_out_scores"] = accuracy(model.held_out, model.labels).to_dict("records")
        return model


def train(
    sources: Sources,
    labels: TableSource,
    *,
    targets: Sequence[str] | None = None,
    method: str = DEFAULT_METHOD,
    wavelength_range: Range | None = None,
    medium: Medium | None = None,
    fwhm: float | None = None,
    resolving_power: float | None = None,
    wavelength_unit: str | None = None,
    columns: ColumnNames = None,
    **settings: Any,
) -> StellarModel:
    """Train a stellar model, with its errors and flags, on spectra whose labels are known.

    The model takes its pixel size and its resolution from the typical training spectrum.

    Parameters
    ----------
    sources : path, Spectrum, specutils spectrum, or a list of these
        The training spectra. A path may name a file or a folder.
    labels : path or DataFrame
        The known labels, with a column `obsid` or `filename` that matches each row to its spectrum.
    targets : list of str, optional
        The columns of `labels` to learn. By default, whichever of `teff`, `logg`, `feh` and `mg_fe` the table
        has. A star may lack some of the labels.
    method : str
        The regression: "ensemble", "paper", "svr", or a name that you gave to `register`.
    wavelength_range : str or pair of float, optional
        The wavelengths to learn from, such as "8400-8800", in angstroms, in vacuum and in the stars' rest
        frame. By default, the range that half of the spectra cover.
    medium, fwhm, resolving_power, wavelength_unit, columns : optional
        How to read the spectra, as in `measure`.
    **settings
        The settings of the method, such as `networks=10`.

    Returns
    -------
    StellarModel
        The trained model. Its attribute `held_out` holds the cross-validated measurement of each spectrum.

    Examples
    --------
    >>> train("demo/spectra/simulated", "demo/spectra/simulated/labels.csv", method="svr")
    <StellarModel svr: teff, logg, feh from 80 spectra>
    """
    METHODS.make(method, **settings)  # Refuse a misspelt method or setting before the slow reading.
    instrument = Instrument(medium, fwhm, resolving_power, columns or {}, wavelength_unit)
    wanted = None if wavelength_range is None else parse_range(wavelength_range, "wavelength_range")
    training = training_set(sources, labels, targets, instrument, wanted)
    power = training.window.summary()["resolving_power"]
    log.info(
        "The model will use the wavelengths from %s, at a resolving power of about %s.",
        training.window,
        f"{power:,}",
    )
    return training.fit(method, **settings)


def training_set(
    sources: Sources,
    labels: TableSource,
    targets: Sequence[str] | None = None,
    instrument: Instrument | None = None,
    wanted: tuple[float, float] | None = None,
) -> TrainingSet:
    """Read spectra, match them to a table of labels, and keep those with a label and flux in the `wanted` range."""
    catalogue = Catalogue(labels, targets or UNITS, columns=instrument.columns if instrument else None)
    names = list(dict.fromkeys(targets or [name for name in UNITS if catalogue.has(name)]))
    if not names:
        raise InputError(
            f"{catalogue.table.name}: there is no column teff, logg or feh. Name the columns to learn with `targets=`."
        )
    values = catalogue.labels(names).dropna(how="all")
    spectra, rows, read_count = _labelled_spectra(
        chunks(sources, instrument or Instrument()), catalogue, values, wanted
    )
    window = Window.for_spectra(spectra, wanted)
    labelled_count = len(spectra)
    spectra = list(on_grid(spectra, window.grid))
    has_flux = [not is_empty(spectrum, window) for spectrum in spectra]
    spectra, rows = list(compress(spectra, has_flux)), list(compress(rows, has_flux))
    notes.report(notes.notes_of(spectra), len(spectra))
    if len(spectra) == read_count:
        log.info("Using all %d spectra.", read_count)
    else:
        log.info(
            "Using %d of %d spectra. %d are unreadable or have no labels, and %d have no flux in the model's range.",
            len(spectra),
            read_count,
            read_count - labelled_count,
            labelled_count - len(spectra),
        )
    values = values.loc[rows].reset_index(drop=True)
    if not targets:
        values = _without_rare_labels(values)
    ra, dec = np.array([(spectrum.ra, spectrum.dec) for spectrum in spectra], float).reshape(-1, 2).T
    return TrainingSet(spectra, values, number_stars(catalogue.stars().iloc[rows], ra, dec), window)


def _labelled_spectra(
    work: Iterable[Chunk], catalogue: Catalogue, values: pd.DataFrame, wanted: tuple[float, float] | None
) -> tuple[list[Spectrum], list[int], int]:
    """Read the spectra, and keep the readable ones that have labels in `values`.

    Return the kept spectra, their row numbers in the catalogue, and the number of spectra that were read.
    """
    spectra: list[Spectrum] = []
    rows: list[int] = []
    problems: list[str] = []
    read_count = 0
    for chunk in work:
        read = [_cropped(spectrum, wanted) for spectrum in chunk.read()]
        found = catalogue.rows_of(
            pd.Series([spectrum.file for spectrum in read], dtype=object),
            pd.Series([spectrum.obsid for spectrum in read], dtype="Int64"),
        )
        keep = pd.Index(found).isin(values.index) & np.array([not spectrum.problem for spectrum in read])
        spectra += compress(read, keep)
        rows += compress(found, keep)
        problems += [spectrum.problem for spectrum in read if spectrum.problem]
        read_count += len(read)
        if len(spectra) > MAX_TRAINING_SPECTRA:
            raise InputError(
                f"There are more labelled spectra than the limit of {MAX_TRAINING_SPECTRA:,} for training. "
                "Train on a random sample of the spectra."
            )
        if sum(len(spectrum.flux) for spectrum in spectra) > MAX_TRAINING_PIXELS:
            raise InputError(
                f"The labelled spectra have more than the limit of {MAX_TRAINING_PIXELS:,} pixels in all. "
                "Train on fewer spectra, or give a narrower `wavelength_range=`."
            )
    if problems and len(problems) == read_count:
        raise InputError(problems[0])
    if not spectra:
        raise InputError(
            f"{catalogue.table.name}: the table labels none of the {read_count - len(problems)} readable spectra. "
            "Check that its column obsid or filename matches the spectra."
        )
    return spectra, rows, read_count


def _cropped(spectrum: Spectrum, wanted: tuple[float, float] | None) -> Spectrum:
    """Drop the pixels far from the `wanted` range, to save memory, if the spectrum has flux in that range."""
    if wanted is None:
        return spectrum
    near = slice(*np.searchsorted(spectrum.wavelength, [wanted[0] / _CROP_MARGIN, wanted[1] * _CROP_MARGIN]))
    inside = slice(*np.searchsorted(spectrum.wavelength, wanted))
    if not spectrum.ivar[inside].any():
        return spectrum
    fwhm = None if spectrum.fwhm is None else spectrum.fwhm[near].copy()
    wavelength, flux, ivar = (
        part[near].copy() for part in (spectrum.wavelength, spectrum.flux, spectrum.ivar)
    )
    return replace(spectrum, wavelength=wavelength, flux=flux, ivar=ivar, fwhm=fwhm)


def _without_rare_labels(values: pd.DataFrame) -> pd.DataFrame:
    """Drop, with a warning, each default label that too few spectra have, unless a spectrum has no other label."""
    rare = values.columns[values.count() < FEWEST_STARS]
    if len(rare) == len(values.columns) or values.drop(columns=rare).isna().all(axis=1).any():
        return values
    for name in rare:
        warn(
            f"Only {values[name].count()} spectra have {name}, so the model does not learn it. A label needs "
            f"at least {FEWEST_STARS} stars."
        )
    return values.drop(columns=rare)
