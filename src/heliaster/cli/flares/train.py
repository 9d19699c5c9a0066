"""`heliaster flares train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from heliaster.cli.flares import options
from heliaster.cli.flares.scores import explain_scores, show_scores
from heliaster.cli.messages import say
from heliaster.cli.output import Column, TimeFormat, Timezone, check_outputs, reading_options
from heliaster.cli.settings import Plugins, Settings
from heliaster.core.plugins import run_plugins

if TYPE_CHECKING:
    from heliaster.flares import FlareModel


def train(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model file to write.")],
    sharp: Annotated[list[Path] | None, options.SHARP] = None,
    summaries: options.Summaries = None,
    events: Annotated[list[Path] | None, options.EVENTS] = None,
    by: options.By = None,
    label: options.Label = None,
    until: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help="Use no data after this time, so that later data remains a fair test of the model.",
        ),
    ] = None,
    method: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The method to train, such as rate (the default), ensemble, logistic or lstm. If you give an unknown "
            "name, all methods are listed.",
        ),
    ] = None,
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
    """Train a flare model on past observations and flares, and save it to a file."""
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
    if model.card["scores"]:
        _show_held_out_scores(model)
    say(f"Wrote the model to {out}.")


def _show_held_out_scores(model: "FlareModel") -> None:
    """Print the model's scores on the regions that were held out of training, and explain the columns."""
    import pandas as pd

    table = pd.DataFrame(model.card["scores"], dtype=float).T.assign(threshold=model.method.thresholds_)
    simulated = " (simulated data)" if model.card["training"]["simulated"] else ""
    title = f"Scores on held-out regions{simulated}"
    show_scores(table.reset_index(names="target"), title, dict.fromkeys(table, ".3f"))
    explain_scores(table.columns)
    say(
        "A target is a flare class and a number of hours: M48 means a flare of class M or stronger within 48 hours. "
        "The threshold is the probability from which the model gives an alert."
    )
