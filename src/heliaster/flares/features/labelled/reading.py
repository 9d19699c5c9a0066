"""Read the inputs of an experiment into labelled cases, with labels from a flare list, a column or SWAN-SF."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from heliaster.errors import InputError, refuse_without_effect
from heliaster.flares.data.events import EventSources
from heliaster.flares.data.events.classes import MODERN
from heliaster.flares.data.events.coverage import Covers
from heliaster.flares.data.keywords import CORE_KEYWORDS
from heliaster.flares.data.sharp import STEP
from heliaster.flares.data.sources import Sources
from heliaster.flares.features.cases import Cases
from heliaster.flares.features.columns import parse_keywords, with_keywords
from heliaster.flares.features.issue_times import parse_step
from heliaster.flares.features.labelled import swan_sf
from heliaster.flares.features.labelled.own_labels import FOLD, LABEL, labelled_cases, tagged_records
from heliaster.flares.features.labels import M48, parse_target
from heliaster.flares.features.regions import check_by
from heliaster.flares.images.index import read_images
from heliaster.flares.inputs import Inputs, read_inputs, read_sharp
from heliaster.tables import Choices, TimeLike, iso, parse_time

_DEFAULT_STEPS = {"harp": STEP, "region": pd.Timedelta(days=1)}
_NO_FEATURE = re.compile(
    rf"harpnum|{LABEL}|{FOLD}|(LAT|LON)(DT|_)\w+|CR(VAL|LN_|LT_|PIX)\w+|HC_ANGLE|CAR_ROT|QUALITY|SPEI|IS_TMFI"
    r"|NOAA_\w+|[BCMX]FLARE\w*|XR_\w+|ERR\w+|Unnamed.*|index|group|"
)
"""The columns of identifiers, positions, errors and flare counts, which are features only if the user names them."""


class Labelled(NamedTuple):
    """The labelled cases that `read_cases` returns.

    Attributes
    ----------
    cases
        The samples and their labels.
    keywords
        The columns of the records that methods are to use.
    outcome
        What a label of 1 means, in words, such as "M or stronger within 48 h".
    own_folds
        The name of each case's fold if the input defines folds, and otherwise None.
    """

    cases: Cases
    keywords: tuple[str, ...]
    outcome: str
    own_folds: pd.Series | None


def read_cases(
    sharp: Sources | None,
    events: EventSources | None = None,
    *,
    summaries: Sources | None = None,
    by: str | None = None,
    keywords: Sequence[str] | None = None,
    all_features: bool = False,
    label: str | None = None,
    fold: str | None = None,
    flare_class: str = "M",
    horizon_h: int | None = None,
    every: str | pd.Timedelta | None = None,
    until: TimeLike | None = None,
    scale: str = MODERN,
    series: str | None = None,
    harps: Sources | None = None,
    images: Sources | None = None,
    reprocessed: bool = False,
    covers: Covers = None,
    choices: Choices | None = None,
) -> Labelled:
    """Read the inputs of an experiment, and return its cases with their labels. `make_trial` describes the arguments.

    Without `keywords`, the six default SHARP keywords are used. If the records lack one of those, or if
    `all_features` is true, all the columns that `feature_columns` finds are used.
    """
    check_by(by)
    by = by or ("harp" if summaries is None else "region")
    choices = choices or Choices()
    instances = None if sharp is None else swan_sf.list_instances(sharp)
    if sum(given is not None for given in (events, label, instances)) > 1:
        raise InputError(
            "The labels must come from one place. Give only one of `events=`, `label=` and SWAN-SF's instances."
        )
    if sharp is None and (summaries is None or by == "harp"):
        raise InputError(
            "There are no cases to learn from. Give SHARP records with `sharp=` or, for cases of NOAA regions, region "
            "summaries with `summaries=`."
        )
    if events is None:
        if summaries is not None or by == "region":
            raise InputError(
                "Cases of NOAA regions, or from region summaries, can be labelled only by a flare list. Give one "
                "with `events=`."
            )
        refuse_without_effect("no flare list is given", scale=None if scale == MODERN else scale)
        refuse_without_effect("no flare list is given", reprocessed=reprocessed, covers=covers)
    if instances is not None:
        refuse_without_effect("SWAN-SF's instances bring their own labels", harps=harps)
    default_horizon = M48.horizon_h if instances is None else swan_sf.HORIZON_H
    target = parse_target(flare_class, default_horizon if horizon_h is None else horizon_h)
    step = _DEFAULT_STEPS[by] if every is None else parse_step(every)
    asked = None if keywords is None else parse_keywords(keywords)
    if label is not None and label.lower() in (keyword.lower() for keyword in asked or ()):
        raise InputError(f"{label} is the label, so it cannot be a feature. Leave it out of `keywords=`.")

    records: pd.DataFrame | None = None
    fold_names: list[str] = []
    if sharp is None:
        refuse_without_effect("no SHARP records are given", series=series, harps=harps, folds=fold)
        if asked is not None and asked != CORE_KEYWORDS:
            refuse_without_effect("no SHARP records are given", keywords=keywords)
        asked = CORE_KEYWORDS
    else:
        if instances is not None:
            table = swan_sf.instance_table(instances, asked)
            records = read_sharp(table, series=series, clean=False, columns=choices)
        elif label is not None or fold is not None:
            records, fold_names = tagged_records(
                sharp, label, fold, target.flare_class, series, harps, choices
            )
        else:
            records = read_sharp(sharp, series=series, harps=harps, columns=choices)
        if asked is None:
            has_defaults = all(keyword in records for keyword in CORE_KEYWORDS)
            asked = CORE_KEYWORDS if has_defaults and not all_features else feature_columns(records)
        records = with_keywords(records, asked)
    region_images = None
    if images is not None:
        records, region_images = read_images(records, images, choices)

    if events is not None:
        others = read_inputs(
            None, events, summaries, scale=scale, reprocessed=reprocessed, covers=covers, columns=choices
        )
        inputs = replace(others, records=records, region_images=region_images)
        cases = Cases.of(_known_until(inputs, until), target, step, by)
    else:
        assert sharp is not None
        assert records is not None
        if instances is not None:
            cases = swan_sf.instance_cases(instances, records, target)
        elif label is not None:
            cases = labelled_cases(records, target)
        elif all(column in records for column in swan_sf.FLARE_COUNTS):
            counts = read_sharp(sharp, series=series, clean=False, columns=choices)
            cases = swan_sf.series_cases(records, counts, target, step)
        else:
            raise InputError(
                "Nothing says whether a flare followed each record. Give a flare list with `events=`, or name a "
                "column of labels with `label=`."
            )
        cases = _with_closed_windows(cases if every is None else cases.thinned(step), until)
        inputs = replace(cases.samples.inputs, region_images=region_images)
        cases = replace(cases, samples=replace(cases.samples, inputs=inputs))

    own_folds = cases.samples.table.get("partition")
    if fold_names:
        own_folds = cases.samples.latest([FOLD])[FOLD].map(dict(enumerate(fold_names)))
        cases = replace(cases, samples=cases.samples.with_records(cases.samples.records.drop(columns=FOLD)))
    outcome = f"{target.flare_class} or stronger within {target.horizon_h} h"
    return Labelled(cases, asked, outcome if label is None else f"The label {label}", own_folds)


def feature_columns(records: pd.DataFrame, least_share: float = 0.9) -> tuple[str, ...]:
    """Return the numeric columns of the records that can serve as features.

    Identifiers, positions and errors are left out. So is a column that has under `least_share` times as many values
    as the fullest column.
    """
    shares = records.select_dtypes("number").notna().mean()
    shares = shares[[not _NO_FEATURE.fullmatch(column) for column in shares.index]]
    return tuple(shares.index[(shares >= least_share * shares.max()) & (shares > 0)])


def _known_until(inputs: Inputs, until: TimeLike | None) -> Inputs:
    """Return the inputs without the data that became known after `until`, and refuse a time before all the data."""
    if until is None:
        return inputs
    last = parse_time(until, "`until=`")
    known = inputs.until(last)
    if not known.only(["sharp", "summaries"]).times():
        raise InputError(
            f"There is no SHARP record or region summary before {iso(last)}. Choose a later `until=`."
        )
    return known


def _with_closed_windows(cases: Cases, until: TimeLike | None) -> Cases:
    """Return the cases whose forecast windows had closed by `until`, and refuse them if all have the same label."""
    if until is not None:
        closes = cases.samples.table["issue_time"] + pd.Timedelta(hours=cases.target.horizon_h)
        cases = cases[(closes <= parse_time(until, "`until=`")).to_numpy()]
    if len(np.unique(cases.labels)) < 2:
        raise InputError(
            "The cases must include some with a flare and some without. Check `flare_class=` and `until=`."
        )
    return cases
