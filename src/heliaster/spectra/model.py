"""The trained stellar model, which measures labels, errors and flags from spectra and is stored as one file."""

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
_LABEL_DESCRIPTIONS = {
    "teff": "Effective temperature",
    "logg": "Surface gravity, log10 of cm/s2",
    "feh": "Metallicity [Fe/H]",
    "mg_fe": "Magnesium abundance [Mg/Fe]",
}
# A spectrum is measured again if its velocity is off by the first speed, with a correction of at most the second.
# Both speeds hold for LAMOST's pixels, and shrink with finer pixels.
_SIGNIFICANT_SHIFT_KM_S, _LARGEST_CORRECTION_KM_S = 15, 150
_PIXELS_AT_ONCE = 330_000  # keeps the working arrays in the processor's cache
_LOW_RESOLUTION_KM_S = 30  # With wider pixels, hot, cool and horizontal-branch stars are misread.


class Checker(Protocol):
    """The part of a stellar model that gives each prediction its errors and quality flags."""

    def assess(self, batch: Batch, predicted: np.ndarray) -> Assessment:
        """Return the errors and flags of the `predicted` standardised labels, which have shape (spectra, labels)."""


class ModelSpectra(NamedTuple):
    """Observed spectra, and the model spectra at their measured labels, on the same pixels.

    Attributes
    ----------
    wavelength : ndarray of shape (pixels,)
        Vacuum wavelengths in the star's rest frame, in angstroms.
    flux, flux_err : ndarray of shape (spectra, pixels)
        The observed flux and its one-sigma error, divided by the continuum. Masked pixels are NaN.
    model : ndarray of shape (spectra, pixels)
        The model's flux, divided by the continuum. Telluric bands that the model ignores are NaN.
    """

    wavelength: np.ndarray
    flux: np.ndarray
    flux_err: np.ndarray
    model: np.ndarray


@dataclass(repr=False)
class StellarModel:
    """A trained model that measures stellar labels, such as Teff, log g and [Fe/H], with errors and flags.

    Make a model with `heliaster.spectra.train`, or open a saved one with `StellarModel.load`.

    Attributes
    ----------
    card : dict
        The model's description: its method and settings, its labels with their units and ranges, its training
        data and its cross-validation scores. The shipped model also lists `error_floors`, the smallest errors
        that rare kinds of star may be given.
    obsids : ndarray
        The archive's observation ids of the training spectra.
    signature : RrLyraeSignature or None
        The matched filter with which the shipped model flags RR Lyrae stars.
    magnesium : Magnesium or None
        The regression with which the shipped model measures [Mg/Fe].
    held_out : DataFrame or None
        The cross-validated measurement of each training spectrum, with its known labels in the columns
        `<label>_true`. Only a freshly trained model has this table, because `save` does not store it.
    original : ModelFile or None
        The content of the file that the model was loaded from, if that file has an older format.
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
        """The names of the quantities that the model measures, such as "teff". Each is a column of the results."""
        return list(self.card["labels"])

    @property
    def window(self) -> Window:
        """The wavelengths that the model reads. `window.ends` gives the first and the last, in angstroms."""
        return self.preparation.window

    def covers(self, spectrum: Spectrum) -> bool:
        """Tell whether a spectrum has enough flux in the model's wavelength range to be measured.

        Parameters
        ----------
        spectrum : Spectrum
            The spectrum to check.

        Returns
        -------
        bool
            False if `predict` would give the spectrum no labels, and flag it `empty` or `unreadable`.
        """
        (placed,) = on_grid([spectrum], self.window.grid)
        return not is_empty(placed, self.window)

    def count_trained_on(self, spectra: Sequence[Spectrum]) -> int:
        """Count the spectra whose flux matches that of one of the model's training spectra.

        A training spectrum may be missed if it is now read with other flux errors or another velocity.
        For a model of file format 1 the count is always zero.
        """
        usable = [
            spectrum for spectrum in on_grid(spectra, self.window.grid) if not is_empty(spectrum, self.window)
        ]
        if not usable or not isinstance(self.checks, Checks):
            return 0
        coefficients = self.preparation.batch(usable).coefficients
        return int(has_duplicate(coefficients, self.checks.coefficients).sum())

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
        """Train a model on spectra that are already read and matched to their labels. Most users want `train`.

        Parameters
        ----------
        spectra : sequence of Spectrum
            The training spectra, each with flux in `window`.
        labels : DataFrame
            A row for each spectrum and a column for each label. A row may lack some labels, but not all.
        stars : ndarray of shape (spectra,)
            The id of each spectrum's star. Cross-validation holds out all the spectra of a star together.
        window : Window
            The pixels that the model will read.
        weights : ndarray of shape (spectra,), optional
            How much each spectrum counts in training. By default, all count equally.
        method : str
            The name of the regression method.
        published : DataFrame, optional
            The labels as they were published, if `labels` were shifted onto one scale. The errors are then
            learned against the published values, and so include the difference between the scales.
        **settings
            The settings of the regression method.

        Returns
        -------
        StellarModel
            The trained model.
        """
        from heliaster.spectra.diagnostics.calibration import calibrate
        from heliaster.spectra.diagnostics.examples import FOLDS, HeldOutStars, companion_weights

        regression = METHODS.make(method, **settings)
        spectra = list(on_grid(spectra, window.grid))
        stars = pd.factorize(stars)[0]
        weights = np.ones(len(stars)) if weights is None else weights
        _check_training_set(labels, stars)
        all_positive = ~(labels <= 0).any().to_numpy()
        logarithmic = (labels.columns == "teff") & all_positive & regression.log_temperature
        scale = LabelScale.of(labels.to_numpy(float), logarithmic)
        targets = scale.standardise(labels.to_numpy(float))

        preparation = Preparation.learn(spectra, window)
        batch = preparation.batch(spectra)
        held_out = regression.fit_predict(batch, targets, stars, weights)

        folds = folds_by_star(stars, FOLDS, seed=0)
        training = HeldOutStars(batch, targets, held_out, stars, folds, weights, companion_weights(labels))
        reference = targets if published is None else scale.standardise(published.to_numpy(float))
        copies = regression.copies_for_checks(len(batch))
        checks, assessment = calibrate(
            training, reference, regression.predict_held_out if copies else None, copies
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
        measured = model._measurements(batch, held_out, assessment)
        rows = catalogue_rows(spectra, model.labels, [(np.arange(len(batch)), measured)])
        model.held_out = rows.join(labels.reset_index(drop=True).add_suffix("_true"))
        return model

    def predict(self, spectra: Sequence[Spectrum]) -> pd.DataFrame:
        """Measure spectra that are already in memory. To measure files, use `heliaster.spectra.measure`.

        Parameters
        ----------
        spectra : sequence of Spectrum
            The spectra, each on its own pixels.

        Returns
        -------
        DataFrame
            One row for each spectrum, with its labels, radial velocity, one-sigma errors and flags. The labels
            are NaN for a spectrum that is flagged `unreadable` or `empty`.
        """
        spectra = list(on_grid(spectra, self.window.grid))
        usable = [row for row, spectrum in enumerate(spectra) if not is_empty(spectrum, self.window)]
        parts = [
            (rows, self._measurements(batch, predicted, assessment))
            for rows, batch, predicted, assessment in self._predict_in_batches(spectra, np.array(usable, int))
        ]
        return catalogue_rows(spectra, self.labels, parts)

    def model_spectrum(self, spectrum: Spectrum) -> pd.DataFrame:
        """Compare a spectrum, pixel by pixel, with the model spectrum at its measured labels.

        Parameters
        ----------
        spectrum : Spectrum
            The spectrum to measure and compare.

        Returns
        -------
        DataFrame
            One row for each pixel. `wavelength` is in angstroms, in vacuum and in the star's rest frame.
            `flux`, `flux_err`, `model` and `residual` (flux minus model) are divided by the continuum.
            At a masked pixel only `model` has a value. In the telluric bands that the model ignores, all four
            are NaN.

        Examples
        --------
        >>> from heliaster import spectra
        >>> star = spectra.read_spectra("demo/spectra/miles.parquet", fwhm=2.5)[2]
        >>> bool(StellarModel.load().model_spectrum(star)["residual"].std() < 0.03)
        True
        """
        (spectrum,) = on_grid([spectrum], self.window.grid)
        if is_empty(spectrum, self.window):
            name = spectrum.file or "The spectrum"
            raise InputError(
                spectrum.problem
                or f"{name} has no flux in the model's range, {self.window}. Check the unit of its wavelengths."
            )
        fits = self.model_spectra([spectrum])
        flux, model = fits.flux[0], fits.model[0]
        columns = {"flux": flux, "flux_err": fits.flux_err[0], "model": model, "residual": flux - model}
        return pd.DataFrame({"wavelength": fits.wavelength, **columns})

    def model_spectra(self, spectra: Sequence[Spectrum]) -> ModelSpectra:
        """Return many normalised spectra and their model spectra as arrays. A spectrum with no flux is all NaN."""
        spectra = list(on_grid(spectra, self.window.grid))
        usable = [row for row, spectrum in enumerate(spectra) if not is_empty(spectrum, self.window)]
        flux, flux_err, model = np.full((3, len(spectra), len(self.window)), np.nan, np.float32)
        for rows, batch, _, assessment in self._predict_in_batches(spectra, np.array(usable, int)):
            has_flux = batch.flux.ivar > 0
            flux[rows] = np.where(has_flux, 1 + batch.flux.values, np.nan)
            flux_err[rows] = np.where(has_flux, batch.flux.ivar, np.nan) ** -0.5
            model[rows] = np.where(self.window.usable, 1 + assessment.residuals.model, np.nan)
        wavelength = self.window.wavelength
        first, last = self.window.ends
        inside = (wavelength >= first) & (wavelength <= last)
        return ModelSpectra(wavelength[inside], flux[:, inside], flux_err[:, inside], model[:, inside])

    def save(self, path: PathLike) -> None:
        """Write the model to one file, which `StellarModel.load` opens.

        Parameters
        ----------
        path : str or Path
            The file to write, such as "mine.model".
        """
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
        """Attach to measured rows the column units, descriptions and model name that ECSV and FITS files store."""
        columns = dict(COLUMNS)
        for name, label in self.card["labels"].items():
            columns[name] = (label["unit"], _LABEL_DESCRIPTIONS.get(name, name))
            columns[f"{name}_err"] = (label["unit"], f"One-sigma error of {name}")
        for name in correlation_names(self.labels):
            columns[name] = ("", "Correlation between the errors of the two labels")
        checksum = self.card["training"].get("sha256", "")[:12]
        return describe(rows, columns, model=f"{self.card['method']} {checksum}")

    @classmethod
    def load(cls, path: PathLike | None = None) -> Self:
        """Open a saved stellar model.

        Parameters
        ----------
        path : str or Path, optional
            A file written by `save` or by `heliaster spectra train`. By default, the model that ships with
            Heliaster.

        Returns
        -------
        StellarModel
            The model, ready to measure spectra.

        Examples
        --------
        >>> StellarModel.load().labels
        ['teff', 'logg', 'feh', 'mg_fe']
        """
        with open_model(path or SHIPPED_MODEL, "spectra") as stored:
            model = cls._from_file(stored)
            model._check_on_flat_spectrum()
            return model

    @classmethod
    def _from_file(cls, stored: ModelFile) -> Self:
        """Build a model from the content of its file. Files of formats 1 and 2 store no window, and are converted."""
        arrays, original = stored.arrays, None
        checks: Checker
        if arrays_of(arrays, "window"):
            preparation, checks = Preparation.restore(arrays), Checks.restore(arrays_of(arrays, "checks"))
            method = METHODS.restore(ModelFile(stored.card, arrays_of(arrays, "method"), stored.weights))
        else:
            from heliaster.spectra.old_formats import converted

            preparation, method, checks = converted(stored)
            original = stored
        scale = LabelScale(**arrays_of(arrays, "scale"))
        model = cls(stored.card, method, preparation, scale, checks, arrays["obsids"], original=original)
        if signature := arrays_of(arrays, "signature"):
            model.signature = RrLyraeSignature(**signature)
        if magnesium := arrays_of(arrays, "magnesium"):
            model.magnesium = Magnesium.restore(magnesium)
        return model

    def _check_on_flat_spectrum(self) -> None:
        """Measure a flat spectrum, so that a damaged model raises ValueError now and not halfway through a survey."""
        grid = self.window.grid
        flat = np.ones(len(grid), np.float32)
        with np.errstate(all="ignore"):
            trial = self.predict([Spectrum(grid.wavelength, flat, flat, grid.fwhm, rv=0)] * 5)
        columns = [name + suffix for name in self._method_labels for suffix in ("", "_err")]
        if trial[columns].isna().any(axis=None):
            raise ValueError("the model gives no labels for a trial spectrum")

    @property
    def _method_labels(self) -> list[str]:
        """The labels that the regression method predicts. The shipped model measures [Mg/Fe] in a later step."""
        return self.labels[: len(self.scale.centre)]

    def _predict_in_batches(
        self, spectra: Sequence[Spectrum], rows: np.ndarray, velocities: np.ndarray | None = None
    ) -> Iterator[tuple[np.ndarray, Batch, np.ndarray, Assessment]]:
        """Measure the spectra at the indices `rows`, one batch at a time.

        Each yielded tuple holds the batch's indices, the batch, its standardised labels and their assessment.
        If the model spectrum shows that a spectrum's first velocity was off, the spectrum is yielded a second
        time, measured at the corrected velocity. `velocities`, in km/s, is given only for that second pass.
        """
        oversampling = self.window.oversampling
        largest_correction = _LARGEST_CORRECTION_KM_S / max(oversampling, 1)
        corrected = np.full(len(spectra), np.nan)
        batch_count = min(math.ceil(len(rows) * len(self.window) / _PIXELS_AT_ONCE), len(rows))
        for part in np.array_split(rows, batch_count) if batch_count else ():
            known_velocities = None if velocities is None else velocities[part]
            batch = self.preparation.batch([spectra[row] for row in part], known_velocities)
            predicted = self.method.predict(batch)
            assessment = self.checks.assess(batch, predicted)
            yield part, batch, predicted, assessment

            shift = assessment.residuals.shift
            shift_err = np.hypot(assessment.residuals.shift_err, self.preparation.velocity_floor)
            is_off = np.abs(shift) > np.maximum(_SIGNIFICANT_SHIFT_KM_S / oversampling, 2 * shift_err)
            correction = shift.clip(-largest_correction, largest_correction)
            corrected[part[is_off]] = (batch.velocities + correction)[is_off]
        if velocities is None:
            yield from self._predict_in_batches(spectra, np.flatnonzero(np.isfinite(corrected)), corrected)

    def _measurements(self, batch: Batch, predicted: np.ndarray, assessment: Assessment) -> Measurements:
        """Turn a batch's standardised labels into catalogue columns, with [Mg/Fe] and the flags of rare stars."""
        values, errors = self.scale.restore(predicted, assessment.sigma)
        floors = self.card.get("error_floors", [])
        errors = apply_error_floors(values, errors, floors)
        estimates: Measurements = {}
        for name, value, error in zip(self._method_labels, values.T, errors.T, strict=True):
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
    """Raise InputError if there are too few stars, or if a label cannot be learned."""
    if (count := len(np.unique(stars))) < FEWEST_STARS:
        raise InputError(
            f"Only {count} stars have both a spectrum and labels. Training needs at least {FEWEST_STARS} stars."
        )
    for name, values in labels.items():
        if name in COLUMNS:
            raise InputError(
                f"A label cannot be called {name}, because the measured catalogue has its own column {name}. "
                "Rename the column in your table of labels."
            )
        if (count := len(np.unique(stars[values.notna()]))) < FEWEST_STARS:
            raise InputError(
                f"Only {count} stars have the label {name}, and training needs at least {FEWEST_STARS}. "
                "Add stars, or list only the other labels with `targets=`."
            )
        if values.nunique() < 2:
            raise InputError(
                f"The label {name} is the same for every star, so it cannot be learned. "
                "List only the other labels with `targets=`."
            )
