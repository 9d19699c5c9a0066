"""A trained model: labels, errors and flags for spectra, and its file."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import pandas as pd

from heliaster.core.files import PathLike
from heliaster.core.model_file import ModelFile, open_model, write_model
from heliaster.errors import InputError
from heliaster.spectra.diagnostics.checks import Checks
from heliaster.spectra.diagnostics.columns import Measurements, correlation_names, measurements
from heliaster.spectra.diagnostics.flags import Assessment
from heliaster.spectra.diagnostics.rare_stars import (
    RrLyraeSignature,
    apply_error_floors,
    covered_by_floors,
    rare_star_flags,
)
from heliaster.spectra.diagnostics.rows import COLUMNS, catalogue_rows
from heliaster.spectra.io.resampling import on_grid
from heliaster.spectra.io.spectrum import Spectrum
from heliaster.spectra.magnesium import FittedSpectra, Magnesium
from heliaster.spectra.methods import FEWEST_STARS, METHODS, Method, folds_by_star
from heliaster.spectra.preprocessing.batch import Batch, Preparation, is_empty
from heliaster.spectra.preprocessing.label_scale import UNITS, LabelScale
from heliaster.spectra.preprocessing.window import Window
from heliaster.spectra.regression.neighbours import has_duplicate
from heliaster.spectra.stored_arrays import arrays_of, with_prefixes
from heliaster.tables.metadata import describe

SHIPPED_MODEL = Path(__file__).parent / "data" / "default.model"
DEFAULT_METHOD = "ensemble"
_LABELS = {
    "teff": "Effective temperature",
    "logg": "Surface gravity, log10 of cm/s2",
    "feh": "Metallicity [Fe/H]",
    "mg_fe": "Magnesium abundance [Mg/Fe]",
}
_WORTH_MOVING_KM_S, _LONGEST_MOVE_KM_S = 15, 150  # on LAMOST's pixels, and less on finer ones
_PIXELS_AT_ONCE = 330_000  # keeps the working arrays in the processor's cache
_LOW_RESOLUTION_KM_S = 30  # a pixel's width, from which on some kinds of star are mistaken for others


class Checker(Protocol):
    """What gives a model's errors and flags."""

    def assess(self, batch: Batch, predicted: np.ndarray) -> Assessment:
        """Check standardised labels against the spectra that they were predicted from."""


class ModelSpectra(NamedTuple):
    """Spectra beside the model spectra at their measured labels.

    Attributes
    ----------
    wavelength : (pixels,) angstroms, at rest and in vacuum.
    flux, flux_err, model : (spectra, pixels) shares of the continuum. `flux` and `flux_err` are NaN where a pixel
        is masked. All three are NaN in the telluric bands that the model leaves out.
    """

    wavelength: np.ndarray
    flux: np.ndarray
    flux_err: np.ndarray
    model: np.ndarray


@dataclass(repr=False)
class StellarModel:
    """Make one with `heliaster.spectra.train` or `StellarModel.load`.

    Attributes
    ----------
    card : the method and its settings, the labels with their units and ranges, the training data and scores.
        The shipped model also has `error_floors` for rare stars.
    obsids : those of the training spectra.
    signature : that of RR Lyrae stars, in the shipped model.
    magnesium : what measures [Mg/Fe] in the shipped model.
    held_out : after training, a row for each training spectrum as measured without its star, with the
        given labels in `<label>_true`. It is not stored.
    original : the file's content, if it has an older format.
    """

    card: dict[str, Any]
    method: Method
    preparation: Preparation
    scale: LabelScale
    checks: Checker
    obsids: np.ndarray
    signature: RrLyraeSignature | None = None
    magnesium: Magnesium | None = None
    held_out: pd.DataFrame | None = None
    original: ModelFile | None = None

    def __repr__(self) -> str:
        count = self.card["training"]["spectra"]
        return f"<StellarModel {self.card['method']}: {', '.join(self.labels)} from {count:,} spectra>"

    @property
    def labels(self) -> list[str]:
        """The names of the labels, which are also their columns."""
        return list(self.card["labels"])

    @property
    def window(self) -> Window:
        """The wavelengths that the model reads. `window.ends` gives the first and the last, in angstroms."""
        return self.preparation.window

    def covers(self, spectrum: Spectrum) -> bool:
        """Tell whether a spectrum has enough flux in the model's range to get an estimate."""
        (placed,) = on_grid([spectrum], self.window.grid)
        return not is_empty(placed, self.window)

    def count_trained_on(self, spectra: Sequence[Spectrum]) -> int:
        """Count the spectra that the model recognises by their flux as ones that it was trained on.

        It may miss one that was read with other errors or another velocity. An older format recognises none.
        """
        usable = [one for one in on_grid(spectra, self.window.grid) if not is_empty(one, self.window)]
        if not usable or not isinstance(self.checks, Checks):
            return 0
        return int(has_duplicate(self.preparation.batch(usable).coefficients, self.checks.coefficients).sum())

    @classmethod
    def fit(
        cls,
        spectra: Sequence[Spectrum],
        labels: pd.DataFrame,
        stars: np.ndarray,
        window: Window,
        weights: np.ndarray | None = None,
        method: str = DEFAULT_METHOD,
        published: pd.DataFrame | None = None,
        **settings: Any,
    ) -> Self:
        """Train on spectra that all have flux in `window`, and at least one of `labels`.

        Equal `stars` are held out together.
        Where labels were shifted onto one scale, errors cover the `published` ones, and so the scales' difference.
        """
        from heliaster.spectra.diagnostics.calibration import calibrate
        from heliaster.spectra.diagnostics.examples import FOLDS, HeldOutStars, as_companions

        regression = METHODS.make(method, **settings)
        spectra = list(on_grid(spectra, window.grid))
        stars = pd.factorize(stars)[0]
        weights = np.ones(len(stars)) if weights is None else weights
        _check_training_set(labels, stars)
        logarithmic = (
            (labels.columns == "teff") & ~(labels <= 0).any().to_numpy() & regression.log_temperature
        )
        scale = LabelScale.of(labels.to_numpy(float), logarithmic)
        preparation = Preparation.learn(spectra, window)
        targets, batch = scale.standardise(labels.to_numpy(float)), preparation.batch(spectra)
        held_out = regression.fit_predict(batch, targets, stars, weights)
        folds, copies = folds_by_star(stars, FOLDS, seed=0), regression.copies_for_checks(len(batch))
        checks, assessment = calibrate(
            HeldOutStars(batch, targets, held_out, stars, folds, weights, as_companions(labels)),
            targets if published is None else scale.standardise(published.to_numpy(float)),
            regression.predict_held_out if copies else None,
            copies,
        )
        card = {
            "method": method.lower(),
            "settings": regression.get_params(),
            "inputs": "flux and inverse variance",
            "grid": preparation.window.summary(),
            "labels": {
                name: {
                    "unit": UNITS.get(name, ""),
                    "range": [float(values.min()), float(values.max())],
                    "spectra": int(values.count()),
                }
                for name, values in labels.items()
            },
            "training": {"spectra": len(stars), "stars": int(stars.max()) + 1},
        }
        obsids = np.array([spectrum.obsid for spectrum in spectra if spectrum.obsid is not None], np.int64)
        model = cls(card, regression, preparation, scale, checks, obsids)
        rows = catalogue_rows(
            spectra, model.labels, [(np.arange(len(batch)), model._measurements(batch, held_out, assessment))]
        )
        model.held_out = rows.join(labels.reset_index(drop=True).add_suffix("_true"))
        return model

    def predict(self, spectra: Sequence[Spectrum]) -> pd.DataFrame:
        """Return a catalogue row for each spectrum. Only an unreadable or empty one gets no estimate."""
        spectra = list(on_grid(spectra, self.window.grid))
        usable = [row for row, spectrum in enumerate(spectra) if not is_empty(spectrum, self.window)]
        parts = [
            (rows, self._measurements(batch, predicted, assessment))
            for rows, batch, predicted, assessment in self._solve(spectra, np.array(usable, int))
        ]
        return catalogue_rows(spectra, self.labels, parts)

    def model_spectrum(self, spectrum: Spectrum) -> pd.DataFrame:
        """Return a spectrum beside the model spectrum at its measured labels, with a row for each pixel.

        `wavelength` is at rest and in vacuum, in angstroms. `flux`, `flux_err`, `model` and `residual` are shares
        of the continuum, and NaN where a pixel is masked, but for `model`. All four are NaN in the telluric bands
        that the model leaves out.

        >>> from heliaster import spectra
        >>> star = spectra.read_spectra("demo/spectra/miles.parquet", fwhm=2.5)[2]
        >>> bool(StellarModel.load().model_spectrum(star)["residual"].std() < 0.03)
        True
        """
        (spectrum,) = on_grid([spectrum], self.window.grid)
        if is_empty(spectrum, self.window):
            raise InputError(
                spectrum.problem or f"{spectrum.file or 'The spectrum'}: no flux from {self.window}."
            )
        fits = self.model_spectra([spectrum])
        flux, model = fits.flux[0], fits.model[0]
        columns = {"flux": flux, "flux_err": fits.flux_err[0], "model": model, "residual": flux - model}
        return pd.DataFrame({"wavelength": fits.wavelength, **columns})

    def model_spectra(self, spectra: Sequence[Spectrum]) -> ModelSpectra:
        """Return what `model_spectrum` does for many spectra at once, as arrays. An empty spectrum is all NaN."""
        spectra = list(on_grid(spectra, self.window.grid))
        usable = [row for row, spectrum in enumerate(spectra) if not is_empty(spectrum, self.window)]
        flux, flux_err, model = np.full((3, len(spectra), len(self.window)), np.nan, np.float32)
        for rows, batch, _, assessment in self._solve(spectra, np.array(usable, int)):
            has_flux = batch.flux.ivar > 0
            flux[rows] = np.where(has_flux, 1 + batch.flux.values, np.nan)
            flux_err[rows] = np.where(has_flux, batch.flux.ivar, np.nan) ** -0.5
            model[rows] = np.where(self.window.usable, 1 + assessment.residuals.model, np.nan)
        wavelength = self.window.wavelength
        first, last = self.window.ends
        inside = (wavelength >= first) & (wavelength <= last)
        return ModelSpectra(wavelength[inside], flux[:, inside], flux_err[:, inside], model[:, inside])

    def save(self, path: PathLike) -> None:
        """Write the model as one file, which `load` opens."""
        if self.original:
            write_model(path, "spectra", replace(self.original, card=self.card))
            return
        assert isinstance(self.checks, Checks)
        method = METHODS.store(self.method)
        arrays = self.preparation.dump() | with_prefixes(
            scale=vars(self.scale),
            checks=self.checks.dump(),
            method=method.arrays,
            signature=vars(self.signature) if self.signature else {},
            magnesium=self.magnesium.dump() if self.magnesium else {},
        )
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
        ['teff', 'logg', 'feh', 'mg_fe']
        """
        with open_model(path or SHIPPED_MODEL, "spectra") as stored:
            model = cls._of(stored)
            model._try_out()
            return model

    @classmethod
    def _of(cls, stored: ModelFile) -> Self:
        arrays, original = stored.arrays, None
        checks: Checker
        if arrays_of(arrays, "window"):
            preparation, checks = Preparation.restore(arrays), Checks.restore(arrays_of(arrays, "checks"))
            method = METHODS.restore(ModelFile(stored.card, arrays_of(arrays, "method"), stored.weights))
        else:
            from heliaster.spectra.old_formats import converted

            (preparation, method, checks), original = converted(stored), stored
        scale = LabelScale(**arrays_of(arrays, "scale"))
        model = cls(stored.card, method, preparation, scale, checks, arrays["obsids"], original=original)
        if signature := arrays_of(arrays, "signature"):
            model.signature = RrLyraeSignature(**signature)
        if magnesium := arrays_of(arrays, "magnesium"):
            model.magnesium = Magnesium.restore(magnesium)
        return model

    def _try_out(self) -> None:
        """Raise ValueError now if the parts do not fit together, instead of in the middle of a survey."""
        grid = self.window.grid
        flat = np.ones(len(grid), np.float32)
        with np.errstate(all="ignore"):
            trial = self.predict([Spectrum(grid.wavelength, flat, flat, grid.fwhm, rv=0)] * 5)
        if trial[[name + end for name in self._regressed for end in ("", "_err")]].isna().any(axis=None):
            raise ValueError("the model predicts nothing")

    @property
    def _regressed(self) -> list[str]:
        """The labels that the method gives."""
        return self.labels[: len(self.scale.centre)]

    def _solve(
        self, spectra: Sequence[Spectrum], rows: np.ndarray, velocities: np.ndarray | None = None
    ) -> Iterator[tuple[np.ndarray, Batch, np.ndarray, Assessment]]:
        """Yield some of `rows` with their batch, standardised labels and assessment, until all are done.

        Those that their model spectrum shows to be not quite at rest then come again, at better `velocities`.
        """
        better, oversampling = np.full(len(spectra), np.nan), self.window.oversampling
        batches = min(math.ceil(len(rows) * len(self.window) / _PIXELS_AT_ONCE), len(rows))
        for part in np.array_split(rows, batches) if batches else ():
            speeds = None if velocities is None else velocities[part]
            batch = self.preparation.batch([spectra[row] for row in part], speeds)
            predicted = self.method.predict(batch)
            assessment = self.checks.assess(batch, predicted)
            yield part, batch, predicted, assessment
            shift = assessment.residuals.shift
            error = np.hypot(assessment.residuals.shift_err, self.preparation.velocity_floor)
            moved = np.abs(shift) > np.maximum(_WORTH_MOVING_KM_S / oversampling, 2 * error)
            longest = _LONGEST_MOVE_KM_S / max(oversampling, 1)
            better[part[moved]] = (batch.velocities + shift.clip(-longest, longest))[moved]
        if velocities is None:
            yield from self._solve(spectra, np.flatnonzero(np.isfinite(better)), better)

    def _measurements(self, batch: Batch, predicted: np.ndarray, assessment: Assessment) -> Measurements:
        values, errors = self.scale.restore(predicted, assessment.sigma)
        floors = self.card.get("error_floors", [])
        errors = apply_error_floors(values, errors, floors)
        estimates: Measurements = {}
        for name, value, error in zip(self._regressed, values.T, errors.T, strict=True):
            estimates |= {name: value, f"{name}_err": error}
        if self.magnesium:
            estimates["mg_fe"], estimates["mg_fe_err"] = self.magnesium.measure(
                FittedSpectra(batch, values, assessment.residuals)
            )
        flags = {"thinly_covered": assessment.flags["thinly_covered"] & ~covered_by_floors(values, floors)}
        if self.window.grid.pixel_km_s > _LOW_RESOLUTION_KM_S:
            strength = (
                self.signature.strength(batch.flux, assessment.residuals.model) if self.signature else None
            )
            flags |= rare_star_flags(estimates, strength, self.card.get("coolest_dwarf_k", 0))
        return measurements(batch, self.labels, estimates, assessment, flags, self.preparation.velocity_floor)


def _check_training_set(labels: pd.DataFrame, stars: np.ndarray) -> None:
    if (count := len(np.unique(stars))) < FEWEST_STARS:
        raise InputError(f"Only {count} stars have both a spectrum and labels. Give at least {FEWEST_STARS}.")
    for name, values in labels.items():
        if name in COLUMNS:
            raise InputError(f"The label {name} has the name of a catalogue column. Rename it.")
        if (count := len(np.unique(stars[values.notna()]))) < FEWEST_STARS:
            raise InputError(
                f"Only {count} stars have the label {name}. Give at least {FEWEST_STARS}, or name the other "
                "labels with `targets=`."
            )
        if values.nunique() < 2:
            raise InputError(f"The label {name} is the same for every star. Leave it out.")
