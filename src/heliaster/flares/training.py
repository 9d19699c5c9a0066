"""From records, summaries and flares to a trained model."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from heliaster.core.files import checksum
from heliaster.errors import InputError, refuse_without_effect, warn
from heliaster.flares.data.events import EventSources, FlareList
from heliaster.flares.data.events.classes import MODERN
from heliaster.flares.data.events.coverage import Covers
from heliaster.flares.data.keywords import about
from heliaster.flares.data.sources import Sources, each_source
from heliaster.flares.features.cases import Cases
from heliaster.flares.features.labelled.reading import read_cases
from heliaster.flares.features.labels import M48, parse_targets, region_labels
from heliaster.flares.features.observed import Observed
from heliaster.flares.features.samples import Samples, training_samples, with_keywords
from heliaster.flares.forecasting.disk import DiskModel, Disks
from heliaster.flares.forecasting.model import FlareModel
from heliaster.flares.inputs import read_observed
from heliaster.flares.method import Method, default_method
from heliaster.flares.methods.classifier import as_method
from heliaster.flares.methods.rate.method import Rate
from heliaster.flares.verification.metrics import score
from heliaster.tables import ColumnChoices, PerFile, TimeLike, iso, parse_time, reading_choices

log = logging.getLogger(__name__)


def train(
    sharp: Sources | None = None,
    events: EventSources | None = None,
    *,
    summaries: Sources | None = None,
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
    summaries : SWPC's region summaries, as for `read_summaries`. The default method needs these, the records or both.
    flare_class, horizon_h : what the model is to forecast. The default method learns every class and horizon, and
        gives these unless it is asked for others.
    label : the column of the table's own labels, in place of `events`. SWAN-SF needs neither. With no flare list,
        the default method is the ensemble.
    until : use nothing later than this, neither as an input nor as a label.
    method, settings : a method's name with its settings, such as `keywords`, or an unfitted method.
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
    if not isinstance(method, Rate):
        refuse_without_effect(f"the method {method.name} does not learn from summaries", summaries=summaries)
    if sharp is not None and (events is None or label is not None):
        refuse_without_effect("the table brings its own labels", reprocessed=reprocessed, covers=covers)
        if summaries is not None:
            raise InputError("Summaries have no labels of their own. Give `events=`, and no `label=`.")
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
        return _fit_cases(method, cases.thinned(method.sample_every), scale, _checksums(sharp, harps))
    method = method.set_params(targets=parse_targets(flare_class, horizon_h, method.targets))
    if events is None or (sharp is None and (summaries is None or not isinstance(method, Rate))):
        regions = "`sharp=`, `summaries=` or both" if isinstance(method, Rate) else "`sharp=`"
        raise InputError(f"Training {method.name} needs `events=`, and {regions}. Give them.")
    observed = read_observed(
        sharp,
        events,
        summaries,
        series=series,
        harps=harps,
        images=images,
        columns=columns,
        timezone=timezone,
        time_format=time_format,
        reprocessed=reprocessed,
        covers=covers,
    )
    model = fit_observed(method, observed, until, scale)
    model.card["data"] = _checksums(sharp, events, summaries, harps)
    return model


def fit_observed(
    method: Method, observed: Observed, until: TimeLike | None, scale: str = MODERN
) -> FlareModel:
    """Fit `method` to inputs that are already read, up to `until`."""
    if observed.records is not None:
        observed = replace(observed, records=with_keywords(observed.records, method.keywords))
    if until is not None:
        observed = observed.until(last := parse_time(until, "`until=`"))
        if not {"sharp", "summaries" if isinstance(method, Rate) else "sharp"} & set(observed.times()):
            raise InputError(f"There is no record or summary before {iso(last)}. Choose a later `until=`.")
    records, flares = observed.records, observed.flares
    assert flares is not None
    if not isinstance(method, Rate):
        assert records is not None
        return fit_model(method, training_samples(records, flares, method.sample_every), scale)
    _keep_listed_classes(method, flares, scale)
    regions, probability, labels = method.fit_observed(observed.only([*observed.times(), "flares"]), scale)
    card = _describe(regions.harps, method.keywords, regions.table["issue_time"])
    card["training"]["simulated"] |= regions.spots.simulated
    scores = _scores(method, labels[regions.active], probability[regions.active])
    return FlareModel(method, None, card | {"scale": scale, "data": {}, "scores": scores})


def fit_model(method: Method, samples: Samples, scale: str = MODERN) -> FlareModel:
    """Label the samples, fit `method` to those whose outcome is known, and calibrate the full disk."""
    flares = samples.flares
    assert flares is not None
    _keep_listed_classes(method, flares, scale)
    labels = region_labels(samples.table, flares, method.targets, scale)
    labelled = ~np.isnan(labels).any(axis=1)
    if not labels[labelled].any():
        raise InputError(
            f"{flares.name}: no flare follows any record in its NOAA regions. Check that the list has region "
            "numbers and covers the records' dates, and that the records have NOAA_ARS or `harps=`."
        )
    log.info(f"Training {method.name} on {labelled.sum():,} samples; {(~labelled).sum():,} have no label.")
    method.fit(samples[labelled], labels[labelled])
    disk, scores = None, {}
    if method.held_out_ is not None and not np.isnan(method.held_out_).any():
        probability = np.empty(labels.shape)
        probability[labelled] = method.held_out_
        if not labelled.all():
            probability[~labelled] = method.predict_proba(samples[~labelled])
        disk = DiskModel.fit(Disks.of(samples, probability), method.targets, scale)
        scores = _scores(method, labels[labelled], method.held_out_)
    card = _describe(samples[labelled], method.keywords, samples.table["issue_time"][labelled])
    return FlareModel(method, disk, card | {"scale": scale, "data": {}, "scores": scores})


def _fit_cases(method: Method, cases: Cases, scale: str, data: dict[str, str]) -> FlareModel:
    """Fit `method` to cases that brought their own labels, which say nothing of the full disk."""
    samples, labels = cases.samples, cases.labels[:, None]
    method.set_params(targets=[cases.target]).fit(samples, labels)
    whole = method.held_out_ is not None and not np.isnan(method.held_out_).any()
    scores = _scores(method, labels, np.asarray(method.held_out_)) if whole else {}
    card = _describe(samples, method.keywords, samples.table["issue_time"])
    return FlareModel(method, None, card | {"scale": scale, "data": data, "scores": scores})


def _keep_listed_classes(method: Method, flares: FlareList, scale: str) -> None:
    """Leave out the targets whose class the flare list does not reach down to."""
    flares.flux(scale)  # refuses an unknown scale
    unlisted = [target for target in method.targets if not flares.lists_class(target.flare_class, scale)]
    if not unlisted:
        return
    why = flares.why_unsettled(unlisted[-1].flare_class, scale)
    if len(unlisted) == len(method.targets):
        raise InputError(f"{flares.name}: cannot label the training cases. {why}")
    classes = " or ".join(dict.fromkeys(target.flare_class for target in unlisted))
    warn(f"{flares.name}: the model will not forecast {classes} flares. {why}")
    method.targets = tuple(target for target in method.targets if target not in unlisted)


def _scores(method: Method, labels: np.ndarray, held_out: np.ndarray) -> dict[str, dict[str, float | None]]:
    scores = {}
    for column, target in enumerate(method.targets):
        probability = held_out[:, column]
        result = score(labels[:, column], probability, probability >= method.thresholds_[column])
        scores[str(target)] = {
            name: None if np.isnan(result[name]) else round(result[name], 4)
            for name in ("bss", "hss", "tss", "auc")
        }
    return scores


def _describe(samples: Samples, keywords: Sequence[str], times: pd.Series) -> dict[str, Any]:
    """Describe the records in `samples`, and the issue `times` of all that was learned from."""
    inputs = {
        keyword: {"unit": about(keyword).unit}
        | column.agg(["min", "median", "max"]).to_dict()
        | {"deciles": column.quantile(np.linspace(0, 1, 11)).tolist()}
        for keyword, column in samples.latest(keywords if len(samples) else []).items()
    }
    training = {
        "from": iso(times.min()),
        "to": iso(times.max()),
        "samples": len(times),
        "series": sorted(samples.table["series"].unique()),
        "simulated": bool(samples.simulated.any()),
    }
    return {"inputs": inputs, "training": training}


def _checksums(*inputs: EventSources | None) -> dict[str, str]:
    named = [sources for sources in inputs if not (sources is None or isinstance(sources, FlareList))]
    paths = [source for sources in named for source in each_source(sources) if isinstance(source, Path)]
    return {path.name: checksum(path) for path in paths}
