"""Fit every method in every fold."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from operator import call
from typing import Any, cast

import numpy as np
import pandas as pd

from heliaster.core.parallel import spread
from heliaster.core.progress import track
from heliaster.errors import InputError, SimulatedDataWarning, refuse_without_effect, warn
from heliaster.flares.comparison.folds import Fold
from heliaster.flares.comparison.naming import Methods, Predictions, named_methods, named_predictions
from heliaster.flares.comparison.outside import outside_predictions
from heliaster.flares.comparison.ranking import rank_cases
from heliaster.flares.comparison.result import Comparison
from heliaster.flares.comparison.trial import Trial, make_trial
from heliaster.flares.data.events import EventSources
from heliaster.flares.data.sources import Sources
from heliaster.flares.features.cases import Cases
from heliaster.flares.features.labels import M48
from heliaster.flares.method import Method, default_method
from heliaster.flares.methods.rate.grid import HOURS
from heliaster.flares.methods.thresholds import best_tss_threshold
from heliaster.tables import ColumnChoices, PerFile, reading_choices

log = logging.getLogger(__name__)


def compare(
    sharp: Sources | Trial,
    events: EventSources | None = None,
    methods: Methods | None = None,
    *,
    predictions: Predictions = (),
    recalibrate: bool = True,
    keywords: Sequence[str] | None = None,
    select: int | None = None,
    settings: Mapping[str, Any] | None = None,
    columns: ColumnChoices = None,
    timezone: PerFile = None,
    time_format: PerFile = None,
    **options: Any,
) -> Comparison:
    """Train and test methods on the same cases, and measure each against the first.

    Inside `heliaster.cluster.workers`, the folds run on that cluster.

    Parameters
    ----------
    columns, timezone, time_format : as for `read_sharp`.
    sharp, events, options : the inputs, the target and the split, as for `make_trial`. Or give a `Trial`.
    methods : names, unfitted methods or scikit-learn classifiers, in a list or in a dict that names them. By
        default the default method, or the ensemble where that cannot serve, and logistic regression.
    predictions : tables of predictions made elsewhere for the same test cases. See `Trial.export`.
    recalibrate : False scores the probabilities of those tables as they are.
    keywords : give every method these columns. Otherwise a method object keeps its own, and the rest take the trial's.
    select : give every method only this many keywords, ranked on each fold's training cases.
    settings : each applies to every method that has it, such as {"epochs": 5}.

    Examples
    --------
    >>> inputs = "demo/flares/simulated_sharp.csv", "demo/flares/simulated_flares.csv"
    >>> result = compare(*inputs, ["logistic", "svm"], split="regions", folds=3, every="24h")
    >>> result.scores["method"].tolist()
    ['logistic', 'svm']
    """
    given = sharp if isinstance(sharp, Trial) else None
    if given is not None and (events is not None or options):
        raise InputError(
            "A trial has its inputs and its split. Give it with `methods=`, and nothing that made it."
        )
    if methods is None:
        listed = events is not None if given is None else given.cases.samples.flares is not None
        hours = (given.cases.target.horizon_h if given else options.get("horizon_h")) or M48.horizon_h
        methods = (default_method(listed and HOURS[0] <= hours <= HOURS[-1]), "logistic")
    named, own = named_methods([methods] if isinstance(methods, str) else methods, settings or {})
    tables = named_predictions(predictions, named)
    if not named and not tables:
        raise InputError("There is nothing to compare. Name a method, or give predictions.")
    if not any(method.reads_images for method in named.values()):
        refuse_without_effect(
            "none of these methods looks at images, as fusion does", images=options.get("images")
        )
    if not named:
        refuse_without_effect("no method is trained", select=select, settings=settings or None)
    if not tables and not recalibrate:
        raise InputError("Only `predictions=` can be left uncalibrated, and none are given. Give some.")
    own = own if keywords is None else set()
    needed = [keyword for method in named.values() for keyword in method.keywords] if own else keywords
    with reading_choices(columns, timezone, time_format) as choices:
        trial = given or make_trial(cast(Sources, sharp), events, keywords=needed, columns=choices, **options)
        # Read first, so that a faulty table is refused before the wait.
        outside = {
            name: outside_predictions(table, trial, recalibrate, choices) for name, table in tables.items()
        }
    for name, method in named.items():
        if name not in own and (given or not own):
            method.set_params(keywords=keywords or trial.keywords)
        if lacking := [keyword for keyword in method.keywords if keyword not in trial.keywords]:
            raise InputError(
                f"The trial lacks {', '.join(lacking)}, which {name} needs. Add that to its `keywords=`."
            )
    inside = run_methods(trial, named, select)
    if trial.cases.simulated:
        warn("These records are simulated, so the scores say nothing about real skill.", SimulatedDataWarning)
    return comparison_of(trial, inside | outside)


def comparison_of(trial: Trial, predictions: Mapping[str, pd.DataFrame]) -> Comparison:
    """Join each method's `probability` and `alert` to `trial.test_cases()`."""
    tested = trial.test_cases()
    cases = [tested.assign(method=name).join(rows) for name, rows in predictions.items()]
    description = f"{trial.outcome}, by {trial.split}"
    return Comparison(pd.concat(cases, ignore_index=True), description, trial.cases.simulated)


def run_methods(
    trial: Trial, methods: Mapping[str, Method], select: int | None = None, own_thresholds: bool = False
) -> dict[str, pd.DataFrame]:
    """Return each method's `probability` and `alert` for `trial.test_cases()`.

    Alerts begin at the best TSS on the training cases that a method held out, unless it keeps its `own_thresholds`.
    """
    jobs = []
    for fold in trial.folds:
        changes: dict[str, Any] = {"targets": (trial.cases.target,)}
        if select is not None:
            changes["keywords"] = rank_cases(trial.cases[fold.train], trial.keywords, select).selected
            log.info("Fold %s uses %s.", fold.name, ", ".join(changes["keywords"]))
        jobs += [
            partial(_fit_and_test, replace(method, **changes), trial.cases, fold, own_thresholds)
            for method in methods.values()
        ]
    results = list(track(spread(call, jobs), "Comparing", len(jobs)))
    return {
        name: pd.concat(results[place :: len(methods)], ignore_index=True)
        for place, name in enumerate(methods)
    }


def _fit_and_test(method: Method, cases: Cases, fold: Fold, own_threshold: bool) -> pd.DataFrame:
    training = cases[fold.train].thinned(method.sample_every)
    try:
        method.fit(training.samples, training.labels[:, None])
    except InputError as error:
        raise InputError(f"In fold {fold.name}: {error}") from error
    if method.held_out_ is not None and not own_threshold:
        held = ~np.isnan(method.held_out_[:, 0])
        method.thresholds_ = np.array([best_tss_threshold(training.labels[held], method.held_out_[held, 0])])
    return predictions_of(method, cases[fold.test])


def predictions_of(method: Method, cases: Cases) -> pd.DataFrame:
    """Return a fitted method's `probability` and `alert` for each case."""
    probability = method.predict_proba(cases.samples)[:, 0]
    return pd.DataFrame(
        {"probability": probability, "alert": (probability >= method.thresholds_[0]).astype("int64")}
    )
