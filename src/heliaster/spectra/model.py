"""A trained model: labels, errors and flags for spectra, and its file."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from heliaster.core.files import PathLike
from heliaster.core.model_file import ModelFile, open_model, write_model
from heliaster.errors import InputError
from heliaster.spectra.diagnostics.checks import Checks, within
from heliaster.spectra.diagnostics.columns import (
    Measurements,
    correlation_names,
    measurements,
)
from heliaster.spectra.diagnostics.flags import Verdict
from heliaster.spectra.diagnostics.format1 import Format1Checks
from heliaster.spectra.diagnostics.rare_stars import Signature, floored
from heliaster.spectra.diagnostics.rows import COLUMNS, catalogue_rows
from heliaster.spectra.io.grid import LAMOST
from heliaster.spectra.io.resampling import on_grid
from heliaster.spectra.io.spectrum import Spectrum
from heliaster.spectra.methods import METHODS, Method, folds_by_star
from heliaster.spectra.preprocessing.batch import Batch, is_empty
from heliaster.spectra.preprocessing.continuum import WAVELENGTH
from heliaster.spectra.preprocessing.label_scale import UNITS, LabelScale
from heliaster.spectra.preprocessing.pca import Pca
from heliaster.spectra.preprocessing.velocity import file_velocities
from heliaster.tables.metadata import describe

SHIPPED_MODEL = Path(__file__).parent / "data" / "default.model"
DEFAULT_METHOD = "ensemble"
FEWEST_STARS = 20
_LABELS = {
    "teff": "Effective temperature",
    "logg": "Surface gravity, log10 of cm/s2",
    "feh": "Metallicity [Fe/H]",
}
_WORTH_MOVING_KM_S = 15
_SPECTRA_AT_ONCE = 125  # keeps the working arrays in the processor's cache


@dataclass(repr=False)
class StellarModel:
    """Make one with `heliaster.spectra.train` or `StellarModel.load`.

    Attributes
    ----------
    card : the method and its settings, the labels with their units and ranges, the training data and scores.
        The shipped model also has `error_floors` for rare stars.
    obsids : those of the training spectra.
    signature : that of RR Lyrae stars, in the shipped model.
    held_out : after training, a row for each training spectrum as measured without its star, with the
        given labels in `<label>_true`. It is not stored.
    """

    card: dict[str, Any]
    method: Method
    pca: Pca
    scale: LabelScale
    checks: Checks | Format1Checks
    obsids: np.ndarray
    signature: Signature | None = None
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
        published: pd.DataFrame | None = None,
        **settings: Any,
    ) -> Self:
        """Train on spectra that all have flux and finite `labels`. Equal `stars` are held out together.

        Where labels were shifted onto one scale, errors cover the `published` ones, and so the scales' difference.
        """
        from heliaster.spectra.diagnostics.calibration import calibrate
        from heliaster.spectra.diagnostics.examples import FOLDS, HeldOutStars, as_companions

        regression = METHODS.make(method, **settings)
        spectra = list(on_grid(spectra, LAMOST))
        stars = pd.factorize(stars)[0]
        weights = np.ones(len(stars)) if weights is None else weights
        _check_training_set(labels, stars)
        logarithmic = (labels.columns == "teff") & (labels > 0).all().to_numpy() & regression.log_temperature
        scale = LabelScale.of(labels.to_numpy(float), logarithmic)
        targets, batch = scale.standardise(labels.to_numpy(float)), Batch.of(spectra)
        held_out = regression.fit_predict(batch, targets, stars, weights)
        folds, copies = folds_by_star(stars, FOLDS, seed=0), regression.copies_for_checks(len(batch))
        checks, verdict = calibrate(
            HeldOutStars(batch, targets, held_out, stars, folds, weights, as_companions(labels)),
            targets if published is None else scale.standardise(published.to_numpy(float)),
            regression.predict_held_out if copies else None,
            copies,
        )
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
        obsids = np.array([spectrum.obsid for spectrum in spectra if spectrum.obsid is not None], np.int64)
        model = cls(card, regression, batch.pca, scale, checks, obsids)
        rows = catalogue_rows(
            spectra, model.labels, [(np.arange(len(batch)), model._measurements(batch, held_out, verdict))]
        )
        model.held_out = rows.join(labels.reset_index(drop=True).add_suffix("_true"))
        return model

    def predict(self, spectra: Sequence[Spectrum]) -> pd.DataFrame:
        """Return a catalogue row for each spectrum. Only an unreadable or empty one gets no estimate."""
        spectra = list(on_grid(spectra, LAMOST))
        usable = [row for row, spectrum in enumerate(spectra) if not is_empty(spectrum)]
        parts = [
            (rows, self._measurements(batch, predicted, verdict))
            for rows, batch, predicted, verdict in self._solve(spectra, np.array(usable, int))
        ]
        return catalogue_rows(spectra, self.labels, parts)

    def model_spectrum(self, spectrum: Spectrum) -> pd.DataFrame:
        """Return a spectrum beside the model spectrum at its measured labels, with a row for each pixel.

        `wavelength` is at rest and in vacuum, in angstroms. `flux`, `flux_err`, `model` and `residual` are shares
        of the continuum, and NaN where a pixel is masked, but for `model`.

        >>> from heliaster import spectra
        >>> star = spectra.read_spectra("demo/spectra/miles.parquet", fwhm=2.5)[2]
        >>> bool(StellarModel.load().model_spectrum(star)["residual"].std() < 0.03)
        True
        """
        (spectrum,) = on_grid([spectrum], LAMOST)
        if is_empty(spectrum):
            raise InputError(
                spectrum.problem or f"{spectrum.file or 'The spectrum'}: no flux from 3,750 to 6,860 A."
            )
        *_, (_, batch, _, verdict) = self._solve([spectrum], np.zeros(1, int))
        ivar = np.where(batch.flux.ivar[0] > 0, batch.flux.ivar[0], np.nan)
        flux, model = 1 + batch.flux.values[0] + 0 * ivar, 1 + verdict.residuals.model[0]
        columns = {"flux": flux, "flux_err": ivar**-0.5, "model": model, "residual": flux - model}
        return pd.DataFrame({"wavelength": WAVELENGTH, **columns})

    def save(self, path: PathLike) -> None:
        """Write the model as one file, which `load` opens."""
        method = METHODS.store(self.method)
        checks = "format1" if isinstance(self.checks, Format1Checks) else "checks"
        parts = {
            "pca": asdict(self.pca),
            "scale": vars(self.scale),
            checks: self.checks.dump(),
            "method": method.arrays,
            "signature": vars(self.signature) if self.signature else {},
        }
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
        for name in correlation_names(self.labels):
            columns[name] = ("", "Correlation of the two labels' errors")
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
            arrays = stored.arrays
            method = METHODS.restore(ModelFile(stored.card, within(arrays, "method"), stored.weights))
            checks: Checks | Format1Checks
            if "basis.mean" in arrays:
                pca = Pca(*(arrays[f"basis.{name}"] for name in ("mean", "shapes", "spreads")))
                checks = Format1Checks(**within(arrays, "domain"), **within(arrays, "errors"))
            else:
                pca, old = Pca(**within(arrays, "pca")), within(arrays, "format1")
                checks = Format1Checks(**old) if old else Checks.restore(within(arrays, "checks"))
            model = cls(
                stored.card, method, pca, LabelScale(**within(arrays, "scale")), checks, arrays["obsids"]
            )
            if signature := within(arrays, "signature"):
                model.signature = Signature(**signature)
            # Parts that do not fit together show now, as damage, instead of in the middle of a survey.
            flat = np.ones(len(LAMOST), np.float32)
            with np.errstate(all="ignore"):
                trial = model.predict([Spectrum.from_lamost(flat, flat, rv=0)] * 5)
            if trial[[name + end for name in model.labels for end in ("", "_err")]].isna().any(axis=None):
                raise ValueError("the model predicts nothing")
            return model

    def _solve(
        self, spectra: Sequence[Spectrum], rows: np.ndarray, velocities: np.ndarray | None = None
    ) -> Iterator[tuple[np.ndarray, Batch, np.ndarray, Verdict]]:
        """Yield some of `rows` with their batch, standardised labels and verdict, until all are done.

        Those that their model spectrum shows to be not quite at rest then come again, at better `velocities`.
        """
        format1 = isinstance(self.checks, Format1Checks)
        better = np.full(len(spectra), np.nan)
        for part in np.array_split(rows, math.ceil(len(rows) / _SPECTRA_AT_ONCE)) if len(rows) else ():
            some = [spectra[row] for row in part]
            speeds = file_velocities(some) if format1 else None if velocities is None else velocities[part]
            batch = Batch.of(some, self.pca, speeds, despike=not format1)
            predicted = self.method.predict(batch)
            verdict = self.checks.judge(batch, predicted)
            yield part, batch, predicted, verdict
            shift = verdict.residuals.shift
            moved = np.abs(shift) > np.maximum(_WORTH_MOVING_KM_S, 2 * verdict.residuals.shift_err)
            better[part[moved]] = (batch.velocities + shift.clip(-150, 150))[moved]
        if velocities is None and not format1:
            yield from self._solve(spectra, np.flatnonzero(np.isfinite(better)), better)

    def _measurements(self, batch: Batch, predicted: np.ndarray, verdict: Verdict) -> Measurements:
        values, errors = self.scale.restore(predicted, verdict.sigma)
        errors = floored(values, errors, self.card.get("error_floors", []))
        return measurements(
            batch,
            self.labels,
            values,
            errors,
            verdict,
            self.signature,
            isinstance(self.checks, Format1Checks),
        )


def _check_training_set(labels: pd.DataFrame, stars: np.ndarray) -> None:
    if (count := len(np.unique(stars))) < FEWEST_STARS:
        raise InputError(f"Only {count} stars have both a spectrum and labels. Give at least {FEWEST_STARS}.")
    for name, values in labels.items():
        if name in COLUMNS:
            raise InputError(f"The label {name} has the name of a catalogue column. Rename it.")
        if values.nunique() < 2:
            raise InputError(f"The label {name} is the same for every star. Leave it out.")
