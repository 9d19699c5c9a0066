"""Give predicted labels their errors and flags, with small networks that learned from cross-validation errors.

An *alteration* is something that the model does not expect in a spectrum, such as a companion or emission. The
networks learn to recognise alterations from simulated examples.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from heliaster.spectra.diagnostics.flags import Assessment
from heliaster.spectra.diagnostics.residuals import Residuals
from heliaster.spectra.diagnostics.uncertainty import errors_and_correlations
from heliaster.spectra.preprocessing.augmentation import MOST_BLUR
from heliaster.spectra.preprocessing.batch import Batch
from heliaster.spectra.preprocessing.window import HYDROGEN
from heliaster.spectra.regression.emulator import Emulator
from heliaster.spectra.regression.neighbours import distance_to_nearest
from heliaster.spectra.regression.perceptrons import Perceptrons, sigmoid
from heliaster.spectra.stored_arrays import arrays_of

CAUSES = ("composite", "emission", "broad_lines", "shallow_lines", "deep_lines", "poor_fit")
NEIGHBOURS = 5
# This far below a flag's threshold, errors include half of an alteration's effect.
_HALF_WEIGHT_LOG_ODDS = 3.5
_BLUR_WITH_CAUSES = 0.8  # Above this fraction of the largest allowed blur, no alteration is named.
_MOST_OF_INSTRUMENT = 0.8  # A spectrum with this fraction of a narrow instrument's range counts as complete.
# How far labels move, in units of their errors, when H-alpha, H-beta or H-gamma is masked.
# The first row is for LAMOST, and the second for other instruments.
_MASKED_CORE_SHIFTS = np.array([[0.9, 1.3, 0.4], [0.4, 0.5, 0.3]])


@dataclass(frozen=True)
class CheckInputs:
    """The inputs of the error and flag networks, with a row for each spectrum.

    Attributes
    ----------
    context : ndarray
        The predicted labels, `Batch.conditions`, `Batch.other_instrument`, and last the logarithm of the distance
        from the predicted labels to the fifth nearest training labels.
    misfits : ndarray of shape (spectra, 4)
        The logarithms of the three `Residuals.misfits`, and of the distance to the nearest training spectrum.
    patterns : ndarray
        `Residuals.patterns`, which tell one cause of a bad fit from another.
    """

    context: np.ndarray
    misfits: np.ndarray
    patterns: np.ndarray

    @classmethod
    def of(
        cls,
        batch: Batch,
        predicted: np.ndarray,
        residuals: Residuals,
        training: tuple[np.ndarray, np.ndarray],
        stars: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> Self:
        """Compute the inputs for a batch and its `predicted` standardised labels.

        `training` holds the PCA coefficients and the labels of the training spectra. `stars` holds the star numbers
        of the batch and of the training spectra, so that a star is not counted as its own neighbour.
        """
        training_coefficients, training_labels = training
        spectral_distance = distance_to_nearest(batch.coefficients, training_coefficients, stars=stars)
        relative_distance = spectral_distance / batch.pca.line_strength(batch.coefficients)
        misfits = np.column_stack([residuals.misfits, relative_distance])

        label_distance = distance_to_nearest(
            predicted.astype(np.float32), training_labels, rank=NEIGHBOURS, stars=stars
        )
        log_distance = np.log(label_distance + 0.05) + 1.5
        context = np.column_stack([predicted, batch.conditions, batch.other_instrument, log_distance])
        return cls(context.astype(np.float32), np.log(misfits + 1e-3, dtype=np.float32), residuals.patterns)

    @property
    def other_instrument(self) -> np.ndarray:
        """1 for a spectrum that is not from LAMOST and otherwise 0, with shape (spectra,)."""
        return self.context[:, -2]

    @property
    def log_label_distance(self) -> np.ndarray:
        """The logarithm of the distance to the fifth nearest training labels, with shape (spectra,)."""
        return self.context[:, -1]

    def for_errors(self, excess: np.ndarray) -> np.ndarray:
        """Return the error networks' inputs. `excess` is `misfits` minus the misfits of similar stars."""
        # A fit that is better than usual most often means that the file overstates its noise.
        return np.hstack([self.context, excess.clip(min=0)])

    def for_causes(self, excess: np.ndarray) -> np.ndarray:
        """Return the inputs of the networks that name an alteration. `excess` is as in `for_errors`."""
        return np.hstack([self.context, excess, self.patterns])


@dataclass(frozen=True)
class Limits:
    """The thresholds at which flags are raised. The names of the fields are keys in model files.

    Attributes
    ----------
    excess : ndarray of shape (4,)
        How far each log misfit may exceed that of similar stars, before `poor_fit` or `outside_training`.
    suspicion : ndarray of shape (2,)
        The log odds of an alteration above which it is flagged, for LAMOST and for other instruments.
    gap : float
        The `CheckInputs.log_label_distance` above which a star is `thinly_covered`.
    coverage : float
        The fraction of the model's range below which a spectrum is `masked`.
    blur : float
        The `Spectrum.excess_blur` above which a spectrum is `low_resolution`.
    """

    excess: np.ndarray
    suspicion: np.ndarray
    gap: np.ndarray
    coverage: np.ndarray
    blur: np.ndarray


@dataclass(frozen=True)
class Checks:
    """The networks and thresholds that give a model's predictions their errors and flags. `calibrate` learns them.

    Attributes
    ----------
    emulator : Emulator
        Gives the model spectrum at any labels.
    usual : Perceptrons
        Predict the median log misfits of similar stars, observed under similar conditions.
    errors : Perceptrons
        Predict the labels' errors and the correlations of those errors.
    causes : Perceptrons or None
        Predict the log odds of no alteration, and of each of `CAUSES`. None if the method had no altered copies.
    limits : Limits
        The thresholds of the flags.
    harm : ndarray of shape (labels,)
        How far an alteration usually shifts each standardised label.
    coefficients, labels : ndarray
        The PCA coefficients and the standardised labels of the training spectra.
    """

    emulator: Emulator
    usual: Perceptrons
    errors: Perceptrons
    causes: Perceptrons | None
    limits: Limits
    harm: np.ndarray
    coefficients: np.ndarray
    labels: np.ndarray

    def assess(self, batch: Batch, predicted: np.ndarray) -> Assessment:
        """Return the errors and flags of the `predicted` standardised labels, which have shape (spectra, labels)."""
        residuals = Residuals.of(batch, predicted, self.emulator)
        inputs = CheckInputs.of(batch, predicted, residuals, (self.coefficients, self.labels))
        excess = inputs.misfits - self.usual(inputs.context)
        log_odds = self.causes(inputs.for_causes(excess)) if self.causes else None
        error_outputs = self.errors(inputs.for_errors(excess))
        sigma, correlations = errors_and_correlations(error_outputs, predicted.shape[1])
        sigma *= np.hypot(1, _masked_hydrogen_error(batch))[:, None]
        alteration_error = self.harm * alteration_weight(log_odds, self.limits, batch.other_instrument)
        flags = self.flags(batch, predicted, excess, log_odds, inputs.log_label_distance)
        return Assessment(residuals, np.hypot(sigma, alteration_error), correlations, flags)

    def flags(
        self,
        batch: Batch,
        predicted: np.ndarray,
        excess: np.ndarray,
        log_odds: np.ndarray | None,
        log_label_distance: np.ndarray,
    ) -> dict[str, np.ndarray]:
        """Return a boolean mask for each flag that the thresholds decide.

        `excess` is each log misfit minus that of similar stars, and `log_odds` is the output of the `causes` networks.
        """
        limits = self.limits
        beyond_training_range = (
            (predicted < self.labels.min(axis=0)) | (predicted > self.labels.max(axis=0))
        ).any(axis=1)
        unusual = excess > limits.excess
        flags = {
            "masked": _too_short(batch, limits),
            "low_resolution": batch.blur > limits.blur,
            "poor_fit": unusual[:, :-1].any(axis=1),
            "outside_training": unusual[:, -1] | beyond_training_range,
            "thinly_covered": log_label_distance > limits.gap,
        }
        if log_odds is not None:
            altered = alteration_log_odds(log_odds) > limits.suspicion[batch.other_instrument.astype(int)]
            # Near the lowest resolution that the networks learned, they blame a companion for the blur.
            too_blurred = altered & (batch.blur > _BLUR_WITH_CAUSES * limits.blur)
            flags["low_resolution"] |= too_blurred
            altered &= ~too_blurred
            likeliest = log_odds[:, 1:].argmax(axis=1)
            for number, cause in enumerate(CAUSES):
                flags[cause] = flags.get(cause, False) | (altered & (likeliest == number))
        return flags

    def dump(self) -> dict[str, np.ndarray]:
        """Return the arrays that a model file stores."""
        arrays = {"coefficients": self.coefficients, "labels": self.labels, "harm": self.harm}
        for name in ("emulator", "limits", "usual", "errors", "causes"):
            if part := getattr(self, name):
                named = part.dump() if isinstance(part, Perceptrons) else vars(part)
                arrays |= {f"{name}.{key}": np.asarray(array) for key, array in named.items()}
        return arrays

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray]) -> Self:
        """Rebuild the checks from the arrays of `dump`."""

        def networks(name: str) -> Perceptrons:
            return Perceptrons.restore(arrays_of(arrays, name))

        return cls(
            Emulator(**arrays_of(arrays, "emulator")),
            networks("usual"),
            networks("errors"),
            networks("causes") if arrays_of(arrays, "causes") else None,
            Limits(**arrays_of(arrays, "limits")),
            arrays["harm"],
            arrays["coefficients"],
            arrays["labels"],
        )


def alteration_log_odds(log_odds: np.ndarray) -> np.ndarray:
    """Return the log odds that a spectrum has any alteration, from the log odds of each cause and of none."""
    return np.logaddexp.reduce(log_odds[:, 1:], axis=1) - log_odds[:, 0]


def alteration_weight(
    log_odds: np.ndarray | None, limits: Limits, other_instrument: np.ndarray
) -> np.ndarray:
    """Return the fraction of an alteration's usual label shift to add to each error, with shape (spectra, 1).

    The fraction rises smoothly from 0 to 1, so a spectrum that narrowly escapes a flag still gets larger errors.
    """
    if log_odds is None:
        return np.zeros((len(other_instrument), 1))
    threshold = limits.suspicion[other_instrument.astype(int)]
    return sigmoid(alteration_log_odds(log_odds) - threshold + _HALF_WEIGHT_LOG_ODDS)[:, None]


def _too_short(batch: Batch, limits: Limits) -> np.ndarray:
    """Mark the spectra that cover too little of the model's range, for the flag `masked`.

    A spectrum is exempt if it covers the range of a narrow instrument, such as Gaia RVS, that the networks learned.
    """
    short = batch.coverage < limits.coverage
    ranges = batch.window.instrument_ranges.astype(np.float32)
    shares = (batch.flux.ivar[short] > 0) @ ranges.T / ranges.sum(axis=1)
    whole = (shares > _MOST_OF_INSTRUMENT).any(axis=1) & (batch.other_instrument[short] > 0)
    short[short] = ~(whole & (limits.blur >= MOST_BLUR))
    return short


def _masked_hydrogen_error(batch: Batch) -> np.ndarray:
    """Return the extra error due to masked cores of hydrogen lines, as a multiple of each spectrum's stated errors.

    The networks cannot allow for a masked line, because they are told only how much of each broad band is missing.
    """
    window, extra_error = batch.window, np.zeros(len(batch))
    for line, shifts in zip(HYDROGEN, _MASKED_CORE_SHIFTS.T, strict=False):
        core = np.flatnonzero(window.between(line * 0.999, line * 1.001) & window.usable)
        if len(core):
            band = core[0] * window.bands // len(window)
            masked_fraction = 1 - batch.gaps[:, band] - (batch.flux.ivar[:, core] > 0).mean(axis=1)
            extra_error += masked_fraction.clip(min=0) * shifts[batch.other_instrument.astype(int)]
    return extra_error
