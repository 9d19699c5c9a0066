"""Fit every method in every fold, and forecast that fold's test cases."""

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
    """Return each method's forecasts of the test cases of each trial, with their `probability` and `alert`.

    Parameters
    ----------
    trials : the same cases and folds, labelled for each target. A method is fitted to all the targets at once.
    select : how many keywords the methods get, ranked anew on each fold's training cases.
    seeds : how many times each method is run, with seeds that count up from its own.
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
    for name, of_each_target in zip(names, track(spread(call, jobs), "Comparing", len(jobs)), strict=True):
        by_method[name].append(of_each_target)
    return {
        name: [pd.concat(of_target, ignore_index=True) for of_target in zip(*runs, strict=True)]
        for name, runs in by_method.items()
    }


def predictions_of(method: Method, cases: Cases) -> pd.DataFrame:
    """Return a fitted method's own `probability` and `alert` for each case, as the papers' protocols score them."""
    probability = method.predict_proba(cases.samples)[:, 0]
    alert = probability >= method.thresholds_[0]
    return pd.DataFrame({"probability": probability, "alert": alert.astype(np.int64)})


def _selected_keywords(trial: Trial, fold: Fold, count: int | None) -> tuple[str, ...] | None:
    if count is None:
        return None
    selected = rank_cases(trial.cases[fold.train], trial.keywords, count).selected
    log.info("Fold %s uses %s.", fold.name, ", ".join(selected))
    return selected


def _fit_and_test(method: Method, cases_of_targets: Sequence[Cases], fold: Fold) -> list[pd.DataFrame]:
    """Train a model as `train` does, and return for each target what `forecast --alert-at tss` would give."""
    samples, targets = cases_of_targets[0].samples, method.targets
    try:
        if fold.until is not None:
            model = fit_model(method, samples.inputs, samples.by, fold.until)
        else:
            labels = np.column_stack([cases.labels for cases in cases_of_targets])[fold.train]
            kept = samples[fold.train].first_in_period(method.step_between_samples(samples.by))
            model = fit_samples(method, samples[fold.train][kept], labels[kept])
    except InputError as error:
        raise InputError(f"In fold {fold.name}: {error}") from error
    probability = model.predict(samples[fold.test], targets).of_samples
    # A method that holds nothing out has chosen its thresholds in its own way, and keeps them.
    rule = None if method.held_out_ is None else "tss"
    alert = (probability >= model.thresholds(samples.by, rule, targets)).astype(np.int64)
    return [
        pd.DataFrame({"seed": method.seed, "probability": probability[:, column], "alert": alert[:, column]})
        for column in range(len(targets))
    ]
