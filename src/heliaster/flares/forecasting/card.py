"""The model card: a record of a model's training samples, keyword ranges, input files and held-out scores."""

from pathlib import Path
from typing import Any

import numpy as np

from heliaster.core.files import checksum
from heliaster.flares.data.events import EventSources, FlareList
from heliaster.flares.data.keywords import about
from heliaster.flares.data.sources import each_source
from heliaster.flares.features.samples import Samples
from heliaster.flares.method import Method
from heliaster.flares.verification.metrics import score
from heliaster.tables import iso


def held_out_scores(
    method: Method, samples: Samples, labels: np.ndarray
) -> dict[str, dict[str, float | None]]:
    """Return the BSS, HSS, TSS and AUC of each target, from the method's held-out forecasts of active regions.

    The result is empty if the method held out no samples. A score that is undefined is None.
    """
    if method.held_out_ is None:
        return {}
    scored = samples.active & ~np.isnan(method.held_out_).any(axis=1)
    scores = {}
    for column, target in enumerate(method.targets):
        probability = method.held_out_[scored, column]
        result = score(labels[scored, column], probability, probability >= method.thresholds_[column])
        scores[str(target)] = {
            name: None if np.isnan(result[name]) else round(result[name], 4)
            for name in ("bss", "hss", "tss", "auc")
        }
    return scores


def describe_training(method: Method, samples: Samples) -> dict[str, Any]:
    """Return the model card's description of the training: its period, kinds of input and keyword ranges."""
    with_records = samples[samples.table["record"].to_numpy() >= 0]
    inputs = {
        keyword: {"unit": about(keyword).unit} | values.agg(["min", "median", "max"]).to_dict()
        for keyword, values in with_records.latest(method.keywords if len(with_records) else []).items()
    }
    takes = [name for name in samples.inputs.given if name != "sharp" or len(with_records)]
    # The flare list always gives the labels, but it is an input only if the method learns from flare history.
    ignores_history = "history" in method.without or (samples.records_alone and not method.reads_history)
    if "flares" in takes and ignores_history:
        takes.remove("flares")
    training = {
        "from": iso(samples.table["issue_time"].min()),
        "to": iso(samples.table["issue_time"].max()),
        "samples": len(samples),
        "series": sorted(with_records.table["series"].unique()),
        "simulated": bool(samples.simulated.any()),
    }
    return {
        "by": samples.by,
        "takes": takes,
        "disk_alerts_with_regions": True,
        "uses_fragments": False,
        "inputs": inputs,
        "scale": samples.inputs.scale,
        "training": training,
        "data": {},
    }


def checksums(*inputs: EventSources | None) -> dict[str, str]:
    """Return the checksum of each input file, by file name. Inputs that are already in memory have none."""
    named = [sources for sources in inputs if not (sources is None or isinstance(sources, FlareList))]
    paths = [source for sources in named for source in each_source(sources) if isinstance(source, Path)]
    return {path.name: checksum(path) for path in paths}
