"""From records and flares to a trained model."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from heliaster.core.files import checksum
from heliaster.errors import InputError, warn
from heliaster.flares.data.events import EventSources, FlareList, read_events
from heliaster.flares.data.events.classes import MODERN
from heliaster.flares.data.keywords import KEYWORDS
from heliaster.flares.data.sources import Sources, each_source
from heliaster.flares.inputs import known_until, read_sharp
from heliaster.flares.method import DEFAULT_METHOD, Method
from heliaster.flares.methods.classifier import as_method
from heliaster.flares.model import FlareModel
from heliaster.flares.model.disk import DiskModel, Disks
from heliaster.flares.samples import Samples, training_samples, with_keywords
from heliaster.flares.samples.labels import region_labels
from heliaster.flares.verification.metrics import score
from heliaster.tables import TimeLike, iso

log = logging.getLogger(__name__)


def train(
    sharp: Sources,
    events: EventSources,
    *,
    until: TimeLike | None = None,
    method: str | Method = DEFAULT_METHOD,
    scale: str = MODERN,
    series: str | None = None,
    harps: Sources | None = None,
    images: Sources | None = None,
    reprocessed: bool = False,
    **settings: Any,
) -> FlareModel:
    """Train a flare model.

    Parameters
    ----------
    sharp, series, harps, images : the records, as for `read_sharp`.
    events, reprocessed : the flares, as for `read_events`.
    until : use nothing later than this, neither as an input nor as a label.
    method, settings : a method's name with its settings, such as `keywords`, or an unfitted method.
    scale : label by classes on today's scale ("modern"), or as "listed", as papers before 2020 did.

    Examples
    --------
    >>> model = train("demo/flares/simulated_sharp.csv", "demo/flares/simulated_flares.csv", until="2031-02-10")
    >>> model.card["training"]["to"] < "2031-02-10"
    True
    """
    method = as_method(method, **settings)
    records = with_keywords(read_sharp(sharp, series=series, harps=harps, images=images), method.keywords)
    method.check_images(records)
    records, flares = known_until(records, read_events(events, reprocessed=reprocessed), until)
    model = fit_model(method, training_samples(records, flares, method.sample_every), scale)
    model.card["data"] = _checksums(sharp, events, harps)
    return model


def fit_model(method: Method, samples: Samples, scale: str = MODERN) -> FlareModel:
    """Label the samples, fit `method` to those whose outcome is known, and calibrate the full disk."""
    flares = samples.flares
    assert flares is not None
    listed = [target for target in method.targets if flares.lists_class(target.flare_class)]
    if listed and len(listed) < len(method.targets):
        warn(f"{flares.name}: has no flare below M, so the model will not forecast C flares.")
        method.targets = tuple(listed)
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
    card = _describe(samples[labelled], method.keywords) | {"scale": scale, "data": {}, "scores": scores}
    return FlareModel(method, disk, card)


def _scores(method: Method, labels: np.ndarray, held_out: np.ndarray) -> dict[str, dict[str, float | None]]:
    scores = {}
    for column, target in enumerate(method.targets):
        probability = held_out[:, column]
        result = score(labels[:, column], probability, probability >= method.thresholds_[column])
        scores[str(target)] = {
            name: None if np.isnan(result[name]) else round(result[name], 4) for name in ("bss", "tss", "auc")
        }
    return scores


def _describe(samples: Samples, keywords: Sequence[str]) -> dict[str, Any]:
    values, times = samples.latest(keywords), samples.table["issue_time"]
    inputs = {
        keyword: {"unit": KEYWORDS[keyword].unit} | column.agg(["min", "median", "max"]).to_dict()
        for keyword, column in values.items()
    }
    training = {
        "from": iso(times.min()),
        "to": iso(times.max()),
        "samples": len(samples),
        "series": sorted(samples.table["series"].unique()),
        "simulated": bool(samples.simulated.any()),
    }
    return {"inputs": inputs, "training": training}


def _checksums(*inputs: EventSources | None) -> dict[str, str]:
    named = [sources for sources in inputs if not (sources is None or isinstance(sources, FlareList))]
    paths = [source for sources in named for source in each_source(sources) if isinstance(source, Path)]
    return {path.name: checksum(path) for path in paths}
