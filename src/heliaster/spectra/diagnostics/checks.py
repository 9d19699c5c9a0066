"""Errors and flags for a method's answers, from networks that have seen how its answers go wrong."""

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
_DOUBT = 3.5  # log odds below a flag's limit at which errors take in half of the harm
_BLUR_WITH_CAUSES = 0.8
_MOST_OF_INSTRUMENT = 0.8  # the share of a narrow instrument's range that makes a whole spectrum
# By how many errors labels move when H alpha, beta or gamma is masked, for LAMOST and for other instruments.
_CORE_WORTH = np.array([[0.9, 1.3, 0.4], [0.4, 0.5, 0.3]])


@dataclass(frozen=True)
class CheckInputs:
    """What the checks go by, with a row for each spectrum.

    Attributes
    ----------
    context : its predicted labels, how it was observed, whether by another instrument, and last the
        logarithm of the distance from its labels to those of the fifth nearest training star.
    misfits : logarithms of the three of `Residuals`, and of the distance to the nearest training spectrum.
    patterns : those of `Residuals`.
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
        """Gather it, beside the `training` coefficients and labels. `stars` keeps a star from meeting itself."""
        distance = distance_to_nearest(batch.coefficients, training[0], stars=stars)
        gap = distance_to_nearest(predicted.astype(np.float32), training[1], rank=NEIGHBOURS, stars=stars)
        context = np.column_stack(
            [predicted, batch.conditions, batch.other_instrument, np.log(gap + 0.05) + 1.5]
        ).astype(np.float32)
        misfits = np.column_stack([residuals.misfits, distance / batch.pca.line_strength(batch.coefficients)])
        return cls(context, np.log(misfits + 1e-3, dtype=np.float32), residuals.patterns)

    def for_errors(self, excess: np.ndarray) -> np.ndarray:
        # A fit that is better than usual most often means that the file overstates its noise.
        return np.hstack([self.context, excess.clip(min=0)])

    def for_causes(self, excess: np.ndarray) -> np.ndarray:
        return np.hstack([self.context, excess, self.patterns])


@dataclass(frozen=True)
class Limits:
    """Where flags begin.

    Attributes
    ----------
    excess : (4,) of each of the misfits over what like stars have.
    suspicion : (2,) log odds of an alteration, for LAMOST's spectra and for another instrument's.
    gap : the last column of the `context`.
    coverage, blur : the least and the most that the errors were learned for.
    """

    excess: np.ndarray
    suspicion: np.ndarray
    gap: np.ndarray
    coverage: np.ndarray
    blur: np.ndarray


@dataclass(frozen=True)
class Checks:
    """Make one with `calibrate`.

    Attributes
    ----------
    emulator : from labels to the model spectrum.
    usual : from a spectrum's context to the median misfits of like stars.
    errors : to the labels' errors and correlations.
    causes : to the log odds of no alteration, and of each of `CAUSES`.
    harm : (labels,) how far an alteration usually moves them.
    coefficients, labels : of the training spectra; the labels standardised.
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
        """Check standardised labels against the spectra that they were predicted from."""
        residuals = Residuals.of(batch, predicted, self.emulator)
        evidence = CheckInputs.of(batch, predicted, residuals, (self.coefficients, self.labels))
        excess = evidence.misfits - self.usual(evidence.context)
        odds = self.causes(evidence.for_causes(excess)) if self.causes else None
        sigma, correlations = errors_and_correlations(
            self.errors(evidence.for_errors(excess)), predicted.shape[1]
        )
        sigma *= np.hypot(1, _lost_with_hydrogen(batch))[:, None]
        flags = self.flags(batch, predicted, excess, odds, evidence.context[:, -1])
        return Assessment(
            residuals,
            np.hypot(sigma, self.harm * alteration_weight(odds, self.limits, batch.other_instrument)),
            correlations,
            flags,
        )

    def flags(
        self,
        batch: Batch,
        predicted: np.ndarray,
        excess: np.ndarray,
        odds: np.ndarray | None,
        gap: np.ndarray,
    ) -> dict[str, np.ndarray]:
        limits = self.limits
        beyond = ((predicted < self.labels.min(axis=0)) | (predicted > self.labels.max(axis=0))).any(axis=1)
        unusual = excess > limits.excess
        flags = {
            "masked": _too_short(batch, limits),
            "low_resolution": batch.blur > limits.blur,
            "poor_fit": unusual[:, :-1].any(axis=1),
            "outside_training": unusual[:, -1] | beyond,
            "thinly_covered": gap > limits.gap,
        }
        if odds is not None:
            altered = alteration_log_odds(odds) > limits.suspicion[batch.other_instrument.astype(int)]
            # Near the lowest resolution that the networks learned, they blame a companion for the blur.
            too_blurred = altered & (batch.blur > _BLUR_WITH_CAUSES * limits.blur)
            flags["low_resolution"] |= too_blurred
            altered &= ~too_blurred
            likeliest = odds[:, 1:].argmax(axis=1)
            for number, cause in enumerate(CAUSES):
                flags[cause] = flags.get(cause, False) | (altered & (likeliest == number))
        return flags

    def dump(self) -> dict[str, np.ndarray]:
        arrays = {"coefficients": self.coefficients, "labels": self.labels, "harm": self.harm}
        for name in ("emulator", "limits", "usual", "errors", "causes"):
            if part := getattr(self, name):
                named = part.dump() if isinstance(part, Perceptrons) else vars(part)
                arrays |= {f"{name}.{key}": np.asarray(array) for key, array in named.items()}
        return arrays

    @classmethod
    def restore(cls, arrays: dict[str, np.ndarray]) -> Self:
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


def alteration_log_odds(odds: np.ndarray) -> np.ndarray:
    """Return the log odds of any alteration against none."""
    return np.logaddexp.reduce(odds[:, 1:], axis=1) - odds[:, 0]


def alteration_weight(odds: np.ndarray | None, limits: Limits, other_instrument: np.ndarray) -> np.ndarray:
    """Return the share of an alteration's harm that errors take in, (spectra, 1). A near miss of a flag shows."""
    if odds is None:
        return np.zeros((len(other_instrument), 1))
    return sigmoid(alteration_log_odds(odds) - limits.suspicion[other_instrument.astype(int)] + _DOUBT)[
        :, None
    ]


def _too_short(batch: Batch, limits: Limits) -> np.ndarray:
    """Mark the spectra that have too few pixels, unless they have those of an instrument that the networks learned."""
    short = batch.coverage < limits.coverage
    ranges = batch.window.instrument_ranges.astype(np.float32)
    shares = (batch.flux.ivar[short] > 0) @ ranges.T / ranges.sum(axis=1)
    whole = (shares > _MOST_OF_INSTRUMENT).any(axis=1) & (batch.other_instrument[short] > 0)
    short[short] = ~(whole & (limits.blur >= MOST_BLUR))
    return short


def _lost_with_hydrogen(batch: Batch) -> np.ndarray:
    """Return the errors that masked hydrogen lines cost, (spectra,). The networks know only each band's coverage."""
    window, lost = batch.window, np.zeros(len(batch))
    for line, worth in zip(HYDROGEN, _CORE_WORTH.T, strict=False):
        core = np.flatnonzero(window.between(line * 0.999, line * 1.001) & window.usable)
        if len(core):
            band = core[0] * window.bands // len(window)
            hole = 1 - batch.gaps[:, band] - (batch.flux.ivar[:, core] > 0).mean(axis=1)
            lost += hole.clip(min=0) * worth[batch.other_instrument.astype(int)]
    return lost
