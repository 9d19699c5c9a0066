"""Train a model on a user's spectra and labels."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from heliaster.errors import InputError
from heliaster.spectra.evaluation import accuracy
from heliaster.spectra.io import notes
from heliaster.spectra.io.catalogue import Catalogue
from heliaster.spectra.io.grid import LAMOST, Medium
from heliaster.spectra.io.instrument import Instrument
from heliaster.spectra.io.resampling import on_grid
from heliaster.spectra.io.sources import Sources, chunks
from heliaster.spectra.io.spectrum import Spectrum
from heliaster.spectra.io.visits import number_stars
from heliaster.spectra.methods import METHODS
from heliaster.spectra.model import DEFAULT_METHOD, StellarModel
from heliaster.spectra.preprocessing.batch import is_empty
from heliaster.spectra.preprocessing.label_scale import UNITS
from heliaster.tables import ColumnNames, TableSource

log = logging.getLogger(__name__)

MAX_TRAINING_SPECTRA = 50_000


@dataclass(frozen=True)
class TrainingSet:
    """Spectra with flux, their finite labels (spectra, labels), their stars' numbers and their weights.

    `published` holds the labels before any were shifted onto one scale.
    """

    spectra: list[Spectrum]
    labels: pd.DataFrame
    stars: np.ndarray
    weights: np.ndarray | None = None
    published: pd.DataFrame | None = None

    def fit(self, method: str = DEFAULT_METHOD, **settings: Any) -> StellarModel:
        """Train a model, and put the data's checksum and the held-out scores on its card."""
        model = StellarModel.fit(
            self.spectra, self.labels, self.stars, self.weights, method, self.published, **settings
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
    targets : its columns to learn. By default, those of `teff`, `logg` and `feh` that it has.
    medium, fwhm, resolving_power, wavelength_unit, columns : as for `measure`.
    settings : for the method.

    Examples
    --------
    >>> train("demo/spectra/simulated", "demo/spectra/simulated/labels.csv", method="svr")
    <StellarModel svr: teff, logg, feh from 80 spectra>
    """
    METHODS.make(method, **settings)  # a misspelt name should not wait for the reading
    instrument = Instrument(medium, fwhm, resolving_power, columns or {}, wavelength_unit)
    return training_set(sources, labels, targets, instrument).fit(method, **settings)


def training_set(
    sources: Sources,
    labels: TableSource,
    targets: Sequence[str] | None = None,
    instrument: Instrument | None = None,
) -> TrainingSet:
    """Read spectra and keep those that have flux and every label."""
    catalogue = Catalogue(labels, targets or UNITS, columns=instrument.columns if instrument else None)
    names = list(dict.fromkeys(targets or [name for name in UNITS if catalogue.has(name)]))
    if not names:
        raise InputError(
            f"{catalogue.table.name}: no column teff, logg or feh. Name the labels with `targets=`."
        )
    values = catalogue.labels(names).dropna()
    spectra: list[Spectrum] = []
    rows: list[int] = []
    offered = unusable = 0
    for chunk in chunks(sources, instrument or Instrument()):
        read = list(on_grid(chunk.read(), LAMOST))
        found = catalogue.rows_of(
            pd.Series([one.file for one in read], dtype=object),
            pd.Series([one.obsid for one in read], dtype="Int64"),
        )
        empty = np.array([is_empty(spectrum) for spectrum in read])
        keep = pd.Index(found).isin(values.index) & ~empty
        spectra += compress(read, keep)
        rows += compress(found, keep)
        offered, unusable = offered + len(read), unusable + int(empty.sum())
        if len(spectra) > MAX_TRAINING_SPECTRA:
            raise InputError(
                f"More than the limit of {MAX_TRAINING_SPECTRA:,} labelled spectra. Give a sample."
            )
    if not spectra:
        raise InputError(
            f"{catalogue.table.name}: labels none of the {offered - unusable} readable spectra. "
            "Check its obsid or filename column."
        )
    notes.report(notes.notes_of(spectra), len(spectra))
    log.info(
        "Using %d of %d spectra (%d unreadable or empty, %d without %s).",
        *(len(spectra), offered, unusable, offered - unusable - len(spectra), ", ".join(names)),
    )
    ra, dec = np.array([(spectrum.ra, spectrum.dec) for spectrum in spectra], float).T
    ids = catalogue.stars().iloc[rows]
    return TrainingSet(spectra, values.loc[rows].reset_index(drop=True), number_stars(ids, ra, dec))
