"""Learn a method's errors and flags from how it does on held-out stars."""

from functools import partial

import numpy as np

from heliaster.spectra.diagnostics.checks import (
    CAUSES,
    Checks,
    Limits,
    alteration_log_odds,
    alteration_weight,
)
from heliaster.spectra.diagnostics.examples import FOLDS, Examples, HeldOut, HeldOutStars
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

_FALSE_ALARMS = 0.04  # the share of the training spectra that get a cause, some of them rightly
_UNUSUAL, _LEAST_EXCESS = 0.995, np.log([3, 3, 4, 2.2])
_THINLY_COVERED = 0.98
_LEAST_COVERAGE = 0.35
_LIKE_STARS = 20
_HARMFUL_SIGMAS = 3.0
_FEWEST_FOR_LIMIT = 100
# A companion misleads the catalogue as it does the method, so only a part of the doubt shows in the misses.
_DOUBT_SEEN = 0.5
_MOST_WITHIN_ERRORS = 0.73  # the largest share of the training spectra that the widened errors may cover


def calibrate(
    training: HeldOutStars, published: np.ndarray, predict: HeldOut | None, copies: int
) -> tuple[Checks, Assessment]:
    """Return the checks, and what they say of each training spectrum without having seen its star.

    Errors are learned against the `published` labels, (spectra, labels) standardised. With `predict`, the checks
    also learn from about that many `copies` and as many altered ones.
    """
    batch, count, first = training.batch, training.targets.shape[1], slice(len(training.batch))
    residuals, observed = training.as_observed()
    pairs = list(training.pairs(predict, copies)) if predict else []
    unaltered = Examples.joined([Examples(observed, np.arange(len(batch))), *(plain for plain, _ in pairs)])
    evidence, folds = unaltered.evidence, training.folds[unaltered.rows]
    # The spectra as observed are few, but they alone are real, and so count for more.
    weights = np.ones(len(folds))
    weights[first] = max(1, 0.6 * len(folds) / len(batch))
    steps = int(np.clip(3 * len(folds) / BATCH, 150, 3000))

    usual = Perceptrons.fit(
        evidence.context,
        evidence.misfits,
        weights,
        folds=folds,
        count=FOLDS,
        hidden=(32, 32),
        steps=steps,
    )
    excess = evidence.misfits - usual.held_out(evidence.context, folds)
    inputs, misses = (
        evidence.for_errors(excess),
        evidence.context[:, :count] - published[unaltered.rows],
    )
    misses = _with_instrument_misses(training, misses, unaltered)
    errors = _fit_errors(training, inputs, misses, weights, unaltered.rows, steps)

    causes, odds, harm = None, None, np.zeros(count)
    if pairs:
        sigma = errors_and_correlations(errors.held_out(inputs, folds), count)[0]
        altered = Examples.joined([altered for _, altered in pairs])
        causes, harm = _fit_causes(unaltered, altered, training.folds, usual, sigma, steps)
        odds = causes.held_out(evidence.for_causes(excess), folds)
    own_odds = None if odds is None else odds[first]
    limits = _limits(batch, excess[first], own_odds, observed.context[:, -1])
    added = harm * alteration_weight(odds, limits, evidence.context[:, -2])
    seen = _DOUBT_SEEN * added
    if pairs:
        # Doubt widens the errors later, so they are learned again for what it leaves uncovered.
        left = np.sign(misses) * np.sqrt(np.maximum(misses**2 - seen**2, 0.3 * misses**2))
        errors = _fit_errors(training, inputs, left, weights, unaltered.rows, 2 * steps)

    # Last, scale the errors so that 68% of the training spectra lie within them.
    sigma, correlations = errors_and_correlations(errors.held_out(inputs[first], training.folds), count)
    for _ in range(4):
        ratios = np.abs(misses[first]) / np.hypot(sigma, seen[first])
        factor = np.nanquantile(ratios, ONE_SIGMA, axis=0).clip(0.5, 2)
        errors.layers[-1][:, -1, :count] += np.log(factor)
        sigma *= factor
    # In a short range few alterations can be told apart, so doubt would widen every star's errors.
    ratios = np.abs(misses[first]) / np.hypot(sigma, added[first])
    shrinkage = np.nanquantile(ratios, _MOST_WITHIN_ERRORS, axis=0).clip(0.5, 1)
    errors.layers[-1][:, -1, :count] += np.log(shrinkage)
    sigma, harm, added = shrinkage * sigma, shrinkage * harm, shrinkage * added
    checks = Checks(training.emulator, usual, errors, causes, limits, harm, *training.known)
    flags = checks.flags(batch, training.held_out, excess[first], own_odds, observed.context[:, -1])
    return checks, Assessment(residuals, np.hypot(sigma, added[first]), correlations, flags)


def _with_instrument_misses(training: HeldOutStars, misses: np.ndarray, examples: Examples) -> np.ndarray:
    """Give the copies that only pose as another instrument's the further miss of a like star that really is.

    Blurring one of LAMOST's spectra changes neither its calibration nor the scale of its labels. Without this,
    a broad spectrum from elsewhere would get LAMOST's own small errors.
    """
    other_instrument, labels = training.batch.other_instrument > 0, training.known[1]
    real = np.flatnonzero(other_instrument & np.isfinite(misses[: len(other_instrument)]).all(axis=1))
    posing = np.flatnonzero((examples.evidence.context[:, -2] > 0) & ~other_instrument[examples.rows])
    if len(real) < _LIKE_STARS or not len(posing):
        return misses
    from scipy.spatial import KDTree

    like_stars = real[KDTree(labels[real]).query(labels, _LIKE_STARS)[1]]
    drawn = like_stars[
        examples.rows[posing], np.random.default_rng(0).integers(_LIKE_STARS, size=len(posing))
    ]
    widened = misses.copy()
    widened[posing] += misses[drawn]
    return widened


def _fit_errors(
    training: HeldOutStars,
    inputs: np.ndarray,
    misses: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    steps: int,
) -> Perceptrons:
    count, first = training.targets.shape[1], slice(len(training.batch))
    # Rare kinds of star must have honest errors too, though they are few.
    gap = training.gap
    weights = weights * (gap / (np.median(gap) + 1e-9)).clip(1, 4)[rows]
    misses = error_targets(misses)
    # Where LAMOST has no stars of its own, another instrument's say how large its errors would be.
    other_instrument = np.flatnonzero(training.batch.other_instrument[rows] * weights)
    as_native = inputs[other_instrument]
    as_native[:, count + training.batch.conditions.shape[1]] = training.batch.other_instrument.min()
    return Perceptrons.fit(
        np.vstack([inputs, as_native]),
        np.vstack([misses, misses[other_instrument]]),
        np.r_[weights, 0.3 * (weights * training.weights[rows])[other_instrument]],
        folds=training.folds[np.r_[rows, rows[other_instrument]]],
        count=FOLDS,
        hidden=(32, 32),
        steps=steps,
        loss=partial(error_loss, count),
        decay=0.2,
        start=np.r_[
            np.nanquantile(misses[first, :count], ONE_SIGMA, axis=0), np.zeros(misses.shape[1] - count)
        ],
    )


def _limits(batch: Batch, excess: np.ndarray, odds: np.ndarray | None, gap: np.ndarray) -> Limits:
    suspicious, coverage, blur = np.zeros(2), 0.7, 0.5
    if odds is not None:
        coverage, blur = _LEAST_COVERAGE, MOST_BLUR
        for other_instrument in (0, 1):
            group = batch.other_instrument == other_instrument
            among = odds[group] if group.sum() >= _FEWEST_FOR_LIMIT else odds
            suspicious[other_instrument] = max(0, np.quantile(alteration_log_odds(among), 1 - _FALSE_ALARMS))
    return Limits(
        np.maximum(np.quantile(excess, _UNUSUAL, axis=0), _LEAST_EXCESS),
        suspicious,
        np.quantile(gap, _THINLY_COVERED),
        np.minimum(coverage, 0.8 * np.median(batch.coverage)),
        np.maximum(blur, batch.blur.max()),
    )


def _fit_causes(
    unaltered: Examples,
    altered: Examples,
    folds: np.ndarray,
    usual: Perceptrons,
    sigma: np.ndarray,
    steps: int,
) -> tuple[Perceptrons, np.ndarray]:
    """Return networks that name an alteration, and how far one usually moves the labels.

    `unaltered`, whose errors are `sigma`, holds the training spectra and then the twin of each of `altered`.
    """
    observed, count = len(folds), sigma.shape[1]
    moves = np.abs(altered.evidence.context[:, :count] - unaltered.evidence.context[observed:, :count])
    # An alteration that hardly moves the labels is no fault, and learning it would flag ordinary stars.
    # Emission is plain to see, and worth knowing of.
    harmful = ((moves / sigma[observed:]).max(axis=1) / _HARMFUL_SIGMAS) ** 4
    harmful = harmful.clip(0.3 * (altered.causes == CAUSES.index("emission")), 1)
    # The hardest to see count for more: companions, and faults in stars whose errors are small.
    hard = 1 + (altered.causes == CAUSES.index("composite"))
    size = np.exp(np.log(sigma).mean(axis=1))
    weights = ((np.median(size) / size) ** 2).clip(0.5, 6)
    weights[:observed] *= max(1, len(moves) / observed / 20)
    both = Examples.joined([unaltered, altered])
    evidence, folds = both.evidence, folds[both.rows]
    inputs = evidence.for_causes(evidence.misfits - usual.held_out(evidence.context, folds))
    # Without noise on its inputs, a network learns the training stars by heart.
    jitter = np.full(inputs.shape[1], 0.04, np.float32)
    jitter[-evidence.patterns.shape[1] :] = 0.22
    networks = Perceptrons.fit(
        inputs,
        np.eye(len(CAUSES) + 1, dtype=np.float32)[np.r_[np.zeros(len(sigma), int), altered.causes + 1]],
        np.r_[weights, weights[observed:] * harmful * hard],
        folds=folds,
        count=FOLDS,
        hidden=(128, 64) if steps > 1000 else (48,),
        steps=4 * steps,
        loss=cross_entropy,
        decay=0.15,
        jitter=jitter,
    )
    return networks, np.average(moves.clip(max=np.quantile(moves, 0.8, axis=0)), axis=0, weights=harmful)
