"""Train every method on each fold's training cases, and forecast the fold's test cases."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from operator import call

import numpy as np
import pandas as pd

from heliaster.core.parallel import spread
from heliaster.core.progress import track
from heliaster.errors import InputError
from heliaster.flares.comparison.folds import Fold
from heliaster.flares.comparison.ranking import rank_cases
from heliaster.flares.comparison.trial import Trial
from heliaster.flares.features.cases import Cases
from heliaster.flares.method import Method
from heliaster.flares.training import fit_model, fit_samples

log = logging.getLogger(__name__)


def run_methods(
    trials: Sequence[Trial], methods: Mapping[str, Method], select: int | None = None, seeds: int = 1
) -> dict[str, list[pd.DataFrame]]:
    """Train and test every method on every fold.

    Parameters
    ----------
    trials
        One trial for each target, all with the same cases and folds. A method is fitted to all the targets at
        once.
    methods
        The unfitted methods, by name.
    select
        The number of keywords to give the methods, which are ranked anew on each fold's training cases. None
        leaves each method its own keywords.
    seeds
        The number of runs of each method. The random seeds count up from the method's own seed.

    Returns
    -------
    dict
        For each method's name, one DataFrame for each trial. The rows are the test cases of each seed and
        fold in turn, and the columns are `seed`, `probability` and `alert`.
    """
    first = trials[0]
    jobs, names = [], []
    keywords = {fold.name: _selected_keywords(first, fold, select) for fold in first.folds}
    targets = tuple(trial.cases.target for trial in trials)
    for name, method in methods.items():
        for seed in range(method.seed, method.seed + seeds):
            for fold in first.folds:
                chosen = keywords[fold.name] or method.keywords
                unfitted = replace(method, keywords=chosen, targets=targets, seed=seed)
                jobs.append(partial(_fit_and_test, unfitted, [trial.cases for trial in trials], fold))
                names.append(name)
    by_method: dict[str, list[list[pd.DataFrame]]] = {name: [] for name in methods}
    results = track(spread(call, jobs), "Comparing", len(jobs))
    for name, of_each_target in zip(names, results, strict=True):
        by_method[name].append(of_each_target)
    return {
        name: [pd.concat(of_target, ignore_index=True) for of_target in zip(*runs, strict=True)]
        for name, runs in by_method.items()
    }


def predictions_of(method: Method, cases: Cases) -> pd.DataFrame:
    """Return a fitted method's `probability` and `alert` for each case, with the method's own alert threshold.

    The reproductions of the papers score these predictions, without the steps that `train` adds to a method.
    """
    probability = method.predict_proba(cases.samples)[:, 0]
    alert = probability >= method.thresholds_[0]
    return pd.DataFrame({"probability": probability, "alert": alert.astype(np.int64)})


def _selected_keywords(trial: Trial, fold: Fold, count: int | None) -> tuple[str, ...] | None:
    """Return the `count` keywords that rank highest on the fold's training cases, or None if `count` is None."""
    if count is None:
        return None
    selected = rank_cases(trial.cases[fold.train], trial.keywords, count).selected
    log.info("The keywords selected for fold %s are %s.", fold.name, ", ".join(selected))
    return selected


def _fit_and_test(method: Method, cases_of_targets: Sequence[Cases], fold: Fold) -> list[pd.DataFrame]:
    """Train a model on one fold, and return its forecasts of the fold's test cases, with one table for each target.

    The model is trained as by `train`, and alerts as with `forecast --alert-at tss`.
    """
    samples, targets = cases_of_targets[0].samples, method.targets
    try:
        if fold.until is not None:
            model = fit_model(method, samples.inputs, samples.by, fold.until)
        else:
            labels = np.column_stack([cases.labels for cases in cases_of_targets])[fold.train]
            kept = samples[fold.train].first_in_period(method.step_between_samples(samples.by))
            model = fit_samples(method, samples[fold.train][kept], labels[kept])
    except InputError as error:
        raise InputError(
            f"The method {method.name} could not be trained on fold {fold.name}. {error}"
        ) from error
    probability = model.predict(samples[fold.test], targets).of_samples
    # A method with no held-out probabilities has chosen its own thresholds, and keeps them.
    rule = None if method.held_out_ is None else "tss"
    alert = (probability >= model.thresholds(samples.by, rule, targets)).astype(np.int64)
    return [
        pd.DataFrame({"seed": method.seed, "probability": probability[:, column], "alert": alert[:, column]})
        for column in range(len(targets))
    ]
