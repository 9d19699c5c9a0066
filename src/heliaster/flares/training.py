"""Train a flare model from SHARP records, region summaries and a flare list."""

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
    """Train a flare model on your own observations.

    Parameters
    ----------
    sharp
        The SHARP keyword records, as files, folders or DataFrames. See `read_sharp`.
    events
        The flare list, which gives the labels and each region's flare history. See `read_events`.
    summaries
        SWPC's daily Solar Region Summaries. See `read_summaries`. Training by region needs the summaries, the
        SHARP records or both.
    by
        Whether the model forecasts each NOAA "region" or each "harp". The default is "region" if there are
        summaries or the method is "rate", and otherwise "harp".
    until
        The end of the training data. Nothing that was observed later is used, either as an input or as a label.
    label
        The column of the `sharp` table that holds your own labels, in place of labels from a flare list. SWAN-SF
        files need neither `label` nor `events`.
    method
        A method's name, an unfitted `Method`, or a scikit-learn classifier. The default is "rate", or "ensemble"
        if there is no flare list.
    flare_class
        The flare class or classes to forecast, such as "M" for M1.0 or stronger. By region, the default is C, M and
        X. By HARP, each method has its own default, which for most is M.
    horizon_h
        The length or lengths of the forecast window, in hours. By region, the default is 24, 48 and 72. By HARP, it
        is 48 for most methods. A "rate" model of regions can later be asked for other classes and horizons too.
    scale
        The GOES scale on which flares are classed for the labels. "modern" is today's scale. "listed" keeps the
        classes as they were listed at the time, as papers before 2020 did.
    series, harps, images
        The SHARP series, the table of HARPs' NOAA regions, and the magnetograms. See `read_sharp`.
    columns, timezone, time_format
        How to read tables whose headers or times are not recognised. See `read_sharp`.
    reprocessed, covers
        Whether the flare list is already on today's scale, and the period in which it is complete. See
        `read_events`.
    **settings
        The method's settings, such as `keywords`, `without` or `seed`.

    Returns
    -------
    FlareModel
        The trained model. Give it to `forecast`, or write it to a file with its method `save`.

    Examples
    --------
    >>> model = train("demo/flares/simulated_sharp.csv", "demo/flares/simulated_flares.csv", until="2031-02-10")
    >>> model.card["training"]["to"] < "2031-02-10"
    True
    """
    if method is None:
        method = default_method(flare_list=events is not None)
    method = as_method(method, **settings)
    method.check_images(images)
    if sharp is None:
        refuse_without_effect("no SHARP records are given", label=label, keywords=settings.get("keywords"))
    check_by(by)
    if sharp is not None and (events is None or label is not None):
        refuse_without_effect("the table has its own labels", reprocessed=reprocessed, covers=covers)
        if summaries is not None or by == "region":
            raise InputError(
                "Training by region or with `summaries=` cannot use a table's own labels, because it takes its "
                "labels from a flare list. Give `events=`, and no `label=`."
            )
        target, *others = parse_targets(flare_class, horizon_h, [M48])
        if others:
            raise InputError(
                "A table's own labels are of one class and horizon, so the model cannot learn several. Give one "
                "`flare_class=` and one `horizon_h=`."
            )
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
        method.set_params(targets=[cases.target])
        model = fit_samples(method, cases.samples, cases.labels[:, None])
        model.card["data"] = checksums(sharp, harps)
        return model

    by = by or _usual_by(method, summaries is not None)
    has_observations = sharp is not None or (summaries is not None and by == "region")
    if events is None or not has_observations:
        needed = "`sharp=`, `summaries=` or both" if by == "region" else "`sharp=`"
        raise InputError(
            f"Training the method {method.name} needs a flare list and observations of the active regions. Give "
            f"`events=`, and {needed}."
        )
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
    """Train a model on inputs that have already been read. `train` describes `by` and `until`.

    The given `method` is fitted in place, for the classes and horizons in its `targets`.
    """
    by = by or _usual_by(method, inputs.summaries is not None)
    inputs = with_usable_records(inputs, method.keywords)
    if until is not None:
        last = parse_time(until, "`until=`")
        inputs = inputs.until(last)
        sources_of_samples = {"sharp", "summaries"} if by == "region" else {"sharp"}
        if sources_of_samples.isdisjoint(inputs.times()):
            raise InputError(
                f"There is no SHARP record or region summary before {iso(last)} to train on. Choose a later `until=`."
            )
    # An input that has no rows is dropped, so that the model does not claim to have learned from it.
    inputs = inputs.only([*inputs.times(), "flares"])
    samples = training_samples(inputs, by, method.step_between_samples(by))
    return fit_samples(method, samples)


def fit_samples(method: Method, samples: Samples, labels: np.ndarray | None = None) -> FlareModel:
    """Fit `method` to the samples whose outcome is known, and return it as a complete model.

    The model adds the calibration, the full-disk forecast, the alert thresholds and the forecasts for each UTC day.
    `labels` has the shape (samples, targets), and holds 1, 0, or NaN for an unknown outcome. By default, the labels
    come from the samples' flare list.
    """
    from_flare_list = labels is None
    if labels is None:
        labels = _labels_from_flare_list(method, samples)
    labelled = ~np.isnan(labels).any(axis=1)
    progress = f"Training the method {method.name} on {labelled.sum():,} samples."
    if not labelled.all():
        progress += (
            f" Another {(~labelled).sum():,} are left out, because it is unknown whether a flare followed."
        )
    log.info(progress)
    method.fit(samples[labelled], labels[labelled])
    percentiles = training_percentiles(samples[labelled & samples.active], method.keywords)
    model = FlareModel(method, None, describe_training(method, samples[labelled]), percentiles=percentiles)

    chances = _held_out_chances(model, samples, labels, labelled)
    if from_flare_list and chances.of_disk is None:
        calibrated = model.completed(samples, chances, method.targets).of_samples
        model.disk = FullDisk.fit(samples, calibrated, labels, method.targets)
    learned_labels = labels
    if method.learned_targets != method.targets:
        learned_labels = labels_of(samples, method.learned_targets)
    _set_alerts(model, samples, chances, learned_labels)
    if from_flare_list:
        model.days = _fit_days(model, samples, chances)
    model.card["scores"] = held_out_scores(method, samples[labelled], labels[labelled])
    return model


def _usual_by(method: Method, has_summaries: bool) -> str:
    return "region" if has_summaries else str(method.usual_by)


def _labels_from_flare_list(method: Method, samples: Samples) -> np.ndarray:
    """Return the (samples, targets) labels from the samples' flare list.

    If the list does not hold flares as weak as a target's class, that target is first removed from the method.
    """
    flares, scale = samples.flares, samples.inputs.scale
    assert flares is not None
    unlisted = [target for target in method.targets if not flares.lists_class(target.flare_class, scale)]
    if unlisted:
        why = flares.why_unsettled(unlisted[-1].flare_class, scale)
        if len(unlisted) == len(method.targets):
            raise InputError(f"{flares.name}: this flare list cannot label the training cases. {why}")
        classes = " or ".join(dict.fromkeys(target.flare_class for target in unlisted))
        warn(f"{flares.name}: the model will not forecast {classes} flares. {why}")
        method.targets = tuple(target for target in method.targets if target not in unlisted)
    if not len(samples):
        why = flares.why_unsettled(method.targets[0].flare_class, scale)
        raise InputError(
            f"{flares.name}: this flare list covers no time after a SHARP record or region summary. {why}"
        )
    labels = labels_of(samples, method.targets)
    labelled = ~np.isnan(labels).any(axis=1)
    if not labels[labelled].any():
        raise InputError(
            f"{flares.name}: no flare follows any record or summary of the same NOAA region, so there is nothing to "
            "learn. Check that the flare list has region numbers and covers the dates of the observations. If the "
            "SHARP records have no column NOAA_ARS, give `harps=`."
        )
    return labels


def _held_out_chances(
    model: FlareModel, samples: Samples, labels: np.ndarray, labelled: np.ndarray
) -> Chances:
    """Return the probabilities of the training samples from fits that did not see them, with NaN where there are none.

    If a method that is trained by region makes no such probabilities itself, a copy of it is fitted to four fifths of
    the time. The copy forecasts the remaining fifth, and those forecasts also set the model's calibration.
    """
    method = model.method
    chances = method.held_out_chances()
    if chances is None and samples.by == "region":
        labelled_samples, known_labels = samples[labelled], labels[labelled]
        main = method.targets.index(ranking_target(method.targets))
        held = calibration.regions_to_hold_out(labelled_samples, known_labels[:, main], method.seed)
        calibration.check_both_outcomes(method.name, known_labels[:, main], held)
        copy = replace(method)
        copy.fit(labelled_samples[~held], known_labels[~held])
        probability = copy.chances(labelled_samples[held], method.targets).of_samples
        model.scalings = calibration.fit_scalings(logit(probability), known_labels, held, main)
        chances = Chances(calibration.expand_to_all_rows(probability, held))
    if chances is None:
        return Chances(np.full(labels.shape, np.nan))

    of_samples = calibration.expand_to_all_rows(chances.of_samples, labelled)
    # The full disk sums over all samples. The method never saw those without a label, so they count as held out.
    held_times = samples[labelled].times[held_out_times(samples[labelled], chances.of_samples)]
    unlabelled = ~labelled & np.isin(samples.issue_times, held_times)
    if chances.of_disk is None and unlabelled.any():
        of_samples[unlabelled] = method.chances(samples[unlabelled], method.learned_targets).of_samples
    return chances._replace(of_samples=of_samples)


def _set_alerts(model: FlareModel, samples: Samples, chances: Chances, labels: np.ndarray) -> None:
    """Set the model's alert thresholds for the samples, for their HARPs and for the full disk.

    The held-out `chances` and the `labels` have a column for each of the method's `learned_targets`.
    """
    method, flares = model.method, samples.flares
    targets = method.learned_targets
    of_samples, of_harps, of_disk = model.completed(samples, chances, targets)
    active = samples.active
    # Each scope has its held-out probabilities, its labels and its issue times.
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
        labels_of_disk = disk_labels(samples.times, flares, targets, samples.inputs.scale)
        scopes["disk"] = of_disk, labels_of_disk, samples.times
    for scope, arrays in scopes.items():
        for rule, thresholds in best_thresholds(*arrays, method.threshold_days).items():
            model.alerts[f"{scope}_{rule}"] = thresholds

    # A method keeps the thresholds that its `fit` set, if it is trained by HARP or has no held-out probabilities.
    keeps_own_thresholds = hasattr(method, "thresholds_") and (
        samples.by == "harp" or method.held_out_ is None
    )
    if not keeps_own_thresholds:
        rule = "hss" if "region_hss" in model.alerts else "tss"
        method.thresholds_ = model.thresholds(samples.by, rule, method.targets)
    method.thresholds_ = np.asarray(method.thresholds_, np.float64).reshape(len(method.targets))


def _fit_days(model: FlareModel, samples: Samples, chances: Chances) -> Days | None:
    """Fit the regressions that give the probability of a flare on each coming UTC day.

    They are fitted to the held-out `chances`. Return None if the method has no target with a 24-hour horizon.
    """
    targets = model.method.learned_targets
    if not any(target.horizon_h == DAY_H for target in targets):
        return None
    regions = (
        samples.regions if isinstance(samples, RegionSamples) else Regions.around(samples, samples.times)
    )
    longitude = longitudes_of(samples, regions, model.method.without)
    return Days.fit(samples, longitude, model.completed(samples, chances, targets), targets)
