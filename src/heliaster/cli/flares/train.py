"""`heliaster flares train`."""

from pathlib import Path
from typing import Annotated

import typer

from heliaster.cli.flares import options
from heliaster.cli.messages import say
from heliaster.cli.output import Column, TimeFormat, Timezone, check_outputs, reading_options, show
from heliaster.cli.settings import Plugins, Settings
from heliaster.core.plugins import run_plugins


def train(
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    sharp: Annotated[list[Path] | None, options.SHARP] = None,
    summaries: options.Summaries = None,
    events: Annotated[list[Path] | None, options.EVENTS] = None,
    by: options.By = None,
    label: options.Label = None,
    until: Annotated[str | None, typer.Option(help="Use nothing later than this time.")] = None,
    method: Annotated[str | None, typer.Option(help="By default rate. A wrong name lists them all.")] = None,
    flare_class: options.Classes = None,
    horizon: options.Horizons = None,
    keywords: options.Keywords = None,
    without: options.Without = None,
    settings: Settings = None,
    series: options.Series = None,
    harps: options.Harps = None,
    images: options.Images = None,
    scale: options.Scale = "modern",
    column: Column = None,
    timezone: Timezone = None,
    time_format: TimeFormat = None,
    reprocessed: options.Reprocessed = False,
    covers: options.Covers = None,
    plugin: Plugins = None,
) -> None:
    """Train a flare model."""
    import pandas as pd

    from heliaster import flares
    from heliaster.flares.method import default_method, make_method

    run_plugins(plugin)
    check_outputs([out], [*(sharp or []), *(summaries or []), *(events or []), harps, *(images or [])])
    model = flares.train(
        sharp,
        events,
        summaries=summaries,
        by=by,
        label=label,
        until=until,
        flare_class=flare_class,
        horizon_h=horizon,
        method=make_method(
            method or default_method(bool(events)), **options.method_settings(keywords, settings, without)
        ),
        scale=scale,
        series=series,
        harps=harps,
        images=images,
        reprocessed=reprocessed,
        covers=covers,
        **reading_options(column, timezone, time_format),
    )
    model.save(out)
    if scores := model.card["scores"]:
        table = pd.DataFrame(scores, dtype=float).T.assign(threshold=model.method.thresholds_)
        simulated = " (simulated data)" * model.card["training"]["simulated"]
        show(
            table.reset_index(names="target"),
            f"Scores on held-out regions{simulated}",
            dict.fromkeys(table, ".3f"),
        )
    say(f"Wrote the model to {out}.")
