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
_MARGIN = 1.05  # pixels up to this factor beyond the wanted range can still matter


@dataclass(frozen=True)
class TrainingSet:
    """Spectra with flux in `window`, their labels (NaN where missing), their stars' numbers and their weights.

    `published` holds the labels before any were shifted onto one scale.
    """

    spectra: list[Spectrum]
    labels: pd.DataFrame
    stars: np.ndarray
    window: Window
    weights: np.ndarray | None = None
    published: pd.DataFrame | None = None

    def fit(self, method: str = DEFAULT_METHOD, **settings: Any) -> StellarModel:
        """Train a model, and put the data's checksum and the held-out scores on its card."""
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
    """Train a model, with errors and flags, on spectra that have labels.

    Parameters
    ----------
    sources : files, folders of FITS files, or spectra.
    labels : a catalogue with `obsid` or `filename`.
    targets : its columns to learn. By default, those of `teff`, `logg`, `feh` and `mg_fe` that it has.
        A star may lack some of them.
    wavelength_range : the part of the spectra to learn from, such as "8400-8800", in angstroms, in vacuum and
        at rest. By default, what half of the spectra cover. The model also takes their pixels and resolution.
    medium, fwhm, resolving_power, wavelength_unit, columns : as for `measure`.
    settings : for the method.

    Examples
    --------
    >>> train("demo/spectra/simulated", "demo/spectra/simulated/labels.csv", method="svr")
    <StellarModel svr: teff, logg, feh from 80 spectra>
    """
    METHODS.make(method, **settings)  # a misspelt name should not wait for the reading
    instrument = Instrument(medium, fwhm, resolving_power, columns or {}, wavelength_unit)
    wanted = None if wavelength_range is None else parse_range(wavelength_range, "wavelength_range")
    training = training_set(sources, labels, targets, instrument, wanted)
    power = training.window.summary()["resolving_power"]
    log.info("The model reads %s, at a resolving power of about %s.", training.window, f"{power:,}")
    return training.fit(method, **settings)


def training_set(
    sources: Sources,
    labels: TableSource,
    targets: Sequence[str] | None = None,
    instrument: Instrument | None = None,
    wanted: tuple[float, float] | None = None,
) -> TrainingSet:
    """Read spectra and keep those that have a label, and flux in the `wanted` range."""
    catalogue = Catalogue(labels, targets or UNITS, columns=instrument.columns if instrument else None)
    names = list(dict.fromkeys(targets or [name for name in UNITS if catalogue.has(name)]))
    if not names:
        raise InputError(
            f"{catalogue.table.name}: no column teff, logg or feh. Name the labels with `targets=`."
        )
    values = catalogue.labels(names).dropna(how="all")
    spectra, rows, offered = _labelled_spectra(
        chunks(sources, instrument or Instrument()), catalogue, values, wanted
    )
    window = Window.for_spectra(spectra, wanted)
    labelled, spectra = len(spectra), list(on_grid(spectra, window.grid))
    has_flux = [not is_empty(spectrum, window) for spectrum in spectra]
    spectra, rows = list(compress(spectra, has_flux)), list(compress(rows, has_flux))
    notes.report(notes.notes_of(spectra), len(spectra))
    log.info(
        "Using %d of %d spectra (%d unreadable or without labels, %d without flux in the range).",
        *(len(spectra), offered, offered - labelled, labelled - len(spectra)),
    )
    values = values.loc[rows].reset_index(drop=True)
    if not targets:
        values = _without_rare_labels(values)
    ra, dec = np.array([(spectrum.ra, spectrum.dec) for spectrum in spectra], float).reshape(-1, 2).T
    return TrainingSet(spectra, values, number_stars(catalogue.stars().iloc[rows], ra, dec), window)


def _labelled_spectra(
    work: Iterable[Chunk], catalogue: Catalogue, values: pd.DataFrame, wanted: tuple[float, float] | None
) -> tuple[list[Spectrum], list[int], int]:
    """Return the readable spectra that have `values`, their rows in the catalogue, and the number of all spectra."""
    spectra: list[Spectrum] = []
    rows: list[int] = []
    problems: list[str] = []
    offered = 0
    for chunk in work:
        read = [_cropped(spectrum, wanted) for spectrum in chunk.read()]
        found = catalogue.rows_of(
            pd.Series([one.file for one in read], dtype=object),
            pd.Series([one.obsid for one in read], dtype="Int64"),
        )
        keep = pd.Index(found).isin(values.index) & np.array([not one.problem for one in read])
        spectra += compress(read, keep)
        rows += compress(found, keep)
        problems += [one.problem for one in read if one.problem]
        offered += len(read)
        if len(spectra) > MAX_TRAINING_SPECTRA:
            raise InputError(
                f"More than the limit of {MAX_TRAINING_SPECTRA:,} labelled spectra. Give a sample."
            )
        if sum(len(one.flux) for one in spectra) > MAX_TRAINING_PIXELS:
            raise InputError(
                f"The labelled spectra have more than the limit of {MAX_TRAINING_PIXELS:,} pixels. "
                "Give a sample, or a narrower `wavelength_range=`."
            )
    if problems and len(problems) == offered:
        raise InputError(problems[0])
    if not spectra:
        raise InputError(
            f"{catalogue.table.name}: labels none of the {offered - len(problems)} readable spectra. "
            "Check its obsid or filename column."
        )
    return spectra, rows, offered


def _cropped(spectrum: Spectrum, wanted: tuple[float, float] | None) -> Spectrum:
    """Drop the pixels far from the `wanted` range, to save memory, if the spectrum has flux in that range."""
    if wanted is None:
        return spectrum
    near = slice(*np.searchsorted(spectrum.wavelength, [wanted[0] / _MARGIN, wanted[1] * _MARGIN]))
    inside = slice(*np.searchsorted(spectrum.wavelength, wanted))
    if not spectrum.ivar[inside].any():
        return spectrum
    fwhm = None if spectrum.fwhm is None else spectrum.fwhm[near].copy()
    wavelength, flux, ivar = (
        part[near].copy() for part in (spectrum.wavelength, spectrum.flux, spectrum.ivar)
    )
    return replace(spectrum, wavelength=wavelength, flux=flux, ivar=ivar, fwhm=fwhm)


def _without_rare_labels(values: pd.DataFrame) -> pd.DataFrame:
    """Leave out a label that nobody asked for by name, if too few spectra have it."""
    rare = values.columns[values.count() < FEWEST_STARS]
    if len(rare) == len(values.columns) or values.drop(columns=rare).isna().all(axis=1).any():
        return values
    for name in rare:
        warn(f"Only {values[name].count()} spectra have {name}, so the model does not learn it.")
    return values.drop(columns=rare)
