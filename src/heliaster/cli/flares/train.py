"""`heliaster flares train`."""

from pathlib import Path
from typing import Annotated

import typer

from heliaster.cli.flares import options
from heliaster.cli.messages import say
from heliaster.cli.output import Column, check_outputs, chosen_columns, show
from heliaster.cli.settings import Settings


def train(
    events: options.Events,
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    sharp: Annotated[list[Path] | None, options.SHARP] = None,
    summaries: options.Summaries = None,
    until: Annotated[str | None, typer.Option(help="Use nothing later than this time.")] = None,
    method: Annotated[str, typer.Option(help="The method's name. A wrong one lists them all.")] = "rate",
    flare_class: options.Classes = None,
    horizon: options.Horizons = None,
    keywords: options.Keywords = None,
    settings: Settings = None,
    series: options.Series = None,
    harps: options.Harps = None,
    images: options.Images = None,
    scale: options.Scale = "modern",
    column: Column = None,
    reprocessed: options.Reprocessed = False,
) -> None:
    """Train a flare model."""
    import pandas as pd

    from heliaster import flares
    from heliaster.flares.method import make_method

    check_outputs([out], [*(sharp or []), *(summaries or []), *events, harps, *(images or [])])
    model = flares.train(
        sharp,
        events,
        summaries=summaries,
        until=until,
        flare_class=flare_class,
        horizon_h=horizon,
        method=make_method(method, **options.method_settings(keywords, settings)),
        scale=scale,
        series=series,
        harps=harps,
        images=images,
        reprocessed=reprocessed,
        columns=chosen_columns(column),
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
