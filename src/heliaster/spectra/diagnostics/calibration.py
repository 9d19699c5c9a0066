"""Train the error and flag networks on a method's cross-validation errors."""

from functools import partial

import numpy as np

from heliaster.spectra.diagnostics.checks import (
    CAUSES,
    Checks,
    Limits,
    alteration_log_odds,
    alteration_weight,
)
from heliaster.spectra.diagnostics.examples import FOLDS, Examples, HeldOutPredictor, HeldOutStars
from heliaster.spectra.diagnostics.flags import Assessment
from heliaster.spectra.diagnostics.uncertainty import (
    ONE_SIGMA,
    error_loss,
    error_targets,
    errors_and_correlations,
)
from heliaster.spectra.preprocessing.augmentation import MOST_BLUR
from heliaster.spectra.preprocessing.batch import Batch
from heliaster.spectra.regression.perceptrons import BATCH, Perceptrons, cross_entropy

_FALSE_ALARMS = 0.04  # This fraction of the training spectra is flagged as altered, some of them rightly.
# A misfit is flagged if it exceeds this quantile of the training spectra, and the usual misfit by these factors.
_UNUSUAL, _LEAST_EXCESS = 0.995, np.log([3, 3, 4, 2.2])
_THINLY_COVERED = 0.98  # the quantile of the distance between training labels at which the flag begins
_LEAST_COVERAGE = 0.35
_SIMILAR_STARS = 20
_HARMFUL_SIGMAS = 3.0  # An alteration that shifts a label by this many errors has full weight in training.
_FEWEST_FOR_LIMIT = 100  # With fewer spectra, an instrument gets no threshold of its own.
# A companion biases the known labels as it biases ours, so only this part of its effect shows in the residuals.
_VISIBLE_ALTERATION_ERROR = 0.5
_MOST_WITHIN_ERRORS = 0.73  # The final errors may cover at most this fraction of the training spectra.


def calibrate(
    training: HeldOutStars, published: np.ndarray, predict: HeldOutPredictor | None, copies: int
) -> tuple[Checks, Assessment]:
    """Train the checks, and return them with their cross-validated errors and flags for the training spectra.

    Errors are learned against the `published` labels, which are standardised and have shape (spectra, labels).
    If `predict` is given, the checks also learn from about `copies` noisy copies, and as many altered copies.
    """
    batch, label_count = training.batch, training.targets.shape[1]
    residuals, observed = training.as_observed()
    pairs = list(training.pairs(predict, copies)) if predict else []
    unaltered = Examples.joined([Examples(observed, np.arange(len(batch))), *(plain for plain, _ in pairs)])
    real = slice(len(batch))  # The spectra as observed come first, and their copies follow.
    inputs, folds = unaltered.inputs, training.folds[unaltered.rows]
    # The real spectra are far fewer than their copies, and so each counts for more.
    weights = np.ones(len(folds))
    weights[real] = max(1, 0.6 * len(folds) / len(batch))
    steps = int(np.clip(3 * len(folds) / BATCH, 150, 3000))

    # Learn how well the model spectrum usually fits such a star under such conditions.
    usual = Perceptrons.fit(
        inputs.context, inputs.misfits, weights, folds=folds, count=FOLDS, hidden=(32, 32), steps=steps
    )
    excess = inputs.misfits - usual.held_out(inputs.context, folds)

    # Learn the size of the labels' errors.
    error_inputs = inputs.for_errors(excess)
    misses = inputs.context[:, :label_count] - published[unaltered.rows]
    misses = _with_instrument_misses(training, misses, unaltered)
    errors = _fit_errors(training, error_inputs, misses, weights, unaltered.rows, steps)

    # Learn to recognise alterations, and set the thresholds of the flags.
    causes, log_odds, harm = None, None, np.zeros(label_count)
    if pairs:
        sigma = errors_and_correlations(errors.held_out(error_inputs, folds), label_count)[0]
        altered = Examples.joined([altered for _, altered in pairs])
        causes, harm = _fit_causes(unaltered, altered, training.folds, usual, sigma, steps)
        log_odds = causes.held_out(inputs.for_causes(excess), folds)
    real_log_odds = None if log_odds is None else log_odds[real]
    limits = _limits(batch, excess[real], real_log_odds, observed.log_label_distance)

    # A possible alteration adds to the errors, so the error networks learn again, from what that leaves uncovered.
    alteration_error = harm * alteration_weight(log_odds, limits, inputs.other_instrument)
    visible = _VISIBLE_ALTERATION_ERROR * alteration_error
    if pairs:
        uncovered = np.sign(misses) * np.sqrt(np.maximum(misses**2 - visible**2, 0.3 * misses**2))
        errors = _fit_errors(training, error_inputs, uncovered, weights, unaltered.rows, 2 * steps)

    # Scale the errors, through the bias of the last layer, so that they cover 68% of the training spectra.
    sigma, correlations = errors_and_correlations(
        errors.held_out(error_inputs[real], training.folds), label_count
    )
    log_sigma_bias = errors.layers[-1][:, -1, :label_count]  # This is a view, so the networks change with it.
    for _ in range(4):
        ratios = np.abs(misses[real]) / np.hypot(sigma, visible[real])
        factor = np.nanquantile(ratios, ONE_SIGMA, axis=0).clip(0.5, 2)
        log_sigma_bias += np.log(factor)
        sigma *= factor
    # In a short wavelength range alterations are hard to rule out, which would inflate every star's errors.
    ratios = np.abs(misses[real]) / np.hypot(sigma, alteration_error[real])
    shrinkage = np.nanquantile(ratios, _MOST_WITHIN_ERRORS, axis=0).clip(0.5, 1)
    log_sigma_bias += np.log(shrinkage)
    sigma = np.hypot(shrinkage * sigma, shrinkage * alteration_error[real])

    checks = Checks(training.emulator, usual, errors, causes, limits, shrinkage * harm, *training.known)
    flags = checks.flags(batch, training.held_out, excess[real], real_log_odds, observed.log_label_distance)
    return checks, Assessment(residuals, sigma, correlations, flags)


def _with_instrument_misses(training: HeldOutStars, misses: np.ndarray, examples: Examples) -> np.ndarray:
    """Add realistic label errors to the copies of LAMOST spectra that simulate another instrument.

    `misses` holds the predicted minus the known labels. Each such copy gains the miss of a similar star that really
    is from another instrument. Blurring a LAMOST spectrum changes neither its calibration nor the scale of its labels,
    so without this step other instruments' spectra would get LAMOST's small errors.
    """
    other_instrument, labels = training.batch.other_instrument > 0, training.known[1]
    real = np.flatnonzero(other_instrument & np.isfinite(misses[: len(other_instrument)]).all(axis=1))
    simulated = np.flatnonzero((examples.inputs.other_instrument > 0) & ~other_instrument[examples.rows])
    if len(real) < _SIMILAR_STARS or not len(simulated):
        return misses
    from scipy.spatial import KDTree

    similar_stars = real[KDTree(labels[real]).query(labels, _SIMILAR_STARS)[1]]
    choices = np.random.default_rng(0).integers(_SIMILAR_STARS, size=len(simulated))
    drawn = similar_stars[examples.rows[simulated], choices]
    widened = misses.copy()
    widened[simulated] += misses[drawn]
    return widened


def _fit_errors(
    training: HeldOutStars,
    inputs: np.ndarray,
    misses: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    steps: int,
) -> Perceptrons:
    """Train the networks that predict the labels' errors and their correlations.

    `misses` holds each example's predicted minus known labels, and `rows` the index of its training spectrum.
    """
    batch, label_count = training.batch, training.targets.shape[1]
    # Rare kinds of star need accurate errors too, so an isolated star counts up to four times.
    distance = training.label_distance
    weights = weights * (distance / (np.median(distance) + 1e-9)).clip(1, 4)[rows]
    targets = error_targets(misses)

    # For kinds of star that LAMOST's set lacks, other instruments' examples also stand in for LAMOST's.
    borrowed = np.flatnonzero(batch.other_instrument[rows] * weights)
    as_lamost = inputs[borrowed]
    instrument_column = label_count + batch.conditions.shape[1]
    as_lamost[:, instrument_column] = batch.other_instrument.min()

    typical_log_error = np.nanquantile(targets[: len(batch), :label_count], ONE_SIGMA, axis=0)
    no_correlation = np.zeros(targets.shape[1] - label_count)
    return Perceptrons.fit(
        np.vstack([inputs, as_lamost]),
        np.vstack([targets, targets[borrowed]]),
        np.r_[weights, 0.3 * (weights * training.weights[rows])[borrowed]],
        folds=training.folds[np.r_[rows, rows[borrowed]]],
        count=FOLDS,
        hidden=(32, 32),
        steps=steps,
        loss=partial(error_loss, label_count),
        decay=0.2,
        start=np.r_[typical_log_error, no_correlation],
    )


def _limits(
    batch: Batch, excess: np.ndarray, log_odds: np.ndarray | None, log_label_distance: np.ndarray
) -> Limits:
    """Set each flag's threshold from the cross-validated statistics of the training spectra."""
    # Checks that learned from no copies know nothing of cut or blurred spectra, and so tolerate less.
    alteration_limits, coverage, blur = np.zeros(2), 0.7, 0.5
    if log_odds is not None:
        coverage, blur = _LEAST_COVERAGE, MOST_BLUR
        for other_instrument in (0, 1):
            group = batch.other_instrument == other_instrument
            sample = log_odds[group] if group.sum() >= _FEWEST_FOR_LIMIT else log_odds
            limit = np.quantile(alteration_log_odds(sample), 1 - _FALSE_ALARMS)
            alteration_limits[other_instrument] = max(0, limit)
    return Limits(
        excess=np.maximum(np.quantile(excess, _UNUSUAL, axis=0), _LEAST_EXCESS),
        suspicion=alteration_limits,
        gap=np.quantile(log_label_distance, _THINLY_COVERED),
        coverage=np.minimum(coverage, 0.8 * np.median(batch.coverage)),
        blur=np.maximum(blur, batch.blur.max()),
    )


def _fit_causes(
    unaltered: Examples,
    altered: Examples,
    folds: np.ndarray,
    usual: Perceptrons,
    sigma: np.ndarray,
    steps: int,
) -> tuple[Perceptrons, np.ndarray]:
    """Train the networks that name an alteration. Also return how far an alteration usually shifts each label.

    `unaltered` holds the training spectra, and then the unaltered version of each example in `altered`.
    `sigma` holds the errors of the labels of `unaltered`.
    """
    real_count, label_count = len(folds), sigma.shape[1]
    shifts = np.abs(
        altered.inputs.context[:, :label_count] - unaltered.inputs.context[real_count:, :label_count]
    )
    # An alteration that hardly shifts the labels is harmless, and learning it would flag ordinary stars.
    # Emission keeps some weight, because it is easy to see and users want to know of it.
    harmful = ((shifts / sigma[real_count:]).max(axis=1) / _HARMFUL_SIGMAS) ** 4
    harmful = harmful.clip(0.3 * (altered.causes == CAUSES.index("emission")), 1)
    # The alterations that are hardest to see count for more: companions, and any in stars with small errors.
    difficulty = 1 + (altered.causes == CAUSES.index("composite"))
    mean_error = np.exp(np.log(sigma).mean(axis=1))
    weights = ((np.median(mean_error) / mean_error) ** 2).clip(0.5, 6)
    weights[:real_count] *= max(1, len(shifts) / real_count / 20)

    both = Examples.joined([unaltered, altered])
    folds = folds[both.rows]
    excess = both.inputs.misfits - usual.held_out(both.inputs.context, folds)
    inputs = both.inputs.for_causes(excess)
    classes = np.r_[np.zeros(len(sigma), int), altered.causes + 1]  # Class 0 is "not altered".
    # Without noise on its inputs, a network memorises the training stars.
    jitter = np.full(inputs.shape[1], 0.04, np.float32)
    jitter[-both.inputs.patterns.shape[1] :] = 0.22
    networks = Perceptrons.fit(
        inputs,
        np.eye(len(CAUSES) + 1, dtype=np.float32)[classes],
        np.r_[weights, weights[real_count:] * harmful * difficulty],
        folds=folds,
        count=FOLDS,
        hidden=(128, 64) if steps > 1000 else (48,),
        steps=4 * steps,
        loss=cross_entropy,
        decay=0.15,
        jitter=jitter,
    )
    capped_shifts = shifts.clip(max=np.quantile(shifts, 0.8, axis=0))
    return networks, np.average(capped_shifts, axis=0, weights=harmful)
