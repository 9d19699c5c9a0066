"""`compare`: from the user's inputs and methods to a comparison."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from heliaster.errors import InputError, SimulatedDataWarning, refuse_without_effect, warn
from heliaster.flares.comparison.fitting import run_methods
from heliaster.flares.comparison.naming import (
    Entry,
    Methods,
    Predictions,
    named_methods,
    named_predictions,
    reference_first,
)
from heliaster.flares.comparison.outside import outside_predictions
from heliaster.flares.comparison.result import Comparison
from heliaster.flares.comparison.trial import Trial, make_trial
from heliaster.flares.data.events import EventSources
from heliaster.flares.data.events.classes import least_flux
from heliaster.flares.data.sources import Sources
from heliaster.flares.features.groups import GROUPS, group_of
from heliaster.flares.features.labels import M48, Target, parse_targets
from heliaster.flares.features.samples import Samples
from heliaster.flares.method import Method, default_method
from heliaster.tables import ColumnChoices, PerFile, reading_choices

_MOST_SEEDS = 100


def compare(
    sharp: Sources | Trial | None = None,
    events: EventSources | None = None,
    methods: Methods | None = None,
    *,
    reference: str | None = None,
    flare_class: str | Sequence[str] | None = None,
    horizon_h: int | Sequence[int] | None = None,
    without: str | Sequence[str] = (),
    seeds: int = 1,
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
    """Train and test methods on the same cases and inputs, and measure each against a reference.

    Inside `heliaster.cluster.workers`, the folds run on that cluster.

    Parameters
    ----------
    sharp, events, options : the inputs and the split, as for `make_trial`, which also takes `summaries=` and `by=`.
        Or give a `Trial`.
    methods : names, unfitted methods or scikit-learn classifiers, in a list or in a dict that names them. A name
        such as "rate:without=spots+history" stands for that method with those groups of features left out. By
        default the default method, or the ensemble where that cannot serve, and logistic regression.
    reference : the method or table of predictions that the others are measured against. By default the first.
    flare_class, horizon_h : one or several of each. By default M and 48.
    without : groups of features, or single columns, that no method gets.
    seeds : run each method this many times, with seeds that count up from its own, and give the mean scores.
    predictions : tables of predictions made elsewhere for the same test cases. See `Trial.export`.
    recalibrate : False scores the probabilities of those tables as they are.
    keywords : give every method these columns. Otherwise a method object keeps its own, and the rest take the trial's.
    select : give every method only this many keywords, ranked on each fold's training cases.
    settings : each applies to every method that has it, such as {"epochs": 5}.
    columns, timezone, time_format : as for `read_sharp`.

    Examples
    --------
    >>> inputs = "demo/flares/simulated_sharp.csv", "demo/flares/simulated_flares.csv"
    >>> result = compare(*inputs, ["logistic", "svm"], split="regions", folds=3, every="24h")
    >>> result.scores["method"].tolist()
    ['logistic', 'svm']
    """
    if isinstance(sharp, Trial):
        if options or any(given is not None for given in (events, flare_class, horizon_h)):
            raise InputError(
                "A trial has its inputs and its split. Give it with `methods=`, and nothing that made it."
            )
        targets: Sequence[Target] = [sharp.cases.target]
        has_flare_list = sharp.cases.samples.flares is not None
    else:
        targets = parse_targets(flare_class, horizon_h, [M48])
        has_flare_list = events is not None
    if methods is None:
        methods = (_default_method(has_flare_list, targets), "logistic")
    without = [without] if isinstance(without, str) else list(without)
    entries = named_methods([methods] if isinstance(methods, str) else methods, settings or {}, without)
    tables = named_predictions(predictions, entries)
    names = reference_first([*entries, *tables], reference)
    _check_request(entries, tables, targets, seeds, recalibrate, options.get("images"))
    if not entries:
        untrained = {"select": select, "settings": settings or None, "without": without or None}
        refuse_without_effect("no method is trained", seeds=seeds if seeds > 1 else None, **untrained)

    with reading_choices(columns, timezone, time_format) as choices:
        if isinstance(sharp, Trial):
            trial = sharp
        else:
            # The rarest class and the longest horizon decide which years have enough to learn from.
            trial = make_trial(
                sharp,
                events,
                keywords=keywords or _keywords_of(entries),
                flare_class=max((target.flare_class for target in targets), key=least_flux),
                horizon_h=None if horizon_h is None else max(target.horizon_h for target in targets),
                columns=choices,
                **options,
            )
        trials = [trial] if len(targets) == 1 else trial.for_targets(targets)
        # The tables are read first, so that a faulty one is refused before the wait.
        outside = {
            name: [outside_predictions(table, trial, recalibrate, choices)] for name, table in tables.items()
        }
    shares_keywords = isinstance(sharp, Trial) or _keywords_of(entries) is None
    forecasts = (
        run_methods(trials, _with_keywords(entries, trial, keywords, shares_keywords), select, seeds)
        | outside
    )
    if trial.cases.simulated:
        warn("These records are simulated, so the scores say nothing about real skill.", SimulatedDataWarning)

    cases = pd.concat(
        [_joined(part, name, forecasts[name][place]) for place, part in enumerate(trials) for name in names],
        ignore_index=True,
    )
    cases = cases.drop(columns="seed") if seeds == 1 else cases
    return Comparison(cases, _description(trials, without, seeds), trial.cases.simulated)


def comparison_of(trial: Trial, predictions: Mapping[str, pd.DataFrame]) -> Comparison:
    """Join each method's `probability` and `alert` to `trial.test_cases()`."""
    cases = pd.concat([_joined(trial, name, rows) for name, rows in predictions.items()], ignore_index=True)
    return Comparison(cases.drop(columns="seed"), _description([trial], [], 1), trial.cases.simulated)


def _default_method(has_flare_list: bool, targets: Sequence[Target]) -> str:
    """Name the default method if it reaches every horizon, and otherwise the method that stands in for it."""
    names = {default_method(has_flare_list, target.horizon_h) for target in targets}
    return names.pop() if len(names) == 1 else default_method(False)


def _check_request(
    entries: Mapping[str, Entry],
    tables: Mapping[str, object],
    targets: Sequence[Target],
    seeds: int,
    recalibrate: bool,
    images: object,
) -> None:
    if not entries and not tables:
        raise InputError("There is nothing to compare. Name a method, or give predictions.")
    if seeds not in range(1, _MOST_SEEDS + 1):
        raise InputError(f"`seeds=` cannot be {seeds}. Give the number of runs, from 1 to {_MOST_SEEDS}.")
    if not any(entry.method.reads_images for entry in entries.values()):
        refuse_without_effect("none of these methods looks at images, as fusion does", images=images)
    if not tables and not recalibrate:
        raise InputError("Only `predictions=` can be left uncalibrated, and none are given. Give some.")
    if tables and len(targets) > 1:
        raise InputError("A table of `predictions=` is for one class and one horizon. Give one of each.")


def _keywords_of(entries: Mapping[str, Entry]) -> list[str] | None:
    """Return all the methods' keywords if any has its own, or None to leave the choice to the trial."""
    if not any(entry.own_keywords for entry in entries.values()):
        return None
    return [keyword for entry in entries.values() for keyword in entry.method.keywords]


def _with_keywords(
    entries: Mapping[str, Entry], trial: Trial, keywords: Sequence[str] | None, shares_keywords: bool
) -> dict[str, Method]:
    """Give every method `keywords`, or else the trial's if it `shares_keywords` and the method has none of its own."""
    for name, (method, own_keywords, without) in entries.items():
        if keywords is not None or (shares_keywords and not own_keywords):
            method.set_params(keywords=keywords or trial.keywords)
        method.set_params(without=without)
        for group in sorted(set(without) & _absent_groups(method, trial.cases.samples)):
            warn(
                f"These inputs give {name} no features of the group {group}, so leaving it out changes nothing."
            )
        if lacking := [keyword for keyword in method.keywords if keyword not in trial.keywords]:
            raise InputError(
                f"The trial lacks {', '.join(lacking)}, which {name} needs. Add that to its `keywords=`."
            )
    return {name: entry.method for name, entry in entries.items()}


def _absent_groups(method: Method, samples: Samples) -> set[str]:
    """Name the groups of features that the method would not get from these samples in any case."""
    present = {group_of(keyword) for keyword in method.keywords if len(samples.records)}
    if samples.inputs.summaries is not None:
        present.add("spots")
    if samples.flares is not None and (method.reads_history or not samples.records_alone):
        present.add("history")
    if method.usual_by == "region" or not samples.records_alone:
        present.add("position")
    return set(GROUPS) - present


def _joined(trial: Trial, name: str, forecasts: pd.DataFrame) -> pd.DataFrame:
    """Put the test cases beside a method's forecasts, which run through those cases once for each seed."""
    tested = trial.test_cases().assign(**trial.cases.target._asdict(), method=name, seed=0)
    repeated = tested.take(np.arange(len(forecasts)) % len(tested)).reset_index(drop=True)
    return repeated.assign(**forecasts.reset_index(drop=True))


def _description(trials: Sequence[Trial], without: Sequence[str], seeds: int) -> str:
    first = trials[0]
    outcome = first.outcome if len(trials) == 1 else "Flares of each class or stronger"
    if first.cases.samples.by == "region":
        outcome += " in each NOAA region"
    parts = [outcome, f"by {first.split}"]
    if without:
        parts.append(f"without {' and '.join(without)}")
    if seeds > 1:
        parts.append(f"as the mean of {seeds} seeds")
    return ", ".join(parts)
