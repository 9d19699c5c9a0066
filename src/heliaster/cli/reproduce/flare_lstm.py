"""`heliaster reproduce flare-lstm`."""

from pathlib import Path
from typing import Annotated

import typer

from heliaster.cli.messages import say
from heliaster.cli.output import check_outputs, save, save_page, show


def flare_lstm(
    data: Annotated[
        Path, typer.Option(help="The flare data folder, with papers_split/, sharp/ and events/.")
    ],
    out: Annotated[Path, typer.Option(help="The folder for the tables, the plots and the page.")],
    quick: Annotated[bool, typer.Option("--quick", help="Only check that it runs.")] = False,
) -> None:
    """Flares by an LSTM on SHARP keywords, and five baselines, under three splits."""
    from heliaster.core.files import replacing
    from heliaster.papers.flare_lstm.page import QUICK, SHOWN, page, summary
    from heliaster.papers.flare_lstm.plots import figures
    from heliaster.papers.flare_lstm.protocol import reproduce

    check_outputs([out / "report.html"], [])
    result = reproduce(data, quick)
    scores, plots = result.scores, figures(result)
    tables = {
        "scores": scores,
        "seeds": result.seeds,
        "inflation": result.inflation,
        "ranking": result.ranking.table,
    }
    for name, table in tables.items():
        save(table, out / f"{name}.csv")
    for name, figure in plots.items():
        with replacing(out / f"{name}.png") as draft:
            figure.savefig(draft, format="png", dpi=110)
    save_page(page(result), out / "report.html")
    show(scores[["split", "method", *SHOWN]], formats=dict.fromkeys(SHOWN, ".3f"))
    say(f"{summary(result)} {QUICK * quick}")
