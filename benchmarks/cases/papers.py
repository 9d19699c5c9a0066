"""The four `reproduce` commands on simulated data. Their networks and solvers meet their peers in other cases."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from benchmarks.case import Case, Job, command
from benchmarks.cases.cycle import write_record
from benchmarks.cases.spectra import write_survey


def paper(
    name: str,
    unit: str,
    sizes: dict[str, int],
    prepare: Callable[[Path, int], object],
    data: str = "",
    **settings: object,
) -> Case:
    """`data` lies in the case's folder. `settings` make the Python call a quick run, and the command follows."""

    def in_python(folder: Path, size: int) -> Job:
        reproduce = import_module(f"heliaster.papers.{name.replace('-', '_')}.protocol").reproduce
        return lambda: reproduce(folder / data, **settings)

    def by_command(folder: Path, size: int) -> Job:
        return command(
            "reproduce", name, "--data", folder / data, "--out", "out", *["--quick"] * bool(settings)
        )

    contenders = {"Python": in_python, "command": by_command}
    return Case(f"reproduce-{name}", unit, sizes, contenders, prepare, has_peer=False)


def write_keywords(folder: Path, regions: int) -> None:
    from tests.paper_data import write_flare_folder

    write_flare_folder(folder, regions)


def write_images(folder: Path, regions: int) -> None:
    from tests.paper_data import write_solar_storm2

    write_solar_storm2(folder, regions)


CASES = [
    paper("flare-lstm", "regions", {"small": 30, "usual": 100, "large": 1000}, write_keywords, quick=True),
    paper(
        "flare-multimodal", "regions", {"small": 15, "usual": 25, "large": 250}, write_images, size="quick"
    ),
    # The protocol fixes the record's length.
    paper("cycle-lstm", "record", {"usual": 1}, write_record, "monthly.csv", folder="plans", quick=True),
    paper("spectra-krr", "spectra", {"small": 100, "usual": 500, "large": 5000}, write_survey, "labelled"),
]
