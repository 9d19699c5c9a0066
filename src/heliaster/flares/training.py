"""From records, summaries and flares to a trained model."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from heliaster.errors import InputError, refuse_without_effect, warn
from heliaster.flares.data.events import EventSources
from heliaster.flares.data.events.classes import MODERN
from heliaster.flares.data.events.coverage import Covers
from heliaster.flares.data.sources import Sources
from heliaster.flares.features.columns import with_usable_records
from heliaster.flares.features.labelled.reading import read_cases
from heliaster.flares.features.labels import M48, disk_labels, labels_of, parse_targets, ranking_target
from heliaster.flares.features.regions import Regions, RegionSamples, check_by, training_samples
from heliaster.flares.features.samples import STALE_AFTER, Samples
from heliaster.flares.forecasting.alerts import best_thresholds
from heliaster.flares.forecasting.card import checksums, describe_training, held_out_scores
from heliaster.flares.forecasting.day_regressions import DAY_H
from heliaster.flares.forecasting.days import Days, longitudes_of
from heliaster.flares.forecasting.disk import FullDisk, held_out_times
from heliaster.flares.forecasting.drivers import training_percentiles
from heliaster.flares.forecasting.model import FlareModel
from heliaster.flares.inputs import Inputs, read_inputs
from heliaster.flares.method import Chances, Method, default_method
from heliaster.flares.methods import calibration
from heliaster.flares.methods.classifier import as_method
from heliaster.flares.methods.logistic_fit import logit
from heliaster.tables import ColumnChoices, PerFile, TimeLike, iso, parse_time, reading_choices

log = logging.getLogger(__name__)


def train(
    sharp: Sources | None = None,
    events: EventSources | None = None,
    *,
    summaries: Sources | None = None,
    by: str | None = None,
    until: TimeLike | None = None,
    label: str | None = None,
    method: str | Method | None = None,
    flare_class: str | Sequence[str] | None = None,
    horizon_h: int | Sequence[int] | None = None,
    scale: str = MODERN,
    series: str | None = None,
    harps: Sources | None = None,
    images: Sources | None = None,
    columns: ColumnChoices = None,
    timezone: PerFile = None,
    time_format: PerFile = None,
    reprocessed: bool = False,
    covers: Covers = None,
    **settings: Any,
) -> FlareModel:
    """Train a flare model.

    Parameters
    ----------
    sharp, series, harps, images, columns, timezone, time_format : the records, as for `read_sharp`.
    events, reprocessed, covers : the flares, as for `read_events`.
    summaries : SWPC's region summaries, as for `read_summaries`. Training by region needs these, the records or both.
    by : "region" or "harp". It is "region" with summaries or for the default method, and otherwise "harp".
    flare_class, horizon_h : what the model is to forecast. By region, the default is C, M and X within 24, 48 and
        72 hours. The default method learns every class and horizon, and gives these unless it is asked for others.
    label : the column of the table's own labels, in place of `events`. SWAN-SF needs neither. With no flare list,
        the default method is the ensemble.
    until : use nothing later than this, neither as an input nor as a label.
    method, settings : a method's name with its settings, such as `keywords` and `without`, or an unfitted method.
    scale : label by classes on today's scale ("modern"), or as "listed", as papers before 2020 did.

    Examples
    --------
    >>> model = train("demo/flares/simulated_sharp.csv", "demo/flares/simulated_flares.csv", until="2031-02-10")
    >>> model.card["training"]["to"] < "2031-02-10"
    True
    """
    method = as_method(default_method(events is not None) if method is None else method, **settings)
    method.check_images(images)
    if sharp is None:
        refuse_without_effect("no SHARP records are given", label=label, keywords=settings.get("keywords"))
    check_by(by)
    if sharp is not None and (events is None or label is not None):
        refuse_without_effect("the table brings its own labels", reprocessed=reprocessed, covers=covers)
        if summaries is not None or by == "region":
            raise InputError(
                "Regions and summaries have no labels of their own. Give `events=`, and no `label=`."
            )
        target, *others = parse_targets(flare_class, horizon_h, [M48])
        if others:
            raise InputError("A table's own labels are of one class and horizon. Give one of each.")
        with reading_choices(columns, timezone, time_format) as choices:
            cases = read_cases(
                sharp,
                events,
                keywords=method.keywords,
                label=label,
                flare_class=target.flare_class,
                horizon_h=target.horizon_h if horizon_h else None,
                until=until,
                scale=scale,
                series=series,
                harps=harps,
                images=images,
                choices=choices,
            ).cases
        cases = cases.thinned(method.sample_every)
        model = fit_samples(method.set_params(targets=[cases.target]), cases.samples, cases.labels[:, None])
        model.card["data"] = checksums(sharp, harps)
        return model

    by = by or _usual_by(method, summaries is not None)
    if events is None or (sharp is None and (summaries is None or by == "harp")):
        needed = "`sharp=`, `summaries=` or both" if by == "region" else "`sharp=`"
        raise InputError(f"Training {method.name} needs `events=`, and {needed}. Give them.")
    method.set_params(targets=parse_targets(flare_class, horizon_h, method.usual_targets(by)))
    inputs = read_inputs(
        sharp,
        events,
        summaries,
        scale=scale,
        series=series,
        harps=harps,
        images=images,
        columns=columns,
        timezone=timezone,
        time_format=time_format,
        reprocessed=reprocessed,
        covers=covers,
    )
    model = fit_model(method, inputs, by, until)
    model.card["data"] = checksums(sharp, events, summaries, harps)
    return model


def fit_model(
    method: Method, inputs: Inputs, by: str | None = None, until: TimeLike | None = None
) -> FlareModel:
    """Fit `method` itself, for its own targets, to inputs that are already read. See `train`."""
    by = by or _usual_by(method, inputs.summaries is not None)
    inputs = with_usable_records(inputs, method.keywords)
    if until is not None:
        last = parse_time(until, "`until=`")
        inputs = inputs.until(last)
        if not {"sharp", "summaries" if by == "region" else "sharp"} & set(inputs.times()):
            raise InputError(f"There is no record or summary before {iso(last)}. Choose a later `until=`.")
    inputs = inputs.only([*inputs.times(), "flares"])
    return fit_samples(method, training_samples(inputs, by, method.step_between_samples(by)))


def fit_samples(method: Method, samples: Samples, labels: np.ndarray | None = None) -> FlareModel:
    """Fit `method` to the samples whose outcome is known, and add calibration, the full disk and the alerts.

    Without (samples, targets) `labels` of their own, the samples are labelled by their flare list.
    """
    from_flare_list = labels is None
    if labels is None:
        labels = _labels_from_flare_list(method, samples)
    labelled = ~np.isnan(labels).any(axis=1)
    log.info(f"Training {method.name} on {labelled.sum():,} samples; {(~labelled).sum():,} have no label.")
    method.fit(samples[labelled], labels[labelled])
    percentiles = training_percentiles(samples[labelled & samples.active], method.keywords)
    model = FlareModel(method, None, describe_training(method, samples[labelled]), percentiles=percentiles)

    chances = _held_out_chances(model, samples, labels, labelled)
    if from_flare_list and chances.of_disk is None:
        calibrated = model.completed(samples, chances, method.targets).of_samples
        model.disk = FullDisk.fit(samples, calibrated, labels, method.targets)
    on_grid = method.learned_targets != method.targets
    _set_alerts(model, samples, chances, labels_of(samples, method.learned_targets) if on_grid else labels)
    if from_flare_list:
        model.days = _fit_days(model, samples, chances)
    model.card["scores"] = held_out_scores(method, samples[labelled], labels[labelled])
    return model


def _usual_by(method: Method, has_summaries: bool) -> str:
    return "region" if has_summaries else str(method.usual_by)


def _labels_from_flare_list(method: Method, samples: Samples) -> np.ndarray:
    """Label the samples, after taking from the method any target whose class the list does not reach down to."""
    flares, scale = samples.flares, samples.inputs.scale
    assert flares is not None
    if unlisted := [target for target in method.targets if not flares.lists_class(target.flare_class, scale)]:
        why = flares.why_unsettled(unlisted[-1].flare_class, scale)
        if len(unlisted) == len(method.targets):
            raise InputError(f"{flares.name}: cannot label the training cases. {why}")
        classes = " or ".join(dict.fromkeys(target.flare_class for target in unlisted))
        warn(f"{flares.name}: the model will not forecast {classes} flares. {why}")
        method.targets = tuple(target for target in method.targets if target not in unlisted)
    if not len(samples):
        why = flares.why_unsettled(method.targets[0].flare_class, scale)
        raise InputError(f"{flares.name}: no flare follows any record or summary. {why}")
    labels = labels_of(samples, method.targets)
    if not labels[~np.isnan(labels).any(axis=1)].any():
        raise InputError(
            f"{flares.name}: no flare follows any record or summary in its NOAA regions. Check that the list has "
            "region numbers and covers their dates, and that the records have NOAA_ARS or `harps=`."
        )
    return labels


def _held_out_chances(
    model: FlareModel, samples: Samples, labels: np.ndarray, labelled: np.ndarray
) -> Chances:
    """Return the method's held-out probabilities for all the samples, with NaN where it has none.

    By region, a method that holds nothing out is fitted once more without a fifth of the time, and is calibrated on
    that fifth.
    """
    method = model.method
    chances = method.held_out_chances()
    if chances is None and samples.by == "region":
        own_samples, own_labels = samples[labelled], labels[labelled]
        main = method.targets.index(ranking_target(method.targets))
        held = calibration.regions_to_hold_out(own_samples, own_labels[:, main], method.seed)
        calibration.check_both_outcomes(method.name, own_labels[:, main], held)
        copy = replace(method)
        copy.fit(own_samples[~held], own_labels[~held])
        probability = copy.chances(own_samples[held], method.targets).of_samples
        model.scalings = calibration.fit_scalings(logit(probability), own_labels, held, main)
        chances = Chances(calibration.expand_to_all_rows(probability, held))
    if chances is None:
        return Chances(np.full(labels.shape, np.nan))

    of_samples = calibration.expand_to_all_rows(chances.of_samples, labelled)
    # The method learned nothing from a sample that has no label, and the full disk needs those samples too.
    held_times = samples[labelled].times[held_out_times(samples[labelled], chances.of_samples)]
    unlabelled = ~labelled & np.isin(samples.issue_times, held_times)
    if chances.of_disk is None and unlabelled.any():
        of_samples[unlabelled] = method.chances(samples[unlabelled], method.learned_targets).of_samples
    return chances._replace(of_samples=of_samples)


def _set_alerts(model: FlareModel, samples: Samples, chances: Chances, labels: np.ndarray) -> None:
    """Choose the thresholds of the samples, their HARPs and the full disk.

    The held-out `chances` and the `labels` are those of the method's `learned_targets`.
    """
    method, targets, flares = model.method, model.method.learned_targets, samples.flares
    of_samples, of_harps, of_disk = model.completed(samples, chances, targets)
    active = samples.active
    scopes = {samples.by: (of_samples[active], labels[active], samples.issue_times[active])}
    if isinstance(samples, RegionSamples) and of_harps is not None:
        harps = samples.regions.harps
        fresh = harps.numbered & (harps.record_age <= STALE_AFTER).to_numpy()
        fresh &= np.isin(harps.issue_times, samples.issue_times)
        scopes["harp"] = of_harps[fresh], labels_of(harps[fresh], targets), harps.issue_times[fresh]
        if not fresh.any():
            scopes["harp"] = scopes["region"]
    if of_disk is not None and flares is not None:
        if chances.of_disk is None:
            of_disk[~held_out_times(samples, of_samples)] = np.nan
        scopes["disk"] = (
            of_disk,
            disk_labels(samples.times, flares, targets, samples.inputs.scale),
            samples.times,
        )
    for scope, arrays in scopes.items():
        for rule, thresholds in best_thresholds(*arrays, method.threshold_days).items():
            model.alerts[f"{scope}_{rule}"] = thresholds

    # A method that holds nothing out has chosen its thresholds in its own way, and keeps them.
    keeps_own = hasattr(method, "thresholds_") and (samples.by == "harp" or method.held_out_ is None)
    if not keeps_own:
        rule = "hss" if "region_hss" in model.alerts else "tss"
        method.thresholds_ = model.thresholds(samples.by, rule, method.targets)
    method.thresholds_ = np.asarray(method.thresholds_, np.float64).reshape(len(method.targets))


def _fit_days(model: FlareModel, samples: Samples, chances: Chances) -> Days | None:
    """Fit the chance of each UTC day to the held-out `chances` of the method's `learned_targets`."""
    targets = model.method.learned_targets
    if not any(target.horizon_h == DAY_H for target in targets):
        return None
    regions = (
        samples.regions if isinstance(samples, RegionSamples) else Regions.around(samples, samples.times)
    )
    longitude = longitudes_of(samples, regions, model.method.without)
    return Days.fit(samples, longitude, model.completed(samples, chances, targets), targets)
