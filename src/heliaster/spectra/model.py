"""A trained model: labels, errors and flags for spectra, and its file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from heliaster.core.files import PathLike
from heliaster.core.model_file import ModelFile, open_model, write_model
from heliaster.errors import InputError
from heliaster.spectra.diagnostics.flags import Diagnosis, Domain
from heliaster.spectra.diagnostics.uncertainty import ErrorModel
from heliaster.spectra.io.grid import PIXELS
from heliaster.spectra.io.spectrum import Spectrum
from heliaster.spectra.methods import METHODS, Method
from heliaster.spectra.preprocessing.batch import Batch, is_empty
from heliaster.spectra.preprocessing.label_scale import UNITS, LabelScale
from heliaster.spectra.preprocessing.pca import Pca
from heliaster.tables.metadata import describe

SHIPPED_MODEL = Path(__file__).parent / "data" / "default.model"
DEFAULT_METHOD = "ensemble"
FEWEST_STARS = 20
COLUMNS = {
    "file": ("", "The spectrum's file, as given"),
    "obsid": ("", "LAMOST's observation id"),
    "ra": ("deg", "Right ascension"),
    "dec": ("deg", "Declination"),
    "rv": ("km/s", "Heliocentric radial velocity"),
    "snr": ("", "Mean signal-to-noise ratio of a pixel"),
    "flags": ("", "Reasons for doubt; empty for a trustworthy row"),
    "rv_source": ("", "Whether the velocity is the file's or was measured"),
    "problem": ("", "Why the file could not be read"),
}
_LABELS = {
    "teff": "Effective temperature",
    "logg": "Surface gravity, log10 of cm/s2",
    "feh": "Metallicity [Fe/H]",
}
_PARTS = {"pca": Pca, "scale": LabelScale, "errors": ErrorModel, "domain": Domain}
_RENAMED = {"basis.mean": "pca.mean", "basis.shapes": "pca.components", "basis.spreads": "pca.spreads"}
_SPECTRA_AT_ONCE = 125  # keeps the working arrays in the processor's cache


@dataclass(repr=False)
class StellarModel:
    """Make one with `heliaster.spectra.train` or `StellarModel.load`.

    Attributes
    ----------
    card : the method and its settings, the labels with their units and ranges, the training data and scores.
    obsids : those of the training spectra.
    held_out : after training, a row for each training spectrum as measured without its star, with the
        given labels in `<label>_true`. It is not stored.
    """

    card: dict[str, Any]
    method: Method
    pca: Pca
    scale: LabelScale
    errors: ErrorModel
    domain: Domain
    obsids: np.ndarray
    held_out: pd.DataFrame | None = None

    def __repr__(self) -> str:
        count = self.card["training"]["spectra"]
        return f"<StellarModel {self.card['method']}: {', '.join(self.labels)} from {count:,} spectra>"

    @property
    def labels(self) -> list[str]:
        return list(self.card["labels"])

    @classmethod
    def fit(
        cls,
        spectra: Sequence[Spectrum],
        labels: pd.DataFrame,
        stars: np.ndarray,
        weights: np.ndarray | None = None,
        method: str = DEFAULT_METHOD,
        **settings: Any,
    ) -> Self:
        """Train on spectra that all have flux and finite `labels`. Equal `stars` are held out together."""
        regression = METHODS.make(method, **settings)
        stars = pd.factorize(stars)[0]
        weights = np.ones(len(stars)) if weights is None else weights
        _check_training_set(labels, stars)
        logarithmic = (labels.columns == "teff") & (labels > 0).all().to_numpy() & regression.log_temperature
        scale = LabelScale.of(labels.to_numpy(float), logarithmic)
        targets, batch = scale.standardise(labels.to_numpy(float)), Batch.of(spectra)
        held_out = regression.fit_predict(batch, targets, stars, weights)
        diagnosis = Diagnosis.of(batch, batch.coefficients, stars)
        card = {
            "method": method.lower(),
            "settings": regression.get_params(),
            "inputs": "flux and inverse variance at LAMOST's low resolution",
            "labels": {
                name: {"unit": UNITS.get(name, ""), "range": [float(values.min()), float(values.max())]}
                for name, values in labels.items()
            },
            "training": {"spectra": len(stars), "stars": int(stars.max()) + 1},
        }
        model = cls(
            card,
            regression,
            batch.pca,
            scale,
            ErrorModel.fit(held_out, held_out - targets, diagnosis.noise, diagnosis.distance, weights**2),
            Domain.of(batch, targets, stars, diagnosis),
            np.array([spectrum.obsid for spectrum in spectra if spectrum.obsid is not None], np.int64),
        )
        rows = model._table(spectra, range(len(spectra)), [model._columns(batch, held_out, diagnosis)])
        model.held_out = rows.join(labels.reset_index(drop=True).add_suffix("_true"))
        return model

    def predict(self, spectra: Sequence[Spectrum]) -> pd.DataFrame:
        """Return a catalogue row for each spectrum. Only an unreadable or empty one gets no estimate."""
        usable = [row for row, spectrum in enumerate(spectra) if not is_empty(spectrum)]
        parts = []
        for start in range(0, len(usable), _SPECTRA_AT_ONCE):
            batch = Batch.of([spectra[row] for row in usable[start : start + _SPECTRA_AT_ONCE]], self.pca)
            diagnosis = Diagnosis.of(batch, self.domain.coefficients)
            parts.append(self._columns(batch, self.method.predict(batch), diagnosis))
        return self._table(spectra, usable, parts)

    def save(self, path: PathLike) -> None:
        """Write the model as one file, which `load` opens."""
        method = METHODS.store(self.method)
        parts = {name: vars(getattr(self, name)) for name in _PARTS} | {"method": method.arrays}
        arrays = {f"{name}.{key}": array for name, part in parts.items() for key, array in part.items()}
        content = ModelFile(self.card | method.card, arrays | {"obsids": self.obsids}, method.weights)
        write_model(path, "spectra", content)

    def describe(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Give measured rows the units, descriptions and identity that ECSV and FITS files carry."""
        columns = dict(COLUMNS)
        for name, label in self.card["labels"].items():
            meaning = _LABELS.get(name, name)
            columns |= {
                name: (label["unit"], meaning),
                f"{name}_err": (label["unit"], f"One sigma of {name}"),
            }
        return describe(
            rows, columns, model=f"{self.card['method']} {self.card['training'].get('sha256', '')[:12]}"
        )

    @classmethod
    def load(cls, path: PathLike | None = None) -> Self:
        """Open a model file, or the shipped model.

        >>> StellarModel.load().labels
        ['teff', 'logg', 'feh']
        """
        with open_model(path or SHIPPED_MODEL, "spectra") as stored:
            arrays = {_RENAMED.get(key, key): array for key, array in stored.arrays.items()}

            def part(name: str) -> dict[str, np.ndarray]:
                keys = (key for key in arrays if key.startswith(f"{name}."))
                return {key.partition(".")[2]: arrays[key] for key in keys}

            method = METHODS.restore(ModelFile(stored.card, part("method"), stored.weights))
            parts = {name: kind(**part(name)) for name, kind in _PARTS.items()}
            model = cls(stored.card, method, obsids=arrays["obsids"], **parts)
            # Parts that do not fit together show now, as damage, instead of in the middle of a survey.
            flat = np.ones(PIXELS, np.float32)
            with np.errstate(all="ignore"):
                trial = model.predict([Spectrum(flat, flat, rv=0)] * 5)
            if trial.loc[:, "rv":"snr"].isna().any(axis=None):
                raise ValueError("the model predicts nothing")
            return model

    def _columns(self, batch: Batch, predicted: np.ndarray, diagnosis: Diagnosis) -> dict[str, np.ndarray]:
        sigma = self.errors.sigma(predicted, diagnosis.noise, diagnosis.distance)
        values, errors = self.scale.restore(predicted, sigma)
        columns = {"rv": batch.velocities.round(2)}
        for name, value, error in zip(self.labels, values.T, errors.T, strict=True):
            columns |= {name: value, f"{name}_err": error}
        return columns | {
            "snr": diagnosis.snr.round(1),
            "flags": np.array(self.domain.flags(diagnosis, predicted), object),
            "rv_source": np.where(batch.measured, "measured", "file"),
        }

    def _table(
        self, spectra: Sequence[Spectrum], usable: Sequence[int], parts: list[dict[str, np.ndarray]]
    ) -> pd.DataFrame:
        """Put the measurements of the `usable` rows among what is known of all."""
        numbers = ["rv", *(name + suffix for name in self.labels for suffix in ("", "_err")), "snr"]
        measured: dict[str, np.ndarray] = {name: np.full(len(spectra), np.nan) for name in numbers}
        measured["flags"] = np.array([spectrum.flag or "empty" for spectrum in spectra], object)
        measured["rv_source"] = np.full(len(spectra), "", object)
        for name in measured if parts else ():
            measured[name][usable] = np.concatenate([part[name] for part in parts])
        return pd.DataFrame(
            {
                "file": [_printable(spectrum.file) for spectrum in spectra],
                "obsid": pd.array([spectrum.obsid for spectrum in spectra], "Int64"),
                "ra": np.array([spectrum.ra for spectrum in spectra], float),
                "dec": np.array([spectrum.dec for spectrum in spectra], float),
                **measured,
                "problem": [_printable(spectrum.problem) for spectrum in spectra],
            }
        )


def _printable(text: str) -> str:
    """Spell out the bytes of a file name that are not UTF-8."""
    return text.encode(errors="backslashreplace").decode()


def _check_training_set(labels: pd.DataFrame, stars: np.ndarray) -> None:
    if (count := len(np.unique(stars))) < FEWEST_STARS:
        raise InputError(f"Only {count} stars have both a spectrum and labels. Give at least {FEWEST_STARS}.")
    for name, values in labels.items():
        if name in COLUMNS:
            raise InputError(f"The label {name} has the name of a catalogue column. Rename it.")
        if values.nunique() < 2:
            raise InputError(f"The label {name} is the same for every star. Leave it out.")
