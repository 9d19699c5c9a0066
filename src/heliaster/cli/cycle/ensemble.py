"""The command `heliaster cycle ensemble`, which draws equally likely daily futures of F10.7 and Ap."""

from pathlib import Path
from typing import Annotated

import typer

from heliaster.cli.cycle.options import SUNSPOTS_HELP, AsOfDay, FirstOrigin, LastOrigin, SpaceWeather
from heliaster.cli.messages import say
from heliaster.cli.output import (
    Column,
    Offline,
    Out,
    Report,
    TimeFormat,
    Timezone,
    check_outputs,
    reading_options,
    save_page,
)
from heliaster.errors import InputError


def ensemble(
    space_weather: SpaceWeather = None,
    as_of: AsOfDay = None,
    start: FirstOrigin = None,
    end: LastOrigin = None,
    every: Annotated[
        str | None,
        typer.Option(metavar="STEP", help="The days between a hindcast's ensembles. The default is 28d."),
    ] = None,
    days: Annotated[
        int | None, typer.Option(metavar="N", help="The length of each future in days. The default is 45.")
    ] = None,
    years: Annotated[
        int | None, typer.Option(metavar="N", help="The length of each future in years, up to 100.")
    ] = None,
    samples: Annotated[
        int, typer.Option(min=1, max=10_000, metavar="N", help="How many futures to draw.")
    ] = 100,
    seed: Annotated[
        int,
        typer.Option(
            min=0, metavar="N", help="The random seed. The same seed and --samples give the same futures."
        ),
    ] = 0,
    sunspots: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help=f"{SUNSPOTS_HELP} Only futures of over 45 days need it."),
    ] = None,
    offline: Offline = False,
    column: Column = None,
    timezone: Timezone = None,
    time_format: TimeFormat = None,
    out: Out = None,
    cssi: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Write a space-weather file for each future. sw.txt gives sw_000.txt and so on in the CSSI layout, "
            "and sw.csv gives CelesTrak's CSV.",
        ),
    ] = None,
    report: Report = None,
) -> None:
    """Draw equally likely futures of F10.7, Ap and three-hourly ap, for 1 day to 100 years."""
    from heliaster import cycle

    if not (out or cssi or report):
        raise InputError(
            "Name a file for the futures with --out, such as futures.parquet, or with --cssi or --report."
        )
    if cssi and start:
        raise InputError(
            "--cssi cannot write a hindcast, which starts from many days. Give --as-of in place of --from."
        )
    member_files = []
    if cssi:
        member_files = [cssi.with_name(f"{cssi.stem}_{sample:03d}{cssi.suffix}") for sample in range(samples)]
    check_outputs([out, report, *member_files], [space_weather, sunspots])
    result = cycle.ensemble(
        space_weather,
        as_of=as_of,
        start=start,
        end=end,
        every=every,
        days=days,
        years=years,
        samples=samples,
        seed=seed,
        sunspots=sunspots,
        offline=offline,
        **reading_options(column, timezone, time_format),
    )
    if out:
        result.write(out)
        say(f"Wrote {result.rows:,} rows to {out}.")
    for sample, path in enumerate(member_files):
        result.write_cssi(path, sample)
    if member_files:
        say(f"Wrote {samples:,} space-weather files, from {member_files[0]} to {member_files[-1]}.")
    if report:
        from heliaster.reports.cycle.ensemble import ensemble_page

        save_page(ensemble_page(result), report)
    say(f"Used {result.source}.")
