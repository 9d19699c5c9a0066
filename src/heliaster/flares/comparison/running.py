"""`compare`, which trains and tests several flare methods on the same cases."""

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
    """Train and test several methods on the same cases, and measure each method against a reference.

    If the call is made inside `heliaster.cluster.workers`, the folds run on that cluster.

    Parameters
    ----------
    sharp
        SHARP records, as for `make_trial`, or a `Trial` that is already made.
    events
        The list of flares, which labels the cases. See `read_events`.
    methods
        Names of methods, unfitted methods or scikit-learn classifiers, in a list, or in a dict that labels
        them. A name such as "rate:without=spots+history" means that method with those groups of features left
        out. The default is "rate" and "logistic". "ensemble" replaces "rate" if there is no flare list, or if
        a horizon is outside 6 to 72 hours.
    reference
        The name of the method, or of the predictions, that the others are measured against. The default is
        the first.
    flare_class, horizon_h
        The flare class and the horizon in hours, or several of each. The defaults are "M" and 48.
    without
        Groups of features, or single columns, that every method leaves out.
    seeds
        The number of runs of each method, with random seeds that count up from the method's own. The scores
        are the means over the runs.
    predictions
        Tables of predictions that your own model made for the same test cases. `Trial.export` writes the
        cases.
    recalibrate
        True calibrates the `predictions` on earlier cases before they are scored. False scores them as they
        are.
    keywords
        The columns of the records that every method learns from. By default a `Method` object keeps its own
        keywords, and every other method takes the keywords of the trial.
    select
        Give every method only this many keywords, chosen by `rank` on each fold's training cases.
    settings
        Settings such as ``{"epochs": 5}``. Each setting is applied to every method that has it.
    columns, timezone, time_format
        The column names, time zone and time format of your tables, where they are not recognised. See
        `read_sharp`.
    **options
        Further arguments of `make_trial`, such as `summaries`, `by`, `split`, `years` and `folds`.

    Returns
    -------
    Comparison
        Each method's scores and its differences from the reference, with 95% confidence intervals.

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
                "A `Trial` already fixes the inputs, the flare class, the horizon and the folds. Give "
                "those arguments to `make_trial`, and leave them out of `compare`."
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
        refuse_without_effect(
            "only tables of predictions are compared, and no method is trained",
            seeds=seeds if seeds > 1 else None,
            **untrained,
        )

    with reading_choices(columns, timezone, time_format) as choices:
        if isinstance(sharp, Trial):
            trial = sharp
        else:
            # The rarest class and the longest horizon decide which years have enough flares before them.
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
        # The tables are read first, so that a faulty table is refused before the slow training begins.
        outside = {
            name: [outside_predictions(table, trial, recalibrate, choices)] for name, table in tables.items()
        }
    shares_keywords = isinstance(sharp, Trial) or _keywords_of(entries) is None
    unfitted = _with_keywords(entries, trial, keywords, shares_keywords)
    forecasts = run_methods(trials, unfitted, select, seeds) | outside
    if trial.cases.simulated:
        warn("These records are simulated, so the scores say nothing about real skill.", SimulatedDataWarning)

    tables_of_cases = []
    for index, trial_of_target in enumerate(trials):
        for name in names:
            tables_of_cases.append(_with_test_cases(trial_of_target, name, forecasts[name][index]))
    cases = pd.concat(tables_of_cases, ignore_index=True)
    if seeds == 1:
        cases = cases.drop(columns="seed")
    return Comparison(cases, _description(trials, without, seeds), trial.cases.simulated)


def comparison_of(trial: Trial, predictions: Mapping[str, pd.DataFrame]) -> Comparison:
    """Return a comparison of predictions that are already made.

    `predictions` has a table for each method's name, with a `probability` and an `alert` for each row of
    `trial.test_cases()`.
    """
    cases = pd.concat(
        [_with_test_cases(trial, name, rows) for name, rows in predictions.items()], ignore_index=True
    )
    return Comparison(cases.drop(columns="seed"), _description([trial], [], 1), trial.cases.simulated)


def _default_method(has_flare_list: bool, targets: Sequence[Target]) -> str:
    """Return "rate" if that method can forecast all the targets from these inputs, and otherwise "ensemble"."""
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
    """Raise an `InputError` if the arguments of `compare` conflict, or if an argument would be ignored."""
    if not entries and not tables:
        raise InputError(
            "There is nothing to compare. Name at least one method, or give a table of `predictions=`."
        )
    if seeds not in range(1, _MOST_SEEDS + 1):
        raise InputError(
            f"`seeds=` cannot be {seeds}. Give the number of runs of each method, from 1 to {_MOST_SEEDS}."
        )
    if not any(entry.method.reads_images for entry in entries.values()):
        refuse_without_effect(
            "none of the compared methods uses magnetograms (the method fusion is one that does)",
            images=images,
        )
    if not tables and not recalibrate:
        raise InputError(
            "Turning off recalibration affects only tables of `predictions=`, and none was given. Give "
            "such a table, or leave recalibration on."
        )
    if tables and len(targets) > 1:
        raise InputError(
            "A table of `predictions=` holds one class and one horizon, but several were asked for. Give a "
            "single `flare_class=` and a single `horizon_h=`."
        )


def _keywords_of(entries: Mapping[str, Entry]) -> list[str] | None:
    """Return the keywords of all the methods if the user chose any method's keywords, and otherwise None."""
    if not any(entry.own_keywords for entry in entries.values()):
        return None
    return [keyword for entry in entries.values() for keyword in entry.method.keywords]


def _with_keywords(
    entries: Mapping[str, Entry], trial: Trial, keywords: Sequence[str] | None, shares_keywords: bool
) -> dict[str, Method]:
    """Set each method's keywords and the features that it leaves out, and return the methods by name.

    If `keywords` is given, every method gets them. Otherwise, if `shares_keywords` is True, a method whose
    keywords the user did not choose gets the keywords of the trial.
    """
    for name, (method, own_keywords, without) in entries.items():
        if keywords is not None or (shares_keywords and not own_keywords):
            method.set_params(keywords=keywords or trial.keywords)
        method.set_params(without=without)
        for group in sorted(set(without) & _absent_groups(method, trial.cases.samples)):
            warn(
                f"These inputs give {name} no features of the group {group}, so leaving it out changes "
                "nothing."
            )
        if lacking := [keyword for keyword in method.keywords if keyword not in trial.keywords]:
            raise InputError(
                f"The trial lacks {', '.join(lacking)}, which the method {name} needs. Make the trial "
                "again, with those columns among the `keywords=` of `make_trial`."
            )
    return {name: entry.method for name, entry in entries.items()}


def _absent_groups(method: Method, samples: Samples) -> set[str]:
    """Return the groups of features that these samples cannot give the method, even if it leaves nothing out."""
    present = {group_of(keyword) for keyword in method.keywords if len(samples.records)}
    if samples.inputs.summaries is not None:
        present.add("spots")
    if samples.flares is not None and (method.reads_history or not samples.records_alone):
        present.add("history")
    if method.usual_by == "region" or not samples.records_alone:
        present.add("position")
    return set(GROUPS) - present


def _with_test_cases(trial: Trial, name: str, forecasts: pd.DataFrame) -> pd.DataFrame:
    """Return a method's forecasts with the columns of their test cases. The cases repeat once for each seed."""
    tested = trial.test_cases().assign(**trial.cases.target._asdict(), method=name, seed=0)
    repeated = tested.take(np.arange(len(forecasts)) % len(tested)).reset_index(drop=True)
    return repeated.assign(**forecasts.reset_index(drop=True))


def _description(trials: Sequence[Trial], without: Sequence[str], seeds: int) -> str:
    """Return a phrase that describes what a comparison forecasts and how its cases were split."""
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
