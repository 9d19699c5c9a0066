"""Reading and checking simulated SHARP records in text, beside pandas told their exact layout."""

from pathlib import Path

from benchmarks.case import Case, Job
from benchmarks.cases.flares import SIZES, prepare_text


def plain_read(folder: Path, size: int) -> Job:
    from benchmarks.plain_flares import read_records

    return lambda: len(read_records(folder / "sharp.csv").sort_values(["HARPNUM", "T_REC"]))


def api_read(folder: Path, size: int) -> Job:
    from heliaster import flares

    return lambda: len(flares.read_sharp(folder / "sharp.csv"))


CASES = [Case("flares-read-text", "regions", SIZES, {"pandas": plain_read, "Python": api_read}, prepare_text)]
