"""A model's forecast table for inputs that are already read."""

from dataclasses import replace

import pandas as pd

from heliaster.errors import InputError, warn
from heliaster.flares.features.labels import Target
from heliaster.flares.features.observed import Observed
from heliaster.flares.features.samples import USABLE_FOR, with_keywords
from heliaster.flares.forecasting.flags import Flags
from heliaster.flares.forecasting.format1 import FLAGS, SummaryRegression, summary_samples
from heliaster.flares.forecasting.harp_rows import harp_blocks
from heliaster.flares.forecasting.model import FlareModel
from heliaster.flares.forecasting.region_rows import region_blocks
from heliaster.flares.forecasting.table import COLUMNS, Request, long_table

_WORDS = {"sharp": "SHARP records", "summaries": "region summaries", "flares": "flare history"}


def forecast_rows(
    observed: Observed,
    times: pd.DatetimeIndex,
    model: FlareModel,
    request: Request,
    *,
    usable_for: pd.Timedelta = USABLE_FOR,
    full_disk_flags: Flags | None = None,
) -> pd.DataFrame:
    """Return `flares.forecast`'s table at the sorted `times`, for inputs that went through `usable_inputs`.

    A record older than `usable_for` is left out, and `full_disk_flags` are set in the rows of the full disk.
    """
    targets = _targets(model, request)
    request, blocks = replace(request, targets=targets), []
    for part, piece in observed.pieces(times):
        if model.by_region:
            blocks += region_blocks(part.regions(piece, usable_for), model, request, full_disk_flags or {})
        elif isinstance(model.method, SummaryRegression):
            own = harp_blocks(summary_samples(part, piece), model, request, None, {}, FLAGS)
            blocks += [
                block._replace(table=block.table.assign(harpnum=block.table["harpnum"] + pd.NA))
                for block in own
            ]
        else:
            blocks += harp_blocks(
                part.harps(piece, usable_for), model, request, part.summaries, full_disk_flags or {}
            )
    if not blocks:
        return pd.DataFrame(columns=list(COLUMNS)).astype({"issue_time": times.dtype})
    return long_table(blocks, targets, model.identity)


def usable_inputs(observed: Observed, model: FlareModel) -> Observed:
    """Keep the inputs, and the records, that the model can use."""
    main, given = model.takes[0], set(observed.given)
    if main not in given and not (
        model.by_region and given & set(model.takes) and given - {"flares"} <= set(model.takes)
    ):
        raise InputError(f"This {model.method.name} model forecasts from {_WORDS[main]}. Give `{main}=`.")
    if unused := [_WORDS[name] for name in observed.given if name not in model.takes]:
        warn(f"The model did not learn from {' or '.join(unused)}, so the forecast does without.")
    observed = observed.only(model.takes)
    if observed.records is None:
        return observed
    return replace(observed, records=with_keywords(observed.records, model.method.keywords))


def _targets(model: FlareModel, request: Request) -> tuple[Target, ...]:
    """Return the targets to forecast, and refuse what the model cannot give."""
    targets = request.targets or model.method.targets
    if model.by_region:
        model.rate.check_targets(targets)
        return targets
    kind = f"This {model.method.name} model"
    if unknown := [target for target in targets if target not in model.method.targets]:
        raise InputError(
            f"{kind} does not forecast {unknown[0].flare_class} within {unknown[0].horizon_h} h. Train it for "
            "that `flare_class=` and `horizon_h=`, or use the shipped model."
        )
    if request.by == "region" and not isinstance(model.method, SummaryRegression):
        raise InputError(f"{kind} forecasts whole HARPs. Leave out `by=`, or use the shipped model.")
    if request.alert_at == "hss":
        raise InputError(f"{kind} has no threshold for the Heidke skill. Give `alert_at=` a probability.")
    return targets
